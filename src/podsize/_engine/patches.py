"""The difference between two forms of an object, in the patch formats of Kubernetes."""

from collections.abc import Iterator
from typing import Any

from podsize._engine.layers import CONTAINER_LISTS, is_placement
from podsize._model.objects.document import Json
from podsize._model.values.keys import NAME_KEYS, Path


def merge_patch(old: Json, new: Json) -> Json:
    """A strategic merge patch, for a kind whose schema the patcher knows."""
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        earlier = old.get(key)
        if earlier == value:
            continue
        if isinstance(value, dict):
            patch[key] = merge_patch(earlier if isinstance(earlier, dict) else {}, value)
        elif key in CONTAINER_LISTS and isinstance(earlier, list):
            patch[key] = _container_patches(earlier, value)
        else:
            patch[key] = value
    return patch


def _container_patches(old: list[Json], new: list[Json]) -> list[Json]:
    """Kustomize moves the containers that a patch names to the front, so name those before too."""
    patches = [{"name": b.get("name"), **merge_patch(a, b)} for a, b in zip(old, new, strict=True)]
    while patches and len(patches[-1]) == 1:
        patches.pop()
    return patches


def json_patch(old: Any, new: Any, path: Path = ()) -> Iterator[Json]:
    """RFC 6902 operations. They test the names of list items, so none can hit a wrong one."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        if path and isinstance(path[-1], int):
            for key in (key for key in NAME_KEYS if key in old):
                yield {"op": "test", "path": _pointer((*path, key)), "value": old[key]}
        for key in sorted({*old, *new}):
            if key not in new:
                yield {"op": "remove", "path": _pointer((*path, key))}
            else:
                yield from json_patch(old.get(key), new[key], (*path, key))
    elif _same_length(old, new) and not is_placement(path):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from json_patch(*pair, (*path, index))
    else:
        operation = "replace" if isinstance(path[-1], int) else "add"
        yield {"op": operation, "path": _pointer(path), "value": new}


def _same_length(old: Any, new: Any) -> bool:
    return isinstance(old, list) and isinstance(new, list) and len(old) == len(new)


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def canonical(value: Any) -> Any:
    """Without nulls and empty mappings, which builds drop at will."""
    if isinstance(value, list):
        return [canonical(item) for item in value]
    if not isinstance(value, dict):
        return value
    entries = ((key, canonical(child)) for key, child in value.items())
    return {key: child for key, child in entries if child not in (None, {})}


def in_fixed_order(value: Any) -> Any:
    """Keys in one order whatever their history, so that equal patches are equal text."""
    if isinstance(value, list):
        return [in_fixed_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = sorted(value, key=lambda key: (key not in ("name", "requests"), key))
    return {key: in_fixed_order(value[key]) for key in keys}
