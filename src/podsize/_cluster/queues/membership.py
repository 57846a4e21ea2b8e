"""Whether a plan has anything to do with queues. Most have not, and load nothing more."""

from collections.abc import Sequence

from podsize._cluster.state import ClusterState
from podsize._kinds.queueing import QUEUE_LABEL, VOLCANO_LABEL
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import KUEUE, VOLCANO
from podsize._model.results.analysis import PlannedWorkload

VOLCANO_SCHEDULER = "volcano"


def involves_queues(cluster: ClusterState, workloads: Sequence[PlannedWorkload]) -> bool:
    if any(manifest.key.group in (KUEUE, VOLCANO) for manifest in cluster.manifests):
        return True
    for planned in workloads:
        queueing = cluster.kinds[planned.key[:2]].queueing
        if queueing and (queueing.by == "volcano" or queueing.label(planned.base, QUEUE_LABEL)):
            return True
        if planned.gang and (planned.gang.pod_group or gang_queue(planned)):
            return True
        for pod_set in planned.pod_sets:
            pod = pod_set.admission.pod
            if QUEUE_LABEL in pod.labels or pod.spec.get("schedulerName") == VOLCANO_SCHEDULER:
                return True
    return False


def gang_queue(planned: PlannedWorkload) -> str:
    """Return the Volcano Queue that a workload names for the PodGroup its operator makes."""
    rule = planned.workload.gang
    if rule is None:
        return ""
    path = rule.queue_path or ("metadata", "labels", VOLCANO_LABEL)
    written = (edit.value for edit in planned.edits if edit.path == path)
    name = next(written, dig(planned.base, path))
    return name if isinstance(name, str) else ""
