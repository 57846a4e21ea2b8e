"""Plain values to YAML that kubectl, Helm and Kustomize all read back as the same values."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from podsize._yaml.scalars import resolve_plain

_UNPRINTABLE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[{_UNPRINTABLE}\n]")
_NOT_LITERAL = re.compile(f"[{_UNPRINTABLE}]|\\A\\s| $|\n\n\\Z", re.MULTILINE)
_NOT_PLAIN = re.compile(r"""^(?:[ ?:,\[\]{}#&*!|>'"%@`]|-(?: |$|--)|\.\.\.)|: | #|[ :]$""")
_NOT_PLAIN_IN_FLOW = re.compile(r"[,?:\[\]{}]")
# Text to kubectl, but a date, a number or an error to other YAML readers.
_DOUBTFUL = re.compile(r"=|<<|\d{4}-\d\d?-\d\d?.*|[-+]?[\d_.:]+|[-+]?(?:\.inf|\.nan|0[xb].*)", re.I)
_LONGEST_SIMPLE_KEY = 250


class Style(NamedTuple):
    indent: int = 2
    list_indent: int = 0
    """How far a list's dashes stand to the right of its key."""


def dump_documents(objects: Iterable[Mapping[str, Any]]) -> str:
    """Write one document for each object, with the keys in their order and no anchors."""
    return "---\n".join("\n".join(block_lines(data)) + "\n" for data in objects)


def block_lines(value: Any, style: Style = Style(), margin: str = "") -> Iterator[str]:  # noqa: B008
    """A mapping or list in block style."""
    if not value:
        yield margin + flow_text(value)
    elif isinstance(value, Mapping):
        for key, child in value.items():
            yield from _entry_lines(scalar_text(key), child, style, margin)
    else:
        for item in value:
            if is_filled(item):
                lines = block_lines(item, style, margin + "  ")
                yield f"{margin}- {next(lines)[len(margin) + 2 :]}"
                yield from lines
            else:
                yield from _leaf_lines(f"{margin}- ", item, margin + "  ")


def is_filled(value: Any) -> bool:
    """Whether a value takes lines of its own in block style."""
    return isinstance(value, dict | list | tuple) and bool(value)


def _entry_lines(key: str, value: Any, style: Style, margin: str) -> Iterator[str]:
    if len(key) > _LONGEST_SIMPLE_KEY:
        yield f"{margin}? {key}"
        yield f"{margin}: {flow_text(value)}"
    elif is_filled(value):
        yield f"{margin}{key}:"
        step = style.indent if isinstance(value, dict) else style.list_indent
        yield from block_lines(value, style, margin + " " * step)
    else:
        yield from _leaf_lines(f"{margin}{key}: ", value, margin + " " * style.indent)


def _leaf_lines(head: str, value: Any, margin: str) -> Iterator[str]:
    if not isinstance(value, str):
        yield head + flow_text(value)
    elif "\n" in value and not _NOT_LITERAL.search(value):
        yield head + ("|" if value.endswith("\n") else "|-")
        yield from (line and margin + line for line in value.removesuffix("\n").split("\n"))
    else:
        yield head + scalar_text(value)


def flow_text(value: Any, padding: str = "") -> str:
    """Write any value on one line. `padding` goes inside the braces of mappings."""
    if isinstance(value, Mapping):
        entries = ", ".join(flow_entry(key, child, padding) for key, child in value.items())
        return f"{{{padding}{entries}{padding}}}" if entries else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(flow_text(item, padding) for item in value)}]"
    if isinstance(value, str) and _NOT_PLAIN_IN_FLOW.search(value):
        return quoted(value)
    return scalar_text(value)


def flow_entry(key: str, value: Any, padding: str = "") -> str:
    spelt = flow_text(key)
    return f"{'? ' * (len(spelt) > _LONGEST_SIMPLE_KEY)}{spelt}: {flow_text(value, padding)}"


def scalar_text(value: Any) -> str:
    if isinstance(value, str):
        return _string_text(value)
    text = json.dumps(value)
    # Without a point, YAML 1.1 reads 1e+20 as text.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


@lru_cache(maxsize=4096)
def _string_text(text: str) -> str:
    special = _NEEDS_ESCAPE.search(text) or _NOT_PLAIN.search(text) or _DOUBTFUL.fullmatch(text)
    return quoted(text) if special or resolve_plain(text) != text else text


def quoted(text: str, mark: str = "") -> str:
    """Quote a text with `mark` if that can hold it, and otherwise with the better mark."""
    if (mark == "'" or (not mark and '"' in text)) and not _NEEDS_ESCAPE.search(text):
        return "'" + text.replace("'", "''") + "'"
    return _NEEDS_ESCAPE.sub(_escape, json.dumps(text, ensure_ascii=False))


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return "\\ufffd" if 0xD800 <= code <= 0xDFFF else f"\\u{code:04x}"
