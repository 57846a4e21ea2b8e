"""A comparison as JSON. The types below are the contract, and its JSON Schema is made from them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NotRequired, TypedDict

from podsize._model.policy.spec import Prices
from podsize._model.results.comparison import (
    Comparison,
    QueueChange,
    QuotaChange,
    TotalsChange,
    VerdictChange,
    WorkloadChange,
)
from podsize._model.results.fit import CheckName, CheckOutcome
from podsize._model.results.totals import summed
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.checks.queues import (
    QueueFiguresJson,
    QueuePlaceJson,
    figures_json,
    place_json,
)
from podsize._reports.environments import UncountedJson, uncounted_json
from podsize._reports.plan.json_output import FindingJson, TotalJson, finding_json, totals_json


class CostJson(TypedDict):
    old: float
    new: float


class TotalsChangeJson(TypedDict):
    old: dict[Scenario, TotalJson]
    new: dict[Scenario, TotalJson]
    monthly: dict[Scenario, CostJson] | None


class FieldChangeJson(TypedDict):
    podSet: str | None
    container: str | None
    field: str
    old: str | None
    new: str | None


class WorkloadChangeJson(TotalsChangeJson):
    kind: str
    namespace: str
    name: str
    status: Literal["added", "removed", "changed"]
    environment: str | None
    changes: list[FieldChangeJson]


class ValueChangeJson(TypedDict):
    field: str
    old: str | None
    new: str | None


class QuotaChangeJson(TypedDict):
    kind: str
    namespace: str | None
    name: str
    status: Literal["added", "removed", "changed"]
    environment: str | None
    changes: list[ValueChangeJson]


class UncountedValueJson(ValueChangeJson):
    source: str | None


class UncountedChangeJson(UncountedJson):
    changed: bool
    changes: list[UncountedValueJson]


class VerdictChangeJson(TypedDict):
    check: CheckName
    namespace: str | None
    scenario: Scenario
    old: CheckOutcome | None
    new: CheckOutcome | None
    environment: str | None
    kind: NotRequired[str]
    name: NotRequired[str]


class QueueChangeJson(QueuePlaceJson):
    old: QueueFiguresJson | None
    new: QueueFiguresJson | None
    environment: str | None


class EnvironmentChangeJson(TypedDict):
    name: str | None
    status: Literal["added", "removed", "changed", "unchanged"]
    namespaces: dict[str, TotalsChangeJson]
    totals: TotalsChangeJson


class FindingsChangeJson(TypedDict):
    new: list[FindingJson]
    fixed: list[FindingJson]


class DiffJson(TypedDict):
    schemaVersion: Literal[1]
    workloads: list[WorkloadChangeJson]
    namespaces: dict[str, TotalsChangeJson]
    totals: TotalsChangeJson
    currency: str | None
    verdicts: list[VerdictChangeJson]
    queueUsage: list[QueueChangeJson]
    findings: FindingsChangeJson
    quotas: list[QuotaChangeJson]
    uncounted: list[UncountedChangeJson]
    environments: list[EnvironmentChangeJson]


def diff_json(comparisons: Sequence[Comparison]) -> DiffJson:
    prices = comparisons[0].prices
    names = sorted({name for each in comparisons for name in each.namespaces})
    return {
        "schemaVersion": 1,
        "workloads": [
            _workload(w, prices, c.environment) for c in comparisons for w in c.workloads
        ],
        "namespaces": {
            name: _totals(
                _sum([c.namespaces[name] for c in comparisons if name in c.namespaces]), prices
            )
            for name in names
        },
        "totals": _totals(_sum([each.overall for each in comparisons]), prices),
        "currency": prices.currency if prices else None,
        "verdicts": [_verdict(v, c.environment) for c in comparisons for v in c.verdicts],
        "queueUsage": [_queue(q, c.environment) for c in comparisons for q in c.queues],
        "findings": {
            "new": [finding_json(f) for each in comparisons for f in each.new_findings],
            "fixed": [finding_json(f) for each in comparisons for f in each.fixed_findings],
        },
        "quotas": [_quota(quota, c.environment) for c in comparisons for quota in c.quotas],
        "uncounted": [entry for each in comparisons for entry in _uncounted(each)],
        "environments": [
            {
                "name": each.environment,
                "status": each.status or ("changed" if each.has_changes else "unchanged"),
                "namespaces": {name: _totals(t, prices) for name, t in each.namespaces.items()},
                "totals": _totals(each.overall, prices),
            }
            for each in comparisons
            if each.environment or not comparisons[1:]
        ],
    }


def _sum(changes: Sequence[TotalsChange]) -> TotalsChange:
    return TotalsChange(summed([c.old for c in changes]), summed([c.new for c in changes]))


def _quota(change: QuotaChange, environment: str | None) -> QuotaChangeJson:
    return {
        "kind": change.key.kind,
        "namespace": change.key.namespace or None,
        "name": change.key.name,
        "status": change.status,
        "environment": environment,
        "changes": [{"field": v.field, "old": v.old, "new": v.new} for v in change.values],
    }


def _uncounted(comparison: Comparison) -> Iterator[UncountedChangeJson]:
    values = {change.entry: change.values for change in comparison.unseen}
    for entry in comparison.uncounted:
        yield {
            **uncounted_json(entry),
            "changed": entry in values,
            "changes": [
                {"field": field, "old": old, "new": new, "source": source}
                for field, old, new, source in values.get(entry, ())
            ],
        }


def _verdict(change: VerdictChange, environment: str | None) -> VerdictChangeJson:
    result: VerdictChangeJson = {
        "check": change.check.name,
        "namespace": change.scope.namespace,
        "scenario": change.scenario,
        "old": change.old,
        "new": change.new,
        "environment": environment,
    }
    key = change.scope.workload
    return {**result, "kind": key.kind, "name": key.name} if key else result


def _queue(change: QueueChange, environment: str | None) -> QueueChangeJson:
    old, new = (figures_json(side) if side else None for side in change)
    return {**place_json(change.either), "old": old, "new": new, "environment": environment}


def _totals(change: TotalsChange, prices: Prices | None) -> TotalsChangeJson:
    monthly: dict[Scenario, CostJson] = {}
    for scenario in SCENARIOS:
        if prices:
            old, new = (
                prices.monthly(side[scenario].requests) for side in (change.old, change.new)
            )
            monthly[scenario] = {"old": _cents(old), "new": _cents(new)}
    return {
        "old": totals_json(change.old),
        "new": totals_json(change.new),
        "monthly": monthly or None,
    }


def _cents(amount: Fraction) -> float:
    return float(round(min(amount, Fraction(10**300)), 2))


def _workload(
    change: WorkloadChange, prices: Prices | None, environment: str | None
) -> WorkloadChangeJson:
    return {
        "kind": change.key.kind,
        "namespace": change.key.namespace,
        "name": change.key.name,
        "status": change.status,
        "environment": environment,
        "changes": [
            {"podSet": pod_set, "container": container, "field": field, "old": old, "new": new}
            for pod_set, container, field, old, new in change.fields
        ],
        **_totals(change, prices),
    }
