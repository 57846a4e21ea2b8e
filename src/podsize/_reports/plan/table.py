"""One environment's tables for the terminal: its workloads, totals and checks."""

from collections.abc import Callable, Iterator, Mapping

from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis, PlannedPodSet, PlannedWorkload, by_namespace
from podsize._model.results.fit import Verdicts
from podsize._model.results.totals import Total, totals_of
from podsize._model.values.amounts import CPU, MEMORY, Amounts, human_amount, rounded_amount
from podsize._model.values.scenarios import Scenario
from podsize._reports import phrases
from podsize._reports.plan.fit_text import fit_lines
from podsize._reports.text import Row, filled_table, heading, wrapped

_AMOUNT_HEADERS = ("CPU", "LIMIT", "MEMORY", "LIMIT")
_NUMBERS = range(1, 6)


def environment_lines(
    analysis: Analysis, width: int, prices: Prices | None, explain: bool
) -> Iterator[str]:
    namespaces = by_namespace(analysis.workloads)
    yield from total_lines(analysis, width, prices)
    for namespace, workloads in namespaces.items():
        yield heading(f"Namespace {namespace}")
        rows = [row for workload in workloads for row in _workload_rows(workload)]
        header = ("WORKLOAD", "PODS", *_AMOUNT_HEADERS, "QOS/CLASS")
        yield from (*filled_table(header, rows, width, _NUMBERS), "")
        if explain:
            from podsize._reports.plan.explanation import explanation_lines

            yield from explanation_lines(workloads, width)
        if len(namespaces) > 1 and len(workloads) > 1:
            verdicts = {check.title: check.verdicts_in(namespace) for check in analysis.fit.checks}
            yield from (*_totals("SUBTOTAL", totals_of(workloads), verdicts, width), "")
    yield from fit_lines(analysis, width, explain=explain)


def total_lines(analysis: Analysis, width: int, prices: Prices | None) -> Iterator[str]:
    if not analysis.workloads:
        return
    totals = totals_of(analysis.workloads)
    yield from _totals("TOTAL", totals, {c.title: c.verdicts for c in analysis.fit.checks}, width)
    for note in [
        *phrases.partial_note(totals.values()),
        *([_cost(totals, prices)] if prices else []),
    ]:
        yield from wrapped(note, width)
    yield ""


def _cost(totals: Mapping[Scenario, Total], prices: Prices) -> str:
    costs = {
        scenario: phrases.money(prices.monthly(total.requests), prices.currency)
        for scenario, total in totals.items()
    }
    if costs["declared"] == costs["max"]:
        return f"The requests cost {costs['declared']} a month."
    return f"The requests cost {costs['declared']} a month as declared, and {costs['max']} at max."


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
    alike: dict[tuple[object, ...], list[Scenario]] = {}
    for scenario, total in totals.items():
        judged = tuple(values.get(scenario, "-") for values in columns.values())
        amounts = (frozenset(side.items()) for side in (total.requests, total.limits))
        alike.setdefault((total.pods, *amounts, *total.partial_limits, judged), []).append(scenario)
    rows = []
    for scenarios in alike.values():
        total = totals[first := scenarios[0]]
        cells = [phrases.scenario_names(scenarios), str(total.pods), *phrases.total_cells(total)]
        rows.append(Row([*cells, *(values.get(first, "-") for values in columns.values())]))
        rows += _others(total.requests, total.limits, rounded_amount)
    yield from filled_table((title, "PODS", *_AMOUNT_HEADERS, *columns), rows, width, _NUMBERS)
