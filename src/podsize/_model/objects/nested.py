"""Walking and merging values that are made of mappings and lists."""

from collections.abc import Iterable, Iterator
from typing import Any

from podsize._model.objects.document import Json
from podsize._model.values.keys import Path


def children(value: Any) -> Iterable[tuple[str | int, Any]]:
    """Give each key or index with its value. A scalar has none."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def walk(value: Any, path: Path = ()) -> list[tuple[Path, Any]]:
    """Return everything below a value, each mapping or list before what it holds."""
    found = []
    for step, child in children(value):
        found.append((below := (*path, step), child))
        if isinstance(child, (dict, list)):
            found += walk(child, below)
    return found


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield the scalars in a value, or the value itself if it is one."""
    if not isinstance(value, dict | list):
        yield path, value
    for step, child in children(value):
        yield from leaves(child, (*path, step))


def merged(under: Json, over: Json) -> Json:
    """Merge as Helm merges values: mappings at any depth, and anything else by replacing it.

    A mapping that only one side has is shared, not copied. The result has the type of `over`.
    """
    result = type(over)(under)
    for key, value in over.items():
        is_in_both = isinstance(value, dict) and isinstance(under.get(key), dict)
        result[key] = merged(under[key], value) if is_in_both else value
    return result
