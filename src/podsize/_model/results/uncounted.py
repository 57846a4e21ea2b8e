"""What may make pods, and was not turned into any."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Key

Failure = Literal["files", "tools"]
"""What is at fault: the repository's own files, or a missing program or a failed download."""

_MOST_NAMED = 3


class Uncounted(Struct, frozen=True, kw_only=True):
    """What could not be counted. Reports list it, and verdicts in `namespaces` are unknown."""

    key: Key | None = None
    """The object's own, such as the HelmRelease's. None for a file or folder."""
    file: str | None = None
    line: int | None = None
    cause: str
    """A cause such as "the chart is remote". It names no object, so that entries share it."""
    way_out: str
    """A sentence, such as "Add --fetch."."""
    detail: str = ""
    """What is particular to this one, such as the chart's address. Never a Secret's value."""
    namespaces: tuple[str, ...] | None = None
    """The namespaces in which its pods would run, or None if they may run anywhere."""
    is_reported: bool = False
    """Whether a finding of its own, or an error, already tells the user."""
    failure: Failure | None = None
    """This is set if podsize tried to render it, and could not."""
    is_deployed: bool = True
    """False for a file that lies beside what is deployed, and that nothing uses."""
    is_partial: bool = False
    """This is True if the object is counted, and only a part of it is not modelled."""
    placeholders: tuple[str, ...] = ()
    """For a chart that lacks values, the `--set` arguments with which it renders."""
    environment: str | None = None

    @property
    def subject(self) -> str:
        return str(self.key or self.file)

    @property
    def reason(self) -> str:
        return f"{self.cause} ({self.detail})" if self.detail else self.cause


def not_counted(
    manifest: Manifest,
    cause: str,
    way_out: str,
    *,
    detail: str = "",
    namespaces: tuple[str, ...] | None = None,
) -> Uncounted:
    return Uncounted(
        key=manifest.key,
        file=manifest.document.file,
        line=manifest.document.line,
        cause=cause,
        way_out=way_out,
        detail=detail,
        namespaces=namespaces,
    )


def reach_of(entries: Iterable[Uncounted]) -> Callable[[str], bool]:
    """Return a test of whether one of the entries may run pods in a namespace."""
    namespaces: set[str] = set()
    for entry in entries:
        if entry.namespaces is None:
            return lambda _: True
        namespaces.update(entry.namespaces)
    return namespaces.__contains__


def warnings_for(entries: Iterable[Uncounted]) -> Iterator[Finding]:
    """Yield one warning for each cause, at the place of its first entry."""
    by_cause: dict[tuple[str, str], list[Uncounted]] = {}
    for entry in entries:
        if not entry.is_reported:
            by_cause.setdefault((entry.cause, entry.way_out), []).append(entry)
    code = Reading.NOT_COUNTED
    for (cause, way_out), alike in by_cause.items():
        first = alike[0]
        if len({entry.detail for entry in alike}) > 1 and first.detail:
            cause_in_full = f"{cause} (for the first, {first.detail})"
        else:
            cause_in_full = first.reason
        verb = "is" if all(entry.subject == first.subject for entry in alike) else "are"
        outcome = "counted only in part" if first.is_partial else "not counted"
        text = f"{subjects_of(alike)} {verb} {outcome}: {cause_in_full}. {way_out}"
        key = first.key if len(alike) == 1 else None
        place = first.file, first.line, key
        yield Finding(code.slug, code.severity, text, *place, topic=(cause,), stands_alone=True)


def subjects_of(entries: Iterable[Uncounted]) -> str:
    """Name the first few entries, and count the others."""
    every = list(dict.fromkeys(entry.subject for entry in entries))
    names = every[:_MOST_NAMED]
    last = f"{len(every) - len(names):,} more" if len(every) > len(names) else names.pop()
    return f"{', '.join(names)} and {last}" if names else last
