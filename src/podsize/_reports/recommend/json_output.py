"""Advice as JSON."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from podsize._model.objects.pod import Role
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import (
    Advice,
    AdviceGroup,
    Backtest,
    ChangeSafety,
    HeldValue,
    Recommendation,
    ReplicaAdvice,
    ReplicaField,
    Savings,
    Score,
    StrategyName,
    TotalScore,
    Urgency,
)
from podsize._model.values.amounts import CPU, MEMORY, format_amount, format_amounts
from podsize._reports.json_parts import (
    ContainerNameJson,
    FindingJson,
    HistoryJson,
    InEnvironmentJson,
    LocatedJson,
    Quantities,
    SizeJson,
    UncountedJson,
    VersionedJson,
    finding_json,
    in_cents,
    size_json,
    uncounted_json,
)
from podsize._reports.plan.fit_json import VerdictsJson, verdicts_json, worst_of
from podsize._reports.plan.json_output import (
    SumsJson,
    sums_json,
)
from podsize._reports.times import moment


class ScoreJson(TypedDict):
    """How one size fared in the second half of the history."""

    requests: Quantities
    cpuAboveRequest: float | None
    """The share of CPU demand that was above the request."""
    memoryOverrunDays: int | None
    """The days on which memory usage passed the request."""


class BacktestJson(TypedDict):
    """A container that is sized from the first half of its history, and scored on the second."""

    split: str
    """The time that parts the halves."""
    days: int
    """The days of the second half that have memory samples."""
    needed: Quantities
    """The second half's CPU p95 and memory peak."""
    current: ScoreJson | None
    """The score of the current size."""
    recommended: ScoreJson
    """The score of the size from the first half."""
    daysAboveLimit: int | None
    """The days on which usage passed the memory limit, or null with no limit."""


class TargetJson(TypedDict):
    """An HPA's target, moved so that it adds pods at the same usage."""

    autoscaler: str
    resource: str
    container: str | None
    """The container that it measures, or null for the whole pod."""
    current: int
    """The target, in percent."""
    recommended: int
    """The target, in percent."""


class HeldJson(TypedDict):
    """A value that is not what the strategy alone would make it, or that is for review."""

    resource: str
    value: HeldValue
    reason: str


class SavingJson(TypedDict):
    """The requests that are saved, over the pods that ran on average. An amount is negative if the
    advice needs more.
    """

    cpu: str
    memory: str
    money: float | None
    """Its price for a month, or null without `prices`."""


class RecommendationJson(ContainerNameJson, LocatedJson):
    """The advice for one container."""

    type: Role
    pods: int
    """The number of pods."""
    current: SizeJson | None
    """Its size now, as admitted, or null if that is not known."""
    recommended: SizeJson | None
    """Its advised size, as admitted, or null with no advice."""
    targets: list[TargetJson]
    """The HPA targets that move, so that pods are added at the same usage."""
    reasons: list[str]
    """Sentences that explain the advice, or why there is none."""
    risk: Urgency
    """The urgency, which is the risk of leaving it as it is."""
    change: ChangeSafety
    """Whether it can be applied without review. If not, `held` says why."""
    saving: SavingJson | None
    """What it saves, or null if the current size is not known."""
    held: list[HeldJson]
    """The values that were held back or raised."""
    backtest: BacktestJson | None
    """A size from the first half of the history, scored on the second. It is null with too
    little history."""


class TotalScoreJson(TypedDict):
    """The backtests of all containers. A figure is null if nothing was scored for it."""

    containers: int
    """The number of scored containers."""
    cpuReserved: float | None
    """The CPU requests, divided by what was needed."""
    cpuAboveRequestByCount: float | None
    """The mean of the containers' `cpuAboveRequest`."""
    cpuAboveRequestBySize: float | None
    """The share of all CPU demand that was above its request."""
    memoryReserved: float | None
    """The memory requests, divided by what was needed."""
    memoryOverrunByCount: float | None
    """The share of containers whose memory usage passed the request."""
    memoryOverrunBySize: float | None
    """The share with an overrun, where each container counts by its peak and its pods."""
    memoryOverrunDays: int
    """The sum of the containers' `memoryOverrunDays`."""


class TotalScoresJson(TypedDict):
    """The backtest's totals."""

    current: TotalScoreJson | None
    recommended: TotalScoreJson | None


class NodeCountsJson(TypedDict):
    """The number of nodes that the pods need. It is null if some pod has no place."""

    current: int | None
    """The number of nodes, or null if some pod has no place."""
    recommended: int | None
    """The number of nodes, or null if some pod has no place."""


class NodeCostJson(TypedDict):
    """The monthly price of those nodes."""

    current: float
    recommended: float


class SavingsJson(TypedDict):
    """What all advice saves, including the advice that is for review."""

    current: Quantities
    """The requests, over the pods that ran on average."""
    recommended: Quantities
    """The requests, over the pods that ran on average."""
    saved: Quantities
    """The difference, which is negative if the advice needs more."""
    monthly: float | None
    """Its price for a month, or null without `prices`."""
    currency: str | None
    nodes: NodeCountsJson | None
    """The nodes that are needed, or null if no nodes or pools are known."""
    nodeCost: NodeCostJson | None
    """Their price, or null unless each has one."""


class FitsJson(TypedDict):
    """Whether the workloads fit."""

    current: VerdictsJson
    recommended: VerdictsJson


class AdvisedEnvironmentJson(SumsJson):
    """One environment's part of the advice. Its totals are those of the current sizes."""

    savings: SavingsJson | None
    """What the advice saves, or null if no current size is known."""
    fit: FitsJson


class ReplicasJson(InEnvironmentJson):
    """Advice on a bound of an autoscaler."""

    namespace: str
    kind: str
    workload: str
    autoscaler: str
    field: ReplicaField
    current: int
    """The number of replicas."""
    recommended: int
    """The number of replicas."""
    change: Literal["review"]
    reason: str
    saving: SavingJson
    """What it saves at the current size. No total includes this."""


class GroupJson(TypedDict):
    """The workloads with one value of a label, over all environments."""

    label: str
    value: str | None
    """Its value, or null for the workloads without the label."""
    containers: int
    """The number of containers."""
    toResize: int
    """How many of them should change."""
    forReview: int
    """How many of them are for review."""
    savings: SavingsJson
    """What the advice for them saves."""


class RecommendJson(VersionedJson):
    """The output of `podsize recommend -o json`."""

    strategy: StrategyName
    history: HistoryJson | None
    """The time that the usage covers, or null with no usage."""
    recommendations: list[RecommendationJson]
    """One entry for each container, by urgency and then by saving."""
    replicas: list[ReplicasJson]
    groups: list[GroupJson]
    """The totals for each value of `--group-by`, over all environments."""
    backtest: TotalScoresJson
    """How the sizes would have fared."""
    savings: SavingsJson | None
    """What the advice saves, or null if no current size is known."""
    fit: FitsJson
    findings: list[FindingJson]
    """The findings about usage, those that the advice brings about, and every error of the plan."""
    uncounted: list[UncountedJson]
    """What the advice leaves out."""
    environments: list[AdvisedEnvironmentJson]
    """Each environment by itself. The list is empty with no path and no cluster."""


def recommend_json(advice: Advice, parts: Sequence[tuple[Advice, Analysis]] = ()) -> RecommendJson:
    """`parts` are the environments, each with its plan as it is now."""
    history: HistoryJson = {"start": moment(advice.start), "end": moment(advice.end)}
    return {
        "schemaVersion": 1,
        "strategy": advice.strategy,
        "history": history if advice.end else None,
        "recommendations": list(map(_recommendation, advice.recommendations)),
        "replicas": list(map(_replicas, advice.replicas)),
        "groups": list(map(_group, advice.groups)),
        "backtest": {
            "current": _total(advice.current_score),
            "recommended": _total(advice.recommended_score),
        },
        "savings": _savings(advice.savings) if advice.savings else None,
        "fit": worst_of([_fits(part) for part, _ in parts]) or _fits(advice),
        "findings": list(map(finding_json, advice.findings)),
        "uncounted": list(map(uncounted_json, advice.uncounted)),
        "environments": [
            {
                **sums_json(analysis),
                "savings": _savings(part.savings) if part.savings else None,
                "fit": _fits(part),
            }
            for part, analysis in parts
        ],
    }


def _fits(advice: Advice) -> FitsJson:
    return {
        "current": verdicts_json(advice.current_fit, advice.environment),
        "recommended": verdicts_json(advice.recommended_fit, advice.environment),
    }


def _recommendation(each: Recommendation) -> RecommendationJson:
    return {
        "namespace": each.namespace,
        "kind": each.kind,
        "workload": each.workload,
        "podSet": each.pod_set,
        "container": each.container,
        "type": each.role,
        "pods": each.pods,
        "current": size_json(each.current) if each.current else None,
        "recommended": size_json(each.recommended) if each.recommended else None,
        "targets": [
            {
                "autoscaler": move.autoscaler,
                "resource": move.resource,
                "container": move.container,
                "current": move.current,
                "recommended": move.recommended,
            }
            for move in each.targets
        ],
        "reasons": list(each.reasons),
        "risk": each.risk,
        "change": each.change,
        "saving": _saving(each.saving) if each.saving else None,
        "held": [{"resource": h.resource, "value": h.value, "reason": h.reason} for h in each.held],
        "backtest": _backtest(each.backtest) if each.backtest else None,
        "file": each.file,
        "line": each.line,
        "environment": each.environment,
    }


def _replicas(each: ReplicaAdvice) -> ReplicasJson:
    return {
        "namespace": each.namespace,
        "kind": each.kind,
        "workload": each.workload,
        "autoscaler": each.autoscaler,
        "field": each.field,
        "current": each.current,
        "recommended": each.recommended,
        "change": "review",
        "reason": each.reason,
        "saving": _saving(each.saving),
        "environment": each.environment,
    }


def _group(each: AdviceGroup) -> GroupJson:
    return {
        "label": each.label,
        "value": each.value,
        "containers": each.containers,
        "toResize": each.to_resize,
        "forReview": each.for_review,
        "savings": _savings(each.savings),
    }


def _backtest(test: Backtest) -> BacktestJson:
    return {
        "split": moment(test.split),
        "days": test.days,
        "needed": format_amounts(test.needed),
        "current": _score(test.current) if test.current else None,
        "recommended": _score(test.recommended),
        "daysAboveLimit": test.days_above_limit,
    }


def _share(value: float | None) -> float | None:
    return None if value is None else round(value, 5)


def _score(score: Score) -> ScoreJson:
    return {
        "requests": format_amounts(score.requests),
        "cpuAboveRequest": _share(score.cpu_above),
        "memoryOverrunDays": score.overrun_days,
    }


def _total(total: TotalScore | None) -> TotalScoreJson | None:
    if total is None:
        return None
    return {
        "containers": total.containers,
        "cpuReserved": _share(total.cpu_reserved),
        "cpuAboveRequestByCount": _share(total.cpu_above_by_count),
        "cpuAboveRequestBySize": _share(total.cpu_above),
        "memoryReserved": _share(total.memory_reserved),
        "memoryOverrunByCount": _share(total.overrun_by_count),
        "memoryOverrunBySize": _share(total.overrun_by_size),
        "memoryOverrunDays": total.overrun_days,
    }


def _money(savings: Savings) -> float | None:
    return None if savings.monthly is None else in_cents(savings.monthly)


def _saving(saving: Savings) -> SavingJson:
    cpu, memory = (format_amount(resource, saving.saved(resource)) for resource in (CPU, MEMORY))
    return {"cpu": cpu, "memory": memory, "money": _money(saving)}


def _savings(savings: Savings) -> SavingsJson:
    nodes, cost = savings.nodes, [*map(in_cents, savings.node_cost or ())]
    return {
        "current": format_amounts(savings.current),
        "recommended": format_amounts(savings.recommended),
        "saved": format_amounts(
            {resource: savings.saved(resource) for resource in savings.current}
        ),
        "monthly": _money(savings),
        "currency": savings.currency,
        "nodes": {"current": nodes[0], "recommended": nodes[1]} if nodes else None,
        "nodeCost": {"current": cost[0], "recommended": cost[1]} if cost else None,
    }
