"""The Applications that an ApplicationSet generates."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.values.keys import Path
from podsize._sources.argocd.application import cluster_of
from podsize._sources.argocd.merging import filled_from, merge_patched
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.argocd.sets.generators import (
    MOST_APPLICATIONS,
    Generators,
    generator_name,
)
from podsize._sources.argocd.sets.templates import Syntax
from podsize._sources.declarations.declared import DeclaredSource, LeftOut, left_out
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._sources.source import Deployed, RenderOptions, SourceRef
from podsize._yaml.growth import Grow
from podsize._yaml.source import TextFile, parse

_TEMPLATE = ("spec", "template")


def expand_application_set(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    return Expansion([Deployed(GeneratedApplications(manifest.document, surroundings.options))])


class GeneratedApplications(SourceRef, frozen=True):
    application_set: Document
    options: RenderOptions

    def read(self) -> DeclaredSource:
        """Each generator stands or falls by itself."""
        manifest = identify(self.application_set, self.options.namespace)
        repositories, spec = Repositories(manifest, self.options), manifest.root()["spec"]
        count = len(spec["generators"].required().items())
        spec["template"].required().mapping()
        spec.reporter.raise_errors()
        documents: list[Document] = []
        failed, grow = [], partial(self.options.memory.growth.add, self.application_set.file)
        for index in range(count):
            try:
                documents += _generated(manifest, index, repositories, grow)
            except PodsizeError as error:
                failed.append(self._left_out(error))
            if len(documents) > MOST_APPLICATIONS:
                raise PodsizeError(f"it passes the limit of {MOST_APPLICATIONS:,} Applications.")
        source = DeclaredSource(self.application_set, documents, ())
        source.findings, source.deployed = repositories.findings, failed
        return source

    def _left_out(self, error: PodsizeError) -> Deployed:
        """In the cluster and the namespace that the template names, where it spells them out."""
        given = dig(self.application_set.data, (*_TEMPLATE, "spec", "destination"))
        fields = given.items() if isinstance(given, dict) else ()
        fixed = {key: value for key, value in fields if "{{" not in str(value)}
        namespace = str(fixed.get("namespace") or "")
        entry = left_out(self.application_set, error, self.options, namespace)
        return Deployed(LeftOut(self.application_set, entry), cluster_of(fixed))


def _generated(
    manifest: Manifest, index: int, repositories: Repositories, grow: Grow
) -> list[Document]:
    spec = manifest.root()["spec"]
    generator = spec["generators"].items()[index]
    refuses_missing = "missingkey=error" in spec["goTemplateOptions"].sequence()
    syntax = Syntax(grow, spec["goTemplate"].flag(), refuses_missing)
    own, patch = generator[generator_name(generator)]["template"], spec["templatePatch"].text()
    template = filled_from(own.mapping(), spec["template"].mapping(), empty_is_absent=True)
    parameters = Generators(syntax, repositories).parameters(generator)
    templates = [FieldRef(manifest.document, path) for path in (own.path, _TEMPLATE)]
    applications = []
    for filled, filled_patch in syntax.fill([template, patch], parameters):
        data = merge_patched(filled, _patch_in(filled_patch, manifest))
        metadata = merge_patched(data.get("metadata"), {"namespace": manifest.key.namespace})
        application = {"apiVersion": manifest.api_version, "kind": "Application"}
        application |= {"metadata": metadata, "spec": data.get("spec")}
        _check(application, templates[-1])
        applications.append(Document(application, manifest.document.file, FilledIn(templates)))
    return applications


def _patch_in(text: str, manifest: Manifest) -> Json:
    try:
        patch: Any = next((excerpt.value for excerpt in parse(TextFile("", text))), {})
    except PodsizeError:
        patch = None
    if not isinstance(patch, dict):
        holder = FieldRef(manifest.document, ("spec", "templatePatch"))
        raise holder.problem("templatePatch does not yield a mapping in valid YAML.")
    return patch


def _check(application: Json, template: FieldRef) -> None:
    """Argo CD refuses a name or destination that a missing parameter has left unfilled."""
    destination = [("spec", "destination", key) for key in ("namespace", "server", "name")]
    for path in (("metadata", "name"), *destination):
        text = str(dig(application, path, ""))
        if "{{" in text or "<no value>" in text:
            raise template.at(*path).problem(f"{shown(text)} lacks a parameter.")


class FilledIn(Provenance):
    """The position of a generated Application. Others are generated from the same text."""

    def __init__(self, templates: Sequence[FieldRef]) -> None:
        """The generator's own template, and then the set's."""
        self._templates = templates

    def feeds(self, path: Path) -> list[FieldLayer]:
        there = (each for each in reversed(self._templates) if each.value)
        return [FieldLayer(each.at(*path), is_template=True) for each in there]

    def source(self, path: Path) -> tuple[Document, Path]:
        having = (each for each in self._templates if path and each.at(*path).value is not None)
        holder = next(having, self._templates[-1]).at(*path)
        return holder.document, holder.path
