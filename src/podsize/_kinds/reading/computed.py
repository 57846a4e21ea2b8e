"""Sizes that an operator computes from fields in units of its own."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from podsize._kinds.reading.defaults import lasting_owner, slots
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES, Container, OperatorSizes, Resources
from podsize._model.values.amounts import WHOLE
from podsize._model.values.keys import Path

Read = Callable[[Field], Resources]
"""This takes the object, and returns the container's sizes."""
Write = Callable[[Field, str, Resources], Mapping[Path, Any]]
"""This takes the object, a resource and the wanted sizes. It returns the fields to set."""


class Computed(OperatorSizes, frozen=True, kw_only=True):
    """This writes the fields and reads them back, so that a plan has the sizes of its edits."""

    data: Json
    read: Read
    write: Write

    def attainable(self, old: Resources, wanted: Resources) -> Resources:
        edits = [edit for _, edit in self._fields(old, wanted)]
        return self.read(Field.quiet(apply_edits(self.data, edits))) if edits else old

    def edits(self, old: Resources, wanted: Resources, plain: Sequence[Edit]) -> Sequence[Edit]:
        return [
            Edit(edit.path, edit.value, lasting_owner(causes))
            for resource, edit in self._fields(old, wanted)
            if (causes := [each for each in plain if each.path[-1] == resource])
        ]

    def _fields(self, old: Resources, wanted: Resources) -> Iterator[tuple[str, Edit]]:
        data = self.data
        for resource in sorted({*wanted.requests, *wanted.limits}):
            now = self.read(Field.quiet(data))
            if _agree(old, wanted, resource) or _agree(now, wanted, resource):
                continue
            fields = self.write(Field.quiet(data), resource, wanted).items()
            edits = [Edit(path, value) for path, value in fields if dig(data, path) != value]
            data = apply_edits(data, edits)
            yield from ((resource, edit) for edit in edits)


def _agree(first: Resources, second: Resources, resource: str) -> bool:
    return all(first.side(s).get(resource) == second.side(s).get(resource) for s in SIDES)


def computed(name: str, root: Field, holder: Field, read: Read, write: Write) -> Container:
    """`holder` is the mapping that findings about its sizes point to."""
    values = read(root)
    operator = Computed(slots(values), data=root.value, read=read, write=write)
    return Container(
        values.requests, values.limits, name, "app", holder.path, holder.path, operator=operator
    )


def binary_size(text: str, bare: int = WHOLE) -> int | None:
    """Read an amount as Java or PostgreSQL spell it, where `512m` and `512MB` are 512Mi."""
    match = re.fullmatch(r"([0-9]{1,18})\s*([kmgtp]?)(b?)", text.strip().lower())
    if not match:
        return None
    unit = WHOLE << 10 * " kmgtp".index(match[2] or " ") if match[2] or match[3] else bare
    return int(match[1]) * unit


def count_in(field: Field, default: int) -> int:
    """Read a count in an annotation or in a map of settings, where it is text."""
    if not field:
        return default
    if re.fullmatch("[0-9]{1,9}", text := str(field.value).strip()):
        return int(text)
    field.expected("a whole number")
    return default
