"""From a chart's address to files that Helm can render, with all their dependencies."""

import os

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.helm.contents import Dependency, has_remote_schema, missing_dependencies
from podsize._sources.helm.fetching import RemoteChart, cached, download
from podsize._sources.helm.rendering import ChartFiles, helm_program
from podsize._sources.source import RenderOptions
from podsize._system.programs import UnavailableError, one_line


class ChartStore:
    def __init__(self, options: RenderOptions) -> None:
        self._stand_ins = {url.rstrip("/"): folder for url, folder in options.charts}
        self._fetch, self._memory = options.fetch, options.memory

    def files_of(self, chart: str | RemoteChart, parents: tuple[str, ...] = ()) -> ChartFiles:
        path = self.path_of(chart)
        real = os.path.realpath(path)
        if real in parents:
            names = " -> ".join(map(as_typed, (*parents, real)))
            raise PodsizeError(f"{path}: its dependencies form a cycle: {names}.")
        added = tuple(self.files_of(each, (*parents, real)) for each in self._missing(real))
        is_remote = self._memory.once(("schema", real), lambda: has_remote_schema(real))
        return ChartFiles(real, added, is_remote or any(each.has_remote_schema for each in added))

    def path_of(self, chart: str | RemoteChart) -> str:
        """A folder or an archive."""
        path = self._local(chart)
        if isinstance(path, RemoteChart):
            remote = path
            return self._memory.once((remote, self._fetch), lambda: self._archive(remote))
        if not os.path.isfile(os.path.join(path, "Chart.yaml") if os.path.isdir(path) else path):
            raise PodsizeError(f"there is no chart at {path}.")
        return path

    def local_parts(self, chart: str | RemoteChart) -> set[str]:
        """The real paths of the folders that it is rendered from. Nothing is downloaded."""
        parts: set[str] = set()
        waiting = [chart]
        while waiting:
            path = self._local(waiting.pop())
            if isinstance(path, str) and (real := os.path.realpath(path)) not in parts:
                parts.add(real)
                waiting += self._missing(real)
        return parts

    def _local(self, chart: str | RemoteChart) -> str | RemoteChart:
        return self._stand_ins.get(chart.url, chart) if isinstance(chart, RemoteChart) else chart

    def _missing(self, real: str) -> list[str | RemoteChart]:
        if not os.path.isdir(real):
            return []
        missing = self._memory.once(("dependencies", real), lambda: missing_dependencies(real))
        return [_chart_of(dependency, real) for dependency in missing]

    def _archive(self, chart: RemoteChart) -> str:
        archive = cached(chart)
        if archive and (chart.is_exact or not self._fetch):
            return archive
        if not self._fetch:
            way_out = "Add --fetch, or map it to a folder under charts in the policy."
            raise UnavailableError("a chart is remote", way_out, str(chart))
        helm_program(str(chart))
        self._memory.note(f"Fetching {chart}")
        try:
            return download(chart)
        except PodsizeError as error:
            way_out = "Check its address and version, and that helm is logged in."
            raise UnavailableError(
                "a download failed", way_out, one_line(error), failure="tools"
            ) from None


def _chart_of(dependency: Dependency, folder: str) -> str | RemoteChart:
    if dependency.repository.startswith("file://"):
        path = os.path.join(folder, dependency.repository.removeprefix("file://"))
        return as_typed(os.path.normpath(path))
    return RemoteChart(dependency.repository, dependency.name, dependency.version)
