"""A change to one field, and applying changes without touching the original."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from podsize._model.objects.document import Json, dig
from podsize._model.values.keys import Key, Path

Author = Literal["user", "annotation", "policy"]


def most_lasting(authors: Iterable[Author]) -> Author:
    """Return the author whose values are the last to be undone. The user's never are."""
    return min(authors, key=("user", "annotation", "policy").index)


class Edit(Struct, frozen=True, gc=False):
    path: Path
    value: Any
    """None removes the field."""
    owner: Author = "user"
    """Whose value it is. All but the user's are noted in the receipt and can be undone."""
    key: Key | None = None
    """The object that it changes, if not the one that it was made for."""


class Written(Struct, frozen=True):
    """One field of a receipt."""

    owner: Author
    value: object
    displaced: tuple[object, ...]
    """The earlier value, or nothing if the field was absent."""


class Receipt(Struct, frozen=True):
    fields: Mapping[Path, Written]
    made: Mapping[Path, bool]
    """The mappings that podsize added; True where one took the place of a null."""


class Draft:
    """A copy of an object that shares every branch it has not changed."""

    def __init__(self, original: Json) -> None:
        self.data = dict(original)
        self._own: dict[int, object] = {id(self.data): self.data}

    def set(self, path: Path, value: Any) -> None:
        self._open(path[:-1])[path[-1]] = value

    def remove(self, path: Path) -> None:
        parent = dig(self.data, path[:-1])
        if isinstance(parent, dict) and path[-1] in parent:
            del self._open(path[:-1])[path[-1]]

    def _open(self, path: Path) -> Any:
        holder: Any = self.data
        for step in path:
            child = holder.get(step) if isinstance(holder, dict) else holder[step]
            if id(child) not in self._own:
                child = holder[step] = child.copy() if isinstance(child, dict | list) else {}
                self._own[id(child)] = child
            holder = child
        return holder


def apply_edits(data: Json, edits: Iterable[Edit]) -> Json:
    draft = Draft(data)
    for edit in edits:
        if edit.value is None:
            draft.remove(edit.path)
        else:
            draft.set(edit.path, edit.value)
    return draft.data
