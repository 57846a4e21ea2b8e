"""Choosing for each changed value a slot that moves nothing else."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from podsize._model.errors import located
from podsize._model.objects.document import place_of
from podsize._model.wording import some_of
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.provenance import FieldRef
from podsize._write.candidates import Rank, Slot
from podsize._write.location import Location
from podsize._write.protected import is_encrypted
from podsize._write.readers import Field, Reading, Value, beyond


class Option(NamedTuple):
    slot: Slot
    value: Any
    """As it is written. ABSENT takes the key out."""
    subject: Value | Field


class Need(Struct, frozen=True, eq=False):
    reader: str
    """The release or object, as `Reading` names it."""
    options: Sequence[Option]
    """The best first."""
    declared_by: FieldRef
    way_out: str
    """Which file to add, if no option will do."""


class Chooser:
    def __init__(self, needs: Sequence[Need], readings: Callable[[], Sequence[Reading]]) -> None:
        self._readings = readings
        self.without_effect: set[Location] = set()
        """Those that a build has shown to be wrong guesses."""
        self._asking: dict[Location, list[tuple[Need, Option]]] = {}
        for need in needs:
            for option in need.options:
                self._asking.setdefault(option.slot.place, []).append((need, option))

    def choice(self, need: Need) -> Option | None:
        usable = (each for each in need.options if each.slot.rank < Rank.NEVER)
        left = (each for each in usable if each.slot.place not in self.without_effect)
        return next((each for each in left if not self._bystanders(each)), None)

    def refusal(self, need: Need) -> str:
        cause = next(self._causes(need), "podsize finds no file that it can put its sizes in.")
        where = place_of(need.declared_by.document, need.declared_by.path)
        return located(*where, f"{need.reader}: {cause} {need.way_out}")

    def _causes(self, need: Need) -> Iterator[str]:
        for option in need.options:
            place = option.slot.place
            file = as_typed(place.file)
            if is_encrypted(place.source):
                yield f"{file} is encrypted, and podsize never edits such a file."
            elif place in self.without_effect:
                yield f"a change in {file} does not come out of the Kustomize build."
            elif option.slot.rank < Rank.NEVER:
                yield f"a change in {file} would also move {some_of(self._bystanders(option))}."

    def _bystanders(self, option: Option) -> list[str]:
        slot = option.slot
        # Several values of a copied list ask for it at once, and are one use.
        uses = {
            (id(need.declared_by), each.subject): need.reader
            for need, each in self._asking[slot.place]
            if each.value == option.value
        }
        asking = list(uses.values())
        if slot.is_template and len(asking) < 2:
            return ["every other Application of its ApplicationSet"]
        for reading in self._readings():
            if others := beyond(reading.of_slot(slot, option.subject), asking):
                return others
        return []
