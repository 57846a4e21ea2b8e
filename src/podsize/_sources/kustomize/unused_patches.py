"""Patches with a size whose `target` selects nothing, which Kustomize passes over in silence."""

import os
from collections.abc import Iterable, Iterator

from podsize._model.errors import closest
from podsize._model.objects.document import Document, dig
from podsize._sources.declarations.secrecy import masks_of
from podsize._sources.kustomize.origins import KustomizePatch, is_for
from podsize._sources.kustomize.overlay import OverlaySource
from podsize._sources.kustomize.transformers import LISTED_IN
from podsize._sources.provenance import FieldRef
from podsize._sources.sizes import sizes_in
from podsize._sources.source import Source


def file_texts(source: Source) -> list[str] | None:
    """Return what an overlay's files hold, unless a part of it could not be built."""
    if not isinstance(source, OverlaySource) or source.uncounted:
        return None
    return [each.text for each in source.builder.sources.values()]


def patch_verdicts(source: Source) -> Iterator[tuple[FieldRef, str]]:
    """Yield each patch that has a target and a size, with what is wrong with it, if anything."""
    if not (isinstance(source, OverlaySource) and source.documents):
        return
    origins = source.builder.origins
    patches = [each for each in origins.patches if each.target and _has_size(each)]
    built = _names_by_kind(source.documents if patches else ())
    is_known = not (source.uncounted or source.builder.gaps or masks_of(source.declared_by))
    for patch in patches:
        is_idle = is_known and not _selects(patch, built) and not _is_spared(patch, source)
        if is_idle:
            # The build may have renamed or deleted the object after it was patched.
            written = (each for path in source.builder.sources for each in origins.manifests(path))
            of_patches = {each.document for each in origins.patches}
            others = (each for each in written if each not in of_patches)
            is_idle = not _selects(patch, _names_by_kind([*source.documents, *others]))
        yield FieldRef(patch.document), _fault(patch, source) if is_idle else ""


def _has_size(patch: KustomizePatch) -> bool:
    data = patch.document.data
    if not isinstance(data, list):
        return any(sizes_in(data))
    paths = (tuple(str(dig(each, ("path",))).split("/")) for each in data)
    return any(any(sizes_in(dig(e, ("value",)), p)) for e, p in zip(data, paths, strict=True))


def _is_spared(patch: KustomizePatch, source: OverlaySource) -> bool:
    """A component also serves overlays that have the object. podsize mends its own files."""
    file = os.path.realpath(patch.document.file or "")
    settings = source.mirror.settings
    components = (folder for folder in settings if settings[folder].get("kind") == "Component")
    return os.path.basename(file) in LISTED_IN or any(file.startswith(f"{f}/") for f in components)


def _names_by_kind(documents: Iterable[Document]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for data in (each.data for each in documents):
        if kind := dig(data, ("kind",)):
            names.setdefault(str(kind), set()).add(str(dig(data, ("metadata", "name"))))
    return names


def _selects(patch: KustomizePatch, names: dict[str, set[str]]) -> bool:
    return any(is_for(patch, kind, each) for kind, each in names.items())


def _fault(patch: KustomizePatch, source: OverlaySource) -> str:
    kind, name = (str(dig(patch.target, (field,)) or "*") for field in ("kind", "name"))
    built = _names_by_kind(d for d in source.documents if dig(d.data, ("spec", "template")))
    known = sorted(f"{each}/{own}" for each in built for own in built[each])
    near = closest(f"{kind}/{name}", known)
    advice = f"The overlay has {near}: correct" if near else "Correct"
    return (
        f"this patch reaches no container, as its target {kind}/{name} matches no object. "
        f"{advice} the target, or remove the patch."
    )
