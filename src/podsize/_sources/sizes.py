"""Recognising a size or a replica count in values or patches, whose layout is not known."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Mistake
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import place_of
from podsize._model.objects.pod import SIDES
from podsize._model.values.keys import Path
from podsize._model.values.quantity import Quantity
from podsize._sources.provenance import FieldRef

COUNT: Path = ("replicas",)
_COUNTS = "replicas", "replicacount", "replica", "replicascount", "replica_count"
_RESOURCES = "cpu", "memory", "ephemeral-storage"


class WrittenSize(NamedTuple):
    field: Path
    """This is `COUNT`, or a side and a resource."""
    amount: Quantity


def may_name_size(key: str | int) -> bool:
    return key in _RESOURCES or str(key).lower() in _COUNTS


def size_at(path: Path, value: Any) -> WrittenSize | None:
    is_count = str(path[-1]).lower() in _COUNTS
    is_amount = len(path) > 1 and path[-2] in SIDES and path[-1] in _RESOURCES
    amount = quantity_of(value) if is_count or is_amount else None
    return None if amount is None else WrittenSize(COUNT if is_count else path[-2:], amount)


def quantity_of(value: Any) -> Quantity | None:
    with suppress(InvalidValueError):
        return Quantity(str(value)) if isinstance(value, str | int | float) else None
    return None


def sizes_in(value: Any, path: Path = ()) -> Iterator[WrittenSize]:
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(child, (dict, list)) or may_name_size(step):
                yield from sizes_in(child, (*path[-1:], step))
    elif path and (size := size_at(path, value)):
        yield size


def value_line(at: FieldRef, path: Path = ()) -> tuple[str | None, int | None, Path]:
    """Return what all readers of one written value have in common."""
    return *place_of(at.document, at.path), path


def unused_finding(at: FieldRef, text: str, *topic: str) -> Finding:
    code = Mistake.VALUE_UNUSED
    return Finding(code.slug, code.severity, text, *place_of(at.document, at.path), topic=topic)
