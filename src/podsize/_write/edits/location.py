"""A field of a file, which may lie in YAML that another field holds as text."""

import os
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import dig, position_of
from podsize._model.values.keys import Path
from podsize._sources.provenance import Embedded, FieldRef
from podsize._system.checkout import Checkout
from podsize._yaml.source import Excerpt, Place, TextFile, parse
from podsize._yaml.templates import Template


class Step(NamedTuple):
    start: int
    """Of a document, in its text."""
    path: Path


class Location(Struct, frozen=True):
    """Two are equal if they name the same field, whoever read the file."""

    file: str
    """A real path."""
    steps: tuple[Step, ...]
    """The first is in the file. Each further one is in the text that the last leads to."""
    source: TextFile
    top: Any
    """The document that the last step starts from."""
    excerpt: Excerpt | None = None
    """That document, if it is one of the file's own."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and (self.file, self.steps) == (other.file, other.steps)

    def __hash__(self) -> int:
        return hash((self.file, self.steps))

    @property
    def path(self) -> Path:
        return self.steps[-1].path

    @property
    def value(self) -> Any:
        return dig(self.top, self.path, ABSENT)

    @property
    def line(self) -> int | None:
        """In the file. For YAML inside a text, that of the text."""
        start, path = self.steps[0]
        excerpts = [self.excerpt] if self.excerpt else _parsed(self.source.text) or ()
        return next((Place(each).line(path) for each in excerpts if each.start == start), None)

    def at(self, path: Path) -> "Location":
        return self.moved_to((*self.path, *path))

    def moved_to(self, path: Path) -> "Location":
        """Another field of the same document."""
        return replace(self, steps=(*self.steps[:-1], Step(self.steps[-1].start, path)))

    def has(self, path: Path) -> bool:
        return self.at(path).value is not ABSENT

    def opened(self, start: int | None = None) -> "Location | None":
        """A document of the YAML in this field's text. By default the first."""
        excerpts = _parsed(self.value) if isinstance(self.value, str) else None
        if excerpts is None:
            return None
        found = next((each for each in excerpts if start in (None, each.start)), None)
        if found is None and start is not None:
            return None
        step, top = (Step(found.start, ()), found.value) if found else (Step(0, ()), {})
        return Location(self.file, (*self.steps, step), self.source, top)


def located(holder: FieldRef) -> Location | None:
    """None if its document is not written out in a file."""
    position = position_of(holder.document)
    if isinstance(position, Place):
        excerpt = position.excerpt
        whole = whole_of(excerpt.source, excerpt)
        return whole.at((*position.prefix, *holder.path))
    if isinstance(position, Embedded) and (outer := located(position.outer)):
        inner = outer.opened(position.inner.excerpt.start)
        return inner and inner.at(holder.path)
    return None


def whole_of(source: TextFile, excerpt: Excerpt | None) -> Location:
    """With no excerpt, the mapping that an empty file would hold."""
    start, top = (excerpt.start, excerpt.value) if excerpt else (0, {})
    return Location(_real_path(source), (Step(start, ()),), source, top, excerpt)


class NewFile(TextFile):
    """A file that is not there yet. Its text is what it starts with, such as a comment."""


def new_file(path: str, header: str = "") -> Location:
    return whole_of(NewFile(path, header), None)


def values_file(path: str, checkout: Checkout) -> Location | None:
    """None if it cannot be read, or if only a template's output would be YAML."""
    try:
        source = (
            Template.of(checkout.read(path)) if path.endswith(".gotmpl") else checkout.read(path)
        )
        excerpts = parse(source.masked if isinstance(source, Template) else source)
    except PodsizeError:
        return None
    return whole_of(source, next(iter(excerpts), None))


@lru_cache(maxsize=1024)
def _real_path(source: TextFile) -> str:
    return os.path.realpath(source.name)


@lru_cache(maxsize=256)
def _parsed(text: str) -> list[Excerpt] | None:
    try:
        return parse(TextFile("", text))
    except PodsizeError:
        return None
