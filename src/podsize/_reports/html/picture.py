"""The figures of the picture that opens the HTML plan. A large input gets no more rows."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from podsize._model.results.analysis import Analysis, PlannedWorkload, by_namespace
from podsize._model.results.totals import totals_of
from podsize._model.values.amounts import CPU, MEMORY, Amounts, weighted_sum
from podsize._reports.checks.view import Gauge
from podsize._reports.checks.views import view_of

_MOST_ROWS = 8
_MOST_PARTS = 6
_MOST_GAUGES = 6


class Portion(NamedTuple):
    """What an environment, a namespace or a workload requests as declared."""

    name: str
    requests: Amounts
    level: str
    parts: Sequence["Portion"] = ()
    is_rest: bool = False
    """Whether it stands for all those that are too small to show."""

    @property
    def labels(self) -> list[str]:
        """Name the parts without the start that they share, as a bar has little room."""
        names = [part.name.split("-") for part in self.parts if not part.is_rest]
        columns = zip(*(words[:-1] for words in names), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1 < len(words), columns)))
        return [p.name if p.is_rest else p.name.split("-", shared)[-1] for p in self.parts]


class Breakdown(NamedTuple):
    caption: str
    rows: Sequence[Portion]
    total: Amounts
    largest: Amounts
    """The amounts that fill a row's bar."""


def breakdown(analyses: Sequence[Analysis]) -> Breakdown | None:
    """Make a row of each member of the first level that has several. It needs some request."""
    whole = _joined("", "", [_environment(each) for each in analyses if each.workloads])
    if not any(whole.requests.get(resource) for resource in (CPU, MEMORY)):
        return None
    rows = [
        row._replace(parts=_largest(_members(row), _MOST_PARTS, whole.requests))
        for row in _largest(_members(whole), _MOST_ROWS, whole.requests)
    ]
    levels = dict.fromkeys(part.level for row in rows for part in row.parts)
    caption = f"by {rows[0].level}" + f", then {' or '.join(levels)}" * bool(levels)
    largest = {r: max(row.requests.get(r, 0) for row in rows) for r in (CPU, MEMORY)}
    return Breakdown(caption, rows, whole.requests, largest)


def _environment(analysis: Analysis) -> Portion:
    namespaces = [_namespace(*each) for each in by_namespace(analysis.workloads).items()]
    return _joined(analysis.environment or "", "environment", namespaces)


def _namespace(name: str, workloads: Sequence[PlannedWorkload]) -> Portion:
    """Hooks of different phases never run together, so the parts may add up to more."""
    parts = [
        Portion(
            workload.key.name,
            weighted_sum((each.requests, each.counts.declared) for each in workload.pod_sets),
            "workload",
        )
        for workload in workloads
    ]
    return Portion(name, totals_of(workloads)["declared"].requests, "namespace", parts)


def _joined(name: str, level: str, parts: Sequence[Portion]) -> Portion:
    return Portion(name, weighted_sum((part.requests, 1) for part in parts), level, parts)


def _members(portion: Portion) -> Sequence[Portion]:
    while len(portion.parts) == 1 and portion.parts[0].parts:
        portion = portion.parts[0]
    return portion.parts


def _largest(portions: Sequence[Portion], most: int, total: Amounts) -> list[Portion]:
    def share(portion: Portion) -> float:
        return max(portion.requests.get(r, 0) / (total.get(r) or 1) for r in (CPU, MEMORY))

    ranked = sorted(portions, key=share, reverse=True)
    if len(ranked) <= most:
        return ranked
    rest, level = ranked[most - 1 :], ranked[0].level
    others = _joined(f"{len(rest):,} more {level}s", level, rest)
    return [*ranked[: most - 1], others._replace(parts=(), is_rest=True)]


def gauges(analyses: Sequence[Analysis]) -> tuple[list[Gauge], int]:
    """Return the fullest few, and how many there are."""
    found = [
        gauge._replace(environment=analysis.environment)
        for analysis in analyses
        for check in analysis.fit.checks
        for alike in view_of(check).gauges(check)
        for gauge in _fullest(alike)[:2]
    ]
    return _fullest(found)[:_MOST_GAUGES], len(found)


def _fullest(found: Iterable[Gauge]) -> list[Gauge]:
    """Put first what is too full already, and then what gets fullest."""

    def fullness(gauge: Gauge) -> tuple[bool, float]:
        is_over = gauge.others + gauge.needed.declared > gauge.whole
        return is_over, (gauge.others + max(gauge.needed)) / (gauge.whole or 1e-9)

    used = (each for each in found if each.others or any(each.needed))
    return sorted(used, key=fullness, reverse=True)
