"""The solver by itself: numbers in, and a placement or a reason out."""

import pytest

from podsize._fit.solver.problem import Conflict, PodBatch, Problem
from podsize._fit.solver.reasons import NoArrangement, TooFewDomains, TooFewSlots, TooLittleInAll
from podsize._fit.solver.search import Effort
from podsize._fit.solver.solving import FULL_EFFORT, solve


class Bits:
    def members(self, mask):
        return [node for node in range(mask.bit_length()) if mask >> node & 1]


def solved(free, sizes, effort=FULL_EFFORT, **rules):
    mask, nodes = (1 << len(free)) - 1, range(len(free))
    batches = [PodBatch(1, (("x", size),), mask, nodes, {}, **rules) for size in sizes]
    return solve(Problem(batches, {"x": free}, Bits()), Effort(effort))


def test_a_placement_comes_with_fits():
    solution = solved([5, 3], [3, 5])
    assert solution.verdict == "fits"
    assert list(solution.placement.placed.values()) == [{1: 1}, {0: 1}]


@pytest.mark.parametrize(
    ("free", "sizes", "reason"),
    [
        ([4, 4], [3, 3, 3], TooLittleInAll(nodes=2, pods=3, resource="x", needed=9, free=8)),
        ([5, 5], [3, 3, 3], TooFewSlots(nodes=2, pods=3, resource="x", size=3, slots=2)),
        ([6, 6], [5, 5, 2], NoArrangement()),
    ],
)
def test_a_reason_is_a_value(free, sizes, reason):
    solution = solved(free, sizes)
    assert (solution.verdict, solution.cause) == ("does-not-fit", reason)


def test_pods_that_keep_apart_need_a_domain_each():
    apart = [Conflict(["a", "a", "b"], frozenset())]
    solution = solved([9, 9, 9], [1, 1, 1], leaves=apart, avoids=apart, alone=apart)
    assert solution.cause == TooFewDomains(nodes=3, pods=3, domains=2)


def test_without_the_effort_for_a_proof_the_answer_is_unknown():
    assert solved([6, 6], [5, 5, 2], effort=0).verdict == "unknown"
