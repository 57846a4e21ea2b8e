"""What every packaging implements for a write: the values that it wants, and where each may go.

A writer only proposes. The loop chooses among the candidates, by reading the edited checkout.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.values.keys import Path
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._write.edits.location import Location
from podsize._write.request import ObjectField, WriteRequest


class Candidate(Struct, frozen=True):
    """This is one way to write a value. Equal parts of several candidates are written once."""

    values: Mapping[Location, Any] = {}
    """ABSENT takes a key out. The file of a location may be a `new_file`."""
    listed: Sequence[tuple[Location, Any]] = ()
    """These entries go to the end of a list, unless it has them. A missing list is made."""
    edits: Sequence[FileEdit] = ()
    """These are for whole files, whole objects and literals, which have no single location."""
    part: tuple[Composer, Hashable] | None = None
    """This is its share of a file that several values make together, such as a new patch."""
    advice: Sequence[str] = ()
    """The user has to do this for it to take effect."""


Composer = Callable[[Sequence[Any]], Candidate]
"""It turns the parts of all chosen candidates that name it into one. It may raise."""


class Outcome(NamedTuple):
    """This value must be in an object once the files are read again."""

    document: Document
    """It is one of the planned source's. An object that is to be added gets a new one."""
    path: Path
    """It is empty for the object as a whole."""
    value: Any
    """It is None if the field or the object must be gone."""


class WantedValue(Struct, frozen=True, eq=False):
    source: Source
    """This planned source yields the objects, even if the value goes to a chart above it."""
    outcomes: Sequence[Outcome]
    candidates: Iterable[Candidate]
    """The best comes first. The loop takes the next only if it needs it."""
    declared_by: FieldRef
    """A refusal points here, if no candidate has a place to point at."""
    way_out: str = ""
    """This sentence ends a refusal."""
    may_follow: Callable[[Outcome], bool] | None = None
    """Whether another size in this source may change too, as an init container's may."""
    is_verbatim: bool = False
    """Whether the objects stand in the file as they are, so that parsing its new text is proof."""


class Writer:
    """It writes those sources of one environment that it takes."""

    derives: ClassVar[bool] = True
    """Whether it has files of derived values."""

    def __init__(self, sources: Sequence[Source], request: WriteRequest) -> None:
        self.sources, self.request = sources, request
        self.findings: list[Finding] = []
        self.advice: list[str] = []
        self.problems: list[str] = []
        """All three are read when the loop has ended. A problem stops the write."""

    @staticmethod
    def takes(source: Source) -> bool:
        raise NotImplementedError

    @staticmethod
    def hides(source: Source, location: Location) -> bool:
        """Whether the inputs of a source that cannot be rendered show that no change there counts.

        A higher layer of its own may set the value, for example.
        """
        return False

    @staticmethod
    def ignores(source: Source, file: str) -> bool:
        """Whether such a source takes no value from a real path, although that is an input."""
        return False

    def asked(self) -> Iterable[WantedValue]:
        """Give the first round's values.

        One counts as written even if a derived value covers it.
        """
        raise NotImplementedError

    def derived(self, edited: Mapping[Source, Source]) -> Iterable[WantedValue]:
        """Give the second round's values: the files of derived values for the sources in `edited`.

        It gives each as it is with the edits so far, in a checkout that lasts through the round. A
        source is asked again if the derived files of another one change what it reads.
        """
        return ()

    def unwritable(self) -> Iterable[ObjectField]:
        """Give the changed fields that a write would leave as they are. `recommend` asks this."""
        return ()
