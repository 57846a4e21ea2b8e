"""Comparing a source's objects before and after a write: their sizes, counts and placement.

Other fields may follow a new value, as a checksum does. An object is compared twice: as it is, and
with its receipt undone, because what a policy derived can cover a change for now.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from podsize._engine.changes.layers import by_identity, differences, is_amount, is_placement
from podsize._engine.changes.rendering import Change
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import ANNOTATION_PREFIX, identify
from podsize._model.objects.nested import leaves
from podsize._model.values.keys import Path
from podsize._policy.receipts import RECEIPT_PATH, restore, same_value
from podsize._write.wanted import Outcome

_COUNTS = ("replicas", "parallelism", "completions", "minmember", "instances", "suspend")
_HOLDS_NO_SIZE = ("ConfigMap", "Secret")


class Paired(NamedTuple):
    objects: dict[Document, Json | None]
    """This gives each object as it is afterwards, or None if it is gone."""
    added: list[Json]


def paired(before: Sequence[Document], after: Sequence[Document]) -> Paired:
    """A name may hold a checksum, so what is left over is paired by its kind."""
    left = by_identity(each.data for each in after)
    identities = by_identity(each.data for each in before)
    objects = {old: left.pop(each, None) for old, each in zip(before, identities, strict=True)}
    added = list(left.values())
    for old in [each for each, new in objects.items() if new is None]:
        if alike := [new for new in added if new.get("kind") == old.data.get("kind")]:
            objects[old] = alike[0]
            added.remove(alike[0])
    return Paired(objects, added)


def has_arrived(outcome: Outcome, pairs: Paired, *, may_be_covered: bool) -> bool:
    document, path, value = outcome
    if document not in pairs.objects:
        present = (*pairs.added, *filter(None, pairs.objects.values()))
        specs = (each.get("spec") for each in present if _is_same_object(document.data, each))
        return any(is_alike(("spec",), document.data.get("spec"), spec) for spec in specs)
    data = pairs.objects[document]
    if data is None or not path:
        return (data is None) == (value is None)
    views = _views(data) if may_be_covered else [data]
    return any(is_alike(path, dig(view, path), value) for view in views)


def unwanted(
    pairs: Paired, changes: Sequence[Change], outcomes: Sequence[Outcome], paths: Collection[Path]
) -> Iterator[Outcome]:
    """Yield what moved in another way than the plan's `changes` or the `outcomes` say.

    `paths` count as sizes too. They are those that any write asks for, such as an operator's.
    """
    planned = {change.manifest.document: change.data for change in changes}
    edits: dict[Document, list[Edit]] = {}
    for document, path, value in outcomes:
        edits.setdefault(document, []).extend([Edit(path, value)] if path else [])
    for old, new in pairs.objects.items():
        if new == old.data or old.data.get("kind") in _HOLDS_NO_SIZE:
            continue
        final = planned.get(old, old.data)
        if new is None:
            yield from [Outcome(old, (), None)] if final else []
            continue
        views = zip(_views(old.data), _views(new), _views(final or old.data), strict=True)
        for before, after, expected in views:
            wanted = expected, final, apply_edits(before, edits.get(old, ()))
            for path in _moved_fields(before, after, paths):
                if not any(is_alike(path, dig(each, path), dig(after, path)) for each in wanted):
                    yield Outcome(old, path, dig(after, path))
    coming = [*(data for change in changes for data in change.added), *(d.data for d in edits)]
    for data in pairs.added:
        is_planned = any(_is_same_object(each, data) for each in coming)
        if not is_planned and data.get("kind") not in _HOLDS_NO_SIZE:
            yield Outcome(Document(data), (), data)


def is_alike(path: Path, first: Any, second: Any) -> bool:
    """Whether two values are equal in any spelling. Null and an empty mapping count as absent."""
    if isinstance(first, dict | list) or isinstance(second, dict | list):
        return (first or None) == (second or None) or not any(differences(first, second, path))
    return same_value(path, first, second) or str(first) == str(second)


def _views(data: Json) -> list[Json]:
    return [data, restore(Field.quiet(data), keep_policy=False)[0]]


def _is_same_object(first: Json, second: Json) -> bool:
    """A deployer may give the namespace."""
    one, other = (identify(Document(each), "").key for each in (first, second))
    return (one.kind, one.name) == (other.kind, other.name)


def _moved_fields(before: Json, after: Json, paths: Collection[Path]) -> Iterable[Path]:
    old, new = dict(leaves(before)), dict(leaves(after))
    is_scaler = "scaleTargetRef" in (dig(before, ("spec",)) or ())
    return [
        path
        for path in {**old, **new}
        if not is_alike(path, old.get(path), new.get(path))
        and path != RECEIPT_PATH
        and (path in paths or _is_sizing(path) or (is_scaler and path[0] == "spec"))
    ]


def _is_sizing(path: Path) -> bool:
    name = str(path[-1]).lower()
    is_marker = name.endswith(_COUNTS) or name.startswith(ANNOTATION_PREFIX)
    return is_marker or is_amount(path) or is_placement(path) or "resources" in path[1:-1]
