"""Verdicts on quotas and nodes, and the figures behind them. Amounts are in thousandths."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Counts, Scenario

Verdict = Literal["fits", "does-not-fit", "unknown"]
Verdicts = Mapping[Scenario, Verdict]

PODS = "pods"
"""The resource of which each pod takes one whole."""


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return (
        "does-not-fit" if "does-not-fit" in found else "unknown" if "unknown" in found else "fits"
    )


class Consumer(Struct, frozen=True, gc=False):
    workload: Key
    amounts: Counts
    planned: bool
    """False for what is running and is not in the input."""


class QuotaUse(Struct, frozen=True):
    """One key of a ResourceQuota."""

    key: str
    resource: str
    """What to spell the amounts as: `cpu` for the key `limits.cpu`."""
    hard: int
    others: int
    """What is taken by pods that the input does not replace."""
    needed: Counts
    consumers: tuple[Consumer, ...] = ()
    """The largest few."""

    @property
    def available(self) -> int:
        return max(self.hard - self.others, 0)

    def short_by(self, scenario: Scenario) -> int:
        needed = self.needed.of(scenario)
        return max(self.others + needed - self.hard, 0) if needed else 0


class QuotaFit(Struct, frozen=True):
    namespace: str
    name: str
    uses: tuple[QuotaUse, ...]
    verdicts: Verdicts


class Placed(Struct, frozen=True, gc=False):
    workload: Key
    pod_set: str
    pods: int


class NodeUse(Struct, frozen=True, gc=False):
    """One Node. Its amounts include `pods`."""

    name: str
    allocatable: Amounts
    others: Amounts
    """What is requested by pods that the input does not replace."""
    planned: Mapping[Scenario, Amounts]
    """What the placement adds. Where not everything fits, that is as much as was placed."""
    placed: Mapping[Scenario, tuple[Placed, ...]]
    schedulable: bool = True

    def requested(self, scenario: Scenario) -> Amounts:
        return weighted_sum([(self.others, 1), (self.planned[scenario], 1)])


class PoolUse(Struct, frozen=True):
    """One of the policy's node pools. Its amounts include `pods`."""

    name: str
    allocatable: Amounts
    """Of one node."""
    least: int
    most: int | None
    """None with no upper bound."""
    needed: Counts
    """The nodes that the placement uses. Above `most` where the pool is too small."""
    planned: Mapping[Scenario, Amounts]
    """What the placement puts on those nodes in all."""
    placed: Mapping[Scenario, tuple[Placed, ...]]


class GangStart(Struct, frozen=True):
    """Whether one group of a gang has room for its minimum beside what is already running."""

    workload: Key
    min_member: int
    verdict: Verdict


class Fit(Struct, frozen=True):
    quota: Verdicts | None = None
    """None with no quota."""
    nodes: Verdicts | None = None
    """None with no nodes."""
    quota_by_namespace: Mapping[str, Verdicts] = {}
    quotas: tuple[QuotaFit, ...] = ()
    node_uses: tuple[NodeUse, ...] = ()
    pools: tuple[PoolUse, ...] = ()
    gangs: tuple[GangStart, ...] = ()
