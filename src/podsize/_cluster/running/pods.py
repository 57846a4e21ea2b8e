"""The pods that exist already, with alike ones taken together."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal

from msgspec import Struct, json
from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.rules import AdmissionRules, Rules
from podsize._cluster.budgets import Health, health_of
from podsize._cluster.drain_marks import marks_of
from podsize._cluster.group_kinds import POD
from podsize._cluster.running.owners import Owners, has_ended, is_terminating
from podsize._cluster.running.resizes import admit_running, resize_status
from podsize._cluster.running.troubles import Trouble, troubles_of
from podsize._kinds.kind import Kind
from podsize._kinds.owners.references import controller_of, labels_of
from podsize._kinds.reading.pods import read_pod
from podsize._kinds.registry import Kinds, translate
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig, mappings_at
from podsize._model.objects.fields import Field, Reporter
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.objects.workload import Workload
from podsize._model.results.analysis import Admission
from podsize._model.values.keys import Key

PodState = Literal["live", "terminating", "finished"]

UNBOUND = ""
POD_FIELDS = (
    "activeDeadlineSeconds",
    "affinity",
    "hostNetwork",
    "nodeSelector",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "schedulerName",
    "schedulingGroup",
    "tolerations",
    "topologySpreadConstraints",
    "workloadRef",
)
_CONTAINER_FIELDS = ("name", "resources", "ports", "restartPolicy")
_SIZE_STEPS = ("overhead", "replicas", "resources")


class RunningPods(Struct, frozen=True, gc=False):
    owners: tuple[Key, ...]
    """The nearest owner comes first. A pod with no owner is its own."""
    admission: Admission
    state: PodState
    nodes: dict[str, int]
    """How many are on each node, or `UNBOUND`."""
    pod_set: str | None = None
    """It is set if the pods were not listed, so that their template stands in for them."""
    claims: tuple[str, ...] = ()
    """The PersistentVolumeClaims that they mount."""
    name: str = ""
    """Only a StatefulSet's pod has its name here, as it is never grouped with others."""
    health: Health = "ready"
    marks: tuple[str, ...] = ()
    """These annotations and volumes stand in the way of a drain."""

    @property
    def namespace(self) -> str:
        return self.owners[0].namespace

    @property
    def count(self) -> int:
        return sum(self.nodes.values())

    @property
    def belong_to_their_nodes(self) -> bool:
        """The pods of a DaemonSet, and static pods, never move to another node."""
        return self.owners[0].kind in ("DaemonSet", "Node")


class PodTrouble(Struct, frozen=True, gc=False):
    name: str
    pods: RunningPods
    """The pods that it is counted among."""
    trouble: Trouble


class Running(Struct, frozen=True):
    pods: tuple[RunningPods, ...]
    unsized: tuple[Key, ...]
    """The pods and workloads whose size or count could not be read."""
    errors: tuple[Finding, ...]
    troubles: Sequence[PodTrouble] = ()
    lost: Sequence[RunningPods] = ()
    """These are on nodes that are down. In `pods` they are terminating."""


class PodReader:
    def __init__(self, owners: Owners, rules: AdmissionRules) -> None:
        self._owners = owners
        self._priorities, self._version = rules.of("").priorities, rules.of("").version
        self.errors: list[Finding] = []
        self.unsized: list[Key] = []
        """The pods whose sizes could not be read."""
        self.troubles: list[PodTrouble] = []
        self._shapes: dict[bytes | str, Admission] = {}

    def read(self, existing: Mapping[Key, Manifest], given: Set[Key]) -> list[RunningPods]:
        """`given` are the workloads of the input."""
        groups: dict[tuple[object, ...], RunningPods] = {}
        for key in sorted(key for key in existing if key[:2] == POD):
            manifest = existing[key]
            shape, labels = self._shape(manifest), labels_of(manifest.data)
            alone = key in given and given.isdisjoint(self._owners.above(manifest))
            owner = None if alone else controller_of(manifest)
            state = _state(manifest)
            claims = claim_names(manifest.data.get("spec"))
            name = key.name if owner and owner.kind == "StatefulSet" else ""
            eviction = health_of(manifest.data), marks_of(manifest.data)
            identity = owner or key, id(shape), _signature(labels), state, claims, name, eviction
            group = groups.get(identity)
            if group is None:
                above = self._owners.above(manifest)
                owners = above if owner else (key, *above)
                admission = replace(shape, pod=replace(shape.pod, labels=labels))
                name = key.name if above and above[0].kind == "StatefulSet" else ""
                group = RunningPods(owners, admission, state, {}, None, claims, name, *eviction)
                groups[identity] = group
            self.troubles += (PodTrouble(key.name, group, t) for t in troubles_of(manifest.data))
            node = dig(manifest.data, ("spec", "nodeName"))
            node = node if isinstance(node, str) else UNBOUND
            group.nodes[node] = group.nodes.get(node, 0) + 1
        return list(groups.values())

    def _shape(self, manifest: Manifest) -> Admission:
        spec, resize = _sizing_fields(manifest.data.get("spec")), resize_status(manifest.data)
        signature = _signature((spec, resize))
        if signature not in self._shapes:
            # Finding a line can cost a pass over the whole file, so only a fault gets one.
            field = Field(spec, ("spec",), Field.quiet({}).reporter)
            admission = admit_running(read_pod(field), resize, self._version)
            name = field["priorityClassName"].text()
            priority = field["priority"].integer(self._priorities.get(name, 0))
            self._shapes[signature] = replace(admission, priority=priority)
            if field.reporter.errors:
                self._note_faults(manifest)
        return self._shapes[signature]

    def _note_faults(self, pod: Manifest) -> None:
        root = pod.root()
        read_pod(root["spec"])
        self.errors += (found for found in root.reporter.findings if found.severity == "error")
        if hides_sizes(root.reporter):
            self.unsized.append(pod.key)


def hides_sizes(reporter: Reporter) -> bool:
    return any(step in _SIZE_STEPS for path in reporter.faults for step in path)


def _signature(value: object) -> bytes | str:
    try:
        return json.encode(value)
    except (TypeError, ValueError, OverflowError):
        return repr(value)


def _state(pod: Manifest) -> PodState:
    return "finished" if has_ended(pod) else "terminating" if is_terminating(pod) else "live"


def _sizing_fields(spec: Any) -> Any:
    if not isinstance(spec, dict):
        return spec
    kept = {name: spec[name] for name in POD_FIELDS if name in spec}
    for name in ("containers", "initContainers"):
        if isinstance(containers := spec.get(name), list):
            kept[name] = [
                {key: c[key] for key in _CONTAINER_FIELDS if key in c} if isinstance(c, dict) else c
                for c in containers
            ]
    return kept


def claim_names(spec: Any) -> tuple[str, ...]:
    volumes = mappings_at(spec, "volumes")
    names = (dig(volume, ("persistentVolumeClaim", "claimName")) for volume in volumes)
    return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))


def translate_quietly(manifest: Manifest, kinds: Kinds) -> tuple[Workload, bool]:
    """Translate a running object without reporting faults. Also say if its sizes were read."""
    root = Field.quiet(manifest.data)
    workload = translate(manifest, root, kinds[manifest.key[:2]])
    return workload, workload.complete and not hides_sizes(root.reporter)


def pods_by_template(
    workload: Workload, kind: Kind, rules: Rules, daemon_nodes: Callable[[Pod], int | None]
) -> Iterator[RunningPods]:
    """Make up a running workload's pods from its template, because they were not listed."""
    replicas = workload.scale.replicas
    status = Field.quiet(workload.manifest.data)["status"]
    reported = kind.running(status, workload) if kind.running and status.mapping() else None
    for pod_set in workload.pod_sets:
        admission = admit(pod_set.pod, rules)
        if workload.scale.per_node and (nodes := daemon_nodes(admission.pod)) is not None:
            replicas = nodes
        count = pod_set.counts.declared * (replicas if pod_set.scaled else 1)
        if reported is not None:
            count = reported
        if count:
            nodes_of, claims = {UNBOUND: count}, claim_names(admission.pod.spec)
            yield RunningPods((workload.key,), admission, "live", nodes_of, pod_set.name, claims)
