"""The objects that several JSON outputs share.

Types whose names end in `Json` are the contract. The schemas and the JSON reference are made from
them, so their docstrings are written for users.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Literal, TypedDict

from podsize._model.findings.finding import Finding, Severity
from podsize._model.objects.pod import Resources
from podsize._model.results.totals import Total
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.amounts import format_amounts
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario

Quantities = dict[str, str]
_MOST_MONEY = Fraction(10**300)


class VersionedJson(TypedDict):
    schemaVersion: Literal[1]
    """The version of the format."""


class InEnvironmentJson(TypedDict):
    environment: str | None
    """The name of its environment, or null if that has no name."""


class NamedJson(TypedDict):
    kind: str
    name: str


class NamespacedJson(NamedJson):
    namespace: str


class AnyScopeJson(NamedJson):
    namespace: str | None


class LocatedJson(TypedDict):
    file: str | None
    """The file that it comes from, if any."""
    line: int | None
    """The line in that file, if known."""


class ContainerNameJson(InEnvironmentJson):
    """The names of one container of a workload."""

    namespace: str
    kind: str | None
    """The workload's kind, or null if only a usage file names the workload."""
    workload: str
    podSet: str
    container: str


class SizeJson(TypedDict):
    """The size of one container."""

    requests: Quantities
    limits: Quantities


class TotalJson(TypedDict):
    """The sum over some pods."""

    pods: int
    """The number of pods."""
    requests: Quantities
    limits: Quantities
    """The sum of the limits that are set."""


class HistoryJson(TypedDict):
    """The time for which usage was found."""

    start: str
    """The time of the first sample."""
    end: str
    """The time of the last sample."""


class FindingJson(LocatedJson, InEnvironmentJson):
    """A problem or a note."""

    code: str
    """A stable name, such as `quota-exceeded`."""
    severity: Severity
    message: str
    """What is wrong and what to do. The wording may change."""
    subject: str | None
    """The object that it is about, such as `Deployment shop/web`."""


class UncountedJson(LocatedJson, InEnvironmentJson):
    """An object, file or folder that may make pods, and that podsize could not count."""

    kind: str | None
    """The object's kind, or null for a file or folder."""
    namespace: str | None
    name: str | None
    """The object's name, or null for a file or folder."""
    reason: str


def key_json(key: Key) -> NamespacedJson:
    return {"kind": key.kind, "namespace": key.namespace, "name": key.name}


def any_scope_json(key: Key) -> AnyScopeJson:
    return {"kind": key.kind, "namespace": key.namespace or None, "name": key.name}


def in_cents(money: Fraction) -> float:
    """Round to cents. An absurd amount is capped, as a float cannot hold it."""
    return float(round(max(min(money, _MOST_MONEY), -_MOST_MONEY), 2))


def size_json(size: Resources) -> SizeJson:
    return {"requests": format_amounts(size.requests), "limits": format_amounts(size.limits)}


def totals_json(totals: Mapping[Scenario, Total]) -> dict[Scenario, TotalJson]:
    return {
        scenario: {
            "pods": pods,
            "requests": format_amounts(requests),
            "limits": format_amounts(limits),
        }
        for scenario, (pods, requests, limits, _) in totals.items()
    }


def finding_json(finding: Finding) -> FindingJson:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        "line": finding.line,
        "subject": finding.subject,
        "environment": finding.environment,
    }


def uncounted_json(entry: Uncounted) -> UncountedJson:
    key = entry.key
    return {
        "kind": key.kind if key else None,
        "namespace": (key.namespace or None) if key else None,
        "name": key.name if key else None,
        "file": entry.file,
        "line": entry.line,
        "environment": entry.environment,
        "reason": entry.reason,
    }
