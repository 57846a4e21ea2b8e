"""Reading environments only to learn which files they read."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from podsize._environments.render_pool import Reader, Reading
from podsize._model.errors import PodsizeError
from podsize._sources.declarations.declared import left_out
from podsize._sources.helm.release import DeclaredRelease, ValuesSource
from podsize._sources.helm.source import ChartOutline, ChartRef
from podsize._sources.helm.values import ValuesFiles
from podsize._sources.source import Source, SourceRef
from podsize._system.files import read_bytes

_DEPLOYER = re.compile(rb"kind: *.?(?:Application(?:Set)?|HelmRelease|Kustomization)\b")


class Outline(SourceRef, frozen=True):
    runs_program = False

    chart: ChartRef | DeclaredRelease

    def read(self) -> Source:
        chart = self.chart
        if isinstance(chart, ChartRef):
            return ChartOutline(
                chart.folder, ValuesFiles(chart.folder, chart.options.values, chart.options)
            )
        # Environments are told apart by what they deploy, for which the release has to stand.
        entry = left_out(chart.declared_by, PodsizeError("not rendered"), chart.options)
        return ValuesSource(chart, [], [], [entry])


class OutliningReader(Reader):
    """Renders only the charts that may deploy others."""

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._deploys: dict[str, bool] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[Reading]:
        return self._reader.read(list(map(self._outlined, refs)))

    def _outlined(self, ref: SourceRef) -> SourceRef:
        if not isinstance(ref, ChartRef | DeclaredRelease):
            return ref
        folders = {*self.parts(ref), *([ref.folder] if isinstance(ref, ChartRef) else ())}
        for folder in folders - self._deploys.keys():
            self._deploys[folder] = _may_deploy(folder)
        return ref if any(self._deploys[folder] for folder in folders) else Outline(ref)


def _may_deploy(chart: str) -> bool:
    for folder, _, names in os.walk(os.path.join(chart, "templates")):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
            with suppress(PodsizeError):
                if _DEPLOYER.search(read_bytes(path)):
                    return True
    return False
