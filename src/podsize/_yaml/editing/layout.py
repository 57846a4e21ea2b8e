"""Lines, columns and habits of one document's text, for edits that fit in."""

import re
from typing import Any, NamedTuple

from podsize._yaml.source import Excerpt

_LINE_END = re.compile(r"[\r\n]|\Z")
_NEWLINE = re.compile(r"\r\n?|\n")
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*[ \t]*)*")
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")
_KEEPS_BLANK_LINES = re.compile(r".\d?\+")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Gap(NamedTuple):
    """What changes between two entries of a mapping or list that both stay."""

    before: int | None
    removed: list[int]
    added: list[tuple[str | None, Any]]
    """Keys and values. A list's items have no key."""
    after: int | None


def spliced(text: str, splices: list[Splice], start: int = 0, end: int | None = None) -> str:
    """Apply splices that are in order, to the whole text or a part of it."""
    parts: list[str] = []
    for splice in splices:
        parts += (text[start : splice.start], splice.text)
        start = splice.end
    return "".join([*parts, text[start:end]])


def newline_near(text: str, offset: int = 0) -> str:
    match = _NEWLINE.search(text, offset, offset + 10_000) or _NEWLINE.search(text, 0, 10_000)
    return match[0] if match else "\n"


class Layout:
    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        self.text = excerpt.source.text
        self.outline = excerpt.outline
        self.newline = newline_near(self.text, excerpt.start)

    def line_start(self, offset: int) -> int:
        first = self.excerpt.start
        start = self.text.rfind("\n", first, offset) + 1 or first
        return self.text.rfind("\r", start, offset) + 1 or start

    def line_end(self, offset: int) -> int:
        match = _LINE_END.search(self.text, offset)
        return match.start() if match else offset

    def previous_line_end(self, line_start: int) -> int:
        return line_start - (2 if self.text.endswith("\r\n", 0, line_start) else 1)

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def margin(self, offset: int) -> str:
        """The white space that the line starts with."""
        head = self.text[self.line_start(offset) : offset]
        return head[: len(head) - len(head.lstrip())]

    def starts_line(self, offset: int) -> bool:
        start = self.line_start(offset)
        return start > self.excerpt.start and not self.text[start:offset].strip()

    def nodes_in(self, node: int) -> range:
        """A node and all that it holds."""
        return range(node, self.outline.spans[4 * node + 3])

    def has_entries(self, node: int) -> bool:
        return self.outline.spans[4 * node + 3] > node + 1

    def content_start(self, node: int) -> int:
        """Return where a value starts, after its anchor and tag."""
        match = _PROPERTIES.match(self.text, self.outline.start(node), self.outline.end(node))
        return match.end() if match else self.outline.start(node)

    def first_character(self, node: int) -> str:
        start = self.content_start(node)
        return self.text[start : min(start + 1, self.outline.end(node))]

    def end(self, node: int) -> int:
        """Return where a value ends, before the line breaks that a block scalar takes along."""
        node = self.outline.last_inline(node)
        end = self.outline.end(node)
        if end > self.excerpt.end:
            return self.excerpt.end
        if self.text[end - 1] in "\r\n":
            end = self.previous_line_end(end)
            if not _KEEPS_BLANK_LINES.match(self.text, self.content_start(node)):
                while self.text[end - 1] in "\r\n":
                    end -= 1
        return end

    def comments(self, nodes: list[int], start: int, end: int) -> list[str]:
        """The comments between `start` and `end`, a stretch that holds these nodes."""
        if self.text.find("#", start, end) < 0:
            return []
        outline, found = self.outline, []
        for node in range(nodes[0], self.nodes_in(nodes[-1]).stop):
            if not self.has_entries(node):
                found += _COMMENT.findall(self.text, start, outline.start(node))
                start = outline.end(node)
        return found + _COMMENT.findall(self.text, start, end)
