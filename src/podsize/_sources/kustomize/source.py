"""An overlay that nothing else deploys. Every run imports this, so the rest is imported on use."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from msgspec import field

from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.source import RenderOptions, Source, SourceRef, StandIn

if TYPE_CHECKING:
    from podsize._sources.kustomize.building.mirror import Mirror


class OverlayRef(SourceRef, frozen=True):
    file: str
    """This is the kustomization."""
    options: RenderOptions = field(default_factory=RenderOptions)

    def mirror(self) -> Mirror:
        from podsize._sources.kustomize.building.walk import mirror_of

        folder, options = os.path.dirname(self.file) or ".", self.options
        return options.memory.once((mirror_of, self), lambda: mirror_of(folder, options))

    def read(self) -> Source:
        from podsize._sources.kustomize.overlay import bare_source

        return bare_source(self.mirror())

    def parts(self) -> frozenset[str]:
        return self.mirror().parts - {self.mirror().top}

    def inputs(self) -> frozenset[str]:
        return self.mirror().inputs

    def stand_in(self) -> StandIn:
        return StandIn(self, self.mirror().folder, is_plain=self.mirror().is_plain)

    def stands_alone(self) -> bool:
        mirror = self.mirror()
        return mirror.settings.get(mirror.top, {}).get("kind") != "Component"


def overlay_at(folder: str, options: RenderOptions) -> OverlayRef:
    kept = ("fetch", "charts", "repositories", "kube_version", "api_versions", "memory", "checkout")
    own = RenderOptions(**{name: getattr(options, name) for name in kept})
    return OverlayRef(kustomizations_in(folder, options.checkout)[0], own)
