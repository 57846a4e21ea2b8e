"""What an Application deploys, and in which cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig, position_of
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.argocd.charts import release_of
from podsize._sources.argocd.clusters import Fleet, fleet_of
from podsize._sources.argocd.directories import directory_of
from podsize._sources.argocd.parents import at_its_entry
from podsize._sources.argocd.refusals import RefusedError, not_deployed
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.argocd.syncing import managed_namespace
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.helm.source import CHART_FILE
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.kustomize.source import overlay_at
from podsize._sources.source import Deployed, RenderOptions, SourceRef
from podsize._system.programs import UnavailableError
from podsize._yaml.source import Place


def expand_application(application: Manifest, surroundings: Surroundings) -> Expansion:
    """A source that fails leaves the others counted. Of a repeated object the last counts."""
    options, destination = surroundings.options, dig(application.data, ("spec", "destination"))
    application = at_its_entry(_as_first_read(application, options), surroundings)
    repositories = Repositories(application, options)
    paths = _source_paths(application)
    sources = [ApplicationSource(application, path, repositories, options) for path in paths]
    # All repositories are found first, so that each source may read in the clones of the others.
    for source in sources:
        if not source.is_remote_chart and (source.path or source.ref):
            with suppress(PodsizeError):
                _ = source.repository
    refs: list[SourceRef] = []
    for source in sources:
        if source.path or source.is_remote_chart or not source.ref:
            try:
                _check(source, destination)
                refs.append(_ref_of(source, sources, surroundings))
            except PodsizeError as error:
                document, namespace = application.document, source.namespace
                folder, files = _folder_of(source), frozenset(_would_read(source))
                refs.append(not_deployed(document, error, options, namespace, folder, files))
    refs += filter(None, [managed_namespace(application)])
    cluster = _cluster_of(application, destination, surroundings)
    return Expansion([Deployed(ref, cluster) for ref in refs], findings=repositories.findings)


def _cluster_of(application: Manifest, destination: Any, surroundings: Surroundings) -> str | None:
    """Most Applications stay in Argo CD's own cluster, and so depend on no Secret."""
    given = Fleet().cluster_of(destination)
    return given and fleet_of(application, surroundings).cluster_of(destination)


def _check(source: ApplicationSource, destination: Any) -> None:
    name, server = (dig(destination, (key,)) for key in ("name", "server"))
    if name and server:
        raise RefusedError("its destination has both a name and a server", "Remove one.")
    if not (name or server):
        raise RefusedError("its destination has no name and no server", "Add one.")
    if not (source.path or source.is_remote_chart):
        raise RefusedError("a source needs a path, a chart or a ref")
    if source.chart and not source.revision:
        raise RefusedError("a source with a chart needs a targetRevision")


def _as_first_read(application: Manifest, options: RenderOptions) -> Manifest:
    """A file may be both given and deployed. With one document, its charts are rendered once."""
    document = application.document
    if not (document.file and isinstance(position_of(document), Place)):
        return application
    key = os.path.abspath(document.file), document.line, application.key, repr(document.data)
    return options.memory.once(key, lambda: application)


def _source_paths(application: Manifest) -> list[Path]:
    spec = application.root()["spec"]
    # The hydrator commits what it renders from the dry source, and that commit is deployed.
    dry, several = spec["sourceHydrator"]["drySource"], spec["sources"].items()
    fields = [dry] if dry else several or [spec["source"].required()]
    for key in ("name", "server"):
        spec["destination"][key].text()
    spec.reporter.raise_errors()
    return [field.path for field in fields]


def _ref_of(
    source: ApplicationSource, sources: Sequence[ApplicationSource], surroundings: Surroundings
) -> SourceRef:
    tool = _tool_of(source)
    if tool == "plugin":
        way_out = "Render it with the plugin, and plan the output."
        if (folder := _folder_of(source)) and kustomizations_in(folder, source.options.checkout):
            way_out += " If the plugin only runs Kustomize, give the source's folder as PATH."
        name = dig(source.settings.value, ("plugin", "name"))
        raise UnavailableError("a plugin renders it", way_out, str(name or ""))
    if tool == "helm":
        return release_of(source, sources, surroundings)
    if tool == "kustomize":
        from podsize._sources.argocd.overlays import overlay_of

        return overlay_of(source)
    return directory_of(source)


def _tool_of(source: ApplicationSource) -> str:
    settings = source.settings.value
    named = [tool for tool in ("helm", "kustomize", "directory") if _is_set(settings.get(tool))]
    if settings.get("plugin") is not None:
        named.append("plugin")
    if len(named) > 1:
        raise RefusedError(f"a source cannot have both {named[0]} and {named[1]}", "Remove one.")
    if source.is_remote_chart:
        is_whole = source.chart or os.path.normpath(source.path) == "."
        if not is_whole or named in (["kustomize"], ["directory"]):
            way_out = "Unpack it, and plan its manifests."
            raise UnavailableError("an OCI artifact is not a chart", way_out)
        return named[0] if named else "helm"
    if named:
        return named[0]
    if kustomizations_in(source.folder, source.options.checkout):
        return "kustomize"
    is_chart = source.options.checkout.is_file(os.path.join(source.folder, CHART_FILE))
    return "helm" if is_chart else "directory"


def _is_set(value: object) -> bool:
    """Argo CD drops settings that only spell out the defaults, such as `recurse: false`."""
    return any(map(_is_set, value.values())) if isinstance(value, dict) else bool(value)


def _would_read(source: ApplicationSource) -> Iterator[str]:
    """Guess the inputs of a source whose settings are at fault: any of its files may be meant."""
    checkout, folder = source.options.checkout, _folder_of(source)
    if not folder:
        return
    with suppress(PodsizeError):
        if kustomizations_in(folder, checkout):
            yield from overlay_at(folder, source.options).inputs()
        yield from map(checkout.real, filter(checkout.holds, checkout.files_below(folder)))
    listed = dig(source.declared.value, ("helm", "valueFiles"))
    for name in listed if isinstance(listed, list) else ():
        with suppress(PodsizeError):
            yield checkout.real(source.repository.path(source.substituted(str(name)), folder))


def _folder_of(source: ApplicationSource) -> str | None:
    try:
        return source.folder if source.path and not source.is_remote_chart else None
    except PodsizeError:
        return None
