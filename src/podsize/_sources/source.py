"""What every packaging implements.

A `SourceRef` is a source that was found and not yet read. It is a hashable value that holds all
that reading depends on, so equal ones give the same objects, and each can be read by itself.
A `Source` is the result: objects, and the way to write changes to them back.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct, field

from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.edits import Author
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key, Path
from podsize._system.run_cache import Memory

if TYPE_CHECKING:
    from podsize._engine.rendering import Change
    from podsize._system.atomic_write import FileEdit


class RenderOptions(Struct, frozen=True):
    """What an environment gives its sources. Each `SourceRef` keeps only what it depends on."""

    namespace: str = "default"
    values: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    release: str | None = None
    kube_version: str | None = None
    """As the user or the cluster spells it, such as 1.33 or v1.33.4."""
    api_versions: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    fetch: bool = False
    helmfile: bool = False
    """Whether helmfiles may be run."""
    allow_commands: bool = False
    """Whether a repository's own programs, such as a helmfile's hooks, may be run."""
    repositories: tuple[tuple[str, str], ...] = ()
    """The policy's: an address, and a folder as seen from the working directory."""
    charts: tuple[tuple[str, str], ...] = ()
    """Likewise."""
    memory: Memory = field(default_factory=Memory)


class SourceRef(Struct, frozen=True):
    runs_program: ClassVar[bool] = True
    """Such ones are read side by side, in threads."""

    def read(self) -> Source | None:
        """None if it turns out to be no manifest."""
        raise NotImplementedError

    def parts(self) -> Iterable[str]:
        """The real paths of the files, overlays and charts that it is built from.

        They are not counted beside it. A ref that an object deploys names its own path too.
        """
        return ()

    def stands_alone(self) -> bool:
        """False for what only serves other sources. That is read only where the user names it."""
        return True


class Deployed(Struct, frozen=True):
    """A source that an object, or another source, deploys."""

    ref: SourceRef
    cluster: str | None = None
    """Names another cluster than its deployer's, which makes it another environment."""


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
        self, analysis: Analysis, policy: PolicySpec | None, *, is_targeted: bool = False
    ) -> None:
        from podsize._engine.rendering import changes_of
        from podsize._engine.whole_cores import with_numbers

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

    def changes_to(self, source: Source) -> list[Change]:
        """One for each of the source's documents, in their order."""
        return [self._changes[id(document)] for document in source.documents]


class Source(ABC):
    takes_values: ClassVar[bool] = False
    """Whether `--values`, `--set` and `--release` apply to it."""
    write_order: ClassVar[int] = 0
    """Changes are listed and made from the lowest up."""
    uncounted: Sequence[Uncounted] = ()
    """What it holds besides its documents, and could not open."""
    findings: Sequence[Finding] = ()
    """What was assumed in reading it."""
    deployed: Sequence[Deployed] = ()
    """Further sources that it stands for, such as a helmfile's releases."""

    def __init__(self, path: str, documents: Sequence[Document]) -> None:
        self.path = path
        """Its name in messages."""
        self.documents = documents
        """Each knows the file, and if possible the line, that it came from."""

    @abstractmethod
    def propose(self, request: WriteRequest) -> Proposal:
        """The file changes after which it yields the changed objects. Raise if there are none."""

    def parts(self) -> Iterable[str]:
        """The real paths of the files that it is made from. A folder stands for those in it."""
        return [os.path.realpath(self.path)]

    def unwritable(self, request: WriteRequest) -> Iterable[ObjectField]:
        """The changed fields that `propose` would leave as they are, with a warning."""
        return ()


class GivenObjects(Source):
    """Objects that are in no file of the user's: a cluster's, a pipe's or a caller's."""

    def __init__(self, documents: Sequence[Document]) -> None:
        super().__init__("", documents)

    def propose(self, request: WriteRequest) -> Proposal:
        raise PodsizeError("these objects are in no file. Give a PATH, or use podsize render.")


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Note an error and carry on, so that one run reports them all."""
    try:
        yield
    except PodsizeError as error:
        problems += error.args
