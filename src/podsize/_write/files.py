"""Changes to plain manifests, spliced into their text."""

from collections.abc import Sequence

from podsize._engine.rendering import Change
from podsize._model.objects.document import Document, Json, position_of
from podsize._model.objects.edits import Edit, apply_edits
from podsize._system.atomic_write import FileEdit
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.source import Place, TextFile

_NAMESPACE = ("metadata", "namespace")


def manifest_edits(documents: Sequence[Document], changes: Sequence[Change]) -> list[FileEdit]:
    """`documents` are the changed objects as their files have them."""
    rewrites: dict[TextFile, list[ObjectRewrite]] = {}
    for written, change in zip(documents, changes, strict=True):
        place = position_of(written)
        if isinstance(place, Place) and change.is_real:
            data, declared, added = change.data, change.declared, list(change.added)
            if written is not change.manifest.document:
                data, declared = (each and like(written, each) for each in (data, declared))
                added = [like(written, each) for each in added]
            rewrite = ObjectRewrite(place, data, added, declared)
            rewrites.setdefault(place.excerpt.source, []).append(rewrite)
    return [FileEdit(file, splices_for(each)) for file, each in rewrites.items()]


def like(written: Document, data: Json) -> Json:
    """With a namespace only if the file has one."""
    own = written.data.get("metadata") or {}
    if own.get("namespace"):
        return data
    if "namespace" in own:
        return data | {"metadata": data["metadata"] | {"namespace": own["namespace"]}}
    return apply_edits(data, [Edit(_NAMESPACE, None)])
