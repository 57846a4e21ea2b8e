"""A chart as a source. Every run imports this, so what renders one is imported on use."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._model.objects.document import dig
from podsize._sources.source import RenderOptions, Source, SourceRef
from podsize._system.checkout import Checkout
from podsize._yaml.source import parse

if TYPE_CHECKING:
    from podsize._sources.helm.chart import Chart
    from podsize._sources.helm.values import ValuesFiles

CHART_FILE = "Chart.yaml"


class ChartSource(Source):
    takes_values = True
    write_order = 2

    def __init__(self, chart: Chart) -> None:
        super().__init__(chart.folder, chart.documents)
        self.chart, self.values_files = chart, chart.values.files

    def parts(self) -> list[str]:
        return _parts(self.path, self.chart.values.paths)


class ChartOutline(Source):
    """A chart that is not rendered, as it only matters which files it reads."""

    def __init__(self, folder: str, values: ValuesFiles) -> None:
        super().__init__(folder, [])
        self._values, self.values_files = values, values.files

    def parts(self) -> list[str]:
        return _parts(self.path, self._values.paths)


def _parts(folder: str, files: Sequence[str]) -> list[str]:
    return [os.path.realpath(path) for path in (os.path.join(folder, "values.yaml"), *files)]


class ChartRef(SourceRef, frozen=True):
    """A chart folder whose values are in files."""

    folder: str
    options: RenderOptions

    def read(self) -> Source:
        from podsize._sources.helm.capabilities import Capabilities
        from podsize._sources.helm.chart import Chart, UnrenderedChart
        from podsize._sources.helm.rendering import HelmCall
        from podsize._sources.helm.store import ChartStore
        from podsize._sources.helm.values import ValuesFiles
        from podsize._system.programs import UnavailableError

        options = self.options
        name = options.release or "release-name"
        try:
            files = ChartStore(options).files_of(self.folder)
        except UnavailableError as error:
            return UnrenderedChart(self.folder, error, options)
        capabilities = Capabilities(options.kube_version, options.api_versions)
        settings = tuple(f"--set={setting}" for setting in options.settings)
        told = name, options.namespace, capabilities, settings
        release = HelmCall(self.folder, files, *told, True, not options.fetch, options.memory)
        return ChartSource(Chart(release, ValuesFiles(self.folder, options.values, options)))

    def parts(self) -> set[str]:
        from podsize._sources.helm.store import ChartStore

        return ChartStore(self.options).local_parts(self.folder) - {
            self.options.checkout.real(self.folder)
        }

    def inputs(self) -> set[str]:
        from podsize._sources.helm.layers import POLICY_SUFFIX, real_paths
        from podsize._sources.helm.store import ChartStore

        files = self.options.values or (f"{self.folder}/values.yaml",)
        layers = [os.path.splitext(file)[0] + POLICY_SUFFIX for file in files]
        layers += (os.path.join(os.path.dirname(file), f"values{POLICY_SUFFIX}") for file in files)
        own = real_paths((*files, *layers), self.options.checkout)
        return own | ChartStore(self.options).inputs(self.folder)

    def stands_alone(self) -> bool:
        return chart_field(self.folder, "type", self.options.checkout) != "library"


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


def other_values_files(folder: str, checkout: Checkout = Checkout([os.sep])) -> list[str]:  # noqa: B008
    """Those beside a chart's values.yaml, which are usually one for each environment."""
    return [os.path.join(folder, name) for name in checkout.glob("values[-._]*.y*ml", folder)]


def chart_field(folder: str, name: str, checkout: Checkout = Checkout([os.sep])) -> object:  # noqa: B008
    excerpts = parse(checkout.read(os.path.join(folder, CHART_FILE)))
    return dig(excerpts[0].value, (name,)) if excerpts else None
