"""Slots in helmfile's templates: text between the actions, and the values that an action prints."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from podsize._model.objects.document import dig
from podsize._model.values.keys import Path
from podsize._sources.helm.layers import InlineValues, ValuesFile
from podsize._sources.helmfile.release import HelmfileRelease
from podsize._sources.helmfile.written import Template, WrittenHelmfile, entries_of, is_literal
from podsize._sources.provenance import FieldRef
from podsize._system.files import read_source
from podsize._write.candidates import Rank, Slot, Stack, slot_in
from podsize._write.location import Location, located, values_file
from podsize._yaml.editing.layout import Layout
from podsize._yaml.editing.splicing import ABSENT

_BLOCK = re.compile(r"\{\{-?\s*(if|range|with|define|block|end)\b")
_PRINTS_VALUE = re.compile(
    r"""\s*["']?\{\{-?\s*(?:toYaml\ |toJson\ |quote\ )?
    \$?\.(?:Values|StateValues|Environment\.Values)((?:\.\w+)+)
    (?:\s*\|\s*(?:quote|toYaml|toJson|n?indent\ \d+|default\ \S+))*\s*-?\}\}["']?\s*""",
    re.VERBOSE,
)
_BLANK = re.compile(r"\s*")


class Templates:
    """Those of one release."""

    def __init__(self, release: HelmfileRelease) -> None:
        self._release, self._entry = release, FieldRef(release.declared_by).written()

    def written(self, layer: InlineValues) -> Location | None:
        """The text of inline values, with its actions."""
        if place := located(layer.holder):
            return place
        own = [each for each in self._release.layers if isinstance(each, InlineValues)]
        texts = [e for e in entries_of(self._entry.at("values")) if isinstance(e.value, dict)]
        return located(texts[own.index(layer)]) if len(own) == len(texts) else None

    def add(self, stack: Stack, block: Location, route: Path) -> None:
        """`block` is a layer of values."""
        slot = slot_in(block, route)
        depth, text, is_plain = _around(slot.place)
        if printed := _PRINTS_VALUE.fullmatch(text or ""):
            path = (*printed[1].split(".")[1:], *slot.place.path[depth:])
            stack.add(self.state_slots(path), holds=True)
        elif is_plain:
            stack.add([slot], holds=slot.held is not ABSENT)
        else:
            stack.add((), holds=True)  # An action may set anything.

    def state_slots(self, path: Path) -> list[Slot]:
        """Those of one of the environment's values."""
        stack = Stack()
        for block in self._environment_values:
            slot = slot_in(block, path) if block else None
            is_plain = slot is not None and _around(slot.place)[2]
            holds = not (slot and is_plain and slot.held is ABSENT)
            stack.add([slot] if slot and is_plain else (), holds=holds)
        actual = dig(self._release.state.data, ("renderedvalues", *path), ABSENT)
        if any(slot.rank == Rank.HOLDS and slot.held != actual for slot in stack.slots):
            return []
        return [replace(slot, state_value=path) for slot in stack.slots]

    def mentions(self, path: Path) -> int:
        """How often the release's templates read one of the environment's values."""
        ends = "|".join(re.escape(".".join(map(str, path[: n + 1]))) for n in range(len(path)))
        return sum(len(re.findall(rf"Values\.(?:{ends})(?![.\w])", text)) for text in self._texts())

    def _texts(self) -> Iterator[str]:
        for layer in self._release.layers:
            if isinstance(layer, ValuesFile) and layer.path.endswith(".gotmpl"):
                yield read_source(layer.path).text
        if (entry := located(self._entry)) and (excerpt := entry.excerpt):
            node = excerpt.outline.nearest(excerpt.root, entry.path)
            yield entry.source.text[excerpt.outline.start(node) : Layout(excerpt).end(node)]

    @cached_property
    def _environment_values(self) -> list[Location | None]:
        state = self._release.state
        path = ("environments", state.environment, "values")
        inline = [
            e
            for part in WrittenHelmfile(state.file, state.checkout).parts
            for e in entries_of(part.at(*path))
        ]
        return [
            values_file(state.path(entry))
            if isinstance(entry, str)
            else next((located(each) for each in inline if each.value == entry), None)
            for entry in dig(state.data, path) or ()
        ]


def _around(place: Location) -> tuple[int, str | None, bool]:
    """How much of the path is written, the actions that stand for that much, if any, and
    whether the place can be edited as plain YAML."""
    source, excerpt, path = place.source, place.excerpt, place.path
    if not isinstance(source, Template) or "{{" not in source.text:
        return len(path), None, True
    if excerpt is None:
        return 0, None, False
    depth = max(n for n in range(len(path) + 1) if dig(place.top, path[:n], ABSENT) is not ABSENT)
    outline, masked, value = excerpt.outline, source.masked.text, dig(place.top, path[:depth])
    node = outline.nearest(excerpt.root, path[:depth])
    start, end = outline.start(node), Layout(excerpt).end(node)
    words = _BLOCK.findall(source.text, 0, start)
    if len(words) > 2 * words.count("end"):
        return depth, None, False
    if depth == len(path) and value is not None and is_literal(str(value)):
        return depth, None, True
    if value is not None and not isinstance(value, dict | list):
        return depth, source.text[start:end], False
    if value is None:
        start = end = masked.find(":", outline.key_start(node)) + 1
    blank = _BLANK.match(masked, end)
    end = blank.end() if blank else end
    # An action on a line of its own is masked by blanks, and may print any keys.
    pairs = zip(masked[start:end], source.text[start:end], strict=True)
    is_plain = not any(hidden == " " != real for hidden, real in pairs)
    return depth, source.text[start:end] if value is None else None, is_plain
