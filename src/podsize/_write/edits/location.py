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
    """A document starts at this offset of its text."""
    path: Path


class Location(Struct, frozen=True):
    """Two are equal if they name the same field, whoever read the file."""

    file: str
    """This is a real path."""
    steps: tuple[Step, ...]
    """The first is in the file. Each further one is in the text that the last leads to."""
    source: TextFile
    top: Any
    """The last step starts from this document."""
    excerpt: Excerpt | None = None
    """This is the same document as parsed, if it stands in the file itself."""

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
        """This is its line in the file. For YAML inside a text, it is the line of that text."""
        start, path = self.steps[0]
        excerpts = [self.excerpt] if self.excerpt else _parsed(self.source.text) or ()
        return next((Place(each).line(path) for each in excerpts if each.start == start), None)

    def at(self, path: Path) -> "Location":
        return self.moved_to((*self.path, *path))

    def moved_to(self, path: Path) -> "Location":
        """Return another field of the same document."""
        return replace(self, steps=(*self.steps[:-1], Step(self.steps[-1].start, path)))

    def has(self, path: Path) -> bool:
        return self.at(path).value is not ABSENT

    def opened(self, start: int | None = None) -> "Location | None":
        """Return a document of the YAML in this field's text, by default the first."""
        excerpts = _parsed(self.value) if isinstance(self.value, str) else None
        if excerpts is None:
            return None
        found = next((each for each in excerpts if start in (None, each.start)), None)
        if found is None and start is not None:
            return None
        step, top = (Step(found.start, ()), found.value) if found else (Step(0, ()), {})
        return Location(self.file, (*self.steps, step), self.source, top)


def located(holder: FieldRef) -> Location | None:
    """Return where a field stands, or None if its document is not written out in a file."""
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
    """Return a whole document. With no excerpt, that is the mapping an empty file would hold."""
    start, top = (excerpt.start, excerpt.value) if excerpt else (0, {})
    return Location(_real_path(source), (Step(start, ()),), source, top, excerpt)


class NewFile(TextFile):
    """This file is not there yet. Its text is what it will start with, such as a comment."""


def new_file(path: str, header: str = "") -> Location:
    return whole_of(NewFile(path, header), None)


def values_file(path: str, checkout: Checkout) -> Location | None:
    """Return None if the file cannot be read, or if only a template's output would be YAML."""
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
