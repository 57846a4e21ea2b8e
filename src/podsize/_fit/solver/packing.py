"""Quick ways to place pods. None takes a choice back."""

from bisect import bisect_left
from collections import deque
from collections.abc import Hashable, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import Literal

from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item

Style = Literal["next", "first", "roomiest"]

# Spread pods are placed one by one, so their number needs a bound: Kubernetes' own.
MOST_SPREAD_PODS = 150_000
_MOST_LANES = 64


def place_forced(board: Board) -> list[Item]:
    """Place the pods that have no choice of node. Return those that found no room."""
    items = board.problem.items
    for item in items:
        for node, pods in item.now.items() if item.fixed else ():
            board.put(item, node, pods)
    forced = sorted((item for item in items if item.each), key=lambda item: item.demand.daemon)
    for item in forced:
        for node in item.nodes:
            board.put(item, node, min(item.each, board.room(item, node)))
    return [item for item in forced if board.left[item]]


def hardest_first(board: Board, *, by_choice: bool = True) -> list[Item]:
    """The items that are open: those with the least choice first, then the largest."""
    largest = {resource: max([1, *amounts]) for resource, amounts in board.free.items()}

    def difficulty(item: Item) -> tuple[int, bool, int]:
        share = max((amount << 40) // largest[resource] for resource, amount in item.need)
        return len(item.nodes) * by_choice, by_choice and not (item.alone or item.spreads), -share

    return sorted((item for item in board.unplaced() if not item.each), key=difficulty)


def pack(board: Board, items: Sequence[Item], style: Style) -> None:
    cursors: dict[Hashable, int] = {}
    for item in items:
        if not board.left[item]:
            continue
        if item.spreads:
            _spread_out(board, item, cursors, compact=style == "first")
        elif style == "roomiest":
            _fill_roomiest(board, item)
        elif style == "first":
            _fill_first(board, item, cursors)
        else:
            _fill_next(board, item, cursors)


def _fill_first(board: Board, item: Item, cursors: dict[Hashable, int]) -> None:
    # A node that was too full for one such pod is too full for the next.
    shape = item.mask, item.need, *item.avoids
    last = _fill(board, item, item.nodes[cursors.get(shape, 0) :])
    cursors[shape] = len(item.nodes) if last is None else bisect_left(item.nodes, last)


def _fill_next(board: Board, item: Item, cursors: dict[Hashable, int]) -> None:
    """Go on from where the last item stopped, so that a large cluster is not scanned for each."""
    start = cursors.get(item.mask, 0)
    last = _fill(board, item, [*item.nodes[start:], *item.nodes[:start]])
    if last is not None:
        cursors[item.mask] = bisect_left(item.nodes, last)


def _fill(board: Board, item: Item, nodes: Sequence[int]) -> int | None:
    """Return the node that took the last pod, if all were placed."""
    for node in board.likely(item, nodes):
        board.put(item, node, min(board.room(item, node), board.left[item]))
        if not board.left[item]:
            return node
    return None


def _fill_roomiest(board: Board, item: Item) -> None:
    def entry(node: int) -> tuple[int, int]:
        return -min((board.free[r][node] << 10) // amount for r, amount in item.need), node

    heap = list(map(entry, board.likely(item, item.nodes)))
    heapify(heap)
    while heap and board.left[item]:
        _, node = heappop(heap)
        if room := board.room(item, node):
            board.put(item, node, min(room, max(board.left[item] // len(item.nodes), 1)))
            heappush(heap, entry(node))


def _spread_out(board: Board, item: Item, cursors: dict[Hashable, int], *, compact: bool) -> None:
    """Take the widest spread's domains in turn, and within each the nodes in turn or in order."""
    if item.count > MOST_SPREAD_PODS:
        return
    widest = min(item.spreads, key=lambda spread: len(spread.names))
    in_lanes = len(widest.names) <= _MOST_LANES
    index = board.problem.site.index
    groups = index.grouped(widest.key, item.mask) if in_lanes else [item.nodes]
    start = 0 if compact else cursors.get((item.mask, "spread"), 0)
    cursors[item.mask, "spread"] = start + item.count // max(len(groups), 1)
    lanes = [deque(board.likely(item, group)) for group in groups]
    for lane in lanes:
        lane.rotate(-start)
    gate, moved = [widest] if in_lanes else [], True
    while moved:
        open_lanes = (lane for lane in lanes if lane and board.keeps_even(gate, lane[0]))
        steps = (True for lane in open_lanes if _put_one(board, item, lane, compact))
        moved = bool(list(islice(steps, board.left[item])))


def _put_one(board: Board, item: Item, lane: deque[int], compact: bool) -> bool:
    for _ in range(len(lane)):
        node = lane.popleft()
        if board.room(item, node):
            lane.append(node)
            if board.keeps_even(item.spreads, node):
                board.put(item, node, 1)
                lane.rotate(compact)
                return True
    return False
