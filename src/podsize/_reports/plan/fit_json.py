"""The `fit` part of a plan's JSON. The details are present only where there are any."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from podsize._model.results.fit import Fit, NodeCheck, QuotaCheck, RehearsalCheck, Verdict
from podsize._model.values.scenarios import Scenario
from podsize._reports.checks.nodes import PoolJson
from podsize._reports.checks.queues import QueuedJson, QueueUseJson
from podsize._reports.checks.quota import QuotaJson
from podsize._reports.checks.rehearsal import RehearsalJson, rehearsal_json
from podsize._reports.checks.views import view_of

_BEST_FIRST = ("fits", "completes", "unknown", "may-stall", "does-not-fit", "stalls")


class GangStartJson(TypedDict):
    kind: str
    namespace: str
    name: str
    verdict: Verdict


class VerdictsJson(TypedDict):
    quota: dict[Scenario, Verdict] | None
    nodes: dict[Scenario, Verdict] | None
    rehearsal: RehearsalJson | None


class FitJson(VerdictsJson):
    queues: list[QueuedJson]
    queueUsage: NotRequired[list[QueueUseJson]]
    quotas: NotRequired[list[QuotaJson]]
    pools: NotRequired[list[PoolJson]]
    gangs: NotRequired[list[GangStartJson]]


def verdicts_json(fit: Fit) -> VerdictsJson:
    """The keys that are always there, null for a check that did not run."""
    return {
        "quota": dict(quota.verdicts) if (quota := fit.find(QuotaCheck)) else None,
        "nodes": dict(nodes.verdicts) if (nodes := fit.find(NodeCheck)) else None,
        "rehearsal": rehearsal_json(each) if (each := fit.find(RehearsalCheck)) else None,
    }


def fit_json(fit: Fit) -> FitJson:
    details = (view_of(check).json(check).items() for check in fit.checks)
    always = {**verdicts_json(fit), "queues": []}
    result = cast(FitJson, always | {key: value for each in details for key, value in each})
    if fit.gangs:
        keys = ((gang.workload, gang.verdict) for gang in fit.gangs)
        result["gangs"] = [
            {"kind": key.kind, "namespace": key.namespace, "name": key.name, "verdict": verdict}
            for key, verdict in keys
        ]
    return result


def worst_of(parts: Sequence[Any]) -> Any:
    """The same part of several environments' `fit`: lists joined, and the worst of each verdict."""
    present = [part for part in parts if part is not None]
    if len(present) < 2:
        return present[0] if present else None
    if isinstance(present[0], list):
        return [item for part in present for item in part]
    if isinstance(present[0], str):
        return max(present, key=_BEST_FIRST.index)
    if "outcome" in present[0]:
        worst = max(present, key=lambda part: _BEST_FIRST.index(part["outcome"]))
        lists = (key for key, value in worst.items() if isinstance(value, list))
        return {**worst, **{key: worst_of([part.get(key) for part in present]) for key in lists}}
    keys = dict.fromkeys(key for part in present for key in part)
    return {key: worst_of([part.get(key) for part in present]) for key in keys}
