"""The receipt: what podsize wrote and what that displaced.

docs/reference/writing.md has the format.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec

from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Sizing
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json, dig, item_name, pointer_step
from podsize._model.objects.edits import Author, Draft, Edit, Receipt, Written
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES
from podsize._model.values.keys import Path
from podsize._model.values.quantity import Quantity
from podsize._policy.annotations import ON_WORKLOAD, RECEIPT

VERSION = 1
RECEIPT_PATH: Path = (*ON_WORKLOAD, RECEIPT)
_OWNERS: tuple[Author, ...] = ("policy", "annotation")


class _StoredReceipt(msgspec.Struct, forbid_unknown_fields=True):
    v: int
    policy: dict[str, dict[str, list[Any]]] = {}
    annotation: dict[str, dict[str, list[Any]]] = {}
    made: list[str] = []
    nulls: list[str] = []


def restore(
    root: Field, *, keep_policy: bool, keep_all: bool = False
) -> tuple[Json, Receipt | None]:
    """Undo what is still as podsize wrote it. Return the object, and what was left in place."""
    data: Json = root.value
    text = dig(data, RECEIPT_PATH)
    if not isinstance(text, str):
        return data, None
    try:
        receipt = _decode(text, data)
    except (InvalidValueError, msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        advice = "Restore it from version control, or remove it to make all values your own."
        root.at(RECEIPT_PATH).report(Sizing.INVALID_RECEIPT, f"{RECEIPT}: {error}. {advice}")
        return data, None
    draft, kept = Draft(data), {}
    draft.remove(RECEIPT_PATH)
    for path, written in receipt.fields.items():
        if not same_value(path, dig(data, path), written.value):
            continue
        if keep_all or (keep_policy and written.owner == "policy"):
            kept[path] = written
        elif written.displaced:
            draft.set(path, written.displaced[0])
        else:
            draft.remove(path)
        _prune(draft, path[:-1], receipt)
    _prune(draft, ON_WORKLOAD, receipt)
    return draft.data, Receipt(kept, _still_needed(receipt.made, kept)) if kept else None


def _still_needed(made: Mapping[Path, bool], fields: Collection[Path]) -> dict[Path, bool]:
    return {top: null for top, null in made.items() if any(_under(path, top) for path in fields)}


def _under(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


def _prune(draft: Draft, path: Path, receipt: Receipt) -> None:
    """Remove the mappings that podsize added and that are empty again."""
    while dig(draft.data, path) == {} and any(_under(path, top) for top in receipt.made):
        if receipt.made.get(path):
            draft.set(path, None)
            return
        draft.remove(path)
        path = path[:-1]


def same_value(path: Path, first: object, second: object) -> bool:
    """Compare requests and limits by amount, whatever their spelling."""
    if first == second or first is None or len(path) < 2 or path[-2] not in SIDES:
        return first == second
    try:
        return Quantity(first) == Quantity(second)  # type: ignore[arg-type]
    except InvalidValueError:
        return False


def rewrite(current: Json, base: Json, edits: Sequence[Edit], kept: Receipt | None) -> Json:
    """Apply edits to `base`, the restored form of `current`, and note them in a new receipt."""
    draft = Draft(base)
    fields = dict(kept.fields) if kept else {}
    for edit in edits:
        if edit.owner == "user":
            fields.pop(edit.path, None)
            _apply(draft, edit, current)
    made = _still_needed(kept.made, fields) if kept else {}
    # The user's edits come first, so that the mappings they add never count as podsize's own.
    for edit in edits:
        if edit.owner != "user":
            fields[edit.path] = _written(edit, base, fields.get(edit.path))
            _note_new_mapping(draft.data, edit.path, made)
            _apply(draft, edit, current)
    if fields:
        _note_new_mapping(draft.data, RECEIPT_PATH, made)
        draft.set(RECEIPT_PATH, _encode(Receipt(fields, made), draft.data))
    return draft.data


def _written(edit: Edit, base: Json, earlier: Written | None) -> Written:
    if earlier:
        return Written(earlier.owner, edit.value, earlier.displaced)
    old = dig(base, edit.path, ABSENT)
    return Written(edit.owner, edit.value, () if old is ABSENT else (old,))


def _apply(draft: Draft, edit: Edit, current: Json) -> None:
    if edit.value is None:
        draft.remove(edit.path)
        if edit.path[-2] in ("annotations", *SIDES) and dig(draft.data, edit.path[:-1]) == {}:
            draft.remove(edit.path[:-1])
    else:
        spelt = dig(current, edit.path)
        draft.set(edit.path, spelt if same_value(edit.path, spelt, edit.value) else edit.value)


def _note_new_mapping(data: Any, path: Path, made: dict[Path, bool]) -> None:
    for top in made:
        if _under(path, top):
            return
    for depth, step in enumerate(path[:-1], 1):
        data = data.get(step, ABSENT) if isinstance(data, dict) else data[step]
        if data is ABSENT or data is None:
            made[path[:depth]] = data is None
            return


def _encode(receipt: Receipt, data: Json) -> str:
    spelling = _Spelling(data)
    entries = []
    for path, written in receipt.fields.items():
        # Fields are grouped under their `resources` block, which keeps the text short.
        group = spelling[path[: -2 if len(path) > 2 and path[-2] in SIDES else -1]]
        entries.append((written.owner, group, spelling[path][len(group) + 1 :], written))
    content: Json = {"v": VERSION}
    for owner, group, rest, written in sorted(entries, key=lambda e: (e[0] != "policy", e[1:3])):
        groups = content.setdefault(owner, {})
        groups.setdefault(group, {})[rest] = [written.value, *written.displaced]
    for key, null in (("made", False), ("nulls", True)):
        if paths := [spelling[path] for path in receipt.made if receipt.made[path] == null]:
            content[key] = sorted(paths)
    return msgspec.json.encode(content).decode()


class _Spelling(dict[Path, str]):
    """This spells paths as text. It names list items where it can, so they may be reordered."""

    def __init__(self, data: Json) -> None:
        self._data = data

    def __missing__(self, path: Path) -> str:
        parent, step = path[:-1], path[-1]
        if isinstance(step, int):
            names = [item_name(item) for item in dig(self._data, parent)]
            unique = names[step] and names.count(names[step]) == 1
            word = f"={pointer_step(names[step])}" if unique else f"#{step}"
        else:
            word = pointer_step(step)
        text = self[path] = f"{self[parent]}/{word}" if parent else word
        return text


def _decode(text: str, data: Json) -> Receipt:
    content = msgspec.json.decode(text)
    if isinstance(content, dict) and content.get("v", VERSION) != VERSION:
        raise InvalidValueError("it was written by a newer podsize")
    stored = msgspec.convert(content, _StoredReceipt)
    fields = {}
    for owner in _OWNERS:
        for prefix, group in getattr(stored, owner).items():
            for rest, values in group.items():
                if len(values) not in (1, 2) or values[0] is None:
                    raise InvalidValueError(f"the entry for {rest} is malformed")
                path = _resolve(f"{prefix}/{rest}", data)
                if path and len(path) > 1 and isinstance(path[-1], str):
                    fields[path] = Written(owner, values[0], tuple(values[1:]))
    tops = [(_resolve(top, data), top in stored.nulls) for top in (*stored.made, *stored.nulls)]
    made = {path: null for path, null in tops if path and isinstance(path[-1], str)}
    return Receipt(fields, made)


def _resolve(text: str, data: Any) -> Path | None:
    """Read a path of the receipt. Return None if a list item that it names is gone."""
    path: list[str | int] = []
    for word in text.split("/"):
        step: str | int = word.replace("~1", "/").replace("~0", "~")
        if isinstance(data, list):
            names = [f"={item_name(item)}" for item in data]
            numbers = [f"#{index}" for index in range(len(data))]
            choices = names if word.startswith("=") else numbers
            if step not in choices:
                return None
            step = choices.index(str(step))
        path.append(step)
        data = dig(data, (step,))
    return tuple(path)
