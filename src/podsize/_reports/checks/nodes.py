"""The figures of the node check."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._model.results.fit import (
    PODS,
    NodeCheck,
    NodeUse,
    PlacedPods,
    PoolUse,
)
from podsize._model.values.amounts import (
    CPU,
    MEMORY,
    Amounts,
    format_amounts,
    human_amount,
    rounded_amount,
    weighted_sum,
)
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._model.wording import counted
from podsize._reports import markdown
from podsize._reports.checks.view import SCENARIO_HEADERS, CheckView
from podsize._reports.json_parts import (
    InEnvironmentJson,
    Quantities,
)
from podsize._reports.phrases import pools_cost, resource_order
from podsize._reports.text import Row, heading, table, wrapped

_SHOWN = (CPU, MEMORY, PODS)


class PoolJson(InEnvironmentJson):
    """A node pool."""

    name: str
    """The pool's name."""
    allocatable: Quantities
    """What one node offers."""
    min: int
    """The fewest nodes that it has, besides `given`."""
    max: int | None
    """The most nodes that it may have, or null with no bound."""
    needed: dict[Scenario, int]
    """The nodes that the pods need, besides `given`."""
    given: int
    """How many of the known Nodes belong to it."""
    machine: str | None
    """The size that podsize chose, if the pool has a choice."""
    price: float | None
    """The monthly price of one node."""


def _json(check: NodeCheck, environment: str | None) -> dict[str, list[PoolJson]]:
    return {"pools": [_pool_json(pool, environment) for pool in check.pools]} if check.pools else {}


def _pool_json(pool: PoolUse, environment: str | None) -> PoolJson:
    return {
        "name": pool.name,
        "allocatable": format_amounts(pool.allocatable),
        "min": pool.least,
        "max": pool.most,
        "needed": dict(zip(SCENARIOS, pool.needed, strict=True)),
        "given": pool.given,
        "machine": pool.machine,
        "price": None if pool.price is None else float(pool.price),
        "environment": environment,
    }


def _lines(check: NodeCheck, width: int, explain: bool) -> Iterator[str]:
    if check.nodes:
        yield from _nodes(check.nodes, width)
    if check.nodes and explain:
        yield from _placement(check.nodes, width)
    if check.pools:
        yield from _pools(
            check.pools, "Nodes to add" if check.nodes else "Nodes needed", width, explain
        )
    if cost := pools_cost(check):
        yield from (*wrapped(cost, width), "")


def _nodes(nodes: Sequence[NodeUse], width: int) -> Iterator[str]:
    def total(parts: Iterable[Amounts]) -> Amounts:
        return weighted_sum((part, 1) for part in parts)

    planned = [total(node.planned[scenario] for node in nodes) for scenario in SCENARIOS]
    columns = [total(n.allocatable for n in nodes), total(n.others for n in nodes), *planned]
    resources = sorted({*_SHOWN, *planned[-1]}, key=resource_order)
    cordoned = sum(not node.schedulable for node in nodes)
    note = f", {cordoned:,} cordoned" if cordoned else ""
    yield heading(f"Placed on {counted(len(nodes), 'node')}{note}")
    rows = (Row([r, *(rounded_amount(r, each.get(r, 0)) for each in columns)]) for r in resources)
    header = ("RESOURCE", "ALLOCATABLE", "OTHERS", *SCENARIO_HEADERS)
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


def _pods(placed: Sequence[PlacedPods]) -> Row:
    names = (
        f"{each.pods} × {each.workload}{'' if each.pod_set == 'main' else f' {each.pod_set}'}"
        for each in placed
    )
    return Row([f"  {', '.join(names)}"], dim=True)


def _pools(pools: Sequence[PoolUse], title: str, width: int, explain: bool) -> Iterator[str]:
    rows = []
    for pool in pools:
        size = (
            human_amount(resource, pool.allocatable.get(resource, 0)) for resource in (CPU, MEMORY)
        )
        least = pool.least + pool.given
        upper = "" if least == pool.most else "+" if pool.most is None else f"-{pool.most}"
        name = f"{pool.name} ({pool.machine})" if pool.machine else pool.name
        rows.append(Row([name, *size, f"{least}{upper}", *map(str, pool.needed)]))
        if explain and pool.placed["declared"]:
            rows.append(_pods(pool.placed["declared"]))
    yield heading(title)
    header = ("POOL", "CPU", "MEMORY", "HAS", *SCENARIO_HEADERS)
    yield from table(header, rows, width, range(1, 8))
    yield ""


def _markdown(check: NodeCheck) -> list[str]:
    return [markdown.escape(cost)] if (cost := pools_cost(check)) else []


VIEW = CheckView(_lines, _json, _markdown, "nodes.html")
