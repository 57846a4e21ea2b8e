"""The figures of the node check."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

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
    spoken_amount,
    weighted_sum,
)
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario
from podsize._model.wording import counted
from podsize._reports import markdown
from podsize._reports.checks.tables import scenario_table
from podsize._reports.checks.view import CheckView, Gauge
from podsize._reports.json_parts import (
    InEnvironmentJson,
    Quantities,
)
from podsize._reports.phrases import money, resource_order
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


def _sums(nodes: Sequence[NodeUse]) -> list[Amounts]:
    """Return what the nodes offer, what others take, and what is placed in each scenario."""

    def total(parts: Iterable[Amounts]) -> Amounts:
        return weighted_sum((part, 1) for part in parts)

    planned = [total(node.planned[scenario] for node in nodes) for scenario in SCENARIOS]
    return [total(n.allocatable for n in nodes), total(n.others for n in nodes), *planned]


def _nodes(nodes: Sequence[NodeUse], width: int) -> Iterator[str]:
    columns = _sums(nodes)
    resources = sorted({*_SHOWN, *columns[-1]}, key=resource_order)
    cordoned = sum(not node.schedulable for node in nodes)
    note = f", {cordoned:,} cordoned" if cordoned else ""
    yield heading(f"Placed on {counted(len(nodes), 'node')}{note}")
    rows = [Row([r, *(rounded_amount(r, each.get(r, 0)) for each in columns)]) for r in resources]
    is_shared = any(columns[1].values())
    yield from scenario_table(
        ("RESOURCE", "ALLOCATABLE", "OTHERS" if is_shared else ""), rows, width
    )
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
    yield from scenario_table(("POOL", "CPU", "MEMORY", "HAS"), rows, width)
    yield ""


def _markdown(check: NodeCheck) -> list[str]:
    return [markdown.escape(cost)] if (cost := pools_cost(check)) else []


def pools_cost(check: NodeCheck) -> str | None:
    """Word what the pools cost. Return None unless nodes are needed, and each has a price."""
    used = [pool for pool in check.pools if pool.needed.max]
    prices = [(pool.price, pool.needed) for pool in used if pool.price is not None]
    if not used or len(prices) < len(used):
        return None
    declared, most = (
        money(sum((price * nodes.of(s) for price, nodes in prices), Fraction()), check.currency)
        for s in ("declared", "max")
    )
    nodes = "The nodes to add" if check.nodes else "The nodes needed"
    return f"{nodes} cost {declared} a month as declared, and {most} at max."


def _gauges(check: NodeCheck) -> Iterator[list[Gauge]]:
    whole, others, *planned = _sums(check.nodes)
    title = f"Placed on {counted(len(check.nodes), 'node')}"
    found = []
    for resource in CPU, MEMORY:
        size, placed = whole.get(resource, 0), Counts(*(each.get(resource, 0) for each in planned))
        spoken = spoken_amount(resource, size)
        found.append(Gauge(title, resource, spoken, size, others.get(resource, 0), placed))
    yield found
    yield from map(_pool_gauges, check.pools)


def _pool_gauges(pool: PoolUse) -> list[Gauge]:
    """A pool with no upper bound is never full, so it is measured by the nodes that it needs."""
    title, needed = f"Pool {pool.name}", pool.needed
    if pool.most is not None:
        most = counted(pool.most, "node")
        return [Gauge(title, "nodes", most, pool.most, pool.given, needed)]
    found = []
    for resource in CPU, MEMORY:
        whole = pool.allocatable.get(resource, 0) * needed.declared
        used = pool.planned["declared"].get(resource, 0)
        nodes = counted(needed.declared, "new node")
        found.append(Gauge(title, resource, nodes, whole, 0, Counts(used, used, used, used)))
    return found


VIEW = CheckView(_lines, _json, _markdown, "nodes.html", _gauges)
