"""An overlay as a source, whether it is bare or Flux, Argo CD or a helmfile deploys it.

podsize's file of derived values is left out of one build and put into another. Their difference
gives each object the receipt that it would have if the values had been written into it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from podsize._engine.changes.layers import by_identity, differences, with_layer
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading, Writing
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Traceable, position_of
from podsize._model.objects.edits import Author
from podsize._model.objects.manifest import identify
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declarations.declared import DeclaredSource, assumption, left_out
from podsize._sources.kustomize.building.build import OverlayBuilder
from podsize._sources.kustomize.building.gaps import as_whole_loss
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.building.program import ANY_FILE
from podsize._sources.kustomize.transformers import (
    DERIVED,
    LISTED_IN,
    RESIZED,
    joined_keys,
    key_of,
    with_targets,
)
from podsize._sources.own_files import author_of
from podsize._system.programs import BuildError, UnavailableError
from podsize._yaml.source import TextFile

_OUTGROWN = (
    "Kustomize cannot build the overlay, as a workload that this file patches was removed, "
    "renamed or copied. podsize write mends it."
)


class OverlaySource(DeclaredSource):
    is_overlay = True

    def __init__(
        self,
        builder: OverlayBuilder,
        documents: Sequence[Document],
        uncounted: Sequence[Uncounted] = (),
        path: str | None = None,
    ) -> None:
        super().__init__(builder.mirror.declared_by.document, documents, uncounted, path)
        self.builder, self.mirror = builder, builder.mirror
        self.declared = documents
        """These are its objects without podsize's derived values."""
        self.mended: Mapping[str, str] = {}
        """If podsize's files fail the build, these are texts for them that would not."""

    @property
    def home(self) -> str:
        return self.mirror.top


Build = Callable[[Mapping[str, str]], OverlaySource]
"""It builds and finishes an overlay, with these texts in place of podsize's files."""


def own_files(builder: OverlayBuilder) -> dict[str, TextFile | None]:
    """Return podsize's files that the kustomization lists. One that was deleted is None."""
    paths = {name: f"{builder.mirror.top}/{name}" for name in LISTED_IN}
    listed = (name for name, path in paths.items() if path in builder.mirror.files)
    return {name: builder.sources.get(paths[name]) for name in listed}


def built_source(builder: OverlayBuilder, build: Build) -> OverlaySource:
    own, mended = own_files(builder), dict[str, str]()
    blank = {name: "" for name, file in own.items() if not file}

    def built_with(name: str, replaced: Mapping[str, str]) -> OverlaySource:
        try:
            return build(replaced)
        except BuildError as error:
            if not (file := own.get(name)) or not joined_keys(file.text):
                raise
            keys = {key_of(each.data) for each in builder.built({**replaced, name: ""})}
            for needs_target in (lambda key: key not in keys), (lambda key: True):
                with suppress(BuildError):
                    text = with_targets(name, file.text, needs_target)
                    source, mended[name] = build({**replaced, name: text}), text
                    return source
            raise error from None

    source = built_with(RESIZED, blank | ({DERIVED: ""} if DERIVED in own else {}))
    source.declared, source.mended = source.documents, mended
    if layer := own.get(DERIVED):
        try:
            layered = built_with(DERIVED, blank | mended).documents
            source.documents = _with_receipts(source.declared, layered, author_of(layer))
        except BuildError:  # The base has outgrown the layer, which `write` replaces.
            mended[DERIVED] = ""
    code, files = Writing.OUTDATED_PATCH, (file.name for n in mended if (file := own[n]))
    outgrown = (Finding(code.slug, code.severity, _OUTGROWN, file) for file in files)
    if not builder.gaps:  # The workload may be in the part that was left out.
        source.findings = [*source.findings, *outgrown]
    return source


def _with_receipts(
    declared: Sequence[Document], layered: Sequence[Document], author: Author
) -> list[Document]:
    """A generated object is podsize's own as a whole, so it needs no receipt."""
    final, documents = by_identity(each.data for each in layered), []
    for key, document in zip(by_identity(each.data for each in declared), declared, strict=True):
        data = final.get(key, document.data)
        if not identify(document, "").is_generated:
            data = with_layer(document.data, differences(document.data, data), author)
        documents.append(Document(data, document.file, position_of(document)))
    return documents


def bare_source(mirror: Mirror) -> OverlaySource:
    """Nothing else deploys it, so a fault is an error. What is not at hand is left out."""
    if mirror.own is None:
        raise mirror.faults[0]
    builder, options, file = OverlayBuilder(mirror), mirror.options, mirror.own.file

    def build(replaced: Mapping[str, str]) -> OverlaySource:
        objects, traces = builder.built(replaced), cache(lambda: builder.traced(replaced))
        documents = [Document(d.data, file, _TracedLater(traces, i)) for i, d in enumerate(objects)]
        return OverlaySource(builder, documents, (), mirror.folder)

    gaps = builder.gaps or [each for each in mirror.faults if isinstance(each, UnavailableError)]
    try:
        source = built_source(builder, build)
    except PodsizeError as error:
        if not gaps:
            raise
        source = OverlaySource(builder, [], (), mirror.folder)
        gaps = [as_whole_loss(gaps[0], error), *gaps[1:]]
    source.uncounted = [left_out(Document({}, file), gap, options) for gap in gaps]
    if mirror.leaves_folders:
        text = (
            "this overlay reads files outside its folder. It is built as Flux builds it, "
            f"and kustomize needs {ANY_FILE} for that."
        )
        note = assumption(Reading.SOURCE_ASSUMED, mirror.declared_by, text, ANY_FILE)
        source.findings = [*source.findings, note]
    return source


class _TracedLater(Traceable):
    """Tracing takes another build, and most runs ask for no position in a bare overlay."""

    def __init__(self, traces: Callable[[], list[tuple[Document, str]]], index: int) -> None:
        self._traces, self._index = traces, index

    def traced(self) -> Document:
        return self._traces()[self._index][0]
