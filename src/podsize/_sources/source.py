"""What every packaging implements.

A `SourceRef` is a source that was found and not yet read. It is a hashable value that holds all
that reading depends on, so equal ones give the same objects, and each can be read by itself.
A `Source` is the result: the objects, each with the way back to the files that set it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec import Struct, field

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.policy.clusters import RegisteredCluster
from podsize._model.results.uncounted import Uncounted
from podsize._system.checkout import Checkout
from podsize._system.memory import Memory


class RenderOptions(Struct, frozen=True):
    """What an environment gives its sources. Each `SourceRef` keeps only what it depends on."""

    namespace: str = "default"
    values: tuple[str, ...] = ()
    chart_values: tuple[tuple[str, str], ...] = ()
    """A chart's folder, and a values file that only this chart takes."""
    settings: tuple[str, ...] = ()
    release: str | None = None
    kube_version: str | None = None
    """As the user or the cluster spells it, such as 1.33 or v1.33.4."""
    api_versions: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    fetch: bool = False
    enabled: frozenset[str] = frozenset()
    """The packagings' own flags that were given, such as `helmfile`."""
    command: tuple[str, tuple[str, ...]] | None = None
    """The policy's file, and the command that it gives this environment."""
    allow_commands: bool = False
    """Whether a repository's own programs, such as a helmfile's hooks, may be run."""
    repositories: tuple[tuple[str, str], ...] = ()
    """The policy's: an address, and a folder as seen from the working directory."""
    charts: tuple[tuple[str, str], ...] = ()
    """Likewise."""
    clusters: tuple[RegisteredCluster, ...] = ()
    memory: Memory = field(default_factory=Memory)
    checkout: Checkout = Checkout(())
    """Unless it is given, nothing may be opened."""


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

    def inputs(self) -> Iterable[str]:
        """The real paths of every file that it reads or would read, also of a missing one.

        A folder is among them if its listing matters. This renders nothing.
        """
        return self.parts()

    def spare_files(self) -> Sequence[str]:
        """Files that seem meant for it and that it does not take, such as values-prod.yaml."""
        return ()

    def stands_alone(self) -> bool:
        """False for what only serves other sources. That is read only where the user names it."""
        return True

    def stand_in(self) -> StandIn | None:
        """Return what takes its place while nothing needs its objects, if anything can."""
        return None

    def archives(self) -> Iterable[str]:
        """The charts that it reads besides its inputs. They may be downloaded now.

        Raise if they are not at hand.
        """
        return ()


class Deployed(Struct, frozen=True):
    """A source that an object, or another source, deploys."""

    ref: SourceRef
    cluster: str | None = None
    """Names another cluster than its deployer's, which makes it another environment."""


class Source:
    takes_values = False
    """Whether `--values`, `--set` and `--release` apply to it."""
    is_verbatim: ClassVar[bool] = False
    """Whether its objects stand in files as they are, but for a namespace that a deployer adds."""
    is_overlay: ClassVar[bool] = False
    """Whether Kustomize built it, so that it may have patches and variables."""
    reads_any_file = False
    """Whether it may have read files that its inputs do not name, as a command may."""
    only_labels: ClassVar[bool] = False
    """Whether its Namespaces add labels and annotations to those that others declare."""
    is_templated: ClassVar[bool] = False
    """Whether its objects are filled in from templates that an object holds."""
    ref = SourceRef()
    """What it was read from, also if that failed."""
    declared_by: Document | None = None
    """The object or the entry that deploys it, if any."""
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

    @property
    def may_lack_values(self) -> bool:
        """Whether it is a chart that was given no values, which its pipeline may set."""
        return False

    @property
    def home(self) -> str:
        """The file or folder that it is read from, however it is deployed."""
        return self.path


class StandIn(Source):
    """A chart or an overlay that was not rendered. It has no objects."""

    def __init__(
        self,
        ref: SourceRef,
        declared_by: Document | str,
        settings: object = "",
        namespace: str | None = None,
        *,
        is_plain: bool = True,
    ) -> None:
        """One that no object declares is given its path instead."""
        if isinstance(declared_by, str):
            super().__init__(declared_by, [])
        else:
            super().__init__(f"{declared_by.file}:{declared_by.line}", [])
            self.declared_by = declared_by
        self.ref = ref
        self.settings = settings
        """What goes into its objects besides its files, such as inline values."""
        self.namespace = namespace
        """That of a release."""
        self.is_plain = is_plain
        """False if its files and settings do not show all, or if reading it will tell of a gap."""


class GivenObjects(Source):
    """Objects that are in no file of the user's: a cluster's, a pipe's or a caller's."""

    is_verbatim = True

    def __init__(self, documents: Sequence[Document]) -> None:
        super().__init__("", documents)
