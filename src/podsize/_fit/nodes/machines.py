"""Choosing, of all that the pools can add, the few machines that a placement is tried on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.pools.pool import Machine, Pool
from podsize._cluster.scheduling.constraints import Constraints
from podsize._cluster.scheduling.nodes import HOSTNAME, Node, NodeIndex
from podsize._fit.nodes.demands import Demand
from podsize._model.values.amounts import CPU, Amounts, weighted_sum

_MOST_SIZES = 4
"""A placement is tried on at most this many sizes of one pool."""


class NodeGroup(NamedTuple):
    """Alike nodes that a pool adds."""

    name: str
    pool: Pool
    machine: Machine

    @property
    def least(self) -> int:
        return self.pool.least

    @property
    def most(self) -> int | None:
        return self.pool.room(self.machine.capacity)

    def node(self, number: int) -> Node:
        like, name = self.machine.node, f"{self.name}/{number}"
        return Node(
            name, {**like.labels, HOSTNAME: name}, like.allocatable, like.taints, pool=self.name
        )


def node_groups(pools: Sequence[Pool], demands: Sequence[Demand]) -> Iterator[NodeGroup]:
    keys = sorted({key for demand in demands for key in _label_keys(demand.constraints)})
    for number, pool in enumerate(pools):
        # Machines that no pod can tell apart are one.
        distinct: dict[object, Machine] = {}
        for each in pool.machines:
            traits = each.name, each.node.taints, *map(each.node.labels.get, keys)
            distinct.setdefault(traits, each)
        machines = list(distinct.values())
        chosen = machines if pool.is_exact else _chosen(pool, machines, demands)
        for place, machine in enumerate(chosen):
            is_sole = place == 0 and [p.name for p in pools].index(pool.name) == number
            name = pool.name if is_sole else f"{pool.name}/{number}.{place}"
            yield NodeGroup(name, pool, machine)


def _label_keys(constraints: Constraints) -> Iterator[str]:
    groups = (constraints.node_terms or (), *constraints.volume_terms)
    yield from (rule.key for terms in groups for term in terms for rule in term.labels)
    yield from (rule.key for rule in constraints.node_selector)
    yield from (rule.topology_key for rule in constraints.spreads)
    yield from (t.topology_key for t in (*constraints.affinities, *constraints.anti_affinities))


def _chosen(pool: Pool, machines: Sequence[Machine], demands: Sequence[Demand]) -> list[Machine]:
    """Choose a size for each pod, the largest first, unless a chosen size already holds it."""
    machines = [machine for machine in machines if pool.room(machine.capacity) != 0]
    if not machines:
        return []
    index, sizes = NodeIndex([machine.node for machine in machines]), list[str]()
    daemons = weighted_sum((demand.need, 1) for demand in demands if demand.daemon)
    pods = {(d.constraints, *d.need.items()): d for d in demands if not d.daemon}
    for demand in sorted(pods.values(), key=lambda each: -each.need.get(CPU, 0)):
        eligible = [machines[n] for n in index.members(index.eligible(demand.constraints))]
        need = weighted_sum([(demand.need, 1), (daemons, 1)])
        holding = [machine for machine in eligible if machine.node.holds(need)]
        if eligible and not any(machine.name in sizes for machine in holding or eligible):
            sizes.append(_best(holding, need).name if holding else max(eligible, key=_cpu).name)
    return [machine for machine in machines if machine.name in sizes[:_MOST_SIZES]]


def _best(machines: Sequence[Machine], need: Amounts) -> Machine:
    """Prefer a size that the pool has, then the least that holds four pods, then the largest."""
    if not machines[0].is_estimate:
        return machines[0]
    roomy = [each for each in machines if each.node.holds(weighted_sum([(need, 4)]))]
    return min(roomy, key=_cpu) if roomy else max(reversed(machines), key=_cpu)


def _cpu(machine: Machine) -> int:
    return machine.node.allocatable.get(CPU, 0)
