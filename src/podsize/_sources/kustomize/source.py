"""An overlay as a source. Every run imports this, so what builds one is imported on use."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from msgspec import field

from podsize._sources.memory import Memory
from podsize._sources.source import Proposal, RenderOptions, Source, SourceRef, WriteRequest

if TYPE_CHECKING:
    from podsize._sources.kustomize.overlay import Overlay

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class OverlaySource(Source):
    write_order = 1

    def __init__(self, overlay: Overlay) -> None:
        super().__init__(overlay.folder or ".", overlay.documents)
        self._overlay = overlay

    def propose(self, request: WriteRequest) -> Proposal:
        from podsize._sources.kustomize.writing import overlay_edits, stale_patch_notes

        edits = overlay_edits(self._overlay, request.changes_to(self))
        return Proposal(edits, advice=list(stale_patch_notes(self._overlay)))


class OverlayRef(SourceRef, frozen=True):
    file: str
    """The kustomization."""
    fetch: bool = False
    memory: Memory = field(default_factory=Memory)

    def read(self) -> Source:
        from podsize._sources.kustomize.reading import read_overlay

        return read_overlay(self.file, self.memory, fetch=self.fetch)

    def parts(self) -> set[str]:
        from podsize._sources.kustomize.kustomization import Kustomization

        parts: set[str] = set()
        waiting = [self.file]
        while waiting:
            for path in Kustomization(waiting.pop()).resources():
                if (real := os.path.realpath(path)) not in parts:
                    parts.add(real)
                    waiting += kustomizations_in(path)[:1]
        return parts

    def stands_alone(self) -> bool:
        from podsize._sources.kustomize.kustomization import Kustomization

        return Kustomization(self.file).settings.get("kind") != "Component"


def overlay_at(folder: str, options: RenderOptions) -> OverlayRef:
    return OverlayRef(kustomizations_in(folder)[0], options.fetch, options.memory)


def kustomizations_in(folder: str) -> list[str]:
    files = (name if folder == "." else os.path.join(folder, name) for name in KUSTOMIZATION_FILES)
    return list(filter(os.path.isfile, files))
