"""Keeping the values of Secrets out of what is reported.

Nothing here searches for a value, since a chart or a `${...}` can change it beyond recognition.
Whatever is built from a Secret is built a second time, with a placeholder for each of its values.
The fields in which the two builds differ came from the Secret, and the object's position keeps
their masks. Plans use the real objects. Messages about them are worded from the masked ones.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import Document, Json, dig, position_of
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.objects.nested import children
from podsize._model.values.keys import Path
from podsize._model.values.quantity import Quantity

MASK = "***"
PLACEHOLDER = "masked-secret"
"""It stands for a value in the second build, where `***` would be neither YAML nor a name."""

_SIZING = (
    r"(?i)replica|resources|requests|limits|hard|cpu|memory|parallelism|completions|instances|surge"
    r"|available|count$|size$|utilization"
)
_TRACED = (("spec", "values"), ("spec", "postBuild"))
"""These are followed value by value, so a Secret in them reaches no other message."""


class Masking:
    """This is the position of an object that may have fields from Secrets."""

    masks: Mapping[Path, str] = {}
    """Each such field has its text here, with the placeholder for what a Secret gave."""


def masks_of(document: Document) -> Mapping[Path, str]:
    position = position_of(document)
    return position.masks if isinstance(position, Masking) else {}


def is_from_secret(document: Document, path: Path = ()) -> bool:
    """Tell whether a Secret gave any part of a field."""
    return any(each[: len(path)] == path for each in masks_of(document))


def may_quote_secret(declared_by: Document) -> bool:
    """Tell whether an error about what an object deploys may repeat a Secret's value."""
    return any(path[:2] not in _TRACED for path in masks_of(declared_by))


def mark_differences(document: Document, twin: Json | None) -> None:
    """`twin` is the object as built with placeholders. Without one, every field is suspect."""
    position = position_of(document)
    assert isinstance(position, Masking)
    earlier, found = position.masks, dict(_differences(document.data, twin, ()))
    # Where two builds each masked a part of a field, neither text is free of Secrets.
    position.masks = {**earlier, **found, **dict.fromkeys(found.keys() & earlier, PLACEHOLDER)}


def mark_all(documents: Sequence[Document], twins: Sequence[Document]) -> None:
    """Objects are paired by kind and name. One that a Secret named is paired by its place."""
    by_key = {identify(twin, "").key: twin.data for twin in twins}
    in_order = [twin.data for twin in twins] if len(twins) == len(documents) else []
    for index, document in enumerate(documents):
        twin = by_key.get(identify(document, "").key) or dig(in_order, (index,))
        mark_differences(document, twin)


def _differences(value: Any, twin: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if value == twin:
        return
    if isinstance(value, dict | list):
        for step, child in children(value):
            yield from _differences(child, dig(twin, (step,)), (*path, step))
    else:
        yield path, twin if isinstance(twin, str) and PLACEHOLDER in twin else PLACEHOLDER


def _mapped(value: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(child, change, (*path, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [_mapped(child, change, (*path, index)) for index, child in enumerate(value)]
    return change(path, value)


def _is_name(path: Path) -> bool:
    """Every report needs these to say which object and container it speaks of."""
    own = ("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")
    is_container = path[-3:-2] in (("containers",), ("initContainers",))
    return path in own or (is_container and path[-1] == "name")


def _is_size(path: Path, value: Any) -> bool:
    """A plan shows valid sizes and counts, and what a switch turned on, wherever they are from."""
    if value in (None, "", "true", "false") or isinstance(value, bool):
        return True
    if any(re.search(_SIZING, str(step)) for step in path):
        with suppress(InvalidValueError):
            return Quantity(str(value).removesuffix("%")).value >= 0
    return False


def with_placeholders(values: Any) -> Any:
    """Give the Helm values that stand for those of a Secret in the second build."""

    def change(path: Path, value: Any) -> Any:
        if _is_size(path, value):
            return value
        return value + 1 if isinstance(value, int | float) else PLACEHOLDER

    return _mapped(values, change)


def twin_of(document: Document, fields: Collection[str] | None = None) -> Document:
    """Give the object with placeholders for a second build, or with them in some spec fields."""
    masks = masks_of(document)

    def change(path: Path, value: Any) -> Any:
        is_wanted = path in masks and (fields is None or any(each in fields for each in path[1:2]))
        return masks[path] if is_wanted and not (_is_name(path) or _is_size(path, value)) else value

    return Document(_mapped(document.data, change), document.file, position_of(document))


def masked(document: Document, *, shows_sizes: bool = False, mask: str = MASK) -> Document:
    """Give the object with `***` for what came from a Secret."""
    masks = masks_of(document)

    def change(path: Path, value: Any) -> Any:
        if path not in masks or _is_name(path) or (shows_sizes and _is_size(path, value)):
            return value
        return masks[path].replace(PLACEHOLDER, mask)

    if not masks:
        return document
    return Document(_mapped(document.data, change), document.file, position_of(document))


def masked_manifest(manifest: Manifest, mask: str = MASK) -> Manifest:
    document = masked(manifest.document, mask=mask)
    is_same = document is manifest.document
    return manifest if is_same else replace(manifest, document=document, data=document.data)
