"""The loop blames the right candidates, and needs few trials for it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podsize._model.errors import PodsizeError
from podsize._write.trials.loop import Fault, choose
from podsize._write.wanted import Candidate, WantedValue


def values(count):
    """Each has a first candidate and a second one, which never does harm."""
    candidates = ([Candidate(part=(print, (n, rank))) for rank in (0, 1)] for n in range(count))
    return [WantedValue(None, [], each, None) for each in candidates]


def run(count, faults_for):
    """The numbers of the values that end on their second candidate, and the number of trials."""
    trials = []

    def faults_of(chosen):
        trials.append(chosen)
        firsts = {number for number, rank in (c.part[1] for c in chosen.values()) if not rank}
        return faults_for(firsts, list(chosen))

    settled = choose(values(count), faults_of)
    assert (settled.chosen, settled.refused) == (trials[-1], {})
    return {number for number, rank in (c.part[1] for c in settled.chosen.values()) if rank}, len(
        trials
    )


@given(st.sets(st.integers(0, 299)))
def test_moves_that_name_no_cause_are_all_traced_at_once(guilty):
    def moves(firsts, suspects):
        return [Fault(number, suspects, moved="staging") for number in firsts & guilty]

    blamed, trials = run(300, moves)

    assert blamed == guilty
    assert trials <= 11


@given(st.sets(st.integers(0, 7)))
def test_of_a_few_values_only_those_that_break_a_build_are_blamed(guilty):
    def broken(firsts, suspects):
        return [Fault("build", suspects, error="failed")] if firsts & guilty else []

    assert run(8, broken)[0] == guilty


def test_two_edits_that_break_a_build_only_together_end_the_loop():
    def broken(firsts, suspects):
        return [Fault("build", suspects, error="failed")] if {0, 3} <= firsts else []

    blamed, _ = run(4, broken)

    assert blamed in ({0}, {3}, {0, 3})


def test_a_fault_that_no_candidate_explains_stops_the_write():
    with pytest.raises(PodsizeError, match="would also move staging"):
        choose([], lambda chosen: [Fault("old", [], moved="staging")])
