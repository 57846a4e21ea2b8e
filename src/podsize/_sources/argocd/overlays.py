"""The Kustomize build that a source declares."""

import json
import os
import re

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._model.objects.fields import Field
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.declarations.declared import BuiltSource, DeclaredSource, left_out, placed_in
from podsize._sources.kustomize.building import Build, mirror_of
from podsize._sources.kustomize.deployed import built_source
from podsize._sources.kustomize.source import OverlayRef, kustomizations_in
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, SourceRef

_IMAGE = re.compile(r"(?:([^=]*)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?\Z", re.DOTALL)


class ApplicationOverlay(SourceRef, frozen=True, kw_only=True):
    folder: str
    root: str
    namespace: str
    extra: str
    """The fields that are added to the kustomization, as JSON."""
    patches: tuple[FieldRef, ...]
    declared_by: Document
    options: RenderOptions

    def read(self) -> DeclaredSource:
        extra, declared = json.loads(self.extra), FieldRef(self.declared_by)
        mirror = mirror_of(
            self.folder,
            [self.root],
            declared,
            extra,
            fetch=self.options.fetch,
            chart_options=self.options,
        )
        try:
            return built_source(mirror, self.patches, extra, self.options, self._finished)
        except PodsizeError as error:
            # A patch for an object that was left out fails without it.
            return DeclaredSource(
                self.declared_by, [], [*map(self._left_out, mirror.gaps or [error])]
            )

    def _finished(self, build: Build) -> BuiltSource:
        documents = [placed_in(self.namespace, each) for each in build.documents]
        uncounted = list(map(self._left_out, build.gaps))
        return BuiltSource(self.declared_by, documents, uncounted)

    def _left_out(self, error: PodsizeError) -> Uncounted:
        # Kustomize sets namespaces of its own, so these pods may run anywhere.
        return left_out(self.declared_by, error, self.options)

    def parts(self) -> set[str]:
        return {
            os.path.realpath(self.folder),
            *OverlayRef(kustomizations_in(self.folder)[0], self.options).parts(),
        }


def overlay_of(source: ApplicationSource) -> ApplicationOverlay:
    if not kustomizations_in(source.folder):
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
    settings.reporter.raise_errors()
    return ApplicationOverlay(
        folder=source.folder,
        root=source.checkout.root,
        namespace=source.namespace,
        extra=json.dumps({key: value for key, value in extra.items() if value}),
        patches=tuple(map(source.holder_of, patches)),
        declared_by=source.application.document,
        options=source.options,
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
    """From `[OLD=]NAME[:TAG][@DIGEST]`, as for `kustomize edit set image`. A * keeps a part."""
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
    return [name for name in names if os.path.exists(source.checkout.path(name, source.folder))]
