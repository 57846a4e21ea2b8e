"""A comparison as a pull-request comment."""

from collections.abc import Iterator, Sequence

from podsize._model.results.comparison import Comparison, UncountedChange
from podsize._reports import markdown
from podsize._reports.checks.queues import USE_HEADER
from podsize._reports.diff.merging import shared_changes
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
from podsize._reports.environments import uncounted_row

_MOST_GROUPS = 20
_MOST_NAMES = 20


def diff_markdown(comparisons: Sequence[Comparison]) -> str:
    """scripts/comment.py tells from the title whether anything changed."""
    limits, new, fixed = findings_of(comparisons)
    groups, sections = shared_changes(comparisons), list[Sequence[str]]()
    for group in groups[:_MOST_GROUPS]:
        own = _sections(group.changes)
        if title := group_title(group, comparisons, _MOST_NAMES):
            own = [markdown.under(title, own)]
        sections += own
    others = (
        [group_title(group, comparisons, _MOST_NAMES), _count(group.changes)]
        for group in groups[_MOST_GROUPS:]
    )
    return markdown.document(
        [f"### podsize: {summary(comparisons)}"],
        markdown.titled("New findings", markdown.finding_items(new)),
        markdown.titled(LIMITS_TITLE, markdown.finding_items(limits)),
        *sections,
        markdown.table(("Also changed", "Changes"), others),
        markdown.titled("Totals", markdown.table(*totals_table(comparisons))),
        markdown.titled("Fixed findings", markdown.finding_items(fixed)),
    )


def _count(changes: Comparison) -> str:
    kinds = changes.workloads, changes.quotas, changes.queues, changes.verdicts, changes.unseen
    return f"{sum(map(len, kinds)):,}"


def _sections(comparison: Comparison) -> list[Sequence[str]]:
    workloads = (
        [
            str(change.key),
            "; ".join(workload_sentences(change, comparison)),
            "; ".join(effects(change, comparison.prices)),
        ]
        for change in comparison.workloads
    )
    verdicts = (f"- {markdown.escape(text)}" for text in verdict_sentences(comparison))
    quotas = ([str(each.key), "; ".join(quota_sentences(each))] for each in comparison.quotas)
    return [
        markdown.table(
            ("Workload", "Running → Git" if comparison.is_live else "Change", "Requests"), workloads
        ),
        markdown.table(("Quota, queue or LimitRange", "Change"), quotas),
        markdown.table(USE_HEADER, map(queue_cells, comparison.queues), range(3, 8)),
        markdown.titled("Verdicts", verdicts),
        markdown.table((UNSEEN_TITLE, "Change", "Why", "Where"), _unseen_rows(comparison.unseen)),
    ]


def _unseen_rows(changes: Sequence[UncountedChange]) -> Iterator[list[str]]:
    """Give each value its own row, because paths are long and a cell's text is cut."""
    for entry, values in changes:
        subject, reason, place = uncounted_row(entry)
        first, *others = [*map(value_text, values)] or ["no size that podsize can read"]
        yield [subject, first, reason, place]
        yield from (["", text, "", ""] for text in others)
