"""Where in an overlay's manifests and patches a field is set, and the text that sets it anew."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig, position_of
from podsize._model.objects.edits import Draft, Edit
from podsize._model.values.keys import Key, Path
from podsize._sources.kustomize.origins import BuiltFrom
from podsize._sources.provenance import Embedded
from podsize._system.atomic_write import FileEdit
from podsize._yaml.editing.block_scalars import splices_in_text
from podsize._yaml.editing.layout import Splice
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.editing.splicing import ABSENT, Splicer
from podsize._yaml.source import Place, TextFile


class Assignment(NamedTuple):
    """One edit of a built object, as an edit of what it is built from."""

    key: Key
    edit: Edit
    document: Document
    path: Path
    """Empty, with no value, for the document's removal."""
    value: Any
    """ABSENT removes the field. None is a patch's null, which removes it from the object."""


def file_of(document: Document) -> TextFile | None:
    """None for a patch in the text of a text, which is not edited."""
    position = position_of(document)
    if isinstance(position, Embedded):
        position = position_of(position.outer.document)
    return position.excerpt.source if isinstance(position, Place) else None


def assignment_for(
    key: Key, edit: Edit, origin: BuiltFrom, is_editable: Callable[[Document], bool]
) -> Assignment | None:
    """Where the value is set, or else beside its nearest relative that the overlay sets."""
    places = [place for place in origin.places(edit.path) if is_editable(place[0])]
    setting = [
        (document, path) for document, path in places if dig(document.data, path) is not None
    ]
    if edit.value is None:
        if not setting:
            return None
        document, path = setting[0]
        below = (each for each in origin.places(edit.path) if each[0] is not document)
        is_set_below = any(dig(each.data, at) is not None for each, at in below)
        is_merged = isinstance(document.data, dict) and document is not origin.manifest
        return Assignment(key, edit, document, path, None if is_merged and is_set_below else ABSENT)
    places = [(document, path) for document, path in places if _can_hold(document.data, path)]
    place = max(places, key=lambda each: -_missing_steps(each[0].data, each[1]), default=None)
    return Assignment(key, edit, *place, edit.value) if place else None


def _missing_steps(data: Any, path: Path) -> int:
    return sum(dig(data, path[: end + 1]) is None for end in range(len(path)))


def _can_hold(data: Any, path: Path) -> bool:
    """Mappings can be added on the way, but no item of a list."""
    known = len(path) - _missing_steps(data, path)
    is_open = known == len(path) or isinstance(dig(data, path[:known]), dict)
    return is_open and all(isinstance(step, str) for step in path[known:])


def file_edits(
    assignments: Sequence[Assignment], wanted: dict[Key, Json | None]
) -> tuple[list[FileEdit], list[Assignment]]:
    """The edits, and the assignments that cannot be spliced, such as one through an anchor."""
    groups: dict[Any, list[Assignment]] = {}
    for each in assignments:
        position = position_of(each.document)
        groups.setdefault(
            position.outer if isinstance(position, Embedded) else position, []
        ).append(each)
    files: dict[str, FileEdit] = {}
    failed: list[Assignment] = []
    for group in groups.values():
        source = file_of(group[0].document)
        assert source is not None
        try:
            splices = _splices(group, wanted)
        except PodsizeError:
            failed += group
        else:
            edit = files.setdefault(os.path.realpath(source.name), FileEdit(source, []))
            edit.splices.extend(splices)
    return [FileEdit(e.source, _in_order(e.splices)) for e in files.values() if e.splices], failed


def _in_order(splices: list[Splice]) -> list[Splice]:
    ordered: list[Splice] = []
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        # Two removed documents may both claim the separator between them.
        done = ordered[-1].end if ordered else 0
        ordered.append(Splice(max(start, done), max(end, done), text))
    return ordered


def _splices(group: list[Assignment], wanted: dict[Key, Json | None]) -> list[Splice]:
    """For one document of a file, or for the patches in one text field."""
    splices: list[Splice] = []
    for document in dict.fromkeys(each.document for each in group):
        position = position_of(document)
        place = position.inner if isinstance(position, Embedded) else position
        assert isinstance(place, Place)
        own = [each for each in group if each.document is document]
        splices += _revised(place, document.data, _assigned(document.data, own, wanted))
    if not isinstance(position, Embedded):
        return splices
    outer = position_of(position.outer.document)
    assert isinstance(outer, Place)
    return splices_in_text(outer, position.outer.path, _in_order(splices))


def _revised(place: Place, old: Any, new: Any) -> list[Splice]:
    if isinstance(old, dict):
        return splices_for([ObjectRewrite(place, new, (), old)])
    splicer = Splicer(place.excerpt)
    splicer.edit_list(place.excerpt.root, old, new, old)
    return splicer.splices


def _assigned(data: Any, assignments: list[Assignment], wanted: dict[Key, Json | None]) -> Any:
    draft = Draft({"": data})
    for each in assignments:
        if each.value is ABSENT:
            draft.remove(("", *each.path))
        else:
            draft.set(("", *each.path), each.value)
    for each in assignments:
        for path, built in _parents(each) if each.value is ABSENT else ():
            if dig(draft.data, path) == {} and dig(wanted[each.key], built) is None:
                draft.remove(path)
    return draft.data.get("")


def _parents(each: Assignment) -> Iterator[tuple[Path, Path]]:
    for steps in range(1, min(len(each.path), len(each.edit.path))):
        yield ("", *each.path[:-steps]), each.edit.path[:-steps]
