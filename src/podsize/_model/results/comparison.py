"""How one plan differs from another."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.fit import Check, CheckOutcome, JudgedScope
from podsize._model.results.queues import QueueUse
from podsize._model.results.totals import Total
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario

Totals = Mapping[Scenario, Total]
Status = Literal["added", "removed", "changed"]


class FieldChange(NamedTuple):
    pod_set: str | None
    container: str | None
    field: str
    """The field's name in a plan's JSON, such as `count.max` or `requests.cpu`."""
    old: str | None
    new: str | None


class TotalsChange(Struct, frozen=True):
    old: Totals
    new: Totals

    def more_requests(self, scenario: Scenario) -> dict[str, int]:
        """Return the resources whose requests differ. An amount is negative if they fall."""
        old, new = self.old[scenario].requests, self.new[scenario].requests
        return {r: more for r in {**old, **new} if (more := new.get(r, 0) - old.get(r, 0))}


class WorkloadChange(TotalsChange, frozen=True):
    key: Key
    status: Status
    fields: tuple[FieldChange, ...]


class VerdictChange(NamedTuple):
    check: type[Check]
    scope: JudgedScope
    scenario: Scenario
    old: CheckOutcome | None
    new: CheckOutcome | None


class ValueChange(NamedTuple):
    """A change to a value as it is written in the input."""

    field: str
    old: str | None
    new: str | None
    source: str | None = None
    """The file or the entry of `valuesFrom` that holds it, unless the object does."""


class QuotaChange(NamedTuple):
    """A change to a quota of any kind, or to a LimitRange."""

    key: Key
    status: Status
    values: tuple[ValueChange, ...]


class Unrendered(NamedTuple):
    """What something that was not counted would have been rendered from."""

    name: Key | str
    """Both sides of a diff know it by this name."""
    inputs: Mapping[str | None, object]
    """The content of each file. Under None is its own entry, if it is no object."""


class UnreadFile(NamedTuple):
    """A changed file that no source of either side reads, with its content on each."""

    file: str
    old: object
    new: object


class UncountedChange(NamedTuple):
    entry: Uncounted
    values: tuple[ValueChange, ...]
    """The sizes and counts that changed. This is empty if only something else did."""


class QueueChange(NamedTuple):
    """One resource of one flavor in one queue, which one side may lack."""

    old: QueueUse | None
    new: QueueUse | None

    @property
    def either(self) -> QueueUse:
        return next(side for side in (self.new, self.old) if side)


class Comparison(Struct, frozen=True):
    workloads: tuple[WorkloadChange, ...]
    namespaces: Mapping[str, TotalsChange]
    """The namespaces whose totals differ."""
    overall: TotalsChange
    verdicts: tuple[VerdictChange, ...]
    new_findings: tuple[Finding, ...]
    fixed_findings: tuple[Finding, ...]
    prices: Prices | None
    """The new side's, else the old side's. Both sides are priced alike."""
    environment: str | None = None
    status: Literal["added", "removed"] | None = None
    """This is set if only one side has the environment."""
    uncounted: tuple[Uncounted, ...] = ()
    """What the new side does not count, followed by entries that only the old side has."""
    unseen: tuple[UncountedChange, ...] = ()
    """The entries of `uncounted` that are known to have changed."""
    quotas: tuple[QuotaChange, ...] = ()
    queues: tuple[QueueChange, ...] = ()
    is_live: bool = False
    """Whether the old side is what runs, and the new side is Git."""

    @property
    def has_changes(self) -> bool:
        findings = self.new_findings or self.fixed_findings
        objects = self.workloads or self.quotas or self.queues or self.unseen
        return bool(objects or self.verdicts or findings or self.status)
