"""A chart as a source. Every run imports this, so what renders one is imported on use."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._model.objects.document import dig
from podsize._sources.source import RenderOptions, Source, SourceRef, StandIn
from podsize._system.checkout import Checkout
from podsize._yaml.source import parse

if TYPE_CHECKING:
    from podsize._sources.helm.release import ChartRelease
    from podsize._sources.helm.values.files import ChartEnvironment

CHART_FILE = "Chart.yaml"


class ChartRef(SourceRef, frozen=True):
    """It names a chart's folder. The release takes its values and flags from `options`."""

    folder: str
    options: RenderOptions
    found_as: str | None = None
    """If a search found the chart, this path stands for it: its values file, or else its folder."""

    def release(self) -> ChartRelease:
        from podsize._sources.helm.bare import bare_release

        return bare_release(self.folder, self.options, self.found_as)

    def read(self) -> Source:
        return self.release().read()

    def parts(self) -> set[str]:
        return self.release().parts() - {self.options.checkout.real(self.folder)}

    def inputs(self) -> set[str]:
        return self.release().inputs()

    def stand_in(self) -> StandIn:
        options = self.options
        source = StandIn(self, self.found_as or self.folder, options.settings, options.namespace)
        source.takes_values, source.is_plain = True, self.release().is_plain
        return source

    def archives(self) -> Iterable[str]:
        return self.release().archives()

    def spare_files(self) -> list[str]:
        return [] if self.options.values else other_values_files(self.folder, self.options.checkout)

    def stands_alone(self) -> bool:
        return chart_field(self.folder, "type", self.options.checkout) != "library"


def with_values_files(
    refs: dict[str, SourceRef],
    named: Collection[str],
    nearby: Sequence[str],
    is_skipped: Callable[[str], bool],
) -> tuple[dict[str, SourceRef], dict[str, ChartEnvironment]]:
    """Put one release for each of a chart's environments in the place of its defaults.

    Each goes by the path of its own values file, so that it is dropped if something deploys that.
    A chart that is `named`, or that is given values, stays as it is.
    """
    charts = {
        path: ref
        for path, ref in refs.items()
        if isinstance(ref, ChartRef) and path not in named and not ref.options.values
    }
    if not charts:
        return refs, {}
    from podsize._sources.helm.values.files import chart_environments

    checkout = next(iter(charts.values())).options.checkout
    found = {e.values[-1]: e for e in chart_environments([*charts], nearby, checkout, is_skipped)}
    layers = {file for each in found.values() for file in each.values}
    counts = Counter(each.name for each in found.values())
    joint = {each.chart for each in found.values() if counts[each.name] > 1}
    releases: dict[str, SourceRef] = {}
    for path, ref in refs.items():
        if path in charts:
            own = {file: each.values for file, each in found.items() if each.chart == path}
            for name, values in (own or {path: ()}).items():
                options = replace(charts[path].options, values=values)
                if path in joint:
                    layered = tuple((path, file) for file in values)
                    options = replace(options, values=(), chart_values=layered)
                releases[name] = ChartRef(path, options, name)
        elif path not in layers:
            releases[path] = ref
    return releases, found


def with_defined_apis(
    refs: dict[str, SourceRef], read: Callable[[Sequence[SourceRef]], Sequence[object]]
) -> dict[str, SourceRef]:
    """Tell the charts of the APIs that CustomResourceDefinitions in plain files add."""
    charts = {path: ref for path, ref in refs.items() if isinstance(ref, ChartRef)}
    if not charts:
        return refs
    from podsize._sources.helm.capabilities import defined_apis

    files = read([ref for ref in refs.values() if not ref.runs_program])
    objects = (d.data for each in files if isinstance(each, Source) for d in each.documents)
    apis = tuple(sorted(set(defined_apis(objects))))
    told = dict(refs)
    for path, ref in charts.items():
        options = replace(ref.options, api_versions=ref.options.api_versions + apis)
        told[path] = replace(ref, options=options)
    return told


def other_values_files(folder: str, checkout: Checkout) -> list[str]:
    """Return the values files in a chart's folder that belong to its environments."""
    from podsize._sources.helm.values.files import chart_environments

    found = chart_environments([folder], (), checkout)
    return list(dict.fromkeys(file for each in found for file in each.values))


def chart_field(folder: str, name: str, checkout: Checkout) -> object:
    excerpts = parse(checkout.read(os.path.join(folder, CHART_FILE)))
    return dig(excerpts[0].value, (name,)) if excerpts else None
