"""The nodes that a plan needs, and what they cost."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from msgspec.structs import replace

from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import Savings
from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.keys import Key


def replicas_that_ran(plan: Analysis, pods: Mapping[tuple[int, int], float]) -> dict[Key, int]:
    """Return the average replicas of autoscaled workloads that ran more than they declare."""
    found = {}
    for (w, s), count in pods.items():
        workload = plan.workloads[w]
        source = workload.pod_sets[s].source
        if workload.replicas.declared < workload.replicas.max and source.scaled:
            replicas = math.ceil(round(count / max(source.counts.declared, 1), 1))
            if replicas > workload.replicas.declared:
                found[workload.key] = replicas
    return found


def with_nodes(savings: Savings, before: Analysis, after: Analysis, policy: PolicySpec) -> Savings:
    prices = {pool.name: pool.price for pool in policy.node_pools}
    (old, old_cost), (new, new_cost) = (_needed(plan, prices) for plan in (before, after))
    if old_cost is None or new_cost is None:
        return replace(savings, nodes=(old, new))
    currency = (policy.prices or Prices()).currency
    return replace(savings, nodes=(old, new), node_cost=(old_cost, new_cost), currency=currency)


def _needed(
    plan: Analysis, prices: Mapping[str, Fraction | None]
) -> tuple[int | None, Fraction | None]:
    """Return the number of nodes if every pod was placed, and their cost if each has a price."""
    check = plan.fit.find(NodeCheck)
    if not check or not _is_placed(check, plan):
        return None, None
    # Which of the given nodes would stay is not known, so they need to have one price.
    owners = [pool for pool in check.pools if pool.given]
    given_prices = {prices.get(pool.name) for pool in owners}
    is_uniform = len(given_prices) == 1 and sum(pool.given for pool in owners) == len(check.nodes)
    groups = [(pool.needed.declared, prices.get(pool.name)) for pool in check.pools]
    groups.append((_given_nodes(check, plan), given_prices.pop() if is_uniform else None))
    total = sum(count for count, _ in groups)
    priced = [(count, price) for count, price in groups if price is not None]
    if not priced or sum(count for count, _ in priced) < total:
        return total, None
    return total, sum((count * price for count, price in priced), Fraction(0))


def _is_placed(check: NodeCheck, plan: Analysis) -> bool:
    """Pods that only a pool's `max` keeps out are placed on the nodes that it lacks."""
    verdict = check.verdicts["declared"]
    if verdict != "does-not-fit":
        return verdict == "fits"
    movable = {each.key: each for each in plan.workloads if not each.workload.scale.per_node}
    placed = [each for node in check.nodes for each in node.placed["declared"]]
    placed += (each for pool in check.pools for each in pool.placed["declared"])
    declared = sum(s.counts.declared for workload in movable.values() for s in workload.pod_sets)
    return sum(each.pods for each in placed if each.workload in movable) >= declared


def _given_nodes(check: NodeCheck, plan: Analysis) -> int:
    """Count the given nodes that the placement uses, or more if other pods need them too."""
    per_node = {each.key for each in plan.workloads if each.workload.scale.per_node}
    daemons: dict[tuple[object, str], Amounts] = {
        (each.key, pod_set.name): pod_set.requests
        for each in plan.workloads
        if each.key in per_node
        for pod_set in each.pod_sets
    }
    used, load, room = 0, [], []
    for node in check.nodes:
        placed = node.placed["declared"]
        used += any(each.workload not in per_node for each in placed)
        own = [(daemons.get((each.workload, each.pod_set), {}), -each.pods) for each in placed]
        load += [(node.requested("declared"), 1), *own]
        room.append(weighted_sum([(node.allocatable, 1), *own]))
    total = weighted_sum(load)
    return max(used, *(_fewest([r.get(name, 0) for r in room], n) for name, n in total.items()), 0)


def _fewest(sizes: Sequence[int], total: int) -> int:
    for count, size in enumerate(sorted(sizes, reverse=True)):
        if total <= 0:
            return count
        total -= size
    return len(sizes)
