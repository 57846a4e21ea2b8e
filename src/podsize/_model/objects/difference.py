"""Where two JSON trees differ. Edits and every patch format are encodings of this result."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from podsize._model.values.keys import Path

ABSENT: Any = object()
"""Stands for a field or list item that one side lacks, which is not the same as null."""

Pairs = Iterable[tuple[Any, Any]] | None
Pairing = Callable[[list[Any], list[Any], Path], Pairs]
"""The items of two lists that correspond, in the old order. None if the list is a single value."""


class Difference(NamedTuple):
    path: Path
    old: Any
    new: Any
    parts: Mapping[str | int, "Difference"]
    """The fields or items that differ. Empty where `new` takes the place of `old` whole."""


def compare(old: Any, new: Any, pairing: Pairing, path: Path = ()) -> Difference | None:
    """Return None if nothing differs. Parts keep the order of `new`, with removed fields last."""
    if old is new or old == new:
        return None
    children: Iterable[tuple[str | int, tuple[Any, Any]]]
    if isinstance(old, dict) and isinstance(new, dict):
        children = ((key, (old.get(key, ABSENT), new.get(key, ABSENT))) for key in {**new, **old})
    elif isinstance(old, list) and isinstance(new, list) and (pairs := pairing(old, new, path)):
        children = enumerate(pairs)
    else:
        return Difference(path, old, new, {})
    parts = {
        step: part
        for step, (before, after) in children
        if before is not after and (part := compare(before, after, pairing, (*path, step)))
    }
    return Difference(path, old, new, parts) if parts else None


def by_position(old: list[Any], new: list[Any]) -> Pairs:
    return list(zip(old, new, strict=True)) if len(old) == len(new) else None


def or_null(value: Any) -> Any:
    return None if value is ABSENT else value
