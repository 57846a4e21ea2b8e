"""What happens when nodes are taken away: drains, losses, and the nodes that can go."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct

from podsize._model.results.fit import RehearsalOutcome
from podsize._model.values.amounts import Amounts
from podsize._model.values.keys import Key


class Hindrance(NamedTuple):
    """A budget that refuses an eviction, or a workload whose pod does not come back."""

    key: Key
    cause: str


class Disruption(Struct, frozen=True):
    """How the drain or the loss of some nodes ends."""

    outcome: RehearsalOutcome
    hindrances: Sequence[Hindrance] = ()
    doubts: Sequence[str] = ()
    """These say why the outcome is `unknown`."""


class SurveyedNode(Struct, frozen=True):
    name: str
    zone: str | None
    pool: str | None
    allocatable: Amounts
    requested: Amounts
    price: Fraction | None
    drain: Disruption
    loss: Disruption
    kept_by: Sequence[Hindrance]
    """These rule out its removal, though not its drain."""
    deletes_data: bool
    """Whether a drain deletes an `emptyDir`."""


class NodeSurvey(Struct, frozen=True):
    nodes: Sequence[SurveyedNode]
    zones: Sequence[tuple[str, Disruption]]
    removable: Sequence[str]
    """They can be drained in this order."""
    without: tuple[Sequence[str], Disruption] | None
    """The nodes that the user asked about, and their drain together."""
    runs: int
    played: int
    """How many of the nodes were played. The others' outcomes are mostly `unknown`."""
    currency: str
    notes: Sequence[str]

    @property
    def monthly_saving(self) -> Fraction | None:
        """It is None unless every removable node has a price."""
        prices = {node.name: node.price for node in self.nodes if node.price is not None}
        is_priced = bool(prices) and prices.keys() >= set(self.removable)
        return sum((prices[name] for name in self.removable), Fraction()) if is_priced else None
