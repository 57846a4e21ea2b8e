"""A plan for the terminal: the verdict, what needs action, the figures, and what to do next."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis, PlannedWorkload
from podsize._model.results.totals import totals_of
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.wording import counted
from podsize._reports import phrases
from podsize._reports.environments import across_environments, by_cause, uncounted_lines
from podsize._reports.findings_text import finding_lines, worst_findings
from podsize._reports.plan import overview
from podsize._reports.plan.fit_text import lead_lines
from podsize._reports.plan.table import environment_lines, total_lines
from podsize._reports.text import (
    Row,
    clipped,
    filled_table,
    heading,
    height,
    largest_fitting,
    printable,
    wrapped,
)

_MOST_ENVIRONMENTS = 8
_MOST_WORKLOADS = 5
_MOST_FINDING_LINES = 24
_LEAST_FINDING_LINES = 8


def whole_plan(
    analyses: Sequence[Analysis],
    width: int,
    prices: Prices | None = None,
    *,
    explain: bool = False,
    skipped: int = 0,
) -> Iterator[str]:
    """Yield every environment with all its findings and workloads."""
    yield from (*_verdict(analyses, width, _skipped(skipped)), "")
    if analyses[0].environment is not None:
        yield from _environments(overview.in_order(analyses), width)
    for analysis in overview.in_order(analyses):
        yield from _title(analysis, analyses)
        yield from lead_lines(analysis, width)
        yield from _paragraph(list(finding_lines(analysis.findings, width)))
        yield from _not_counted(analysis, width)
        yield from environment_lines(analysis, width, prices, explain)


def one_screen(
    analyses: Sequence[Analysis],
    width: int,
    prices: Prices | None = None,
    *,
    room: int,
    next_step: str = "",
    skipped: int = 0,
) -> list[str]:
    """Return lines that take at most `room` rows. A plan that fits them is shown whole."""
    ranked = overview.by_interest(analyses)
    findings = across_environments(each for analysis in ranked for each in analysis.findings)
    aside = " --all shows the info." * any(each.severity == "info" for each in findings)
    if not any(each.workloads or each.uncounted for each in analyses):
        aside += _skipped(skipped)
    opening = _paragraph(clipped(_verdict(analyses, width, aside), width, 5))
    closing = _closing(printable(next_step), width)
    room -= height([*opening, *closing], width)
    # Each environment and each workload takes a row, so a large plan need not be laid out.
    least = sum(max(sum(bool(w.pod_sets) for w in each.workloads), 1) for each in analyses)
    whole = _small(ranked, findings, width, prices, room) if least <= room else iter(())
    body = list(islice(whole, room + 1))
    if max(least, height(body, width)) > room:
        body = _brief(ranked, findings, width, prices, room)
    lines = [*opening, *body, *closing]
    return lines if lines[-1] else lines[:-1]


def _closing(next_step: str, width: int) -> list[str]:
    """A command is never broken, so that it can be copied."""
    if len(next_step) <= width:
        return [next_step] if next_step else []
    purpose, colon, command = next_step.partition(": ")
    return clipped([purpose + colon.strip(), f"  {command}"], width, 4)


def _skipped(count: int) -> str:
    return f" Skipped {counted(count, 'other file')}." if count else ""


def _verdict(analyses: Sequence[Analysis], width: int, aside: str) -> list[str]:
    text = overview.summary(analyses)
    if any(each.workloads or each.uncounted for each in analyses):
        text = f"{overview.headline(analyses)}. {text}"
    lines = wrapped(text + aside, width)
    if any(_is_unwritten(workload) for each in analyses for workload in each.workloads):
        lines.append("This includes podsize's decisions, which `write` or `render` applies.")
    return lines


def _is_unwritten(planned: PlannedWorkload) -> bool:
    has_receipt = planned.base is not planned.workload.manifest.data or any(
        holder.base is not holder.manifest.data for holder in planned.holders
    )
    return bool(
        (planned.edits and not has_receipt) or len(planned.generated) > len(planned.superseded)
    )


def _paragraph(lines: Sequence[str]) -> list[str]:
    return [*lines, ""] if lines and lines[-1] else list(lines)


def _title(analysis: Analysis, analyses: Sequence[Analysis]) -> list[str]:
    return [heading(f"== Environment {analysis.environment} =="), ""] * (len(analyses) > 1)


def _not_counted(analysis: Analysis, width: int) -> Iterator[str]:
    # A single one is told in full by its finding.
    if len(analysis.uncounted) > 1:
        yield from uncounted_lines(analysis.uncounted, width)


def _small(
    analyses: Sequence[Analysis],
    findings: Sequence[Finding],
    width: int,
    prices: Prices | None,
    room: int,
) -> Iterator[str]:
    """Yield every workload and every cause. The caller stops reading if that is too long."""
    first, *others = analyses
    if not others:
        yield from lead_lines(first, width)
    yield from _paragraph(worst_findings(findings, width, room))
    if not others:
        yield from _not_counted(first, width)
    if first.environment is not None:
        yield from _environments(analyses, width)
    for analysis in analyses:
        lead = lead_lines(analysis, width) if others and analysis.workloads else ()
        lines = chain(lead, environment_lines(analysis, width, prices, explain=False))
        if start := list(islice(lines, 1)):
            yield from chain(_title(analysis, analyses), start, lines)


def _brief(
    analyses: Sequence[Analysis],
    findings: Sequence[Finding],
    width: int,
    prices: Prices | None,
    room: int,
) -> list[str]:
    """Each part takes its share of what is left, and the findings take the rest."""
    first, is_alone = analyses[0], len(analyses) == 1
    left = room - _LEAST_FINDING_LINES

    def part(lines: Sequence[str], most: int) -> list[str]:
        nonlocal left
        kept = _paragraph(clipped(lines[:-1], width, min(most, left) - 1))
        left -= height(kept, width)
        return kept

    def rows(count: int) -> list[str]:
        return _environments(analyses[:count], width, len(analyses) - count)

    if is_alone:
        totals = part(list(total_lines(first, width, prices)), 14)
    else:
        totals = part(largest_fitting(rows, _MOST_ENVIRONMENTS, width, min(14, left)), 14)
    lead = part(list(lead_lines(first, width)) if is_alone else [], 7)
    # A failure is left to its finding, which has the tool's message.
    uncounted = [u for each in analyses for u in each.uncounted if not u.failure]
    causes = by_cause(uncounted)[: overview.MOST_CAUSES]
    gaps = part([*(line for each in causes for line in _cause(each, width)), ""], 8)
    told = {(Reading.NOT_COUNTED.slug, (each[0].cause,)) for each in causes}
    untold = [each for each in findings if (each.code, each.topic) not in told]
    sized = next((each for each in analyses if each.workloads), first)
    heavy = _by_size(sized)
    place = "" if is_alone else f" in {sized.environment}"
    largest = part(
        largest_fitting(
            lambda count: _largest(heavy, count, place, width),
            _MOST_WORKLOADS,
            width,
            min(11, left),
        ),
        11,
    )
    left = min(left + _LEAST_FINDING_LINES - 1, _MOST_FINDING_LINES)
    acute = largest_fitting(lambda most: worst_findings(untold, width, most), left, width, left)
    return [*lead, *_paragraph(acute), *gaps, *totals, *largest]


def _cause(alike: Sequence[Uncounted], width: int) -> list[str]:
    text = f"{len(alike):,} not counted, as {alike[0].cause}. {alike[0].way_out}"
    return wrapped(text.rstrip(), width, hang=2)


def _environments(analyses: Sequence[Analysis], width: int, more: int = 0) -> list[str]:
    rows = []
    for analysis in analyses:
        severities = [finding.severity for finding in analysis.findings]
        counts = severities.count("error"), severities.count("warning"), len(analysis.uncounted)
        rows.append(Row([*overview.cells(analysis), *(f"{n:,}" if n else "-" for n in counts)]))
    if more > 0:
        rows.append(Row([f"And {counted(more, 'more environment')}. --all shows them."], dim=True))
    header = [*(name.upper() for name in overview.HEADER), "ERRORS", "WARNINGS", "NOT COUNTED"]
    return [*filled_table(header, rows, width, [*overview.NUMBERS, 6, 7, 8]), ""]


def _by_size(analysis: Analysis) -> list[PlannedWorkload]:
    """A workload's size is its share of the requested CPU, plus its share of the memory."""
    whole = totals_of(analysis.workloads)["declared"].requests

    def share(workload: PlannedWorkload) -> float:
        return sum(
            each.counts.declared * each.requests.get(resource, 0) / (whole.get(resource) or 1)
            for each in workload.pod_sets
            for resource in (CPU, MEMORY)
        )

    return sorted(analysis.workloads, key=share, reverse=True)


def _largest(workloads: Sequence[PlannedWorkload], count: int, place: str, width: int) -> list[str]:
    if not workloads:
        return []
    rows = []
    for workload in workloads[:count]:
        total = totals_of([workload])["declared"]
        amounts = (phrases.total_or_dash(total.requests, resource) for resource in (CPU, MEMORY))
        rows.append(Row([str(workload.key), f"{total.pods:,}", *amounts]))
    if (more := len(workloads) - count) > 0:
        rows.append(Row([f"And {counted(more, 'more workload')}. --all shows them."], dim=True))
    table = filled_table(("WORKLOAD", "PODS", "CPU", "MEMORY"), rows, width, range(1, 4))
    return [heading(f"Largest requests{place}"), *table, ""]
