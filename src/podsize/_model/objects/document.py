"""An object as it was read, and where it came from."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

from podsize._model.findings.finding import Finding
from podsize._model.values.keys import NAME_KEYS, Path

Json = dict[str, Any]


class Position(Protocol):
    def line(self, path: Path) -> int | None:
        """The line of a field, or of its nearest ancestor that is written down."""


class ValueOrigin(NamedTuple):
    """Where a value is set. `file` may also name a flag, or a file in an archive."""

    file: str
    line: int | None = None
    kind: Literal["written", "flag", "default", "template"] = "written"
    """A `default` is in a chart's own values. A `template` holds the value or computes it."""
    key: Path = ()
    """The Helm value that overrides it."""
    null_removes: bool = False
    """Whether the field is gone when `key` is null."""
    variable: str = ""
    """The variable that brings it."""


class Trail:
    """The position of a built object, whose fields may be written in several files."""

    def source(self, path: Path) -> tuple[Document, Path]:
        """Return the field that this one was built from, or else what declared the object."""
        raise NotImplementedError

    def origin(self, path: Path, value: Any) -> ValueOrigin | None:
        """Find where a field gets `value`. Unlike `source`, this may render or build again."""
        return origin_of(*self.source(path), value)

    def line(self, path: Path) -> int | None:
        """Return the field's line in the file that holds the object as a whole."""
        (file, line), (own, start) = (place_of(*self.source(each)) for each in (path, ()))
        return line if file == own else start


class Traceable:
    """The position of a built object without a `Trail`. Getting one takes another build."""

    def traced(self) -> Document | None:
        """Build the object again, so that it has a `Trail`."""
        raise NotImplementedError

    def line(self, path: Path) -> int | None:
        return None


class Document:
    """One Kubernetes object. `data` is its content; `file` and `line` say where it starts."""

    __slots__ = ("_notes", "_position", "data", "file")

    def __init__(
        self,
        data: Json,
        file: str | None = None,
        _position: Position | None = None,
        _notes: Sequence[Finding] = (),
    ) -> None:
        self.data = data
        self.file = file
        self._position = _position
        self._notes = _notes

    @property
    def line(self) -> int | None:
        return line_of(self, ())

    def __repr__(self) -> str:
        name = dig(self.data, ("metadata", "name"))
        return f"<Document {self.data.get('kind')} {name} from {self.file}>"


def position_of(document: Document) -> Position | None:
    return document._position


def line_of(document: Document, path: Path) -> int | None:
    return document._position.line(path) if document._position else None


def written_at(document: Document, path: Path) -> tuple[Document, Path]:
    """Follow a field back through every build, to what the user wrote."""
    while isinstance(document._position, Trail):
        document, path = document._position.source(path)
    return document, path


def place_of(document: Document, path: Path) -> tuple[str | None, int | None]:
    """The file and line to edit for a field."""
    document, path = written_at(document, path)
    return document.file, line_of(document, path)


def with_trail(document: Document) -> Document:
    """Return the object with a `Trail` if another build can give it one, and else as it is."""
    position = document._position
    return (position.traced() if isinstance(position, Traceable) else None) or document


def origin_of(document: Document, path: Path, value: Any) -> ValueOrigin | None:
    """Follow a field back to where it is given `value`. None if that is unknown."""
    document = with_trail(document)
    if isinstance(document._position, Trail):
        return document._position.origin(path, value)
    is_same = value is not None and str(value) == str(dig(document.data, path))
    line = line_of(document, path) if is_same else None
    return ValueOrigin(document.file, line) if document.file and line else None


def reading_notes(document: Document) -> Sequence[Finding]:
    """What was noticed in the text and is lost in the data, such as a duplicate key."""
    return document._notes


def dig(value: Any, path: Path, default: Any = None) -> Any:
    """Follow a path through mappings and lists; any gap or wrong type gives the default."""
    for step in path:
        if isinstance(value, dict):
            if step not in value:
                return default
        elif not (isinstance(value, list) and isinstance(step, int) and step < len(value)):
            return default
        value = value[step]
    return value


def mappings_at(value: Any, *path: str) -> list[Json]:
    """Return the mappings in the list at a path. Whatever has another type is left out."""
    items = dig(value, path)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def item_name(item: object) -> str:
    """Return the name of a list's item, or "" if it has none."""
    for key in NAME_KEYS:
        if isinstance(item, dict) and isinstance(name := item.get(key), str):
            return name
    return ""


def named_path(value: Any, path: Path) -> Path:
    """Address list items by name where they have one, so that the path outlives a reordering."""
    steps = list(path)
    for depth, step in enumerate(path):
        if isinstance(step, int):
            steps[depth] = item_name(dig(value, path[: depth + 1])) or step
    return tuple(steps)


def path_text(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


@lru_cache(maxsize=256)
def pointer_step(step: str | int) -> str:
    """Spell one step of a path as a JSON pointer does."""
    return str(step).replace("~", "~0").replace("/", "~1")
