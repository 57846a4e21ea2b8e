"""What keeps a workload's pods from starting however much room there is."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._engine.mistakes.deploy_order import DeployOrder
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.applier import Applier
from podsize._model.objects.document import Document
from podsize._model.results.analysis import Blocker, PlannedWorkload
from podsize._model.values.keys import Key


def with_blockers(
    workloads: Sequence[PlannedWorkload],
    cluster: ClusterState,
    appliers: Mapping[Document, Applier],
) -> list[PlannedWorkload]:
    order = DeployOrder(cluster, appliers)
    stranded = dict(_stranded(cluster)) if cluster.existing else {}
    blockers = (
        (stranded.get(each.key) if each.replicas.declared else None) or order.blocker(each)
        for each in workloads
    )
    return [replace(w, blocker=b) if b else w for w, b in zip(workloads, blockers, strict=True)]


def blocker_findings(
    workloads: Sequence[PlannedWorkload], cluster: ClusterState
) -> Iterator[Finding]:
    """Quotas or pools alone say nothing of what a cluster has, so with those it is a warning."""
    for planned in workloads:
        if (blocker := planned.blocker) and not blocker.is_reported:
            is_error = blocker.is_certain and bool(cluster.existing or cluster.nodes)
            doubt = "" if is_error else " A deploy stalls unless the cluster has that already."
            text = f"{blocker.cause}.{doubt} {blocker.fix}"
            root = planned.workload.manifest.root()
            root.report(Fitting.RELEASE_STALLS, text, "error" if is_error else "warning")
            yield from root.reporter.findings


def _stranded(cluster: ClusterState) -> Iterator[tuple[Key, Blocker]]:
    """A StatefulSet replaces a pod only once it is gone, which a node that is down cannot say."""
    from podsize._cluster.running.deletions import is_out_of_service

    nodes = {node.name: node for node in cluster.nodes.nodes} if cluster.nodes else {}
    for pods in (pods for pods in cluster.running.lost if pods.name):
        for node in (name for name in pods.nodes if not is_out_of_service(nodes[name])):
            cause = f"pod {pods.name} is not replaced while it is on node {node}, which is down"
            fix = "If the node is off, delete it or taint it node.kubernetes.io/out-of-service."
            yield from ((owner, Blocker(cause, fix, True)) for owner in pods.owners)
