"""Who reads a place in a file: in the run's environments, and in those that it leaves alone."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from podsize._model.objects.document import Document, dig, named_path, position_of
from podsize._model.objects.manifest import identify
from podsize._model.values.keys import Path
from podsize._sources.flux.variables import Substituted
from podsize._sources.helm.layers import RenderedFrom
from podsize._sources.helm.release import ValuesSource
from podsize._sources.kustomize.origins import indexed
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.candidates import Slot, Stack, feeds_of, variable_slots
from podsize._write.helm.layers import ValuesLayers, layers_of
from podsize._write.location import Location, located
from podsize._yaml.editing.splicing import ABSENT

Placed = tuple[str | None, Source]
"""A source, with the name of its environment."""


class Value(NamedTuple):
    """One of a release's values."""

    route: Path


class Field(NamedTuple):
    """A field of a built object."""

    holder: FieldRef


class Reading:
    """The sources of some environments. Each method names a reader once for each use."""

    def __init__(self, sources: Sequence[Placed]) -> None:
        self._sources = sources
        self.layers_of: Callable[[Source], ValuesLayers | None] = cache(layers_of)
        self._of_variable, self._by_document = cache(self._mentions), cache(self._built_from)
        self._starts = cache(_written_starts)

    def of_slot(self, slot: Slot, subject: Value | Field) -> list[str]:
        spot = slot.place
        if isinstance(subject, Value):
            direct = list(self._of_value(spot, subject.route))
        else:
            direct = list(self._of_field(spot, subject.holder))
        named = [self._of_variable(name, spot) for name in slot.variables]
        printing = list(self._of_state_value(spot, slot.state_value)) if slot.state_value else []
        return max([direct, *named, printing], key=len)

    def of_file(self, file: str) -> list[Placed]:
        """`file` is a real path."""
        return list(dict.fromkeys([*self._by_part.get(file, ()), *self._in_folder(file)]))

    def _in_folder(self, file: str) -> Iterator[Placed]:
        """A build may read any file of its folder. Of a chart's, only values.yaml is edited."""
        is_default = os.path.basename(file) == "values.yaml"
        readers = self._by_part.get(os.path.dirname(file), ())
        return (each for each in readers if is_default or self.layers_of(each[1]) is None)

    def _of_value(self, spot: Location, route: Path) -> Iterator[str]:
        of_chart = set(self._in_folder(spot.file))
        for environment, source in self._sources:
            layers = self.layers_of(source)
            if layers is None:
                continue
            is_default = (environment, source) in of_chart and layers.is_open_to(spot.file, route)
            if is_default or _has(layers.stack(route).slots, spot):
                yield describe(environment, source)

    def _of_state_value(self, spot: Location, path: Path) -> Iterator[str]:
        for environment, source in self._sources:
            templates = layers.templates if (layers := self.layers_of(source)) else None
            if templates and _has(templates.state_slots(path), spot):
                yield from [describe(environment, source)] * templates.mentions(path)

    def _of_field(self, spot: Location, holder: FieldRef) -> Iterator[str]:
        steps = named_path(holder.document.data, holder.path)
        for environment, document in self._by_document(spot.file).get(spot.steps[0].start, ()):
            paths = {holder.path, indexed(document.data, steps)}
            if any(_has(field_stack(document, path).slots, spot) for path in paths):
                yield in_environment(environment, identify(document, "").key)

    def _mentions(self, name: str, spot: Location) -> list[str]:
        use, readers = re.compile(rf"\$\{{#?{re.escape(name)}\b"), []
        for environment, document, position, text in self._substituted:
            if (count := len(use.findall(text))) and _has(
                variable_slots(position.variables, name), spot
            ):
                readers += [in_environment(environment, identify(document, "").key)] * count
        return readers

    @cached_property
    def _substituted(self) -> list[tuple[str | None, Document, Substituted, str]]:
        return [
            (name, document, position, json.dumps(position.before.data))
            for name, source in self._sources
            for document in source.documents
            if isinstance(position := position_of(document), Substituted)
        ]

    def _built_from(self, file: str) -> dict[int, list[tuple[str | None, Document]]]:
        """The objects that each document of a file goes into, by where that starts."""
        found: dict[int, list[tuple[str | None, Document]]] = {}
        for name, source in self._sources:
            for document in source.documents:
                for start in self._starts(document).get(file, ()):
                    found.setdefault(start, []).append((name, document))
        return found

    @cached_property
    def _by_part(self) -> dict[str, list[Placed]]:
        found: dict[str, list[Placed]] = {}
        for name, source in self._sources:
            for part in source.parts():
                found.setdefault(part, []).append((name, source))
        return found


def _written_starts(document: Document) -> dict[str, set[int]]:
    """Where the documents start that go into an object, by their files."""
    starts: dict[str, set[int]] = {}
    if not isinstance(position_of(document), RenderedFrom):
        for place in filter(
            None, (located(feed.holder) for feed, _ in feeds_of(FieldRef(document)))
        ):
            starts.setdefault(place.file, set()).add(place.steps[0].start)
    return starts


def field_stack(document: Document, path: Path) -> Stack:
    stack = Stack()
    stack.add_field(FieldRef(document), path, dig(document.data, path, ABSENT))
    return stack


def describe(environment: str | None, source: Source) -> str:
    if isinstance(source, ValuesSource):
        return in_environment(environment, identify(source.declared_by, "").key)
    return in_environment(environment, source.path)


def beyond(readers: Sequence[str], asking: Sequence[str]) -> list[str]:
    """The readers that do not ask for a change, as far as their names tell."""
    if len(readers) <= len(asking):
        return []
    return list(Counter(readers) - Counter(asking))


def in_environment(environment: str | None, subject: object) -> str:
    return f"{subject} in {environment}" if environment else str(subject)


def _has(slots: Sequence[Slot], spot: Location) -> bool:
    return any(slot.place == spot for slot in slots)
