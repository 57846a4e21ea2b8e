"""Leaving a chart unrendered while it only matters which files it reads."""

import re
from collections.abc import Collection
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.source import ChartRef
from podsize._sources.source import RenderOptions, Source, SourceRef

_DEPLOYER = re.compile(rb"kind: *.?(?:Application(?:Set)?|HelmRelease|Kustomization)\b")


def unrendered(ref: SourceRef, names: Collection[str] = ()) -> Source | None:
    """None for what is no chart, and for a chart that may deploy others.

    With `names`, such a chart also stays unrendered if its templates and values hold none of them.
    """
    if not isinstance(ref, ChartRef | DeclaredRelease):
        return None
    files, named = list(ref.inputs()), re.compile("|".join(map(re.escape, names)).encode())
    if any(_holds(file, _DEPLOYER, ref.options) for file in files if "/templates/" in file):
        given = b"" if isinstance(ref, ChartRef) else repr(ref.declared_by.data).encode()
        texts = (file for file in files if "/templates/" in file or "values" in file)
        if named.search(given) or any(_holds(file, named, ref.options) for file in texts):
            return None
    if isinstance(ref, ChartRef):
        source = Source(ref.folder, [])
    else:
        # Environments are told apart by what they deploy, for which the release has to stand.
        entry = left_out(ref.declared_by, PodsizeError("not rendered"), ref.options)
        source = DeclaredSource(ref.declared_by, [], [entry])
    source.ref = ref
    return source


def _holds(file: str, pattern: re.Pattern[bytes], options: RenderOptions) -> bool:
    def search() -> bool:
        with suppress(PodsizeError):
            return bool(pattern.search(options.checkout.read_bytes(file)))
        return False

    return options.memory.once((pattern, file), search)
