"""The checks' details for the terminal."""

from collections.abc import Iterator, Sequence

from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import GangStart
from podsize._reports.checks.views import view_of
from podsize._reports.text import Row, table


def lead_lines(analysis: Analysis, width: int) -> Iterator[str]:
    for check in analysis.fit.checks:
        yield from view_of(check).lead_lines(check, analysis.findings, width)


def fit_lines(analysis: Analysis, width: int, *, explain: bool) -> Iterator[str]:
    for check in analysis.fit.checks:
        yield from view_of(check).lines(check, width, explain)
    if analysis.fit.gangs:
        yield from _gangs(analysis.fit.gangs, width)


def _gangs(gangs: Sequence[GangStart], width: int) -> Iterator[str]:
    rows = (Row([str(gang.workload), str(gang.min_member), gang.verdict]) for gang in gangs)
    yield from table(("GANG", "MINIMUM", "START"), rows, width, [1])
    yield ""
