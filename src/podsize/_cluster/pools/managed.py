"""Clouds that make nodes to suit the pods: EKS Fargate and GKE Autopilot."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.pools.karpenter import is_provider_label
from podsize._cluster.pools.pool import ONE_NODE, Machine, Pool, SizeBound, machines_like
from podsize._cluster.running.pods import UNBOUND, RunningPods
from podsize._cluster.scheduling.constraints import Constraints, Taint, TolerationRule
from podsize._cluster.scheduling.nodes import FARGATE, ZONE, NodeIndex
from podsize._model.objects.pod import Pod
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import CPU, GI, MEMORY, STORAGE, WHOLE

_PROFILE = "eks.amazonaws.com/fargate-profile"
_AUTOPILOT_PREFIX = "gk3-"
_TAINT = Taint(FARGATE.key, FARGATE.values[0], "NoSchedule")
# The largest size, less what Fargate adds for the kubelet.
_LARGEST = {CPU: 16 * WHOLE, MEMORY: 120 * GI - GI // 4, STORAGE: 175 * GI, PODS: WHOLE}


def managed_pools(index: NodeIndex, running: Sequence[RunningPods]) -> Iterator[Pool]:
    if index.fargate:
        yield from _fargate(index, running)
    if members := [node for node in index.nodes if node.name.startswith(_AUTOPILOT_PREFIX)]:
        yield Pool(
            "autopilot",
            "Autopilot",
            machines_like(members, lambda _: ONE_NODE),
            may_set=lambda _: True,
            given=len(members),
        )


def _fargate(index: NodeIndex, running: Sequence[RunningPods]) -> Iterator[Pool]:
    """Yield one pool for pods that are known to have a Fargate profile, and one for the rest."""
    nodes = [index.nodes[node] for node in index.members(index.fargate)]
    in_zones = {node.labels.get(ZONE): node for node in nodes}
    machines = [
        Machine("fargate", replace(like.node, allocatable=_LARGEST, taints=(_TAINT,)), ONE_NODE)
        for like in machines_like(in_zones.values(), lambda _: ONE_NODE)
    ]
    bounds = [SizeBound(ONE_NODE, _LARGEST, has_others=False)]
    known = Pool("fargate", "Fargate", machines, True, bounds=bounds, taints=(_TAINT,))
    known = replace(known, requirements=(FARGATE,), may_set=is_provider_label, given=len(nodes))
    yield known
    names = {node.name for node in nodes}
    bound = {pods.namespace for pods in running if pods.nodes.keys() - {UNBOUND}}
    served = {pods.namespace for pods in running if not names.isdisjoint(pods.nodes)}
    yield replace(
        known,
        machines=(),
        is_exact=False,
        taints=(),
        not_for=frozenset(bound - served),
        doubt="its profiles cannot be read from the cluster",
    )


def has_fargate_profile(index: NodeIndex, pod: Pod, now_on: Iterable[str]) -> bool:
    """Profiles are kept by AWS. A pod shows that it has one by naming it, or by where it runs."""
    fargate = index.fargate
    return bool(fargate) and (_PROFILE in pod.labels or bool(index.named(now_on) & fargate))


def for_fargate(constraints: Constraints) -> Constraints:
    """Fargate's own scheduler takes such a pod, with or without a toleration."""
    return replace(
        constraints,
        node_selector=(*constraints.node_selector, FARGATE),
        tolerations=(*constraints.tolerations, TolerationRule(*_TAINT)),
    )
