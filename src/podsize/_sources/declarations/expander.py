"""What an object that deploys others implements, such as a HelmRelease or an Application.

An `Expander` gets the object and its `Surroundings`, and says which sources it deploys. It renders
nothing itself, and may be called several times for one object: if something that it looked up turns
up later, or changes, it is asked again and only its last answer counts.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.source import Deployed, RenderOptions, Source


class Surroundings(Protocol):
    @property
    def options(self) -> RenderOptions: ...

    @property
    def source(self) -> Source:
        """Give the source that the object came from."""

    def lookup(self, key: Key) -> Manifest | None:
        """Another object of the environment, in the same cluster."""

    def objects(self, group: str, kind: str) -> Sequence[Manifest]:
        """All those of one kind. A Secret may lack its data: look it up to get that."""


class Expansion(Struct, frozen=True):
    deployed: Sequence[Deployed] = ()
    """If reading a source raises, the object is uncounted, with the error as the reason."""
    uncounted: Sequence[Uncounted] = ()
    findings: Sequence[Finding] = ()
    """What was assumed."""


Expander = Callable[[Manifest, Surroundings], Expansion]
"""If it raises a PodsizeError, the object is uncounted too."""
