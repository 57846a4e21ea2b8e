"""What pods are placed on: the Nodes that were given, and those that pools add."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from podsize._cluster.pools.pool import Pool
from podsize._cluster.scheduling.constraints import Constraints
from podsize._cluster.scheduling.nodes import Node, NodeIndex
from podsize._fit.nodes.attempts import Attempt, attempt_placement
from podsize._fit.nodes.capacity import NodeCapacity
from podsize._fit.nodes.demands import Demand
from podsize._fit.nodes.machines import NodeGroup
from podsize._fit.solver.search import Effort
from podsize._model.policy.node_pools import MOST_NODES
from podsize._model.values.amounts import add_into

CapacityOf = Callable[[NodeIndex], NodeCapacity]
"""It returns the room on some nodes, once the pods that stay are on them."""
PoolSizes = tuple[int, ...]

_TRIAL_EFFORT = 20_000
_SHRINKING_EFFORT = 10_000
"""All attempts to do with fewer nodes may place this many pod sets together."""


class FixedNodes:
    def __init__(self, index: NodeIndex) -> None:
        self.given = index

    def place(self, demands: Sequence[Demand], capacity_of: CapacityOf, effort: Effort) -> Attempt:
        return attempt_placement(capacity_of(self.given), demands, effort)


class NodePools:
    """Each group's new nodes are numbered after the given ones. Sizes count only new nodes."""

    def __init__(self, groups: Sequence[NodeGroup], given: NodeIndex | None) -> None:
        self.groups, self.given = groups, given
        self.by_machine: dict[tuple[Pool, str], list[int]] = {}
        """The numbers of the groups of each pool and size. They differ in labels, such as zones."""
        for number, group in enumerate(groups):
            self.by_machine.setdefault((group.pool, group.machine.name), []).append(number)
        self._first = len(given.nodes) if given else 0
        self._samples = NodeIndex([group.node(1) for group in groups])
        self._nodes: list[list[Node]] = [[] for _ in groups]
        self._index = lru_cache(maxsize=8)(self._build_index)

    def _open_to(self, constraints: Constraints) -> list[int]:
        return self._samples.members(self._samples.eligible(constraints))

    def _build_index(self, sizes: PoolSizes) -> NodeIndex:
        if self.given and not any(sizes):
            return self.given
        for group, nodes, size in zip(self.groups, self._nodes, sizes, strict=True):
            nodes += (group.node(number + 1) for number in range(len(nodes), size))
        parts = (nodes[:size] for nodes, size in zip(self._nodes, sizes, strict=True))
        return NodeIndex(list(chain(self.given.nodes if self.given else (), *parts)))

    def within_bounds(self, sizes: Sequence[int]) -> NodeIndex:
        return self._index(self._bounded(sizes))

    def _bounded(self, wanted: Sequence[int]) -> PoolSizes:
        """The groups of one pool take from its limits in turn."""
        sizes = [group.least for group in self.groups]
        taken: dict[Pool, dict[str, int]] = {group.pool: {} for group in self.groups}
        for group in self.groups:
            add_into(taken[group.pool], group.machine.capacity, group.least)
        growing = list(enumerate(self.groups))
        while growing := [each for each in growing if sizes[each[0]] < wanted[each[0]]]:
            for number, (_, pool, machine) in list(growing):
                if pool.room(machine.capacity, taken[pool]) == 0 or sizes[number] == MOST_NODES:
                    growing.remove((number, self.groups[number]))
                else:
                    sizes[number] += 1
                    add_into(taken[pool], machine.capacity)
        return tuple(sizes)

    def useful(self, demands: Sequence[Demand]) -> PoolSizes:
        """Return the most nodes that each group could use, which is one for each pod."""
        pods: Counter[int] = Counter()
        for demand in demands:
            for number in () if demand.daemon else self._open_to(demand.constraints):
                pods[number] += demand.count
        return tuple(max(g.least, min(pods[n], MOST_NODES)) for n, g in enumerate(self.groups))

    def _place_on(
        self, sizes: PoolSizes, demands: Sequence[Demand], capacity_of: CapacityOf, effort: Effort
    ) -> Attempt:
        return attempt_placement(capacity_of(self._index(sizes)), demands, effort, "first")

    def place(self, demands: Sequence[Demand], capacity_of: CapacityOf, effort: Effort) -> Attempt:
        useful = self.useful(demands)
        sizes = self._bounded(useful)
        if self.given:
            with effort.lend(effort.steps // 4 if any(sizes) else effort.steps) as share:
                attempt = attempt_placement(capacity_of(self.given), demands, share)
            if attempt.verdict == "fits" or not any(useful):
                return attempt
        attempt = self._place_on(sizes, demands, capacity_of, effort)
        shares_limits = len({group.pool for group in self.groups}) < len(self.groups)
        if attempt.verdict != "fits" and shares_limits and sizes != useful:
            # Another split of the limits may do.
            least = self.fewest(demands, capacity_of, attempt)
            is_whole = least.verdict == "fits" and len(least.demands) == len(demands)
            if is_whole and self._bounded(self.sizes(least)) == self.sizes(least):
                return least
        return attempt

    def fewest(self, demands: Sequence[Demand], capacity_of: CapacityOf, known: Attempt) -> Attempt:
        """Place the pods on as few nodes as the search finds, even past the pools' maxima."""

        def trial(sizes: PoolSizes) -> Attempt:
            return self._place_on(sizes, demands, capacity_of, Effort(_TRIAL_EFFORT))

        best = known
        if best.verdict == "fits" and best.capacity.index is self.given:
            return best
        if best.verdict != "fits":
            best = trial(self.useful(demands))
        if best.hopeless:
            hopeless = set(best.hopeless_demands)
            demands = [demand for demand in demands if demand not in hopeless]
            best = trial(self.useful(demands))
        if best.verdict != "fits":
            return best
        if (smaller := trial(self._occupied(best))).verdict == "fits":
            best = smaller
        effort, failed = Effort(_SHRINKING_EFFORT), set()

        def try_sizes(sizes: PoolSizes) -> Attempt | None:
            if sizes not in failed and effort.spend(len(demands) + self._first + sum(sizes) // 10):
                if (attempt := trial(sizes)).verdict == "fits":
                    return attempt
                failed.add(sizes)
            return None

        most = [MOST_NODES if group.most is None else group.most for group in self.groups]
        for floors in (most, [group.least for group in self.groups], [0] * len(most)):
            for number in reversed(range(len(floors))):
                best = self._shrunk(best, number, floors[number], try_sizes)
        even = self._evened(self.sizes(best))
        return best if even == self.sizes(best) else try_sizes(even) or best

    def _evened(self, sizes: PoolSizes) -> PoolSizes:
        """Share the nodes of one pool and size evenly among its zones."""
        even = list(sizes)
        for numbers in self.by_machine.values():
            each, more = divmod(sum(sizes[number] for number in numbers), len(numbers))
            for place, number in enumerate(sorted(numbers, key=lambda n: -sizes[n])):
                even[number] = each + (place < more)
        return tuple(even)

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
        """Yield the positions of each group's nodes."""
        start = self._first
        for size in self.sizes(attempt):
            yield range(start, start + size)
            start += size

    def sizes(self, attempt: Attempt) -> PoolSizes:
        counts = Counter(node.pool for node in attempt.capacity.index.nodes)
        return tuple(counts[group.name] for group in self.groups)

    def _occupied(self, attempt: Attempt) -> PoolSizes:
        placed = attempt.placement.placed.items()
        used = {node for batch, nodes in placed if not batch.everywhere for node in nodes}
        return tuple(len(used.intersection(span)) for span in self.spans(attempt))
