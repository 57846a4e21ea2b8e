"""Packing that does not look at every node for every batch.

Batches of about one size share a heap of nodes, the best first. Nodes only fill up, so one that
is too full for a batch leaves the heap for good, and one whose rank is out of date can only move
back. The work grows with pods plus nodes, for each of a bounded number of sizes.
"""

from collections.abc import Hashable, Iterator, Sequence
from heapq import heapify, heappop, heappush, heapreplace
from itertools import islice

from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch, Spread

_MOST_DOMAINS = 64
_SIGNIFICANT_BITS = 4
_FEW_BATCHES = 50
"""Up to this many, only batches of exactly one size share a heap."""

_RankedNode = tuple[int, int]
"""A node's rank, and the node."""


def nodes_by_domain(
    placement: Placement, batch: PodBatch
) -> tuple[list[Spread], Sequence[Sequence[int]]]:
    """Return the batch's leading spread, the one with fewest domains, and its nodes by domain.

    With no spread or too many domains, the first list is empty and all nodes are in one group.
    """
    leading = min(batch.spreads, key=lambda spread: len(spread.names), default=None)
    if leading is None or len(leading.names) > _MOST_DOMAINS:
        return [], [batch.nodes]
    return [leading], placement.problem.node_sets.grouped(leading.key, batch.mask)


class _NodeHeap:
    def __init__(
        self, placement: Placement, nodes: Iterator[int], weights: Sequence[tuple[str, int]]
    ) -> None:
        self._placement = placement
        self._weights = [(placement.free[resource], weight) for resource, weight in weights]
        # Without weights the nodes come in their order, and most are never reached.
        self._heap = [(self._rank(node), node) for node in nodes] if weights else []
        self._unseen = nodes
        heapify(self._heap)
        self._barred: list[_RankedNode] = []
        self._uneven: list[_RankedNode] = []

    def _rank(self, node: int) -> int:
        return -sum(free[node] * weight for free, weight in self._weights) if self._weights else 0

    def _has_more(self) -> bool:
        if not self._heap:
            self._heap += ((0, node) for node in islice(self._unseen, 1))
        return bool(self._heap)

    def best(self, batch: PodBatch, leading: Sequence[Spread]) -> _RankedNode | None:
        placement, heap = self._placement, self._heap
        while self._has_more() and placement.keeps_even(leading, heap[0][1]):
            rank, node = heap[0]
            if not placement.has_room(batch, node):
                heappop(heap)
            elif rank != (now := self._rank(node)):
                heapreplace(heap, (now, node))
            elif placement.obstacle(batch, node):
                self._barred.append(heappop(heap))
            elif not placement.keeps_even(batch.spreads, node):
                self._uneven.append(heappop(heap))
            else:
                return rank, node
        return None

    def reopen(self, *, barred: bool) -> bool:
        """Put back the nodes that a spread kept a pod off, and those that a conflict did."""
        waiting = [*self._uneven, *(self._barred if barred else ())]
        for entry in waiting:
            heappush(self._heap, entry)
        self._uneven, self._barred = [], [] if barred else self._barred
        return bool(waiting)


class NodeHeaps:
    def __init__(self, placement: Placement, *, balanced: bool) -> None:
        """The best node is the first, or if `balanced` the one with most of what a pod needs."""
        self._placement, self._balanced = placement, balanced
        self._heaps: dict[Hashable, list[_NodeHeap]] = {}
        self._largest = {resource: max([1, *free]) for resource, free in placement.free.items()}

    def _of(self, batch: PodBatch) -> tuple[list[Spread], list[_NodeHeap]]:
        placement, size = self._placement, batch.need
        leading, domains = nodes_by_domain(placement, batch)
        if len(placement.problem.batches) > _FEW_BATCHES:
            size = tuple((resource, _rounded(amount)) for resource, amount in size)
        key = batch.mask, size, leading[0].key if leading else None
        if key not in self._heaps:
            weights = [(r, (n << 128) // self._largest[r] ** 2) for r, n in size if self._balanced]
            likely = (placement.likely(batch, domain) for domain in domains)
            self._heaps[key] = [_NodeHeap(placement, nodes, weights) for nodes in likely]
        return leading, self._heaps[key]

    def fill(self, batch: PodBatch) -> None:
        placement, (leading, heaps), moved = self._placement, self._of(batch), False
        while left := placement.left[batch]:
            of_each = [each.best(batch, leading) for each in heaps]
            if best := min(filter(None, of_each), default=None):
                share = max(left // len(batch.nodes), 1) if self._balanced else left
                pods = 1 if batch.spreads else min(share, placement.room(batch, best[1]))
                placement.put(batch, best[1], pods)
                moved = True
            elif moved and sum(each.reopen(barred=False) for each in heaps):
                moved = False
            else:
                break
        for each in heaps:
            each.reopen(barred=True)


def _rounded(amount: int) -> int:
    dropped = max(amount.bit_length() - _SIGNIFICANT_BITS, 0)
    return amount >> dropped << dropped
