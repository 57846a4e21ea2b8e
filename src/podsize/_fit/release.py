"""The planned pod sets beside what is running: who replaces whom, and who stays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from copy import copy
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.remarks import about
from podsize._cluster.coverage import Unlisted
from podsize._cluster.group_kinds import (
    DEPLOYMENT,
    LIMIT_RANGE,
    NODE,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
)
from podsize._cluster.running.pods import UNBOUND, RunningPods
from podsize._cluster.scheduling.volumes import split_ordinal
from podsize._cluster.state import ClusterState
from podsize._fit.changes import TemplateChange, change_of
from podsize._fit.unknown_reasons import UnknownReasons
from podsize._kinds.autoscalers import HPA
from podsize._kinds.kind import Kind
from podsize._kinds.owners.resolver import Resolver
from podsize._model.findings.codes import Refusal
from podsize._model.findings.finding import Code, Finding, Severity
from podsize._model.results.analysis import Admission, PlannedPodSet, PlannedWorkload
from podsize._model.results.uncounted import Uncounted, subjects_of
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario


class PodSetRollout(Struct, frozen=True, eq=False):
    """A planned pod set, and the running pods that it replaces."""

    workload: PlannedWorkload
    pod_set: PlannedPodSet
    nodes: Mapping[str, int]
    """Where its pods are now."""
    old: Admission | None
    """A rolling update would replace pods like this one, which is the largest that runs."""
    by_template: bool
    """Whether its running pods were not listed."""
    kind: Kind
    live: Sequence[RunningPods]
    """Its running pods."""
    change: TemplateChange

    @property
    def replaces_pods(self) -> bool:
        return self.change in ("changed", "assumed")

    @property
    def live_by_ordinal(self) -> dict[int, RunningPods]:
        numbered = ((split_ordinal(pods.name)[1], pods) for pods in self.live)
        return {ordinal: pods for ordinal, pods in numbered if ordinal is not None}

    @property
    def key(self) -> Key:
        return self.workload.key

    @property
    def title(self) -> str:
        return str(self.key) if self.pod_set.name == "main" else f"{self.key} {self.pod_set.name}"

    def is_needed(self, scenario: Scenario) -> bool:
        """Whether the workload does not come up in that scenario if these pods are refused."""
        deploys = self.pod_set.source.deploys and self.change in ("install", "changed")
        return bool(self.pod_set.counts.of("rollout" if deploys else scenario))

    def is_unbounded(self, scenario: Scenario) -> bool:
        """Whether there may be any number of pods beyond the count."""
        grows = self.pod_set.source.unbounded and self.workload.replicas.max > 0
        return grows and scenario in ("max", "rollout")

    def old_pods(self, replicas: int, *, bound: bool = False) -> int:
        """How many old pods a rollout starts from. With no running self, they are like the new."""
        if self.old is None:
            return replicas
        pending = self.nodes.get(UNBOUND, 0) if bound and not self.by_template else 0
        return min(replicas, sum(self.nodes.values()) - pending)

    @property
    def may_remove(self) -> int | None:
        """The old pods that may go before a new one is ready. None with no rolling update."""
        rolling, replicas = self.workload.workload.scale.rolling_update, self.workload.replicas
        if rolling is None or not (self.pod_set.source.scaled and self.pod_set.counts.declared):
            return None
        return rolling.unavailable(replicas.declared) * self.pod_set.source.counts.declared

    @property
    def adds_old_pods(self) -> bool:
        """Given more replicas and a new template at once, a Deployment scales before it rolls."""
        grows = self.pod_set.counts.declared > sum(self.nodes.values())
        return self.old is not None and self.key[:2] == DEPLOYMENT and grows

    def most_old_pods(self, *, bound: bool = False) -> int:
        """Return how many old pods there may be when a rollout at the maximum begins."""
        counts = self.pod_set.counts
        if self.adds_old_pods or counts.max > counts.declared:
            return counts.max
        return self.old_pods(counts.max, bound=bound)

    def finding(
        self, code: Code, text: str, scenario: Scenario | None, severity: Severity | None = None
    ) -> Finding:
        """Make a finding about this pod set, at the line that sets its count."""
        workload = self.workload.workload
        reporter = workload.manifest.reporter()
        reporter.report(code, workload.scale.path or (), about(self.pod_set.source, text), severity)
        finding = next(iter(reporter.findings))
        return replace(finding, path=(), topic=(self.pod_set.name,), scenario=scenario)

    def locate(self, code: Code, key: Key, text: str, scenario: Scenario) -> Finding:
        """Make a finding about another object, such as a quota, at this workload's line."""
        return replace(self.finding(code, "", scenario), text=text, key=key, topic=())


class GangMinimum(Struct, frozen=True, eq=False):
    """The pods without which one group of a gang does not start."""

    key: Key
    min_member: int
    members: Sequence[tuple[PodSetRollout, int]]


class Release:
    """What every check is given. No check changes it."""

    def __init__(
        self,
        cluster: ClusterState,
        workloads: Sequence[PlannedWorkload],
        uncounted: Sequence[Uncounted],
    ) -> None:
        """`uncounted` may make pods that are not among `workloads`."""
        self.cluster = cluster
        self._resolver = Resolver(cluster.kinds.among(w.key for w in workloads))
        self.in_input_order, self.uncounted = workloads, uncounted
        self.workloads = sorted(workloads, key=_workload_order)
        self.others: list[RunningPods] = []
        """These running pods belong to no planned workload, and stay as they are."""
        self.replaced: dict[Key, list[RunningPods]] = {}
        self._uncounted: dict[str, list[Uncounted]] = {}
        # What may run anywhere bears on every quota, and on the nodes even without one.
        anywhere = {*cluster.quotas, *(w.key.namespace for w in workloads)} or {"default"}
        for entry in sorted(uncounted, key=lambda entry: entry.subject):
            for namespace in sorted(anywhere) if entry.namespaces is None else entry.namespaces:
                self._uncounted.setdefault(namespace, []).append(entry)
        planned = {w.key for w in workloads if w.workload.manifest.named}
        for pods in cluster.running.pods:
            owner = next((key for key in pods.owners if key in planned), None)
            # A Job's finished pods stay, and a quota still counts them as objects.
            history = pods.state == "finished" and owner != pods.owners[0]
            if owner is None or history:
                self.others.append(pods)
            else:
                self.replaced.setdefault(owner, []).append(pods)
        self.rollouts = [self._rollout(w, s) for w in self.workloads for s in w.pod_sets]

    def _rollout(self, workload: PlannedWorkload, pod_set: PlannedPodSet) -> PodSetRollout:
        live = [
            pods
            for pods in self.replaced.get(workload.key, ())
            if pods.state == "live" and self._pod_set_of(pods, workload) == pod_set.name
        ]
        nodes: dict[str, int] = {}
        for pods in live:
            for node, count in pods.nodes.items():
                nodes[node] = nodes.get(node, 0) + count
        rolls = workload.workload.scale.rolling_update and pod_set.source.scaled
        old = max((pods.admission for pods in live), key=weight) if live and rolls else None
        by_template, kind = any(pods.pod_set for pods in live), self.cluster.kinds[workload.key[:2]]
        change = change_of(workload, live, self.cluster)
        return PodSetRollout(workload, pod_set, nodes, old, by_template, kind, live, change)

    def _pod_set_of(self, pods: RunningPods, workload: PlannedWorkload) -> str:
        if pods.pod_set or len(workload.pod_sets) == 1:
            return pods.pod_set or workload.pod_sets[0].name
        pod, roles = pods.admission.pod, [pod_set.name for pod_set in workload.pod_sets]
        if said := self._resolver.pod_set(workload.key, roles, pods.owners[0], pod.labels):
            return said
        return max(workload.pod_sets, key=lambda each: each.likeness(pods.admission)).name

    @cached_property
    def changes_nothing(self) -> bool:
        """Whether the input is what runs, as with no PATH. Then only missing pods start."""
        return self.cluster.is_input_running and not any(each.edits for each in self.workloads)

    @cached_property
    def rollouts_by_namespace(self) -> Mapping[str, Sequence[PodSetRollout]]:
        """A namespace has an entry even if all its pods are uncounted."""
        found: dict[str, list[PodSetRollout]] = {namespace: [] for namespace in self._uncounted}
        for rollout in self.rollouts:
            found.setdefault(rollout.key.namespace, []).append(rollout)
        return found

    @cached_property
    def gangs(self) -> Sequence[GangMinimum]:
        rollouts, found = {id(rollout.pod_set): rollout for rollout in self.rollouts}, []
        for workload in self.workloads:
            if (gang := workload.gang) and gang.groups:
                counts = ((rollouts[id(s)], gang.pods.get(s.name, 0)) for s in workload.pod_sets)
                members = [(rollout, pods) for rollout, pods in counts if pods]
                found.append(GangMinimum(workload.key, gang.min_member, members))
        return found

    def with_hooks(self, running: Set[int]) -> "Release":
        """Return the release during one phase, with only the hooks that have these ids."""
        return self.only({id(w) for w in self.workloads if not w.phases or id(w) in running})

    def with_workloads(self, workloads: Sequence[PlannedWorkload]) -> "Release":
        return Release(self.cluster, workloads, self.uncounted)

    def without_pods_of(self, owners: Set[Key]) -> "Release":
        """Return the release as it is once these running workloads have ended."""
        later, gone = copy(self), [p for p in self.others if not owners.isdisjoint(p.owners)]
        later.others = [pods for pods in self.others if owners.isdisjoint(pods.owners)]
        later.replaced = dict(self.replaced)
        for pods in gone:
            later.replaced[pods.owners[-1]] = [*later.replaced.get(pods.owners[-1], ()), pods]
        return later

    def only(self, kept: Set[int]) -> "Release":
        """Return the release with only the workloads that have these ids."""
        phase = copy(self)
        phase.workloads = [w for w in self.workloads if id(w) in kept]
        phase.rollouts = [rollout for rollout in self.rollouts if id(rollout.workload) in kept]
        phase.gangs = [g for g in self.gangs if all(id(r.workload) in kept for r, _ in g.members)]
        vars(phase).pop("rollouts_by_namespace", None)
        return phase

    def staying_daemons(self) -> Iterator[tuple[Key, Admission]]:
        planned = {workload.key for workload in self.workloads}
        return (daemon for daemon in self.cluster.running_daemons if daemon[0] not in planned)

    def running_doubts(self, namespace: str | None = None) -> UnknownReasons:
        """Say why the size of what runs is not known, in one namespace or in all."""
        keys = (key for key in self.cluster.running.unsized if namespace in (None, key.namespace))
        return UnknownReasons(
            tuple(f"the running {key} has a size or count that cannot be read" for key in keys)
        )

    def doubts(self, namespace: str) -> UnknownReasons:
        """Say why the sizes or numbers of a namespace's planned pods are not certain."""
        listing, rollouts = self.cluster.listing, self.rollouts_by_namespace.get(namespace, ())
        uncounted = self._uncounted.get(namespace, ())
        whole = [entry for entry in uncounted if not entry.is_partial]
        reasons = [f"the pods of {subjects_of(whole)} are not counted"] if whole else []
        if partial := [entry for entry in uncounted if entry.is_partial]:
            reasons.append(f"what {subjects_of(partial)} may do to the pods is not all modelled")
        unlisted: set[Unlisted] = set()
        if rollouts:
            unlisted |= listing.unlisted(LIMIT_RANGE, namespace)
        if any(rollout.workload.workload.scale.autoscalable for rollout in rollouts):
            unlisted |= listing.unlisted(HPA, namespace)
        for rollout in rollouts:
            admission = rollout.pod_set.admission
            if rollout.workload.has_guessed_count and not listing.missing(NODE):
                reasons.append(f"{rollout.title} runs on each node, so give those or --node-count")
            if rollout.pod_set.counts.rollout:
                reasons += (f"in {rollout.title}, {each}" for each in rollout.pod_set.source.doubts)
            for doubt in admission.doubts if rollout.pod_set.counts.rollout else ():
                runtime = doubt.code is Refusal.MISSING_RUNTIME_CLASS
                unlisted |= listing.unlisted(RUNTIME_CLASS if runtime else PRIORITY_CLASS)
                if runtime and not listing.missing(RUNTIME_CLASS):
                    name = admission.pod.spec["runtimeClassName"]
                    reasons.append(f"RuntimeClass {name} may add overhead, and was not given")
        return UnknownReasons(tuple(reasons), frozenset(unlisted))


def weight(admission: Admission) -> tuple[int, ...]:
    sides = admission.requests, admission.limits
    return tuple(side.get(resource, 0) for side in sides for resource in (CPU, MEMORY))


def declared_weight(pod_sets: Iterable[PlannedPodSet]) -> list[int]:
    parts = ([n * each.counts.declared for n in weight(each.admission)] for each in pod_sets)
    return [sum(column) for column in zip(*parts, strict=True)]


def _workload_order(workload: PlannedWorkload) -> tuple[Key, str]:
    manifest = workload.workload.manifest
    return manifest.key, "" if manifest.named else repr(manifest.data)
