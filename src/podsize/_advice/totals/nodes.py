"""The nodes that a plan needs, and what they cost."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from msgspec.structs import replace

from podsize._model.objects.document import Document
from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import Savings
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


def with_nodes(
    savings: Savings,
    plans: tuple[Analysis, Analysis],
    policy: PolicySpec,
    existing: Sequence[Document],
    namespace: str,
) -> Savings:
    """`plans` are those before and after the advice."""
    needed = (_needed(plan, policy, existing, namespace) for plan in plans)
    (old, old_cost), (new, new_cost) = needed
    if old_cost is None or new_cost is None:
        return replace(savings, nodes=(old, new))
    currency = (policy.prices or Prices()).currency
    return replace(savings, nodes=(old, new), node_cost=(old_cost, new_cost), currency=currency)


def _needed(
    plan: Analysis, policy: PolicySpec, existing: Sequence[Document], namespace: str
) -> tuple[int | None, Fraction | None]:
    """Return the number of nodes if every pod was placed, and their cost if each has a price."""
    check = plan.fit.find(NodeCheck)
    if not check or not _is_placed(check, plan):
        return None, None
    prices = {pool.name: pool.price for pool in policy.node_pools}
    groups = [(pool.needed.declared, prices.get(pool.name)) for pool in check.pools]
    if check.nodes:
        from podsize._engine.draining import prices_of_needed

        groups += ((1, price) for price in prices_of_needed(plan, existing, policy, namespace))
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
