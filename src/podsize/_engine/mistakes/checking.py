"""Looking for each mistake in the workloads that were written, not read back from a cluster."""

from collections.abc import Collection, Iterator, Sequence

from podsize._engine.mistakes.pods import check_images, check_memory_volumes, check_storage_limits
from podsize._kinds.kind import Kinds
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.results.analysis import PlannedWorkload


def likely_mistakes(
    workloads: Sequence[PlannedWorkload], kinds: Kinds, live: Collection[Document]
) -> Iterator[Finding]:
    """A snapshot lacks the images and volumes that these look at."""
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
                if kinds[workload.key[:2]].served:
                    check_images(pod_set, reporter)
        yield from reporter.findings
    if scaled := [workload for workload in written if workload.autoscalers]:
        from podsize._engine.mistakes.autoscalers import foreign_pods

        yield from foreign_pods(scaled, workloads)
