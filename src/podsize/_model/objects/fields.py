"""Typed access to an object's fields. A wrong type becomes a finding, never an exception."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from podsize._model.errors import (
    InvalidValueError,
    PodsizeError,
    closest,
    did_you_mean,
    located,
    shown,
)
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Code, Finding, Severity, distinct
from podsize._model.objects.document import Document, Json, named_path, path_text, place_of
from podsize._model.values.amounts import parse_amount
from podsize._model.values.keys import Key, Path
from podsize._model.values.quantity import Quantity, to_milli
from podsize._model.values.versions import FeatureGate

INT32_MAX = 2**31 - 1


class Reporter:
    """Collects the findings about one object, each once."""

    __slots__ = ("document", "faults", "findings", "key")

    def __init__(self, document: Document, key: Key | None = None) -> None:
        self.document = document
        self.key = key
        self.findings: dict[Finding, None] = {}
        self.faults: list[Path] = []
        """The paths of the fields that have errors."""

    @property
    def errors(self) -> int:
        return len(self.faults)

    def report(
        self,
        code: Code,
        path: Path,
        text: str,
        severity: Severity | None = None,
        *,
        topic: tuple[str, ...] = (),
        suggestion: str = "",
        cause: str = "",
    ) -> None:
        document, severity = self.document, severity or code.severity
        place = *place_of(document, path), self.key, named_path(document.data, path)
        finding = Finding(code.slug, severity, text, *place, topic, None, suggestion, cause=cause)
        self.findings[finding] = None
        if severity == "error":
            self.faults.append(path)

    def raise_errors(self) -> None:
        """Raise all errors at once. Use this for input that is only of use whole, like a policy."""
        errors = [found for found in distinct(self.findings) if found.severity == "error"]
        if errors:
            raise PodsizeError(*(located(e.file, e.line, e.message) for e in errors))


class Field(Struct, eq=False, gc=False):
    """A value and its path. Null reads as absent, as it does to the API server."""

    value: Any
    path: Path
    reporter: Reporter

    @classmethod
    def root(cls, document: Document) -> Field:
        return cls(document.data, (), Reporter(document))

    @classmethod
    def quiet(cls, data: Json) -> Field:
        """Read an object that is not the user's input. A faulty field silently counts as absent."""
        return cls.root(Document(data))

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> Field:
        values = self.value if type(self.value) is dict else self.mapping()
        return Field(values.get(key), self.path + (key,), self.reporter)  # noqa: RUF005 (twice as fast)

    def at(self, path: Path) -> Field:
        field = self
        for step in path:
            if isinstance(step, str):
                field = field[step]
            else:
                values = field.sequence()
                value = values[step] if step < len(values) else None
                field = Field(value, (*field.path, step), self.reporter)
        return field

    def report(self, code: Code, text: str, severity: Severity | None = None) -> None:
        self.reporter.report(code, self.path, text, severity)

    def invalid(self, complaint: str, code: Code = Reading.INVALID_FIELD) -> None:
        self.report(code, f"{path_text(self.path) or 'the document'} {complaint}")

    def expected(self, what: str, fix: str = "") -> None:
        self.invalid(f"must be {what}, not {shown(self.value)}.{fix}")

    def required(self) -> Field:
        if self.value is None:
            self.invalid("is missing or empty. Add it.")
        return self

    def mapping(self) -> Json:
        if isinstance(self.value, dict):
            return self.value
        if self.value is not None:
            self.expected("a mapping")
        return {}

    def sequence(self) -> list[Any]:
        if isinstance(self.value, list):
            return self.value
        if self.value is not None:
            self.expected("a list")
        return []

    def items(self) -> list[Field]:
        path, reporter = self.path, self.reporter
        return [Field(item, (*path, i), reporter) for i, item in enumerate(self.sequence())]

    def entries(self) -> Iterator[tuple[str, Field]]:
        for key, value in self.mapping().items():
            yield str(key), Field(value, (*self.path, key), self.reporter)

    def text(self, default: str = "") -> str:
        if isinstance(self.value, str):
            return self.value or default
        if self.value is not None:
            scalar = not isinstance(self.value, dict | list)
            self.expected("text", " Put it in quotes." if scalar else "")
        return default

    def choice(self, *choices: str, gated: Mapping[str, FeatureGate] | None = None) -> str:
        """Return the field's value, which must be one of the words. The first is the default.

        The message for a word in `gated` names the feature gate that allows it.
        """
        word = self.text(choices[0])
        if word in choices:
            return word
        gate = gated and gated.get(word)
        self.expected(" or ".join(filter(None, choices)), f" That needs {gate}." if gate else "")
        return choices[0]

    def texts(self) -> dict[str, str]:
        """A mapping of text to text, such as labels."""
        values = self.mapping()
        for value in values.values():
            if type(value) is not str:
                return {key: field.text() for key, field in self.entries()}
        return values

    def flag(self, default: bool = False) -> bool:
        if isinstance(self.value, bool):
            return self.value
        if self.value is not None:
            self.expected("true or false")
        return default

    def integer(self, default: int, least: int = -INT32_MAX - 1, most: int = INT32_MAX) -> int:
        value = self.value
        if value is None:
            return default
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
            self.expected("a number", " Remove the quotes.")
            return max(least, min(int(value), most))
        if type(value) is not int or not least <= value <= most:
            self.expected(f"a whole number from {least} to {most}")
            return default
        return value

    def count(self, default: int, least: int = 0) -> int:
        return self.integer(default, least)

    def amount(self) -> int | None:
        """A quantity in thousandths. Null is an explicit zero."""
        try:
            return 0 if self.value is None else to_milli(Quantity(self.value))
        except InvalidValueError as error:
            self.report(Reading.INVALID_QUANTITY, f"{path_text(self.path)}: {error}")
            return None

    def amounts(self) -> dict[str, int]:
        try:
            return {key: parse_amount(value) for key, value in self.mapping().items()}
        except (InvalidValueError, TypeError):
            found = ((key, field.amount()) for key, field in self.entries())
            return {key: amount for key, amount in found if amount is not None}

    def check_keys(self, *known: str) -> None:
        """Report every key that is not one of these."""
        for key, value in self.entries():
            if key not in known:
                value.invalid(f"is not a known key.{did_you_mean(key, known)}")

    def check_spelling(self, names: tuple[str, ...], others: Iterable[str] = ()) -> None:
        """Report keys that are nearly one of `names`, unless they are among `others`."""
        for key, meant in _near_misses(tuple(self.mapping()), names):
            if key not in others:
                self[key].invalid(f"is not a field. Write {meant}.", Reading.MISSPELT_FIELD)


@lru_cache(maxsize=1024)
def _near_misses(keys: tuple[str, ...], names: tuple[str, ...]) -> Sequence[tuple[str, str]]:
    pairs = ((key, closest(str(key), names, cutoff=0.85)) for key in keys if key not in names)
    return [(key, meant) for key, meant in pairs if meant]
