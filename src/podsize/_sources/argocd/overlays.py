"""The Kustomize build that a source declares."""

import json
import re
from collections.abc import Mapping

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._model.objects.fields import Field
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.argocd.syncing import synced
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.kustomize.building.build import OverlayBuilder
from podsize._sources.kustomize.building.gaps import as_whole_loss
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.building.walk import mirror_of
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.kustomize.overlay import OverlaySource, built_source
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, SourceRef, StandIn

_IMAGE = re.compile(r"(?:([^=]*)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?\Z", re.DOTALL)


class ApplicationOverlay(SourceRef, frozen=True, kw_only=True):
    folder: str
    namespace: str
    extra: str
    """The fields that are added to the kustomization, as JSON."""
    patches: FieldRef
    declared_by: Document
    options: RenderOptions

    def read(self) -> DeclaredSource:
        builder = OverlayBuilder(self._mirror())

        def build(replaced: Mapping[str, str]) -> OverlaySource:
            documents = [synced(each, self.namespace) for each, _ in builder.traced(replaced)]
            return OverlaySource(builder, documents, list(map(self._left_out, builder.gaps)))

        try:
            return built_source(builder, build)
        except PodsizeError as error:
            # A patch for an object that was left out fails without it.
            losses = [as_whole_loss(gap, error) for gap in builder.gaps] or [error]
            entries = list(map(self._left_out, losses))
            return DeclaredSource(self.declared_by, [], entries)

    def _mirror(self) -> Mirror:
        def walk() -> Mirror:
            place, extra = FieldRef(self.declared_by), json.loads(self.extra)
            return mirror_of(self.folder, self.options, place, extra, self.patches)

        return self.options.memory.once((Mirror, self), walk)

    def _left_out(self, error: PodsizeError) -> Uncounted:
        # Kustomize sets namespaces of its own, so these pods may run anywhere.
        return left_out(self.declared_by, error, self.options)

    def parts(self) -> frozenset[str]:
        return self._mirror().inputs

    def stand_in(self) -> StandIn:
        return StandIn(self, self.declared_by, self.extra, is_plain=self._mirror().is_plain)


def overlay_of(source: ApplicationSource) -> ApplicationOverlay:
    if not kustomizations_in(source.folder, source.options.checkout):
        raise source.declared.at("path").problem(f"{source.folder} has no kustomization.")
    settings = source.fields()["kustomize"]
    patches = settings["patches"].items()
    extra: Json = {key: settings[key].text() for key in ("namePrefix", "nameSuffix", "namespace")}
    extra |= _metadata(source, settings) | {
        "images": [_image(source.substituted(each.text())) for each in settings["images"].items()],
        "replicas": list(map(_count, settings["replicas"].items())),
        "patches": [each.mapping() for each in patches],
        "components": _components(source, settings),
    }
    # These are for the charts that the overlay inflates.
    apis = tuple(each.text() for each in settings["apiVersions"].items())
    options = replace(
        source.options,
        kube_version=settings["kubeVersion"].text() or source.options.kube_version,
        api_versions=apis or source.options.api_versions,
    )
    settings.reporter.raise_errors()
    return ApplicationOverlay(
        folder=source.folder,
        namespace=source.namespace,
        extra=json.dumps({key: value for key, value in extra.items() if value}),
        patches=source.holder_of(settings["patches"]),
        declared_by=source.application.document,
        options=options,
    )


def _metadata(source: ApplicationSource, settings: Field) -> Json:
    labels, annotations = settings["commonLabels"].texts(), settings["commonAnnotations"].texts()
    labels = {key: source.substituted(value) for key, value in labels.items()}
    if settings["commonAnnotationsEnvsubst"].flag():
        annotations = {key: source.substituted(value) for key, value in annotations.items()}
    if labels and settings["labelWithoutSelector"].flag():
        entry = {"pairs": labels, "includeTemplates": settings["labelIncludeTemplates"].flag()}
        return {"labels": [entry], "commonAnnotations": annotations}
    return {"commonLabels": labels, "commonAnnotations": annotations}


def _image(text: str) -> Json:
    """Read `[OLD=]NAME[:TAG][@DIGEST]` as `kustomize edit set image` does. A * keeps a part."""
    old, name, tag, digest = _IMAGE.findall(text)[0]
    given = {"newName": old and name, "newTag": tag, "digest": digest}
    return {"name": old or name} | {k: v for k, v in given.items() if v not in ("", "*")}


def _count(entry: Field) -> Json:
    count = entry["count"].required()
    if isinstance(count.value, str) and re.fullmatch("[0-9]{1,9}", count.value):
        count = Field(int(count.value), count.path, count.reporter)
    return {"name": entry["name"].required().text(), "count": count.count(0)}


def _components(source: ApplicationSource, settings: Field) -> list[str]:
    names = [each.text() for each in settings["components"].items()]
    if not settings["ignoreMissingComponents"].flag():
        return names
    is_folder = source.options.checkout.is_folder
    return [name for name in names if is_folder(source.repository.path(name, source.folder))]
