"""The planned pod sets beside what is running: who replaces whom, and who stays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.remarks import about
from podsize._admission.rules import AdmissionRules
from podsize._cluster.coverage import (
    DEPLOYMENT,
    LIMIT_RANGE,
    POD,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
    Gaps,
)
from podsize._cluster.owners import Owners, outermost
from podsize._cluster.running import (
    UNBOUND,
    PodReader,
    RunningPods,
    pods_by_template,
    translate_quietly,
)
from podsize._kinds.autoscalers import HPA
from podsize._kinds.registry import Kinds
from podsize._kinds.unknown import report_unknown_kind
from podsize._model.findings.finding import Code, Finding, Severity
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.results.analysis import Admission, PlannedPodSet, PlannedWorkload
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key


class World(Struct, frozen=True):
    given: Sequence[Manifest]
    existing: Mapping[Key, Manifest]
    """Including what the input replaces."""
    rules: AdmissionRules
    kinds: Kinds
    gaps: Gaps
    daemon_nodes: Callable[[Pod], int | None]


class PodSetRollout(Struct, frozen=True, eq=False):
    """A planned pod set, and its running self."""

    workload: PlannedWorkload
    pod_set: PlannedPodSet
    nodes: Mapping[str, int]
    """Where its pods are now."""
    old: Admission | None
    """The pods that a rolling update would replace."""
    by_template: bool
    """Whether its running pods were not listed."""

    @property
    def key(self) -> Key:
        return self.workload.key

    @property
    def title(self) -> str:
        return str(self.key) if self.pod_set.name == "main" else f"{self.key} {self.pod_set.name}"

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
        """How many old pods there may be when a rollout at the maximum begins."""
        counts = self.pod_set.counts
        if self.adds_old_pods or counts.max > counts.declared:
            return counts.max
        return self.old_pods(counts.max, bound=bound)

    def finding(self, code: Code, text: str, severity: Severity | None = None) -> Finding:
        workload = self.workload.workload
        reporter = workload.manifest.reporter()
        reporter.report(code, workload.scale.path or (), about(self.pod_set.source, text), severity)
        return replace(next(iter(reporter.findings)), path=(), topic=(self.pod_set.name,))

    def locate(self, code: Code, key: Key, text: str) -> Finding:
        """A finding about something else, at this workload's place."""
        return replace(self.finding(code, ""), text=text, key=key, topic=())


class Doubts(Struct):
    """Why a verdict of `fits` would be a guess."""

    reasons: list[str] = []
    reported: bool = False
    """For a gap, which has a finding of its own."""

    def __bool__(self) -> bool:
        return self.reported or bool(self.reasons)


class Scene:
    def __init__(self, world: World, workloads: Sequence[PlannedWorkload]) -> None:
        self.world = world
        self.workloads = sorted(workloads, key=_workload_order)
        self.others: list[RunningPods] = []
        """What stays as it is."""
        self.replaced: dict[Key, list[RunningPods]] = {}
        planned = {w.key for w in workloads if w.workload.manifest.named}
        reader = PodReader(Owners(world.existing, world.given), world.rules)
        listed = reader.read(world.existing, planned)
        self.findings: list[Finding] = reader.errors
        self._unsized = reader.unsized
        for pods in [*listed, *self._unlisted(listed)]:
            owner = next((key for key in pods.owners if key in planned), None)
            # The remains of earlier runs stay, and still count as objects.
            history = pods.state == "finished" and owner != pods.owners[0]
            if owner is None or history:
                self.others.append(pods)
            else:
                self.replaced.setdefault(owner, []).append(pods)
        self.claims = [self._claim(w, s) for w in self.workloads for s in w.pod_sets]

    def _unlisted(self, listed: Sequence[RunningPods]) -> Iterator[RunningPods]:
        world = self.world
        if world.gaps.listed(POD):
            return
        with_pods = {key for pods in listed for key in pods.owners}
        others = {key: manifest for key, manifest in world.existing.items() if key[:2] != POD}
        for manifest in outermost(others, world.kinds):
            namespace = manifest.key.namespace
            if manifest.key not in with_pods and not world.gaps.listed(POD, namespace):
                workload, sized = translate_quietly(manifest, world.kinds)
                if not sized:
                    self._unsized.append(manifest.key)
                yield from pods_by_template(workload, world.rules.of(namespace), world.daemon_nodes)

    def _claim(self, workload: PlannedWorkload, pod_set: PlannedPodSet) -> PodSetRollout:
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
        return PodSetRollout(workload, pod_set, nodes, old, any(pods.pod_set for pods in live))

    def _pod_set_of(self, pods: RunningPods, workload: PlannedWorkload) -> str:
        if pods.pod_set or len(workload.pod_sets) == 1:
            return pods.pod_set or workload.pod_sets[0].name
        pod = pods.admission.pod
        names = {container.name for container in pod.containers}

        def likeness(pod_set: PlannedPodSet) -> tuple[bool, ...]:
            planned = pod_set.admission
            return (
                all(pod.labels.get(key) == value for key, value in planned.pod.labels.items()),
                names >= {container.name for container in planned.pod.containers},
                planned.requests == pods.admission.requests,
            )

        return max(workload.pod_sets, key=likeness).name

    def running_daemons(self) -> Iterator[tuple[Key, Admission]]:
        """The DaemonSets that stay. They follow onto nodes that do not exist yet."""
        world, planned = self.world, {workload.key for workload in self.workloads}
        for key in sorted(k for k in world.existing if k[:2] == ("apps", "DaemonSet")):
            workload, _ = translate_quietly(world.existing[key], world.kinds)
            if workload.pod_sets and key not in planned:
                yield key, admit(workload.pod_sets[0].pod, world.rules.of(key.namespace))

    def unsized(self, namespace: str | None = None) -> list[str]:
        """Doubts about what is running, in one namespace or in all."""
        keys = (key for key in self._unsized if namespace in (None, key.namespace))
        return [f"the running {key} has a size or count that cannot be read" for key in keys]

    def doubts(self, namespace: str) -> Doubts:
        """What keeps the sizes or numbers of a namespace's planned pods from being certain."""
        gaps, doubts = self.world.gaps, Doubts(list(self._left_out.get(namespace, ())))
        claims = self.claims_by_namespace.get(namespace, ())
        hindered = [gaps.hinders(LIMIT_RANGE, namespace)] if claims else []
        if any(claim.workload.workload.scale.autoscalable for claim in claims):
            hindered.append(gaps.hinders(HPA, namespace))
        for claim in claims:
            for doubt in claim.pod_set.admission.doubts if claim.pod_set.counts.rollout else ():
                runtime = doubt.rule == RUNTIME_CLASS[1]
                hindered.append(gaps.hinders(RUNTIME_CLASS if runtime else PRIORITY_CLASS))
                if runtime and not hindered[-1]:
                    name = claim.pod_set.admission.pod.spec["runtimeClassName"]
                    doubts.reasons.append(
                        f"RuntimeClass {name} may add overhead, and was not given"
                    )
        doubts.reported = any(hindered)
        return doubts

    @cached_property
    def given_keys(self) -> set[Key]:
        return {manifest.key for manifest in self.world.given}

    @cached_property
    def claims_by_namespace(self) -> dict[str, list[PodSetRollout]]:
        found: dict[str, list[PodSetRollout]] = {namespace: [] for namespace in self._left_out}
        for claim in self.claims:
            found.setdefault(claim.key.namespace, []).append(claim)
        return found

    @cached_property
    def _left_out(self) -> dict[str, list[str]]:
        keys = [w.key for w in self.workloads if w.workload.template_from and not w.pod_sets]
        for manifest in self.world.given:
            if manifest.key[:2] not in self.world.kinds:
                root = Field.root(Document(manifest.data))
                report_unknown_kind(manifest, root)
                keys += [manifest.key] if root.reporter.findings else []
        found: dict[str, list[str]] = {}
        for key in sorted(keys):
            found.setdefault(key.namespace, []).append(f"the pods of {key} are not counted")
        return found


def weight(admission: Admission) -> tuple[int, ...]:
    sides = admission.requests, admission.limits
    return tuple(side.get(resource, 0) for side in sides for resource in (CPU, MEMORY))


def _workload_order(workload: PlannedWorkload) -> tuple[Key, str]:
    manifest = workload.workload.manifest
    return manifest.key, "" if manifest.named else repr(manifest.data)
