"""A placement, a proof that there is none, or neither: the cheap ways first."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from podsize._fit.solver.packing import MOST_SPREAD_PODS, Style, hardest_first, pack, place_forced
from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item, Problem
from podsize._fit.solver.proofs import capacity, confined, crowding
from podsize._fit.solver.search import Effort, Search
from podsize._model.results.fit import Verdict

FULL_EFFORT = 400_000
_RETRIES = 4


class Outcome(Struct, frozen=True):
    verdict: Verdict
    board: Board
    """The placement, or as much as a quick packing placed."""
    start: Board
    """Only the pods that have no choice of node."""
    hopeless: Mapping[Item, int] = {}
    """Items that would not fit even alone, and how many of their pods would."""
    cause: str = ""
    """Otherwise, why they do not fit together."""


def solve(problem: Problem, effort: Effort, style: Style = "next") -> Outcome:
    start = Board(problem)
    hopeless = {item: item.count - start.left[item] for item in place_forced(start)}
    items, board = hardest_first(start), start.copy()
    board.follow({i: i.now for i in items if i.now and i.count <= MOST_SPREAD_PODS})
    pack(board, items, style)
    stuck = [item for item in items if board.left[item]]
    hopeless |= {item: most for item in stuck if (most := capacity(start, item)) < item.count}
    if hopeless:
        rest = start.copy()
        pack(rest, sorted(items, key=hopeless.__contains__), style)
        return Outcome("does-not-fit", rest, start, hopeless)
    if not stuck:
        return Outcome("fits", board, start)
    if cause := crowding(start, items, stuck):
        return Outcome("does-not-fit", board, start, cause=cause)
    if found := _repacked(start, items, effort):
        return Outcome("fits", found, start)
    return _searched(start, board, items, stuck, effort)


def _repacked(start: Board, items: Sequence[Item], effort: Effort) -> Board | None:
    """Try other styles and orders, each time moving what got stuck to the front."""
    cost = sum(len(item.nodes) + min(item.count, 100) for item in items)
    by_size = hardest_first(start, by_choice=False)
    attempts: list[tuple[Style, Sequence[Item]]]
    attempts = [("first", items), ("roomiest", items), ("first", by_size), ("roomiest", by_size)]
    for number in range(len(attempts) * _RETRIES):
        if number and not (effort.steps > 4 * cost and effort.spend(cost)):
            break
        (style, order), board = attempts[number], start.copy()
        pack(board, order, style)
        if not board.unplaced():
            return board
        attempts.append((style, sorted(order, key=lambda item: not board.left[item])))
    return None


def _searched(
    start: Board, board: Board, items: Sequence[Item], stuck: Sequence[Item], effort: Effort
) -> Outcome:
    proof = Outcome("does-not-fit", board, start, cause="no arrangement of the pods holds them all")
    # A small corner of a large cluster can be searched to the end where the whole cannot.
    for _, inside in confined(items, stuck):
        if len(inside) < len(items) and effort.steps > 0:
            with effort.lend(effort.steps // 8) as share:
                verdict = Search(start, inside, share).run()
            if verdict == "does-not-fit":
                return proof
    search = Search(start, items, effort)
    verdict = search.run()
    if verdict == "does-not-fit":
        return proof
    return Outcome(verdict, search.board if verdict == "fits" else board, start)
