"""A placement for each scenario, as figures for each node or pool."""

from collections.abc import Iterable, Mapping

from podsize._fit.nodes.fleets import Pools
from podsize._fit.scene import PodSetRollout
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch
from podsize._fit.solver.solving import Solution
from podsize._model.results.fit import NodeUse, Placed, PoolUse
from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario

Load = list[tuple[PodBatch, int]]


def node_uses(outcomes: Mapping[Scenario, Solution]) -> tuple[NodeUse, ...]:
    node_capacity = outcomes["declared"].placement.problem.node_capacity
    loads = {scenario: _loads(outcome.placement) for scenario, outcome in outcomes.items()}
    uses = []
    for position, node in enumerate(node_capacity.index.nodes):
        here = {scenario: loads[scenario].get(position, []) for scenario in SCENARIOS}
        unlisted = ((i.demand.need, n) for i, n in here["declared"] if i.demand.claim is None)
        others = weighted_sum([(node_capacity.held[position], 1), *unlisted])
        planned = {scenario: _requested(load) for scenario, load in here.items()}
        placed = {scenario: _placed(load) for scenario, load in here.items()}
        uses.append(
            NodeUse(node.name, node.allocatable, others, planned, placed, not node.cordoned)
        )
    return tuple(uses)


def pool_uses(pools: Pools, outcomes: Mapping[Scenario, Solution]) -> tuple[PoolUse, ...]:
    loads = {scenario: _loads(outcome.placement) for scenario, outcome in outcomes.items()}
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


def _loads(placement: Placement) -> dict[int, Load]:
    loads: dict[int, Load] = {}
    for batch, nodes in placement.placed.items():
        for node, pods in nodes.items():
            loads.setdefault(node, []).append((batch, pods))
    return loads


def _requested(load: Iterable[tuple[PodBatch, int]]) -> Amounts:
    return weighted_sum((batch.demand.need, pods) for batch, pods in load if batch.demand.claim)


def _placed(load: Iterable[tuple[PodBatch, int]]) -> tuple[Placed, ...]:
    counts: dict[PodSetRollout, Placed] = {}
    for batch, pods in load:
        if claim := batch.demand.claim:
            earlier = counts.get(claim)
            total = pods + (earlier.pods if earlier else 0)
            counts[claim] = Placed(claim.key, claim.pod_set.name, total)
    return tuple(sorted(counts.values(), key=lambda each: (each.workload, each.pod_set)))
