"""Carrying a ref over to another checkout, and telling whether two refs read the same."""

from collections.abc import Hashable
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from podsize._model.objects.document import Document
from podsize._model.results.uncounted import Uncounted
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.memory import Memory

T = TypeVar("T")


def carried_over(value: T, memory: Memory, checkout: Checkout | None = None) -> T:
    """Return the same ref or options with another memory, and with the files of `checkout`."""
    if isinstance(value, Memory):
        return cast(T, memory)
    if isinstance(value, Checkout) and checkout:
        return cast(T, value.with_files_of(checkout))
    if isinstance(value, SourceRef | RenderOptions):
        fields = asdict(value).items()
        return replace(value, **{name: carried_over(v, memory, checkout) for name, v in fields})
    return value


def key_of(value: Any, *, by_content: bool) -> Hashable:
    """Return a ref without its checkout. With `by_content`, where a value stands is left out."""
    if isinstance(value, Checkout | Memory):
        return None
    if by_content and isinstance(value, Document | FieldRef | Uncounted):
        return repr(value.value if isinstance(value, FieldRef) else getattr(value, "data", None))
    if isinstance(value, Struct | tuple | list | dict):
        whole = astuple(value) if isinstance(value, Struct) else value
        parts = whole.items() if isinstance(whole, dict) else whole
        return type(value), *(key_of(each, by_content=by_content) for each in parts)
    if isinstance(value, str | bytes | int | float | frozenset | None):
        return value
    # Any other object only tells where values stand.
    return None if by_content else id(value)
