"""The kinds, labels and annotations of queues, and what a snapshot keeps of them."""

from collections.abc import Mapping

from podsize._kinds.queueing import ELASTIC_JOB, LOCAL_QUEUE, QUEUE_LABEL, VOLCANO_LABEL
from podsize._kinds.shapes import Shape, keep, whole
from podsize._model.objects.manifest import KUEUE, VOLCANO, VOLCANO_GROUP
from podsize._model.values.keys import GroupKind

CLUSTER_QUEUE = KUEUE, "ClusterQueue"
COHORT = KUEUE, "Cohort"
FLAVOR = KUEUE, "ResourceFlavor"
ADMISSION_CHECK = KUEUE, "AdmissionCheck"
WORKLOAD_PRIORITY = KUEUE, "WorkloadPriorityClass"
KUEUE_WORKLOAD = KUEUE, "Workload"
VOLCANO_QUEUE = VOLCANO, "Queue"
POD_GROUP = VOLCANO, "PodGroup"

PRIORITY_LABEL = f"{KUEUE}/priority-class"
GROUP_LABEL = f"{KUEUE}/pod-group-name"
GROUP_SIZE = f"{KUEUE}/pod-group-total-count"
MIN_PARALLELISM = f"{KUEUE}/job-min-parallelism"
TOPOLOGY_REQUESTS = tuple(
    f"{KUEUE}/podset-{how}-topology"
    for how in ("required", "preferred", "unconstrained", "slice-required")
)
VOLCANO_ANNOTATION = f"{VOLCANO}/queue-name"
VOLCANO_MIN_MEMBER = f"{VOLCANO}/group-min-member"

QUEUE_LABELS = (QUEUE_LABEL, PRIORITY_LABEL, VOLCANO_LABEL)
QUEUE_ANNOTATIONS = (
    *(ELASTIC_JOB, GROUP_SIZE, MIN_PARALLELISM, *TOPOLOGY_REQUESTS),
    *(VOLCANO_ANNOTATION, VOLCANO_MIN_MEMBER, VOLCANO_GROUP),
)
JOB_METADATA = keep(metadata=keep(labels=keep(*QUEUE_LABELS), annotations=keep(*QUEUE_ANNOTATIONS)))

_ASSIGNMENT = keep("name", "count", flavors=whole, resourceUsage=whole)
QUEUE_SHAPES: Mapping[GroupKind, Shape] = {
    LOCAL_QUEUE: keep(spec=keep("clusterQueue", "stopPolicy")),
    CLUSTER_QUEUE: keep(
        spec=whole,
        status=keep(
            "pendingWorkloads", "fairSharing", flavorsReservation=whole, flavorsUsage=whole
        ),
    ),
    COHORT: keep(spec=whole),
    FLAVOR: keep(spec=whole),
    ADMISSION_CHECK: keep(),
    WORKLOAD_PRIORITY: keep("value"),
    KUEUE_WORKLOAD: keep(
        metadata=keep(ownerReferences=keep("apiVersion", "kind", "name", "controller")),
        spec=keep("active", "priority", "queueName"),
        status=keep(
            admission=keep("clusterQueue", podSetAssignments=_ASSIGNMENT),
            conditions=keep("type", "status"),
        ),
    ),
    VOLCANO_QUEUE: keep(
        spec=keep("parent", "weight", capability=whole, deserved=whole, guarantee=whole),
        status=keep("state", allocated=whole),
    ),
}
