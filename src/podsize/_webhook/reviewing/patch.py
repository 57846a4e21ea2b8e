"""From a sized pod to edits of the one that arrived."""

from collections.abc import Iterator, Mapping
from typing import Any

from podsize._model.objects.edits import Edit
from podsize._model.objects.pod import SIDES, Pod, Resources
from podsize._model.values.amounts import format_amount
from podsize._model.values.keys import Path
from podsize._policy.sizing.pod_set import Sized


def resource_edits(arrived: Pod, sized: Sized) -> Iterator[Edit]:
    for container, planned in zip(arrived.containers, sized.containers, strict=True):
        path = container.resources_path or ()
        yield from _block_edits(path, container, planned.admitted, planned.decisions)
    if arrived.pod_level and (level := sized.admission.pod.pod_level):
        yield from _block_edits(("spec", "resources"), arrived.pod_level, level, {})


def _block_edits(
    path: Path, arrived: Resources, wanted: Resources, decided: Mapping[Any, object]
) -> Iterator[Edit]:
    """Write decisions and correct what is there. Other gaps are the API server's to fill."""
    for side in SIDES:
        old, new = arrived.side(side), wanted.side(side)
        for resource in sorted({*old, *new}):
            amount = new.get(resource)
            if amount != old.get(resource) and (resource in old or (side, resource) in decided):
                value = None if amount is None else format_amount(resource, amount)
                yield Edit((*path, side, resource), value)
