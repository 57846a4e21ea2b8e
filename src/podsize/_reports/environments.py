"""What all reports say of several environments, and of what was not counted."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict

from msgspec.structs import replace

from podsize._model.errors import located
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.results.uncounted import Uncounted
from podsize._reports import markdown
from podsize._reports.text import heading, wrapped


class UncountedJson(TypedDict):
    kind: str | None
    namespace: str | None
    name: str | None
    file: str | None
    line: int | None
    environment: str | None
    reason: str


def uncounted_json(entry: Uncounted) -> UncountedJson:
    key = entry.key
    return {
        "kind": key.kind if key else None,
        "namespace": (key.namespace or None) if key else None,
        "name": key.name if key else None,
        "file": entry.file,
        "line": entry.line,
        "environment": entry.environment,
        "reason": entry.reason,
    }


def across_environments(findings: Iterable[Finding]) -> list[Finding]:
    """For people: a finding that several environments share is told once, with all their names."""
    names: dict[Finding, list[str]] = {}
    for finding in findings:
        shared = replace(finding, environment=None) if finding.environment else finding
        names.setdefault(shared, []).extend(filter(None, [finding.environment]))
    merged = (replace(f, environment=_some(own)) if own else f for f, own in names.items())
    return sorted(merged, key=lambda finding: SEVERITIES.index(finding.severity))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def not_counted_phrase(entries: Sequence[Uncounted]) -> str:
    """To follow another count."""
    return f", {len(entries):,} not counted" if entries else ""


def uncounted_lines(entries: Sequence[Uncounted], width: int) -> Iterator[str]:
    if not entries:
        return
    yield heading("Not counted")
    for cause in dict.fromkeys(entry.cause for entry in entries):
        yield from wrapped(f"As {cause}:", width, 2)
        for entry in (each for each in entries if each.cause == cause):
            detail = f": {entry.detail}" if entry.detail else ""
            yield from wrapped(entry.subject + detail, width, 4, 2)
    yield ""


def uncounted_row(entry: Uncounted) -> list[str]:
    place = located(entry.file, entry.line, "").rstrip(": ")
    subject = entry.subject + (f" in {entry.environment}" if entry.environment else "")
    return [subject, entry.reason, place]


def uncounted_table(entries: Iterable[Uncounted]) -> list[str]:
    return markdown.table(("Not counted", "Why", "Where"), map(uncounted_row, entries))
