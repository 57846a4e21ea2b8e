"""Leaving a chart unrendered while it only matters which files it reads."""

import re
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.source import ChartRef
from podsize._sources.source import RenderOptions, Source, SourceRef

_DEPLOYER = re.compile(rb"kind: *.?(?:Application(?:Set)?|HelmRelease|Kustomization)\b")


def unrendered(ref: SourceRef) -> Source | None:
    """None for what is no chart, and for a chart that may deploy others."""
    if not isinstance(ref, ChartRef | DeclaredRelease):
        return None
    templates = (file for file in ref.inputs() if "/templates/" in file)
    if any(_names_deployer(file, ref.options) for file in templates):
        return None
    if isinstance(ref, ChartRef):
        source = Source(ref.folder, [])
    else:
        # Environments are told apart by what they deploy, for which the release has to stand.
        entry = left_out(ref.declared_by, PodsizeError("not rendered"), ref.options)
        source = DeclaredSource(ref.declared_by, [], [entry])
    source.ref = ref
    return source


def _names_deployer(file: str, options: RenderOptions) -> bool:
    def search() -> bool:
        with suppress(PodsizeError):
            return bool(_DEPLOYER.search(options.checkout.read_bytes(file)))
        return False

    return options.memory.once((_DEPLOYER, file), search)
