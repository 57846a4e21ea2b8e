"""Whether YAML text holds a known value, at half the cost of building it."""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import Any

from yaml import (
    DocumentEndEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
    YAMLError,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from podsize._model.errors import InvalidValueError
from podsize._yaml.scalars import resolve_plain

_resolved = lru_cache(maxsize=4096)(resolve_plain)


def plainly_holds(text: str, value: Any) -> bool:
    """True is certain. Text with aliases, tags or reordered keys gives False even if it holds."""
    if "\n---" in text or "<<" in text:
        return False
    try:
        parser: Any = CParser(text if text.endswith("\n") else text + "\n")
        take = parser.get_event
        take()
        return (
            type(take()) is DocumentStartEvent
            and _holds(take, value)
            and type(take()) is DocumentEndEvent
            and type(take()) is StreamEndEvent
        )
    except (YAMLError, InvalidValueError, UnicodeError):
        return False


def _holds(take: Callable[[], Any], value: Any) -> bool:
    event = take()
    if type(event) is ScalarEvent:
        return not event.tag and (event.value if event.style else _resolved(event.value)) == value
    if type(event) is MappingStartEvent and type(value) is dict:
        for key, child in value.items():
            event = take()
            if type(event) is not ScalarEvent or event.value != key or event.tag:
                return False
            if not (event.style or _resolved(key) == key):
                return False
            if type(child) is str:  # The usual case, without a call.
                event = take()
                if type(event) is not ScalarEvent or event.value != child or event.tag:
                    return False
                if not (event.style or _resolved(child) == child):
                    return False
            elif not _holds(take, child):
                return False
        return type(take()) is MappingEndEvent
    if type(event) is SequenceStartEvent and type(value) is list:
        return all(map(_holds, repeat(take), value)) and type(take()) is SequenceEndEvent
    return False
