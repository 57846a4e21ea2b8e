"""What all reports say of several environments, and of what was not counted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from podsize._model.errors import located
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.results.uncounted import Uncounted, subjects_of
from podsize._reports import markdown
from podsize._reports.text import heading, wrapped

_T = TypeVar("_T")


def environments_by_finding(findings: Iterable[Finding]) -> dict[Finding, list[str]]:
    """Return each finding once, the worst first, with the named environments that have it."""
    names: dict[Finding, list[str]] = {}
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        shared = replace(finding, environment=None) if finding.environment else finding
        names.setdefault(shared, []).extend(filter(None, [finding.environment]))
    return {
        replace(finding, environment=_some(own)) if own else finding: own
        for finding, own in names.items()
    }


def across_environments(findings: Iterable[Finding]) -> list[Finding]:
    """Join a finding that several environments share into one that names them."""
    return list(environments_by_finding(findings))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def by_name(parts: Iterable[Mapping[str, _T]]) -> dict[str, list[_T]]:
    """Collect what several environments have for each name, such as a namespace's totals."""
    found: dict[str, list[_T]] = {}
    for part in parts:
        for name, value in part.items():
            found.setdefault(name, []).append(value)
    return {name: found[name] for name in sorted(found)}


def in_environment(name: str, environment: str | None) -> str:
    return f"{name} in {environment}" if environment else name


def not_counted_phrase(entries: Sequence[Uncounted]) -> str:
    """Word the number of uncounted entries so that it can follow another count."""
    return f", {len(entries):,} not counted" if entries else ""


def uncounted_lines(entries: Sequence[Uncounted], width: int) -> Iterator[str]:
    if not entries:
        return
    yield heading("Not counted")
    for cause, alike in _grouped(entries, "cause").items():
        yield from wrapped(f"As {cause}:", width, 2)
        for text in _listing(alike):
            yield from wrapped(text, width, 4, 2)
    yield ""


def _listing(entries: Sequence[Uncounted]) -> Iterator[str]:
    """Entries that lack the same chart or repository share a line, as do one object's gaps."""
    by_detail = _grouped((entry for entry in entries if entry.detail), "detail").values()
    shared = [group for group in by_detail if len(group) > 1]
    told = {id(entry) for group in shared for entry in group}
    own = _grouped((entry for entry in entries if id(entry) not in told), "subject").values()
    for group in (*shared, *own):
        first, *others = dict.fromkeys(entry.detail for entry in group)
        more = f" and {len(others):,} more" if others else ""
        yield subjects_of(group) + (f": {first}{more}" if first else "")


def by_cause(entries: Iterable[Uncounted]) -> list[list[Uncounted]]:
    """Group the entries, with the commonest cause first."""
    return sorted(_grouped(entries, "cause").values(), key=len, reverse=True)


def _grouped(entries: Iterable[Uncounted], field: str) -> dict[str, list[Uncounted]]:
    groups: dict[str, list[Uncounted]] = {}
    for entry in entries:
        groups.setdefault(getattr(entry, field), []).append(entry)
    return groups


def uncounted_row(entry: Uncounted) -> list[str]:
    place = located(entry.file, entry.line, "").rstrip(": ")
    subject = in_environment(entry.subject, entry.environment)
    return [subject, entry.reason, place]


def uncounted_table(entries: Iterable[Uncounted]) -> list[str]:
    return markdown.table(("Not counted", "Why", "Where"), map(uncounted_row, entries))
