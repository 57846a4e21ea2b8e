"""A folder that Flux or Argo CD builds, which may hold podsize's own patches."""

import os
from collections.abc import Callable, Sequence

from podsize._engine.layers import by_identity, differences, with_layer
from podsize._model.objects.document import Document, Json, position_of
from podsize._model.objects.edits import Author
from podsize._model.objects.manifest import identify
from podsize._sources.declarations.declared import BuiltSource
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.kustomize.building import Build, build_mirror
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.overlay import DERIVED, RESIZED
from podsize._sources.kustomize.source import kustomizations_in
from podsize._sources.own_files import author_of, read_own_file
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions

_MAY_SIZE = ("components", "patches", "patchesStrategicMerge", "patchesJson6902")


def built_source(
    mirror: Mirror,
    patches: Sequence[FieldRef],
    settings: Json,
    options: RenderOptions,
    finish: Callable[[Build], BuiltSource],
) -> BuiltSource:
    """`settings` are those that the deployer adds, and `finish` does the rest of its work."""
    source = finish(build_mirror(mirror, patches, options.memory))
    top = os.path.realpath(mirror.folder)
    if layer := mirror.links.get(os.path.join(top, DERIVED)):
        mirror.links[os.path.join(top, DERIVED)] = os.devnull
        layered, source = source, finish(build_mirror(mirror, patches))
        author = author_of(read_own_file(layer))
        source.documents = _with_receipts(source.documents, layered.documents, author)
    source.built_from, source.options = mirror.parts, options
    source.extra = {field: settings[field] for field in _MAY_SIZE if field in settings}
    source.affixes = settings.get("namePrefix", ""), settings.get("nameSuffix", "")
    source.has_own_patches = bool(layer) or os.path.join(top, RESIZED) in mirror.links
    source.has_gaps = bool(mirror.gaps)
    if not mirror.gaps:
        files = (as_typed(os.path.realpath(file)) for file in kustomizations_in(mirror.folder))
        source.kustomization = next(files, None)
    return source


def _with_receipts(
    bare: Sequence[Document], layered: Sequence[Document], author: Author
) -> list[Document]:
    """As if the derived values had been written into the objects."""
    final, documents = by_identity(each.data for each in layered), []
    for key, document in zip(by_identity(each.data for each in bare), bare, strict=True):
        data = final.get(key, document.data)
        if not identify(document, "").is_generated:
            data = with_layer(document.data, differences(document.data, data), author)
        documents.append(Document(data, document.file, position_of(document)))
    return documents
