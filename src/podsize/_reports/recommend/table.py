"""Advice for the terminal: the verdict, findings, containers by rank, totals, the next step."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Finding
from podsize._model.results.recommendation import Advice, Recommendation
from podsize._model.wording import counted, some_of
from podsize._reports.environments import across_environments, in_environment
from podsize._reports.findings_text import finding_lines, worst_findings
from podsize._reports.recommend import phrases
from podsize._reports.text import (
    REPORT_LINES,
    Row,
    filled_table,
    first_that_fits,
    heading,
    least_width,
    printable,
    table,
    wrapped,
)

_HEADER = ("CONTAINER", "CPU", "LIMIT", "MEMORY", "LIMIT", "SAVES")
_HARMS = (
    Usage.OOM_KILLED,
    Usage.RESTARTING,
    Usage.LIMIT_TOO_LOW,
    Usage.MEMORY_GROWING,
    Usage.HPA_CANNOT_SCALE,
    Usage.HPA_ALWAYS_SCALES,
    Usage.CPU_THROTTLED,
    Usage.LIMIT_RAISED,
)
_HARM = {code.slug: rank for rank, code in enumerate(_HARMS)}
"""Among findings of one severity, those of harm come first, in this order."""
_MOST_ROWS = 6
"""A screen has at most this many of each: urgent containers, savings, groups, environments."""


def advice_lines(
    advice: Advice, parts: Sequence[Advice], width: int, *, is_whole: bool, next_step: str = ""
) -> list[str]:
    """Return the fullest report that fits a screen. `parts` is the advice for each environment."""
    page = _AdvicePage(advice, phrases.describe_counts(advice), parts, width, next_step)
    return list(page.whole(with_notes=True)) if is_whole else page.fitted(with_notes=False)


def taken_lines(advice: Advice, taken: Advice, width: int) -> list[str]:
    """Report on `taken`, the part of the advice that a write applies. Its notes bear on it."""
    page = _AdvicePage(taken, phrases.describe_counts(advice), (), width, "")
    return page.fitted(with_notes=True)


class _AdvicePage:
    def __init__(
        self, advice: Advice, counts: str, parts: Sequence[Advice], width: int, next_step: str
    ) -> None:
        self._advice, self._counts, self._parts = advice, counts, parts
        self._width, self._next_step = width, next_step
        by_harm = sorted(advice.findings, key=lambda each: _HARM.get(each.code, len(_HARM)))
        self._findings = across_environments(by_harm)

    def fitted(self, *, with_notes: bool) -> list[str]:
        is_small = len(self._advice.recommendations) < REPORT_LINES
        shorter = [self.screen(most) for most in range(_MOST_ROWS, 0, -1)]
        return first_that_fits(
            [self.whole(with_notes=with_notes)] * is_small + shorter, self._width
        )

    def whole(self, *, with_notes: bool) -> Iterator[str]:
        advice, width = self._advice, self._width
        findings = [each for each in self._findings if with_notes or each.severity != "info"]
        backtest = list(map(Row, phrases.backtest_rows(advice)))
        method = Row([phrases.BACKTEST_METHOD], dim=True)
        yield from _paragraphs(
            self._verdict(len(self._parts)),
            _finding_entries(findings, width),
            _containers([("", advice.recommendations)], _told(findings), width, None),
            self._replicas(len(advice.replicas)),
            _comparison("BACKTEST", backtest and [*backtest, method], width, (1, 2)),
            _comparison("FIT", list(map(Row, phrases.fit_rows(advice))), width, ()),
            self._groups(len(advice.groups)),
            self._totals(),
        )

    def screen(self, most: int) -> Iterator[str]:
        every, width = self._advice.recommendations, self._width
        urgent = [each for each in every if each.risk != "low"]
        calm = [each for each in every if each.risk == "low" and each.is_pending]
        has_savings = any(each.saving and each.saving.worth > 0 for each in calm)
        sections = [
            (f"{title}: {len(members[:most])} of {len(members):,}", members[:most])
            for title, members in (
                ("Most urgent", urgent),
                ("Largest savings" if has_savings else "Others to size", calm),
            )
            if members
        ]
        findings = worst_findings(self._findings, width, 8 + 2 * most)
        # A reason is left to its finding only if the screen has room for that finding.
        said = " ".join(map(str.strip, findings))
        shown = [each for each in self._findings if each.cause and each.cause in said]
        moved = [Row(row) for row in phrases.fit_rows(self._advice) if row[1] != row[2]]
        yield from _paragraphs(
            self._verdict(most),
            findings,
            _containers(sections, _told(shown), width, most=2),
            self._replicas(most // 3),
            _comparison("FIT", moved[:most], width, ()),
            self._groups(2 * most),
            self._totals("--all lists every container, and the backtest."),
        )

    def _verdict(self, most: int) -> Iterator[str]:
        yield from map(heading, wrapped(self._counts, self._width))
        if len(self._parts) > 1:
            for part in self._parts[:most]:
                text = f"{part.environment}: {phrases.describe_counts(part)}"
                yield from wrapped(text, self._width, 2, 2)
            yield from _rest(len(self._parts) - most, "more environment")

    def _replicas(self, most: int) -> Iterator[str]:
        sentences = list(phrases.replica_sentences(self._advice))
        if sentences:
            count = f": {most} of {len(sentences):,}" * (0 < most < len(sentences))
            yield heading(f"REPLICAS, for review{count if most else f': {len(sentences):,}'}")
        for change, reason in sentences[:most]:
            yield from (*wrapped(change, self._width, 0, 4), *wrapped(reason, self._width, 2))

    def _groups(self, most: int) -> Iterator[str]:
        if groups := self._advice.groups:
            header = printable(groups[0].label), *(c.upper() for c in phrases.GROUP_COLUMNS)
            rows = list(map(Row, phrases.group_rows(self._advice)))
            yield from table(header, rows[:most], self._width, range(1, 5))
            yield from _rest(len(rows) - most, "more value")

    def _totals(self, left_out: str = "") -> Iterator[str]:
        advice = self._advice
        savings = phrases.describe_savings(advice)
        for text in (savings, phrases.describe_history(advice), left_out, self._next_step):
            yield from wrapped(text, self._width) if text else ()


def _paragraphs(*blocks: Iterable[str]) -> Iterator[str]:
    for index, lines in enumerate(filter(None, map(list, blocks))):
        yield from [""] * (index > 0) + lines


def _rest(count: int, noun: str) -> list[str]:
    return [f"  And {counted(count, noun)}."] if count > 0 else []


def _comparison(title: str, rows: Sequence[Row], width: int, right: Sequence[int]) -> Iterator[str]:
    return table((title, "CURRENT", "ADVISED"), rows, width, right) if rows else iter(())


def _finding_entries(findings: Iterable[Finding], width: int) -> Iterator[str]:
    """Tell each cause once, and name every other place that has it."""
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.severity, each.code, each.cause or each.text), []).append(each)
    for first, *others in groups.values():
        yield from finding_lines([first], width)
        if others:
            places = some_of(map(_place, others), most=len(others))
            yield from wrapped(f"The same holds for {places}.", width, 2)


def _place(finding: Finding) -> str:
    """Name the object, and the part of it that the text names before the cause."""
    part = finding.text.removesuffix(finding.cause) if finding.cause else ""
    part = part.removesuffix(": ") if part.endswith(": ") else ""
    line = ":".join(str(each) for each in (finding.file, finding.line) if each)
    where = finding.environment and f"in {finding.environment}"
    return " ".join(filter(None, (finding.subject, part, where, line and f"({line})")))


_Told = dict[tuple[str, str], str]
"""What the findings above the table say of each workload, by its namespace and name."""


def _told(findings: Iterable[Finding]) -> _Told:
    told: _Told = {}
    for each in findings:
        if each.key:
            name = each.key.namespace, each.key.name
            told[name] = f"{told.get(name, '')}\n{each.text}"
    return told


def _containers(
    sections: Sequence[tuple[str, Sequence[Recommendation]]],
    told: _Told,
    width: int,
    most: int | None,
) -> Iterator[str]:
    """Yield the table. A reason that several containers share comes once, below it.

    `most` bounds the reasons in a row, and the names after a shared one.
    """
    holders: dict[str, list[Recommendation]] = {}
    for each in (each for _, members in sections for each in members):
        said = told.get((each.namespace, each.workload), "")
        reasons = [r for r in dict.fromkeys(each.reasons) if f"{each.container}: {r}" not in said]
        if most and each.risk == "low":
            reasons = [r for r in reasons if any(held.reason == r for held in each.held)]
        # The first reasons only say what usage the size covers, so a screen keeps the last.
        for reason in reasons[-most:] if most else reasons:
            holders.setdefault(reason, []).append(each)
    own = {(id(members[0]), reason) for reason, members in holders.items() if len(members) == 1}
    rows: list[Row] = []
    for title, members in sections:
        rows += [Row([title])] * bool(title)
        rows += _rows(members, own, "  " * bool(title))
    yield from _table(rows, width)
    shared = {reason: members for reason, members in holders.items() if len(members) > 1}
    yield from [""] * bool(shared)
    for reason, members in shared.items():
        names = some_of(map(_short_name, members), most=most or len(members))
        yield from wrapped(f"{reason} ({names})", width, 0, 2)


def _short_name(each: Recommendation) -> str:
    return in_environment(f"{each.namespace}/{each.workload}/{each.container}", each.environment)


def _table(rows: Sequence[Row], width: int) -> Iterator[str]:
    """If the savings have no room, they go below their rows."""
    if not any(len(row.cells) > 1 for row in rows):
        return iter(())
    if least_width(_HEADER, rows) <= width:
        return filled_table(_HEADER, rows, width, range(1, 6))
    narrow = []
    for row in rows:
        narrow.append(Row(row.cells[:5], row.dim))
        narrow += (Row([f"    {_saving_sentence(cell)}"]) for cell in row.cells[5:] if cell != "-")
    return filled_table(_HEADER[:5], narrow, width, range(1, 5))


def _saving_sentence(cell: str) -> str:
    by_verb = groupby(cell.split(", "), lambda part: "adds" if part[0] == "-" else "saves")
    words = (f"{verb} {' and '.join(p.lstrip('-') for p in parts)}" for verb, parts in by_verb)
    return f"It {' and '.join(words)}."


def _title(each: Recommendation) -> str:
    urgency = "" if each.risk == "low" else f", {each.risk} urgency"
    review = ", for review" * (each.change == "review")
    return f"{phrases.workload_title(each)} in {phrases.namespace_title(each)}{urgency}{review}"


def _rows(
    recommendations: Iterable[Recommendation],
    own: set[tuple[int, str]],
    indent: str,
) -> Iterator[Row]:
    """`own` holds the reasons that belong in a row, each with the id of its recommendation."""
    for title, members in groupby(recommendations, _title):
        yield Row([f"{indent}{title}"])
        for each in members:
            role = "" if each.role == "app" else f" ({each.role})"
            cells = *phrases.size_cells(each), phrases.saving_cell(each)
            yield Row([f"{indent}  {each.container}{role}", *cells])
            if each.targets:
                yield Row([f"{indent}    HPA target: {phrases.target_cell(each)}"])
            reasons = [reason for reason in each.reasons if (id(each), reason) in own]
            yield from (Row([f"{indent}    {reason}"], dim=True) for reason in reasons)
