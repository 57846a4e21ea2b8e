"""Advice as CSV: one row a container, in cores and bytes."""

from collections.abc import Iterator

from podsize._model.objects.pod import SIDES
from podsize._model.results.recommendation import Advice, Recommendation
from podsize._model.values.amounts import CPU, MEMORY
from podsize._reports.json_parts import in_cents
from podsize._reports.recommend.phrases import target_cell
from podsize._reports.spreadsheet import Cell, base_units, csv_text

_SIZES = ("current", "recommended")
_HEADER = (
    *("namespace", "kind", "workload", "podSet", "container", "pods"),
    *(f"{size}.{side}.{r}" for size in _SIZES for r in (CPU, MEMORY) for side in SIDES),
    *(f"{size}.{name}" for size in _SIZES for name in ("cpuAboveRequest", "memoryOverrunDays")),
    *("reasons", "risk", "saving.cpu", "saving.memory", "saving.money", "targets", "held"),
    "change",
)


def recommend_csv(advice: Advice) -> str:
    named = ["environment"] * any(each.environment for each in advice.recommendations)
    return csv_text([*_HEADER, *named], (list(_cells(each)) for each in advice.recommendations))


def _cells(each: Recommendation) -> Iterator[Cell]:
    yield from (each.namespace, each.kind, each.workload, each.pod_set, each.container, each.pods)
    for size in (each.current, each.recommended):
        for resource in (CPU, MEMORY):
            yield from (base_units(size.side(s).get(resource)) if size else None for s in SIDES)
    test = each.backtest
    for score in (test.current, test.recommended) if test else (None, None):
        yield None if not score or score.cpu_above is None else round(score.cpu_above, 4)
        yield score.overrun_days if score else None
    yield " ".join(each.reasons)
    yield each.risk
    saving = each.saving
    yield from (base_units(saving.saved(r)) if saving else None for r in (CPU, MEMORY))
    yield in_cents(saving.monthly) if saving and saving.monthly is not None else None
    yield target_cell(each) if each.targets else None
    yield " ".join(held.reason for held in each.held)
    yield each.change
    yield from filter(None, [each.environment])
