"""What a write is asked to do, and the file changes that it comes to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy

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
    """File changes that are not made yet."""

    edits: list[FileEdit] = []
    findings: list[Finding] = []
    advice: list[str] = []
    """What the user has to do for the edits to take effect."""

    def add(self, other: Proposal) -> None:
        self.edits += other.edits
        self.findings += other.findings
        self.advice += other.advice


class ObjectField(Struct, frozen=True):
    key: Key
    path: Path
    """Empty for the object as a whole, or one that is generated for it."""


class WriteRequest:
    """What one environment's sources are asked to hold."""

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
        self.whole_run: Sequence[tuple[Source, WriteRequest]] = ()
        """Every source that the run writes, in any environment, with its request."""
        changes = map(with_numbers, changes_of(analysis))
        self._changes = {id(change.manifest.document): change for change in changes}

    def spares(self, author: Author) -> bool:
        """Whether a file of derived values stays as it is, as long as it gives what is planned."""
        has_policy = self.policy is not None and self.policy.decides
        return self._is_targeted or (author == "policy" and not has_policy)

    def with_changes(self, changes: Iterable[Change]) -> WriteRequest:
        """The same request, for objects that were not planned themselves."""
        request = copy(self)
        request._changes = {id(change.manifest.document): change for change in changes}
        return request

    def changed_keys(self) -> set[Key]:
        return {change.manifest.key for change in self._changes.values() if change.is_real}

    def changes_to(self, source: Source) -> list[Change]:
        """One for each of the source's documents, in their order."""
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
