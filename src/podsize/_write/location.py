"""A field of a file, which may lie in YAML that another field holds as text."""

import os
from functools import lru_cache
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig, position_of
from podsize._model.values.keys import Path
from podsize._sources.helmfile.written import Template
from podsize._sources.provenance import Embedded, Holder
from podsize._system.files import read_source
from podsize._yaml.editing.splicing import ABSENT
from podsize._yaml.source import Excerpt, Place, TextFile, parse


class Step(NamedTuple):
    start: int
    """Of a document, in its text."""
    path: Path


class Spot(NamedTuple):
    file: str
    """A real path."""
    steps: tuple[Step, ...]
    """The first is in the file. Each further one is in the text that the last leads to."""

    def at(self, path: Path) -> "Spot":
        *outer, last = self.steps
        return Spot(self.file, (*outer, Step(last.start, (*last.path, *path))))


class Located(NamedTuple):
    spot: Spot
    source: TextFile
    top: Any
    """The document that the last step starts from."""
    excerpt: Excerpt | None = None
    """That document, if it is one of the file's own."""

    @property
    def path(self) -> Path:
        return self.spot.steps[-1].path

    @property
    def value(self) -> Any:
        return dig(self.top, self.path, ABSENT)

    def at(self, path: Path) -> "Located":
        return self._replace(spot=self.spot.at(path))

    def has(self, path: Path) -> bool:
        return self.at(path).value is not ABSENT

    def opened(self, start: int | None = None) -> "Located | None":
        """A document of the YAML in this field's text. By default the first."""
        excerpts = _parsed(self.value) if isinstance(self.value, str) else None
        if excerpts is None:
            return None
        found = next((each for each in excerpts if start in (None, each.start)), None)
        if found is None and start is not None:
            return None
        step, top = (Step(found.start, ()), found.value) if found else (Step(0, ()), {})
        return Located(Spot(self.spot.file, (*self.spot.steps, step)), self.source, top)


def located(holder: Holder) -> Located | None:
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


def whole_of(source: TextFile, excerpt: Excerpt | None) -> Located:
    """With no excerpt, the mapping that an empty file would hold."""
    start, top = (excerpt.start, excerpt.value) if excerpt else (0, {})
    return Located(Spot(_real_path(source), (Step(start, ()),)), source, top, excerpt)


def values_file(path: str) -> Located | None:
    """None if it cannot be read, or if only a template's output would be YAML."""
    try:
        source = Template.read(path) if path.endswith(".gotmpl") else read_source(path)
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
