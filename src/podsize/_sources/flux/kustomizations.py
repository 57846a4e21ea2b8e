"""A Flux Kustomization: a folder, built with the object's own settings and variables."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Json, position_of
from podsize._model.objects.manifest import Manifest, identify
from podsize._sources.declarations.declared import DeclaredSource, assumption, left_out
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.declarations.secrecy import Masking, is_from_secret, mark_all, twin_of
from podsize._sources.flux.applying import is_only_created, is_skipped
from podsize._sources.flux.data import may_hold_pods, require_known
from podsize._sources.flux.sources import Sources
from podsize._sources.flux.specs import (
    KustomizationSpec,
    patch_settings,
    spec_of,
    with_metadata,
)
from podsize._sources.flux.trees import Tree
from podsize._sources.flux.variables import Substitution, UnsetError, Variables, variables_of
from podsize._sources.kustomize.building.build import OverlayBuilder
from podsize._sources.kustomize.building.gaps import as_whole_loss
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.building.walk import mirror_of
from podsize._sources.kustomize.origins import without_origin
from podsize._sources.kustomize.overlay import OverlaySource, built_source
from podsize._sources.provenance import CopyOf, FieldRef
from podsize._sources.source import Deployed, RenderOptions, SourceRef, StandIn

_CHECKED_WHEN_EXPANDED = ("HelmRelease", "Kustomization")
_CHANGING = ("patches", "patchesStrategicMerge", "patchesJson6902", "images", "commonMetadata")
"""These fields of the spec put their values into the built objects."""


def expand(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    options, sources = surroundings.options, Sources(manifest, surroundings)
    try:
        spec = spec_of(manifest, KustomizationSpec)
        require_known({"targetNamespace": spec.target_namespace})
        tree = sources.tree(sources.key_of(spec.source_ref), spec.path)
    except PodsizeError as error:
        return Expansion(uncounted=[left_out(manifest.document, error, options)])
    variables = variables_of(spec.post_build, manifest, surroundings)
    ref = KustomizationRef(manifest.document, tree, variables, options)
    return Expansion([Deployed(ref, spec.cluster)], findings=sources.findings)


class KustomizationRef(SourceRef, frozen=True):
    declared_by: Document
    tree: Tree
    variables: Variables | None
    options: RenderOptions

    def read(self) -> DeclaredSource:
        source = self._built()
        if any(is_from_secret(self.declared_by, ("spec", field)) for field in _CHANGING):
            twin = replace(self, declared_by=twin_of(self.declared_by, _CHANGING))
            source.documents = list(map(_markable, source.documents))
            mark_all(source.documents, twin._built().documents)
        return source

    def _built(self) -> DeclaredSource:
        spec = self._spec()
        gaps: list[PodsizeError] = []
        try:
            with self._mirror(spec) as mirror:
                builder, gaps = OverlayBuilder(mirror, renders_charts=False), mirror.gaps
                return built_source(builder, lambda texts: self._finished(builder, texts, spec))
        except UnsetError as error:
            return self._refused(error, spec)
        except PodsizeError as error:
            cause = as_whole_loss(gaps[0], error) if gaps else error
            entry = left_out(self.declared_by, cause, self.options, spec.target_namespace)
            return DeclaredSource(self.declared_by, [], [entry])

    def _refused(self, error: UnsetError, spec: KustomizationSpec) -> DeclaredSource:
        """It is an error only if the input shows that the installed Flux refuses it."""
        entry = left_out(self.declared_by, error, self.options, spec.target_namespace)
        source = DeclaredSource(
            self.declared_by, [], [replace(entry, is_reported=error.is_certain)]
        )
        if error.is_certain:
            text = f"{entry.subject}: {entry.reason}. {entry.way_out}"
            source.findings = [
                assumption(Reading.OPERATOR_REFUSES, error.place, text, entry.subject)
            ]
        return source

    def inputs(self) -> frozenset[str]:
        return self.parts() | self.tree.rule_files(self.parts())

    def parts(self) -> frozenset[str]:
        with suppress(PodsizeError), self._mirror(self._spec()) as mirror:
            return mirror.inputs
        return frozenset()

    def stand_in(self) -> StandIn | None:
        with suppress(PodsizeError), self._mirror(self._spec()) as mirror:
            return StandIn(self, self.declared_by, mirror.extra, is_plain=mirror.is_plain)
        return None

    def _spec(self) -> KustomizationSpec:
        return spec_of(identify(self.declared_by, self.options.namespace), KustomizationSpec)

    @contextmanager
    def _mirror(self, spec: KustomizationSpec) -> Iterator[Mirror]:
        def walk() -> Mirror:
            folder, options = repository.path(spec.path), replace(self.options, checkout=checkout)
            place, patches = (FieldRef(self.declared_by, ("spec", f)) for f in ("path", "patches"))
            is_ignored = self.tree.ignoring(repository.root, checkout)
            settings = _settings(spec, folder, options)
            return mirror_of(folder, options, place, settings, patches, is_ignored)

        with self.tree.opened(self.options.checkout) as (repository, checkout):
            # A tree of copies lies in another folder each time.
            yield self.options.memory.once(
                (Mirror, self.declared_by, self.tree, self.options, repository), walk
            )

    def _finished(
        self, builder: OverlayBuilder, replaced: Mapping[str, str], spec: KustomizationSpec
    ) -> OverlaySource:
        options, namespace = self.options, spec.target_namespace
        uncounted = [left_out(self.declared_by, gap, options, namespace) for gap in builder.gaps]
        substitution = Substitution(self.variables) if self.variables else None
        documents, notes = list[Document](), list[Finding]()
        for document, text in builder.traced(replaced):
            try:
                filled = substitution.applied(document, text) if substitution else document
                without_origin(filled.data)
                if may_hold_pods(filled.data) and filled.data["kind"] not in _CHECKED_WHEN_EXPANDED:
                    require_known(filled.data)
            except UnsetError:
                raise
            except PodsizeError as error:
                uncounted.append(left_out(document, error, options, namespace))
                continue
            data = with_metadata(filled.data, spec.common_metadata)
            applied = Document(data, filled.file, position_of(filled))
            notes += _notes_on(applied)
            if not is_skipped(data):
                documents.append(applied)
        source = OverlaySource(builder, documents, uncounted)
        source.findings = [*(substitution.findings if substitution else ()), *notes]
        return source


def _notes_on(document: Document) -> Iterator[Finding]:
    if "spec" not in document.data or not may_hold_pods(document.data):
        return
    key, place = identify(document, "").key, FieldRef(document)
    if is_skipped(document.data):
        text = f"{key} is marked for Flux to skip, so it is not planned."
        yield assumption(Reading.SOURCE_ASSUMED, place, text, "skipped")
    elif is_only_created(document.data) and place.at("spec", "template").value:
        text = f"{key} is planned as Flux creates it. Flux never changes it once it exists."
        yield assumption(Reading.SOURCE_ASSUMED, place, text, "only created")


class _Patched(CopyOf, Masking):
    """This is the position of an object that a patch may have given a Secret's value."""


def _markable(document: Document) -> Document:
    if isinstance(position_of(document), Masking):
        return document
    return Document(document.data, document.file, _Patched(document))


def _settings(spec: KustomizationSpec, folder: str, options: RenderOptions) -> Json:
    def is_missing(name: str) -> bool:
        path = os.path.join(folder, name)
        return options.checkout.holds(path) and not options.checkout.is_folder(path)

    ignores = spec.ignore_missing_components
    components = [name for name in spec.components if not (ignores and is_missing(name))]
    settings = {
        "namespace": spec.target_namespace,
        "namePrefix": spec.name_prefix,
        "nameSuffix": spec.name_suffix,
        "components": components,
    }
    return {field: value for field, value in settings.items() if value} | patch_settings(spec)
