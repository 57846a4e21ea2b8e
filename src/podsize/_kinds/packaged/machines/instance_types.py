"""What a KubeVirt instance type puts into a VirtualMachine."""

from podsize._kinds.kind import Lookup
from podsize._kinds.shapes import keep, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, format_amount
from podsize._model.values.keys import Key, Path

SPEC: Path = ("spec", "template", "spec")
_GROUP = "instancetype.kubevirt.io"
_NAMESPACED, _CLUSTER_WIDE = "VirtualMachineInstancetype", "VirtualMachineClusterInstancetype"
_CPU_FLAGS = {
    "dedicatedCPUPlacement": "dedicatedCpuPlacement",
    "isolateEmulatorThread": "isolateEmulatorThread",
}
_FIELDS = keep(
    "schedulerName",
    cpu=keep("guest", *_CPU_FLAGS),
    memory=keep("guest", "overcommitPercent", hugepages=whole),
    gpus=keep("deviceName"),
    hostDevices=keep("deviceName"),
    launchSecurity=keep("sev"),
    nodeSelector=whole,
)
READS = {(_GROUP, kind): keep(spec=_FIELDS) for kind in (_NAMESPACED, _CLUSTER_WIDE)}


def with_instance_type(root: Field, namespace: str, lookup: Lookup) -> Field | None:
    """Expand a VirtualMachine as its controller does. Return None if that cannot be done."""
    reference = root["spec"]["instancetype"]
    is_local = reference["kind"].text().lower().removesuffix("s") == _NAMESPACED.lower()
    kind, place = (_NAMESPACED, namespace) if is_local else (_CLUSTER_WIDE, "")
    key = Key(_GROUP, kind, place, reference["name"].text())
    source = lookup(key) or ((running := lookup.find(key)) and running.root())
    if not source:
        text = f"its instance type, {key}, was not given, so it is left out. Add it to the input."
        reference.report(Reading.TEMPLATE_NOT_FOUND, text)
        return None
    _check_conflicts(root.at(SPEC)["domain"])
    edits = [
        Edit((*SPEC, *path), value) for path, value in _values(source["spec"]).items() if value
    ]
    if source.reporter.errors:
        reference.report(Reading.TEMPLATE_NOT_FOUND, f"{key} cannot be read, so it is left out.")
        return None
    return Field(apply_edits(root.value, edits), (), root.reporter)


def _values(spec: Field) -> dict[Path, object]:
    cpu, memory = spec["cpu"], spec["memory"]
    guest = memory["guest"].required().amount() or 0
    share = 100 - memory["overcommitPercent"].integer(0, 0, 100)
    request = guest * share // 100 // WHOLE * WHOLE
    memory["hugepages"]["pageSize"].text()
    devices = {
        name: [{"deviceName": each["deviceName"].text()} for each in spec[name].items()]
        for name in ("gpus", "hostDevices")
    }
    return {
        ("domain", "cpu", "sockets"): cpu["guest"].required().count(1, least=1),
        **{("domain", "cpu", there): cpu[here].flag() for here, there in _CPU_FLAGS.items()},
        ("domain", "memory", "guest"): format_amount(MEMORY, guest),
        ("domain", "memory", "hugepages"): memory["hugepages"].mapping(),
        ("domain", "resources", "requests", MEMORY): format_amount(MEMORY, request),
        **{("domain", "devices", name): found for name, found in devices.items()},
        ("domain", "launchSecurity"): spec["launchSecurity"].mapping(),
        ("nodeSelector",): dict(spec["nodeSelector"].texts()),
        ("schedulerName",): spec["schedulerName"].text(),
    }


def _check_conflicts(domain: Field) -> None:
    sizes = (domain["resources"][side][resource] for side in SIDES for resource in (CPU, MEMORY))
    topology = (domain["cpu"][name] for name in ("sockets", "cores", "threads"))
    for field in (*sizes, *topology, domain["memory"]["guest"]):
        if field.value:
            text = "conflicts with its instance type, which KubeVirt refuses. Remove one."
            field.invalid(text, Reading.OPERATOR_REFUSES)
