"""The Applications that an ApplicationSet generates."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.values.keys import Path
from podsize._sources.argocd.clusters import Fleet, fleet_of
from podsize._sources.argocd.merging import merge_patched, strategically_patched, template_over
from podsize._sources.argocd.refusals import RefusedError, not_deployed
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.argocd.sets.generators import (
    MOST_APPLICATIONS,
    Generators,
    generator_names,
)
from podsize._sources.argocd.sets.templates import Syntax
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._sources.source import Deployed, RenderOptions, SourceRef
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile, first_value

_TEMPLATE = ("spec", "template")
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = re.compile(rf"(?=.{{1,253}}\Z){_LABEL}(\.{_LABEL})*")


def expand_application_set(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    fleet = fleet_of(manifest, surroundings)
    generated = GeneratedApplications(manifest.document, fleet, surroundings.options)
    return Expansion([Deployed(generated)])


class GeneratedApplications(SourceRef, frozen=True):
    application_set: Document
    fleet: Fleet
    options: RenderOptions

    def read(self) -> DeclaredSource:
        """A generator that podsize cannot evaluate hides no other. A refused one stops all."""
        manifest = identify(self.application_set, self.options.namespace)
        repositories, spec = Repositories(manifest, self.options), manifest.root()["spec"]
        count = len(spec["generators"].required().items())
        spec["template"].required().mapping()
        grow = partial(self.options.memory.growth.add, self.application_set.file)
        syntax = Syntax(grow, spec["goTemplate"].flag(), _missing_key(spec))
        spec.reporter.raise_errors()
        generators = Generators(syntax, repositories, self.fleet)
        documents: list[Document] = []
        errors: list[PodsizeError] = []
        for index in range(count):
            try:
                documents += _generated(manifest, index, syntax, generators)
            except PodsizeError as error:
                errors.append(error)
            if len(documents) > MOST_APPLICATIONS:
                raise PodsizeError(f"it passes the limit of {MOST_APPLICATIONS:,} Applications.")
        if not generators.is_exact:
            errors = list(map(_doubted, errors))
        if any(isinstance(error, RefusedError) for error in errors):
            documents = []
        documents, faults = _valid(documents)
        errors += faults if generators.is_exact else map(_doubted, faults)
        # The clusters that are not known are other environments, so they change no verdict here.
        gaps = [
            replace(left_out(self.application_set, gap, self.options), namespaces=())
            for gap in generators.gaps.values()
        ]
        source = DeclaredSource(self.application_set, documents, gaps)
        source.findings, source.deployed = repositories.findings, list(map(self._left_out, errors))
        return source

    def _left_out(self, error: PodsizeError) -> Deployed:
        """In the cluster and the namespace that the template names, where it spells them out."""
        given = dig(self.application_set.data, (*_TEMPLATE, "spec", "destination"))
        fields = given.items() if isinstance(given, dict) else ()
        fixed = {key: value for key, value in fields if "{{" not in str(value)}
        namespace = str(fixed.get("namespace") or "")
        ref = not_deployed(self.application_set, error, self.options, namespace)
        return Deployed(ref, self.fleet.cluster_of(fixed))


def _missing_key(spec: Field) -> str:
    options = [each.text().partition("=") for each in spec["goTemplateOptions"].items()]
    return next((value for key, _, value in options[::-1] if key == "missingkey"), "default")


def _doubted(error: PodsizeError) -> PodsizeError:
    """The real cluster may well have a label that podsize was not told of."""
    if not isinstance(error, RefusedError):
        return error
    cause = "Argo CD would refuse it with the clusters that podsize knows"
    way_out = f"{error.way_out} If a cluster lacks a label, add it under clusters in the policy."
    return UnavailableError(cause, way_out, error.detail)


def _generated(
    manifest: Manifest, index: int, syntax: Syntax, generators: Generators
) -> Iterator[Document]:
    spec = manifest.root()["spec"]
    generator, patch = spec["generators"].items()[index], spec["templatePatch"].text()
    if not (names := generator_names(generator)):
        generator.invalid("must name one generator, such as list, git or clusters.")
    generator.reporter.raise_errors()
    for name in names:
        own = generator[name]["template"]
        template = template_over(own.mapping(), spec["template"].mapping())
        parameters = generators.parameters(generator, name)
        templates = [FieldRef(manifest.document, path) for path in (own.path, _TEMPLATE)]
        for filled, filled_patch in syntax.fill([template, patch], parameters):
            data = strategically_patched(filled, _patch_in(filled_patch))
            metadata = merge_patched(data.get("metadata"), {"namespace": manifest.key.namespace})
            # No patch may change the project.
            body = merge_patched(data.get("spec"), {"project": dig(filled, ("spec", "project"))})
            application = {"apiVersion": manifest.api_version, "kind": "Application"}
            application |= {"metadata": metadata, "spec": body}
            yield Document(application, manifest.document.file, FilledIn(templates))


def _patch_in(text: str) -> Json:
    try:
        patch = first_value(TextFile("", text), {})
    except PodsizeError:
        patch = None
    if not isinstance(patch, dict):
        raise RefusedError("templatePatch does not yield a mapping in valid YAML")
    return patch


def _valid(applications: Sequence[Document]) -> tuple[list[Document], list[PodsizeError]]:
    """Part the Applications that Argo CD creates from its objections to the others."""
    names = [str(dig(each.data, ("metadata", "name"), "")) for each in applications]
    counts, kept, faults = Counter(names), [], dict[str, PodsizeError]()
    for name, each in zip(names, applications, strict=True):
        if fault := _fault_of(name, each.data, counts[name]):
            faults.setdefault(fault.detail, fault)
        else:
            kept.append(each)
    return kept, list(faults.values())


def _fault_of(name: str, application: Json, count: int) -> RefusedError | None:
    places = (("spec", "destination", key) for key in ("namespace", "server", "name"))
    for text in (name, *(str(dig(application, path, "")) for path in places)):
        if "{{" in text or "<no value>" in text:
            return RefusedError(f"{shown(text)} lacks a parameter", "Set it for every Application.")
    if not _NAME.fullmatch(name):
        way_out = "Use lower-case letters, digits, dots and dashes."
        return RefusedError(f"no Application can be named {shown(name)}", way_out)
    if count > 1:
        way_out = "Put a parameter that tells them apart in the name."
        return RefusedError(f"{count} of its Applications are named {shown(name)}", way_out)
    return None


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
