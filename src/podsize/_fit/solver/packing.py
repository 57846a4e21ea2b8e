"""Quick ways to place pods. None takes a choice back."""

from bisect import bisect_left
from collections import deque
from collections.abc import Hashable, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import Literal

from podsize._fit.solver.node_heap import NodeHeaps, nodes_by_domain
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch

PackingStyle = Literal["next", "first", "roomiest", "balanced"]

# Spread pods are placed one by one, so their number needs a bound.
MOST_SPREAD_PODS = 150_000


def place_forced(placement: Placement) -> list[PodBatch]:
    """Place the pods that have no choice of node. Return those that found no room."""
    batches = placement.problem.batches
    for batch in batches:
        for node, pods in batch.now.items() if batch.fixed else ():
            placement.put(batch, node, pods)
    forced = sorted((batch for batch in batches if batch.each), key=lambda batch: batch.everywhere)
    for batch in forced:
        for node in batch.nodes:
            placement.put(batch, node, min(batch.each, placement.room(batch, node)))
    return [batch for batch in forced if placement.left[batch]]


def hardest_first(placement: Placement, *, by_choice: bool = True) -> list[PodBatch]:
    """Sort the unplaced batches: those with the fewest nodes first, and then the largest."""
    largest = {resource: max([1, *amounts]) for resource, amounts in placement.free.items()}

    def difficulty(batch: PodBatch) -> tuple[int, bool, int]:
        share = max((amount << 40) // largest[resource] for resource, amount in batch.need)
        return (
            len(batch.nodes) * by_choice,
            by_choice and not (batch.alone or batch.spreads),
            -share,
        )

    return sorted((batch for batch in placement.unplaced() if not batch.each), key=difficulty)


def pack(placement: Placement, batches: Sequence[PodBatch], style: PackingStyle) -> None:
    cursors: dict[Hashable, int] = {}
    heaps = NodeHeaps(placement, balanced=style == "balanced")
    for batch in batches:
        if not placement.left[batch] or (batch.spreads and batch.count > MOST_SPREAD_PODS):
            continue
        if style in ("first", "balanced"):
            heaps.fill(batch)
        elif batch.spreads:
            _spread_out(placement, batch, cursors)
        elif style == "roomiest":
            _fill_roomiest(placement, batch)
        else:
            _fill_next(placement, batch, cursors)


def _fill_next(placement: Placement, batch: PodBatch, cursors: dict[Hashable, int]) -> None:
    """Go on from where the last batch stopped, so that a large cluster is not scanned for each."""
    start = cursors.get(batch.mask, 0)
    last = _fill(placement, batch, [*batch.nodes[start:], *batch.nodes[:start]])
    if last is not None:
        cursors[batch.mask] = bisect_left(batch.nodes, last)


def _fill(placement: Placement, batch: PodBatch, nodes: Sequence[int]) -> int | None:
    """Return the node that took the last pod, if all were placed."""
    for node in placement.likely(batch, nodes):
        placement.put(batch, node, min(placement.room(batch, node), placement.left[batch]))
        if not placement.left[batch]:
            return node
    return None


def _fill_roomiest(placement: Placement, batch: PodBatch) -> None:
    def entry(node: int) -> tuple[int, int]:
        return -min((placement.free[r][node] << 10) // amount for r, amount in batch.need), node

    heap = list(map(entry, placement.likely(batch, batch.nodes)))
    heapify(heap)
    while heap and placement.left[batch]:
        _, node = heappop(heap)
        if room := placement.room(batch, node):
            placement.put(batch, node, min(room, max(placement.left[batch] // len(batch.nodes), 1)))
            heappush(heap, entry(node))


def _spread_out(placement: Placement, batch: PodBatch, cursors: dict[Hashable, int]) -> None:
    """Take the domains in turn, and within each the nodes in turn."""
    leading, groups = nodes_by_domain(placement, batch)
    start = cursors.get((batch.mask, "spread"), 0)
    cursors[batch.mask, "spread"] = start + batch.count // max(len(groups), 1)
    domains = [deque(placement.likely(batch, group)) for group in groups]
    for nodes in domains:
        nodes.rotate(-start)
    moved = True
    while moved:
        allowed = (nodes for nodes in domains if nodes and placement.keeps_even(leading, nodes[0]))
        steps = (True for nodes in allowed if _put_one(placement, batch, nodes))
        moved = bool(list(islice(steps, placement.left[batch])))


def _put_one(placement: Placement, batch: PodBatch, nodes: deque[int]) -> bool:
    for _ in range(len(nodes)):
        node = nodes.popleft()
        if placement.room(batch, node):
            nodes.append(node)
            if placement.keeps_even(batch.spreads, node):
                placement.put(batch, node, 1)
                return True
    return False
