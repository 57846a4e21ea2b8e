"""Quota and node details for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import PODS, GangStart, NodeUse, Placed, PoolUse, QuotaFit, QuotaUse
from podsize._model.values.amounts import CPU, MEMORY, Amounts, human_amount, weighted_sum
from podsize._model.values.scenarios import SCENARIOS
from podsize._reports.phrases import resource_order
from podsize._reports.text import Row, heading, plural, table

_SCENARIO_HEADERS = tuple(scenario.upper() for scenario in SCENARIOS)
_SHOWN = (CPU, MEMORY, PODS)


def fit_lines(analysis: Analysis, width: int, *, explain: bool) -> Iterator[str]:
    fit = analysis.fit
    for quota in fit.quotas:
        yield from _quota(quota, width, explain)
    if fit.node_uses:
        yield from _nodes(fit.node_uses, width)
    if fit.node_uses and explain:
        yield from _placement(fit.node_uses, width)
    if fit.pools:
        yield from _pools(fit.pools, width, explain)
    if fit.gangs:
        yield from _gangs(fit.gangs, width)


def _quota(quota: QuotaFit, width: int, explain: bool) -> Iterator[str]:
    if quota.uses:
        yield heading(f"ResourceQuota {quota.namespace}/{quota.name}")
        rows = (row for use in quota.uses for row in _quota_rows(use, explain))
        yield from table(("KEY", "HARD", "AVAILABLE", *_SCENARIO_HEADERS), rows, width, range(1, 7))
        yield ""


def _quota_rows(use: QuotaUse, explain: bool) -> Iterator[Row]:
    def cells(amounts: Iterable[int]) -> list[str]:
        return [human_amount(use.resource, amount) for amount in amounts]

    yield Row([use.key, *cells((use.hard, use.available, *use.needed))])
    if any(short := [use.short_by(scenario) for scenario in SCENARIOS]):
        spelt = (cell if amount else "-" for cell, amount in zip(cells(short), short, strict=True))
        yield Row(["  short by", "", "", *spelt])
    for each in use.consumers if explain else ():
        name = f"  {each.workload.kind}/{each.workload.name}{'' if each.planned else ' (running)'}"
        yield Row([name, "", "", *cells(each.amounts)], dim=True)


def _nodes(nodes: Sequence[NodeUse], width: int) -> Iterator[str]:
    def total(parts: Iterable[Amounts]) -> Amounts:
        return weighted_sum((part, 1) for part in parts)

    planned = [total(node.planned[scenario] for node in nodes) for scenario in SCENARIOS]
    columns = [total(n.allocatable for n in nodes), total(n.others for n in nodes), *planned]
    resources = sorted({*_SHOWN, *planned[-1]}, key=resource_order)
    cordoned = sum(not node.schedulable for node in nodes)
    note = f", {cordoned:,} cordoned" if cordoned else ""
    yield heading(f"Placed on {plural(len(nodes), 'node')}{note}")
    rows = (Row([r, *(human_amount(r, each.get(r, 0)) for each in columns)]) for r in resources)
    header = ("RESOURCE", "ALLOCATABLE", "OTHERS", *_SCENARIO_HEADERS)
    yield from table(header, rows, width, range(1, 7))
    yield ""


def _placement(nodes: Sequence[NodeUse], width: int) -> Iterator[str]:
    rows = []
    for node in (node for node in nodes if node.placed["declared"]):
        requested, size = node.requested("declared"), node.allocatable
        fill = (
            f"{human_amount(r, requested.get(r, 0))}/{human_amount(r, size.get(r, 0))}"
            for r in _SHOWN
        )
        rows += [Row([node.name, *fill]), _pods(node.placed["declared"])]
    if rows:
        yield heading("One placement of the declared pods")
        yield from table(("NODE", "CPU", "MEMORY", "PODS"), rows, width, range(1, 4))
        yield ""


def _pods(placed: Sequence[Placed]) -> Row:
    names = (
        f"{each.pods} × {each.workload}{'' if each.pod_set == 'main' else f' {each.pod_set}'}"
        for each in placed
    )
    return Row([f"  {', '.join(names)}"], dim=True)


def _pools(pools: Sequence[PoolUse], width: int, explain: bool) -> Iterator[str]:
    rows = []
    for pool in pools:
        size = (human_amount(resource, pool.allocatable[resource]) for resource in (CPU, MEMORY))
        upper = "" if pool.least == pool.most else "+" if pool.most is None else f"-{pool.most}"
        rows.append(Row([pool.name, *size, f"{pool.least}{upper}", *map(str, pool.needed)]))
        if explain and pool.placed["declared"]:
            rows.append(_pods(pool.placed["declared"]))
    yield heading("Nodes needed")
    header = ("POOL", "CPU", "MEMORY", "HAS", *_SCENARIO_HEADERS)
    yield from table(header, rows, width, range(1, 8))
    yield ""


def _gangs(gangs: Sequence[GangStart], width: int) -> Iterator[str]:
    rows = (Row([str(gang.workload), str(gang.min_member), gang.verdict]) for gang in gangs)
    yield from table(("GANG", "MINIMUM", "START"), rows, width, [1])
    yield ""
