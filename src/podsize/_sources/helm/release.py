"""A release that something declares, such as a HelmRelease, an Application or a helmfile."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declared import DeclaredSource, in_namespace, left_out
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.fetching import RemoteChart
from podsize._sources.helm.layers import (
    InlineValues,
    Layer,
    Parameter,
    RenderedFrom,
    ValuesFile,
    WrittenValues,
)
from podsize._sources.helm.rendering import Release, render
from podsize._sources.helm.store import ChartStore
from podsize._sources.programs import BuildError, UnavailableError, scratch_folder
from podsize._sources.source import RenderOptions, SourceRef


class ChartRelease(SourceRef, frozen=True, kw_only=True):
    """Reading it never raises: what cannot be rendered is uncounted."""

    chart: str | RemoteChart
    """A folder or an archive, unless it is remote."""
    name: str
    namespace: str
    layers: tuple[Layer, ...] = ()
    """In rising precedence, above the chart's own values."""
    capabilities: Capabilities
    declared_by: Document
    """An object, or else any value in a file."""
    options: RenderOptions
    checks_schema: bool = True
    """False where some values are not known, which the schema may require."""
    has_defaults: bool = True
    """False leaves out the chart's own values.yaml."""

    @property
    def holds_secrets(self) -> bool:
        return any(isinstance(each, InlineValues) and each.is_secret for each in self.layers)

    def read(self) -> "ReleaseSource":
        try:
            return ReleaseSource(self, self.documents())
        except PodsizeError as error:
            entry = left_out(self.declared_by, error, self.options, self.namespace)
            return ReleaseSource(self, [], [entry])

    def parts(self) -> set[str]:
        files = (layer.path for layer in self.layers if isinstance(layer, ValuesFile))
        return ChartStore(self.options).local_parts(self.chart) | set(map(os.path.realpath, files))

    def documents(self) -> list[Document]:
        return self.traced(self.objects())

    def traced(self, rendered: Iterable[Json]) -> list[Document]:
        values, file = WrittenValues(self.layers), self.declared_by.file
        objects = (in_namespace(data, self.namespace) for data in rendered)
        return [Document(d, file, RenderedFrom(d, values, self.declared_by)) for d in objects]

    def objects(self) -> list[Json]:
        """As Helm prints them."""
        files = ChartStore(self.options).files_of(self.chart)
        files = replace(files, has_defaults=self.has_defaults)
        settings = tuple(each.as_flag() for each in self.layers if isinstance(each, Parameter))
        told = self.name, self.namespace, self.capabilities, settings, self.checks_schema
        release = Release(str(self.chart), files, *told, memory=self.options.memory)
        with scratch_folder(release.chart) as scratch:
            paths = [
                layer.saved(f"{scratch}/values-{number}.yaml")
                for number, layer in enumerate(self.layers, 1)
                if not isinstance(layer, Parameter)
            ]
            try:
                return [document.data for document in render(release, paths)]
            except BuildError:
                if self.holds_secrets:
                    cause = "rendering failed, and Helm's message may quote a Secret"
                    way_out = "Run helm template to see it."
                    raise UnavailableError(cause, way_out, release.chart) from None
                raise


class ReleaseSource(DeclaredSource):
    def __init__(
        self,
        release: ChartRelease,
        documents: list[Document],
        uncounted: list[Uncounted] | None = None,
    ) -> None:
        super().__init__(release.declared_by, documents, uncounted or ())
        self.release = release
