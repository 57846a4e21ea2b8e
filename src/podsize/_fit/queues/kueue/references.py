"""Queues of the input that name a missing object. No workload need be there to show it."""

from collections.abc import Collection, Iterator, Set

from podsize._cluster.queues.names import CLUSTER_QUEUE, FLAVOR
from podsize._cluster.state import ClusterState
from podsize._fit.queues.kueue.routing import QueueRouter
from podsize._kinds.queueing import LOCAL_QUEUE
from podsize._model.findings.codes import Queues
from podsize._model.findings.finding import Finding
from podsize._model.values.keys import Key


def inactive_queues(
    cluster: ClusterState, router: QueueRouter, used: Set[Key]
) -> Iterator[Finding]:
    """Report inactive queues, but not the `used` ones: their workloads' findings name those."""
    kueue = cluster.kueue
    for manifest in (each for each in cluster.given if each.key not in used):
        key, root = manifest.key, manifest.root()
        known: Collection[str]
        if key[:2] == LOCAL_QUEUE and kueue.local_queues[key[2:]].valid:
            kind, known, fields = CLUSTER_QUEUE, kueue.queues, [root["spec"]["clusterQueue"]]
        elif key[:2] == CLUSTER_QUEUE and kueue.queues[key.name].valid:
            groups = root["spec"]["resourceGroups"].items()
            kind, known = FLAVOR, kueue.flavors
            fields = [flavor["name"] for group in groups for flavor in group["flavors"].items()]
        else:
            continue
        for field in (each for each in fields if each and each.text() not in known):
            ruling = router.absent(Key(*kind, "", field.text()))
            if ruling.outcome == "never":
                field.report(Queues.INACTIVE_QUEUE, f"it admits nothing: {ruling.reason}")
        yield from root.reporter.findings
