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
    from podsize._sources.helm.release import ChartRelease

CHART_FILE = "Chart.yaml"


class ChartRef(SourceRef, frozen=True):
    """A chart's folder. Its release takes the values files and other flags from `options`."""

    folder: str
    options: RenderOptions

    def release(self) -> ChartRelease:
        from podsize._sources.helm.bare import bare_release

        return bare_release(self.folder, self.options)

    def read(self) -> Source:
        return self.release().read()

    def parts(self) -> set[str]:
        from podsize._sources.helm.store import ChartStore

        parts = ChartStore(self.options).local_parts(self.folder)
        return parts - {self.options.checkout.real(self.folder)}

    def inputs(self) -> set[str]:
        return self.release().inputs()

    def spare_files(self) -> list[str]:
        return [] if self.options.values else other_values_files(self.folder, self.options.checkout)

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


def other_values_files(folder: str, checkout: Checkout) -> list[str]:
    """Those beside a chart's values.yaml, which are usually one for each environment."""
    return [os.path.join(folder, name) for name in checkout.glob("values[-._]*.y*ml", folder)]


def chart_field(folder: str, name: str, checkout: Checkout) -> object:
    excerpts = parse(checkout.read(os.path.join(folder, CHART_FILE)))
    return dig(excerpts[0].value, (name,)) if excerpts else None
