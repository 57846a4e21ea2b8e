"""From a workload's label to its ClusterQueue, and what stops it whatever the quota."""

from collections.abc import Iterator

from podsize._cluster.group_kinds import NAMESPACE
from podsize._cluster.queues.kueue import ClusterQueue
from podsize._cluster.queues.names import CLUSTER_QUEUE, FLAVOR, WORKLOAD_PRIORITY
from podsize._cluster.scheduling.constraints import NAMESPACE_NAME
from podsize._cluster.state import ClusterState
from podsize._fit.queues.decisions import Ruling, invalid, missing, not_given
from podsize._fit.queues.kueue.submissions import Submission
from podsize._fit.queues.uncounted import UncountedObjects
from podsize._kinds.queueing import LOCAL_QUEUE
from podsize._model.errors import did_you_mean
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import KUEUE
from podsize._model.objects.selectors import matches
from podsize._model.values.keys import GroupKind, Key, namespace_key


class QueueRouter:
    def __init__(self, cluster: ClusterState, uncounted: UncountedObjects) -> None:
        self._uncounted = uncounted
        self._cluster, self._kueue, self._objects = cluster, cluster.kueue, cluster.queue_objects
        self._namespaces = {m.key.name: m for m in cluster.objects(NAMESPACE)}

    def queue_of(self, submission: Submission) -> ClusterQueue | None:
        local = self._kueue.local_queues.get((submission.namespace, submission.queue))
        return self._kueue.queues.get(local.cluster_queue) if local else None

    def obstacle(self, submission: Submission) -> Ruling | None:
        """Return what keeps the submission out. A certain obstacle wins over a possible one."""
        return min(self._obstacles(submission), key=lambda r: r.outcome != "never", default=None)

    def _obstacles(self, submission: Submission) -> Iterator[Ruling]:
        key = Key(*LOCAL_QUEUE, submission.namespace, submission.queue)
        local = self._kueue.local_queues.get(key[2:])
        if local is None:
            yield self.absent(key)
        elif not local.valid:
            yield invalid(key)
        elif local.held:
            yield _held(key)
        elif not local.cluster_queue:
            yield Ruling("never", f"{key} names no ClusterQueue. Set its spec.clusterQueue.")
        elif queue := self.queue_of(submission):
            yield from (
                self._of_queue(queue, key.namespace) if queue.valid else [invalid(queue.key)]
            )
        else:
            yield self.absent(Key(*CLUSTER_QUEUE, "", local.cluster_queue), key)
        if (name := submission.priority_class) and name not in self._kueue.priorities:
            yield self.absent(Key(*WORKLOAD_PRIORITY, "", name))

    def _of_queue(self, queue: ClusterQueue, namespace: str) -> Iterator[Ruling]:
        if queue.held:
            yield _held(queue.key)
        if queue.cohort in self._kueue.cyclic:
            yield Ruling("never", f"the cohorts above {queue.key} form a cycle. Break it.")
        for name in queue.flavors:
            if name not in self._kueue.flavors:
                yield self.absent(Key(*FLAVOR, "", name), queue.key)
            elif not self._kueue.flavors[name].valid:
                yield invalid(Key(*FLAVOR, "", name))
        yield from self._of_selector(queue, namespace)

    def selects(self, queue: ClusterQueue, namespace: str) -> bool:
        """Whether the queue selects the namespace. If that is not known, assume that it does."""
        return all(each.outcome != "never" for each in self._of_selector(queue, namespace))

    def _of_selector(self, queue: ClusterQueue, namespace: str) -> Iterator[Ruling]:
        if queue.selector is None:
            fix = "Set namespaceSelector: {} to admit from all."
            yield Ruling(
                "never", f"{queue.key} has no namespaceSelector, and so matches no namespace. {fix}"
            )
            return
        labels = self._labels(namespace)
        known = tuple(r for r in queue.selector if labels is not None or r.key == NAMESPACE_NAME)
        if not matches(known, {**(labels or {}), NAMESPACE_NAME: namespace}):
            reason = f"the namespaceSelector of {queue.key} does not match namespace {namespace}."
            yield Ruling("never", f"{reason} Label the namespace, or name another queue.")
        elif known != queue.selector:
            yield not_given(f"Namespace {namespace}, which {queue.key} selects by its labels,")

    def _labels(self, namespace: str) -> dict[str, str] | None:
        """Applying a Namespace keeps the labels that others gave it."""
        both = self._cluster.existing.get(namespace_key(namespace)), self._namespaces.get(namespace)
        roots = [Field.quiet(manifest.data) for manifest in both if manifest]
        pairs = (pair for root in roots for pair in root["metadata"]["labels"].texts().items())
        return dict(pairs) if roots else None

    def absent(self, key: Key, named_by: Key | None = None) -> Ruling:
        kind: GroupKind = key[:2]
        subject = f"{key}, which {named_by} names," if named_by else str(key)
        if self._objects.is_complete(kind, key.namespace):
            is_listed = self._objects.is_listed(kind, key.namespace)
            hint = did_you_mean(key.name, self._objects.names(kind, key.namespace))
            return missing(
                subject, hint, self._uncounted.holder(key.namespace), is_listed=is_listed
            )
        if self._objects.is_hidden(kind, key.namespace):
            return Ruling("unknown", f"{subject} could not be listed.", "info", is_shared=True)
        if self._cluster.listing.lacks_group(KUEUE):
            reason = "the cluster does not serve Kueue's API, so nothing queues or resumes it."
            return Ruling("unknown", f"{reason} Install Kueue.", is_shared=True)
        return not_given(subject)


def _held(key: Key) -> Ruling:
    return Ruling("never", f"{key} is held. Remove its stopPolicy.")
