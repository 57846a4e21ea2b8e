"""The policy's pools, alone or as an extension of the given Nodes."""

from collections.abc import Iterator, Sequence

from podsize._cluster.pools.pool import (
    NODES,
    ONE_NODE,
    Machine,
    Pool,
    SizeBound,
    lasting_taints,
    relabelled,
)
from podsize._cluster.scheduling.nodes import HOSTNAME, ZONE, Node, pool_node
from podsize._model.objects.selectors import equal_to
from podsize._model.policy.node_pools import NodePool
from podsize._model.values.amounts import CPU, WHOLE


def described_pools(pools: Sequence[NodePool], nodes: Sequence[Node]) -> Iterator[Pool]:
    members = members_of(pools, nodes)
    for pool in pools:
        # Nodes that are given show what a pool of a fixed size has.
        if not nodes or pool.count is None:
            yield _pool(pool, pool_node(pool, 1), members[pool.name], nodes)


def members_of(pools: Sequence[NodePool], nodes: Sequence[Node]) -> dict[str, list[Node]]:
    """Return the given nodes of each of the policy's pools."""
    samples = [pool_node(pool, 1) for pool in pools]
    members: dict[str, list[Node]] = {pool.name: [] for pool in pools}
    for node in nodes if pools else ():
        if name := _pool_of(node, pools, samples):
            members[name].append(node)
    return members


def _pool_of(node: Node, pools: Sequence[NodePool], samples: Sequence[Node]) -> str | None:
    """Of the pools that match a node, take the one with most labels, then the nearest size."""
    taints = set(lasting_taints(node))
    ranks = (
        (-len(pool.labels), abs(pool.allocatable[CPU] - node.allocatable.get(CPU, 0)), pool.name)
        for pool, sample in zip(pools, samples, strict=True)
        if pool.labels.items() <= node.labels.items() and set(lasting_taints(sample)) == taints
    )
    return min(ranks, default=(0, 0, None))[2]


def _pool(pool: NodePool, sample: Node, members: Sequence[Node], nodes: Sequence[Node]) -> Pool:
    shared = dict(members[0].labels) if members else {}
    for node in members:
        shared = {key: value for key, value in shared.items() if node.labels.get(key) == value}
    labels = {**sample.labels, **shared, **pool.labels}
    del labels[HOSTNAME]
    machine = relabelled(Machine(pool.name, sample, ONE_NODE), labels)
    zones = sorted({node.labels[ZONE] for node in members or nodes if ZONE in node.labels})
    zones = [] if ZONE in labels else zones
    return Pool(
        pool.name,
        f"pool {pool.name}",
        [relabelled(machine, {ZONE: zone}) for zone in zones] or [machine],
        is_exact=True,
        left={} if pool.most is None else {NODES: max(pool.most - len(members), 0) * WHOLE},
        bounds=[SizeBound(ONE_NODE, sample.allocatable, has_others=False)],
        taints=sample.taints,
        requirements=equal_to(labels),
        may_set=ZONE.__eq__,
        doubt="no split of its max among its zones was found that does",
        given=len(members),
        least=0 if nodes else pool.least,
        most=pool.most,
        price=pool.price,
        sized_by="its allocatable",
    )
