"""What the PATH arguments hold."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from podsize._clients.files import folder_entries, read_documents, read_if_manifest, read_source
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._sources.helm.options import HelmOptions
from podsize._sources.markers import chart_field, is_chart, kustomization_in, source_of

if TYPE_CHECKING:
    from podsize._sources.helm.chart import Chart
    from podsize._sources.kustomize.overlay import Overlay


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Note an error and carry on, so that one run reports them all."""
    try:
        yield
    except PodsizeError as error:
        problems += error.args


class _Found(NamedTuple):
    path: str
    named: bool
    """False for what was found in a folder."""
    overlay: Overlay | None = None


class Inputs:
    def __init__(
        self, paths: Iterable[str], helm: HelmOptions | None = None, *, allow_empty: bool = False
    ) -> None:
        self.helm = helm or HelmOptions()
        self.documents: list[Document] = []
        self.overlays: list[Overlay] = []
        self.charts: list[Chart] = []
        self.skipped = 0
        """Files in folders that are no manifests."""
        self._problems: list[str] = []
        self._found: dict[str, _Found] = {}
        self._folders: set[str] = set()
        self._parts: set[str] = set()
        """What an overlay is built from, and so is not counted beside it."""
        paths = list(paths)
        for path in paths:
            self._find(source_of(path), named=True)
        for real, found in self._found.items():
            if found.named or real not in self._parts:
                with collecting(self._problems):
                    self.documents += self._read(*found)
        if self._problems:
            raise PodsizeError(*self._problems)
        if not (self.documents or allow_empty):
            names = ", ".join("standard input" if path == "-" else path for path in paths)
            skipped = f" {self.skipped} other files were skipped." if self.skipped else ""
            raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")

    def _find(self, path: str, *, named: bool) -> None:
        real = os.path.realpath(path)
        is_folder = path != "-" and os.path.isdir(path)
        with collecting(self._problems):
            if is_folder and (file := kustomization_in(path)):
                from podsize._sources.kustomize.overlay import Overlay

                overlay = Overlay(file)
                overlay.add_parts(self._parts)
                self._add(real, _Found(path, named, overlay))
            elif not is_folder or is_chart(path):
                self._add(real, _Found(path, named))
            elif real not in self._folders:
                self._folders.add(real)
                for entry in folder_entries(path):
                    bare = path == "." and entry.name != "-"
                    self._find(entry.name if bare else entry.path, named=False)

    def _add(self, real: str, found: _Found) -> None:
        earlier = self._found.get(real)
        # A link's name may mark a manifest where its target's does not.
        says_more = earlier and (found.named or not os.path.splitext(earlier.path)[1])
        if not earlier or (says_more and not earlier.named):
            self._found[real] = found

    def _read(self, path: str, named: bool, overlay: Overlay | None) -> list[Document]:
        if overlay:
            if not named and overlay.settings.get("kind") == "Component":
                return []
            overlay.read()
            self.overlays.append(overlay)
            return overlay.documents
        if path != "-" and os.path.isdir(path):
            from podsize._sources.helm.chart import Chart

            if not named and chart_field(path, "type") == "library":
                return []
            self.charts.append(Chart(path, self.helm))
            return self.charts[-1].documents
        documents = read_documents(read_source(path)) if named else read_if_manifest(path)
        self.skipped += documents is None
        return documents or []
