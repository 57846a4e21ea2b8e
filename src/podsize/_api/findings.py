"""A finding as the library gives it out."""

from msgspec import Struct

from podsize._model.findings import finding
from podsize._model.findings.finding import Severity


class Finding(Struct, frozen=True, gc=False):
    """One problem or remark. The message says what is wrong and what to do."""

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    subject: str | None = None
    """The object concerned, as `Kind namespace/name`."""


def worded(found: finding.Finding) -> Finding:
    return Finding(found.code, found.severity, found.message, found.file, found.line, found.subject)
