"""Where a value is kept in the user's files."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from msgspec import Struct

from podsize._model.errors import PodsizeError, located
from podsize._model.objects.document import Document, Trail, dig, place_of, position_of, written_at
from podsize._model.values.keys import Path
from podsize._yaml.source import Place, TextFile, parse

_OPENS_LITERAL = re.compile(r"[:-]\s+\|[-+\d]*\s*(?:#.*)?$")
_LINE_BREAK = re.compile("\r\n|[\r\n\x85]")


class FieldRef(Struct, frozen=True):
    """It names a field of a document. That document may itself be built from others."""

    document: Document
    path: Path = ()

    @property
    def value(self) -> Any:
        return dig(self.document.data, self.path)

    def at(self, *steps: str | int) -> FieldRef:
        return FieldRef(self.document, (*self.path, *steps))

    def written(self) -> FieldRef:
        """Return the field in the user's files that this one comes from."""
        return FieldRef(*written_at(self.document, self.path))

    def problem(self, message: str) -> PodsizeError:
        return PodsizeError(located(*place_of(self.document, self.path), message))

    def embedded(self) -> list[Document]:
        """Return the YAML documents in this field's text. An error never quotes the text."""
        try:
            excerpts = parse(TextFile("", str(self.value or "")))
        except PodsizeError:
            raise self.problem("this text is not valid YAML.") from None
        outer = self.written()
        own, whole = (excerpts[0].value if excerpts else None), outer.value
        if isinstance(own, dict) and isinstance(whole, dict) and own.keys() == whole.keys():
            return [outer.document]  # A generator made the text from this file.
        return [
            Document(excerpt.value, outer.document.file, Embedded(outer, Place(excerpt)))
            for excerpt in excerpts
        ]


class Embedded(Struct, frozen=True):
    """This is the position of YAML inside a text field, such as a ConfigMap's values or a patch."""

    outer: FieldRef
    inner: Place

    def line(self, path: Path) -> int | None:
        document = self.outer.document
        _, start = place_of(document, self.outer.path)
        place = position_of(document)
        if start and isinstance(place, Place):
            lines = place.excerpt.source.text.split("\n", start)
            if _OPENS_LITERAL.search(lines[min(start, len(lines)) - 1]):
                # YAML also breaks a line at a lone CR, where a file's lines do not end.
                breaks = islice(_LINE_BREAK.finditer(lines[-1]), self.inner.line(path) - 1)
                return start + 1 + sum(found[0].endswith("\n") for found in breaks)
        return start


class FieldLayer(Struct, frozen=True):
    """This field is merged into a built one, or would be if it were set."""

    holder: FieldRef
    is_patch: bool = False
    takes_more: bool = True
    """It is False if a value that is added here may reach other objects, or miss this one."""
    is_template: bool = False
    """Whether an ApplicationSet makes all its Applications from it."""
    prefix: str = ""
    """In a `NAME=VALUE`, this stands before the value."""

    def through(self, outer: FieldLayer) -> FieldLayer:
        return FieldLayer(
            self.holder,
            self.is_patch or outer.is_patch,
            self.takes_more and outer.takes_more,
            self.is_template or outer.is_template,
            self.prefix or outer.prefix,
        )


class Provenance(Trail):
    """This is the position of an object whose fields can be changed where they come from."""

    def feeds(self, path: Path) -> list[FieldLayer]:
        """Return a field's layers in rising precedence. An empty path gives the whole object's."""
        raise NotImplementedError


class CopyOf(Provenance):
    """This is the position of an object that a program printed from a manifest."""

    def __init__(self, manifest: Document) -> None:
        self._manifest = manifest

    def source(self, path: Path) -> tuple[Document, Path]:
        return self._manifest, path

    def feeds(self, path: Path) -> list[FieldLayer]:
        return [FieldLayer(FieldRef(self._manifest, path))]


class WrittenAt(Trail):
    """This is the position of something that is made, as a whole, from one field."""

    def __init__(self, holder: FieldRef) -> None:
        self._holder = holder

    def source(self, path: Path) -> tuple[Document, Path]:
        return self._holder.document, self._holder.path


def documents_of(source: TextFile) -> list[Document]:
    """Return every document in a file, even if it is no object, such as a patch or values."""
    return [Document(excerpt.value, source.name, Place(excerpt)) for excerpt in parse(source)]
