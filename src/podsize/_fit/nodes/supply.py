"""What pods are placed on: the Nodes that were given, or the policy's pools."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from podsize._cluster.constraints import Constraints
from podsize._cluster.nodes import Node, NodeIndex, pool_node
from podsize._fit.nodes.capacity import NodeCapacity
from podsize._fit.nodes.demands import Demand
from podsize._fit.nodes.problem import Attempt, attempt_placement
from podsize._fit.solver.search import Effort
from podsize._model.policy.node_pools import MOST_NODES, NodePool

Settle = Callable[[NodeIndex], NodeCapacity]
"""Puts the pods that stay onto nodes."""
PoolSizes = tuple[int, ...]

_TRIAL_EFFORT = 20_000
_SHRINKING_EFFORT = 10_000
"""In pod sets placed, over all attempts to do with fewer nodes."""


class FixedNodes:
    def __init__(self, index: NodeIndex) -> None:
        self.index = index

    def place(self, demands: Sequence[Demand], settle: Settle, effort: Effort) -> Attempt:
        return attempt_placement(settle(self.index), demands, effort)


class NodePools:
    def __init__(self, pools: Sequence[NodePool], samples: NodeIndex) -> None:
        self.pools = pools
        self.samples = samples
        """One node of each pool."""
        self._nodes: list[list[Node]] = [[] for _ in pools]
        self._index = lru_cache(maxsize=8)(self._build_index)

    def _open_to(self, constraints: Constraints) -> list[int]:
        return self.samples.members(self.samples.eligible(constraints))

    def _build_index(self, sizes: PoolSizes) -> NodeIndex:
        for pool, nodes, size in zip(self.pools, self._nodes, sizes, strict=True):
            nodes += (pool_node(pool, number + 1) for number in range(len(nodes), size))
        parts = (nodes[:size] for nodes, size in zip(self._nodes, sizes, strict=True))
        return NodeIndex([node for part in parts for node in part])

    def within_bounds(self, sizes: Sequence[int]) -> NodeIndex:
        most = (MOST_NODES if pool.most is None else pool.most for pool in self.pools)
        bounded = zip(self.pools, sizes, most, strict=True)
        return self._index(tuple(max(pool.least, min(size, top)) for pool, size, top in bounded))

    def _useful(self, demands: Sequence[Demand], *, bounded: bool) -> PoolSizes:
        """No pool needs more nodes than there are pods for it."""
        pods: Counter[int] = Counter()
        for demand in demands:
            for number in () if demand.daemon else self._open_to(demand.constraints):
                pods[number] += demand.count
        limits = (p.most if bounded and p.most is not None else MOST_NODES for p in self.pools)
        return tuple(max(self.pools[n].least, min(pods[n], most)) for n, most in enumerate(limits))

    def _place_on(
        self, sizes: PoolSizes, demands: Sequence[Demand], settle: Settle, effort: Effort
    ) -> Attempt:
        return attempt_placement(settle(self._index(sizes)), demands, effort, "first")

    def place(self, demands: Sequence[Demand], settle: Settle, effort: Effort) -> Attempt:
        return self._place_on(self._useful(demands, bounded=True), demands, settle, effort)

    def fewest(self, demands: Sequence[Demand], settle: Settle, known: Attempt) -> Attempt:
        """A placement on as few nodes as were found to do, past the pools' maxima if need be."""

        def trial(sizes: PoolSizes) -> Attempt:
            return self._place_on(sizes, demands, settle, Effort(_TRIAL_EFFORT))

        best = known
        if best.verdict != "fits":
            best = trial(self._useful(demands, bounded=False))
        if best.hopeless:
            hopeless = set(best.hopeless_demands)
            demands = [demand for demand in demands if demand not in hopeless]
            best = trial(self._useful(demands, bounded=False))
        if best.verdict != "fits":
            return best
        if (smaller := trial(self._occupied(best))).verdict == "fits":
            best = smaller
        effort, failed = Effort(_SHRINKING_EFFORT), set()

        def try_sizes(sizes: PoolSizes) -> Attempt | None:
            if sizes not in failed and effort.spend(len(demands) + sum(sizes) // 10):
                if (attempt := trial(sizes)).verdict == "fits":
                    return attempt
                failed.add(sizes)
            return None

        most = [MOST_NODES if pool.most is None else pool.most for pool in self.pools]
        for floors in (most, [pool.least for pool in self.pools], [0] * len(most)):
            for number in reversed(range(len(floors))):
                best = self._shrunk(best, number, floors[number], try_sizes)
        return best

    def _shrunk(
        self,
        best: Attempt,
        number: int,
        floor: int,
        try_sizes: Callable[[PoolSizes], Attempt | None],
    ) -> Attempt:
        """Take nodes from one pool, in steps that double until one fails, and then halve."""
        sizes, step, failed = self.sizes(best), 1, False
        while sizes[number] > floor:
            size = (floor + sizes[number] - 1) // 2 if failed else max(sizes[number] - step, floor)
            smaller = (*sizes[:number], size, *sizes[number + 1 :])
            if attempt := try_sizes(smaller):
                best, sizes, step = attempt, smaller, step * 2
            else:
                floor, failed = size + 1, True
        return best

    def spans(self, attempt: Attempt) -> Iterator[range]:
        """The positions of each pool's nodes."""
        start = 0
        for size in self.sizes(attempt):
            yield range(start, start + size)
            start += size

    def sizes(self, attempt: Attempt) -> PoolSizes:
        counts = Counter(node.pool for node in attempt.capacity.index.nodes)
        return tuple(counts[pool.name] for pool in self.pools)

    def _occupied(self, attempt: Attempt) -> PoolSizes:
        placed = attempt.placement.placed.items()
        used = {node for batch, nodes in placed if not batch.everywhere for node in nodes}
        return tuple(len(used.intersection(span)) for span in self.spans(attempt))
