"""An overlay as a source. Every run imports this, so what builds one is imported on use."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import field

from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Finding
from podsize._sources.source import RenderOptions, Source, SourceRef

if TYPE_CHECKING:
    from podsize._sources.kustomize.overlay import Overlay

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class OverlaySource(Source):
    write_order = 1

    def __init__(self, overlay: Overlay) -> None:
        super().__init__(overlay.folder or ".", overlay.documents)
        self.overlay, self.real_path = overlay, os.path.realpath(self.path)
        code = Writing.OUTDATED_PATCH
        text = (
            "Kustomize cannot build the overlay, as a workload that this file patches was removed, "
            "renamed or copied. podsize write mends it."
        )
        files = map(overlay.path, overlay.outgrown)
        self.findings = [Finding(code.slug, code.severity, text, file) for file in files]

    def parts(self) -> set[str]:
        return self._parts

    @cached_property
    def _parts(self) -> set[str]:
        return self.overlay.mirror(self.overlay.texts, traced=False).parts


class OverlayRef(SourceRef, frozen=True):
    file: str
    """The kustomization."""
    options: RenderOptions = field(default_factory=RenderOptions)

    def read(self) -> Source:
        from podsize._sources.kustomize.reading import read_overlay

        return read_overlay(self.file, self.options)

    def parts(self) -> set[str]:
        from podsize._sources.kustomize.kustomization import Kustomization

        parts: set[str] = set()
        waiting = [self.file]
        while waiting:
            kustomization = Kustomization(waiting.pop())
            if kustomization.listed("helmCharts"):
                from podsize._sources.kustomize.charts import local_charts

                parts.update(local_charts(kustomization.document, self.options))
            for path in kustomization.resources():
                if (real := os.path.realpath(path)) not in parts:
                    parts.add(real)
                    waiting += kustomizations_in(path)[:1]
        return parts

    def stands_alone(self) -> bool:
        from podsize._sources.kustomize.kustomization import Kustomization

        return Kustomization(self.file).settings.get("kind") != "Component"


def overlay_at(folder: str, options: RenderOptions) -> OverlayRef:
    kept = ("fetch", "charts", "kube_version", "api_versions", "memory", "checkout")
    own = RenderOptions(**{name: getattr(options, name) for name in kept})
    return OverlayRef(kustomizations_in(folder)[0], own)


def kustomizations_in(folder: str) -> list[str]:
    files = (name if folder == "." else os.path.join(folder, name) for name in KUSTOMIZATION_FILES)
    return list(filter(os.path.isfile, files))
