"""Advice for the terminal: containers by rank, the backtest, then findings and savings."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from podsize._model.results.recommendation import Advice, Recommendation
from podsize._reports.recommend import phrases
from podsize._reports.text import Row, finding_lines, table, wrapped

_HEADER = ("CONTAINER", "CPU", "LIMIT", "MEMORY", "LIMIT", "SAVES")


def advice_lines(advice: Advice, width: int) -> Iterator[str]:
    if advice.recommendations:
        yield from table(_HEADER, _rows(advice.recommendations), width, range(1, 6))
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
    yield from wrapped(phrases.describe_history(advice), width)
    yield from wrapped(phrases.describe_counts(advice), width)
    if advice.savings:
        yield from wrapped(phrases.describe_savings(advice.savings), width)


def _title(each: Recommendation) -> str:
    risk = "" if each.risk == "low" else f", {each.risk} risk"
    return f"{phrases.workload_title(each)} in {each.namespace}{risk}"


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
