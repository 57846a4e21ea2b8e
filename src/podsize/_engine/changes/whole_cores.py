"""Whole cores as numbers, so that a file says `cpu: 1` and not `cpu: "1"`.

Decisions are text. Only what goes into a file becomes a number, and only in a field that takes one.
"""

from msgspec.structs import replace

from podsize._engine.changes.layers import CONTAINER_LISTS, is_amount
from podsize._engine.changes.rendering import Change
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.values.amounts import CPU


def as_number(edit: Edit, data: Json) -> Edit:
    """The edit of `data` with whole cores as a number, if its field is known to take one."""
    path, value = edit.path, edit.value
    if not (is_amount(path) and path[-1] == CPU and isinstance(value, str) and value.isdecimal()):
        return edit
    # An operator's own field may take only text, as that of Zalando's postgresql does.
    in_container = len(path) > 4 and path[-5] in CONTAINER_LISTS
    takes_number = in_container or isinstance(dig(data, path), int | float)
    return replace(edit, value=int(value)) if takes_number else edit


def as_text(edit: Edit) -> Edit:
    is_number = is_amount(edit.path) and edit.path[-1] == CPU and isinstance(edit.value, int)
    return replace(edit, value=str(edit.value)) if is_number else edit


def with_numbers(change: Change) -> Change:
    """A value that the object has already keeps its spelling."""
    old, data = change.manifest.document.data, change.data
    if all(as_number(edit, old) is edit for edit in change.edits):
        return change
    edits = [e if dig(old, e.path) == e.value else as_number(e, old) for e in change.edits]
    numbers = [
        new
        for new, text in zip(edits, change.edits, strict=True)
        if new is not text and dig(data, text.path) == text.value
    ]
    if data is None or not numbers:
        return change
    return replace(change, data=apply_edits(data, numbers), edits=tuple(edits))
