"""The `fit` part of a plan's JSON. The details are present only where there are any."""

from typing import NotRequired, TypedDict

from podsize._model.results.fit import Fit, PoolUse, QuotaFit, QuotaUse, Verdict
from podsize._model.values.amounts import format_amount, format_amounts
from podsize._model.values.scenarios import SCENARIOS, Scenario


class QuotaKeyJson(TypedDict):
    hard: str
    others: str
    available: str
    needed: dict[Scenario, str]
    shortBy: dict[Scenario, str]


class QuotaJson(TypedDict):
    namespace: str
    name: str
    verdicts: dict[Scenario, Verdict]
    keys: dict[str, QuotaKeyJson]


class PoolJson(TypedDict):
    name: str
    allocatable: dict[str, str]
    min: int
    max: int | None
    needed: dict[Scenario, int]


class GangStartJson(TypedDict):
    kind: str
    namespace: str
    name: str
    verdict: Verdict


class FitJson(TypedDict):
    quota: dict[Scenario, Verdict] | None
    nodes: dict[Scenario, Verdict] | None
    quotas: NotRequired[list[QuotaJson]]
    pools: NotRequired[list[PoolJson]]
    gangs: NotRequired[list[GangStartJson]]


def fit_json(fit: Fit) -> FitJson:
    result: FitJson = {
        "quota": dict(fit.quota) if fit.quota else None,
        "nodes": dict(fit.nodes) if fit.nodes else None,
    }
    if fit.quotas:
        result["quotas"] = [_quota(quota) for quota in fit.quotas]
    if fit.pools:
        result["pools"] = [_pool(pool) for pool in fit.pools]
    if fit.gangs:
        keys = ((gang.workload, gang.verdict) for gang in fit.gangs)
        result["gangs"] = [
            {"kind": key.kind, "namespace": key.namespace, "name": key.name, "verdict": verdict}
            for key, verdict in keys
        ]
    return result


def _quota(quota: QuotaFit) -> QuotaJson:
    return {
        "namespace": quota.namespace,
        "name": quota.name,
        "verdicts": dict(quota.verdicts),
        "keys": {use.key: _key(use) for use in quota.uses},
    }


def _key(use: QuotaUse) -> QuotaKeyJson:
    resource = use.resource
    return {
        "hard": format_amount(resource, use.hard),
        "others": format_amount(resource, use.others),
        "available": format_amount(resource, use.available),
        "needed": {s: format_amount(resource, use.needed.of(s)) for s in SCENARIOS},
        "shortBy": {s: format_amount(resource, use.short_by(s)) for s in SCENARIOS},
    }


def _pool(pool: PoolUse) -> PoolJson:
    return {
        "name": pool.name,
        "allocatable": format_amounts(pool.allocatable),
        "min": pool.least,
        "max": pool.most,
        "needed": dict(zip(SCENARIOS, pool.needed, strict=True)),
    }
