"""An object's values by the path that people would give them, and those that differ."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig, path_text
from podsize._model.results.comparison import ValueChange
from podsize._model.values.amounts import parse_amount
from podsize._model.values.keys import Path


def named_leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    """List items go by name where they can, so that a new order changes nothing."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from named_leaves(child, (*path, str(key)))
    elif isinstance(value, list):
        for step, item in _named(value):
            yield from named_leaves(item, (*path, step))
    elif value is not None:
        yield path, value


def _named(items: list[object]) -> Iterator[tuple[str | int, object]]:
    for keys in (("name",), ("type",), ("path",), ("metadata", "name")):
        names = [dig(item, keys) for item in items]
        if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
            for name, item in zip(names, items, strict=True):
                assert isinstance(item, dict)
                yield name, {key: each for key, each in item.items() if (key,) != keys}
            return
    yield from enumerate(items)


def changed_values(
    old: Mapping[Path, object], new: Mapping[Path, object], source: str | None = None
) -> Iterator[ValueChange]:
    for path in {**new, **old}:
        was, now = _text(old.get(path)), _text(new.get(path))
        if was != now and not _is_same_amount(was, now):
            yield ValueChange(path_text(path), was, now, source)


def _text(value: object) -> str | None:
    return None if value is None else str(value).lower() if type(value) is bool else str(value)


def _is_same_amount(old: str | None, new: str | None) -> bool:
    with suppress(PodsizeError, ValueError):
        return old is not None and new is not None and parse_amount(old) == parse_amount(new)
    return False
