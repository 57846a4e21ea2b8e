"""Reading the sources that were found."""

from collections.abc import Sequence

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._sources.contents import Contents as Contents
from podsize._sources.expanding import expand, is_used
from podsize._sources.finding import find_sources
from podsize._sources.reader import Reader
from podsize._sources.source import RenderOptions, Source

_NO_OPTIONS = RenderOptions()


def _read(paths: Sequence[str], options: RenderOptions, reader: Reader) -> Contents:
    """Raise with the problems of all that cannot be read, unless something else deploys it."""
    found = find_sources(paths, options)
    readings = reader.read(list(found.values()))
    expanded = expand([each for each in readings if isinstance(each, Source)], options, reader)
    if problems := [
        problem
        for path, each in zip(found, readings, strict=True)
        if isinstance(each, PodsizeError) and not is_used(path, expanded.parts)
        for problem in each.args
    ]:
        raise PodsizeError(*problems)
    every = expanded.clusters.values()
    return replace(
        expanded.clusters[None],
        sources=[source for each in every for source in each.sources],
        skipped=readings.count(None),
        uncounted=[entry for each in every for entry in each.uncounted],
        findings=[finding for each in every for finding in each.findings],
    )


def read_paths(
    paths: Sequence[str],
    options: RenderOptions = _NO_OPTIONS,
    *,
    allow_empty: bool = False,
    reader: Reader | None = None,
) -> Contents:
    contents = _read(paths, options, reader or Reader())
    if not (
        allow_empty or contents.uncounted or any(source.documents for source in contents.sources)
    ):
        names = ", ".join("standard input" if path == "-" else path for path in paths)
        skipped = f" {contents.skipped} other files were skipped." if contents.skipped else ""
        raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")
    return contents
