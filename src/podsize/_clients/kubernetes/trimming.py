"""Cutting an object down to the fields that podsize uses. What is not named here is dropped."""

from collections.abc import Callable, ItemsView, Mapping
from typing import Any

from podsize._cluster.nodes import is_unready
from podsize._cluster.owners import controller_reference, is_final_condition
from podsize._cluster.running import POD_FIELDS, enacted_sizes
from podsize._kinds.autoscalers import SCALED_OBJECT, VPA, read_autoscalers
from podsize._kinds.registry import Kinds, translate
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import ANNOTATION_PREFIX, MANAGED_BY, group_of, identify

_USED_ANNOTATIONS = ("autoscaling.keda.sh/paused-replicas", "scheduling.k8s.io/group-name")
_POD_SPEC = (
    *POD_FIELDS,
    "nodeName",
    "preemptionPolicy",
    "resourceClaims",
    "runtimeClassName",
    "schedulerName",
)
_PORT = ("containerPort", "hostIP", "hostPort", "protocol")
# A shape names the keys to keep of a mapping, or of each one in a list. None keeps all below.
Shape = Mapping[str, "Shape | None"]
_SHAPES: Mapping[str, Shape] = {
    "HorizontalPodAutoscaler": {"spec": None},
    "LimitRange": {"spec": None},
    "Node": {
        "spec": {"taints": dict.fromkeys(("key", "value", "effect")), "unschedulable": None},
        "status": {"allocatable": None},
    },
    "PodGroup": {"spec": dict.fromkeys(("minMember", "minResources"))},
    "PriorityClass": dict.fromkeys(("value", "globalDefault", "preemptionPolicy")),
    "ResourceQuota": {"spec": None, "status": {"used": None}},
    "RuntimeClass": dict.fromkeys(("overhead", "scheduling")),
}
_STATUS_COUNTS: Shape = {
    "active": {"name": None},
    "currentNumberScheduled": None,
    "replicas": None,
}
_KEPT_WHOLE = frozenset(
    (*_POD_SPEC, "autoScalingBehavior", "autoScalingMetrics", "behavior", "clusterSelector")
) - {"resources"} | {"labels", "selector"}


def trimmed(data: Json, kinds: Kinds) -> Json:
    kind = group_of(data["apiVersion"]), data["kind"]
    if kind == ("", "Pod"):
        body = _pod(data)
    elif kind == ("", "Node"):
        body = _node(data)
    elif kind in kinds or kind in (SCALED_OBJECT, VPA):
        body = _what_is_read(data, kinds)
    else:
        body = _shaped(data, _SHAPES[kind[1]])
    metadata = _metadata(data.get("metadata") or {}, all_labels=kind[1] in ("Node", "Pod"))
    return {"apiVersion": data["apiVersion"], "kind": kind[1], "metadata": metadata, **body}


def _shaped(value: Any, shape: Shape | None) -> Any:
    if shape is not None and isinstance(value, list):
        return [_shaped(item, shape) for item in value]
    if shape is None or not isinstance(value, dict):
        return value
    return {key: _shaped(value[key], inner) for key, inner in shape.items() if key in value}


def _picked(values: Json, names: tuple[str, ...]) -> Json:
    return {name: values[name] for name in names if name in values}


def _metadata(metadata: Json, *, all_labels: bool) -> Json:
    labels, owner = metadata.get("labels") or {}, controller_reference(metadata)
    optional = {
        "labels": labels if all_labels else _picked(labels, (MANAGED_BY, "pod-template-hash")),
        "annotations": _own_annotations(metadata.get("annotations")),
        "ownerReferences": owner and [_picked(owner, ("apiVersion", "kind", "name", "controller"))],
    }
    kept = _picked(metadata, ("name", "namespace", "deletionTimestamp"))
    return kept | {key: value for key, value in optional.items() if value}


def _own_annotations(annotations: Any) -> Json:
    return {
        key: value
        for key, value in (dict.items(annotations) if isinstance(annotations, dict) else ())
        if key.startswith(ANNOTATION_PREFIX) or key in _USED_ANNOTATIONS
    }


def _pod(data: Json) -> Json:
    spec = data.get("spec") or {}
    kept, status = _picked(spec, _POD_SPEC), _picked(data.get("status") or {}, ("phase",))
    enacted, resizing = enacted_sizes(data), []
    for name in (name for name in ("initContainers", "containers") if name in spec):
        kept[name] = [_picked(c, ("name", "resources", "restartPolicy")) for c in spec[name]]
        for container, whole in zip(kept[name], spec[name], strict=True):
            if ports := _host_ports(whole.get("ports"), bool(spec.get("hostNetwork"))):
                container["ports"] = ports
            actual = enacted.get(whole.get("name"))
            if actual and actual != whole.get("resources"):
                resizing.append({"name": whole["name"], "resources": actual})
    return {"spec": kept, "status": status | ({"containerStatuses": resizing} if resizing else {})}


def _node(data: Json) -> Json:
    kept: dict[str, Any] = _shaped(data, _SHAPES["Node"])
    if unready := _conditions(data.get("status"), is_unready):
        kept["status"] |= unready
    return kept


def _conditions(status: Any, wanted: Callable[[Any], bool]) -> Json:
    conditions = dig(status, ("conditions",))
    found = filter(wanted, conditions if isinstance(conditions, list) else ())
    kept = [_picked(condition, ("type", "status")) for condition in found]
    return {"conditions": kept} if kept else {}


def _host_ports(ports: Any, host_network: bool) -> list[Json]:
    found = (port for port in ports if isinstance(port, dict)) if isinstance(ports, list) else ()
    return [_picked(port, _PORT) for port in found if host_network or port.get("hostPort")]


class _Watched(dict[str, Any]):
    """A mapping that notes which keys are read, so that each kind's own reader decides."""

    def __init__(self, values: Json) -> None:
        super().__init__((key, _watched(value)) for key, value in values.items())
        self.plain = values
        self.read: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        self.read.add(key)
        return super().get(key, default)

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        self.read.update(self)
        return super().items()


def _watched(value: Any) -> Any:
    if isinstance(value, list):
        return [_watched(item) for item in value]
    return _Watched(value) if isinstance(value, dict) else value


def _what_is_read(data: Json, kinds: Kinds) -> Json:
    watched = _Watched(data)
    manifest = identify(Document(watched), "")
    if manifest.key[:2] in kinds:
        _read_workload(watched, kinds)
    else:
        read_autoscalers([manifest])
    body = {k: v for k, v in _as_read(watched).items() if k not in ("metadata", "status")}
    status = data.get("status")
    if isinstance(status, dict) and status:
        is_built_in = "." not in manifest.key.group
        counts = {"replicas": 0, **_shaped(status, _STATUS_COUNTS)} if is_built_in else {}
        body["status"] = {**counts, **_conditions(status, is_final_condition)}
    return body


def _read_workload(watched: _Watched, kinds: Kinds) -> None:
    manifest = identify(Document(watched), "")
    workload = translate(manifest, manifest.root(), kinds[manifest.key[:2]])
    if isinstance(spec := watched.get("spec"), _Watched):
        spec.read.add("selector")
    for pod_set in workload.pod_sets:
        if isinstance(spec := pod_set.pod.spec, _Watched):
            spec.read.update(_POD_SPEC)
        for container in pod_set.pod.containers:
            if isinstance(fields := container.fields, _Watched):
                ports = _host_ports(fields.plain.get("ports"), bool(dig(spec, ("hostNetwork",))))
                if ports:
                    fields["ports"] = ports
                    fields.read.add("ports")


def _as_read(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_read(item) for item in value]
    if not isinstance(value, _Watched):
        return value
    kept = {}
    for key in (key for key in value if key in value.read):
        if key == "annotations":
            kept[key] = _own_annotations(value.plain[key])
        else:
            kept[key] = value.plain[key] if key in _KEPT_WHOLE else _as_read(value[key])
    return kept
