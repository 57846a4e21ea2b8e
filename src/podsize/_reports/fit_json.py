"""The `fit` part of a plan's JSON."""

from typing import TypedDict

from podsize._model.fit import Fit, Verdict
from podsize._model.workload import Scenario


class FitJson(TypedDict):
    quota: dict[Scenario, Verdict] | None
    nodes: dict[Scenario, Verdict] | None


def fit_json(fit: Fit) -> FitJson:
    return {
        "quota": dict(fit.quota) if fit.quota else None,
        "nodes": dict(fit.nodes) if fit.nodes else None,
    }
