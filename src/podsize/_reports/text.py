"""Terminal text: safe for any input, aligned, and wrapped."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from click import style, unstyle

from podsize._model.errors import located
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.wording import counted

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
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


def with_columns(rows: Iterable[Row], kept: Sequence[int]) -> list[Row]:
    return [Row([r.cells[i] for i in kept], r.dim) if len(r.cells) > 1 else r for r in rows]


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
    return sum(max(-(-_columns(unstyle(line)) // width), 1) for line in lines)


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


def finding_lines(findings: Iterable[Finding], width: int) -> Iterator[str]:
    for finding in findings:
        label = style(finding.severity, fg=_COLOURS[finding.severity], bold=True)
        place = printable(located(finding.file, finding.line, " "))[:-1]
        environment = f" in {printable(finding.environment)}" if finding.environment else ""
        yield f"{place}{label} [{finding.code}]{environment}"
        yield from wrapped(finding.message, width, 2)


def worst_findings(
    findings: Iterable[Finding], width: int, budget: int, *, is_whole: bool = False
) -> list[str]:
    """Return at most `budget` lines on what needs action, worst first, and count the rest.

    Findings with one cause are one entry. If that is too long, so are those with one code.
    With `is_whole`, every finding has its entry, also the notes, and there is no budget.
    """
    ordered = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    if is_whole:
        return list(finding_lines(ordered, width))
    acute = [finding for finding in ordered if finding.severity != "info"]
    by_cause = _alike(acute, _cause)
    lines = list(islice(chain.from_iterable(_entry(g, width) for g in by_cause), budget + 1))
    if len(lines) <= budget:
        return lines
    lines = []
    left: list[Finding] = []
    for group in _alike(acute, lambda _: ""):
        entry = [] if left else _entry(group, width)
        room = budget - 1 - len(lines)
        if len(entry) > room and not lines and room > 1:
            lines = [*entry[: room - 1], "  ..."]
        elif entry and len(entry) <= room:
            lines += entry
        else:
            left += group
    rest = f"Not shown: {tally(left)}. " if left else ""
    return [*lines, f"{rest}--all lists every finding."][: max(budget, 0)]


def _cause(finding: Finding) -> str:
    is_gap = finding.code == Reading.NOT_COUNTED.slug
    return "".join(finding.topic) if is_gap and finding.topic else finding.cause or finding.text


def _alike(findings: Iterable[Finding], cause: Callable[[Finding], str]) -> list[list[Finding]]:
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.severity, finding.code, cause(finding)), []).append(finding)
    return list(groups.values())


def _entry(group: Sequence[Finding], width: int) -> list[str]:
    """Tell the first finding in full, and count the others."""
    first, *others = group
    lines = list(finding_lines([first], width))
    if others:
        count = f"  And {len(others):,} more like it"
        subjects = list(dict.fromkeys(str(f.key) for f in others if f.key and f.key != first.key))
        named = (printable(f"{count}, such as {', '.join(subjects[:n])}.") for n in (3, 2, 1))
        lines.append(next((n for n in named if subjects and _columns(n) <= width), f"{count}."))
    return lines


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = (
        f"{counts[severity]:,} info" if severity == "info" else counted(counts[severity], severity)
        for severity in SEVERITIES
        if counts[severity]
    )
    return ", ".join(parts) or "no findings"
