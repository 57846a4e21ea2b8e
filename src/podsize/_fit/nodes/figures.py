"""A placement for each scenario, as figures for each node or pool."""

from collections.abc import Iterable, Mapping

from podsize._fit.nodes.fleets import Pools
from podsize._fit.scene import Claim
from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item
from podsize._fit.solver.solving import Outcome
from podsize._model.objects.workload import SCENARIOS, Counts, Scenario
from podsize._model.results.fit import NodeUse, Placed, PoolUse
from podsize._model.values.amounts import Amounts, weighted_sum

Load = list[tuple[Item, int]]


def node_uses(outcomes: Mapping[Scenario, Outcome]) -> tuple[NodeUse, ...]:
    site = outcomes["declared"].board.problem.site
    loads = {scenario: _loads(outcome.board) for scenario, outcome in outcomes.items()}
    uses = []
    for position, node in enumerate(site.index.nodes):
        here = {scenario: loads[scenario].get(position, []) for scenario in SCENARIOS}
        unlisted = ((i.demand.need, n) for i, n in here["declared"] if i.demand.claim is None)
        others = weighted_sum([(site.held[position], 1), *unlisted])
        planned = {scenario: _requested(load) for scenario, load in here.items()}
        placed = {scenario: _placed(load) for scenario, load in here.items()}
        uses.append(
            NodeUse(node.name, node.allocatable, others, planned, placed, not node.cordoned)
        )
    return tuple(uses)


def pool_uses(pools: Pools, outcomes: Mapping[Scenario, Outcome]) -> tuple[PoolUse, ...]:
    loads = {scenario: _loads(outcome.board) for scenario, outcome in outcomes.items()}
    spans = {scenario: list(pools.spans(outcome)) for scenario, outcome in outcomes.items()}
    uses = []
    for number, pool in enumerate(pools.pools):
        here = {
            s: [entry for node in spans[s][number] for entry in loads[s].get(node, ())]
            for s in SCENARIOS
        }
        use = PoolUse(
            pool.name,
            pools.samples.nodes[number].allocatable,
            pool.least,
            pool.most,
            Counts(*(len(spans[scenario][number]) for scenario in SCENARIOS)),
            {scenario: _requested(load) for scenario, load in here.items()},
            {scenario: _placed(load) for scenario, load in here.items()},
        )
        uses.append(use)
    return tuple(uses)


def _loads(board: Board) -> dict[int, Load]:
    loads: dict[int, Load] = {}
    for item, nodes in board.placed.items():
        for node, pods in nodes.items():
            loads.setdefault(node, []).append((item, pods))
    return loads


def _requested(load: Iterable[tuple[Item, int]]) -> Amounts:
    return weighted_sum((item.demand.need, pods) for item, pods in load if item.demand.claim)


def _placed(load: Iterable[tuple[Item, int]]) -> tuple[Placed, ...]:
    counts: dict[Claim, Placed] = {}
    for item, pods in load:
        if claim := item.demand.claim:
            earlier = counts.get(claim)
            total = pods + (earlier.pods if earlier else 0)
            counts[claim] = Placed(claim.key, claim.pod_set.name, total)
    return tuple(sorted(counts.values(), key=lambda each: (each.workload, each.pod_set)))
