"""A plan for the terminal: workloads, totals, then findings."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import (
    Analysis,
    PlannedPodSet,
    PlannedWorkload,
    Total,
    by_namespace,
    summed,
    totals_of,
)
from podsize._model.results.fit import Fit, Verdicts
from podsize._model.values.amounts import CPU, MEMORY, Amounts, human_amount, rounded_amount
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted
from podsize._reports import phrases
from podsize._reports.environments import across_environments, uncounted_causes, uncounted_lines
from podsize._reports.plan import overview
from podsize._reports.plan.explanation import explanation_lines
from podsize._reports.plan.fit_text import fit_lines, lead_lines
from podsize._reports.text import Row, finding_lines, heading, table, wrapped

_AMOUNT_HEADERS = ("CPU", "LIMIT", "MEMORY", "LIMIT")
_NUMBERS = range(1, 6)
_MANY_WORKLOADS = 15
"""A plan of this many workloads is longer than a screen, so its answer also comes first."""
_MOST_ERRORS_FIRST = 3


def plan_lines(
    analyses: Sequence[Analysis],
    width: int,
    prices: Prices | None = None,
    *,
    explain: bool = False,
    skipped: int = 0,
) -> Iterator[str]:
    summary = overview.summary(analyses)
    is_named = analyses[0].environment is not None
    if is_named:
        yield from _environments(analyses, width)
    if is_named or _is_long(analyses[0]):
        yield from wrapped(f"{overview.headline(analyses)}. {summary}", width)
        yield from uncounted_causes([u for each in analyses for u in each.uncounted], width)
        yield ""
    if len(analyses) > 1 or _is_long(analyses[0]):
        yield from _first_errors(analyses, width)
    for analysis in overview.in_order(analyses):
        if len(analyses) > 1:
            yield from (heading(f"== Environment {analysis.environment} =="), "")
        yield from _environment_lines(analysis, width, prices, explain)
    yield summary + (f" Skipped {counted(skipped, 'other file')}." if skipped else "")
    if any(_is_unwritten(workload) for each in analyses for workload in each.workloads):
        yield "This includes podsize's decisions, which `write` or `render` applies."


def _is_long(analysis: Analysis) -> bool:
    return len(analysis.workloads) + len(analysis.uncounted) >= _MANY_WORKLOADS


def _environments(analyses: Sequence[Analysis], width: int) -> Iterator[str]:
    rows = []
    for analysis in overview.in_order(analyses):
        rows.append(Row(overview.cells(analysis)))
        rows += [Row([f"  {text}"], dim=True)] if (text := overview.remark(analysis)) else []
    yield from table([name.upper() for name in overview.HEADER], rows, width, overview.NUMBERS)
    yield ""


def _first_errors(analyses: Sequence[Analysis], width: int) -> Iterator[str]:
    errors = across_environments(
        each for analysis in analyses for each in analysis.findings if each.severity == "error"
    )
    yield from finding_lines(errors[:_MOST_ERRORS_FIRST], width)
    if (more := len(errors) - _MOST_ERRORS_FIRST) > 0:
        yield f"And {counted(more, 'more error')}, below."
    yield from [""] * bool(errors)


def _environment_lines(
    analysis: Analysis, width: int, prices: Prices | None, explain: bool
) -> Iterator[str]:
    namespaces, fit = by_namespace(analysis.workloads), analysis.fit
    subtotals = {name: totals_of(workloads) for name, workloads in namespaces.items()}
    total = list(_total(summed(subtotals.values()), fit, width, prices)) if namespaces else []
    yield from lead_lines(analysis, width)
    yield from total if _is_long(analysis) else ()
    for namespace, workloads in namespaces.items():
        yield heading(f"Namespace {namespace}")
        rows = (row for workload in workloads for row in _workload_rows(workload))
        yield from table(("WORKLOAD", "PODS", *_AMOUNT_HEADERS, "QOS/CLASS"), rows, width, _NUMBERS)
        yield ""
        if explain:
            yield from explanation_lines(workloads, width)
        if len(namespaces) > 1:
            verdicts = {check.title: check.verdicts_in(namespace) for check in fit.checks}
            yield from _totals("SUBTOTAL", subtotals[namespace], verdicts, width)
    yield from total
    yield from fit_lines(analysis, width, explain=explain)
    # A single one is told in full by its finding.
    if len(analysis.uncounted) > 1:
        yield from uncounted_lines(analysis.uncounted, width)
    if analysis.findings:
        yield from finding_lines(analysis.findings, width)
        yield ""


def _total(
    totals: Mapping[Scenario, Total], fit: Fit, width: int, prices: Prices | None
) -> Iterator[str]:
    yield from _totals("TOTAL", totals, {c.title: c.verdicts for c in fit.checks}, width)
    for note in [
        *phrases.partial_note(totals.values()),
        *([_cost(totals, prices)] if prices else []),
    ]:
        yield from (*wrapped(note, width), "")


def _cost(totals: Mapping[Scenario, Total], prices: Prices) -> str:
    costs = {
        scenario: phrases.money(prices.monthly(total.requests), prices.currency)
        for scenario, total in totals.items()
    }
    return f"The requests cost {costs['declared']} a month as declared, and {costs['max']} at max."


def _is_unwritten(planned: PlannedWorkload) -> bool:
    has_receipt = planned.base is not planned.workload.manifest.data or any(
        holder.base is not holder.manifest.data for holder in planned.holders
    )
    return bool(
        (planned.edits and not has_receipt) or len(planned.generated) > len(planned.superseded)
    )


def _others(requests: Amounts, limits: Amounts, spelt: Callable[[str, int], str]) -> Iterator[Row]:
    for label, amounts in (("requests", requests), ("limits", limits)):
        others = {r: n for r, n in amounts.items() if r not in (CPU, MEMORY)}
        if others:
            yield Row([f"  also {label} {phrases.listed(others, spelt)}"], dim=True)


def _workload_rows(workload: PlannedWorkload) -> Iterator[Row]:
    for pod_set in workload.pod_sets:
        title, pods = phrases.pod_set_title(workload, pod_set), phrases.pod_range(pod_set.counts)
        state = phrases.state_of(pod_set)
        yield Row([title, pods, *phrases.size_cells(pod_set.requests, pod_set.limits), state])
        yield from _container_rows(pod_set)
        yield from _others(pod_set.requests, pod_set.limits, human_amount)
        for autoscaler in workload.autoscalers:
            if autoscaler.pod_set == pod_set.name:
                yield Row([f"  {phrases.describe_autoscaler(autoscaler)}"], dim=True)
    if workload.gang:
        yield Row([f"  {phrases.describe_gang(workload.gang)}"], dim=True)


def _container_rows(pod_set: PlannedPodSet) -> Iterator[Row]:
    for planned in pod_set.containers:
        container = planned.admitted
        marks = [container.role] * (container.role != "app") + ["injected"] * container.is_injected
        role = f" ({', '.join(marks)})" if marks else ""
        cells = phrases.size_cells(container.requests, container.limits)
        yield Row([f"  {container.name}{role}", "", *cells, planned.class_name or ""], dim=True)


def _totals(
    title: str,
    totals: Mapping[Scenario, Total],
    verdicts: Mapping[str, Verdicts],
    width: int,
) -> Iterator[str]:
    columns = {name.upper(): values for name, values in verdicts.items() if values}
    rows = []
    for scenario, total in totals.items():
        cells = [scenario, str(total.pods), *phrases.total_cells(total)]
        rows.append(Row([*cells, *(values.get(scenario, "-") for values in columns.values())]))
        rows += _others(total.requests, total.limits, rounded_amount)
    yield from table((title, "PODS", *_AMOUNT_HEADERS, *columns), rows, width, _NUMBERS)
    yield ""
