"""The difference between two forms of an object, in the patch formats of Kubernetes."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from podsize._engine.changes.layers import CONTAINER_LISTS, is_placement
from podsize._model.objects.difference import (
    ABSENT,
    Difference,
    Pairs,
    by_position,
    compare,
    or_null,
)
from podsize._model.objects.document import Json, pointer_step
from podsize._model.objects.spelling import with_cores_as_text
from podsize._model.values.keys import NAME_KEYS, Path


def merge_patch(old: Json, new: Json) -> Json:
    """A strategic merge patch, for a kind whose schema the patcher knows."""
    difference = compare(old, new, _containers)
    return _merged(difference) if difference else {}


def _containers(old: list[Any], new: list[Any], path: Path) -> Pairs:
    return by_position(old, new) if path[-1] in CONTAINER_LISTS else None


def _merged(difference: Difference) -> Any:
    new, parts = difference.new, difference.parts
    if not parts:
        return merge_patch({}, new) if isinstance(new, dict) and new else or_null(new)
    if isinstance(new, dict):
        return {key: _merged(part) for key, part in parts.items() if not _adds_null(part)}
    # Kustomize moves the containers that a patch names to the front, so name those before too.
    patches = [
        {"name": item.get("name"), **(_merged(parts[index]) if index in parts else {})}
        for index, item in enumerate(new)
    ]
    while patches and len(patches[-1]) == 1:
        patches.pop()
    return patches


def _adds_null(difference: Difference) -> bool:
    return difference.old is ABSENT and difference.new is None


def json_patch(old: Json, new: Json) -> Iterator[Json]:
    """RFC 6902 for a file, which outlives `old`: it tests the name of each item that it changes."""
    if difference := compare(old, new, _unless_placement):
        yield from _tested_operations(difference)


def _unless_placement(old: list[Any], new: list[Any], path: Path) -> Pairs:
    if path[-1] in CONTAINER_LISTS:
        return _growing(old, new, path)
    return None if is_placement(path) else by_position(old, new)


def _tested_operations(difference: Difference) -> Iterator[Json]:
    path, old, new, parts = difference
    is_item = bool(path) and isinstance(path[-1], int)
    if parts and is_item and isinstance(old, dict):
        for key in (key for key in NAME_KEYS if key in old):
            yield _operation("test", (*path, key), old[key])
    for step in sorted(parts):
        yield from _tested_operations(parts[step])
    if is_item and old is ABSENT:
        yield _operation("add", (*path[:-1], "-"), new)
    elif not (parts or _adds_null(difference)):
        yield _operation("remove" if new is ABSENT else "replace" if is_item else "add", path, new)


def admission_patch(old: Json, new: Json) -> Iterator[Json]:
    """RFC 6902 for the very object `old`: it touches nothing else, and appends to lists."""
    if difference := compare(old, new, _growing):
        yield from _exact_operations(difference)


def _growing(old: list[Any], new: list[Any], _: Path) -> Pairs:
    return list(zip_longest(old, new, fillvalue=ABSENT)) if len(old) <= len(new) else None


def _exact_operations(difference: Difference) -> Iterator[Json]:
    path, old, new, parts = difference
    if parts:
        for part in sorted(parts.values(), key=lambda part: part.new is not ABSENT):
            yield from _exact_operations(part)
    elif new is ABSENT:
        yield _operation("remove", path)
    elif isinstance(path[-1], str):
        yield _operation("add" if or_null(old) is None else "replace", path, new)
    elif old is ABSENT:
        yield _operation("add", (*path[:-1], "-"), new)
    else:
        yield _operation("replace", path, new)


def _operation(name: str, path: Path, value: Any = ABSENT) -> Json:
    pointer = "".join(f"/{pointer_step(step)}" for step in path)
    return {"op": name, "path": pointer} | ({} if value is ABSENT else {"value": value})


def canonical(value: Any) -> Any:
    """Give a value one spelling, without the nulls and empty mappings that a build may drop."""
    return with_cores_as_text(_without_blanks(value))


def _without_blanks(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    if not isinstance(value, dict):
        return value
    entries = ((key, _without_blanks(child)) for key, child in value.items())
    return {key: child for key, child in entries if child not in (None, {})}


def in_fixed_order(value: Any) -> Any:
    """Keys in one order whatever their history, so that equal patches are equal text."""
    if isinstance(value, list):
        return [in_fixed_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = sorted(value, key=lambda key: (key not in ("name", "requests"), key))
    return {key: in_fixed_order(value[key]) for key in keys}
