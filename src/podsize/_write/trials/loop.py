"""The write loop: choosing a candidate for every wanted value.

Each value takes its best candidate, and all of them are tried at once. Every fault of that trial
is laid on the candidates that caused it, and those values take their next one. Most faults point
to their cause, by the field and the value that they show. For the others, further trials with half
of the suspects each narrow all faults down together, so 500 suspects need about nine.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._model.errors import PodsizeError
from podsize._write.wanted import Candidate, WantedValue

_MOST_TRIED_ALONE = 8

Chosen = Mapping[WantedValue, Candidate]


class Fault(NamedTuple):
    """A trial shows this, and it was not wanted."""

    name: Hashable
    """It is the same in every trial that shows the fault."""
    suspects: Sequence[WantedValue]
    moved: str = ""
    """This names the reader that moved, with its environment."""
    error: str = ""
    """If both this and `moved` are empty, the fault is that a value did not arrive."""
    is_certain: bool = False
    """Whether all the suspects are to blame."""


class Rejection(NamedTuple):
    candidate: Candidate
    faults: Sequence[Fault]


class Settled(NamedTuple):
    chosen: Chosen
    refused: Mapping[WantedValue, Sequence[Rejection]]
    """No candidate works for these values."""


def choose(wanted: Sequence[WantedValue], faults_of: Callable[[Chosen], list[Fault]]) -> Settled:
    """The last trial is that of the result. Raise for a fault that no candidate explains."""
    queues = {value: iter(value.candidates) for value in wanted}
    rejected: dict[WantedValue, list[Rejection]] = {value: [] for value in wanted}
    current = {value: next(queue, None) for value, queue in queues.items()}
    while True:
        chosen = {value: each for value, each in current.items() if each is not None}
        if not (faults := faults_of(chosen)):
            return Settled(chosen, {v: rejected[v] for v in wanted if v not in chosen})
        if not (blamed := _blamed(faults, chosen, faults_of)):
            raise PodsizeError(faults[0].error or f"the write would also move {faults[0].moved}.")
        for value, own in blamed.items():
            rejected[value].append(Rejection(chosen[value], own))
            current[value] = next(queues[value], None)


def _blamed(
    faults: Sequence[Fault], chosen: Chosen, faults_of: Callable[[Chosen], list[Fault]]
) -> dict[WantedValue, list[Fault]]:
    # Values that make the same edit stand or fall together.
    groups: dict[Hashable, int] = {}
    number = {v: groups.setdefault(_edit_of(each), len(groups)) for v, each in chosen.items()}
    suspects = [{number[value] for value in fault.suspects} for fault in faults]
    open_ = [(f, own) for f, own in zip(faults, suspects, strict=True) if not f.is_certain]
    for tried in _halves([own for _, own in open_]):
        shown = {f.name for f in faults_of({v: c for v, c in chosen.items() if number[v] in tried})}
        for fault, own in open_:
            # One edit moves a field, but any number of them may break a build.
            if fault.name not in shown and own - tried:
                own -= tried
            elif fault.name in shown and fault.moved and own & tried:
                own &= tried
    members: dict[int, list[WantedValue]] = {}
    for value, group in number.items():
        members.setdefault(group, []).append(value)
    blamed: dict[WantedValue, list[Fault]] = {}
    for fault, own in zip(faults, suspects, strict=True):
        guilty = fault.suspects if fault.is_certain else [v for each in own for v in members[each]]
        for value in guilty:
            blamed.setdefault(value, []).append(fault)
    return blamed


def _halves(suspects: Sequence[set[int]]) -> Iterator[set[int]]:
    """Yield sets of suspects to try.

    The caller shrinks `suspects` meanwhile, and a set that would not narrow any of them down is
    skipped.
    """

    def unsure() -> set[int]:
        return {each for own in suspects if len(own) > 1 for each in own}

    def parts_any(tried: set[int]) -> bool:
        return any(own & tried and own - tried for own in suspects)

    order = sorted(unsure())
    for bit in range(max(len(order) - 1, 0).bit_length()):
        for side in (0, 1):
            half = {each for index, each in enumerate(order) if index >> bit & 1 == side}
            if parts_any(half := half & unsure()):
                yield half
    if 2 < len(left := unsure()) <= _MOST_TRIED_ALONE:
        yield from ({each} for each in sorted(left) if parts_any({each}))


def _edit_of(candidate: Candidate) -> Hashable:
    values = frozenset((place, repr(value)) for place, value in candidate.values.items())
    edits = frozenset((edit.source.name, tuple(edit.splices)) for edit in candidate.edits)
    return values, edits, candidate.part
