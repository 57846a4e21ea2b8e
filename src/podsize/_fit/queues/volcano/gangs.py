"""The PodGroups that Volcano will see: written, generated, or made by an operator or by itself."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from podsize._cluster.queues.membership import VOLCANO_SCHEDULER, gang_queue
from podsize._cluster.queues.names import POD_GROUP, VOLCANO_ANNOTATION, VOLCANO_MIN_MEMBER
from podsize._cluster.running.owners import has_ended
from podsize._cluster.state import ClusterState
from podsize._kinds.queueing import DEFAULT_QUEUE
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import VOLCANO, VOLCANO_GROUP, Manifest
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import WHOLE, Amounts, larger, weighted_sum
from podsize._model.values.keys import Key, Path


class QueuedGang(NamedTuple):
    manifest: Manifest
    path: Path
    """The field that names the queue."""
    queue: str
    members: Sequence[PlannedWorkload]
    least: Amounts
    """What it needs in order to start, with the number of its `pods`."""
    whole: Amounts
    holds_back_pods: bool = False
    faults: Sequence[Finding] = ()


def queued_gangs(cluster: ClusterState, workloads: Sequence[PlannedWorkload]) -> list[QueuedGang]:
    """List the input's gangs in order, and then the PodGroups that have no member in it."""
    written = {m.key: m for m in cluster.objects(POD_GROUP)}
    found: dict[Key | int, QueuedGang] = {}
    for planned in workloads:
        if has_ended(planned.workload.manifest) or not _whole([planned]).get(PODS):
            continue
        name = _annotation(planned, VOLCANO_GROUP)
        key = Key(*POD_GROUP, planned.key.namespace, name)
        if gang := _of_gang(planned, cluster) or (None if name else _of_pods(planned, cluster)):
            found[id(planned)] = gang
        elif key in written:
            earlier = found[key].members if key in found else ()
            found[key] = QueuedGang(written[key], (), "", [*earlier, planned], {}, {})
    for key, manifest in written.items():
        if key in found or not (cluster.existing.get(key) or manifest.is_generated):
            found[key] = _of_pod_group(manifest, found[key].members if key in found else ())
    return [
        gang
        for key, gang in found.items()
        if key not in written or gang.faults or _is_of_interest(gang.queue, cluster)
    ]


def _sum(pods: Iterable[tuple[PlannedPodSet, int]]) -> dict[str, int]:
    return weighted_sum(({**pod_set.requests, PODS: WHOLE}, count) for pod_set, count in pods)


def _whole(members: Sequence[PlannedWorkload]) -> dict[str, int]:
    return _sum((s, s.counts.declared) for planned in members for s in planned.pod_sets)


def _annotation(planned: PlannedWorkload, name: str) -> str:
    """Read an annotation from the workload's pods, or else from the workload."""
    paths = [s.source.metadata_path for s in planned.pod_sets if s.source.metadata_path]
    values = (dig(planned.base, (*path, "annotations", name)) for path in (*paths, ("metadata",)))
    return next((value for value in values if isinstance(value, str)), "")


def _of_gang(planned: PlannedWorkload, cluster: ClusterState) -> QueuedGang | None:
    gang, rule = planned.gang, planned.workload.gang
    if gang is None:
        return None
    queueing = cluster.kinds[planned.key[:2]].queueing
    is_own = queueing is not None and queueing.by == "volcano"
    made = (each for each in planned.generated if each["apiVersion"].startswith(f"{VOLCANO}/"))
    queue = next((each["spec"]["queue"] for each in made), None) or gang_queue(planned)
    if not is_own and not _is_of_interest(queue, cluster):
        return None
    need = _sum((s, gang.pods.get(s.name, 0)) for s in planned.pod_sets)
    least, path = larger(need, gang.min_resources), rule.queue_path if rule else None
    whole = larger(least, _whole([planned]))
    manifest = planned.workload.manifest
    return QueuedGang(manifest, path or (), queue or DEFAULT_QUEUE, [planned], least, whole, is_own)


def _is_of_interest(queue: str, cluster: ClusterState) -> bool:
    """Volcano makes the Queue `default` itself, with no limits."""
    return bool(queue) and (queue != DEFAULT_QUEUE or queue in cluster.volcano.queues)


def _of_pods(planned: PlannedWorkload, cluster: ClusterState) -> QueuedGang | None:
    """Volcano makes a PodGroup for pods that have none."""
    pod_sets = [
        s
        for s in planned.pod_sets
        if s.counts.declared and s.admission.pod.spec.get("schedulerName") == VOLCANO_SCHEDULER
    ]
    queue = _annotation(planned, VOLCANO_ANNOTATION) or DEFAULT_QUEUE
    if not (pod_sets and _is_of_interest(queue, cluster)):
        return None
    asked = _annotation(planned, VOLCANO_MIN_MEMBER)
    count = int(asked) if asked.isdecimal() and len(asked) < 10 else 1
    least = _sum([(pod_sets[0], max(count, 1))])
    return QueuedGang(
        planned.workload.manifest, (), queue, [planned], least, larger(least, _whole([planned]))
    )


def _of_pod_group(manifest: Manifest, members: Sequence[PlannedWorkload]) -> QueuedGang:
    spec = manifest.root()["spec"]
    left, least = spec["minMember"].count(0), spec["minResources"].amounts()
    pod_sets = [pod_set for planned in members for pod_set in planned.pod_sets]
    whole = _whole(members)
    if left * WHOLE <= whole.get(PODS, 0):
        least = larger(least, {r: _cheapest(pod_sets, r, left) for r in whole})
    queue = spec["queue"].text(DEFAULT_QUEUE)
    faults = [*spec.reporter.findings]
    return QueuedGang(
        manifest, spec["queue"].path, queue, members, least, larger(least, whole), faults=faults
    )


def _cheapest(pod_sets: Sequence[PlannedPodSet], resource: str, pods: int) -> int:
    """Return the least of a resource that any `pods` pods of these sets need."""
    total = 0
    each = ((_sum([(s, 1)]).get(resource, 0), s.counts.declared) for s in pod_sets)
    for amount, count in sorted(each):
        total, pods = total + amount * min(count, pods), max(pods - count, 0)
    return total
