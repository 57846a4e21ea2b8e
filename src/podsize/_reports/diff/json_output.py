"""A comparison as JSON."""

from collections.abc import Iterator, Sequence
from typing import Literal, NotRequired, TypedDict

from podsize._model.policy.spec import Prices
from podsize._model.results.comparison import (
    Comparison,
    QueueChange,
    QuotaChange,
    Status,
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
from podsize._reports.environments import by_name
from podsize._reports.json_parts import (
    AnyScopeJson,
    FindingJson,
    InEnvironmentJson,
    NamespacedJson,
    TotalJson,
    UncountedJson,
    VersionedJson,
    any_scope_json,
    finding_json,
    in_cents,
    key_json,
    totals_json,
    uncounted_json,
)


class CostJson(TypedDict):
    """The monthly price of the requests."""

    old: float
    new: float


class TotalsChangeJson(TypedDict):
    """The totals on both sides."""

    old: dict[Scenario, TotalJson]
    new: dict[Scenario, TotalJson]
    monthly: dict[Scenario, CostJson] | None
    """Their price, or null if the policy has no `prices`."""


class ValueChangeJson(TypedDict):
    """A changed value."""

    field: str
    """The value's path, such as `count.max` or `requests.cpu`."""
    old: str | None
    """The value, or null if that side has none."""
    new: str | None
    """The value, or null if that side has none."""


class ObjectChangeJson(InEnvironmentJson):
    status: Status


class FieldChangeJson(ValueChangeJson):
    """A changed value of a workload. Its `field` is named as in a plan, such as `count.max` or
    `requests.cpu`.
    """

    podSet: str | None
    """The pod set, or null for a value of the whole workload."""
    container: str | None
    """The container, or null for a value of the pod set or the workload."""


class WorkloadChangeJson(ObjectChangeJson, NamespacedJson, TotalsChangeJson):
    """A workload that differs."""

    changes: list[FieldChangeJson]


class QuotaChangeJson(ObjectChangeJson, AnyScopeJson):
    """A quota, a LimitRange or a queue that differs."""

    changes: list[ValueChangeJson]


class UncountedValueJson(ValueChangeJson):
    """A changed size or count in something that is not counted."""

    source: str | None
    """The file or the entry of `valuesFrom` that holds it, or null if the object does."""


class UncountedChangeJson(UncountedJson):
    """Something that one side or both could not count."""

    changed: bool
    """Whether its inputs are known to differ."""
    changes: list[UncountedValueJson]
    """The sizes and counts that differ in them."""


class VerdictChangeJson(InEnvironmentJson):
    """An answer of a check that differs."""

    check: CheckName
    namespace: str | None
    """The namespace that is judged, or null for the whole environment."""
    scenario: Scenario
    old: CheckOutcome | None
    """The answer, or null if that side has none."""
    new: CheckOutcome | None
    """The answer, or null if that side has none."""
    kind: NotRequired[str]
    """The workload, if a queue judges one."""
    name: NotRequired[str]
    """The workload, if a queue judges one."""


class QueueChangeJson(QueuePlaceJson):
    """A resource in a queue whose use differs."""

    old: QueueFiguresJson | None
    new: QueueFiguresJson | None


class EnvironmentChangeJson(TypedDict):
    """One environment's part of a diff."""

    name: str | None
    status: Literal["added", "removed", "changed", "unchanged"]
    namespaces: dict[str, TotalsChangeJson]
    """The totals of each namespace that differs."""
    totals: TotalsChangeJson


class FindingsChangeJson(TypedDict):
    """The findings that only one side has."""

    new: list[FindingJson]
    """The findings that the change brings."""
    fixed: list[FindingJson]
    """The findings that it ends."""


class DiffJson(VersionedJson):
    """The output of `podsize diff -o json`. With `--live`, the old side is the cluster: `added`
    means that only Git has an object, and `removed` that only the cluster has it.
    """

    workloads: list[WorkloadChangeJson]
    namespaces: dict[str, TotalsChangeJson]
    """The totals of each namespace that differs."""
    totals: TotalsChangeJson
    currency: str | None
    verdicts: list[VerdictChangeJson]
    queueUsage: list[QueueChangeJson]
    """The queues whose use differs."""
    findings: FindingsChangeJson
    quotas: list[QuotaChangeJson]
    """The quotas, LimitRanges and queues that differ."""
    uncounted: list[UncountedChangeJson]
    """What the totals leave out."""
    environments: list[EnvironmentChangeJson]
    """Each environment by itself. Beside named ones, one without a name is left out."""


def diff_json(comparisons: Sequence[Comparison]) -> DiffJson:
    prices = comparisons[0].prices
    namespaces = by_name(each.namespaces for each in comparisons)
    return {
        "schemaVersion": 1,
        "workloads": [
            _workload(w, prices, c.environment) for c in comparisons for w in c.workloads
        ],
        "namespaces": {name: _totals(_sum(own), prices) for name, own in namespaces.items()},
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
        **any_scope_json(change.key),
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
    return {**place_json(change.either, environment), "old": old, "new": new}


def _totals(change: TotalsChange, prices: Prices | None) -> TotalsChangeJson:
    monthly: dict[Scenario, CostJson] = {}
    for scenario in SCENARIOS:
        if prices:
            old, new = (
                prices.monthly(side[scenario].requests) for side in (change.old, change.new)
            )
            monthly[scenario] = {"old": in_cents(old), "new": in_cents(new)}
    return {
        "old": totals_json(change.old),
        "new": totals_json(change.new),
        "monthly": monthly or None,
    }


def _workload(
    change: WorkloadChange, prices: Prices | None, environment: str | None
) -> WorkloadChangeJson:
    return {
        **key_json(change.key),
        "status": change.status,
        "environment": environment,
        "changes": [
            {"podSet": pod_set, "container": container, "field": field, "old": old, "new": new}
            for pod_set, container, field, old, new in change.fields
        ],
        **_totals(change, prices),
    }
