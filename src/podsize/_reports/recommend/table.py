"""Advice for the terminal: containers by rank, the backtest, then findings and savings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from podsize._model.results.recommendation import Advice, Recommendation
from podsize._reports.recommend import phrases
from podsize._reports.text import (
    SCREEN_LINES,
    Row,
    finding_lines,
    heading,
    least_width,
    printable,
    table,
    wrapped,
)

_HEADER = ("CONTAINER", "CPU", "LIMIT", "MEMORY", "LIMIT", "SAVES")


def advice_lines(advice: Advice, parts: Sequence[Advice], width: int) -> Iterator[str]:
    """Yield the terminal's report. `parts` holds the advice for each environment."""
    details, answer = list(_details(advice, width)), list(_answer(advice, width))
    if len(parts) > 1:
        for part in parts:
            yield from wrapped(f"{part.environment}: {phrases.describe_counts(part)}", width, 0, 2)
        yield ""
    if len(details) > SCREEN_LINES:
        yield from (*answer, "")
    yield from (*details, *answer)


def _details(advice: Advice, width: int) -> Iterator[str]:
    if advice.recommendations:
        yield from _containers(advice.recommendations, width)
        yield ""
    if advice.replicas:
        yield heading("REPLICAS, for review")
        for change, reason in phrases.replica_sentences(advice):
            yield from (*wrapped(change, width, 0, 4), *wrapped(reason, width, 2))
        yield ""
    if figures := list(map(Row, phrases.backtest_rows(advice))):
        method = Row([phrases.BACKTEST_METHOD], dim=True)
        yield from table(("BACKTEST", "CURRENT", "ADVISED"), [*figures, method], width, (1, 2))
        yield ""
    if verdicts := list(map(Row, phrases.fit_rows(advice))):
        yield from table(("FIT", "CURRENT", "ADVISED"), verdicts, width)
        yield ""
    if advice.findings:
        yield from finding_lines(advice.findings, width)
        yield ""
    if advice.groups:
        header = printable(advice.groups[0].label), *(c.upper() for c in phrases.GROUP_COLUMNS)
        yield from table(header, map(Row, phrases.group_rows(advice)), width, range(1, 5))
        yield ""


def _answer(advice: Advice, width: int) -> Iterator[str]:
    yield from wrapped(phrases.describe_history(advice), width)
    yield from wrapped(phrases.describe_counts(advice), width)
    if advice.savings:
        yield from wrapped(phrases.describe_savings(advice.savings), width)


def _containers(recommendations: Sequence[Recommendation], width: int) -> Iterator[str]:
    """Yield the table of containers. If the last column has no room, it goes below its row."""
    rows = list(_rows(recommendations))
    if least_width(_HEADER, rows) <= width:
        return table(_HEADER, rows, width, range(1, 6))
    narrow = []
    for row in rows:
        narrow.append(Row(row.cells[:5], row.dim))
        narrow += (Row([f"    {_saving_sentence(cell)}"]) for cell in row.cells[5:] if cell != "-")
    return table(_HEADER[:5], narrow, width, range(1, 5))


def _saving_sentence(cell: str) -> str:
    by_verb = groupby(cell.split(", "), lambda part: "adds" if part[0] == "-" else "saves")
    words = (f"{verb} {' and '.join(p.lstrip('-') for p in parts)}" for verb, parts in by_verb)
    return f"It {' and '.join(words)}."


def _title(each: Recommendation) -> str:
    urgency = "" if each.risk == "low" else f", {each.risk} urgency"
    review = ", for review" * (each.change == "review")
    return f"{phrases.workload_title(each)} in {phrases.namespace_title(each)}{urgency}{review}"


def _rows(recommendations: Iterable[Recommendation]) -> Iterator[Row]:
    for title, members in groupby(recommendations, _title):
        yield Row([title])
        for each in members:
            role = "" if each.role == "app" else f" ({each.role})"
            cells = *phrases.size_cells(each), phrases.saving_cell(each)
            yield Row([f"  {each.container}{role}", *cells])
            if each.targets:
                yield Row([f"    HPA target: {phrases.target_cell(each)}"])
            yield from (Row([f"    {reason}"], dim=True) for reason in each.reasons)
