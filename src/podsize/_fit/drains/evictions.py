"""What decides whether a pod can be evicted and is replaced, apart from room on the nodes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._cluster.budgets import Budget, Health, Selected, has_scale, read_budget
from podsize._cluster.drain_marks import marks_of
from podsize._cluster.group_kinds import BUDGET, DEPLOYMENT, QUOTA, STATEFUL_SET
from podsize._cluster.quotas.resource_quotas import read_quota
from podsize._cluster.running.deletions import stays_despite
from podsize._cluster.running.pods import UNBOUND, RunningPods
from podsize._cluster.scheduling.constraints import Taint, other_scheduler
from podsize._cluster.scheduling.nodes import UNREADY_TAINTS
from podsize._cluster.scheduling.volumes import split_ordinal
from podsize._fit.nodes.check import NodeFit
from podsize._fit.nodes.demands import PodSetDemand
from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.release import Release
from podsize._model.errors import located
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.values.keys import Key

_UNREACHABLE = Taint(UNREADY_TAINTS["Unknown"], "", "NoExecute")
_HEALTHY = "live", "ready"


class EvictionTerms(NamedTuple):
    """What holds for some alike pods, wherever they are."""

    budgets: Sequence[Budget]
    health: Health
    is_live: bool
    is_bare: bool
    """Whether they have no controller, so that nothing replaces them."""
    tolerates_loss: bool
    """Whether they tolerate an unreachable node for ever, and so are never replaced."""
    marks: Sequence[str]
    doubts: Sequence[str]
    """Why their replacements may fare otherwise than is played."""
    budget_doubts: Sequence[str]


class Evictions:
    def __init__(self, release: Release, start: StartingState, fit: NodeFit) -> None:
        self._cluster = cluster = release.cluster
        self._start = start
        self._running = [pods for pods in release.others if pods.state == "live"]
        self._mounts = Counter[tuple[str, str]]()
        for each in self._running:
            self._mounts.update({(each.namespace, claim): each.count for claim in each.claims})
        self._over_quota = dict(self._exceeded_quotas())
        self._volume_doubts = {r: list(_volume_doubts(each)) for r, each in fit.planned.items()}
        self._relaxed = dict(start.relaxed)
        self._live: Counter[Key] = Counter()
        self._placed: Counter[Key] = Counter()
        for each in self._running:
            self._live[_controller_of(each)] += each.count
            self._placed[_controller_of(each)] += each.count - each.nodes.get(UNBOUND, 0)
        self._planned: Counter[Key] = Counter()
        for pod_set in start.pod_sets:
            self._planned[pod_set.rollout.key] += pod_set.target
        budgets = {
            pods: cluster.budgets.selecting(pods.namespace, pods.demand.labels)
            for pods in start.pods
        }
        self.healthy: dict[Key, list[AlikePods]] = {b.key: [] for b in cluster.budgets.all}
        """For each budget, the pods that count as healthy once they are on a node."""
        self._controllers: dict[Key, set[Key]] = {key: set() for key in self.healthy}
        for each in release.others if self.healthy else ():
            for budget in cluster.budgets.selecting(each.namespace, each.admission.pod.labels):
                self._controllers[budget.key].add(_controller_of(each))
        for pods, selecting in budgets.items():
            for budget in selecting:
                if pods.demand.rollout:
                    self._controllers[budget.key].add(pods.demand.key)
                if not pods.running or (pods.running.state, pods.running.health) == _HEALTHY:
                    self.healthy[budget.key].append(pods)
        self._scales = {budget.key: self._scale(budget) for budget in cluster.budgets.all}
        self._faults = {budget.key: _fault_in(budget) for budget in cluster.budgets.all}
        self.terms: Mapping[AlikePods, EvictionTerms] = {
            pods: self._terms(pods, budgets[pods]) for pods in start.pods if not pods.demand.daemon
        }
        """A drain leaves the pods of DaemonSets and static pods alone, so they have no entry."""
        self.awaited = dict(self._awaited())
        """An `OrderedReady` StatefulSet makes such a pod again only once these earlier ones run."""

    def selected(self, budget: Budget, healthy: int) -> Selected:
        # The number of pods matters only in that there are some.
        return Selected(max(healthy, 1), healthy, self._scales[budget.key][0])

    def missing(self, pods: RunningPods) -> int:
        """Say how many of these terminating pods have no replacement on a node yet."""
        key = _controller_of(pods)
        replicas = self._written_replicas(key)
        return pods.count if replicas is None else max(replicas - self._placed[key], 0)

    def _written_replicas(self, key: Key) -> int | None:
        listed = self._cluster.existing.get(key)
        written = dig(listed.data, ("spec", "replicas")) if listed else None
        return written if type(written) is int else None

    def _scale(self, budget: Budget) -> tuple[int | None, str]:
        """Return the replicas of the budget's controllers, and a doubt if they are assumed."""
        keys = sorted(key for key in self._controllers[budget.key] if key.kind != "Pod")
        if any(has_scale(key[:2]) is False for key in keys):
            return None, ""
        counts = (self._planned.get(key, self._written_replicas(key)) for key in keys)
        total = sum(self._live[k] if n is None else n for k, n in zip(keys, counts, strict=True))
        custom = next((key for key in keys if has_scale(key[:2]) is None), None)
        if custom is None or not budget.needs_scale:
            return total, ""
        # Only the budget's status shows whether a custom resource has a scale.
        stored = self._cluster.existing.get(budget.key)
        status = Field.quiet(stored.data if stored else {})["status"]
        if any(each["reason"].text() == "SyncFailed" for each in status["conditions"].items()):
            return None, ""
        if expected := status["expectedPods"].count(0):
            return expected, ""
        return total, f"{budget.key} needs the scale of {custom}, which may have none"

    def _terms(self, pods: AlikePods, budgets: Sequence[Budget]) -> EvictionTerms:
        running, cluster = pods.running, self._cluster
        doubts = [doubt for budget in budgets if (doubt := self._scales[budget.key][1])]
        doubts += filter(None, (self._faults[budget.key] for budget in budgets))
        if cluster.listing.is_snapshot and not cluster.lists(BUDGET, pods.namespace):
            doubts.append(f"the PodDisruptionBudgets of namespace {pods.namespace} were not listed")
        return EvictionTerms(
            budgets,
            running.health if running else "ready",
            not running or running.state == "live",
            pods.demand.key.kind == "Pod",
            stays_despite(pods.admission.pod, _UNREACHABLE),
            running.marks if running and not running.pod_set else _template_marks(pods),
            list(self._doubts(pods)),
            doubts,
        )

    def _doubts(self, pods: AlikePods) -> Iterator[str]:
        key, demand = pods.demand.key, pods.demand
        if scheduler := other_scheduler(pods.admission.pod):
            yield f"{key} uses the scheduler {scheduler}"
        yield from (f"{key} has {what}" for what in demand.constraints.unmodelled)
        terms = *demand.constraints.affinities, *demand.constraints.anti_affinities
        if demand in self._relaxed or not all(term.exact for term in terms):
            yield f"{key} is bound by pod affinity that picks namespaces by their labels"
        if quota := self._over_quota.get(pods.namespace):
            yield f"{quota} is exceeded, so it may refuse a replacement"
        yield from self._volume_doubts[demand.rollout] if demand.rollout else ()
        for name in pods.running.claims if pods.running else ():
            claim = self._cluster.volumes.claim(pods.namespace, name)
            if claim.basis != "known":
                yield f"the volume of claim {pods.namespace}/{name} was not given"
            elif claim.access == "node" and self._mounts[pods.namespace, name] > 1:
                yield f"several pods mount the ReadWriteOnce claim {pods.namespace}/{name}"

    def _exceeded_quotas(self) -> Iterator[tuple[str, Key]]:
        """A replacement takes what its pod gave back, which is refused only past the limit."""
        for key, manifest in self._cluster.existing.items():
            if key[:2] == QUOTA:
                quota = read_quota(manifest, manifest)
                if any(quota.used.get(each.key, 0) > hard for each, hard in quota.hard.items()):
                    yield key.namespace, key

    def _awaited(self) -> Iterator[tuple[AlikePods, list[RunningPods]]]:
        unready: dict[Key, list[RunningPods]] = {}
        for each in self._running:
            if each.name and (each.health != "ready" or UNBOUND in each.nodes):
                unready.setdefault(each.owners[0], []).append(each)
        for pods in self._start.pods if unready else ():
            if (own := pods.running) and own.name and self._is_ordered(own.owners[0]):
                earlier = unready.get(own.owners[0], ())
                yield pods, [each for each in earlier if _ordinal(each) < _ordinal(own)]

    def _is_ordered(self, key: Key) -> bool:
        listed = self._cluster.existing.get(key) if key[:2] == STATEFUL_SET else None
        return bool(listed and dig(listed.data, ("spec", "podManagementPolicy")) != "Parallel")


def _volume_doubts(planned: PodSetDemand) -> Iterator[str]:
    """A volume that is yet to be made will hold its pod to wherever that first runs."""
    rollout = planned.rollout
    ordinals, count = rollout.workload.workload.scale.ordinals, rollout.pod_set.counts.declared
    mounted = {name for pods in rollout.live for name in pods.claims}
    adds_claims = ordinals and ordinals.claim_templates and len(planned.own_claims) < count
    if adds_claims or any(c.access != "any" and c.name not in mounted for c in planned.claims):
        yield f"{rollout.title} gets a new volume, whose zone is not known yet"
    if claim := next((c for c in planned.every_claim() if c.basis != "known"), None):
        yield f"the volume of claim {rollout.key.namespace}/{claim.name} was not given"
    if count > 1 and (claim := next((c for c in planned.claims if c.access == "node"), None)):
        yield f"several pods mount the ReadWriteOnce claim {rollout.key.namespace}/{claim.name}"


def _fault_in(budget: Budget) -> str:
    read_budget(budget.manifest, root := budget.manifest.root())
    faults = (located(each.file, each.line, each.message) for each in root.reporter.findings)
    return next(faults, "").rstrip(".")


def _ordinal(pods: RunningPods) -> int:
    return split_ordinal(pods.name)[1] or 0


def _controller_of(pods: RunningPods) -> Key:
    """The disruption controller looks through a ReplicaSet, or an adopted pod, to its owner."""
    first, second = pods.owners[0], pods.owners[min(1, len(pods.owners) - 1)]
    is_revision = first.kind == "ReplicaSet" and second[:2] == DEPLOYMENT
    return second if is_revision or first.kind == "Pod" else first


def _template_marks(pods: AlikePods) -> Sequence[str]:
    if not (rollout := pods.demand.rollout):
        return ()
    data = rollout.workload.workload.manifest.data
    paths = rollout.pod_set.source.pod_annotation_paths
    spec = dict(pods.admission.pod.spec)
    written = [dig(data, path) for path in paths] or [None]
    return [
        m for each in written for m in marks_of({"metadata": {"annotations": each}, "spec": spec})
    ]
