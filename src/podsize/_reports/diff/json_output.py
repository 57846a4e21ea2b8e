"""A comparison as JSON. The types below are the contract, and its JSON Schema is made from them."""

from fractions import Fraction
from typing import Literal, TypedDict

from podsize._model.policy.spec import Prices
from podsize._model.results.comparison import (
    Comparison,
    TotalsChange,
    VerdictChange,
    WorkloadChange,
)
from podsize._model.results.fit import CheckName, CheckOutcome
from podsize._model.values.scenarios import SCENARIOS, Scenario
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
    changes: list[FieldChangeJson]


class VerdictChangeJson(TypedDict):
    check: CheckName
    namespace: str | None
    scenario: Scenario
    old: CheckOutcome | None
    new: CheckOutcome | None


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
    findings: FindingsChangeJson


def diff_json(comparison: Comparison) -> DiffJson:
    prices = comparison.prices
    return {
        "schemaVersion": 1,
        "workloads": [_workload(change, prices) for change in comparison.workloads],
        "namespaces": {name: _totals(each, prices) for name, each in comparison.namespaces.items()},
        "totals": _totals(comparison.overall, prices),
        "currency": prices.currency if prices else None,
        "verdicts": [_verdict(change) for change in comparison.verdicts],
        "findings": {
            "new": [finding_json(finding) for finding in comparison.new_findings],
            "fixed": [finding_json(finding) for finding in comparison.fixed_findings],
        },
    }


def _verdict(change: VerdictChange) -> VerdictChangeJson:
    return {
        "check": change.check.name,
        "namespace": change.scope.namespace,
        "scenario": change.scenario,
        "old": change.old,
        "new": change.new,
    }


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


def _workload(change: WorkloadChange, prices: Prices | None) -> WorkloadChangeJson:
    return {
        "kind": change.key.kind,
        "namespace": change.key.namespace,
        "name": change.key.name,
        "status": change.status,
        "changes": [
            {"podSet": pod_set, "container": container, "field": field, "old": old, "new": new}
            for pod_set, container, field, old, new in change.fields
        ],
        **_totals(change, prices),
    }
