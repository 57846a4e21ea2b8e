"""HPAs, KEDA ScaledObjects and VPAs among the objects given."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from podsize._kinds.shapes import Shape, keep, shaped, whole
from podsize._model.findings.codes import Reading, Scaling
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.metrics import (
    read_behavior,
    read_metrics,
    resource_metric,
    source_key,
    utilization,
)
from podsize._model.objects.workload import Autoscaler
from podsize._model.values.amounts import CPU, MEMORY, Amounts
from podsize._model.values.keys import Key, Path

HPA = ("autoscaling", "HorizontalPodAutoscaler")
SCALED_OBJECT = ("keda.sh", "ScaledObject")
VPA = ("autoscaling.k8s.io", "VerticalPodAutoscaler")


def _kept_triggers(triggers: Any) -> Any:
    """Only the settings for CPU and memory are read. The others may hold credentials."""
    if not isinstance(triggers, list):
        return None
    sized = keep("type", "metricType", metadata=keep("type", "value", "containerName"))
    return [
        shaped(t, sized if dig(t, ("type",)) in (CPU, MEMORY) else keep("type")) for t in triggers
    ]


_REFERENCE = keep("apiVersion", "kind", "name")
AUTOSCALER_SPECS: dict[tuple[str, str], Shape] = {
    HPA: whole,
    SCALED_OBJECT: keep(
        "minReplicaCount",
        "maxReplicaCount",
        "idleReplicaCount",
        scaleTargetRef=_REFERENCE,
        triggers=_kept_triggers,
        advanced=keep(horizontalPodAutoscalerConfig=keep(behavior=whole)),
    ),
    VPA: keep(
        targetRef=_REFERENCE,
        updatePolicy=keep("updateMode"),
        resourcePolicy=keep(
            containerPolicies=keep(
                "containerName", "controlledResources", "mode", minAllowed=whole, maxAllowed=whole
            )
        ),
    ),
}
"""What is read of each one's `spec`, and so what a snapshot keeps."""


class Target(Struct, frozen=True):
    field: Field
    group: str | None
    """It is None if the reference has no apiVersion."""
    kind: str
    namespace: str
    name: str

    @property
    def place(self) -> tuple[str, str, str]:
        """A `Key` without its group."""
        return self.kind, self.namespace, self.name

    def names(self, key: Key) -> bool:
        return self.group in (None, key.group) and self.place == key[1:]


class Horizontal(Struct, frozen=True):
    manifest: Manifest
    target: Target
    autoscaler: Autoscaler | None
    """It is None if the API server refuses the autoscaler, which then scales nothing."""


class Vertical(Struct, frozen=True):
    manifest: Manifest
    target: Target
    active: bool
    resources: dict[str, frozenset[str]]
    """What it changes, by container name or `*`."""
    minima: dict[str, dict[str, int]]
    maxima: dict[str, dict[str, int]]
    evicts: bool
    """Whether it also changes pods that exist."""

    def capped(self, container: str, requests: Amounts) -> Amounts:
        most = self.maxima.get(container, self.maxima.get("*", {}))
        caps = {r: n for r, n in most.items() if n and self.changes(container, r)}
        return {r: min(n, caps.get(r, n)) for r, n in requests.items()}

    def least(self, container: str) -> Amounts:
        return self.minima.get(container, self.minima.get("*", {}))

    def changes(self, container: str, resource: str) -> bool:
        resources = self.resources.get(container, self.resources.get("*", {CPU, MEMORY}))
        return self.active and resource in resources


def read_autoscalers(manifests: Iterable[Manifest]) -> list[Horizontal | Vertical]:
    """Read the autoscalers. The reporter of each target's field holds their findings."""
    readers: dict[tuple[str, str], Callable[[Manifest, Field], Horizontal | Vertical]]
    readers = {HPA: _read_hpa, SCALED_OBJECT: _read_scaled_object, VPA: _read_vpa}
    found = sorted((m for m in manifests if m.key[:2] in readers), key=lambda m: m.key)
    keda = {m.key[2:] for m in found if m.key[:2] == SCALED_OBJECT}
    return [readers[m.key[:2]](m, m.root()["spec"]) for m in found if _keda_owner(m) not in keda]


def _keda_owner(manifest: Manifest) -> tuple[str, str] | None:
    owner = dig(manifest.data, ("metadata", "ownerReferences", 0))
    if dig(owner, ("kind",)) != "ScaledObject":
        return None
    return manifest.key.namespace, str(owner.get("name"))


def _read_target(manifest: Manifest, field: Field, default_kind: str = "") -> Target:
    version, kind = field["apiVersion"].text(), field["kind"].text(default_kind)
    if not kind:
        field["kind"].required()
    group = group_of(version) if version else None
    return Target(field, group, kind, manifest.key.namespace, field["name"].required().text())


def _checked(manifest: Manifest, target: Target, least: Field, found: Autoscaler) -> Horizontal:
    if found.min_replicas > found.max_replicas and not least.reporter.errors:
        least.report(
            Scaling.INVALID_AUTOSCALER,
            f"the minimum of {found.min_replicas} replicas is above the maximum of "
            f"{found.max_replicas}. Lower one or raise the other.",
        )
    return Horizontal(manifest, target, None if least.reporter.errors else found)


def _read_hpa(manifest: Manifest, spec: Field) -> Horizontal:
    target = _read_target(manifest, spec["scaleTargetRef"])
    spec.check_spelling(("minReplicas", "maxReplicas", "metrics", "behavior"))
    if target.group is None and target.kind not in ("", "ReplicationController"):
        text = "its target has no apiVersion, and Kubernetes needs one to find it. Add it."
        target.field.report(Scaling.MISSING_SCALE_TARGET, text)
    paths: list[Path | None]
    if manifest.api_version == "autoscaling/v1":
        percent = spec["targetCPUUtilizationPercentage"]
        metrics, paths = [utilization(CPU, percent.count(80, least=1))], [percent.path]
    else:
        items = read_metrics(spec["metrics"])
        metrics = [item.value for item in items] or [utilization(CPU)]
        paths = [(*i.path, source_key(i.value), "target", "averageUtilization") for i in items]
    found = Autoscaler(
        "hpa",
        manifest.key.name,
        spec["minReplicas"].count(1, least=0 if _may_scale_to_zero(metrics) else 1),
        spec["maxReplicas"].required().count(1, least=1),
        tuple(metrics),
        read_behavior(spec["behavior"]) or None,
        manifest,
        tuple(paths or [None]),
    )
    checked = _checked(manifest, target, spec["minReplicas"], found)
    if manifest.api_version not in ("autoscaling/v1", "autoscaling/v2"):
        version = Field(manifest.api_version, ("apiVersion",), spec.reporter)
        version.invalid(f"{manifest.api_version} is not served. Write autoscaling/v2.")
    return checked


def _may_scale_to_zero(metrics: Iterable[Json]) -> bool:
    """With the gate HPAScaleToZero, an HPA may reach zero if a metric needs no pods."""
    return any(metric.get("type") in ("Object", "External") for metric in metrics)


def _read_scaled_object(manifest: Manifest, spec: Field) -> Horizontal:
    target = _read_target(manifest, spec["scaleTargetRef"], "Deployment")
    triggers = [_read_trigger(i, item) for i, item in enumerate(spec["triggers"].items())]
    least, most = spec["minReplicaCount"].count(0), spec["maxReplicaCount"].count(100)
    if least <= most:
        # CPU and memory cannot be measured on no pods, so alone they never scale to zero.
        wakes = any(metric["type"] == "External" for metric, _ in triggers)
        _check_least_replicas(spec, target, can_wake=wakes or not triggers)
        least = spec["idleReplicaCount"].count(least) if wakes else max(least, 1)
    paused = dig(manifest.data, ("metadata", "annotations", "autoscaling.keda.sh/paused-replicas"))
    if isinstance(paused, str) and (count := _number(paused)) is not None:
        least = most = count
    behavior = spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"].mapping() or None
    metrics, paths = tuple(m for m, _ in triggers), tuple(path for _, path in triggers)
    found = Autoscaler("keda", manifest.key.name, least, most, metrics, behavior, manifest, paths)
    return _checked(manifest, target, spec["minReplicaCount"], found)


def _check_least_replicas(spec: Field, target: Target, *, can_wake: bool) -> None:
    least, idle = spec["minReplicaCount"], spec["idleReplicaCount"]
    # KEDA takes a minimum that is written as 0 for 1, and one that is not written for 0.
    if idle and idle.count(0) >= (max(least.count(0), 1) if least else 0):
        _refused_by_keda(idle, "is not below minReplicaCount", "Raise that, or remove this.")
    elif not (can_wake or least.count(0)) and target.kind in ("Deployment", "StatefulSet"):
        fault = "is 0 or unset with only cpu and memory triggers"
        _refused_by_keda(least, fault, "Set it to 1 or more.")


def _refused_by_keda(field: Field, fault: str, fix: str) -> None:
    text = f"{path_text(field.path)} {fault}, which KEDA refuses. {fix}"
    field.report(Reading.OPERATOR_REFUSES, text, "warning")


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def _read_trigger(index: int, trigger: Field) -> tuple[Json, Path | None]:
    kind, settings = trigger["type"].required().text(), trigger["metadata"]
    if kind not in (CPU, MEMORY):
        return {"type": "External", "external": {"metric": {"name": f"s{index}-{kind}"}}}, None
    value, container = settings["value"].required(), settings["containerName"].text()
    if settings["type"].text():
        _refused_by_keda(
            settings["type"],
            "is a setting of versions before 2.18",
            "Write metricType on the trigger.",
        )
    if trigger["metricType"].text(settings["type"].text("Utilization")) != "Utilization":
        target = {"type": "AverageValue", "averageValue": value.text()}
        return resource_metric(kind, target, container), None
    percent = _number(value.text("1"))
    if not percent:
        value.expected("a percentage such as '80'")
    return utilization(kind, percent or 1, container), value.path


def _read_vpa(manifest: Manifest, spec: Field) -> Vertical:
    resources, minima, maxima = {}, {}, {}
    for policy in spec["resourcePolicy"]["containerPolicies"].items():
        controlled = policy["controlledResources"]
        names = [item.text() for item in controlled.items()] if controlled else [CPU, MEMORY]
        off = policy["mode"].text() == "Off"
        resources[policy["containerName"].text()] = frozenset(() if off else names)
        minima[policy["containerName"].text()] = policy["minAllowed"].amounts()
        maxima[policy["containerName"].text()] = policy["maxAllowed"].amounts()
    mode = spec["updatePolicy"]["updateMode"].text()
    target, evicts = _read_target(manifest, spec["targetRef"]), mode not in ("Off", "Initial")
    return Vertical(manifest, target, mode != "Off", resources, minima, maxima, evicts)
