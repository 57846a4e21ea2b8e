"""Whether pools may add a node that no placement was tried on, or their limits rule that out.

podsize tries a placement only on the machines that it knows. If a pool may have others, a failure
proves nothing about the pods that this pool may take. Two proofs still hold: the other pods do not
fit, or the pools' limits are too low whatever their machines are.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import or_

from msgspec.structs import replace

from podsize._cluster.pools.karpenter import POOL_LABEL
from podsize._cluster.pools.pool import NODES, Pool
from podsize._cluster.state import ClusterState
from podsize._fit.nodes.capacity import NodeCapacity
from podsize._fit.nodes.demands import Demand
from podsize._fit.nodes.machines import NodeGroup
from podsize._fit.nodes.pool_causes import DaemonNeeds, known_machines_lack, limit_setting, why_not
from podsize._model.values.amounts import human_amount
from podsize._model.wording import counted, some_of

_MOST_SETS = 16


class Growth:
    def __init__(self, cluster: ClusterState, groups: Sequence[NodeGroup]) -> None:
        self._cluster, self._pools = cluster, cluster.growing_pools
        tried = Counter(group.pool for group in groups)
        # Several groups share their pool's limits in only one of many ways.
        self._open = [p for p in self._pools if not p.is_exact or (tried[p] > 1 and p.left)]

    def _admitting(self, demand: Demand) -> list[Pool]:
        pools = () if demand.daemon else self._pools
        return [pool for pool in pools if pool.admits(demand.constraints, demand.key.namespace)]

    def _holding(self, demand: Demand) -> list[Pool]:
        return [pool for pool in self._admitting(demand) if pool.most_pods(demand.need) != 0]

    def other_node(self, demand: Demand, daemons: DaemonNeeds | None = None) -> str | None:
        """Say why these pods may get a node that was not tried."""
        if not self._open:
            return None
        for pool in (pool for pool in self._holding(demand) if pool in self._open):
            if daemons is not None and (lack := known_machines_lack(pool, demand, daemons)):
                return f"{demand.key} most likely gets no node, as {lack}"
            return f"{pool.title} may add a node for {demand.key}, but {pool.doubt}"
        asks_for_pool = any(rule.key == POOL_LABEL for rule in demand.constraints.node_selector)
        described = self._cluster.nodes or self._cluster.pools
        if described or demand.daemon or asks_for_pool or self._admitting(demand):
            return None
        return f"no NodePool takes {demand.key}, and the cluster's other nodes were not given"

    def other_devices(self, demand: Demand) -> str | None:
        """Say why these pods may get devices that no node lists."""
        served = [resource for resource in demand.need if self._cluster.may_use_dra(resource)]
        return f"DRA may serve {some_of(served)} to {demand.key}" if served else None

    def without_devices(self, demand: Demand) -> Demand:
        need = {r: n for r, n in demand.need.items() if not self._cluster.may_use_dra(r)}
        return demand if len(need) == len(demand.need) else replace(demand, need=need)

    def limit_passed(self, demands: Sequence[Demand], given: NodeCapacity) -> str | None:
        """Try to prove that the pods need more than the given nodes and the pools' limits allow."""
        pools = {demand: frozenset(self._holding(demand)) for demand in demands}
        pools = {demand: held for demand, held in pools.items() if held}
        for demand, held in pools.items():
            if proof := self._too_many(demand, held, given):
                return proof
        sets = [
            *islice(dict.fromkeys(pools.values()), _MOST_SETS),
            frozenset().union(*pools.values()),
        ]
        for held in filter(None, sets):
            inside = [demand for demand in pools if pools[demand] <= held]
            if proof := next(self._too_much(inside, held, given), None):
                return proof
        return None

    def _too_many(self, demand: Demand, pools: frozenset[Pool], given: NodeCapacity) -> str | None:
        most = [pool.most_pods(demand.need) for pool in pools]
        room, index = sum(filter(None, most)), given.index
        if None in most or room >= demand.count:
            return None
        for node in index.members(index.eligible(demand.constraints)):
            room += max(min(given.free(r)[node] // n for r, n in demand.need.items()), 0)
        if room >= demand.count or demand.is_old:
            return None
        pods = counted(demand.count, "pod")
        text = f"{_limits(pools)} room for at most {room:,} of the {pods} of {demand.key}"
        return text + _settings(pools, demand.need)

    def _too_much(
        self, demands: Sequence[Demand], pools: frozenset[Pool], given: NodeCapacity
    ) -> Iterator[str]:
        index = given.index
        nodes = index.members(reduce(or_, (index.eligible(d.constraints) for d in demands)))
        demands = [demand for demand in demands if not demand.is_old]
        for resource in sorted({resource for demand in demands for resource in demand.need}):
            most = [pool.most_of(resource) for pool in pools]
            needed = sum(demand.need.get(resource, 0) * demand.count for demand in demands)
            free = sum(max(given.free(resource)[node], 0) for node in nodes)
            if None not in most and needed > (room := free + sum(filter(None, most))):
                has, needs = (human_amount(resource, amount) for amount in (room, needed))
                text = f"{_limits(pools)} at most {resource} {has} for pods that need {needs}"
                short = f", which is {human_amount(resource, needed - room)} short"
                yield text + short + _settings(pools, (resource,))

    def refusals(self, demand: Demand, daemons: DaemonNeeds) -> str:
        """Explain, in whole sentences, why no pool adds a node for these pods."""
        if demand.daemon or not (self._cluster.nodes or self._open):
            return ""
        admitting, holding = self._admitting(demand), self._holding(demand)
        reasons = [
            known_machines_lack(pool, demand, daemons) if pool in holding else why_not(pool, demand)
            for pool in admitting
        ]
        if not all(reasons):
            return ""
        others = some_of(pool.title for pool in self._pools) if not admitting else ""
        reasons += [f"its selectors or tolerations rule out {others}"] if others else []
        return f" No node is added: {some_of(reasons, '; ')}." if reasons else ""


def _limits(pools: frozenset[Pool]) -> str:
    return f"the limits of {some_of(sorted(pool.title for pool in pools))} leave"


def _settings(pools: frozenset[Pool], resources: Iterable[str]) -> str:
    ordered = sorted(pools, key=lambda pool: pool.title)
    limited = ((pool, r) for pool in ordered for r in (*resources, NODES) if r in pool.left)
    return f" ({some_of(limit_setting(pool, resource) for pool, resource in limited)})"
