"""Splices for mappings and lists in block style."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from podsize._yaml.dumping import Style, block_lines, flow_text, is_filled, scalar_text
from podsize._yaml.editing.layout import Gap, Layout, Splice

_ANY_STYLE = Style()
_UP_TO_DASH = re.compile(r"(?:\s+|#[^\r\n]*|[&!]\S*)*+")
_NEXT_COMMENT_LINE = re.compile(r"(?:\r\n?|\n)( *)#[^\r\n]*")
_KEY_AND_ANCHOR = re.compile(r"""(?:"[^"]*"|'[^']*'|.*?)[ \t]*:(?!\S)(?:[ \t]+&\S+)?""")


@lru_cache(maxsize=256)
def _entry_lines(entry: bytes, style: Style, margin: str) -> tuple[str, ...]:
    """A policy adds the same few blocks again and again. As JSON they can be a cache's key."""
    return tuple(block_lines(msgspec.json.decode(entry), style, margin))


class BlockStyle:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._outline = layout.outline
        self._text = layout.text
        self._styles: dict[int, Style] = {}

    def fill(self, parent: int, gap: Gap) -> Iterator[Splice]:
        layout, newline = self._layout, self._layout.newline
        margin = " " * layout.column(self._entry_start(parent, parent + 1, None))
        lines = list(self._lines(parent, gap.added, margin))
        if not gap.removed and gap.before is not None:
            at = self._past_deeper_comments(layout.line_end(layout.end(gap.before)), len(margin))
            yield Splice(at, at, newline + newline.join(lines))
            return
        first = gap.removed[0] if gap.removed else parent + 1
        start = self._entry_start(parent, first, gap.before)
        if not gap.removed:
            yield Splice(start, start, newline.join([*lines, margin])[len(margin) :])
            return
        end = layout.line_end(layout.end(gap.removed[-1]))
        lines += (margin + comment for comment in layout.comments(gap.removed, start, end))
        if lines:
            yield Splice(start, end, newline.join(lines)[len(margin) :])
        elif layout.starts_line(start):
            yield Splice(layout.previous_line_end(layout.line_start(start)), end, "")
        else:  # It shares its line with a dash, or is the document's first.
            following = self._text[end : layout.excerpt.end]
            yield Splice(start, end + len(following) - len(following.lstrip()), "")

    def replace(self, parent: int, node: int, value: Any) -> Iterator[Splice]:
        """Give a key a value of another shape, such as a block in place of `{}`."""
        layout, key_start = self._layout, self._outline.key_start(node)
        head = _KEY_AND_ANCHOR.match(self._text, key_start)
        start, end = head.end() if head else key_start, layout.end(node)
        margin, style = " " * layout.column(key_start), self.style_among(parent)
        inner = margin + " " * (style.indent if isinstance(value, dict) else style.list_indent)
        lines = list(block_lines(value, style, inner)) if is_filled(value) else []
        inline = "" if lines or value is None else " " + flow_text(value)
        head_end, last_end = layout.line_end(start), layout.line_end(end)
        goes_on = end > head_end
        keeps_head = goes_on and self._is_bare(start)
        yield Splice(start, start if keeps_head else min(end, head_end), inline)
        if goes_on:
            lines += (margin + comment for comment in layout.comments([node], head_end, last_end))
        yield Splice(head_end, last_end, "".join(layout.newline + line for line in lines))

    def _is_bare(self, offset: int) -> bool:
        """Whether at most a comment follows on the line."""
        return self._text[offset : self._layout.line_end(offset)].strip()[:1] in ("", "#")

    def _entry_start(self, parent: int, node: int, previous: int | None) -> int:
        if self._outline.keys[node] is not None:
            return self._outline.key_start(node)
        after = self._outline.start(parent) if previous is None else self._outline.end(previous)
        dash = _UP_TO_DASH.match(self._text, after)
        return dash.end() if dash else after

    def _past_deeper_comments(self, offset: int, column: int) -> int:
        """Comments that are indented under an entry belong to it."""
        while (line := _NEXT_COMMENT_LINE.match(self._text, offset)) and len(line[1]) > column:
            offset = line.end()
        return offset

    def _lines(
        self, parent: int, added: list[tuple[str | None, Any]], margin: str
    ) -> Iterator[str]:
        for key, value in added:
            style = self.style_among(parent) if is_filled(value) else _ANY_STYLE
            flat = isinstance(value, dict) and not any(map(is_filled, value.values()))
            padding = self._flow_padding(parent) if flat else None
            if padding is None:
                entry = [value] if key is None else {key: value}
                yield from _entry_lines(msgspec.json.encode(entry), style, margin)
            else:
                head = "-" if key is None else f"{scalar_text(key)}:"
                yield f"{margin}{head} {flow_text(value, padding)}"

    def _flow_padding(self, parent: int) -> str | None:
        """The space inside the braces, if the first mapping among the entries has braces."""
        outline = self._outline
        for child in outline.children(parent):
            if self._layout.has_entries(child) and outline.keys[child + 1] is not None:
                if outline.is_block(child):
                    break
                return " " * (self._text[self._layout.content_start(child) + 1] == " ")
        return None

    def style_among(self, parent: int) -> Style:
        """The indentation of a collection's own entries, else of the document."""
        if parent not in self._styles:
            children = self._outline.children(parent)
            self._styles[parent] = self._style_of(children, self._document_style)
        return self._styles[parent]

    @cached_property
    def _document_style(self) -> Style:
        return self._style_of(self._layout.nodes_in(self._layout.excerpt.root)[1:], Style())

    def _style_of(self, nodes: Iterable[int], default: Style) -> Style:
        outline, column = self._outline, self._layout.column
        steps: dict[bool, int] = {}
        for node in nodes:
            if outline.keys[node] is not None and outline.is_block(node):
                is_list = outline.keys[node + 1] is None
                if is_list not in steps:
                    first = self._entry_start(node, node + 1, None)
                    steps[is_list] = column(first) - column(outline.key_start(node))
                    if len(steps) == 2:
                        break
        return Style(max(steps.get(False, default.indent), 1), steps.get(True, default.list_indent))
