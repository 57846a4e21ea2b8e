"""Terminal text: safe for any input, aligned, and wrapped."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from click import style, unstyle

_VERDICT_COLOURS = {"fits": "green", "does-not-fit": "red", "unknown": "yellow", "refused": "red"}
_VERDICT_COLOURS |= {"admitted": "green", "waits": "yellow", "never": "red"}
_NOT_ASCII_PRINTABLE = re.compile(r"[^ -~]")
_GAP = "  "
_NARROWEST = 12
REPORT_LINES = 50
"""This leaves room on a screen of 60 lines for notes and progress on standard error."""


def printable(text: str) -> str:
    """Show control and invisible characters as escapes, so that input cannot drive a terminal."""
    if text.isprintable():
        return text
    return _NOT_ASCII_PRINTABLE.sub(
        lambda m: m[0] if m[0].isprintable() else ascii(m[0])[1:-1], text
    )


def heading(text: str) -> str:
    return style(printable(text), bold=True)


def columns_of(text: str) -> int:
    """Measure printable text. Nearly all is ASCII, which needs no table of widths."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Row(NamedTuple):
    """Cells to align. A row of one cell is a remark that takes the whole width."""

    cells: Sequence[str]
    dim: bool = False


def with_columns(rows: Iterable[Row], kept: Sequence[int]) -> list[Row]:
    return [Row([r.cells[i] for i in kept], r.dim) if len(r.cells) > 1 else r for r in rows]


def table(
    header: Sequence[str], rows: Iterable[Row], width: int, right: Iterable[int] = ()
) -> Iterator[str]:
    """Align columns. Nothing is cut: a first cell that is too long gets a line of its own."""
    safe = [Row([printable(cell) for cell in row.cells], row.dim) for row in rows]
    grid = [header, *(row.cells for row in safe if len(row.cells) > 1)]
    widths = [max(columns_of(cells[i]) for cells in grid) for i in range(len(header))]
    others = sum(widths[1:]) + len(_GAP) * (len(header) - 1)
    widths[0] = min(widths[0], max(width - others, len(header[0]), _NARROWEST))
    right = set(right)

    def lines(cells: Sequence[str]) -> Iterator[str]:
        if len(cells) == 1:
            yield from wrapped(cells[0].lstrip(), width, len(cells[0]) - len(cells[0].lstrip()), 2)
            return
        if columns_of(cells[0]) > widths[0]:
            yield cells[0]
            cells = ["", *cells[1:]]
        padded = []
        for index, cell in enumerate(cells):
            space = " " * (widths[index] - columns_of(cell))
            if index and cell in _VERDICT_COLOURS:
                cell = style(cell, fg=_VERDICT_COLOURS[cell])
            padded.append(space + cell if index in right else cell + space)
        yield _GAP.join(padded).rstrip()

    yield from (style(line, bold=True) for line in lines(header))
    for row in safe:
        yield from (style(line, dim=True) if row.dim else line for line in lines(row.cells))


def filled_table(
    header: Sequence[str], rows: Sequence[Row], width: int, right: Iterable[int] = ()
) -> Iterator[str]:
    """Align columns as `table` does, but leave out those that hold only dashes."""
    kept = _filled_columns(header, rows)
    aligned = [kept.index(i) for i in right if i in kept]
    return table([header[i] for i in kept], with_columns(rows, kept), width, aligned)


def least_width(header: Sequence[str], rows: Sequence[Row]) -> int:
    """Return the width of a `filled_table` whose first column is as narrow as it can be."""
    grid = [header, *(row.cells for row in rows if len(row.cells) > 1)]
    first, *others = (max(len(cells[i]) for cells in grid) for i in _filled_columns(header, rows))
    return min(first, _NARROWEST) + sum(others) + len(_GAP) * len(others)


def _filled_columns(header: Sequence[str], rows: Sequence[Row]) -> list[int]:
    grid = [row.cells for row in rows if len(row.cells) > 1]
    filled = {i for i in range(1, len(header)) if any(cells[i] not in ("", "-") for cells in grid)}
    # Only the column before a LIMIT says which resource is limited.
    filled |= {i - 1 for i in filled if header[i] == "LIMIT"}
    # A row of one cell would be taken for a remark.
    return [0, *sorted(filled or {1})]


def height(lines: Iterable[str], width: int) -> int:
    """Count the rows that a terminal needs, which folds a line that is too long."""
    return sum(max(-(-columns_of(unstyle(line)) // width), 1) for line in lines)


def first_that_fits(
    reports: Iterable[Iterable[str]], width: int, room: int = REPORT_LINES
) -> list[str]:
    """Return the first of ever shorter reports that takes at most `room` rows, or else the last."""
    lines: list[str] = []
    for report in reports:
        if height(lines := list(report), width) <= room:
            break
    return lines


def largest_fitting(
    lines_of: Callable[[int], list[str]], most: int, width: int, room: int
) -> list[str]:
    """Return the lines of the highest count, up to `most`, that take at most `room` rows."""
    return first_that_fits(chain(map(lines_of, range(most, 0, -1)), [()]), width, room)


def clipped(lines: Sequence[str], width: int, room: int) -> list[str]:
    """Return the lines that `room` rows hold. The last says so if some are left out."""
    if height(lines, width) <= room:
        return list(lines)
    return largest_fitting(lambda n: [*lines[:n], "  ... --all shows the rest."], room, width, room)


def wrapped(text: str, width: int, indent: int = 0, hang: int = 0) -> list[str]:
    """Break only at spaces. textwrap does the same at ten times the cost, which shows."""
    text, lines, margin, start = printable(text), [], indent, 0
    while len(text) - start > width - margin:
        edge = start + max(width - margin, 1)
        cut = max(text.rfind(" ", start, edge + 1), 0) or text.find(" ", edge)
        if cut < 0:
            break
        lines.append(" " * margin + text[start:cut].rstrip())
        margin, start = indent + hang, cut + 1
    return [*lines, " " * margin + text[start:]]
