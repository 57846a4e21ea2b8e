"""The slots of a release's values, whichever tool declares it."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, reduce
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Draft
from podsize._model.objects.nested import merged
from podsize._model.values.keys import Path
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.values.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    files_in,
    policy_file_of,
)
from podsize._write.candidates import Rank, Slot, Stack, best_first, slot_in
from podsize._write.edits.location import Location, new_file, values_file
from podsize._write.edits.protected import is_downloaded, is_encrypted
from podsize._write.helm.deployer import DeployerLayers
from podsize._write.helm.edits import ValueEdit, list_on
from podsize._write.wanted import Candidate
from podsize._yaml.source import TextFile, first_value
from podsize._yaml.templates import is_literal


class ValuesLayers:
    def __init__(self, release: DeclaredRelease, deployer: DeployerLayers) -> None:
        self._release, self._layers = release, list(_ranked(release, deployer))
        self._file = cache(self._read)
        self._stacks: dict[Path, Stack] = {}

    def candidates(self, change: ValueEdit) -> list[tuple[Rank, Candidate]]:
        """Return the ways to make the change in the layers that are there, the best first."""
        route, value = change.route, change.value
        slots = best_first(self.stack(route).slots)
        if value is None:
            options = list(_removals(slots, route))
        else:
            options = [(slot, slot.spelt(value)) for slot in slots]
        if (head := list_on(route)) and not self._release.holds_secrets:
            options += ((slot, change.new_list) for slot in self._above_list(head, change.old_list))
        # The loop names an encrypted file in its refusal.
        kept = (e for e in options if e[0].rank < Rank.NEVER or is_encrypted(e[0].place.source))
        ranked = ((slot.rank, Candidate({slot.place: written})) for slot, written in kept)
        return sorted(ranked, key=lambda each: each[0])

    def _above_list(self, head: Path, old: Any) -> list[Slot]:
        """Return the higher layers that can take a copy of a list, if no variable went into it."""
        stack = self.stack(head)
        if stack.holders and not any(slot.held == old for slot in stack.slots):
            return []
        return [slot for slot in best_first(stack.slots) if slot.held is ABSENT]

    def for_new_layer(self, change: ValueEdit) -> Iterator[tuple[Path, Any]]:
        """Yield what a new top layer must hold. A list is not copied if it may hold a Secret."""
        if (head := list_on(change.route)) is None:
            yield change.route, change.value
        elif not self._release.holds_secrets:
            stack = self.stack(head)
            if not stack.holders or any(slot.held == change.old_list for slot in stack.slots):
                yield head, change.new_list

    def hides(self, location: Location) -> bool:
        """Whether a higher layer than the location's sets the value that stands there."""
        path = location.path
        starts = [i for i, step in enumerate(path, 1) if step in ("values", "valuesObject")]
        is_object = len(location.steps) == 1 and dig(location.top, ("kind",))
        slots = self.stack(path[starts[0] :] if starts and is_object else path).slots
        is_set = any(slot.held is not ABSENT for slot in slots)
        return is_set and all(slot.place != location for slot in slots)

    @cached_property
    def merged(self) -> Json:
        """These are the values as they are written, without the parameters."""
        layers = (each for each, _ in self._layers if not isinstance(each, Parameter))
        return reduce(merged, (v for v in map(self._values_in, layers) if isinstance(v, dict)), {})

    @cached_property
    def inline(self) -> Json:
        """These values stand in the object that declares the release."""
        draft = Draft(reduce(merged, (v for v in self._inline.values() if isinstance(v, dict)), {}))
        for each in self._release.layers:
            if isinstance(each, Parameter) and each.path and can_set(draft.data, each.path):
                draft.set(each.path, each.value)
        return draft.data

    def stack(self, route: Path) -> Stack:
        if route not in self._stacks:
            stack = self._stacks[route] = Stack()
            for layer, rank in self._layers:
                own = Stack()
                self._add(own, layer, route)
                slots = (slot.no_better_than(rank) for slot in own.slots)
                stack.add(slots, holds=self._replaces(layer, route) or own.holders > 0)
                stack.holders += max(own.holders - 1, 0)
        return self._stacks[route]

    def _replaces(self, layer: Layer, route: Path) -> bool:
        """Helm does not merge lists: a layer that has one decides all that is in it."""
        head = list_on(route)
        if head is None or isinstance(layer, Parameter) or policy_file_of(layer):
            return False
        return dig(self._values_in(layer), head) is not None

    def _add(self, stack: Stack, layer: Layer, route: Path) -> None:
        if isinstance(layer, Parameter):
            if layer.path == route:
                stack.add_field(layer.holder, (), layer.value)
                stack.slots = [replace(slot, takes_text=True) for slot in stack.slots]
            return
        if policy_file_of(layer):
            return
        actual = dig(self._values_in(layer), route, ABSENT)
        if list_on(route) and not self._replaces(layer, route):
            return
        if isinstance(layer, ValuesFile):
            block = self._file(layer.path)
            is_plain = block is not None and is_literal(str(actual))
            slots = [slot_in(block, route)] if block and is_plain else []
            stack.add(slots, holds=not is_plain or actual is not ABSENT)
        elif layer.holder.document.data.get("kind") == "Secret":
            stack.add((), holds=actual is not ABSENT)
        elif layer.target == route:
            stack.add_field(layer.holder, (), layer.holder.value)
            stack.slots = [replace(slot, takes_text=True) for slot in stack.slots]
        elif layer.text is not None:
            stack.add((), holds=actual is not ABSENT)
        else:
            in_text = isinstance(layer.holder.value, str)
            stack.add_field(layer.holder, route, actual, in_text=in_text)

    def _values_in(self, layer: ValuesFile | InlineValues) -> Any:
        if isinstance(layer, ValuesFile):
            block = self._file(layer.path)
            return block.top if block else None
        return self._inline[id(layer)]

    @cached_property
    def _inline(self) -> dict[int, Any]:
        layers = (layer for layer, _ in self._layers if isinstance(layer, InlineValues))
        texts = ((e, e.holder.value if e.text is None else e.text) for e in layers)
        return {id(layer): parsed_values(text) for layer, text in texts}

    def _read(self, path: str) -> Location | None:
        checkout = self._release.options.checkout
        if not checkout.holds(path):
            return None
        if checkout.is_file(path):
            return values_file(path, checkout)
        return None if path in files_in(self._release.layers) else new_file(path)


def _removals(slots: Sequence[Slot], route: Path) -> Iterator[tuple[Slot, Any]]:
    """A null also takes away what a lower layer sets. A patch would not pass it on to Helm."""
    for slot in (slot for slot in slots if not slot.takes_text):
        if slot.held is not ABSENT:
            yield slot, ABSENT
        if not (slot.is_patch or list_on(route)):
            yield slot, None


def _ranked(release: DeclaredRelease, deployer: DeployerLayers) -> Iterator[tuple[Layer, Rank]]:
    """Yield all layers in rising precedence, each with the best rank that its slots can have."""
    options = release.options
    for layer, rank in deployer.ranked():
        if isinstance(layer, ValuesFile) and is_downloaded(
            options.checkout.resolved(layer.path), options
        ):
            yield layer, Rank.NEVER
        else:
            yield layer, rank
    yield from ((each, Rank.HOLDS) for each in release.layers if isinstance(each, Parameter))


def can_set(values: Any, path: Path) -> bool:
    for step in path:
        is_item = isinstance(values, list) and isinstance(step, int) and step < len(values)
        if not (is_item or (isinstance(step, str) and isinstance(values, dict | None))):
            return False
        values = dig(values, (step,))
    return True


def parsed_values(values: Any) -> Any:
    if not isinstance(values, str):
        return values
    try:
        return first_value(TextFile("", values))
    except PodsizeError:
        return None
