"""A finding, and what a code is. `codes.py` lists them."""

from enum import Enum
from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Finding(Struct, frozen=True, gc=False):
    """One problem or remark. The message says what is wrong and what to do."""

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    subject: str | None = None
    """The object concerned, as `Kind namespace/name`."""


class Code(Enum):
    """Each family of codes is a subclass, listing them as `NAME = severity, summary`."""

    def __init__(self, severity: Severity, summary: str) -> None:
        self.severity = severity
        self.summary = summary
        self.slug = self.name.lower().replace("_", "-")
