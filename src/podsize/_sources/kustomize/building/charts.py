"""A kustomization's charts: the entries of `helmCharts`, and HelmChartInflationGenerators.

Kustomize's own `--enable-helm` would download into the checkout, and lets the file choose Helm's
plugins. So podsize renders each chart as it does any release, and gives Kustomize the objects.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json
from podsize._model.objects.edits import Edit, apply_edits
from podsize._sources.declarations.repositories import repository_of
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.helm.release import ChartRelease
from podsize._sources.helm.values.layers import InlineValues, Layer, ValuesFile, WrittenValues
from podsize._sources.kustomize.kustomization import ListedChart, field_in
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import RenderOptions
from podsize._system.programs import UnavailableError
from podsize._yaml.dumping import dump_documents

# Kustomize's own mark on a chart's objects. Some versions leave their namespace alone.
_MARK = Edit(("metadata", "annotations", "internal.config.kubernetes.io/helm-generated"), "true")
_OLDER_NAMES = {
    "name": "chartName",
    "version": "chartVersion",
    "repo": "chartRepoUrl",
    "valuesFile": "values",
    "valuesInline": "valuesLocal",
}


class _Settings(Struct, frozen=True, rename="camel"):
    name: str
    repo: str = ""
    version: str = ""
    release_name: str = ""
    name_template: str = ""
    namespace: str = ""
    values_file: str = ""
    values_inline: Json = {}
    values_merge: Literal["", "merge", "override", "replace"] = ""
    additional_values_files: tuple[str, ...] = ()
    include_crds: bool = msgspec.field(name="includeCRDs", default=False)
    skip_hooks: bool = False
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()


class RenderedChart(NamedTuple):
    text: str
    """These are its objects, for Kustomize to read."""
    release: ChartRelease
    values: WrittenValues
    entry: Document
    """This is its place in the kustomization."""


def rendered_chart(chart: ListedChart, options: RenderOptions) -> RenderedChart:
    """It is rendered once, so that a chart's random values do not differ between trial builds."""

    def render() -> RenderedChart:
        release = _ChartEntry(chart, options).release(chart.namespace)
        text = dump_documents([apply_edits(data, [_MARK]) for data in release.objects()])
        values = WrittenValues(release.layers, options, chart=release.chart)
        return RenderedChart(text, release, values, release.declared_by)

    files = (os.path.abspath(d.file or "") for d in (chart.entry.document, chart.kustomization))
    key = *files, _home_of(chart), repr(chart.entry.value), chart.namespace, options
    return options.memory.once(key, render)


def chart_inputs(chart: ListedChart, options: RenderOptions) -> Iterator[str]:
    """Yield the real paths of its chart and values files. Nothing is downloaded."""
    with suppress(PodsizeError):  # Building reports it.
        yield from _ChartEntry(chart, options).inputs()


def _home_of(chart: ListedChart) -> str:
    """A generator has its own settings, and does not take the kustomization's."""
    places = field_in(FieldRef(chart.entry.document), "helmGlobals"), chart.entry
    return str(next(filter(None, (field_in(p, "chartHome").value for p in places)), "charts"))


def _field(entry: FieldRef, name: str) -> FieldRef:
    is_older = field_in(entry, "chartName").value is not None
    return field_in(entry, _OLDER_NAMES.get(name, name) if is_older else name)


class _ChartEntry:
    def __init__(self, chart: ListedChart, options: RenderOptions) -> None:
        entry, self._listed = chart.entry, chart
        self._entry, self._options, fields = entry, options, entry.value
        if isinstance(fields, dict):
            names = _Settings.__struct_encode_fields__
            found = ((name, _field(entry, name).value) for name in names)
            fields = {name: value for name, value in found if value is not None}
        try:
            self._settings = msgspec.convert(fields, _Settings)
        except msgspec.ValidationError as error:
            cause = str(error).replace("$.", "").replace("`", "")
            raise entry.problem(f"the settings of this chart are invalid: {cause}.") from None

    def inputs(self) -> Iterator[str]:
        settings, checkout = self._settings, self._options.checkout
        names = filter(None, (settings.values_file, *settings.additional_values_files))
        yield from (checkout.real(self._path(name)) for name in names if "://" not in name)
        yield checkout.real(self._copy_in_home())
        yield from ChartStore(self._options).inputs(self.chart())

    def _copy_in_home(self) -> str:
        name, version = self._settings.name, self._settings.version
        versioned = [f"{name}-{version}"] if self._settings.repo and version else []
        return self._path(os.path.join(_home_of(self._listed), *versioned, name))

    def chart(self) -> str | RemoteChart:
        """A copy in the chart home wins, as in Kustomize."""
        settings, folder = self._settings, self._copy_in_home()
        if settings.repo and not self._options.checkout.is_folder(folder):
            return RemoteChart(settings.repo, settings.name, settings.version)
        return folder

    def release(self, namespace: str) -> ChartRelease:
        settings, options, chart = self._settings, self._options, self.chart()
        if "{{" in settings.name_template:
            way_out = "Give it a releaseName instead."
            raise UnavailableError("a chart's nameTemplate is a template", way_out, settings.name)
        apis = (*options.api_versions, *settings.api_versions)
        return ChartRelease(
            chart=chart,
            name=settings.release_name or settings.name_template or "release-name",
            namespace=settings.namespace or namespace or "default",
            layers=(*self._values(chart), *map(self._file, settings.additional_values_files)),
            capabilities=Capabilities(settings.kube_version or options.kube_version, apis),
            flags=("--include-crds",) * settings.include_crds
            + ("--no-hooks",) * settings.skip_hooks,
            goes_to_kustomize=True,
            declared_by=Document({}, self._entry.document.file, WrittenAt(self._entry)),
            options=options,
        )

    def _values(self, chart: str | RemoteChart) -> list[Layer]:
        settings, inline = self._settings, InlineValues(_field(self._entry, "valuesInline"))
        if settings.values_inline and settings.values_merge == "replace":
            return [inline]
        file: list[Layer] = [self._file(settings.values_file)] if settings.values_file else []
        if not settings.values_inline:
            return file
        if settings.values_merge != "merge":
            return [*file, inline]
        return [inline, *(file or self._defaults(chart))]

    def _defaults(self, chart: str | RemoteChart) -> list[Layer]:
        with ChartStore(self._options).opened(chart) as (folder, checkout):
            return [InlineValues(self._entry, checkout.read(f"{folder}/values.yaml").text)]

    def _file(self, name: str) -> ValuesFile:
        if "://" in name:
            way_out = "Commit a copy of it, and name that."
            raise UnavailableError("a values file is remote", way_out, self._settings.name)
        if not self._options.checkout.is_file(path := self._path(name)):
            raise self._entry.problem(f"there is no values file {shown(name)}.")
        return ValuesFile(path)

    def _path(self, name: str) -> str:
        file = self._listed.kustomization.file or ""
        return repository_of(file).path(name, os.path.dirname(file) or ".")
