"""A placement for each scenario, as figures for each node or pool."""

from collections.abc import Iterable, Mapping
from itertools import takewhile

from podsize._fit.nodes.attempts import Attempt
from podsize._fit.nodes.demands import Demand
from podsize._fit.nodes.supply import NodePools
from podsize._fit.release import PodSetRollout
from podsize._model.results.fit import NodeUse, PlacedPods, PoolUse
from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario

Load = list[tuple[Demand, int]]


def node_uses(attempts: Mapping[Scenario, Attempt]) -> tuple[NodeUse, ...]:
    node_capacity = attempts["declared"].capacity
    loads = {scenario: _loads(attempt) for scenario, attempt in attempts.items()}
    uses = []
    for position, node in enumerate(takewhile(lambda n: not n.pool, node_capacity.index.nodes)):
        here = {scenario: loads[scenario].get(position, []) for scenario in SCENARIOS}
        unlisted = ((d.need, n) for d, n in here["declared"] if d.rollout is None)
        others = weighted_sum([(node_capacity.held[position], 1), *unlisted])
        planned = {scenario: _requested(load) for scenario, load in here.items()}
        placed = {scenario: _placed(load) for scenario, load in here.items()}
        uses.append(
            NodeUse(node.name, node.allocatable, others, planned, placed, not node.cordoned)
        )
    return tuple(uses)


def pool_uses(pools: NodePools, attempts: Mapping[Scenario, Attempt]) -> tuple[PoolUse, ...]:
    loads = {scenario: _loads(attempt) for scenario, attempt in attempts.items()}
    spans = {scenario: list(pools.spans(attempt)) for scenario, attempt in attempts.items()}
    uses = []
    for (pool, machine), numbers in pools.by_machine.items():
        nodes = {s: [node for number in numbers for node in spans[s][number]] for s in SCENARIOS}
        here = {s: [entry for n in nodes[s] for entry in loads[s].get(n, ())] for s in SCENARIOS}
        use = PoolUse(
            pool.name,
            pools.groups[numbers[0]].machine.node.allocatable,
            pool.least,
            pool.most,
            Counts(*(len(nodes[scenario]) for scenario in SCENARIOS)),
            {scenario: _requested(load) for scenario, load in here.items()},
            {scenario: _placed(load) for scenario, load in here.items()},
            pool.given,
            None if pool.is_exact else machine,
            pool.price,
        )
        uses.append(use)
    return tuple(uses)


def _loads(attempt: Attempt) -> dict[int, Load]:
    loads: dict[int, Load] = {}
    for batch, nodes in attempt.placement.placed.items():
        for node, pods in nodes.items():
            loads.setdefault(node, []).append((attempt.demands[batch], pods))
    return loads


def _requested(load: Iterable[tuple[Demand, int]]) -> Amounts:
    return weighted_sum((demand.need, pods) for demand, pods in load if demand.rollout)


def _placed(load: Iterable[tuple[Demand, int]]) -> tuple[PlacedPods, ...]:
    counts: dict[PodSetRollout, PlacedPods] = {}
    for demand, pods in load:
        if rollout := demand.rollout:
            earlier = counts.get(rollout)
            total = pods + (earlier.pods if earlier else 0)
            counts[rollout] = PlacedPods(rollout.key, rollout.pod_set.name, total)
    return tuple(sorted(counts.values(), key=lambda each: (each.workload, each.pod_set)))
