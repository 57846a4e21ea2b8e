"""A comparison in the terminal: the answer, and then as much as one screen holds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from podsize._model.findings.finding import Finding
from podsize._model.results.comparison import Comparison, UncountedChange, WorkloadChange
from podsize._model.values.amounts import CPU, MEMORY, parse_amount
from podsize._model.wording import counted
from podsize._reports.checks.queues import USE_HEADER
from podsize._reports.diff.merging import SharedChanges, shared_changes
from podsize._reports.diff.wording import (
    LIMITS_TITLE,
    UNSEEN_TITLE,
    effects,
    findings_of,
    group_title,
    queue_cells,
    quota_sentences,
    summary,
    totals_table,
    value_text,
    verdict_sentences,
    workload_sentences,
)
from podsize._reports.findings_text import finding_lines, worst_findings
from podsize._reports.text import Row, heading, table, wrapped

_SCREEN = 52
"""This leaves a screen of 60 lines some room for notes."""
_NEW_LINES, _LIMIT_LINES, _LEAST_GROUP_LINES = 16, 12, 12
_ONE_CORE = {CPU: parse_amount("1"), MEMORY: parse_amount("4Gi")}
_LEGEND = "What runs → what Git has. A sync undoes the difference, so commit what should stay."


class _Entries(NamedTuple):
    """Entries of one kind, each of which is shown or left out whole."""

    noun: str
    head: Sequence[str]
    entries: Sequence[Sequence[str]]

    @property
    def lines(self) -> list[str]:
        body = [line for entry in self.entries for line in entry]
        return [*self.head, *body, ""] if body else []


def diff_lines(comparisons: Sequence[Comparison], width: int, *, is_whole: bool) -> list[str]:
    text = summary(comparisons)
    start = [*wrapped(f"{text[0].upper()}{text[1:]}.", width), ""]
    if any(each.is_live and (each.workloads or each.quotas) for each in comparisons):
        start += *wrapped(_LEGEND, width), ""
    limits, new, fixed = findings_of(comparisons)
    first = _findings("new finding", "New findings", new, width)
    second = _findings("changed limit", LIMITS_TITLE, limits, width)
    last = [_totals(comparisons, width), _findings("fixed finding", "Fixed findings", fixed, width)]
    groups = [
        (_title(group, comparisons, width, is_whole=is_whole), _listings(group.changes, width))
        for group in sorted(shared_changes(comparisons), key=_urgency)
    ]
    lines = [*start, *first.lines, *second.lines]
    for title, listings in (*groups, ([], last)):
        lines += *title, *(line for listing in listings for line in listing.lines)
    if is_whole or len(lines) <= _SCREEN:
        return lines[:-1]

    left = Counter({"new note": sum(each.severity == "info" for each in new)})
    worst = worst_findings(new, width, _NEW_LINES)
    lines = [*start, *_Entries("", first.head, [worst]).lines]
    lines += _shortened([second], _LIMIT_LINES, left)
    lines += _shortened_groups(groups, last, _SCREEN - 2 - len(lines), left)
    rest = ", ".join(counted(count, noun) for noun, count in left.items() if count)
    return (
        [*lines, *wrapped(f"Not shown: {rest}. --all prints everything.", width)]
        if rest
        else lines[:-1]
    )


def _shortened_groups(
    groups: Sequence[tuple[list[str], list[_Entries]]],
    last: Sequence[_Entries],
    room: int,
    left: Counter[str],
) -> list[str]:
    """The groups share the room. What comes last gets a quarter of it, and what they leave."""
    lines: list[str] = []
    theirs = room - min(room // 4, sum(len(listing.lines) for listing in last))
    for done, (title, listings) in enumerate(groups):
        free = theirs - len(lines)
        share = min(free, max(free // (len(groups) - done), _LEAST_GROUP_LINES))
        if own := _shortened(listings, share - len(title), left):
            lines += *title, *own
        elif not any(listing.entries for listing in listings):
            fits = len(title) <= free
            lines += title if fits else ()
            left["environment"] += not fits
    return [*lines, *_shortened(last, room - len(lines), left)]


def _shortened(listings: Sequence[_Entries], room: int, left: Counter[str]) -> list[str]:
    """Give the listings an entry each in turn, and count in `left` those that find no room."""
    kept: list[list[Sequence[str]]] = [[] for _ in listings]
    for turn in range(max(room, 0)):
        for listing, own in zip(listings, kept, strict=True):
            if len(own) == turn < len(listing.entries):
                entry, frame = listing.entries[turn], 0 if own else len(listing.head) + 1
                if not own and len(entry) > room - frame > 2:
                    entry = [*entry[: room - frame - 1], "  ..."]
                    left["line"] += len(listing.entries[0]) - len(entry) + 1
                if frame + len(entry) <= room:
                    own.append(entry)
                    room -= frame + len(entry)
    lines = []
    for listing, own in zip(listings, kept, strict=True):
        left[listing.noun] += len(listing.entries) - len(own)
        lines += listing._replace(entries=own).lines
    return lines


def _urgency(group: SharedChanges) -> tuple[bool, float]:
    weight = sum(map(_weight, group.changes.workloads)) * len(group.environments)
    return not group.changes.verdicts, -weight


def _weight(change: WorkloadChange) -> float:
    """Rank a change by its size in cores. On a common node, 4Gi go with each core."""
    more = change.more_requests("max")
    return sum(abs(more.get(r, 0)) / unit for r, unit in _ONE_CORE.items())


def _title(
    group: SharedChanges, comparisons: Sequence[Comparison], width: int, *, is_whole: bool
) -> list[str]:
    title = group_title(group, comparisons, len(comparisons) if is_whole else 6)
    return [*map(heading, wrapped(f"== {title} ==", width, 0, 3)), ""] if title else []


def _findings(noun: str, title: str, findings: Sequence[Finding], width: int) -> _Entries:
    return _Entries(noun, [heading(title)], [[*finding_lines([f], width)] for f in findings])


def _totals(comparisons: Sequence[Comparison], width: int) -> _Entries:
    return _table("total", *totals_table(comparisons), width)


def _table(
    noun: str, header: Sequence[str], rows: Sequence[Sequence[str]], right: range, width: int
) -> _Entries:
    if not rows:
        return _Entries(noun, (), ())
    head, *lines = table([each.upper() for each in header], map(Row, rows), width, right)
    entries: list[list[str]] = []
    for line in lines:
        # A long first cell has a line of its own, above the rest of its row.
        if line.startswith(" ") and entries:
            entries[-1].append(line)
        else:
            entries.append([line])
    return _Entries(noun, [head], entries)


def _listings(changes: Comparison, width: int) -> list[_Entries]:
    def indented(sentences: Iterable[str]) -> list[str]:
        return [line for sentence in sentences for line in wrapped(sentence, width, 2, 2)]

    workloads = [
        [
            heading(str(w.key)),
            *indented([*workload_sentences(w, changes), *effects(w, changes.prices)]),
        ]
        for w in sorted(changes.workloads, key=lambda each: -_weight(each))
    ]
    quotas = [[heading(str(q.key)), *indented(quota_sentences(q))] for q in changes.quotas]
    verdicts = [indented([text]) for text in verdict_sentences(changes)]
    return [
        _Entries("workload", (), workloads),
        _Entries("changed quota", (), quotas),
        _table("queue row", USE_HEADER, [*map(queue_cells, changes.queues)], range(3, 8), width),
        _Entries("verdict", [heading("Verdicts")], verdicts),
        _Entries("uncounted change", [heading(UNSEEN_TITLE)], [*_unseen(changes.unseen, width)]),
    ]


def _unseen(changes: Sequence[UncountedChange], width: int) -> Iterator[list[str]]:
    """The first entry of each cause states it. Those with a changed size come first."""
    by_cause: dict[str, list[UncountedChange]] = {}
    for change in sorted(changes, key=lambda change: not change.values):
        by_cause.setdefault(change.entry.cause, []).append(change)
    for cause, alike in by_cause.items():
        lead = wrapped(f"As {cause}:", width, 2)
        for entry, values in alike:
            detail = f": {entry.detail}" if entry.detail else ""
            lines = (line for each in values for line in wrapped(value_text(each), width, 6, 2))
            yield [*lead, *wrapped(entry.subject + detail, width, 4, 4), *lines]
            lead = []
