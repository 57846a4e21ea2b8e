"""What advice saves: in requests over the hours that pods ran, in money, and in nodes."""

from collections.abc import Iterable, Sequence

from podsize._advice.strategies.estimates import unit_of
from podsize._advice.usage.history import ContainerHistory
from podsize._advice.usage.presence import mean_pods, presence_of
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import Savings
from podsize._model.values.amounts import CPU, MEMORY, Amounts, weighted_sum

Change = tuple[Amounts, Amounts, float]
"""Requests now and as advised, and the pods that have them on average."""


def pods_on_average(
    histories: Sequence[ContainerHistory],
    window: tuple[float, float],
    declared: int,
    *,
    is_job: bool,
) -> float:
    presence = presence_of(histories, is_job=is_job)
    if not presence:
        return 0 if is_job else declared
    mean = mean_pods(presence, window, is_job=is_job)
    # Usage that never shows as many pods as are declared holds only some of them.
    return declared if presence.most < declared and not is_job else round(mean, 4)


def savings_of(changes: Iterable[Change], prices: Prices | None) -> Savings:
    old: dict[str, int] = dict.fromkeys((CPU, MEMORY), 0)
    new = dict(old)
    for current, recommended, pods in changes:
        for resource in old:
            before, after = current.get(resource, 0), recommended.get(resource, 0)
            total = _times(resource, before, pods)
            old[resource] += total
            new[resource] += total - _times(resource, before - after, pods)
    if prices is None:
        return Savings(old, new, None, None)
    return Savings(old, new, prices.monthly(old) - prices.monthly(new), prices.currency)


def _times(resource: str, amount: int, pods: float) -> int:
    if pods == int(pods):
        return amount * int(pods)
    return round(amount * pods / unit_of(resource)) * unit_of(resource)


def nodes_needed(plan: Analysis) -> int | None:
    """For the declared pods. None if no nodes are known, or if the pods were not all placed."""
    check = plan.fit.find(NodeCheck)
    if not check or check.verdicts["declared"] != "fits":
        return None
    return _given_nodes(check, plan) + sum(pool.needed.declared for pool in check.pools)


def _given_nodes(check: NodeCheck, plan: Analysis) -> int:
    """Those that the placement uses, or more if the other pods' requests need them too."""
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
