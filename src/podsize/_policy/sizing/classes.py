"""Which class a container has, and the CPU and other resources that it gives."""

from podsize._model.errors import did_you_mean, shown
from podsize._model.findings.codes import Sizing
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import ComputeClass, ExtraResources
from podsize._model.results.analysis import Decision
from podsize._model.values.amounts import CPU, GI, MEMORY, WHOLE, ceil_div, format_amount
from podsize._policy.sizing.clamping import request_dial, settle
from podsize._policy.sizing.pod_sizing import Row, Worksheet

_NO_EXTRAS = ExtraResources()


def choose_classes(sheet: Worksheet) -> None:
    catalog = sheet.catalog
    for row in sheet.editable:
        choice = row.asks.class_name
        row.compute_class = catalog.classes.get(choice.value) if choice else catalog.default
        if row.compute_class:
            continue
        if choice and (catalog.has_policy or catalog.classes):
            hint = did_you_mean(choice.value, catalog.classes) or " Add it to the policy."
            text = f"{choice.source} names the class {shown(choice.value)}, which does not exist."
            sheet.note(Sizing.UNKNOWN_CLASS, choice.path, text + hint)
        elif choice:
            text = (
                f"there is no policy to look up the class {shown(choice.value)} in. Give --policy."
            )
            asked_now = choice.origin == "flag"
            sheet.note(Sizing.UNKNOWN_CLASS, choice.path, text, "error" if asked_now else "warning")
        elif catalog.policy.require_class:
            sheet.note(
                Sizing.CLASS_REQUIRED,
                row.container.path,
                f"{row.container} has no class, and the policy requires one. "
                "Annotate it with podsize.dev/class, or make a class the default.",
            )


def size_cpu(sheet: Worksheet) -> None:
    if sheet.pod_set.pod.has_pod_level_values:
        return
    wanted = [(row, *cpu) for row in sheet.editable if (cpu := _class_cpu(row))]
    if sheet.is_bounded:
        dials = [request_dial(sheet, row, CPU, amount) for row, amount, _ in wanted]
        settle(sheet, dials)
        pairs = zip(dials, wanted, strict=True)
        wanted = [(row, dial.position, reason + dial.remark) for dial, (row, _, reason) in pairs]
    for row, amount, reason in wanted:
        row.decide("requests", CPU, Decision(amount, "class", reason, "policy"))


def _class_cpu(row: Row) -> tuple[int, str] | None:
    compute_class = row.compute_class
    if CPU in row.requests or CPU in row.limits or not compute_class:
        return None
    cores, per = (compute_class.cpu_per_gi or 0).as_integer_ratio()
    memory = row.request(MEMORY) or 0
    if cores * memory <= 0:
        return None
    reason = (
        f"{format_amount(CPU, ceil_div(cores * WHOLE, per))} per Gi in class {compute_class.name} "
        f"× {format_amount(MEMORY, memory)} of memory"
    )
    return ceil_div(cores * memory * WHOLE, per * GI), reason


def add_extras(sheet: Worksheet) -> None:
    """A class's other resources go to the containers that name it, else to the first one."""
    for row in sheet.editable:
        compute_class = row.compute_class
        if not compute_class or compute_class.resources == _NO_EXTRAS:
            continue
        naming = [r for r in sheet.editable if r.compute_class is compute_class and _names_class(r)]
        first = next((r for r in sheet.editable if r.container.role == "app"), None)
        if row in naming or (row is first and not naming):
            _add_extras_to(row, compute_class)


def _names_class(row: Row) -> bool:
    return bool(row.asks.class_name and row.asks.class_name.names_container)


def _add_extras_to(row: Row, compute_class: ComputeClass) -> None:
    extras, reason = compute_class.resources, f"the resources of class {compute_class.name}"
    declared = {*row.requests, *row.limits}
    for side, amounts in zip(SIDES, (extras.requests, extras.limits), strict=True):
        for resource, amount in amounts.items():
            if resource not in declared:
                row.decide(side, resource, Decision(int(amount), "class", reason, "policy"))
