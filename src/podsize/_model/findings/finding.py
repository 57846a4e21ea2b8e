"""A finding, and what a code is. `codes.py` lists them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.values.keys import Key, Path
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Code:
    """A code takes its slug from the name that it has in its family."""

    def __init__(self, severity: Severity, summary: str) -> None:
        self.severity = severity
        self.summary = summary

    def __set_name__(self, family: type, name: str) -> None:
        self.slug = name.lower().replace("_", "-")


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
    cause: str = ""
    """If set, all findings with this code and cause are told as one."""
    environment: str | None = None

    @property
    def subject(self) -> str | None:
        return None if self.key is None else str(self.key)

    @property
    def message(self) -> str:
        return self.text if self.key is None or self.stands_alone else f"{self.key}: {self.text}"


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Drop repeated findings, such as those of two pod sets that share a template."""
    seen: dict[tuple[object, ...], Finding] = {}
    for each in findings:
        seen.setdefault((each.code, each.severity, each.text, each.file, each.line, each.key), each)
    return list(seen.values())


def told_once(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield one finding for each cause. It says how many findings have that cause."""
    counts = Counter((each.code, each.cause) for each in findings if each.cause)
    for finding in findings:
        if not finding.cause:
            yield finding
        elif count := counts.pop((finding.code, finding.cause), 0):
            more = f" The same holds in {counted(count - 1, 'more place')}."
            yield replace(finding, text=finding.text + more * (count > 1), path=())
