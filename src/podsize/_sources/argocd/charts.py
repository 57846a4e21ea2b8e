"""The Helm release that a source declares."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json
from podsize._model.objects.fields import Field
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.parents import ParentValues, PassedValues, parent_of
from podsize._sources.argocd.patterns import choices_of
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.argocd.syncing import as_synced
from podsize._sources.declarations.declared import left_out
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.repositories import Repository, without_credentials
from podsize._sources.helm.capabilities import Capabilities, capabilities_in
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart, oci_chart
from podsize._sources.helm.release import ChartRelease
from podsize._sources.helm.values.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    WrittenValues,
)
from podsize._sources.provenance import FieldRef
from podsize._system.programs import UnavailableError

_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_ENCRYPTED = re.compile(r"secrets(\+[a-z-]+)?://")
_BARE_COMMA = re.compile(r"(?<!\\),")


class ApplicationRelease(ChartRelease, frozen=True, kw_only=True):
    destination: str
    """The namespace of the objects that name none. Helm may be told another."""
    settings: FieldRef
    """Its source in the Application."""

    def traced(self, data: Json, template: Document | None, values: WrittenValues) -> Document:
        return super().traced(as_synced(data, self.destination), template, values)


def release_of(
    source: ApplicationSource, sources: Sequence[ApplicationSource], surroundings: Surroundings
) -> ApplicationRelease:
    """`sources` are all those of its Application."""
    helm, chart, known = source.fields()["helm"], _chart_of(source), capabilities_in(surroundings)
    values = _ValuesReader(source, sources, chart)
    layers = values.layers(helm, parent_of(surroundings))
    apis = tuple(each.text() for each in helm["apiVersions"].items())
    release = ApplicationRelease(
        chart=chart,
        name=helm["releaseName"].text(source.application.key.name),
        namespace=helm["namespace"].text(source.namespace),
        destination=source.namespace,
        settings=source.settings,
        layers=layers,
        other_files=tuple(values.looked_for),
        refusal=values.refusal,
        capabilities=Capabilities(
            helm["kubeVersion"].text() or known.kube_version, apis or known.api_versions
        ),
        declared_by=source.application.document,
        options=source.options,
        checks_schema=values.is_complete and not helm["skipSchemaValidation"].flag(),
    )
    helm.reporter.raise_errors()
    return release


def _chart_of(source: ApplicationSource) -> str | RemoteChart:
    if not source.is_remote_chart:
        return source.folder
    version = "" if source.revision == "HEAD" else source.revision
    if source.url.startswith("oci://"):
        # Here the URL is the whole reference, but it is often written as for a repository.
        is_whole = source.url.rstrip("/").endswith(f"/{source.chart}") or not source.chart
        return oci_chart(source.url if is_whole else f"{source.url}/{source.chart}", version)
    if _URL.match(source.url):
        return RemoteChart(source.url, source.chart, version)
    return oci_chart(f"oci://{source.url.rstrip('/')}/{source.chart}", version)


class _ValuesReader:
    def __init__(
        self,
        source: ApplicationSource,
        sources: Sequence[ApplicationSource],
        chart: str | RemoteChart,
    ) -> None:
        self._source, self._chart = source, chart
        self._local = ChartStore(source.options).local(chart)
        self._refs = {f"${each.ref}": each for each in sources if each.ref}
        self._checkout, self.is_complete = source.options.checkout, True
        self.looked_for: list[str] = []
        """Every file that is named, and the folders in which patterns look."""
        self.refusal: Uncounted | None = None
        """The first fault. The rest is still read, so that the release names all its inputs."""

    @contextmanager
    def _noting_fault(self) -> Iterator[None]:
        source = self._source
        try:
            yield
        except PodsizeError as error:
            entry = left_out(source.application.document, error, source.options, source.namespace)
            self.refusal = self.refusal or entry

    def layers(self, helm: Field, parent: ParentValues | None) -> tuple[Layer, ...]:
        files = self._files(helm["valueFiles"].items(), helm["ignoreMissingValueFiles"].flag())
        self._note_repeats(helm["valueFiles"].items())
        inline = helm["valuesObject"] or helm["values"]
        own = [InlineValues(self._source.holder_of(inline))] if inline else []
        if parent:
            name = self._source.application.key.name
            own = [PassedValues(each.holder, parent=parent, application=name) for each in own]
        return *files, *own, *self._parameters(helm), *self._file_parameters(helm)

    def _files(self, entries: Sequence[Field], may_be_missing: bool) -> list[Layer]:
        """A file counts once: where it is first named, or else where a pattern first finds it."""
        found = []
        for entry in entries:
            with self._noting_fault():
                found.append((_is_pattern(entry.text()), self._entry(entry, may_be_missing)))
        named = {layer for is_pattern, layers in found if not is_pattern for layer in layers}
        kept = (
            layer
            for is_pattern, layers in found
            for layer in layers
            if not (is_pattern and layer in named)
        )
        return list(dict.fromkeys(kept))

    def _note_repeats(self, entries: Sequence[Field]) -> None:
        names = [entry.text() for entry in entries]
        if list(dict.fromkeys(names)) != list(dict.fromkeys(names[::-1]))[::-1]:
            text = (
                f"{self._source.application.key} names a values file twice. The first place "
                "counts, as it does from Argo CD 3.4. Before that, the last one did."
            )
            self._source.repositories.assume(self._source.declared.path, ("repeated",), text)

    def _entry(self, entry: Field, may_be_missing: bool) -> list[Layer]:
        source, name = self._source, entry.text()
        if _ENCRYPTED.match(name):
            self.is_complete = False
            text = (
                f"{source.application.key} has an encrypted values file. It is taken to set no "
                "size or count."
            )
            source.repositories.assume(source.declared.path, ("encrypted",), text)
            return []
        if _URL.match(name):
            way_out = "Commit a copy of it, and name that."
            raise UnavailableError("a values file is remote", way_out, without_credentials(name))
        layers: list[Layer]
        if name.partition("/")[0] not in self._refs and self._is_archive():
            content = self._archived_text(source.substituted(name))
            layers = [] if content is None else [InlineValues(source.holder_of(entry), content)]
        else:
            layers = list(map(ValuesFile, self._paths(name)))
        if not (layers or may_be_missing):
            fix = "Add it, or set ignoreMissingValueFiles."
            raise source.holder_of(entry).problem(f"there is no values file {shown(name)}. {fix}")
        return layers

    def _is_archive(self) -> bool:
        return isinstance(self._local, RemoteChart) or self._checkout.is_file(self._local)

    def _archived_text(self, name: str) -> str | None:
        with ChartStore(self._source.options).opened(self._chart) as (folder, checkout):
            file = Repository(checkout.real(folder)).path(name)
            return checkout.read(file).text if checkout.is_file(file) else None

    def _paths(self, name: str) -> list[str]:
        """The files that a path or a pattern stands for."""
        source, (first, _, rest) = self._source, name.partition("/")
        if first in self._refs:
            root, start, name = self._refs[first].repository, "", rest
        elif isinstance(self._chart, str):
            root, start = source.repository, source.folder
        else:
            root, start = Repository(self._checkout.real(str(self._local))), ""
        names = [source.substituted(name)]
        if _is_pattern(name):
            patterns = [
                os.path.relpath(root.path(p, start), root.root) for p in choices_of(names[0])
            ]
            self.looked_for += (root.path(re.sub(r"[^/]*[*?[].*", "", each)) for each in patterns)
            names = [f"/{path}" for each in patterns for path in self._matching(each, root.root)]
        paths = [root.path(each, start) for each in names]
        self.looked_for += paths
        return list(filter(self._checkout.is_file, paths))

    def _matching(self, pattern: str, root: str) -> list[str]:
        """A folder's files come before those of the folders in it."""
        found = self._checkout.glob(pattern, root)
        return sorted(found, key=lambda path: (path.split(os.sep)[:-1], path))

    def _parameters(self, helm: Field) -> Iterator[Parameter]:
        for entry in helm["parameters"].items():
            value = self._source.substituted(entry["value"].text())
            is_list = value.startswith("{") and value.endswith("}")
            yield Parameter(
                entry["name"].required().text(),
                value if is_list else _BARE_COMMA.sub(r"\\,", value),
                self._source.holder_of(entry["value"]),
                "set-string" if entry["forceString"].flag() else "set",
            )

    def _file_parameters(self, helm: Field) -> Iterator[Parameter]:
        for entry in helm["fileParameters"].items():
            name, path = (entry[key].required().text() for key in ("name", "path"))
            holder = self._source.holder_of(entry["path"])
            if "=" in name:  # Helm would take what follows for a path, or a URL.
                raise holder.problem(f"{shown(name)} is not the name of a value.")
            files = self._paths(path)
            if len(files) != 1:
                raise holder.problem(f"there is no file {shown(path)}.")
            yield Parameter(name, files[0], holder, "set-file")


def _is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[")
