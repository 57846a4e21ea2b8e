"""Looking for each mistake in the workloads that were written, not read back from a cluster."""

from collections.abc import Iterator, Mapping, Sequence

from podsize._cluster.group_kinds import BUDGET
from podsize._cluster.state import ClusterState
from podsize._engine.mistakes.pods import check_images, check_memory_volumes, check_storage_limits
from podsize._model.findings.finding import Finding
from podsize._model.objects.applier import Applier
from podsize._model.objects.document import Document
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key


def likely_mistakes(
    workloads: Sequence[PlannedWorkload],
    cluster: ClusterState,
    appliers: Mapping[Document, Applier],
    earlier_counts: Mapping[Key, int] | None,
) -> Iterator[Finding]:
    """A snapshot lacks the images and volumes that these look at."""
    live = {manifest.document for manifest in cluster.existing.values()}
    written = [
        w for w in workloads if w.workload.valid and w.workload.manifest.document not in live
    ]
    for workload in written:
        reporter = workload.workload.manifest.reporter()
        for pod_set in workload.pod_sets:
            if pod_set.source.holder is None:
                check_memory_volumes(pod_set, reporter)
                check_storage_limits(pod_set, reporter)
                # Operators fill in images of their own.
                if cluster.kinds[workload.key[:2]].served:
                    check_images(pod_set, reporter)
        yield from reporter.findings
    if scaled := [workload for workload in written if workload.autoscalers]:
        from podsize._engine.mistakes.autoscalers import foreign_pods
        from podsize._engine.mistakes.replicas import replicas_findings

        yield from foreign_pods(scaled, workloads)
        yield from replicas_findings(scaled, cluster, appliers, earlier_counts)


def cluster_troubles(
    workloads: Sequence[PlannedWorkload], cluster: ClusterState, uncounted: Sequence[Uncounted]
) -> Iterator[Finding]:
    """Yield what statuses, Certificates and budgets say. Most runs have none to import for."""
    if cluster.existing:
        from podsize._engine.mistakes.statuses import status_findings

        yield from status_findings(workloads, cluster)
    if cluster.objects(("cert-manager.io", "Certificate")):
        from podsize._engine.mistakes.solver_pods import solver_findings

        yield from solver_findings(cluster)
    if cluster.objects(BUDGET):
        from podsize._engine.mistakes.budgets import budget_findings

        yield from budget_findings(workloads, cluster, uncounted)
