"""One run of Helm or Kustomize, and the objects that it prints."""

import re
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256

from msgspec import Struct

from podsize._model.objects.document import Document, Json, position_of
from podsize._yaml.source import Place

_TEMPLATE = re.compile(r"# Source: [^/\n]*/([^\r\n]+)")
_VARIABLE = re.compile(r"\$[${]")


class Printed(Struct, frozen=True, omit_defaults=True):
    """One object of a program's output."""

    data: Json
    template: str = ""
    """The file that printed it, from the folder of its chart."""
    text: str = ""
    """The object as it was printed, if it is no chart's and has variables for Flux to fill in."""
    error: tuple[str, ...] = ()
    """If it has lines, it stands for no object, but for an error that these inputs always give."""


def printed_objects(documents: Iterable[Document]) -> list[Printed]:
    objects = []
    for document in documents:
        place = position_of(document)
        assert isinstance(place, Place)
        text = place.excerpt.source.text[place.excerpt.start : place.excerpt.end]
        template = _TEMPLATE.search(text)
        is_filled_later = not (template and template.start() == 0) and _VARIABLE.search(text)
        kept = text if is_filled_later else ""
        objects.append(Printed(document.data, template[1] if template else "", kept))
    return objects


def digest_of_files(listing: object) -> str:
    """A job's inputs are searched for Secrets' values, and a file's name may be one by chance."""
    return sha256(repr(listing).encode()).hexdigest()


class RenderJob(Struct, frozen=True, kw_only=True):
    """One run of Helm or Kustomize."""

    inputs: Callable[[], object]
    """It gives all that the program is told or reads, as a value whose `repr` shows all of it."""
    run: Callable[[], list[Printed]]
    version: Callable[[], Sequence[str]]
    """It gives the command that prints the program's version."""
    may_be_kept: bool = True
    """It is false if a Secret or the network has a part in it."""
    is_whole: bool = False
    """It is true if the objects go on to another program, which may need any field."""
