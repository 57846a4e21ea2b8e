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


class RenderFlags(Struct, frozen=True, kw_only=True):
    """The user sets these with flags, or in one of the policy's environments."""

    values: tuple[str, ...] = ()
    chart_values: tuple[tuple[str, str], ...] = ()
    """Each pair is a chart's folder, and a values file that only this chart takes."""
    settings: tuple[str, ...] = ()
    release: str | None = None
    kube_version: str | None = None
    """It is spelt as the user or the cluster gave it, such as 1.33 or v1.33.4."""
    api_versions: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    fetch: bool = False
    enabled: frozenset[str] = frozenset()
    """These flags of packagings were given, such as `helmfile`."""
    command: tuple[str, tuple[str, ...]] | None = None
    """These are the policy's file, and the command that it gives this environment."""
    allow_commands: bool = False
    """Whether a repository's own programs, such as a helmfile's hooks, may be run."""


class RenderOptions(RenderFlags, frozen=True, kw_only=True):
    """An environment gives these to its sources.

    Each `SourceRef` keeps only those that it needs.
    """

    namespace: str = "default"
    repositories: tuple[tuple[str, str], ...] = ()
    """The policy maps each of these addresses to a folder, as seen from the working directory."""
    charts: tuple[tuple[str, str], ...] = ()
    """The policy maps remote charts to folders in the same way."""
    clusters: tuple[RegisteredCluster, ...] = ()
    memory: Memory = field(default_factory=Memory)
    checkout: Checkout = Checkout(())
    """Unless it is given, nothing may be opened."""


class SourceRef(Struct, frozen=True):
    runs_program: ClassVar[bool] = True
    """Sources that run a program are read side by side, in threads."""

    def read(self) -> Source | None:
        """Return None if it turns out to be no manifest."""
        raise NotImplementedError

    def parts(self) -> Iterable[str]:
        """Return the real paths of the files, overlays and charts that it is built from.

        They are not counted beside it. A ref that an object deploys names its own path too.
        """
        return ()

    def inputs(self) -> Iterable[str]:
        """Return the real path of every file that it reads or would read, even a missing one.

        A folder is among them if its listing matters. This renders nothing.
        """
        return self.parts()

    def spare_files(self) -> Sequence[str]:
        """Return the files that seem meant for it but are not taken, such as values-prod.yaml."""
        return ()

    def stands_alone(self) -> bool:
        """Return False if it only serves other sources.

        It is then read only if the user names it.
        """
        return True

    def stand_in(self) -> StandIn | None:
        """Return what takes its place while nothing needs its objects, if anything can."""
        return None

    def archives(self) -> Iterable[str]:
        """Return the chart archives that it reads besides its inputs. This may download them.

        Raise if they are not at hand.
        """
        return ()


class Deployed(Struct, frozen=True):
    """An object or another source deploys this source."""

    ref: SourceRef
    cluster: str | None = None
    """If this names another cluster than its deployer's, it is in another environment."""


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
    """It was read from this ref, even if that failed."""
    declared_by: Document | None = None
    """This is the object or the entry that deploys it, if any."""
    uncounted: Sequence[Uncounted] = ()
    """It holds these besides its documents, but could not open them."""
    findings: Sequence[Finding] = ()
    """These say what was assumed in reading it."""
    deployed: Sequence[Deployed] = ()
    """It also stands for these sources, as a helmfile does for its releases."""

    def __init__(self, path: str, documents: Sequence[Document]) -> None:
        self.path = path
        """This is its name in messages."""
        self.documents = documents
        """Each knows the file, and if possible the line, that it came from."""

    @property
    def may_lack_values(self) -> bool:
        """Whether it is a chart that was given no values, which its pipeline may set."""
        return False

    @property
    def home(self) -> str:
        """It is read from this file or folder, however it is deployed."""
        return self.path


class StandIn(Source):
    """It takes the place of a chart or an overlay that was not rendered, and has no objects."""

    def __init__(
        self,
        ref: SourceRef,
        declared_by: Document | str,
        settings: object = "",
        namespace: str | None = None,
        *,
        is_plain: bool = True,
    ) -> None:
        """If no object declares the source, `declared_by` is its path."""
        if isinstance(declared_by, str):
            super().__init__(declared_by, [])
        else:
            super().__init__(f"{declared_by.file}:{declared_by.line}", [])
            self.declared_by = declared_by
        self.ref = ref
        self.settings = settings
        """These go into its objects besides its files, as inline values do."""
        self.namespace = namespace
        """A release has its namespace here."""
        self.is_plain = is_plain
        """It is False if its files and settings do not show all, or if a part will be uncounted."""


class GivenObjects(Source):
    """These objects are in no file of the user's. A cluster, a pipe or a caller gave them."""

    is_verbatim = True

    def __init__(self, documents: Sequence[Document]) -> None:
        super().__init__("", documents)
