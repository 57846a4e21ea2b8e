"""KubeVirt's VirtualMachine, whose pod holds the guest and the processes that run it."""

from bisect import bisect_left
from math import prod
from typing import Any

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import SUFFIX, Child, Kind, Lookup, Pods
from podsize._kinds.packaged.machines.instance_types import READS, SPEC, with_instance_type
from podsize._kinds.reading.computed import computed
from podsize._kinds.reading.counts import report_stopped
from podsize._kinds.reading.defaults import added, assume, sizes
from podsize._kinds.reading.pods import assemble_pod
from podsize._kinds.shapes import keep, whole
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Container, Resources
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.policy.custom_kinds import POD_FIELDS
from podsize._model.values.amounts import (
    CPU,
    HUGEPAGES,
    MEMORY,
    MI,
    STORAGE,
    WHOLE,
    ceil_div,
    format_amount,
)
from podsize._model.values.keys import Path

_POD_FIELDS = frozenset(POD_FIELDS) - {"runtimeClassName"}
_VCPUS_PER_CORE = 10
_SCRATCH = 50 * 10**6 * WHOLE
_CONSOLE = Resources(sizes(cpu="5m", memory="35M"), sizes(cpu="15m", memory="60M"))
_DISK = Resources(sizes(cpu="1m", memory="1M"), sizes(cpu="10m", memory="40M"))


def virtual_machine(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    own, spec = root["spec"], root.at(SPEC).required()
    for cause in (own["running"], own["runStrategy"]):
        if cause.value is False or cause.value == "Halted":
            report_stopped(cause)
    runs = own["running"].flag(True) and own["runStrategy"].text() != "Halted"
    if own["instancetype"]:
        expanded = with_instance_type(root, manifest.key.namespace, lookup)
        if expanded is None:
            return Workload(manifest, (), complete=not runs)
        spec, main = expanded.at(SPEC), added("compute", own["instancetype"], _read(expanded))
    else:
        main = computed("compute", root, spec["domain"], _read, _write)
        main = replace(
            main, operator=main.operator and replace(main.operator, request_is_limit=True)
        )
    assume(spec, "KubeVirt's default settings: 10 vCPUs to a core, and no memory overcommit")
    containers = [main, *_helpers(spec)]
    metadata = own["template"]["metadata"]
    pod = assemble_pod(spec, containers, metadata["labels"].texts(), only=_POD_FIELDS)
    pod_set = PodSet(
        MAIN, pod, own["template"].path, spec.path, metadata.path, spec_fields=_POD_FIELDS
    )
    return Workload(manifest, (pod_set,), Scale(int(runs)))


def _helpers(spec: Field) -> list[Container]:
    devices, volumes = spec["domain"]["devices"], spec["volumes"].items()
    found = {f"volume{each['name'].text()}": _DISK for each in volumes if each["containerDisk"]}
    if devices["autoattachSerialConsole"].flag(True) and devices["logSerialConsole"].flag(True):
        found["guest-console-log"] = _CONSOLE
    pinned = _is_guaranteed(spec["domain"])
    return [
        added(name, spec, Resources(each.limits, each.limits) if pinned else each)
        for name, each in found.items()
    ]


def _is_guaranteed(domain: Field) -> bool:
    requests, limits = (domain["resources"][side].amounts() for side in SIDES)
    equal = all(limits.get(r) and requests.get(r, limits[r]) == limits[r] for r in (CPU, MEMORY))
    return equal or domain["cpu"]["dedicatedCpuPlacement"].flag()


def _overhead(spec: Field, memory: int, vcpus: int) -> int:
    domain = spec["domain"]
    devices = domain["devices"]
    passed_through = (
        devices["gpus"].sequence()
        or devices["hostDevices"].sequence()
        or any(each["sriov"] for each in devices["interfaces"].items())
    )
    mebibytes = (
        240  # The launcher's processes
        + 8 * (vcpus + 1)  # Each vCPU, and the I/O thread
        + 32 * devices["autoattachGraphicsDevice"].flag(True)
        + 128 * (spec["architecture"].text() == "arm64")
        + 1024 * bool(passed_through)
        + 256 * bool(domain["launchSecurity"]["sev"])
        + 53 * (bool(devices["tpm"]) and devices["tpm"]["enabled"].flag(True))
        + 100 * _is_guaranteed(domain)
    )
    return mebibytes * MI + _page_tables(memory)


def _page_tables(memory: int) -> int:
    return ceil_div(memory, 1000 * WHOLE) * 1000 // 512 * WHOLE


def _vcpus(domain: Field, cores: int) -> int:
    parts = [domain["cpu"][name].count(0) for name in ("sockets", "cores", "threads")]
    return prod(filter(None, parts)) if any(parts) else max(ceil_div(cores, WHOLE), 1)


def _read(root: Field) -> Resources:
    spec = root.at(SPEC)
    domain = spec["domain"]
    requests, limits = (dict(domain["resources"][side].amounts()) for side in SIDES)
    vcpus = _vcpus(domain, limits.get(CPU) or requests.get(CPU, 0))
    memory = requests.get(MEMORY) or limits.get(MEMORY) or domain["memory"]["guest"].amount() or 0
    overhead = _overhead(spec, memory, vcpus)
    if page := domain["memory"]["hugepages"]["pageSize"].text():
        huge = min(memory, domain["memory"]["guest"].amount() or memory)
        requests[HUGEPAGES + page] = limits[HUGEPAGES + page] = huge
        overhead -= huge
    overcommits = domain["resources"]["overcommitGuestOverhead"].flag() and not page
    requests[MEMORY] = memory + (0 if overcommits else overhead)
    requests.setdefault(CPU, limits.get(CPU, vcpus * WHOLE // _VCPUS_PER_CORE))
    requests[STORAGE] = requests.get(STORAGE, 0) + _SCRATCH
    for resource, extra in ((MEMORY, overhead), (STORAGE, _SCRATCH)):
        if resource in limits:
            limits[resource] += extra
    if domain["cpu"]["dedicatedCpuPlacement"].flag():
        requests[CPU] = limits[CPU] = (
            vcpus + domain["cpu"]["isolateEmulatorThread"].flag()
        ) * WHOLE
        limits[MEMORY] = requests[MEMORY]
    for device in (*domain["devices"]["gpus"].items(), *domain["devices"]["hostDevices"].items()):
        if name := device["deviceName"].text():
            requests[name] = limits[name] = limits.get(name, 0) + WHOLE
    return Resources(requests, limits)


def _write(root: Field, resource: str, wanted: Resources) -> dict[Path, Any]:
    domain = root.at(SPEC)["domain"]
    request, limit = (domain["resources"][side][resource] for side in SIDES)
    if resource == CPU and not domain["cpu"]["dedicatedCpuPlacement"].flag():
        pairs = ((request, wanted.requests.get(CPU)), (limit, wanted.limits.get(CPU)))
        return {field.path: format_amount(CPU, amount) for field, amount in pairs if amount}
    if resource != MEMORY or domain["memory"]["hugepages"]:
        return {}
    guest = domain["memory"]["guest"]
    old = (request or limit or guest).amount() or 0
    counted = not domain["resources"]["overcommitGuestOverhead"].flag()
    rest = (
        wanted.requests[MEMORY] - _read(root).requests[MEMORY] + old + counted * _page_tables(old)
    )
    choices = range(MI, max(rest, 0) + 2 * MI, MI)
    new = choices[bisect_left(choices, rest, key=lambda n: n + counted * _page_tables(n))]
    fields = {each.path: new for each in (request, guest) if each} or {request.path: new}
    if limit:  # The guest's size and its limit keep their ratios to the request.
        fields[limit.path] = ceil_div((limit.amount() or 0) * new, max(old, 1) * MI) * MI
    if guest and old:
        fields[guest.path] = ceil_div((guest.amount() or 0) * new, old * MI) * MI
    return {path: format_amount(MEMORY, amount) for path, amount in fields.items()}


_DEVICES = keep(
    *("autoattachGraphicsDevice", "autoattachSerialConsole", "logSerialConsole"),
    gpus=keep("deviceName"),
    hostDevices=keep("deviceName"),
    interfaces=keep("sriov"),
    tpm=keep("enabled"),
)
_DOMAIN = keep(
    cpu=whole, memory=whole, resources=whole, devices=_DEVICES, launchSecurity=keep("sev")
)
_TEMPLATE = keep(spec=keep("architecture", domain=_DOMAIN, volumes=keep("name", "containerDisk")))
_FIELDS = keep(
    spec=keep("running", "runStrategy", instancetype=keep("kind", "name"), template=_TEMPLATE)
)
_PODS = Pods(
    (Child("kubevirt.io", "VirtualMachineInstance"),), prefix="virt-launcher-", suffix=f"-{SUFFIX}"
)

KINDS = (Kind("kubevirt.io", "VirtualMachine", virtual_machine, _FIELDS, _PODS, reads=READS),)
