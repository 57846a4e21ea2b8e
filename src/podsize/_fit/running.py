"""The pods that exist already, with alike ones taken together."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct, json
from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.rules import AdmissionRules, Rules
from podsize._fit.gaps import POD
from podsize._fit.owners import Owners, controller_of, has_ended, is_terminating, labels_of
from podsize._kinds.pods import read_pod
from podsize._kinds.registry import Kinds, translate
from podsize._model.analysis import Admission
from podsize._model.document import Document, Json, dig
from podsize._model.fields import Field
from podsize._model.findings import Finding
from podsize._model.manifest import Key, Manifest
from podsize._model.pod import SIDES, Container, Pod
from podsize._model.workload import Workload

State = Literal["live", "terminating", "finished"]

UNBOUND = ""
POD_FIELDS = (
    "activeDeadlineSeconds",
    "affinity",
    "hostNetwork",
    "nodeSelector",
    "overhead",
    "priority",
    "priorityClassName",
    "resources",
    "tolerations",
    "topologySpreadConstraints",
)
_CONTAINER_FIELDS = ("name", "resources", "ports", "restartPolicy")
_STATUS_COUNTS = {
    "DaemonSet": "currentNumberScheduled",
    "Deployment": "replicas",
    "Job": "active",
    "ReplicaSet": "replicas",
    "ReplicationController": "replicas",
    "StatefulSet": "replicas",
}
_AS_STORED = Rules()


class RunningPods(Struct, frozen=True, gc=False):
    owners: tuple[Key, ...]
    """The nearest first. A pod that stands alone is its own."""
    admission: Admission
    state: State
    nodes: dict[str, int]
    """How many are on each node, or `UNBOUND`."""
    pod_set: str | None = None
    """Set where the pods were not listed, and their workload's template stands in for them."""

    @property
    def namespace(self) -> str:
        return self.owners[0].namespace

    @property
    def count(self) -> int:
        return sum(self.nodes.values())


class PodReader:
    def __init__(self, owners: Owners, rules: AdmissionRules, findings: list[Finding]) -> None:
        self._owners = owners
        self._priorities = rules.of("").priorities
        self._findings = findings
        self._shapes: dict[bytes | str, Admission] = {}

    def read(self, existing: Mapping[Key, Manifest], given: set[Key]) -> list[RunningPods]:
        groups: dict[tuple[object, ...], RunningPods] = {}
        for key in sorted(key for key in existing if key[:2] == POD):
            manifest = existing[key]
            shape, labels = self._shape(manifest), labels_of(manifest.data)
            owner = None if key in given else controller_of(manifest)
            state = _state(manifest)
            identity = owner or key, id(shape), _signature(labels), state
            group = groups.get(identity)
            if group is None:
                above = self._owners.above(manifest)
                owners = above if owner else (key, *above)
                admission = replace(shape, pod=replace(shape.pod, labels=labels))
                group = groups[identity] = RunningPods(owners, admission, state, {})
            node = dig(manifest.data, ("spec", "nodeName"))
            node = node if isinstance(node, str) else UNBOUND
            group.nodes[node] = group.nodes.get(node, 0) + 1
        return list(groups.values())

    def _shape(self, manifest: Manifest) -> Admission:
        spec, enacted = _sizing_fields(manifest.data.get("spec")), enacted_sizes(manifest.data)
        signature = _signature((spec, enacted))
        if signature not in self._shapes:
            # Finding a line can cost a pass over the whole file, so only a fault gets one.
            field = Field(spec, ("spec",), Field.root(Document({})).reporter)
            pod = read_pod(field)
            pod = replace(pod, containers=tuple(_resized(c, enacted) for c in pod.containers))
            name = field["priorityClassName"].text()
            priority = field["priority"].integer(self._priorities.get(name, 0))
            self._shapes[signature] = replace(admit(pod, _AS_STORED), priority=priority)
            if field.reporter.errors:
                root = manifest.root()
                read_pod(root["spec"])
                self._findings += (f for f in root.reporter.findings if f.severity == "error")
        return self._shapes[signature]


def _signature(value: object) -> bytes | str:
    try:
        return json.encode(value)
    except (TypeError, ValueError, OverflowError):
        return repr(value)


def _state(pod: Manifest) -> State:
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


def enacted_sizes(pod: Json) -> dict[str, Json]:
    """By container, what the node has really given it. That lags during a resize in place."""
    status, found = pod.get("status"), {}
    status = status if isinstance(status, dict) else {}
    for name in ("containerStatuses", "initContainerStatuses"):
        entries = status.get(name)
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(resources := dig(entry, ("resources",)), dict):
                found[str(entry.get("name"))] = resources
    return found


def _resized(container: Container, enacted: Mapping[str, Json]) -> Container:
    if container.name not in enacted or container.role == "init":
        return container
    field = Field.root(Document(enacted[container.name]))
    pairs = ((container.side(side), field[side].amounts()) for side in SIDES)
    return container.sized(
        *({r: max(n, actual.get(r, 0)) for r, n in wanted.items()} for wanted, actual in pairs)
    )


def translate_quietly(manifest: Manifest, kinds: Kinds) -> Workload:
    """What is wrong with a running workload is not the input's fault."""
    return translate(manifest, Field.root(Document(manifest.data)), kinds[manifest.key[:2]])


def pods_by_template(
    workload: Workload, rules: Rules, daemon_nodes: Callable[[Pod], int | None]
) -> Iterator[RunningPods]:
    """Stand in for a running workload's pods."""
    status = Field.root(Document(workload.manifest.data))["status"]
    key, replicas = workload.key, workload.scale.replicas
    for pod_set in workload.pod_sets if workload.valid else ():
        admission = admit(pod_set.pod, rules)
        if workload.scale.per_node and (nodes := daemon_nodes(admission.pod)) is not None:
            replicas = nodes
        count = pod_set.counts.declared * (replicas if pod_set.scaled else 1)
        if status.mapping() and key.kind == "CronJob":
            count = pod_set.counts.declared * len(status["active"].sequence())
        elif status.mapping() and key.kind in _STATUS_COUNTS and "." not in key.group:
            count = status[_STATUS_COUNTS[key.kind]].count(0)
        if count:
            yield RunningPods((key,), admission, "live", {UNBOUND: count}, pod_set.name)
