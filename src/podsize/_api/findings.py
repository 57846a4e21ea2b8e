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
    environment: str | None = None


def worded(found: finding.Finding) -> Finding:
    place = found.file, found.line, found.subject, found.environment
    return Finding(found.code, found.severity, found.message, *place)
