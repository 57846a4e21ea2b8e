"""Candidates that put a value into a patch which only one overlay, or one deployer, reads.

An ordinary file under `patches` comes first. It runs before the overlay's replacements, counts and
transformers, and before a deployer's patches. Where one of those has the last word, the patch goes
into podsize's transformer, or into the deployer's own list.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from podsize._engine.changes.layers import CONTAINER_LISTS
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, item_name
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.values.keys import Key
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.building.walk import without_deployer
from podsize._sources.kustomize.kustomization import field_in
from podsize._sources.kustomize.transformers import (
    DERIVED,
    GENERATED,
    RESIZED,
    patch_text,
    targeted,
    transformers_in,
)
from podsize._sources.own_files import MARK
from podsize._sources.provenance import FieldRef
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import Checkout, is_within, root_of
from podsize._write.candidates import feeds_of
from podsize._write.edits.generated import sign_of_generation
from podsize._write.edits.location import Location, located
from podsize._write.edits.own_files import own_file_edits
from podsize._write.kustomize.conventions import Convention, convention_of, style_of
from podsize._write.kustomize.objects import Addressing, BuiltObject, PatchForm, built_from
from podsize._write.wanted import Candidate, Composer
from podsize._yaml.dumping import dump_documents
from podsize._yaml.editing.layout import Splice, newline_near
from podsize._yaml.source import TextFile

_HEAD, _NAMES = ("apiVersion", "kind"), ("name", "namespace")
_MOST_NEW_FILES = 8
"""More patches than this share one file, which Kustomize applies far faster."""
_RESIZED_HEADER = f"{MARK}: the sizes that you asked for. You may change the values.\n"


def new_patches(document: Document, edit: Edit, homes: Sequence[str] = ()) -> Iterator[Candidate]:
    """There are none unless Kustomize built the object.

    `homes` may name bases that the run writes too, and that may be asked the same.
    """
    if not (origin := built_from(document)):
        return
    mirror, built = origin.mirror, BuiltObject(document, origin.mirror)
    homes, forms = list(dict.fromkeys([*homes, mirror.top])), list(built.forms([edit]))

    def offers(composer: Composer, forms: Iterable[PatchForm]) -> Iterator[Candidate]:
        return (Candidate(part=(composer, _PatchPart(built, edit, form))) for form in forms)

    for place in _open_places(FieldRef(document), only_patches=True):
        if is_own(place.source, mirror, homes):
            alike = [form for form in forms if form.merges == isinstance(place.value, dict)]
            yield from offers(_ExistingPatch(place), alike[:1])
    for folder in homes if can_patch(mirror) else ():
        home = _Home(folder, mirror)
        own = list(built.forms([edit], has_target=home.convention(built).has_target))
        # An overlay's later settings undo every form of a patch alike.
        tries_all = folder == mirror.top and built.may_be_confused
        yield from offers(_PatchFiles(home), own if tries_all else own[:1])
    targeting = list(built.forms([edit], has_target=True))[: None if built.may_be_confused else 1]
    if can_patch(mirror):
        yield from offers(_Transformers(_Home(mirror.top, mirror)), targeting)
    for place in _open_places(mirror.patch_list) if mirror.patch_list else ():
        yield from offers(_DeployersPatches(place), targeting)


def _open_places(field: FieldRef, *, only_patches: bool = False) -> Iterator[Location]:
    """These go into the field, and into no other object's. The last to apply comes first."""
    for layer, _ in reversed(list(feeds_of(field))):
        is_open = layer.takes_more and (layer.is_patch or not only_patches)
        if is_open and (place := located(layer.holder)):
            yield place


def can_patch(mirror: Mirror) -> bool:
    """A part that podsize left out of the build might undo a patch."""
    return mirror.own is not None and not mirror.gaps


def is_own(source: TextFile, mirror: Mirror, homes: Sequence[str]) -> bool:
    """Whether people keep the overlay's values in a file, or its deployer's, and not a base's."""
    file = mirror.options.checkout.real(source.name)
    if not any(is_within(file, home) for home in homes):
        return file not in without_deployer(mirror).inputs
    is_in_submodule = root_of(file) not in map(root_of, homes)
    is_recomputed = os.path.basename(file) in (DERIVED, GENERATED)
    return not (is_in_submodule or is_recomputed or sign_of_generation(source))


def list_in(kustomization: Document, field: str) -> Location:
    place = located(field_in(FieldRef(kustomization), field))
    assert place is not None
    return place


def resources_of(document: Document) -> Location | None:
    """Return the `resources` of the overlay that built an object, if that can take an entry."""
    mirror = origin.mirror if (origin := built_from(document)) else None
    return list_in(mirror.own, "resources") if mirror and mirror.own and can_patch(mirror) else None


def own_file(path: str, checkout: Checkout) -> TextFile | None:
    """Raise if the user has a file of the name that podsize needs."""
    old = checkout.read(path) if checkout.is_file(path) else None
    if old and old.text.strip() and MARK not in old.text:
        raise PodsizeError(f"{path}: podsize needs this name for its own file. Rename yours.")
    return old


class _PatchPart(Struct, frozen=True, eq=False):
    built: BuiltObject
    edit: Edit
    form: PatchForm


class _Gathered(NamedTuple):
    """These are all edits of one object that take one form."""

    built: BuiltObject
    edits: list[Edit]
    form: PatchForm

    @property
    def key(self) -> Key:
        """Only a target can tell the copies of one manifest apart."""
        is_plain = self.form.addressing is Addressing.BY_NAME or not self.built.may_be_confused
        return self.built.first_key if is_plain else self.built.key_in_overlay

    def patch(self, key: Key) -> Json | list[Json]:
        old = self.built.data
        return self.built.patch(key, old, apply_edits(old, self.edits), self.form)


def _gathered(parts: Sequence[_PatchPart]) -> list[_Gathered]:
    """Several environments may ask the same of one object."""
    found: dict[tuple[Key, Key, PatchForm], _Gathered] = {}
    for each in parts:
        built, form = each.built, each.form
        name = built.first_key if form.addressing is Addressing.BY_NAME else built.key
        own = found.setdefault((built.first_key, name, form), _Gathered(built, [], form))
        own.edits.append(each.edit)
    return sorted(found.values(), key=lambda each: each.built.key)


class _Home:
    """This folder's kustomization gains a file. Two are equal whichever build reads them."""

    def __init__(self, folder: str, mirror: Mirror) -> None:
        self.folder, self.kustomization = folder, mirror.kustomizations[folder]
        self._mirror, self.checkout = mirror, mirror.options.checkout

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Home) and self.folder == other.folder

    def __hash__(self) -> int:
        return hash(self.folder)

    def convention(self, built: BuiltObject) -> Convention:
        """Where no patch is an example, a new one is indented like the object's manifest."""
        arguments = self.folder, built.key.kind, self.checkout
        memory = self._mirror.options.memory
        found = memory.once((Convention, *arguments), lambda: convention_of(*arguments))
        return found or Convention(style=style_of(built.manifest))

    def path(self, name: str) -> str:
        return as_typed(os.path.join(self.folder, name))

    def with_line_ends(self, text: str) -> str:
        return text.replace("\n", newline_near(list_in(self.kustomization, "").source.text))

    def can_take(self, name: str, text: str) -> bool:
        """A write that was interrupted may have left the very file, not yet listed."""
        path, checkout = self.path(name), self.checkout
        if os.path.normpath(os.path.join(self.folder, name)) in self._mirror.files:
            return False
        return checkout.read(path).text == text if checkout.is_file(path) else True


class _ExistingPatch(Struct, frozen=True):
    place: Location

    def __call__(self, parts: Sequence[_PatchPart]) -> Candidate:
        value = self.place.value
        for each in _gathered(parts):
            patch = each.patch(each.built.key)
            if isinstance(patch, list):
                value = [*value, *patch]
            else:
                patch["metadata"] = {k: v for k, v in patch["metadata"].items() if k not in _NAMES}
                value = _merged(value, {k: v for k, v in patch.items() if k not in _HEAD and v})
        return Candidate({self.place: value})


def _merged(old: Any, new: Any, key: str = "") -> Any:
    """A container that the patch lacks comes last, as it does in the build."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {each: _merged(old.get(each), value, each) for each, value in new.items()}
    if key in CONTAINER_LISTS and isinstance(old, list) and isinstance(new, list):
        first, second = ({item_name(item): item for item in items} for items in (old, new))
        return list(_merged(first, second).values())
    return new


class _PatchFiles(Struct, frozen=True):
    home: _Home

    def __call__(self, parts: Sequence[_PatchPart]) -> Candidate:
        home, gathered = self.home, _gathered(parts)
        named = [each for each in gathered if each.form.addressing is Addressing.BY_NAME]
        together = named if len(named) > _MOST_NEW_FILES else []
        groups = [[each] for each in gathered if not (together and each in named)]
        edits: dict[str, list[FileEdit]] = {}
        listed = []
        for group in filter(None, (together, *groups)):
            (built, _, form), key = group[0], group[0].key
            convention = home.convention(built)
            text = home.with_line_ends(convention.text([each.patch(each.key) for each in group]))
            names = convention.names(key.kind, key.name if len(group) == 1 else "workloads")
            name = next(each for each in names if each not in edits and home.can_take(each, text))
            is_there = home.checkout.is_file(path := home.path(name))
            edits[name] = [] if is_there else own_file_edits(path, None, text)
            entry: Json = {"path": name}
            if form.addressing is not Addressing.BY_NAME:
                entry["target"] = built.target(key, form)
            listed.append((list_in(home.kustomization, "patches"), entry))
        return Candidate(listed=listed, edits=[edit for own in edits.values() for edit in own])


class _Transformers(Struct, frozen=True):
    """They see the final names, and nothing else in the overlay undoes them."""

    home: _Home

    def __call__(self, parts: Sequence[_PatchPart]) -> Candidate:
        old = own_file(path := self.home.path(RESIZED), self.home.checkout)
        present, text = transformers_in(old.text, path) if old else [], ""
        for each in _gathered(parts):
            key = each.built.key
            new = targeted(RESIZED, key, each.patch(key), each.built.target(key, each.form))
            if not any(other | {"metadata": new["metadata"]} == new for other in present):
                is_taken = any(other.get("metadata") == new["metadata"] for other in present)
                new["metadata"]["name"] += f".{len(present)}" * is_taken
                text += ("---\n" if present else _RESIZED_HEADER) + dump_documents([new])
                present.append(new)
        start = old.text if old else ""
        text = self.home.with_line_ends("\n" * bool(start[-1:].strip()) + text)
        # It is only added to, so that other values can change in it meanwhile.
        splice = Splice(len(start), len(start), text)
        edits = [FileEdit(old or TextFile(path, ""), [splice], creates=old is None)]
        place = list_in(self.home.kustomization, "transformers")
        entries = place.value if isinstance(place.value, list) else []
        if DERIVED not in entries or RESIZED in entries:
            return Candidate(listed=[(place, RESIZED)], edits=edits)
        index = entries.index(DERIVED)  # What a policy derives builds on these sizes.
        return Candidate({place: [*entries[:index], RESIZED, *entries[index:]]}, edits=edits)


class _DeployersPatches(Struct, frozen=True):
    place: Location

    def __call__(self, parts: Sequence[_PatchPart]) -> Candidate:
        listed = []
        for each in _gathered(parts):
            target, patch = each.built.target(each.key, each.form), each.patch(each.key)
            listed.append((self.place, {"target": target, "patch": patch_text(patch)}))
        return Candidate(listed=listed)
