"""Advice as JSON. The types below are the contract, and its JSON Schema is made from them."""

from collections.abc import Iterable
from typing import Literal, TypedDict

from podsize._model.objects.pod import Resources, Role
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
from podsize._reports.environments import UncountedJson, uncounted_json
from podsize._reports.plan.fit_json import VerdictsJson, verdicts_json
from podsize._reports.plan.json_output import (
    FindingJson,
    Quantities,
    SumsJson,
    finding_json,
    sums_json,
)
from podsize._reports.recommend.phrases import moment


class SizeJson(TypedDict):
    requests: Quantities
    limits: Quantities


class ScoreJson(TypedDict):
    requests: Quantities
    cpuAboveRequest: float | None
    memoryOverrunDays: int | None


class BacktestJson(TypedDict):
    split: str
    days: int
    needed: Quantities
    current: ScoreJson | None
    recommended: ScoreJson
    daysAboveLimit: int | None


class TargetJson(TypedDict):
    autoscaler: str
    resource: str
    container: str | None
    current: int
    recommended: int


class HeldJson(TypedDict):
    resource: str
    value: HeldValue
    reason: str


class SavingJson(TypedDict):
    cpu: str
    memory: str
    money: float | None


class RecommendationJson(TypedDict):
    namespace: str
    kind: str | None
    workload: str
    podSet: str
    container: str
    type: Role
    pods: int
    current: SizeJson | None
    recommended: SizeJson | None
    targets: list[TargetJson]
    reasons: list[str]
    risk: Urgency
    change: ChangeSafety
    saving: SavingJson | None
    held: list[HeldJson]
    backtest: BacktestJson | None
    file: str | None
    line: int | None
    environment: str | None


class TotalScoreJson(TypedDict):
    containers: int
    cpuReserved: float | None
    cpuAboveRequestByCount: float | None
    cpuAboveRequestBySize: float | None
    memoryReserved: float | None
    memoryOverrunByCount: float | None
    memoryOverrunBySize: float | None
    memoryOverrunDays: int


class TotalScoresJson(TypedDict):
    current: TotalScoreJson | None
    recommended: TotalScoreJson | None


class NodeCountsJson(TypedDict):
    current: int | None
    recommended: int | None


class NodeCostJson(TypedDict):
    current: float
    recommended: float


class SavingsJson(TypedDict):
    current: Quantities
    recommended: Quantities
    saved: Quantities
    monthly: float | None
    currency: str | None
    nodes: NodeCountsJson | None
    nodeCost: NodeCostJson | None


class FitsJson(TypedDict):
    current: VerdictsJson
    recommended: VerdictsJson


class HistoryJson(TypedDict):
    start: str
    end: str


class AdvisedEnvironmentJson(SumsJson):
    name: str | None
    savings: SavingsJson | None
    fit: FitsJson


class ReplicasJson(TypedDict):
    namespace: str
    kind: str
    workload: str
    autoscaler: str
    field: ReplicaField
    current: int
    recommended: int
    change: Literal["review"]
    reason: str
    saving: SavingJson
    environment: str | None


class GroupJson(TypedDict):
    label: str
    value: str | None
    containers: int
    toResize: int
    forReview: int
    savings: SavingsJson


class RecommendJson(TypedDict):
    schemaVersion: Literal[1]
    strategy: StrategyName
    history: HistoryJson | None
    recommendations: list[RecommendationJson]
    replicas: list[ReplicasJson]
    groups: list[GroupJson]
    backtest: TotalScoresJson
    savings: SavingsJson | None
    fit: FitsJson
    findings: list[FindingJson]
    uncounted: list[UncountedJson]
    environments: list[AdvisedEnvironmentJson]


def recommend_json(advice: Advice, parts: Iterable[tuple[Advice, Analysis]] = ()) -> RecommendJson:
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
        "fit": _fits(advice),
        "findings": list(map(finding_json, advice.findings)),
        "uncounted": list(map(uncounted_json, advice.uncounted)),
        "environments": [
            {
                "name": part.environment,
                **sums_json(analysis),
                "savings": _savings(part.savings) if part.savings else None,
                "fit": _fits(part),
            }
            for part, analysis in parts
        ],
    }


def _fits(advice: Advice) -> FitsJson:
    return {
        "current": verdicts_json(advice.current_fit),
        "recommended": verdicts_json(advice.recommended_fit),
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


def size_json(size: Resources) -> SizeJson:
    return {"requests": format_amounts(size.requests), "limits": format_amounts(size.limits)}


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
    return None if savings.monthly is None else float(round(savings.monthly, 2))


def _saving(saving: Savings) -> SavingJson:
    cpu, memory = (format_amount(resource, saving.saved(resource)) for resource in (CPU, MEMORY))
    return {"cpu": cpu, "memory": memory, "money": _money(saving)}


def _savings(savings: Savings) -> SavingsJson:
    nodes, cost = savings.nodes, [float(round(each, 2)) for each in savings.node_cost or ()]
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
