"""Terminal text: safe for any input, aligned, and wrapped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from click import style

from podsize._model.errors import located
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.wording import counted

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_VERDICT_COLOURS = {"fits": "green", "does-not-fit": "red", "unknown": "yellow", "refused": "red"}
_VERDICT_COLOURS |= {"admitted": "green", "waits": "yellow", "never": "red"}
_NOT_ASCII_PRINTABLE = re.compile(r"[^ -~]")
_GAP = "  "
_NARROWEST = 12
SCREEN_LINES = 40
"""A report that is longer also opens with its answer."""


def printable(text: str) -> str:
    """Show control and invisible characters as escapes, so that input cannot drive a terminal."""
    if text.isprintable():
        return text
    return _NOT_ASCII_PRINTABLE.sub(
        lambda m: m[0] if m[0].isprintable() else ascii(m[0])[1:-1], text
    )


def heading(text: str) -> str:
    return style(printable(text), bold=True)


def _columns(text: str) -> int:
    """How wide printable text is. Nearly all is ASCII, which needs no table of widths."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Row(NamedTuple):
    """Cells to align. A row of one cell is a remark that takes the whole width."""

    cells: Sequence[str]
    dim: bool = False


def least_width(header: Sequence[str], rows: Iterable[Row]) -> int:
    """Return a table's width when its first column is as narrow as it can be."""
    grid = [header, *(row.cells for row in rows if len(row.cells) > 1)]
    first, *others = (max(map(len, column)) for column in zip(*grid, strict=True))
    return min(first, _NARROWEST) + sum(others) + len(_GAP) * len(others)


def table(
    header: Sequence[str], rows: Iterable[Row], width: int, right: Iterable[int] = ()
) -> Iterator[str]:
    """Align columns. Nothing is cut: a first cell that is too long gets a line of its own."""
    safe = [Row([printable(cell) for cell in row.cells], row.dim) for row in rows]
    grid = [header, *(row.cells for row in safe if len(row.cells) > 1)]
    widths = [max(_columns(cells[i]) for cells in grid) for i in range(len(header))]
    others = sum(widths[1:]) + len(_GAP) * (len(header) - 1)
    widths[0] = min(widths[0], max(width - others, len(header[0]), _NARROWEST))
    right = set(right)

    def lines(cells: Sequence[str]) -> Iterator[str]:
        if len(cells) == 1:
            yield from wrapped(cells[0].lstrip(), width, len(cells[0]) - len(cells[0].lstrip()), 2)
            return
        if _columns(cells[0]) > widths[0]:
            yield cells[0]
            cells = ["", *cells[1:]]
        padded = []
        for index, cell in enumerate(cells):
            space = " " * (widths[index] - _columns(cell))
            if index and cell in _VERDICT_COLOURS:
                cell = style(cell, fg=_VERDICT_COLOURS[cell])
            padded.append(space + cell if index in right else cell + space)
        yield _GAP.join(padded).rstrip()

    yield from (style(line, bold=True) for line in lines(header))
    for row in safe:
        yield from (style(line, dim=True) if row.dim else line for line in lines(row.cells))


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


def finding_lines(findings: Iterable[Finding], width: int) -> Iterator[str]:
    for finding in findings:
        label = style(finding.severity, fg=_COLOURS[finding.severity], bold=True)
        place = printable(located(finding.file, finding.line, " "))[:-1]
        environment = f" in {printable(finding.environment)}" if finding.environment else ""
        yield f"{place}{label} [{finding.code}]{environment}"
        yield from wrapped(finding.message, width, 2)


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = (
        f"{counts[severity]:,} info" if severity == "info" else counted(counts[severity], severity)
        for severity in SEVERITIES
        if counts[severity]
    )
    return ", ".join(parts) or "no findings"
