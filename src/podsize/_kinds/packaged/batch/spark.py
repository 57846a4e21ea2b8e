"""The Spark operator's SparkApplication, whose memory is the heap plus an overhead."""

from bisect import bisect_left
from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from podsize._kinds.kind import Child, Kind, Labels, Lookup, Pods
from podsize._kinds.queueing import SUSPENDED_JOB
from podsize._kinds.reading.computed import binary_size, computed, count_in
from podsize._kinds.reading.counts import is_suspended, unbounded
from podsize._kinds.reading.patches import patched_pod
from podsize._kinds.reading.pods import assemble_pod, read_containers
from podsize._kinds.shapes import POD_PATCH, keep, whole
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Resources
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.values.amounts import CPU, GI, MEMORY, MI, WHOLE, format_amount
from podsize._model.values.keys import Path
from podsize._model.values.scenarios import Counts

_ROLES = ("driver", "executor")
_POD_FIELDS = frozenset(
    ("affinity", "nodeSelector", "priorityClassName", "schedulerName", "tolerations")
)
_CONF = {
    "cores": "spark.{}.cores",
    "coreRequest": "spark.kubernetes.{}.request.cores",
    "coreLimit": "spark.kubernetes.{}.limit.cores",
    "memory": "spark.{}.memory",
    "memoryOverhead": "spark.{}.memoryOverhead",
    "instances": "spark.{}.instances",
}
"""For a role's field, the key of `sparkConf` that applies without it."""
_ALLOCATION = ("enabled", "minExecutors", "initialExecutors", "maxExecutors")
_FACTORS = ("spark.{}.memoryOverheadFactor", "spark.kubernetes.memoryOverheadFactor")
_PYTHON, _OFF_HEAP = "spark.executor.pyspark.memory", "spark.memory.offHeap"
_LEAST_OVERHEAD = 384 * MI
_LEAST_HEAP = 450
"""In Mi. Spark does not start with less."""


def application(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    driver, executors = (_pod_set(role, root) for role in _ROLES)
    ended = root["status"]["applicationState"]["state"].text() in ("COMPLETED", "FAILED")
    scale = Scale(0 if is_suspended(spec["suspend"]) or ended else 1)
    return Workload(manifest, (driver, _counted(executors, spec)), scale)


def _pod_set(role: str, root: Field) -> PodSet:
    spec = root["spec"]
    own = spec[role]
    main = computed(
        f"spark-kubernetes-{role}", root, own, partial(_read, role), partial(_write, role)
    )
    labels = {**own["labels"].texts(), "spark-role": role}
    pod = patched_pod(main, [own["template"]["spec"], own], labels)
    containers = [*pod.containers, *read_containers(own["sidecars"])]
    shared = assemble_pod(spec, containers, only=("nodeSelector",))
    pod = replace(pod, containers=shared.containers, spec={**shared.spec, **pod.spec})
    # The operator refuses a node selector in both places.
    fields = _POD_FIELDS.difference(shared.spec)
    return PodSet(role, pod, own.path, own.path, own.path, spec_fields=fields)


def _setting(spec: Field, role: str, name: str) -> Field:
    """Return the field that holds a setting, or the role's own field if none does."""
    conf = spec["sparkConf"][_CONF[name].format(role)]
    return spec[role][name] or conf or spec[role][name]


def _counted(pod_set: PodSet, spec: Field) -> PodSet:
    own, conf = spec["dynamicAllocation"], spec["sparkConf"]
    enabled, least, initial, most = (
        own[name] or conf[f"spark.dynamicAllocation.{name}"] for name in _ALLOCATION
    )
    instances = _setting(spec, "executor", "instances")
    if str(enabled.value).lower() != "true":
        return replace(pod_set, counts=Counts.fixed(count_in(instances, 1)))
    declared = max(count_in(field, 0) for field in (instances, initial, least))
    top = max(count_in(most, 0), declared)
    pod_set = replace(pod_set, counts=Counts(count_in(least, 0), declared, top, top))
    return pod_set if most else unbounded(pod_set, own, "dynamicAllocation.maxExecutors")


def _size(field: Field, default: int, bare: int = MI) -> int:
    size = binary_size(str(field.value), bare) if field else default
    if size is None:
        field.expected("a size as Spark writes it, such as 512m or 2g")
    return default if size is None else size


def _total(spec: Field, role: str, heap: int) -> int:
    conf, kind = spec["sparkConf"], spec["type"].text()
    own, shared = (conf[key.format(role)] for key in _FACTORS)
    field = own or spec["memoryOverheadFactor"] or shared
    usual = 400 if kind in ("Python", "R") else 100
    factor = Fraction((field.amount() or 0) if field else usual, WHOLE)
    overhead = max(int(heap // MI * factor) * MI, _LEAST_OVERHEAD)
    total = heap + _size(_setting(spec, role, "memoryOverhead"), overhead)
    if role == "executor" and kind == "Python":
        total += _size(conf[_PYTHON], 0)
    if role == "executor" and str(conf[f"{_OFF_HEAP}.enabled"].value).lower() == "true":
        total += _size(conf[f"{_OFF_HEAP}.size"], 0, WHOLE)
    return total


def _read(role: str, root: Field) -> Resources:
    spec = root["spec"]
    request, limit = _setting(spec, role, "coreRequest"), _setting(spec, role, "coreLimit")
    cores = _setting(spec, role, "cores").amount() or WHOLE
    memory = _total(spec, role, _size(_setting(spec, role, "memory"), GI))
    requests = {CPU: (request.amount() or 0) if request else cores, MEMORY: memory}
    limits = {MEMORY: _memory_limit(spec[role]["memoryLimit"], memory)}
    if limit:
        limits[CPU] = limit.amount() or 0
    gpu = spec[role]["gpu"]
    if gpu["name"].text() and gpu["quantity"].count(0):
        requests[gpu["name"].text()] = limits[gpu["name"].text()] = gpu["quantity"].count(0) * WHOLE
    return Resources(requests, limits)


def _memory_limit(field: Field, default: int) -> int:
    """Unlike Spark's other memory settings, the limit may also be a Kubernetes quantity."""
    return (binary_size(str(field.value)) or field.amount() or default) if field else default


def _write(role: str, root: Field, resource: str, wanted: Resources) -> dict[Path, Any]:
    spec, request, limit = root["spec"], wanted.requests.get(resource), wanted.limits.get(resource)
    if resource == CPU:  # `cores` is also the number of tasks at once, so it stays.
        pairs = (("coreRequest", request), ("coreLimit", limit))
        return {_setting(spec, role, name).path: format_amount(CPU, n) for name, n in pairs if n}
    if resource != MEMORY or not request:
        return {}
    heaps = range(max(request // MI + 1, _LEAST_HEAP))
    heap = bisect_left(heaps, request, _LEAST_HEAP, key=lambda n: _total(spec, role, n * MI))
    fields = {_setting(spec, role, "memory").path: _spelt(heap)}
    if limit and spec[role]["memoryLimit"]:
        most = max(limit, _total(spec, role, heap * MI))
        fields[spec[role]["memoryLimit"].path] = _spelt(-(-most // MI))
    return fields


def _spelt(mebibytes: int) -> str:
    return f"{mebibytes}m" if mebibytes % 1024 else f"{mebibytes // 1024}g"


def _role(labels: Labels, rest: str) -> str | None:
    by_name = "driver" if rest == "-driver" else "executor" if "-exec-" in rest else None
    return labels.get("spark-role", by_name)


_ROLE = keep(
    *_CONF,
    "memoryLimit",
    gpu=keep("name", "quantity"),
    template=keep(spec=POD_PATCH),
)
_KEPT_CONF = keep(
    *(key.format(role) for key in (*_CONF.values(), *_FACTORS) for role in _ROLES),
    *(f"spark.dynamicAllocation.{name}" for name in _ALLOCATION),
    *(_PYTHON, f"{_OFF_HEAP}.enabled", f"{_OFF_HEAP}.size"),
)
_SPEC = keep(
    *("type", "suspend", "memoryOverheadFactor"),
    sparkConf=_KEPT_CONF,
    dynamicAllocation=keep(*_ALLOCATION),
    nodeSelector=whole,
    **dict.fromkeys(_ROLES, _ROLE),
)
_FIELDS = keep(spec=_SPEC, status=keep(applicationState=keep("state")))
_DRIVER = Child(
    "", "Pod", "-driver", name_label="sparkoperator.k8s.io/app-name", pod_set="executor"
)
_PODS = Pods((_DRIVER,), _role, suffix="(?:-driver|(?:-[0-9a-f]{13,16})?-exec-[0-9]+)")

KINDS = (
    Kind(
        "sparkoperator.k8s.io",
        "SparkApplication",
        application,
        _FIELDS,
        _PODS,
        queueing=replace(SUSPENDED_JOB, autoscaling=("spec", "dynamicAllocation", "enabled")),
    ),
)
