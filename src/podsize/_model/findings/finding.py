"""A finding, and what a code is. `codes.py` lists them."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

from msgspec import Struct

from podsize._model.values.keys import Key, Path
from podsize._model.values.scenarios import Scenario

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Code(Enum):
    """Each family of codes is a subclass, listing them as `NAME = severity, summary`."""

    def __init__(self, severity: Severity, summary: str) -> None:
        self.severity = severity
        self.summary = summary
        self.slug = self.name.lower().replace("_", "-")


class Finding(Struct, frozen=True, gc=False):
    """One problem or remark. Code reads the fields; `text` is for people alone."""

    code: str
    severity: Severity
    text: str
    """What is wrong and what to do."""
    file: str | None = None
    line: int | None = None
    key: Key | None = None
    """The object concerned. With no name, it stands for all objects of its kind."""
    path: Path = ()
    """The field concerned, with list items by name."""
    topic: tuple[str, ...] = ()
    """What tells it from others with this code on this field, such as a resource. No figures."""
    scenario: Scenario | None = None
    suggestion: str = ""
    """An entry for the policy that would mend it."""
    stands_alone: bool = False
    """Whether `text` needs no subject before it."""

    @property
    def subject(self) -> str | None:
        return None if self.key is None else str(self.key)

    @property
    def message(self) -> str:
        return self.text if self.key is None or self.stands_alone else f"{self.key}: {self.text}"


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The first of those that read the same, as for two pod sets that share a template."""
    seen: dict[tuple[object, ...], Finding] = {}
    for each in findings:
        seen.setdefault((each.code, each.severity, each.text, each.file, each.line, each.key), each)
    return list(seen.values())
