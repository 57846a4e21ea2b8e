"""Every pool of a cluster, the preferred ones first."""

from collections.abc import Mapping, Sequence

from podsize._cluster.pools.described import described_pools
from podsize._cluster.pools.karpenter import POOL_LABEL, read_node_pool, unread_node_pool
from podsize._cluster.pools.managed import managed_pools
from podsize._cluster.pools.pool import Pool
from podsize._cluster.running.owners import is_terminating
from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.nodes import ZONE, Node, NodeIndex
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.node_pools import NodePool
from podsize._model.values.keys import Key


def read_pools(
    described: Sequence[NodePool],
    node_pools: Sequence[Manifest],
    existing: Mapping[Key, Manifest],
    index: NodeIndex | None,
    running: Sequence[RunningPods],
) -> tuple[list[Pool], list[Finding]]:
    nodes = index.nodes if index else ()
    members: dict[str, list[Node]] = {}
    for node in nodes:
        if POOL_LABEL in node.labels:
            members.setdefault(node.labels[POOL_LABEL], []).append(node)
    zones = sorted({node.labels[ZONE] for node in nodes if ZONE in node.labels})
    # A pool of the policy that has a NodePool's label says what that one's machines are.
    replaced = {pool.labels.get(POOL_LABEL) for pool in described}
    weighted, findings = [], list[Finding]()
    for manifest in node_pools:
        name, root, stored = manifest.key.name, manifest.root(), existing.get(manifest.key)
        status = Field.quiet(stored.data if stored and nodes else {})["status"]
        weight, in_use = root["spec"]["weight"].count(0), status["resources"].amounts()
        pool = read_node_pool(name, root, members.pop(name, []), zones, in_use)
        findings += root.reporter.findings
        if name not in replaced and not is_terminating(manifest):
            weighted.append((-weight, name, pool))
    pools = [
        *described_pools(described, nodes),
        *(pool for *_, pool in sorted(weighted, key=lambda each: each[:2])),
        *(unread_node_pool(name, members[name]) for name in sorted(members.keys() - replaced)),
        *(managed_pools(index, running) if index else ()),
    ]
    return pools, findings
