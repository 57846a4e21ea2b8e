"""Editing the manifests and patches that an overlay has to itself.

Kustomize does not say which patch set a field, so each place is a guess that a trial build has to
confirm. An edit that does not arrive, or that reaches another object too, is left to a patch of
podsize's.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._engine.layers import differences
from podsize._engine.patches import canonical
from podsize._model.objects.document import Document, Json, position_of
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.values.keys import Key
from podsize._sources.kustomize.origins import BuiltFrom
from podsize._sources.own_files import MARK
from podsize._system.atomic_write import FileEdit
from podsize._system.programs import BuildError
from podsize._write.kustomize.assignments import (
    Assignment,
    assignment_for,
    file_edits,
    file_of,
)
from podsize._write.kustomize.sharing import OtherOverlays
from podsize._write.kustomize.trials import Overlay
from podsize._yaml.editing.splicing import ABSENT

_MOST_TRIALS = 4
_REMOVAL = Edit((), None)


class Wish(NamedTuple):
    """What is to change in one object."""

    data: Json | None
    """The object as it would be written into a plain file. None removes it."""
    whole: Sequence[Edit]
    """All edits, with the receipt that undoes the policy's. They are made together or not."""
    asked: Sequence[Edit]
    """Failing that, the user's own, each by itself."""


class Placed(NamedTuple):
    files: list[FileEdit]
    edits: dict[Key, list[Edit]]
    whole: set[Key]
    """The objects that need nothing more."""
    plain: dict[Key, Json]
    """The build after the edits, without podsize's files."""


def place_edits(
    overlay: Overlay,
    other_overlays: OtherOverlays,
    plain: dict[Key, Json],
    wishes: Mapping[Key, Wish],
) -> Placed:
    """`plain` is the build without podsize's files."""
    if not wishes:
        return Placed([], {}, set(), plain)
    places = _Places(overlay, other_overlays)
    whole = {key: found for key, wish in wishes.items() if (found := places.of_whole(key, wish))}
    asked = {key: places.of_each(key, wish.asked) for key, wish in wishes.items()}
    for _ in range(_MOST_TRIALS):
        assignments = [each for key in wishes for each in whole.get(key) or asked[key]]
        if not assignments:
            break
        edits: dict[Key, list[Edit]] = {}
        for each in assignments:
            edits.setdefault(each.key, []).append(each.edit)
        files, failed = file_edits(assignments, {key: wish.data for key, wish in wishes.items()})
        if not failed:
            try:
                built = {each.key: data for each, data in overlay.trial({}, files).items()}
            except BuildError:
                break
            strays = {key: _strays(plain, built, key, edits.get(key, [])) for key in plain | built}
            if not any(strays.values()):
                return Placed(files, edits, set(whole), built)
            failed = list(places.to_blame(assignments, strays)) or assignments
        for each in failed:
            whole.pop(each.key, None)
            asked[each.key] = [other for other in asked[each.key] if other != each]
    return Placed([], {}, set(), plain)


def _strays(
    plain: Mapping[Key, Json], built: Mapping[Key, Json], key: Key, edits: list[Edit]
) -> list[Edit]:
    """How an object came out other than its edits say."""
    expected = None if key not in plain or _REMOVAL in edits else apply_edits(plain[key], edits)
    if expected == built.get(key):
        return []
    old, new = canonical(expected), canonical(built.get(key))
    return [] if old == new else (old and new and list(differences(old, new))) or [_REMOVAL]


class _Places:
    def __init__(self, overlay: Overlay, other_overlays: OtherOverlays) -> None:
        self._other_overlays = other_overlays
        positions = ((each.key, position_of(built)) for each, built in overlay.traced.items())
        self._origins = {key: each for key, each in positions if isinstance(each, BuiltFrom)}
        self._editable: dict[Document, bool] = {}

    def _is_editable(self, document: Document) -> bool:
        if document not in self._editable:
            source = file_of(document)
            is_users = source and not source.text.startswith(MARK)
            self._editable[document] = bool(
                source and is_users and self._other_overlays.is_editable(source)
            )
        return self._editable[document]

    def of_each(self, key: Key, edits: Sequence[Edit]) -> list[Assignment]:
        origin = self._origins.get(key)
        found = (origin and assignment_for(key, edit, origin, self._is_editable) for edit in edits)
        return [each for each in found if each]

    def of_whole(self, key: Key, wish: Wish) -> list[Assignment]:
        """Only for the overlay's own manifest: a receipt in a patch would outlive its base."""
        manifest = self._origins[key].manifest if key in self._origins else None
        if manifest is None or not self._is_editable(manifest):
            return []
        if wish.data is None:
            return [Assignment(key, _REMOVAL, manifest, (), ABSENT)]
        found = self.of_each(key, wish.whole)
        return found if len(found) == len(wish.whole) else []

    def to_blame(
        self, assignments: list[Assignment], strays: Mapping[Key, list[Edit]]
    ) -> Iterator[Assignment]:
        """Those at a stray field of their own object, and those that reached another object."""
        reached: dict[Document, list[tuple[Key, Edit]]] = {}
        for key, edits in strays.items():
            for document in self._origins[key].documents if edits and key in self._origins else ():
                reached.setdefault(document, []).extend((key, edit) for edit in edits)
        for each in assignments:
            for key, stray in reached.get(each.document, ()):
                steps = None if key == each.key else -2
                if not stray.path or stray.path[steps:] == each.edit.path[steps:]:
                    yield each
                    break
