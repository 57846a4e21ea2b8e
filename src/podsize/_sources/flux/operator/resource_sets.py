"""A ResourceSet, whose templates give objects once for each input."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.uncounted import not_counted
from podsize._model.values.keys import Key, Path
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.declarations.secrecy import Masking, mark_all, masks_of, twin_of
from podsize._sources.flux.data import may_hold_pods, require_known
from podsize._sources.flux.operator.inputs import Inputs, combined, providers_of
from podsize._sources.flux.operator.templates import as_template, filled_texts, input_named_by
from podsize._sources.flux.specs import ResourceSetSpec, spec_of, with_metadata
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._sources.source import Deployed, RenderOptions, SourceRef
from podsize._system.files import read_documents
from podsize._yaml.documents import added_by_aliases
from podsize._yaml.growth import size_of
from podsize._yaml.source import TextFile

_RECONCILE = ("metadata", "annotations", "fluxcd.controlplane.io/reconcile")


def expand(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    spec = spec_of(manifest, ResourceSetSpec)
    providers, unknown = providers_of(manifest, surroundings)
    deployed = [Deployed(ResourceSetRef(manifest.document, tuple(providers), surroundings.options))]
    if not unknown:
        return Expansion(deployed)
    cause = "its inputs come from a provider that is not static, or not in the input"
    way_out = "Plan the output of flux-operator build resourceset --inputs-from as another PATH."
    entry = not_counted(manifest, cause, way_out, detail=", ".join(unknown))
    has_others = providers or dig(manifest.data, ("spec", "inputs"))
    if has_others and spec.input_strategy.name == "Flatten":
        return Expansion(deployed, [replace(entry, is_partial=True)])
    return Expansion(uncounted=[entry])


class _FilledSource(DeclaredSource):
    is_templated = True


class ResourceSetRef(SourceRef, frozen=True):
    declared_by: Document
    providers: tuple[Document, ...]
    options: RenderOptions

    def read(self) -> DeclaredSource:
        own, used = self.declared_by, (self.declared_by, *self.providers)
        holds_secrets = any(map(masks_of, used))
        try:
            documents = self._documents()
        except PodsizeError as error:
            cause = PodsizeError("the message may quote a Secret.") if holds_secrets else error
            return DeclaredSource(own, [], [left_out(own, cause, self.options)])
        if holds_secrets:
            first, *others = map(twin_of, used)
            twins: list[Document] = []
            with suppress(PodsizeError):
                twins = ResourceSetRef(first, tuple(others), self.options)._documents()
            mark_all(documents, twins)
        known, uncounted = [], []
        for document in documents:
            try:
                require_known(document.data if may_hold_pods(document.data) else None)
                known.append(document)
            except PodsizeError as error:
                uncounted.append(left_out(document, error, self.options))
        return _FilledSource(own, known, uncounted)

    def _documents(self) -> list[Document]:
        """Of several objects with one name, the operator keeps the first."""
        manifest = identify(self.declared_by, self.options.namespace)
        spec, file = spec_of(manifest, ResourceSetSpec), self.declared_by.file
        used = self.declared_by, *self.providers
        every = combined(used, spec.input_strategy, self.options.namespace)
        if not every and not self.providers:
            every = [Inputs({}, {})]
        jobs = []
        for template in self._templates(spec):
            text = (
                template.value if isinstance(template.value, str) else as_template(template.value)
            )
            self.options.memory.growth.add(file, size_of(text) * len(every))
            jobs += [(template, text, inputs) for inputs in every]
        texts = filled_texts([(text, inputs.values) for _, text, inputs in jobs])
        found: dict[Key, Document] = {}
        for (template, _, inputs), text in zip(jobs, texts, strict=True):
            for data in self._objects_in(text, template):
                document = Document(
                    with_metadata(data, spec.common_metadata), file, _FilledFrom(template, inputs)
                )
                if dig(data, _RECONCILE) != "disabled":
                    found.setdefault(identify(document, "").key, document)
        return list(found.values())

    def _templates(self, spec: ResourceSetSpec) -> Iterator[FieldRef]:
        whole = FieldRef(self.declared_by, ("spec",))
        if spec.steps and (spec.resources or spec.resources_template):
            raise whole.problem("the operator refuses steps beside resources or resourcesTemplate.")
        places = [whole.at("steps", index) for index in range(len(spec.steps))] or [whole]
        for place, step in zip(places, spec.steps or (spec,), strict=True):
            yield from (place.at("resources", index) for index in range(len(step.resources)))
            if step.resources_template:
                yield place.at("resourcesTemplate")

    def _objects_in(self, text: str, template: FieldRef) -> list[Json]:
        try:
            documents = read_documents(TextFile("the result", text))
        except PodsizeError as error:
            raise template.problem(f"this template gives no valid objects: {error}") from None
        self.options.memory.growth.add(self.declared_by.file, added_by_aliases(documents))
        return [document.data for document in documents]


class _FilledFrom(Provenance, Masking):
    """A field that is one input leads to that input, and any other to the template."""

    def __init__(self, template: FieldRef, inputs: Inputs) -> None:
        self._template, self._inputs = template, inputs

    def _input(self, path: Path) -> FieldRef | None:
        named = input_named_by(self._template.at(*path).value)
        found = (
            held.at(*named[len(at) :])
            for at, held in self._inputs.holders.items()
            if named and named[: len(at)] == at
        )
        return next((each for each in found if each.value is not None), None)

    def source(self, path: Path) -> tuple[Document, Path]:
        is_text = isinstance(self._template.value, str)
        holder = self._template if is_text else self._input(path) or self._template.at(*path)
        return holder.document, holder.path

    def feeds(self, path: Path) -> list[FieldLayer]:
        if holder := self._input(path):
            return [FieldLayer(holder)]
        is_text = isinstance(self._template.value, str)
        return [] if is_text else [FieldLayer(self._template.at(*path), is_template=True)]
