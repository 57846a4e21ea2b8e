"""Changing a text that is itself the value of a field, such as an inline patch."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from podsize._model.values.keys import Path
from podsize._yaml.editing.layout import Layout, Splice
from podsize._yaml.source import Excerpt

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def literal_splices(excerpt: Excerpt, path: Path, old: str, new: str) -> list[Splice] | None:
    """Splice only the changed lines of a block that starts with `|`. Other text gives None."""
    layout = Layout(excerpt)
    node, text = excerpt.outline.nearest(excerpt.root, path), layout.text
    before, after = (each.removesuffix("\n").split("\n") for each in (old, new))
    if layout.first_character(node) != "|" or not old.strip():
        return None
    start = text.find("\n", layout.content_start(node)) + 1
    lines = _LINE.findall(text, start, excerpt.end)[: len(before)]
    margin = next(
        line[: len(line.rstrip("\r\n")) - len(own)]
        for line, own in zip(lines, before, strict=False)
        if own
    )
    # Each line goes with the line end before it, as the last may have none of its own.
    starts = accumulate(map(len, lines), initial=start)
    ends = [layout.previous_line_end(start)]
    ends += (at + len(line.rstrip("\r\n")) for at, line in zip(starts, lines, strict=False))

    def spelt(added: list[str]) -> Iterator[str]:
        return (layout.newline + (margin + line if line else "") for line in added)

    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [
        Splice(ends[i], ends[j], "".join(spelt(after[k:m])))
        for tag, i, j, k, m in opcodes
        if tag != "equal"
    ]
