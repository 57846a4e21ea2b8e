"""The policy's description of nodes, for planning with no cluster at hand."""

from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta

from podsize._model.errors import InvalidValueError
from podsize._model.policy.sections import NonEmptyText, Section, Size
from podsize._model.values.amounts import CPU, MEMORY

MOST_NODES = 5000
"""The most that Kubernetes supports."""

NodeCount = Annotated[int, Meta(ge=0, le=MOST_NODES)]


class PoolTaint(Section, frozen=True):
    key: NonEmptyText
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class NodePool(Section, frozen=True):
    name: NonEmptyText
    allocatable: dict[str, Size]
    """What one node offers to pods."""
    labels: dict[str, str] = {}
    taints: tuple[PoolTaint, ...] = ()
    count: NodeCount | None = None
    min: NodeCount | None = None
    max: NodeCount | None = None
    price: Fraction | None = None
    """What one node costs a month, in the currency of `prices`."""

    def __post_init__(self) -> None:
        if not (self.allocatable.get(CPU) and self.allocatable.get(MEMORY)):
            raise InvalidValueError("allocatable needs cpu and memory above 0.")
        if self.count is not None and (self.min, self.max) != (None, None):
            raise InvalidValueError("count cannot be combined with min or max.")
        if self.most is not None and self.least > self.most:
            raise InvalidValueError("min is above max.")

    @property
    def least(self) -> int:
        return self.count or self.min or 0

    @property
    def most(self) -> int | None:
        return self.max if self.count is None else self.count
