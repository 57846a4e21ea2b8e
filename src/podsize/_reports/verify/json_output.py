"""`verify` as JSON. The types below are the contract, and its JSON Schema is made from them."""

from typing import Literal, TypedDict

from podsize._model.results.verification import (
    ContainerResize,
    ResizeOutcome,
    SignalName,
    Verification,
)
from podsize._reports.environments import UncountedJson, uncounted_json
from podsize._reports.plan.json_output import FindingJson, finding_json
from podsize._reports.recommend.json_output import HistoryJson, SizeJson, size_json
from podsize._reports.recommend.phrases import moment


class SignalJson(TypedDict):
    name: SignalName
    before: float
    after: float
    hurt: bool


class ResizeJson(TypedDict):
    namespace: str
    kind: str | None
    workload: str
    podSet: str
    container: str
    environment: str | None
    at: str
    before: SizeJson
    after: SizeJson
    spanSeconds: int
    outcome: ResizeOutcome
    stillHurts: bool
    blamed: list[str]
    signals: list[SignalJson]
    unseen: list[SignalName]


class VerifyJson(TypedDict):
    schemaVersion: Literal[1]
    history: HistoryJson
    resizes: list[ResizeJson]
    unrecorded: list[str]
    findings: list[FindingJson]
    uncounted: list[UncountedJson]


def verify_json(result: Verification) -> VerifyJson:
    return {
        "schemaVersion": 1,
        "history": {"start": moment(result.start), "end": moment(result.end)},
        "resizes": list(map(_resize, result.resizes)),
        "unrecorded": list(result.unrecorded),
        "findings": list(map(finding_json, result.findings)),
        "uncounted": list(map(uncounted_json, result.uncounted)),
    }


def _resize(each: ContainerResize) -> ResizeJson:
    resize = each.resize
    return {
        "namespace": each.namespace,
        "kind": each.kind,
        "workload": each.workload,
        "podSet": each.pod_set,
        "container": each.container,
        "environment": each.environment,
        "at": moment(int(resize.at)),
        "before": size_json(resize.before),
        "after": size_json(resize.after),
        "spanSeconds": round(resize.span),
        "outcome": resize.outcome,
        "stillHurts": bool(resize.in_force),
        "blamed": [".".join(slot) for slot in resize.blamed],
        "signals": [
            {
                "name": signal.name,
                "before": round(signal.before, 3),
                "after": round(signal.after, 3),
                "hurt": bool(signal.blames),
            }
            for signal in resize.signals
        ],
        "unseen": list(resize.unseen),
    }
