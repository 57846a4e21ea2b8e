"""The files and charts that a helmfile reads, as far as its text tells."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._sources.helm.charts.listing import ChartListing
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.helm.source import CHART_FILE
from podsize._sources.helm.values.layers import (
    real_paths,
)
from podsize._sources.helmfile.written import WrittenHelmfile, entries_of, files_read_by
from podsize._sources.kustomize.building.walk import mirror_of
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._yaml.templates import is_literal

PATCH_LISTS = ("strategicMergePatches", "jsonPatches", "transformers")
_FILE_LISTS = ("values", "valuesTemplate", "secrets", *PATCH_LISTS)
_LOOKUP = re.compile(r"ref\+file://([^\s\"'#?+{},]+)")


def with_included(file: str, options: RenderOptions) -> list[WrittenHelmfile]:
    checkout = options.checkout
    key = WrittenHelmfile, file, checkout
    return options.memory.once(key, lambda: WrittenHelmfile(file, checkout).with_included())


def written_parts(file: str, options: RenderOptions) -> set[str]:
    """Find the helmfiles, patches and charts that a helmfile's text names, without running it."""
    helmfiles = with_included(file, options)
    paths = [each.file for each in helmfiles]
    paths += (p for start, names in _written(helmfiles, PATCH_LISTS) for p in start.paths_of(names))
    parts = real_paths(paths, options.checkout)
    parts.update(*(chart_parts(chart, options) for chart in _charts(helmfiles)))
    return parts - {options.checkout.real(file)}


def written_inputs(file: str, options: RenderOptions) -> frozenset[str]:
    """Find every file that a helmfile's text names, for any of its environments."""
    key = written_inputs, file, options
    return options.memory.once(key, lambda: frozenset(_inputs(file, options)))


def _inputs(file: str, options: RenderOptions) -> set[str]:
    checkout = options.checkout
    try:
        helmfiles = with_included(file, options)
    except PodsizeError:
        return real_paths([file], checkout)
    paths = list(state_files(helmfiles))
    paths += (p for start, names in _written(helmfiles, _FILE_LISTS) for p in start.named(names))
    charts = (p for start, names in _written(helmfiles, ["chart"]) for p in start.paths_of(names))
    inputs = real_paths(with_files_read(paths, file, checkout), checkout)
    return inputs.union(*(chart_inputs(chart, options) for chart in set(charts)))


def state_files(helmfiles: Sequence[WrittenHelmfile]) -> tuple[str, ...]:
    """List the files that are read for all releases.

    In a base, paths start from the helmfile that includes it.
    """
    named = (
        path
        for each in helmfiles
        for path in (*each.named(each.state_files()), *helmfiles[0].paths_of(each.state_files()))
    )
    return tuple(dict.fromkeys((*(each.file for each in helmfiles), *named)))


def _written(
    helmfiles: Sequence[WrittenHelmfile], keys: Sequence[str]
) -> Iterator[tuple[WrittenHelmfile, list[object]]]:
    """Yield each helmfile that a path may start from, with the releases' values for `keys`."""
    for helmfile in helmfiles:
        releases = (*helmfile.entries("releases"), *helmfile.entries("templates"))
        fields = [release.at(key) for release in releases for key in keys]
        values = [each.value for field in fields for each in entries_of(field) or [field]]
        yield from ((start, values) for start in {helmfile, helmfiles[0]})


def _charts(helmfiles: Sequence[WrittenHelmfile]) -> set[str]:
    written = _written(helmfiles, ["chart"])
    return {
        path for start, charts in written for path in start.paths_of(filter(is_literal, charts))
    }


def with_files_read(paths: Iterable[str], helmfile: str, checkout: Checkout) -> Iterator[str]:
    """Yield each path, and the files that its text asks helmfile to read.

    `readFile` starts from the template's folder, and `ref+file://` from the helmfile's.
    """
    for path in paths:
        yield path
        with suppress(PodsizeError):
            text = checkout.read(path).text
            named = files_read_by(text) if path.endswith(".gotmpl") else []
            yield from (os.path.join(os.path.dirname(path), name) for name in named)
            yield from (os.path.join(os.path.dirname(helmfile), n) for n in _LOOKUP.findall(text))


def chart_parts(chart: str | RemoteChart, options: RenderOptions) -> set[str]:
    if not holds_manifests(chart, options.checkout):
        return ChartStore(options).local_parts(chart)
    folder = options.checkout.real(str(chart))
    if kustomizations_in(folder, options.checkout):
        return set(mirror_of(folder, options).inputs)
    return set(ChartListing(folder, options.checkout).files.values())


def chart_inputs(chart: str | RemoteChart, options: RenderOptions) -> set[str]:
    inputs = ChartStore(options).inputs(chart)
    with suppress(PodsizeError):
        inputs |= chart_parts(chart, options)
    return inputs


def holds_manifests(chart: str | RemoteChart, checkout: Checkout) -> bool:
    """helmfile also takes an overlay, or a folder of plain manifests, for a chart."""
    is_folder = isinstance(chart, str) and checkout.holds(chart) and checkout.is_folder(chart)
    return is_folder and not checkout.is_file(os.path.join(str(chart), CHART_FILE))
