"""Built sources keep decisions in two layers: what the user asked for, and what a policy derives.

The second is recomputed from a build without it, so it needs no receipt on disk.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from podsize._engine.changes.rendering import Change
from podsize._model.objects.difference import Difference, Pairs, by_position, compare, or_null
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import Author, Edit, apply_edits
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import group_of, identify
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import PLACEMENT_FIELDS
from podsize._model.values.keys import Key, Path
from podsize._policy.receipts import RECEIPT_PATH, restore, rewrite

CONTAINER_LISTS = ("containers", "initContainers")


class Identity(NamedTuple):
    """This tells an object from the others in every build of one source."""

    key: Key
    occurrence: int


def by_identity(objects: Iterable[Json]) -> dict[Identity, Json]:
    seen: Counter[Key] = Counter()
    found = {}
    for data in objects:
        key = identify(Document(data), "").key
        found[Identity(key, seen[key])] = data
        seen[key] += 1
    return found


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[Edit]:
    """The edits of single values that turn `old` into `new`. Null and `{}` count as absent."""
    is_custom = "." in group_of(str(dig(old, ("apiVersion",))))
    if difference := compare(old, new, _custom_pairs if is_custom else _pairs, path):
        yield from _edits(difference)


def _edits(difference: Difference) -> Iterator[Edit]:
    old, new = or_null(difference.old), or_null(difference.new)
    if difference.parts:
        for part in difference.parts.values():
            yield from _edits(part)
    elif isinstance(old, dict | None) and isinstance(new, dict | None):
        yield from differences(old or {}, new or {}, difference.path)
    else:
        yield Edit(difference.path, new)


def _pairs(old: list[Any], new: list[Any], path: Path) -> Pairs:
    if is_placement(path) or not all(isinstance(item, dict) for item in (*old, *new)):
        return None
    if path[-1] in CONTAINER_LISTS:
        # An outdated patch brings back a container that its base has dropped.
        named = {str(item.get("name")): item for item in new}
        return [(item, named.get(str(item.get("name")), item)) for item in old]
    return by_position(old, new)


def _custom_pairs(old: list[Any], new: list[Any], path: Path) -> Pairs:
    """An operator's main container gets an entry when it is first sized."""
    return None if len(new) > len(old) else _pairs(old, new, path)


def is_placement(path: Path) -> bool:
    return any(step in PLACEMENT_FIELDS for step in path)


def is_amount(path: Path) -> bool:
    return len(path) > 2 and path[-2] in SIDES


def with_layer(declared: Json, edits: Iterable[Edit], owner: Author) -> Json:
    """The object as if a layer's `edits` had been written into it, with their receipt."""
    owned = [
        Edit(edit.path, edit.value, owner)
        for edit in edits
        if edit.value is not None and len(edit.path) > 1 and edit.path != RECEIPT_PATH
    ]
    if not owned:
        return declared
    base, kept = restore(Field.quiet(declared), keep_policy=True, keep_all=True)
    return rewrite(declared, base, owned, kept)


def layers_of(change: Change, declared: Json) -> tuple[Json, Json]:
    """Return the object with the user's changes, and the object with all changes.

    `declared` is the object without the policy's layer.
    """
    manifest = change.manifest
    asked = [edit for edit in change.edits if edit.owner == "user"]
    resized = apply_edits(declared, [*differences(manifest.document.data, manifest.data), *asked])
    wanted = change.data or resized
    if dig(declared, RECEIPT_PATH) is None:
        wanted = apply_edits(wanted, [Edit(RECEIPT_PATH, None)])
    return resized, wanted


def rests_on_policy(changes: Iterable[Change]) -> bool:
    """Whether a run with no policy has to leave the layer of these changes alone."""
    return any(restore(Field.quiet(c.data), keep_policy=True)[1] for c in changes if c.data)
