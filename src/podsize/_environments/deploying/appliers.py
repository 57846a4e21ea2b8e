"""Which tool applies each source's objects."""

from collections.abc import Iterable, Mapping

from podsize._model.objects.applier import BY_HAND, Applier, Tool
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._sources.source import Source

_TOOLS: Mapping[str, Tool] = {
    "Application": "argocd",
    "HelmRelease": "helm",
    "Kustomization": "flux",
}


def appliers_of(
    sources: Iterable[Source], origins: Mapping[Source, Manifest]
) -> dict[Document, Applier]:
    appliers = ((source, _applier(source, origins.get(source))) for source in sources)
    return {d: each for source, each in appliers if each != BY_HAND for d in source.documents}


def _applier(source: Source, origin: Manifest | None) -> Applier:
    if origin and (tool := _TOOLS.get(origin.key.kind)):
        options = Field.quiet(origin.data)["spec"]["syncPolicy"]["syncOptions"].sequence()
        return Applier(tool, str(origin.key), tool == "flux" or "ServerSideApply=true" in options)
    # What is left is a chart, a helmfile's release, or files and overlays.
    is_release = source.takes_values or (source.declared_by and not source.is_verbatim)
    return Applier("helm", f"{source.path}#{id(source)}") if is_release else BY_HAND
