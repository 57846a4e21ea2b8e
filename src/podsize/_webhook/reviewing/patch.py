"""From a sized pod to edits of the one that arrived, and from those to a JSON patch."""

from collections.abc import Iterator, Mapping
from typing import Any

from podsize._model.objects.document import Json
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


def json_patch(old: Any, new: Any, pointer: str = "") -> Iterator[Json]:
    """The operations of RFC 6902 that turn `old` into `new`, touching nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key not in new:
                yield {"op": "remove", "path": _below(pointer, key)}
        for key, value in new.items():
            if key not in old:
                yield {"op": "add", "path": _below(pointer, key), "value": value}
            elif value is not old[key]:
                yield from json_patch(old[key], value, _below(pointer, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=False)):
            if before is not after:
                yield from json_patch(before, after, f"{pointer}/{index}")
        for value in new[len(old) :]:
            yield {"op": "add", "path": f"{pointer}/-", "value": value}
    elif old != new:
        yield {"op": "add" if old is None else "replace", "path": pointer, "value": new}


def _below(pointer: str, key: str) -> str:
    return f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
