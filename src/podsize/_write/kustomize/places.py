"""Candidates in the manifests, patches and variables that an object is built from."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from podsize._engine.changes.layers import CONTAINER_LISTS, differences
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Document, Json, dig, item_name, named_path, position_of
from podsize._model.objects.edits import Draft, Edit
from podsize._model.objects.fields import Field
from podsize._model.values.keys import Path
from podsize._policy.receipts import restore
from podsize._sources.kustomize.origins import indexed
from podsize._sources.kustomize.overlay import OverlaySource
from podsize._sources.kustomize.transformers import key_of
from podsize._sources.provenance import FieldRef
from podsize._system.atomic_write import FileEdit
from podsize._write.candidates import Rank, Slot, Stack, best_first, feeds_of, stack_of
from podsize._write.edits.location import Location, located
from podsize._write.edits.protected import is_encrypted
from podsize._write.files import with_namespace_of
from podsize._write.kustomize.objects import BuiltObject
from podsize._write.kustomize.patches import can_patch, is_own, new_patches
from podsize._write.literals import literals
from podsize._write.wanted import Candidate
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.source import Place, TextFile


def places_for(
    source: OverlaySource, document: Document, edit: Edit, homes: Sequence[str]
) -> Iterator[Candidate]:
    """`homes` are the folders that the run writes, from the lowest base to the overlay's own.

    A base that nothing else uses today is still a base, so a patch comes before its files.
    """
    mirror, stack = source.mirror, stack_of(document, edit.path)
    own: list[Candidate] = []
    others: list[Candidate] = []
    for slot in best_first(stack.slots):
        if values := _values(slot, edit, stack):
            is_near = is_own(slot.place.source, mirror, homes) or not can_patch(mirror)
            (own if is_near else others).append(Candidate(values))
    yield from own
    if all(slot.held is ABSENT for slot in stack.slots):
        present, checkout = dig(document.data, edit.path), mirror.options.checkout
        for each in literals(source, checkout, present, edit.value, str(edit.path[-1])):
            if is_own(each.edits[0].source, mirror, homes):
                yield each
    yield from new_patches(document, edit, homes)
    yield from others


def without_dropped(source: OverlaySource, document: Document) -> Iterator[Candidate]:
    """Remove a container that is only a name in a patch.

    A patch names the containers before its own, and so brings back one that the base has dropped.
    """
    for path in _bare_containers(document.data, ()):
        for layer, _ in feeds_of(FieldRef(document, path)):
            place = located(layer.holder) if layer.is_patch else None
            if place and is_own(place.source, source.mirror, [source.mirror.top]):
                listed = place.moved_to(place.path[:-1])
                yield Candidate({listed: [each for each in listed.value if each != place.value]})


def _bare_containers(value: Any, path: Path) -> Iterator[Path]:
    for key, child in value.items() if isinstance(value, dict) else ():
        if key in CONTAINER_LISTS and isinstance(child, list):
            bare = (index for index, each in enumerate(child) if each == {"name": item_name(each)})
            yield from ((*path, key, index) for index in bare)
        yield from _bare_containers(child, (*path, key))


def _values(slot: Slot, edit: Edit, stack: Stack) -> dict[Location, Any]:
    """A patch's null takes away what a lower layer sets."""
    if slot.rank is Rank.NEVER and not is_encrypted(slot.place.source):
        return {}
    if edit.value is not None:
        return {slot.place: slot.spelt(edit.value)}
    if slot.held is not ABSENT and stack.holders == 1 and not slot.takes_text:
        return {slot.place: ABSENT}
    return {slot.place: None} if slot.is_patch else {}


def in_manifest(
    built: BuiltObject, data: Json | None, added: Sequence[Json]
) -> Iterator[Candidate]:
    """The object is written as in a plain file, but for the values that its patches set.

    Only the overlay's own manifest takes a receipt: in a patch it would outlive its base. A field
    that holds a variable takes none either, as undoing it would lose the variable.
    """
    document, mirror, homes = built.document, built.mirror, [built.mirror.top]

    def is_near(source: TextFile) -> bool:
        return is_own(source, mirror, homes) or not can_patch(mirror)

    layer = next((layer for layer, _ in feeds_of(FieldRef(document))), None)
    if layer is None or layer.is_patch or layer.holder.path:
        return
    manifest = layer.holder.document
    place, root = position_of(manifest), located(layer.holder)
    if not (isinstance(place, Place) and root and is_near(root.source)):
        return
    if manifest.data.get("kind") != document.data["kind"]:
        return
    if added and key_of(manifest.data).name != key_of(document.data).name:
        return  # The build would rename the new objects too.
    undone = restore(Field.quiet(manifest.data), keep_policy=False)[0]
    draft, values = Draft(manifest.data), dict[Location, Any]()
    for edit in differences(document.data, data or document.data):
        stack, path = stack_of(document, edit.path), named_path(document.data, edit.path)
        slot = next((each for each in stack.slots if each.held is not ABSENT), None)
        if slot is None or (slot.place.moved_to(root.path) == root and not slot.variables):
            if "${" in str(dig(manifest.data, path := indexed(manifest.data, path))):
                return
            _set(draft, path, edit.value, undone)
        elif is_near(slot.place.source) and not (slot.variables and can_patch(mirror)):
            values |= _values(slot, edit, stack)
        else:
            return
    new = [with_namespace_of(manifest, each) for each in added]
    rewrite = ObjectRewrite(place, data and draft.data, new, undone)
    yield Candidate(values, part=(_ManifestFile(root.file), _Rewrite(rewrite)))


def _set(draft: Draft, path: Path, value: Any, undone: Json) -> None:
    """A mapping that this empties becomes what it was before podsize wrote into it."""
    if value is not None:
        draft.set(path, value)
        return
    draft.remove(path)
    for parent in (path[:end] for end in range(len(path) - 1, 0, -1)):
        if dig(draft.data, parent) == {} and (was := dig(undone, parent, ABSENT)) != {}:
            if was is None:
                draft.set(parent, None)
            else:
                draft.remove(parent)


class _Rewrite(Struct, frozen=True, eq=False):
    rewrite: ObjectRewrite


class _ManifestFile(Struct, frozen=True):
    """The objects of one file are rewritten together, as they share its separators."""

    file: str

    def __call__(self, parts: Sequence[_Rewrite]) -> Candidate:
        places = {(p.rewrite.place.excerpt.start, p.rewrite.place.prefix): p for p in parts}
        rewrites = [places[place].rewrite for place in sorted(places)]
        return Candidate(edits=[FileEdit(rewrites[0].place.excerpt.source, splices_for(rewrites))])
