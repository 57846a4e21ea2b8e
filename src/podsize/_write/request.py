"""What a write is asked to do, and the file changes that it comes to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from podsize._engine.changes.rendering import Change, changes_of
from podsize._engine.changes.whole_cores import with_numbers
from podsize._environments.contents import Contents
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.edits import Author
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.values.keys import Key, Path
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit


class Proposal(Struct):
    """These file changes are not made yet."""

    edits: list[FileEdit] = []
    findings: list[Finding] = []
    advice: list[str] = []
    """The user has to do this for the edits to take effect."""


class ObjectField(Struct, frozen=True):
    key: Key
    path: Path
    """It is empty for the object as a whole, or for one that is generated for it."""


class WriteRequest:
    """It says what one environment's sources are asked to hold."""

    def __init__(
        self,
        contents: Contents,
        analysis: Analysis,
        policy: PolicySpec | None,
        reader: Reader,
        *,
        is_targeted: bool = False,
    ) -> None:
        self.contents, self.reader = contents, reader
        self.analysis, self.policy, self._is_targeted = analysis, policy, is_targeted
        self.all_sources: Sequence[Source] = ()
        """These are all sources that the run writes, in any environment."""
        changes = map(with_numbers, changes_of(analysis))
        self._changes = {id(change.manifest.document): change for change in changes}

    def spares(self, author: Author) -> bool:
        """Whether a file of derived values stays as it is, as long as it gives what is planned."""
        has_policy = self.policy is not None and self.policy.decides
        return self._is_targeted or (author == "policy" and not has_policy)

    def changed_keys(self) -> set[Key]:
        return {change.manifest.key for change in self._changes.values() if change.is_real}

    def changes_to(self, source: Source) -> list[Change]:
        """Return a change for each of the source's documents, in their order."""
        return [self._changes.get(id(each)) or _unchanged(each) for each in source.documents]


def _unchanged(document: Document) -> Change:
    """A Namespace that a deployer labels is planned as a copy, and no write changes it."""
    return Change(identify(document, ""), document.data, (), document.data)


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Note an error and carry on, so that one run reports them all."""
    try:
        yield
    except PodsizeError as error:
        problems += error.args
