"""Findings in the terminal: each in full, or as many causes as there is room for."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from click import style

from podsize._model.errors import located
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.wording import counted
from podsize._reports.text import columns_of, printable, wrapped

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}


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
        lines.append(next((n for n in named if subjects and columns_of(n) <= width), f"{count}."))
    return lines


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = (
        f"{counts[severity]:,} info" if severity == "info" else counted(counts[severity], severity)
        for severity in SEVERITIES
        if counts[severity]
    )
    return ", ".join(parts) or "no findings"
