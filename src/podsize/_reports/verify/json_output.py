"""`verify` as JSON."""

from typing import TypedDict

from podsize._model.results.verification import (
    ContainerResize,
    ResizeOutcome,
    SignalName,
    Verification,
    VerifiedContainer,
)
from podsize._reports.json_parts import (
    ContainerNameJson,
    FindingJson,
    HistoryJson,
    SizeJson,
    UncountedJson,
    VersionedJson,
    finding_json,
    size_json,
    uncounted_json,
)
from podsize._reports.times import moment


class SignalJson(TypedDict):
    """One measure, before and after a resize. `throttling` is a share, `pending` is in seconds, and
    what is reserved is in cores or bytes.
    """

    name: SignalName
    before: float
    after: float
    hurt: bool
    """Whether it got worse, and the resize can be the cause."""


class ResizeJson(ContainerNameJson):
    """A change of one container's size."""

    at: str
    before: SizeJson
    after: SizeJson
    spanSeconds: int
    """The length of time that is compared on each side."""
    outcome: ResizeOutcome
    stillHurts: bool
    """Whether a value that hurt still runs."""
    blamed: list[str]
    """The values that hurt, such as `limits.memory`."""
    signals: list[SignalJson]
    """What was compared. `throttling` is a share, `pending` is in seconds, and what is reserved
    is in cores or bytes."""
    unseen: list[SignalName]
    """The signals that the usage does not record."""


class VerifyJson(VersionedJson):
    """The output of `podsize verify -o json`."""

    history: HistoryJson
    """The time that was searched."""
    resizes: list[ResizeJson]
    """Every resize. Those that still hurt come first."""
    unrecorded: list[str]
    """The containers with no record of their sizes, as `NAMESPACE/WORKLOAD/CONTAINER`."""
    unrecordedContainers: list[ContainerNameJson]
    """The containers of `unrecorded`, with their full names."""
    findings: list[FindingJson]
    """The findings about the usage. They belong to no environment."""
    uncounted: list[UncountedJson]
    """What could not be checked."""


def verify_json(result: Verification) -> VerifyJson:
    return {
        "schemaVersion": 1,
        "history": {"start": moment(result.start), "end": moment(result.end)},
        "resizes": list(map(_resize, result.resizes)),
        "unrecorded": [each.path for each in result.unrecorded],
        "unrecordedContainers": list(map(_container, result.unrecorded)),
        "findings": list(map(finding_json, result.findings)),
        "uncounted": list(map(uncounted_json, result.uncounted)),
    }


def _container(each: VerifiedContainer) -> ContainerNameJson:
    return {
        "namespace": each.namespace,
        "kind": each.kind,
        "workload": each.workload,
        "podSet": each.pod_set,
        "container": each.container,
        "environment": each.environment,
    }


def _resize(each: ContainerResize) -> ResizeJson:
    resize = each.resize
    return {
        **_container(each),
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
