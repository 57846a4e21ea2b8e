"""Deciding one pod set, such that admission refuses nothing because of it."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.rules import Rules
from podsize._model.findings.codes import Mistake, Sizing
from podsize._model.objects.edits import Edit
from podsize._model.objects.fields import Reporter
from podsize._model.objects.pod import Resources, ResourceSlot
from podsize._model.objects.resources import unit_advice
from podsize._model.objects.workload import PodSet
from podsize._model.results.analysis import Admission, PlannedContainer
from podsize._model.results.decisions import Decision
from podsize._model.values.amounts import CPU, MEMORY, format_amount
from podsize._policy.catalog import Catalog
from podsize._policy.overrides.containers import ContainerOverrides
from podsize._policy.sizing import classes, injected, memory
from podsize._policy.sizing.operators import keep_attainable
from podsize._policy.sizing.placement import place
from podsize._policy.sizing.pod_set import Sized, needs_deciding, unsized
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing
from podsize._policy.sizing.resizing import resize


def size(
    pod_set: PodSet,
    asks: list[ContainerOverrides],
    catalog: Catalog,
    rules: Rules,
    reporter: Reporter,
) -> Sized:
    """Decide and admit. After any error the pod set is left as it was declared."""
    if not needs_deciding(asks, catalog):
        return unsized(pod_set, rules)
    sizing = PodSizing(pod_set, asks, catalog, rules, reporter.document.data)
    _take_steps(sizing)
    pod = sizing.pod()
    admission = admit(pod, rules)
    if admission.violations and not sizing.errors:
        _refuse_new_violations(sizing, admission)
    errors = sizing.errors
    for note in errors or sizing.notes:
        reporter.report(note.code, note.path, note.text, note.severity)
    names = [
        entry.compute_class.name if entry.compute_class else None for entry in sizing.containers
    ]
    if errors:
        return unsized(pod_set, rules, names)
    containers = [
        # One that cannot be edited may have followed another's new sizes.
        PlannedContainer(
            entry.container if entry.decisions else now, admitted, name, entry.decisions
        )
        for entry, now, admitted, name in zip(
            sizing.containers, pod.containers, admission.pod.containers, names, strict=True
        )
    ]
    return Sized(admission, tuple(containers), sizing.placement, _edits(sizing))


def _take_steps(sizing: PodSizing) -> None:
    resized = {resource for entry in sizing.editable for resource in entry.asks.resizes}
    classes.choose_classes(sizing)
    memory.size_memory(sizing)
    if MEMORY in resized:
        resize(sizing, MEMORY)
    memory.check_declared_memory(sizing)
    classes.size_cpu(sizing)
    classes.add_extras(sizing)
    for resource in sorted(resized - {MEMORY}):
        resize(sizing, resource)
    keep_attainable(sizing)
    place(sizing)
    injected.check_writable(sizing)
    _check_units(sizing)
    if sizing.rules.bounds:
        _note_beaten_defaults(sizing)


def _check_units(sizing: PodSizing) -> None:
    """A missing or wrong unit in a flag, an annotation or the policy shows in the result."""
    for entry in sizing.editable:
        for (_, resource), decision in entry.decisions.items():
            if advice := unit_advice(resource, decision.amount or 0):
                text = f"{entry.container} gets {advice}: {decision.reason}."
                sizing.note(
                    Mistake.SUSPICIOUS_UNIT, entry.container.path, text + " Check the unit."
                )
                break


def _note_beaten_defaults(sizing: PodSizing) -> None:
    for entry in sizing.editable:
        for (side, resource), decision in entry.decisions.items():
            default = sizing.rules.defaults.side(side).get(resource, decision.amount)
            if default is not None and default != decision.amount and not decision.overrides:
                beaten = Decision(default, "limit-range", "the LimitRange's default", "user")
                entry.decisions[side, resource] = replace(decision, overrides=beaten)


def _refuse_new_violations(sizing: PodSizing, admission: Admission) -> None:
    known = {violation.identity for violation in admit(sizing.pod_set.pod, sizing.rules).violations}
    paths = {entry.container.name: entry.container.path for entry in sizing.containers}
    for violation in admission.violations:
        if violation.identity not in known:
            path = paths.get(violation.container or "", sizing.pod_set.path)
            text = (
                f"nothing is changed, because the sized pod would be refused: {violation.message}"
            )
            sizing.note(Sizing.CANNOT_SIZE, path, text)


def _edits(sizing: PodSizing) -> tuple[Edit, ...]:
    edits: list[Edit] = []
    for entry in sizing.editable:
        if entry.decisions:
            edits += _container_edits(entry)
    # A list that gains an entry is written before the changes to its other entries.
    edits.sort(key=lambda edit: not isinstance(edit.value, list))
    for field, placed in sizing.placement.items():
        path = sizing.pod_set.field_path(field) or ()
        if field == "nodeSelector" and isinstance(placed, dict):
            own = sizing.pod_set.pod.spec.get(field) or {}
            edits += [Edit((*path, k), v, "policy") for k, v in placed.items() if k not in own]
        else:
            edits.append(Edit(path, placed, "policy"))
    return tuple(edits)


def _container_edits(entry: ContainerSizing) -> Iterable[Edit]:
    container, edits = entry.container, []
    if container.injection and container.injection.annotations:
        return injected.annotation_values(entry, container.injection.annotations)
    for side, resource in _in_usual_order(tuple(entry.decisions)):
        decision = entry.decisions[side, resource]
        if decision.amount != container.side(side).get(resource):
            value = None if decision.amount is None else format_amount(resource, decision.amount)
            edits.append(Edit(container.path_of(side, resource), value, decision.owner))
    if container.operator:
        return container.operator.edits(container, Resources(entry.requests, entry.limits), edits)
    return edits


@lru_cache(maxsize=256)
def _in_usual_order(slots: tuple[ResourceSlot, ...]) -> list[ResourceSlot]:
    """People write requests before limits, and CPU and memory before other resources."""
    return sorted(slots, key=lambda s: (s[0] == "limits", s[1] not in (CPU, MEMORY), s[1]))
