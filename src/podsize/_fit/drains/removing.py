"""The search for nodes that can go, one after another.

A drained node stays cordoned, which is never easier on a spread than deleting it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._cluster.scheduling.nodes import ZONE, NodeIndex
from podsize._fit.drains.questions import Questions
from podsize._model.values.amounts import CPU, MEMORY, Amounts

_FEW_NODES = 16
"""Above this many candidates, the losses are played after a batch of drains and not after each."""
_LEAST_STEPS, _STEPS_PER_SURVEY_STEP = 1_200_000, 0.5
_FULLEST = 0.88
"""The first batch leaves the nodes this full, once the largest zone that must survive is lost."""


class Floor(NamedTuple):
    """Of these nodes, this many must stay."""

    nodes: frozenset[int]
    least: int


class Removable(NamedTuple):
    nodes: list[int]
    is_cut_short: bool
    """Whether the search ran out of steps before it had tried every node."""


def orders(
    index: NodeIndex, candidates: Collection[int], requested: Sequence[Amounts]
) -> Iterator[list[int]]:
    """Yield the orders to try. The first takes evenly from the zones, the least needed first."""
    sizes = [node.allocatable for node in index.nodes]
    totals = {r: sum(size.get(r, 0) for size in sizes) or 1 for r in (CPU, MEMORY)}

    def weight(amounts: Amounts) -> float:
        return max(amounts.get(resource, 0) / total for resource, total in totals.items())

    smallest = sorted(candidates, key=lambda n: (weight(sizes[n]), weight(requested[n]), n))
    emptiest = sorted(candidates, key=lambda n: (weight(requested[n]), weight(sizes[n]), n))
    yield _evenly(index, smallest)
    yield from (emptiest, smallest, _evenly(index, emptiest), emptiest[::-1])


def _evenly(index: NodeIndex, order: Sequence[int]) -> list[int]:
    """Always take from the zone that has the most nodes left."""
    zones = index.values(ZONE)
    left, rank = Counter(zones), {}
    for node in order:
        rank[node] = -left[zones[node]]
        left[zones[node]] -= 1
    return sorted(order, key=rank.__getitem__)


class RemovalSearch:
    def __init__(
        self,
        questions: Questions,
        requested: Sequence[Amounts],
        floors: Sequence[Floor],
        losses: Sequence[Sequence[int]],
    ) -> None:
        """`losses` are the sets of nodes whose loss is survived today, and must be afterwards."""
        self._questions, self._requested, self._losses = questions, requested, list(losses)
        self._floors: dict[int, list[Floor]] = {}
        for floor in floors:
            for node in floor.nodes:
                self._floors.setdefault(node, []).append(floor)
        self._last_step = questions.steps + max(
            _LEAST_STEPS, _STEPS_PER_SURVEY_STEP * questions.steps
        )

    def best(self, candidates: Collection[int], worth: Callable[[int], float]) -> Removable:
        """Return the most nodes that any order frees, and of those the ones of most worth."""
        found: list[Removable] = []
        each_order = orders(self._questions.index, candidates, self._requested)
        for order in dict.fromkeys(map(tuple, each_order)):
            if not found or self._has_steps():
                with self._questions.undone():
                    found.append(self._along(list(order)))
        best = max(found, key=lambda each: (len(each.nodes), sum(map(worth, each.nodes))))
        return Removable(best.nodes, found[0].is_cut_short)

    def _has_steps(self) -> bool:
        return self._questions.steps < self._last_step

    def _along(self, left: list[int]) -> Removable:
        questions, gone = self._questions, dict[int, None]()
        size = self._first_batch(left) if len(left) > _FEW_NODES else 1
        # A search that has freed nothing goes on until its batches are single nodes.
        while left and (self._has_steps() or (size > 1 and not gone)):
            marks, batch = questions.marks(), list[int]()
            while left and len(batch) < size:
                if self._may_go(node := left.pop(0), gone) and questions.take_away([node], "drain"):
                    batch.append(node)
                    gone[node] = None
            if batch and not self._survives_losses(gone):
                questions.undo(marks)
                for node in batch:
                    del gone[node]
                left = batch + left if len(batch) > 1 else left
                size = max(len(batch) * 2 // 3 if not gone else len(batch) // 2, 1)
            else:
                size = min(size, max((len(questions.index.nodes) - len(gone)) // 16, 1))
        return Removable(list(gone), bool(left))

    def _may_go(self, node: int, gone: Mapping[int, None]) -> bool:
        floors = self._floors.get(node, ())
        keeps_floors = all(len(floor.nodes - gone.keys()) > floor.least for floor in floors)
        return keeps_floors and not self._questions.doubts([node], "drain")

    def _survives_losses(self, gone: Mapping[int, None]) -> bool:
        for place, loss in enumerate(self._losses):
            nodes = [node for node in loss if node not in gone]
            if nodes and not self._questions.survives(nodes):
                # What failed once is the likeliest to fail again.
                self._losses.insert(0, self._losses.pop(place))
                return False
        return True

    def _first_batch(self, order: Sequence[int]) -> int:
        """Estimate from the totals how many nodes can go."""
        nodes, counts = self._questions.index.nodes, []
        kept = 1 - max(map(len, self._losses), default=0) / len(nodes)
        for resource in (CPU, MEMORY):
            room = sum(node.allocatable.get(resource, 0) for node in nodes)
            needed, count = sum(each.get(resource, 0) for each in self._requested), 0
            for node in order:
                room -= nodes[node].allocatable.get(resource, 0)
                count += room * kept * _FULLEST >= needed
            counts.append(count)
        return max(min(counts), 1)
