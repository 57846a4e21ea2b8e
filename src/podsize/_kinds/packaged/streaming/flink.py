"""The Flink operator's FlinkDeployment."""

from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from podsize._kinds.kind import HASH, SUFFIX, Child, Kind, Labels, Lookup, Pods
from podsize._kinds.reading.computed import binary_size, computed, count_in
from podsize._kinds.reading.counts import report_stopped, unbounded
from podsize._kinds.reading.patches import patched_pod
from podsize._kinds.shapes import PLACEMENT, POD_PATCH, SCALAR, keep, merged, under, whole
from podsize._model.errors import InvalidValueError
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Resources
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.values.amounts import (
    CPU,
    MEMORY,
    MI,
    WHOLE,
    ceil_div,
    format_amount,
    parse_amount,
)
from podsize._model.values.keys import Path
from podsize._model.values.scenarios import Counts

_ROLES = {"jobmanager": "jobManager", "taskmanager": "taskManager"}
_SLOTS, _PARALLELISM = "taskmanager.numberOfTaskSlots", "parallelism.default"
_AUTOSCALER = ("job.autoscaler.enabled", "kubernetes.operator.job.autoscaler.enabled")
_OPTIONS = {
    CPU: ("kubernetes.{}.cpu.amount", "kubernetes.{}.cpu"),
    MEMORY: ("{}.memory.process.size",),
}
_FACTOR = "kubernetes.{}.{}.limit-factor"


def deployment(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    managers, tasks = (_pod_set(role, root) for role in _ROLES)
    managers = replace(managers, counts=Counts.fixed(spec["jobManager"]["replicas"].count(1)))
    if stopped := spec["job"]["state"].choice("running", "suspended") == "suspended":
        report_stopped(spec["job"]["state"])
    return Workload(manifest, (managers, _counted(tasks, spec)), Scale(0 if stopped else 1))


def _option(spec: Field, key: str) -> Field:
    """The configuration may be flat or nested."""
    flat = nested = spec["flinkConfiguration"]
    for step in key.split("."):
        nested = nested[step] if isinstance(nested.value, dict) else flat[key]
    return flat[key] or (flat[key] if isinstance(nested.value, dict) else nested)


def _slots(spec: Field) -> int:
    return max(count_in(_option(spec, _SLOTS), 1), 1)


def _counted(pod_set: PodSet, spec: Field) -> PodSet:
    job, replicas = spec["job"], spec["taskManager"]["replicas"]
    native = spec["mode"].choice("native", "standalone") == "native"
    if native and not job:
        return unbounded(
            replace(pod_set, counts=Counts.fixed(0)), spec, "a job, or mode: standalone,"
        )
    parallelism = job["parallelism"].count(0) or count_in(_option(spec, _PARALLELISM), 1)
    pod_set = replace(
        pod_set, counts=Counts.fixed(replicas.count(ceil_div(parallelism, _slots(spec))))
    )
    switches = (_option(spec, key) for key in _AUTOSCALER)
    if autoscaler := next((each for each in switches if str(each.value).lower() == "true"), None):
        return unbounded(pod_set, autoscaler, "")
    return pod_set


def _pod_set(role: str, root: Field) -> PodSet:
    spec = root["spec"]
    own = spec[_ROLES[role]]
    main = computed("flink-main-container", root, own, partial(_read, role), partial(_write, role))
    templates = spec["podTemplate"], own["podTemplate"]
    labels = {k: v for each in templates for k, v in each["metadata"]["labels"].texts().items()}
    pod = patched_pod(main, [each["spec"] for each in templates], {**labels, "component": role})
    template = templates[1]
    fields = frozenset(PLACEMENT)
    return PodSet(
        role,
        pod,
        own.path,
        template["spec"].path,
        template["metadata"].path,
        spec_fields=fields,
        copied_annotations=(templates[0]["metadata"]["annotations"].path,),
    )


def _request_field(spec: Field, role: str, resource: str) -> Field:
    """Return the field that holds the request, or else the field that should."""
    own = spec[_ROLES[role]]
    block, older = own["resources"], own["resource"][resource]
    option = next(filter(None, (_option(spec, k.format(role)) for k in _OPTIONS[resource])), None)
    if any(block[side].mapping() for side in SIDES):
        request = block["requests"][resource]
        return request or block["limits"][resource] or option or request
    return older or option or older


def _amount(field: Field, resource: str) -> int:
    if resource == CPU:
        return field.amount() or 0
    text = str(field.value).replace(" ", "")
    try:  # What is not a size of Flink's is read as a quantity, in any case.
        return binary_size(text) or parse_amount(text.upper().removesuffix("B").replace("I", "i"))
    except InvalidValueError:
        field.expected("a size such as 2048m or 2Gi")
        return 0


def _read(role: str, root: Field) -> Resources:
    spec = root["spec"]
    requests, limits = {}, {}
    for resource in (CPU, MEMORY):
        if field := _request_field(spec, role, resource):
            requests[resource] = _amount(field, resource)
        elif resource == CPU:
            requests[CPU] = WHOLE * (_slots(spec) if role == "taskmanager" else 1)
        else:
            continue
        limit = spec[_ROLES[role]]["resources"]["limits"][resource]
        option = _option(spec, _FACTOR.format(role, resource))
        factor = Fraction(option.amount() or WHOLE, WHOLE)
        step = 1 if resource == CPU else MI
        scaled = max(int(requests[resource] * factor) // step * step, requests[resource])
        limits[resource] = _amount(limit, resource) if limit else scaled
    return Resources(requests, limits)


def _write(role: str, root: Field, resource: str, wanted: Resources) -> dict[Path, Any]:
    if resource not in _OPTIONS:
        return {}
    spec = root["spec"]
    block = spec[_ROLES[role]]["resources"]
    request = wanted.requests.get(resource) or wanted.limits[resource]
    field, limit = _request_field(spec, role, resource), block["limits"][resource]
    fields: dict[Path, Any] = {}
    if limit and resource in wanted.limits:
        fields[limit.path] = _quantity(resource, wanted.limits[resource])
        field = block["requests"][resource]
    if field.path[:-2] == block.path:
        fields[field.path] = _quantity(resource, request)
    elif resource == MEMORY:
        fields[field.path] = f"{ceil_div(request, MI)}m"
    else:
        cores = request / WHOLE if request % WHOLE else request // WHOLE
        fields[field.path] = cores if field.path[-2] == "resource" else str(cores)
    return fields


def _quantity(resource: str, amount: int) -> str:
    """Flink would read the decimal `2G` as 2Gi."""
    return format_amount(CPU, amount) if resource == CPU else f"{ceil_div(amount, MI)}Mi"


def _role(labels: Labels, rest: str) -> str | None:
    by_name = "taskmanager" if rest.startswith("-taskmanager-") else "jobmanager" if rest else None
    return labels.get("component", by_name)


_KEYS = (
    *(_SLOTS, _PARALLELISM, *_AUTOSCALER),
    *(key.format(role) for keys in _OPTIONS.values() for key in keys for role in _ROLES),
    *(_FACTOR.format(role, resource) for resource in _OPTIONS for role in _ROLES),
)
_TEMPLATE = keep(
    metadata=keep(labels=whole),
    spec=POD_PATCH,
)
_ROLE = keep("replicas", resource=whole, resources=whole, podTemplate=_TEMPLATE)
_SPEC = keep(
    "mode",
    job=keep("state", "parallelism"),
    podTemplate=_TEMPLATE,
    flinkConfiguration=merged(keep(*_KEYS), *(under(tuple(k.split(".")), SCALAR) for k in _KEYS)),
    **dict.fromkeys(_ROLES.values(), _ROLE),
)
_PODS = Pods(
    (
        Child("apps", "Deployment"),
        Child("apps", "Deployment", "-taskmanager", pod_set="taskmanager"),
    ),
    _role,
    suffix=f"(?:(?:-taskmanager)?-{HASH}-{SUFFIX}|-taskmanager-[0-9]+-[0-9]+)",
)

KINDS = (Kind("flink.apache.org", "FlinkDeployment", deployment, keep(spec=_SPEC), _PODS),)
