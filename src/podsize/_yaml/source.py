"""A file's text, the values in it, and where each stands."""

from __future__ import annotations

import codecs
import re
from functools import cached_property
from itertools import accumulate
from typing import Any

from msgspec import Struct

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Code, Finding
from podsize._model.values.keys import Path
from podsize._yaml.builder import Builder
from podsize._yaml.outline import Outline, TextError

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BLOCK = 512
# The same as ^--- in each line, but a pattern that starts with a literal is searched far faster.
_SEPARATOR = re.compile(r"---(?<![^\n]---)(.*)\n?")
_UNDECODED = "[\ud800-\udfff]"
_OPENS_ACTION = re.compile(r"\{[{%]")
_USUAL_CAUSES = (
    (r"^```", "this is a Markdown code fence. Remove it."),
    (r"^(?:<{7}|>{7}) ", "this is a merge conflict. Resolve it."),
    (r"(?:^ *-?|\w:)\xa0", "a no-break space is used as a space. Type it again."),
    (r"(?:^|[,{\[]) *(?://|/\*)", "neither YAML nor JSON has // comments. Remove it."),
)


class UnrenderedError(PodsizeError):
    """The text is no YAML because the actions of a template are still in it."""


class TextFile:
    """Decoded text that encodes back to the very same bytes."""

    def __init__(self, name: str, text: str, bom: bytes = b"") -> None:
        self.name = name
        self.text = text
        self.bom = bom
        self.is_shared = False
        """If so, it is parsed once for all its readers, and none of them may change a value."""
        self.excerpts: list[Excerpt] | None = None

    @classmethod
    def decode(cls, name: str, content: bytes) -> TextFile:
        bom = next((mark for mark in _ENCODINGS if content.startswith(mark)), b"")
        try:
            text = content[len(bom) :].decode(_ENCODINGS.get(bom, "utf-8"), "surrogateescape")
        except UnicodeDecodeError:
            raise PodsizeError(f"{name}: broken UTF-16. Save it again, as UTF-8.") from None
        return cls(name, text, bom)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(_ENCODINGS.get(self.bom, "utf-8"), "surrogateescape")

    @cached_property
    def _line_index(self) -> tuple[str, list[int]]:
        """The line ending, and the line on which each block of the text starts."""
        text = self.text
        ending = "\n" if "\n" in text else "\r"
        counts = (text.count(ending, at, at + _BLOCK) for at in range(0, len(text) + 1, _BLOCK))
        return ending, list(accumulate(counts, initial=1))

    def line_at(self, offset: int) -> int:
        ending, lines = self._line_index
        return lines[offset // _BLOCK] + self.text.count(ending, offset - offset % _BLOCK, offset)


class Excerpt:
    """One top-level value of a file: a YAML document, or a JSON value."""

    __slots__ = (
        "_outline",
        "aliased",
        "end",
        "is_json",
        "notes",
        "refusals",
        "root",
        "source",
        "start",
        "value",
    )

    def __init__(
        self, source: TextFile, value: Any, start: int, end: int, outline: Outline | None, root: int
    ) -> None:
        self.source = source
        self.value = value
        self.start = start
        self.end = end
        self.is_json = outline is None
        self.root = root
        self.aliased = 0
        """The size that its aliases add: see `growth`."""
        self.notes: tuple[Finding, ...] = ()
        self.refusals: tuple[TextError, ...] = ()
        """Why kubectl would not read it. That matters only for a manifest."""
        self._outline = outline

    @property
    def outline(self) -> Outline:
        if self._outline is None:
            from podsize._yaml.json_text import json_outline

            self._outline = json_outline(self.source.text, self.start, self.end)
        return self._outline

    def note(self, code: Code, offset: int, message: str) -> None:
        line = self.source.line_at(offset)
        self.notes += (Finding(code.slug, code.severity, message, self.source.name, line),)

    def note_duplicates(self, duplicates: list[tuple[int, str]]) -> None:
        for offset, key in duplicates[:100]:
            message = (
                f"the key {shown(key)} appears twice, and kubectl silently keeps only this last "
                "one. Merge the two."
            )
            self.note(Reading.DUPLICATE_KEY, offset, message)


class Place(Struct, frozen=True, gc=False):
    """Where an object stands: a whole excerpt, or an item of a List."""

    excerpt: Excerpt
    prefix: Path = ()

    def line(self, path: Path) -> int:
        excerpt, path = self.excerpt, self.prefix + path
        if excerpt.is_json and not path:
            return excerpt.source.line_at(excerpt.start)
        outline = excerpt.outline
        return excerpt.source.line_at(outline.key_start(outline.nearest(excerpt.root, path)))


def parse(source: TextFile) -> list[Excerpt]:
    """Read every non-empty value, or raise with every problem found."""
    if source.excerpts is not None:
        return source.excerpts
    # kubectl reads a byte that is not UTF-8 as U+FFFD. Offsets stay the same.
    text = source.text if source.text.isascii() else re.sub(_UNDECODED, "\ufffd", source.text)
    excerpts, errors = _parse_text(source, text)
    if not errors:
        source.excerpts = excerpts if source.is_shared else None
        return excerpts
    if action := _action_behind(errors[0], source, text):
        cause = "this is an unrendered Helm template, or one like it. Give a chart's folder."
        raise UnrenderedError(located(source.name, source.line_at(action.start()), cause))
    raise PodsizeError(*_describe(source, errors))


def first_value(source: TextFile, default: Any = None) -> Any:
    """Give the value of the first document that is not empty."""
    return next((excerpt.value for excerpt in parse(source)), default)


def _parse_text(source: TextFile, text: str) -> tuple[list[Excerpt], list[TextError]]:
    errors: list[TextError] = []
    excerpts: list[Excerpt] = []
    if re.match(r"\s*\{", text):
        try:
            _parse_json(source, text, excerpts)
        except TextError as error:
            errors = [error]
            # kubectl falls back on YAML, for flow style and for JSON between `---` lines.
            if not excerpts or (len(excerpts) == 1 and text.startswith(("-", "#"), error.offset)):
                excerpts, yaml_errors = _parse_yaml(source, text)
                errors = yaml_errors and (errors if re.match(r'\s*\{\s*"', text) else yaml_errors)
    else:
        excerpts, errors = _parse_yaml(source, text)
    return excerpts, errors


def _action_behind(error: TextError, source: TextFile, text: str) -> re.Match[str] | None:
    """Find a template's action if the parser gets past the error once all actions are masked.

    So a typing mistake in a manifest that quotes `{{ $labels.pod }}` is still told as such.
    """
    from podsize._yaml.actions import without_actions

    action = _OPENS_ACTION.search(text, text.rfind("\n---", 0, error.offset) + 1)
    if action is None:
        return None
    _, left = _parse_text(source, without_actions(text))
    return action if all(each.offset > error.offset for each in left) else None


def _describe(source: TextFile, errors: list[TextError]) -> list[str]:
    if "\0" in source.text[:100]:
        return [f"{source.name}:1: this is binary, or UTF-16 without a BOM. Save it as UTF-8."]
    return [_explained(source, error) for error in errors]


def _explained(source: TextFile, error: TextError) -> str:
    """A parser stumbles a little after the real cause, and names it in its own terms."""
    text = source.text
    start = max(error.offset - 400, text.rfind("\n---", 0, error.offset), 0)
    line_end = text.find("\n", error.offset)
    for pattern, cause in _USUAL_CAUSES if str(error).startswith("invalid") else ():
        if found := re.compile(pattern, re.MULTILINE).search(
            text, start, len(text) if line_end < 0 else line_end
        ):
            return located(source.name, source.line_at(found.end()), cause)
    return located(source.name, source.line_at(error.offset), str(error))


def _parse_json(source: TextFile, text: str, excerpts: list[Excerpt]) -> None:
    from podsize._yaml.json_text import json_values, repeated_keys

    for value, start, end, repeats in json_values(text):
        excerpt = Excerpt(source, value, start, end, None, 0)
        if repeats:
            excerpt.note_duplicates(repeated_keys(excerpt.outline))
        excerpts.append(excerpt)


def _parse_yaml(source: TextFile, text: str) -> tuple[list[Excerpt], list[TextError]]:
    """Like kubectl, split at `---` lines first, so that one bad document hides no other."""
    builder, excerpts, errors, start = Builder(), [], [], 0
    for separator in [*_SEPARATOR.finditer(text), None]:
        end = separator.start() if separator else len(text)
        start += text.startswith("\ufeff", start)
        root = len(builder.outline.keys)
        try:
            chunk = text[start:end]
            value = builder.read(chunk if chunk.endswith("\n") else chunk + "\n", start)
        except TextError as error:
            errors.append(error)
        else:
            if value is not None:
                excerpt = Excerpt(source, value, start, end, builder.outline, root)
                _add_notes(excerpt, builder)
                excerpts.append(excerpt)
        if separator:
            start = separator.end()
            if separator[1].strip()[:1] not in ("", "#"):
                errors.append(TextError(end, "only a comment may follow --- on its line."))
    return excerpts, errors


def _add_notes(excerpt: Excerpt, builder: Builder) -> None:
    excerpt.aliased = builder.aliased
    excerpt.note_duplicates(builder.duplicates)
    if builder.refusals or not excerpt.source.text.isascii():
        excerpt.refusals = (*builder.refusals[:100], *_no_break_indentation(excerpt))
    if builder.lost_at is not None:
        message = (
            "the document ends here, and kubectl silently drops what follows. "
            "Start the next one with a --- line."
        )
        excerpt.note(Reading.LOST_DOCUMENT, builder.lost_at, message)


def _no_break_indentation(excerpt: Excerpt) -> list[TextError]:
    """YAML does not take these spaces for indentation, so such a line's key lands at the top."""
    for key in excerpt.value if isinstance(excerpt.value, dict) else ():
        if str(key).startswith("\xa0"):
            outline = excerpt.outline
            offset = outline.key_start(outline.nearest(excerpt.root, (key,)))
            cause = "no-break spaces are used as indentation. Use ordinary spaces."
            return [TextError(offset, cause)]
    return []
