"""Function Mesh's Function, Source, Sink and FunctionMesh, and the HPAs that it makes."""

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import Child, Kind, Labels, Lookup, Pods
from podsize._kinds.reading.defaults import NO_SIZES, added
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_containers,
    read_init_containers,
)
from podsize._kinds.reading.roles import in_name_order, roles_in
from podsize._kinds.shapes import keep, whole
from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.metrics import BUILTIN_RULES, read_metrics, utilization
from podsize._model.objects.workload import Autoscaler, OperatorScaling, PodSet, Scale, Workload
from podsize._model.values.amounts import CPU
from podsize._model.values.scenarios import ONE, Counts

_POD_FIELDS = frozenset(("nodeSelector", "affinity", "tolerations"))


def component(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    pod_set = _pod_set(MAIN, manifest.key.kind.lower(), manifest.key.name, spec)
    if pod_set.operator_scaling:
        return Workload(manifest, (pod_set,), Scale(autoscalable=True))
    replicas = spec["replicas"]
    scale = Scale(pod_set.counts.declared, replicas.path if replicas else None, autoscalable=True)
    return Workload(manifest, (replace(pod_set, counts=ONE, scaled=True),), scale)


def mesh(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    pod_sets: list[PodSet] = []
    for part in ("function", "source", "sink"):
        for spec in roles_in(root["spec"][f"{part}s"], required=False):
            name = spec["name"].required().text()
            # A source and a function may share a name.
            label = (
                f"{name}-{part}"
                if any(s.name == name and s.path[1] != f"{part}s" for s in pod_sets)
                else name
            )
            pod_sets.append(_pod_set(label, part, f"{manifest.key.name}-{name}", spec))
    return Workload(manifest, in_name_order(pod_sets, root))


def _pod_set(name: str, part: str, object_name: str, spec: Field) -> PodSet:
    settings, main = spec["pod"], f"pulsar-{part}"
    containers = [
        *read_init_containers(settings["initContainers"]),
        container_from(spec["resources"], main),
        *read_containers(settings["sidecars"]),
    ]
    if spec["logTopicAgent"].text() == "sidecar":
        containers.append(added("filebeat", spec["logTopicAgent"], NO_SIZES))
    pod = assemble_pod(settings, containers, settings["labels"].texts(), only=_POD_FIELDS)
    counts, scaling = _counts(spec), None
    if spec["maxReplicas"]:
        scaling = _scaling(f"{object_name}-{part}", main, counts, settings)
    else:
        for key in ("builtinAutoscaler", "autoScalingMetrics", "autoScalingBehavior"):
            _dropped(settings[key], "without maxReplicas the operator makes no HPA. Set it.")
    return PodSet(
        name,
        pod,
        spec.path,
        settings.path,
        settings.path,
        counts,
        False,
        _POD_FIELDS,
        scaling,
        main,
    )


def _counts(spec: Field) -> Counts:
    least = spec["minReplicas"].count(1, least=1)
    replicas = spec["replicas"].count(least)
    if not spec["maxReplicas"]:
        return Counts.fixed(replicas)
    most = spec["maxReplicas"].count(replicas)
    if not least <= replicas <= most:
        spec["maxReplicas"].report(
            Reading.OPERATOR_REFUSES,
            f"minReplicas ≤ replicas ≤ maxReplicas does not hold for {least}, {replicas} and "
            f"{most}. Change one.",
        )
    if spec["pod"]["vpa"]:
        spec["pod"]["vpa"].invalid("cannot be combined with maxReplicas.", Reading.OPERATOR_REFUSES)
    least = min(least, most)
    return Counts(least, max(least, min(replicas, most)), most, most)


def _scaling(name: str, main: str, counts: Counts, settings: Field) -> OperatorScaling:
    rules, custom = settings["builtinAutoscaler"], settings["autoScalingMetrics"]
    behavior = settings["autoScalingBehavior"]
    default = Autoscaler("operator", name, counts.min, counts.max, (utilization(CPU),))
    if counts.max > counts.min and rules.sequence():
        for field in (custom, behavior):
            _dropped(field, "builtinAutoscaler takes its place. Keep one of the two.")
        targets = _builtin_targets(rules)
        metrics = tuple(utilization(resource, percent) for resource, percent in targets.items())
        # With no valid rule the metrics are empty, and Kubernetes' own default applies.
        return (
            OperatorScaling(replace(default, metrics=metrics), main)
            if metrics
            else OperatorScaling(default)
        )
    if counts.max > counts.min and not custom.sequence() and not behavior:
        return OperatorScaling(default, main)
    _dropped(rules, "maxReplicas is not above minReplicas. Raise it.")
    metrics = tuple(item.value for item in read_metrics(custom)) or default.metrics
    return OperatorScaling(replace(default, metrics=metrics, behavior=behavior.mapping() or None))


def _builtin_targets(rules: Field) -> dict[str, int]:
    targets: dict[str, int] = {}
    for rule in rules.items():
        resource, percent = BUILTIN_RULES.get(rule.text(), ("", 0))
        if not resource:
            _dropped(rule, f"it is not a known rule.{did_you_mean(rule.text(), BUILTIN_RULES)}")
        elif resource in targets:
            _dropped(rule, f"only the first rule for {resource} counts. Remove one.")
        else:
            targets[resource] = percent
    return targets


def _dropped(field: Field, reason: str) -> None:
    if field.value:
        field.invalid(f"is silently dropped: {reason}", Reading.OPERATOR_IGNORES)


def _component_kind(name: str) -> Kind:
    part = name.lower()

    def proof(_: str, labels: Labels | None) -> bool | None:
        if labels is None:
            return None
        return (labels.get(f"{_GROUP}/component") or labels.get("component")) == part

    pods = Pods((Child("apps", "StatefulSet", f"-{part}", proof=proof),))
    return Kind(_GROUP, name, component, keep(spec=_COMPONENT), pods)


_GROUP = "compute.functionmesh.io"
_PARTS = ("Function", "Source", "Sink")
_SCALING = keep("vpa", "builtinAutoscaler", autoScalingMetrics=whole, autoScalingBehavior=whole)
_COMPONENT = keep("name", "replicas", "minReplicas", "maxReplicas", "logTopicAgent", pod=_SCALING)

KINDS = (
    *map(_component_kind, _PARTS),
    Kind(
        _GROUP,
        "FunctionMesh",
        mesh,
        keep(spec=keep(functions=_COMPONENT, sources=_COMPONENT, sinks=_COMPONENT)),
        Pods(tuple(Child(_GROUP, part, "-(?P<role>.+)") for part in _PARTS)),
    ),
)
