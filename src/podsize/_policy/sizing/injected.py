"""An injected container has no `resources` to edit, so its sizes go into annotations."""

from collections.abc import Iterator

from podsize._model.findings.codes import Sizing
from podsize._model.objects.edits import Author, Edit, most_lasting
from podsize._model.objects.pod import ResourceSlot, SizeAnnotations
from podsize._model.values.amounts import format_amount
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing


def _changed(entry: ContainerSizing) -> dict[ResourceSlot, Author]:
    return {
        (side, resource): decision.owner
        for (side, resource), decision in entry.decisions.items()
        if decision.amount != entry.container.side(side).get(resource)
    }


def check_writable(sizing: PodSizing) -> None:
    for entry in sizing.editable:
        injection = entry.container.injection
        if injection and injection.annotations:
            for side, resource in sorted(
                _changed(entry).keys() - injection.annotations.keys.keys()
            ):
                text = f"no annotation sets the {resource} {side[:-1]} of {entry.container}."
                sizing.note(Sizing.CANNOT_SIZE, entry.container.path, f"{text} Leave it as it is.")


def annotation_values(entry: ContainerSizing, annotations: SizeAnnotations) -> Iterator[Edit]:
    """What changes, and each value that the injector would otherwise drop or move with it."""
    changed = _changed(entry)
    if not changed:
        return
    # A value that only goes along must last as long as any that it goes with.
    lasting = most_lasting(changed.values())
    resources = {resource for _, resource in changed}
    for (side, resource), key in annotations.keys.items():
        amount = (entry.requests if side == "requests" else entry.limits).get(resource)
        paired = annotations.rule == "pair" and resource in resources
        dropped = annotations.rule == "all" and amount is not None
        if (side, resource) in changed or paired or dropped:
            value = annotations.unset if amount is None else format_amount(resource, amount)
            yield Edit((*entry.container.path, key), value, changed.get((side, resource), lasting))
