"""The `fit` part of a plan's JSON. The details are present only where there are any."""

from typing import NotRequired, TypedDict, cast

from podsize._model.results.fit import Fit, NodeCheck, QuotaCheck, Verdict
from podsize._model.values.scenarios import Scenario
from podsize._reports.checks.nodes import PoolJson
from podsize._reports.checks.quota import QuotaJson
from podsize._reports.checks.views import VIEWS


class GangStartJson(TypedDict):
    kind: str
    namespace: str
    name: str
    verdict: Verdict


class VerdictsJson(TypedDict):
    quota: dict[Scenario, Verdict] | None
    nodes: dict[Scenario, Verdict] | None


class FitJson(VerdictsJson):
    quotas: NotRequired[list[QuotaJson]]
    pools: NotRequired[list[PoolJson]]
    gangs: NotRequired[list[GangStartJson]]


def verdicts_json(fit: Fit) -> VerdictsJson:
    """The keys that are always there, null for a check that did not run."""
    return {
        "quota": dict(quota.verdicts) if (quota := fit.find(QuotaCheck)) else None,
        "nodes": dict(nodes.verdicts) if (nodes := fit.find(NodeCheck)) else None,
    }


def fit_json(fit: Fit) -> FitJson:
    details = (VIEWS[check.name].json(check).items() for check in fit.checks)
    result = cast(FitJson, {**verdicts_json(fit), **{k: v for each in details for k, v in each}})
    if fit.gangs:
        keys = ((gang.workload, gang.verdict) for gang in fit.gangs)
        result["gangs"] = [
            {"kind": key.kind, "namespace": key.namespace, "name": key.name, "verdict": verdict}
            for key, verdict in keys
        ]
    return result
