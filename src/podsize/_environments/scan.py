"""Finding the sources below some paths. Nothing is rendered here."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from podsize._model.errors import PodsizeError
from podsize._sources.files.source import FileRef
from podsize._sources.helm.source import CHART_FILE, ChartRef
from podsize._sources.helmfile.source import HelmfileRef, is_helmfile
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.kustomize.source import OverlayRef, overlay_at
from podsize._sources.source import RenderOptions, Source, SourceRef
from podsize._system.files import folder_entries
from podsize._system.globs import is_excluded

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


class Nested(NamedTuple):
    """A file or folder below a kustomization, which may or may not use it."""

    path: str
    ref: SourceRef
    above: OverlayRef
    above_is_named: bool


class Found(NamedTuple):
    sources: dict[str, SourceRef]
    """Each once, by its path, without those that another is built from."""
    every: list[SourceRef]
    """With those, too."""
    nested: list[Nested]


def find_sources(
    paths: Sequence[str], options: RenderOptions, exclude: Sequence[str] = ()
) -> Found:
    search = _Search(options, exclude)
    starts = [_marked_folder(path) or path for path in paths]
    # To name only what is excluded is to ask for it.
    for start in [path for path in starts if not is_excluded(path, path, exclude)] or starts:
        search.start = start
        search.visit(start, named=True)
    return search.found()


def _marked_folder(path: str) -> str | None:
    """A kustomization or a Chart.yaml stands for its folder."""
    folder, name = os.path.split(path)
    is_marker = any(name in names for names in PACKAGINGS) and os.path.isfile(path)
    return (folder or ".") if is_marker else None


class _Search:
    def __init__(self, options: RenderOptions, exclude: Sequence[str]) -> None:
        self._options, self._exclude = options, exclude
        self.start = "."
        self._every: list[SourceRef] = []
        self._nested: dict[str, Nested] = {}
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
                self._every.append(ref)
                self._parts.update(ref.parts())
                if named or ref.stands_alone():
                    self._add(real, path, ref, named)
                    if isinstance(ref, OverlayRef):
                        self._look_below(path, ref, named, {real})
            elif real not in self._folders:
                self._folders.add(real)
                for entry in self._entries(path):
                    self.visit(entry, named=False)
        except PodsizeError as error:
            self._failed[path] = Unreadable(path, error.args)

    def _entries(self, folder: str) -> list[str]:
        entries = folder_entries(folder)
        paths = (e.name if folder == "." and e.name != "-" else e.path for e in entries)
        return [path for path in paths if not is_excluded(path, self.start, self._exclude)]

    def _look_below(self, folder: str, above: OverlayRef, named: bool, seen: set[str]) -> None:
        """A fault here is no error, as Kustomize does not look either."""
        with suppress(PodsizeError):
            for path in self._entries(folder):
                if (real := os.path.realpath(path)) in seen or _marked_folder(path):
                    continue
                seen.add(real)
                ref = self._source_at(path, False)
                if ref is None:
                    self._look_below(path, above, named, seen)
                elif not _serves_others(ref):
                    self._nested.setdefault(real, Nested(path, ref, above, named))
                    if isinstance(ref, OverlayRef):
                        self._look_below(path, ref, named, seen)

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

    def found(self) -> Found:
        hidden = self._parts - self._named
        found = (each for real, each in self._found.items() if real not in hidden)
        known = self._parts | self._found.keys()
        nested = [each for real, each in self._nested.items() if real not in known]
        every = [*self._every, *(each.ref for each in self._nested.values())]
        return Found(self._failed | dict(found), every, nested)


def _serves_others(ref: SourceRef) -> bool:
    try:
        return not ref.stands_alone()
    except PodsizeError:
        return False
