"""The places that could set one value, from the one that wins it upward."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Document, dig, position_of, with_trail
from podsize._model.values.keys import Path
from podsize._sources.flux.data import as_text
from podsize._sources.flux.variables import WHOLE_VARIABLE, Substituted, Variables
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._write.edits.location import Location, located
from podsize._write.edits.protected import is_encrypted

Scopes = tuple[Variables, ...]
"""These variables are filled into a field, in this order."""


class Rank(IntEnum):
    """It says how good a slot is for a value. The lowest is the best."""

    HOLDS = 0
    HAS_BLOCK = 1
    EXISTS = 2
    NEW = 3
    LAST_RESORT = 4
    NEVER = 5


class Slot(Struct, frozen=True):
    place: Location
    rank: Rank
    takes_text: bool = False
    prefix: str = ""
    """In a `NAME=VALUE`, this stands before the value."""
    is_patch: bool = False
    variables: tuple[str, ...] = ()
    """The slot sets the variables of these names."""

    @property
    def held(self) -> Any:
        value = self.place.value
        return value.removeprefix(self.prefix) if isinstance(value, str) else value

    def no_better_than(self, rank: Rank) -> "Slot":
        return replace(self, rank=max(self.rank, rank))

    def spelt(self, value: Any) -> Any:
        return self.prefix + as_text(value) if self.takes_text or self.prefix else value


class Stack:
    """Layers are added from the lowest up. It keeps only the slots that no higher layer beats."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.holders = 0
        """This counts the layers and patches that set the value."""

    def add(self, slots: Iterable[Slot], *, holds: bool) -> None:
        self.holders += holds
        self.slots = [*(() if holds else self.slots), *slots]

    def add_field(
        self, holder: FieldRef, path: Path, actual: Any, *, in_text: bool = False
    ) -> None:
        """Add the layer at `holder`, which has `actual` at `path`.

        With `in_text`, it is YAML text.
        """
        found = list(_in_text(holder, path) if in_text else _in_mapping(holder, path))
        holding = [index for index, (slot, _) in enumerate(found) if slot.held is not ABSENT]
        above = [slot for slot, _ in found[holding[-1] + 1 if holding else 0 :]]
        if actual is ABSENT:
            self.add(above, holds=False)
            return
        self.holders += max(len(holding) - 1, 0)
        self.add(_from_winner(*found[holding[-1]], actual, above) if holding else (), holds=True)


def best_first(slots: Sequence[Slot]) -> list[Slot]:
    """Sort by rank. Among equals the higher layer comes first, as it is the more specific."""
    return sorted(slots, key=lambda slot: -slot.rank)[::-1]


def slot_in(block: Location, path: Path) -> Slot:
    """`block` is a layer of values, or an object."""
    place = block.at(path)
    if is_encrypted(block.source):
        return Slot(place, Rank.NEVER)
    if place.value is not ABSENT:
        return Slot(place, Rank.HOLDS)
    if len(path) > 2 and block.has(path[:-2]):
        return Slot(place, Rank.HAS_BLOCK)
    return Slot(place, Rank.NEW if block.value is ABSENT else Rank.EXISTS)


def variable_slots(variables: Variables, name: str) -> list[Slot]:
    stack = Stack()
    for holder in variables.holders:
        value = dig(holder.value, (name,), ABSENT)
        if holder.document.data.get("kind") == "Secret":
            stack.add((), holds=value is not ABSENT)
        else:
            stack.add_field(holder, (name,), value)
    return [replace(s, takes_text=True, variables=(*s.variables, name)) for s in stack.slots]


def feeds_of(holder: FieldRef, scopes: Scopes = ()) -> Iterator[tuple[FieldLayer, Scopes]]:
    """Yield the written fields that a built one is merged from, in rising precedence."""
    position = position_of(with_trail(holder.document))
    if not isinstance(position, Provenance):
        yield FieldLayer(holder), scopes
        return
    scopes = (position.variables, *scopes) if isinstance(position, Substituted) else scopes
    for outer in position.feeds(holder.path):
        for inner, inner_scopes in feeds_of(outer.holder, scopes):
            yield inner.through(outer), inner_scopes


def _from_winner(winner: Slot, scopes: Scopes, actual: Any, above: list[Slot]) -> list[Slot]:
    """Return the slots that can set the value, from the layer that wins it upward.

    There are none if the built value is not the written one, as something unknown then has the last
    word.
    """
    held = winner.held
    if held == actual or as_text(held) == as_text(actual):
        return [winner, *above]
    if scopes and (variable := WHOLE_VARIABLE.fullmatch(str(held))):
        slots = variable_slots(scopes[0], variable[1])
        return [*slots, *(slot.no_better_than(Rank.LAST_RESORT) for slot in above)]
    return above if re.search(r"\$\{|\{\{", str(held)) else []


def _in_mapping(holder: FieldRef, path: Path) -> Iterator[tuple[Slot, Scopes]]:
    for feed, scopes in feeds_of(holder.at(*path)):
        if place := located(feed.holder):
            # A JSON patch may set a field deep inside the layer, and so hold less of the path.
            cut = max(len(place.path) - len(path), 0)
            layer = place.moved_to(place.path[:cut])
            yield _as_fed(slot_in(layer, place.path[cut:]), feed), scopes


def _in_text(holder: FieldRef, path: Path) -> Iterator[tuple[Slot, Scopes]]:
    """A patch replaces a text whole, so only the last that has one counts."""
    for feed, scopes in reversed(list(feeds_of(holder))):
        place = located(feed.holder)
        if place and place.value is not ABSENT:
            # A generator makes the text from a whole file.
            if block := (place.opened() if place.path else place):
                yield _as_fed(slot_in(block, path), replace(feed, is_patch=False)), scopes
            return


def _as_fed(slot: Slot, feed: FieldLayer) -> Slot:
    slot = replace(slot, prefix=feed.prefix, is_patch=feed.is_patch)
    return slot if feed.takes_more or slot.held is not ABSENT else slot.no_better_than(Rank.NEVER)


def stack_of(document: Document, path: Path) -> Stack:
    """Return the slots that could set a field of a built object."""
    stack = Stack()
    stack.add_field(FieldRef(document), path, dig(document.data, path, ABSENT))
    return stack
