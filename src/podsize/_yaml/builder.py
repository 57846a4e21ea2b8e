"""One YAML document to plain values, from libyaml's events."""

from collections.abc import Callable, Collection
from typing import Any

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
    StreamEndEvent,
    YAMLError,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from podsize._model.errors import InvalidValueError
from podsize._yaml.dialect import masked, may_be_refused, unmasked, watched
from podsize._yaml.growth import MOST_GROWTH, NODE
from podsize._yaml.outline import MAX_DEPTH, Outline, TextError, too_deep
from podsize._yaml.scalars import Scalar, key_text, resolve_plain, resolve_tagged

_MOST_TIMES, _FREE_NODES = 100, 1000
"""kubectl also refuses a document of over 1,000 nodes that its aliases make 100 times as large."""


class _PlainScalars(dict[str, Scalar]):
    """Resolves each spelling once, which also makes equal strings one object."""

    def __missing__(self, text: str) -> Scalar:
        value = self[text] = resolve_plain(text)
        return value


class Builder:
    """Reads the documents of one file into one outline."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.duplicates: list[tuple[int, str]] = []
        """The offset and text of each repeated key in the last document."""
        self.lost_at: int | None = None
        """The offset of text that follows the last document's end without a `---`."""
        self.refusals: list[TextError] = []
        """What was read in the last document, though kubectl would refuse it."""
        self.aliased = 0
        """The size that aliases add to the last document."""
        self._aliased_before = 0
        self._keys, self._spans = self.outline.keys, self.outline.spans
        self._plain = _PlainScalars()
        self._plain_keys: dict[str, str] = {}
        self._anchors: dict[str, Any] = {}
        self._measures: dict[int, tuple[int, int, object]] = {}

    def read(self, text: str, offset: int) -> Any:
        """Build the document whose text starts at `offset` in the file."""
        root, slot = len(self._keys), len(self._spans)
        self._aliased_before += self.aliased
        self._root, self._length = root, len(text)
        try:
            return self._read(text, offset, is_masked=False)
        except TextError:
            if (lenient := masked(text)) == text:
                raise
        del self._keys[root:], self._spans[slot:]
        return self._read(lenient, offset, is_masked=True)

    def _read(self, text: str, offset: int, *, is_masked: bool) -> Any:
        self.duplicates, self.lost_at, self.refusals = [], None, []
        self._anchors, self._measures, self.aliased = {}, {}, 0
        self._offset = offset
        parser: Any = CParser(text)
        self._next: Callable[[], Any] = parser.get_event
        if is_masked:
            self._next = lambda: unmasked(parser.get_event())
        if may_be_refused(text):
            self._next = watched(iter(self._next, None), text, offset, self.refusals).__next__
        try:
            self._next()
            if type(self._next()) is not DocumentStartEvent:
                return None
            first = self._next()
            value = self._node(first, None, offset + first.start_mark.index, 0)
            end = self._next().end_mark.index
        except MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except YAMLError as error:
            byte = getattr(error, "position", 0)
            at = offset + len(text.encode()[:byte].decode(errors="ignore"))
            raise TextError(at, "a control character is not allowed in YAML.") from None
        self._check_rest(end)
        return value

    def _check_rest(self, end: int) -> None:
        try:
            if type(self._next()) is StreamEndEvent:
                return
        except YAMLError:
            pass
        self.lost_at = self._offset + end

    def _syntax_error(self, error: MarkedYAMLError, text: str) -> TextError:
        mark = error.problem_mark
        if error.context_mark and (
            not mark or mark.index >= len(text) or "':'" in str(error.problem)
        ):
            mark = error.context_mark
        index = min(mark.index if mark else 0, len(text) - 1)
        if "nesting depth" in str(error.problem):  # libyaml's look-ahead met its own limit first.
            return too_deep(self._offset + index)
        cause = f"invalid YAML: {error.problem} {error.context or ''}".rstrip()
        if text[index] == "\t":
            cause = "invalid YAML: a tab is used as indentation. Use spaces"
        return TextError(self._offset + index, cause + ".")

    def _node(self, event: Any, key: str | None, key_start: int, depth: int) -> Any:
        """`key_start` is an offset in the file."""
        keys, spans, offset = self._keys, self._spans, self._offset
        kind, start = type(event), offset + event.start_mark.index
        keys.append(key)
        if kind is ScalarEvent or kind is AliasEvent:
            spans.fromlist([key_start, start, offset + event.end_mark.index, len(keys)])
            return self._scalar(event) if kind is ScalarEvent else self._alias(event, depth)
        if depth >= MAX_DEPTH:
            raise too_deep(start)
        slot = len(spans)
        spans.fromlist([key_start, start, 0, 0])
        if anchor := event.anchor:
            self._anchors.pop(anchor, None)
        value: Any
        if kind is MappingStartEvent:
            last = self._fill_mapping(value := {}, depth + 1)
        else:
            last = self._fill_list(value := [], depth + 1)
        if event.flow_style:
            spans[slot + 2] = offset + last.end_mark.index
        spans[slot + 3] = len(keys)
        if anchor:
            self._anchors[anchor] = value
        return value

    def _fill_mapping(self, mapping: dict[str, Any], depth: int) -> Any:
        """Return its last event. Most of a run is spent here, so plain text takes no calls."""
        merged: Collection[str] = ()
        next_event, offset, keys = self._next, self._offset, self._keys
        event: Any
        while (kind := type(event := next_event())) is not MappingEndEvent:
            key_start = offset + event.start_mark.index
            is_bare = kind is ScalarEvent and not (event.style or event.tag or event.anchor)
            if not (is_bare and (key := self._plain_keys.get(event.value))):
                if is_bare and event.value == "<<":
                    merged = {*merged, *self._merge(mapping, key_start, depth)}
                    continue
                key = self._key(event)
                if is_bare:
                    self._plain_keys[event.value] = key
            if key in mapping and key not in merged:
                self.duplicates.append((key_start, key))
            kind = type(event := next_event())
            if kind is not ScalarEvent or event.tag or event.anchor:
                mapping[key] = self._node(event, key, key_start, depth)
                continue
            keys.append(key)
            start, end = offset + event.start_mark.index, offset + event.end_mark.index
            self._spans.fromlist([key_start, start, end, len(keys)])
            try:
                mapping[key] = event.value if event.style else self._plain[event.value]
            except InvalidValueError as error:
                raise self._error(event, str(error)) from None
        return event

    def _fill_list(self, items: list[Any], depth: int) -> Any:
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._node(event, None, self._offset + event.start_mark.index, depth))
        return event

    def _scalar(self, event: Any) -> Any:
        try:
            if event.tag:
                value = resolve_tagged(event.tag, event.value)
            else:
                value = event.value if event.style else self._plain[event.value]
        except InvalidValueError as error:
            raise self._error(event, str(error)) from None
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _key(self, event: Any) -> str:
        kind = type(event)
        if kind not in (ScalarEvent, AliasEvent):
            raise self._error(event, "a mapping or list cannot be a key.")
        try:
            return key_text(self._scalar(event) if kind is ScalarEvent else self._alias(event, 0))
        except InvalidValueError as error:
            raise self._error(event, str(error)) from None

    def _merge(self, mapping: dict[str, Any], key_start: int, depth: int) -> set[str]:
        """As in kubectl, `<<` overwrites the keys before it, and the first of a list wins."""
        value = self._node(self._next(), "<<", key_start, depth)
        sources = value[::-1] if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise TextError(key_start, "<< takes a mapping or a list of mappings.")
        for source in sources:
            mapping.update(source)
        return {key for source in sources for key in source}

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cause = f"*{event.anchor} refers to no finished anchor earlier in this document."
            raise self._error(event, cause)
        value = self._anchors[event.anchor]
        size, height = self._measure(value)
        self.aliased += size
        written = self._length + NODE * (len(self._keys) - self._root)
        if self.aliased > max(_MOST_TIMES * written, NODE * _FREE_NODES):
            cause = f"aliases expand past the limit of {_MOST_TIMES} times the document's size."
            raise self._error(event, cause)
        if self._aliased_before + self.aliased > MOST_GROWTH:
            raise self._error(event, f"aliases expand past the limit of {MOST_GROWTH >> 20} MiB.")
        if depth + height > MAX_DEPTH:
            raise too_deep(self._offset + event.start_mark.index)
        return value

    def _measure(self, value: Any) -> tuple[int, int]:
        """The size and height that a value would have with its aliases written out."""
        if not isinstance(value, dict | list):
            return NODE + (len(value) if isinstance(value, str) else 0), 0
        if id(value) not in self._measures:
            parts = [self._measure(v) for v in (value.values() if type(value) is dict else value)]
            size, height = sum(part[0] for part in parts), max((p[1] for p in parts), default=0)
            keys = sum(map(len, value)) if type(value) is dict else 0
            self._measures[id(value)] = NODE + keys + size, height + 1, value
        return self._measures[id(value)][:2]

    def _error(self, event: Any, cause: str) -> TextError:
        return TextError(self._offset + event.start_mark.index, cause)
