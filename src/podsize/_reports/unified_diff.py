"""A unified diff from known replacements, in time linear in the file."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class _ChangedLines(NamedTuple):
    first: int
    stop: int
    lines: list[str]


def unified_diff(
    old_name: str, new_name: str, text: str, splices: Sequence[tuple[int, int, str]]
) -> Iterator[str]:
    """Yield the lines of a patch for `patch -p0`, each with its line end."""
    lines = _LINE.findall(text)
    yield from (f"--- {old_name}\n", f"+++ {new_name}\n")
    hunks: list[list[_ChangedLines]] = []
    for change in _changes(text, lines, splices):
        if not hunks or change.first - hunks[-1][-1].stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    shift = 0
    for hunk in hunks:
        first, stop = max(hunk[0].first - _CONTEXT, 0), min(hunk[-1].stop + _CONTEXT, len(lines))
        growth = sum(len(change.lines) - change.stop + change.first for change in hunk)
        size = stop - first
        yield f"@@ -{_span(first, size)} +{_span(first + shift, size + growth)} @@\n"
        for change in hunk:
            yield from _marked(" ", lines[first : change.first])
            yield from _marked("-", lines[change.first : change.stop])
            yield from _marked("+", change.lines)
            first = change.stop
        yield from _marked(" ", lines[first:stop])
        shift += growth


def _span(first: int, count: int) -> str:
    return f"{first + bool(count)},{count}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line if line.endswith("\n") else f"{mark}{line}\n"
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"


def _changes(
    text: str, lines: list[str], splices: Sequence[tuple[int, int, str]]
) -> Iterator[_ChangedLines]:
    for first, stop, new_text in _stretches(text, lines, splices):
        new = _LINE.findall(new_text)
        for tag, i, j, k, m in SequenceMatcher(None, lines[first:stop], new).get_opcodes():
            if tag != "equal":
                yield _ChangedLines(first + i, first + j, new[k:m])


def _stretches(
    text: str, lines: list[str], splices: Sequence[tuple[int, int, str]]
) -> Iterator[tuple[int, int, str]]:
    """Yield each run of whole lines that splices touch, with its new text."""
    starts = [0, *accumulate(map(len, lines))]
    last = max(len(lines) - 1, 0)
    first = stop = done = 0
    parts: list[str] = []
    for start, end, replacement in splices:
        line = min(bisect_right(starts, start) - 1, last)
        if parts and line >= max(stop, 1):
            yield first, stop, "".join([*parts, text[done : starts[stop]]])
            parts = []
        if not parts:
            first, done = line, starts[line]
        parts += (text[done:start], replacement)
        stop, done = min(bisect_right(starts, end), len(lines)), end
    if parts:
        yield first, stop, "".join([*parts, text[done : starts[stop]]])
