"""A placement, a proof that there is none, or neither: the cheap ways first."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from podsize._fit.solver.packing import (
    MOST_SPREAD_PODS,
    PackingStyle,
    hardest_first,
    pack,
    place_forced,
)
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import Feasibility, PodBatch, Problem
from podsize._fit.solver.proofs import capacity, confined, shortage
from podsize._fit.solver.reasons import NoArrangement, Reason
from podsize._fit.solver.search import Effort, PlacementSearch

FULL_EFFORT = 400_000
_RETRIES = 4
_STEPS_PER_POD = 10
"""This prices the packing styles whose work does not grow with batches times nodes."""


class Solution(Struct, frozen=True):
    verdict: Feasibility
    placement: Placement
    """The placement, or as much as a quick packing placed."""
    start: Placement
    """This placement holds only the pods that have no choice of node."""
    hopeless: Mapping[PodBatch, int] = {}
    """Batches that would not fit even alone, and how many of their pods would."""
    cause: Reason | None = None
    """If no batch is hopeless, this says why they do not fit together."""


def solve(problem: Problem, effort: Effort, style: PackingStyle = "next") -> Solution:
    start = Placement(problem)
    hopeless = {batch: batch.count - start.left[batch] for batch in place_forced(start)}
    batches, placement = hardest_first(start), start.copy()
    placement.follow({i: i.now for i in batches if i.now and i.count <= MOST_SPREAD_PODS})
    pack(placement, batches, style)
    stuck = [batch for batch in batches if placement.left[batch]]
    hopeless |= {batch: most for batch in stuck if (most := capacity(start, batch)) < batch.count}
    if hopeless:
        rest = start.copy()
        pack(rest, sorted(batches, key=hopeless.__contains__), style)
        return Solution("does-not-fit", rest, start, hopeless)
    if not stuck:
        return Solution("fits", placement, start)
    if cause := shortage(start, batches, stuck):
        return Solution("does-not-fit", placement, start, cause=cause)
    if found := _repacked(start, batches, effort, style):
        return Solution("fits", found, start)
    return _searched(start, placement, batches, stuck, effort)


def _repacked(
    start: Placement, batches: Sequence[PodBatch], effort: Effort, tried: PackingStyle
) -> Placement | None:
    """Try other styles and orders, each time moving what got stuck to the front."""
    pods = sum(min(batch.count, 100) for batch in batches)
    cost = pods + sum(len(batch.nodes) for batch in batches)
    by_size = hardest_first(start, by_choice=False)
    attempts: list[tuple[PackingStyle, Sequence[PodBatch]]]
    attempts = [("first", batches)] if tried != "first" else []
    attempts += [
        ("balanced", by_size),
        ("roomiest", batches),
        ("first", by_size),
        ("roomiest", by_size),
    ]
    for number in range(len(attempts) * _RETRIES):
        style, order = attempts[number]
        price = cost if style == "roomiest" else min(cost, pods * _STEPS_PER_POD)
        is_free = number == 0 and style == "first"
        if not is_free and effort.steps <= 4 * price:
            break
        effort.spend(price)
        placement = start.copy()
        pack(placement, order, style)
        if not placement.unplaced():
            return placement
        attempts.append((style, sorted(order, key=lambda batch: not placement.left[batch])))
    return None


def _searched(
    start: Placement,
    placement: Placement,
    batches: Sequence[PodBatch],
    stuck: Sequence[PodBatch],
    effort: Effort,
) -> Solution:
    proof = Solution("does-not-fit", placement, start, cause=NoArrangement())
    # A small corner of a large cluster can be searched to the end where the whole cannot.
    for _, inside in confined(batches, stuck):
        if len(inside) < len(batches) and effort.steps > 0:
            with effort.lend(effort.steps // 8) as share:
                verdict = PlacementSearch(start, inside, share).run()
            if verdict == "does-not-fit":
                return proof
    search = PlacementSearch(start, batches, effort)
    verdict = search.run()
    if verdict == "does-not-fit":
        return proof
    return Solution(verdict, search.placement if verdict == "fits" else placement, start)
