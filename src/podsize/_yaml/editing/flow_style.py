"""Splices for mappings and lists in flow style, of which JSON is one dialect."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from podsize._yaml.dumping import flow_entry, flow_text
from podsize._yaml.editing.layout import Gap, Layout, Splice

LIST_START, LIST_END = '{"apiVersion": "v1", "kind": "List", "items": [', "]}"
"""These wrap a JSON file of one object while it also holds generated objects."""

_COMMENTED_END = re.compile(r"[ \t]*(,?)[ \t]*#[^\r\n]*")
_COMMA = re.compile(r"[ \t]*,")
_COLON = re.compile(r"[ \t]*:[ \t]*")


class FlowStyle:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._outline = layout.outline
        self._text = layout.text

    def fill(self, parent: int, gap: Gap) -> Iterator[Splice]:
        layout, outline = self._layout, self._outline
        separator = self._separator(parent)
        entries = separator.join(self._entry(parent, key, value) for key, value in gap.added)
        if gap.removed:
            start, end = outline.key_start(gap.removed[0]), outline.end(gap.removed[-1])
            yield from [Splice(start, end, entries)] if entries else self._remove(gap, start, end)
        elif gap.before is None:
            start = outline.key_start(parent + 1)
            yield Splice(start, start, entries + separator)
        else:
            end = outline.end(gap.before)
            rest = _COMMENTED_END.match(self._text, end)
            if rest and layout.newline in separator:  # The comment stays on its own entry's line.
                yield Splice(end, end, "" if rest[1] else ",")
                yield Splice(rest.end(), rest.end(), separator[1:] + entries + rest[1])
            else:
                yield Splice(end, end, separator + entries)

    def _remove(self, gap: Gap, start: int, end: int) -> Iterator[Splice]:
        layout = self._layout
        previous = None if gap.before is None else self._outline.end(gap.before)
        comma = _COMMA.match(self._text, end)
        if previous is not None and "#" not in self._text[previous:start]:
            yield Splice(previous, end, "")
        elif previous is not None:
            if not comma and (own := _COMMA.match(self._text, previous)):
                yield Splice(own.end() - 1, own.end(), "")
            alone = not self._text[comma.end() if comma else end : layout.line_end(end)].strip()
            start = layout.previous_line_end(layout.line_start(start)) if alone else start
            yield Splice(start, comma.end() if comma else end, "")
        elif gap.after is not None:
            following = self._outline.key_start(gap.after)
            commented = comma and "#" in self._text[end:following]
            yield Splice(start, comma.end() if comma and commented else following, "")

    def _separator(self, parent: int) -> str:
        if self._is_spread(parent):
            first = self._outline.key_start(parent + 1)
            return "," + self._layout.newline + self._layout.margin(first)
        return self._comma

    def _is_spread(self, parent: int) -> bool:
        """Whether a collection's entries stand on lines of their own."""
        start, first = self._outline.start(parent), self._outline.key_start(parent + 1)
        between = self._text[start:first]
        return "\n" in between or "\r" in between

    def _entry(self, parent: int, key: str | None, value: Any) -> str:
        if key is None:
            return self.value_text(parent, value)
        if self.is_json:
            spelt = json.dumps(key, ensure_ascii=False)
            return spelt + self._colon + self.value_text(parent, value)
        return flow_entry(key, value, self._padding(parent))

    def value_text(self, parent: int, value: Any) -> str:
        """A value as the entries of `parent` would spell it."""
        if not self.is_json:
            return flow_text(value, self._padding(parent))
        if not self._is_spread(parent):
            return json.dumps(value, ensure_ascii=False, separators=(self._comma, self._colon))
        return self.json_text(value, self._layout.margin(self._outline.key_start(parent + 1)))

    def json_text(self, value: Any, margin: str = "") -> str:
        """A value laid out like the whole document."""
        layout, root = self._layout, self._model
        indent = None
        if self._is_spread(root):
            outer = layout.margin(self._outline.start(root))
            indent = layout.margin(self._outline.key_start(root + 1)).removeprefix(outer)
        separators = self._comma if indent is None else ",", self._colon
        text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
        return text.replace("\n", layout.newline + margin)

    @cached_property
    def _model(self) -> int:
        """The mapping whose layout new JSON copies: the user's own, not a List put around it."""
        excerpt = self._layout.excerpt
        if self._text.startswith(LIST_START + "{", excerpt.start):
            return self._outline.nearest(excerpt.root, ("items", 0))
        return excerpt.root

    @cached_property
    def is_json(self) -> bool:
        root = self._layout.excerpt.root
        quoted_keys = self._text[self._outline.key_start(root + 1)] == '"'
        return quoted_keys and not self._outline.is_block(root)

    def _padding(self, parent: int) -> str:
        return " " * self._text.startswith("{ ", self._layout.content_start(parent))

    @cached_property
    def _colon(self) -> str:
        first = self._model + 1
        key = self._text[self._outline.key_start(first) : self._outline.start(first)]
        match = _COLON.match(key, key.rfind('"') + 1) if self.is_json else None
        return match[0] if match else ": "

    @property
    def _comma(self) -> str:
        return "," if self._colon == ":" else ", "
