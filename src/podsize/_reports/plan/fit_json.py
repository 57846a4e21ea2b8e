"""The `fit` part of a plan's JSON. The details are present only where there are any."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from podsize._model.results.fit import Fit, NodeCheck, QuotaCheck, RehearsalCheck, Verdict, harm
from podsize._model.values.scenarios import Scenario
from podsize._reports.checks.nodes import PoolJson
from podsize._reports.checks.queues import QueuedJson, QueueUseJson
from podsize._reports.checks.quota import QuotaJson
from podsize._reports.checks.rehearsal import RehearsalJson, rehearsal_json
from podsize._reports.checks.views import view_of
from podsize._reports.json_parts import (
    InEnvironmentJson,
    NamespacedJson,
    key_json,
)


class GangStartJson(NamespacedJson, InEnvironmentJson):
    """A workload whose pods must start together."""

    verdict: Verdict
    """Whether one group's minimum has room beside what is running."""


class VerdictsJson(TypedDict):
    """The answers of the checks."""

    quota: dict[Scenario, Verdict] | None
    """The verdict of the quotas, or null if there are none."""
    nodes: dict[Scenario, Verdict] | None
    """The verdict of the nodes and pools, or null if there are none."""
    rehearsal: RehearsalJson | None
    """Whether the release comes up. It is null with neither nodes nor quotas."""


class FitJson(VerdictsJson):
    """The answers of the checks, and the figures behind them."""

    queues: list[QueuedJson]
    """The workloads that go through a queue of Kueue or Volcano."""
    queueUsage: NotRequired[list[QueueUseJson]]
    quotas: NotRequired[list[QuotaJson]]
    pools: NotRequired[list[PoolJson]]
    """The nodes that each pool must add."""
    gangs: NotRequired[list[GangStartJson]]
    """Whether each gang can start."""


def verdicts_json(fit: Fit, environment: str | None) -> VerdictsJson:
    """Return the keys that are always there. A check that did not run gives null."""
    return {
        "quota": dict(quota.verdicts) if (quota := fit.find(QuotaCheck)) else None,
        "nodes": dict(nodes.verdicts) if (nodes := fit.find(NodeCheck)) else None,
        "rehearsal": rehearsal_json(each, environment)
        if (each := fit.find(RehearsalCheck))
        else None,
    }


def fit_json(fit: Fit, environment: str | None) -> FitJson:
    details = (view_of(check).json(check, environment).items() for check in fit.checks)
    always = {**verdicts_json(fit, environment), "queues": []}
    result = cast(FitJson, always | {key: value for each in details for key, value in each})
    if fit.gangs:
        result["gangs"] = [
            {**key_json(gang.workload), "verdict": gang.verdict, "environment": environment}
            for gang in fit.gangs
        ]
    return result


def worst_of(parts: Sequence[Any]) -> Any:
    """Join the same part of several environments' `fit`: all lists, and the worst verdicts."""
    present = [part for part in parts if part is not None]
    if len(present) < 2:
        return present[0] if present else None
    if isinstance(present[0], list):
        return [item for part in present for item in part]
    if isinstance(present[0], str):
        return max(present, key=harm)
    if "outcome" in present[0]:
        return _worst_rehearsal(present)
    keys = dict.fromkeys(key for part in present for key in part)
    return {key: worst_of([part.get(key) for part in present]) for key in keys}


def _worst_rehearsal(parts: Sequence[RehearsalJson]) -> RehearsalJson:
    return {
        **max(parts, key=lambda part: harm(part["outcome"])),
        "evicted": [each for part in parts for each in part["evicted"]],
        "stuck": [each for part in parts for each in part["stuck"]],
        "notes": [f"in {part['environment']}: {note}" for part in parts for note in part["notes"]],
    }
