"""Finding the sources below some paths. Nothing is rendered here."""

import os
from collections.abc import Callable, Iterable

from podsize._clients.files import folder_entries
from podsize._model.errors import PodsizeError
from podsize._sources.files.source import FileRef
from podsize._sources.helm.source import CHART_FILE, ChartRef
from podsize._sources.helmfile.source import HelmfileRef, is_helmfile
from podsize._sources.kustomize.source import KUSTOMIZATION_FILES, overlay_at
from podsize._sources.source import RenderOptions, Source, SourceRef

PACKAGINGS: dict[tuple[str, ...], Callable[[str, RenderOptions], SourceRef]] = {
    KUSTOMIZATION_FILES: overlay_at,
    (CHART_FILE,): ChartRef,
}
"""By the names of the file that marks a folder, in falling precedence. Each gets the folder."""


class Unreadable(SourceRef, frozen=True):
    """A path that failed while it was searched. It hides no other path."""

    runs_program = False

    path: str
    problems: tuple[str, ...]

    def read(self) -> Source:
        raise PodsizeError(*self.problems)


def find_sources(paths: Iterable[str], options: RenderOptions) -> dict[str, SourceRef]:
    """Each source once, by its path, without those that another is built from."""
    search = _Search(options)
    for path in paths:
        search.visit(_marked_folder(path) or path, named=True)
    return search.sources()


def _marked_folder(path: str) -> str | None:
    """A kustomization or a Chart.yaml stands for its folder."""
    folder, name = os.path.split(path)
    is_marker = any(name in names for names in PACKAGINGS) and os.path.isfile(path)
    return (folder or ".") if is_marker else None


class _Search:
    def __init__(self, options: RenderOptions) -> None:
        self._options = options
        self._found: dict[str, tuple[str, SourceRef]] = {}
        """The path as it was spelt, and its source, by real path. So are the sets."""
        self._named: set[str] = set()
        self._folders: set[str] = set()
        self._parts: set[str] = set()
        self._failed: dict[str, SourceRef] = {}

    def visit(self, path: str, *, named: bool) -> None:
        real = os.path.realpath(path)
        try:
            if ref := self._source_at(path, named):
                self._parts.update(ref.parts())
                if named or ref.stands_alone():
                    self._add(real, path, ref, named)
            elif real not in self._folders:
                self._folders.add(real)
                for entry in folder_entries(path):
                    bare = path == "." and entry.name != "-"
                    self.visit(entry.name if bare else entry.path, named=False)
        except PodsizeError as error:
            self._failed[path] = Unreadable(path, error.args)

    def _source_at(self, path: str, named: bool) -> SourceRef | None:
        """None for a plain folder."""
        if path == "-" or not os.path.isdir(path):
            return HelmfileRef(path, self._options) if is_helmfile(path) else FileRef(path, named)
        for names, source_at in PACKAGINGS.items():
            if any(os.path.isfile(os.path.join(path, name)) for name in names):
                return source_at(path, self._options)
        return None

    def _add(self, real: str, path: str, ref: SourceRef, named: bool) -> None:
        earlier = self._found.get(real)
        # A link's name may mark a manifest where its target's does not.
        says_more = earlier and (named or not os.path.splitext(earlier[0])[1])
        if not earlier or (says_more and real not in self._named):
            self._found[real] = path, ref
        if named:
            self._named.add(real)

    def sources(self) -> dict[str, SourceRef]:
        hidden = self._parts - self._named
        found = (each for real, each in self._found.items() if real not in hidden)
        return self._failed | dict(found)
