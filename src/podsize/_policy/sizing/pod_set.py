"""Deciding one pod set, such that admission refuses nothing because of it."""

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.rules import Rules
from podsize._model.findings.codes import Mistake, Sizing
from podsize._model.objects.edits import Edit
from podsize._model.objects.fields import Reporter
from podsize._model.objects.resources import unit_advice
from podsize._model.objects.workload import PodSet
from podsize._model.results.analysis import Admission, PlannedContainer
from podsize._model.values.amounts import CPU, MEMORY, format_amount
from podsize._policy.catalog import Catalog
from podsize._policy.sizing import classes, memory
from podsize._policy.sizing.overrides import NOTHING, Asks
from podsize._policy.sizing.placement import place
from podsize._policy.sizing.pod_sizing import Worksheet
from podsize._policy.sizing.resizing import resize


class Sized(Struct, frozen=True, gc=False):
    admission: Admission
    containers: tuple[PlannedContainer, ...]
    placement: dict[str, object] = {}
    edits: tuple[Edit, ...] = ()


def unsized(pod_set: PodSet, rules: Rules, class_names: list[str | None] | None = None) -> Sized:
    """Only predict."""
    admission, declared = admit(pod_set.pod, rules), pod_set.pod.containers
    names = class_names or [None] * len(declared)
    rows = zip(declared, admission.pod.containers, names, strict=True)
    return Sized(admission, tuple(PlannedContainer(*row, {}) for row in rows))


def size(
    pod_set: PodSet, asks: list[Asks], catalog: Catalog, rules: Rules, reporter: Reporter
) -> Sized:
    """Decide and admit. After any error the pod set is left as it was declared."""
    if not (catalog.has_policy or catalog.default or any(ask is not NOTHING for ask in asks)):
        return unsized(pod_set, rules)
    sheet = Worksheet(pod_set, asks, catalog, rules, reporter.document.data)
    _decide(sheet)
    admission = admit(sheet.pod(), rules)
    errors = [note for note in sheet.notes if note.severity == "error"]
    if admission.violations and not errors:
        _refuse_new_violations(sheet, admission)
        errors = [note for note in sheet.notes if note.severity == "error"]
    for note in errors or sheet.notes:
        reporter.report(note.code, note.path, note.text, note.severity)
    names = [row.compute_class.name if row.compute_class else None for row in sheet.rows]
    if errors:
        return unsized(pod_set, rules, names)
    containers = tuple(
        PlannedContainer(row.container, admitted, name, row.decisions)
        for row, admitted, name in zip(sheet.rows, admission.pod.containers, names, strict=True)
    )
    return Sized(admission, containers, sheet.placement, _edits(sheet))


def _decide(sheet: Worksheet) -> None:
    resized = {resource for row in sheet.editable for resource in row.asks.resizes}
    classes.choose_classes(sheet)
    memory.size_memory(sheet)
    if MEMORY in resized:
        resize(sheet, MEMORY)
    memory.check_declared_memory(sheet)
    classes.size_cpu(sheet)
    classes.add_extras(sheet)
    for resource in sorted(resized - {MEMORY}):
        resize(sheet, resource)
    place(sheet)
    _check_units(sheet)
    if sheet.rules.bounds:
        _note_beaten_defaults(sheet)


def _check_units(sheet: Worksheet) -> None:
    """A missing or wrong unit in a flag, an annotation or the policy shows in the result."""
    for row in sheet.editable:
        for (_, resource), decision in row.decisions.items():
            if advice := unit_advice(resource, decision.amount or 0):
                text = f"{row.container} gets {advice}: {decision.reason}."
                sheet.note(Mistake.SUSPICIOUS_UNIT, row.container.path, text + " Check the unit.")
                break


def _note_beaten_defaults(sheet: Worksheet) -> None:
    for row in sheet.editable:
        for (side, resource), decision in row.decisions.items():
            default = sheet.rules.defaults.side(side).get(resource, decision.amount)
            if default is not None and default != decision.amount and not decision.overrides:
                beaten = f"the LimitRange's default of {format_amount(resource, default)}"
                row.decisions[side, resource] = replace(decision, overrides=beaten)


def _refuse_new_violations(sheet: Worksheet, admission: Admission) -> None:
    known = {violation.identity for violation in admit(sheet.pod_set.pod, sheet.rules).violations}
    paths = {row.container.name: row.container.path for row in sheet.rows}
    for violation in admission.violations:
        if violation.identity not in known:
            path = paths.get(violation.container or "", sheet.pod_set.path)
            text = (
                f"nothing is changed, because the sized pod would be refused: {violation.message}"
            )
            sheet.note(Sizing.CANNOT_SIZE, path, text)


def _edits(sheet: Worksheet) -> tuple[Edit, ...]:
    edits = []
    for row in (row for row in sheet.editable if row.decisions):
        container = row.container
        for (side, resource), decision in sorted(row.decisions.items(), key=_conventional_order):
            if decision.amount != container.side(side).get(resource):
                value = (
                    None if decision.amount is None else format_amount(resource, decision.amount)
                )
                edits.append(Edit(container.path_of(side, resource), value, decision.owner))
    for field, placed in sheet.placement.items():
        path = sheet.pod_set.field_path(field) or ()
        if field == "nodeSelector" and isinstance(placed, dict):
            own = sheet.pod_set.pod.spec.get(field) or {}
            edits += [Edit((*path, k), v, "policy") for k, v in placed.items() if k not in own]
        else:
            edits.append(Edit(path, placed, "policy"))
    return tuple(edits)


def _conventional_order(item: tuple[tuple[str, str], object]) -> tuple[bool, bool, str]:
    (side, resource), _ = item
    return side == "limits", resource not in (CPU, MEMORY), resource
