"""JSON, one value or several in a row. Positions are worked out only when asked for."""

import json
import re
from collections.abc import Iterator
from typing import Any

from podsize._yaml.outline import MAX_DEPTH, Outline, TextError, too_deep

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TOKEN = re.compile(rf"(?:({_STRING})\s*+:\s*+)?+({_STRING}|[\[\]{{}}]|[^\s,\[\]{{}}]++)")
_NOT_SPACE = re.compile(r"[^ \t\r\n]|\Z")
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)


def json_values(text: str) -> Iterator[tuple[Any, int, int, bool]]:
    """Yield each value, its start and end, and whether it repeats a key."""
    repeats = False

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeats
        result = dict(pairs)
        if len(result) < len(pairs):
            repeats = True
        return result

    if "\\ud" in text or "\\uD" in text:  # Go reads half a surrogate pair as U+FFFD.
        text = _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    decoder = json.JSONDecoder(
        object_pairs_hook=mapping, parse_float=_finite, parse_constant=_finite
    )
    start = _skip_space(text, 0)
    while start < len(text):
        repeats = False
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise TextError(error.pos, f"invalid JSON: {error.msg.lower()}.") from None
        except RecursionError:
            raise too_deep(start) from None
        except ValueError:
            raise TextError(start, "invalid JSON: a number is out of range.") from None
        if nests_too_deep(value):
            raise too_deep(start)
        yield value, start, end, repeats
        start = _skip_space(text, end)


def nests_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)


def json_outline(text: str, start: int, end: int) -> Outline:
    """Outline a value that is known to be valid. Its root is node 0."""
    outline = Outline()
    keys, spans = outline.keys, outline.spans
    names: dict[str | None, str | None] = {None: None}
    unclosed: list[int] = []
    for token in _TOKEN.finditer(text, start, end):
        key, value = token.groups()
        if value in ("]", "}"):
            slot = unclosed.pop()
            spans[slot + 2], spans[slot + 3] = token.end(), len(keys)
            continue
        if value in ("[", "{"):
            unclosed.append(len(spans))
        if key not in names:
            names[key] = json.loads(key)
        keys.append(names[key])
        spans.fromlist([token.start(), token.start(2), token.end(), len(keys)])
    return outline


def repeated_keys(outline: Outline) -> list[tuple[int, str]]:
    found = []
    for node in range(len(outline.keys)):
        seen = set()
        for child in outline.children(node):
            key = outline.keys[child]
            if key is not None and key in seen:
                found.append((outline.key_start(child), key))
            seen.add(key)
    return sorted(found)


def _skip_space(text: str, start: int) -> int:
    return next(_NOT_SPACE.finditer(text, start)).start()


def _finite(spelling: str) -> float:
    number = float(spelling)
    if number - number != 0:
        raise ValueError(spelling)
    return number
