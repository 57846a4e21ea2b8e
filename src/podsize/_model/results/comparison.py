"""How one plan differs from another."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Total
from podsize._model.results.fit import Check, CheckOutcome, Scope
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario

Totals = Mapping[Scenario, Total]


class FieldChange(NamedTuple):
    pod_set: str | None
    container: str | None
    field: str
    """As in a plan's JSON, such as `count.max` or `requests.cpu`."""
    old: str | None
    new: str | None


class TotalsChange(Struct, frozen=True):
    old: Totals
    new: Totals


class WorkloadChange(TotalsChange, frozen=True):
    key: Key
    status: Literal["added", "removed", "changed"]
    fields: tuple[FieldChange, ...]


class VerdictChange(NamedTuple):
    check: type[Check]
    scope: Scope
    scenario: Scenario
    old: CheckOutcome | None
    new: CheckOutcome | None


class Comparison(Struct, frozen=True):
    workloads: tuple[WorkloadChange, ...]
    namespaces: Mapping[str, TotalsChange]
    """Only those whose totals differ."""
    overall: TotalsChange
    verdicts: tuple[VerdictChange, ...]
    new_findings: tuple[Finding, ...]
    fixed_findings: tuple[Finding, ...]
    prices: Prices | None
    """The new side's, else the old side's. Both sides are priced alike."""
    environment: str | None = None
    status: Literal["added", "removed"] | None = None
    """Of an environment that only one side has."""
    uncounted: tuple[Uncounted, ...] = ()
    """The new side's, and then those that only the old side has."""
    unseen: tuple[Uncounted, ...] = ()
    """Those of them that are known to have changed."""

    @property
    def has_changes(self) -> bool:
        findings = self.new_findings or self.fixed_findings
        return bool(self.workloads or self.verdicts or findings or self.status or self.unseen)
