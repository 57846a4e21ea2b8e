"""What is to be placed, and where it may go. A set of nodes is an integer with a bit for each."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

Feasibility = Literal["fits", "does-not-fit", "unknown"]
Domains = Sequence[Hashable | None]
"""For each node, its domain. None if it is in none."""


class NodeSets(Protocol):
    """The solver repeats its questions, so an implementation should cache the answers."""

    def members(self, mask: int) -> Sequence[int]: ...

    def grouped(self, key: str, mask: int) -> Sequence[Sequence[int]]:
        """Group a set's nodes by their domain for a spread's key."""


class Conflict(Struct, frozen=True, eq=False):
    """Something that some pods leave in a domain and that others must stay away from."""

    domains: Domains
    occupied: frozenset[Hashable]
    """Pods have already left the conflict in these domains."""


class Spread(Struct, eq=False):
    """A bound on how unevenly the pods that obey it may fill its domains."""

    key: str
    domains: Domains
    names: frozenset[Hashable]
    max_skew: int
    pods: int
    min_domains: int = 1
    """With fewer domains than this, the emptiest counts as having no pods."""
    skips_closed: bool = False
    """Whether a node that is closed to its pods no longer counts, nor do the pods on it."""

    @property
    def ceiling(self) -> int:
        """The most pods that one domain can end up with."""
        has_too_few = len(self.names) < self.min_domains
        return self.max_skew + (0 if has_too_few else self.pods // len(self.names))


class PodBatch(Struct, eq=False):
    """Some alike pods."""

    count: int
    need: tuple[tuple[str, int], ...]
    mask: int
    nodes: Sequence[int]
    now: Mapping[int, int]
    """Where such pods are now."""
    fixed: bool = False
    """Whether they stay there."""
    each: int = 0
    """Every node of the batch must get this many pods, as for a DaemonSet."""
    everywhere: bool = False
    """Whether it is meant for every node, and so gives way to pods that are meant for one."""
    leaves: list[Conflict] = []
    avoids: list[Conflict] = []
    alone: list[Conflict] = []
    """The batch both leaves and avoids these conflicts, so its pods must keep apart."""
    spreads: list[Spread] = []


class Problem(Struct, frozen=True):
    batches: Sequence[PodBatch]
    free: Mapping[str, Sequence[int]]
    """What each node has of every resource that a batch needs."""
    node_sets: NodeSets
