"""What running pods show that their templates do not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.group_kinds import POD
from podsize._cluster.running.pods import RunningPods, translate_quietly
from podsize._cluster.state import ClusterState
from podsize._kinds.builtin import BUILT_IN
from podsize._kinds.owners.resolver import Resolver
from podsize._model.objects.document import Json
from podsize._model.objects.pod import Container, Pod
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key

_COPIES = ("ReplicaSet", "ReplicationController")


class RunningTemplate(NamedTuple):
    """A running workload's pod set, and the object that it is in."""

    pod_set: PodSet
    data: Json


class AddedContainers(NamedTuple):
    pod: Pod
    names: frozenset[str]
    template: RunningTemplate | None


def _names(pod: Pod) -> frozenset[str]:
    return frozenset(container.name for container in pod.containers)


def _resembles(model: Pod, running: Pod) -> bool:
    """Another version of an operator may leave out some of the containers that podsize expects."""
    return any(each.role == "app" and each.name in _names(running) for each in model.containers)


class Observations:
    def __init__(self, cluster: ClusterState) -> None:
        self._cluster = cluster
        self._resolver = Resolver(cluster.kinds.among(cluster.given_keys))
        self._by_owner: dict[Key, list[RunningPods]] = {}
        self._by_namespace: dict[str, dict[Key, RunningPods]] = {}
        self._added: dict[str, tuple[list[AddedContainers], int]] = {}
        self._pod_sets: dict[Key, tuple[PodSet, ...]] = {}
        for pods in cluster.running.pods:
            # A finished pod of a CronJob shows as much as a live one. A template shows nothing.
            if pods.pod_set is None:
                for owner in cluster.given_keys.intersection(pods.owners):
                    self._by_owner.setdefault(owner, []).append(pods)
                self._by_namespace.setdefault(pods.namespace, {})[pods.owners[-1]] = pods

    def pods_of(
        self, workload: Workload, pod_set: PodSet, runners: Sequence[Key] = ()
    ) -> list[RunningPods]:
        """Return the pod set's pods in the cluster. If some are live, return only those."""
        found = [pods for key in (workload.key, *runners) for pods in self._by_owner.get(key, ())]
        if len(workload.pod_sets) > 1:
            found = [pods for pods in found if self._role(workload, pods) == pod_set.name]
        return [pods for pods in found if pods.state == "live"] or found

    def _role(self, workload: Workload, pods: RunningPods) -> str | None:
        pod, roles = pods.admission.pod, [pod_set.name for pod_set in workload.pod_sets]
        if said := self._resolver.pod_set(workload.key, roles, pods.owners[0], pod.labels):
            return said
        alike = [s.name for s in workload.pod_sets if _names(s.pod) <= _names(pod)]
        return alike[0] if len(alike) == 1 else None

    def templates(self, pods: RunningPods, role: str) -> Iterator[RunningTemplate]:
        """Yield the owners' templates that the pods may have been made from, the nearest first."""
        kinds, names = self._cluster.kinds, _names(pods.admission.pod)
        for key in pods.owners:
            manifest = self._cluster.existing.get(key)
            if manifest and key[:2] in kinds and key[:2] != POD:
                pod_sets = self._running_pod_sets(key)
                for each in pod_sets:
                    is_role = len(pod_sets) == 1 or each.name == role
                    if is_role and each.pod.containers and _names(each.pod) <= names:
                        yield RunningTemplate(each, manifest.data)

    def _running_pod_sets(self, key: Key) -> tuple[PodSet, ...]:
        if key not in self._pod_sets:
            workload, _ = translate_quietly(self._cluster.existing[key], self._cluster.kinds)
            self._pod_sets[key] = workload.pod_sets
        return self._pod_sets[key]

    def _baseline(
        self, workload: Workload, pod_set: PodSet, pods: RunningPods
    ) -> RunningTemplate | None:
        """Find what the user's running object accounts for. All else in the pods was added.

        An operator's StatefulSet already has the containers that the operator adds, so it would
        hide them. A ReplicaSet that a workload makes is a copy of an earlier template.
        """
        kind = self._cluster.kinds[workload.key[:2]]
        copies = any(child.kind in _COPIES for child in kind.pods.through)
        if kind.served or copies or pod_set.holder or workload.key not in pods.owners:
            return next(self.templates(pods, pod_set.name), None)
        manifest = self._cluster.existing.get(workload.key)
        if manifest is None:
            return None
        for each in self._running_pod_sets(workload.key):
            if each.name == pod_set.name and _resembles(each.pod, pods.admission.pod):
                return RunningTemplate(each, manifest.data)
        return next(self.templates(pods, pod_set.name), None)

    def added_containers(
        self, workload: Workload, pod_set: PodSet, runners: Sequence[Key]
    ) -> AddedContainers | None:
        """Find the pods with the most containers that are neither planned nor in their template."""
        planned, found = _names(pod_set.pod), []
        for pods in self.pods_of(workload, pod_set, runners):
            pod = pods.admission.pod
            if extra := _names(pod) - planned:
                template = self._baseline(workload, pod_set, pods)
                if template:
                    extra -= _names(template.pod_set.pod)
                # With no template to tell by, a pod that lacks a planned container is no evidence.
                is_own = self._cluster.kinds[workload.key[:2]].served
                is_alike = planned <= _names(pod) if is_own else _resembles(pod_set.pod, pod)
                if extra and (template or is_alike):
                    found.append(AddedContainers(pod, extra, template))
        return max(found, key=_weight, default=None)

    def in_namespace(self, name: str) -> tuple[list[AddedContainers], int]:
        """Return what was added to the workloads there, the most first, and how many run."""
        if name not in self._added:
            self._added[name] = self._added_in(name)
        return self._added[name]

    def _added_in(self, name: str) -> tuple[list[AddedContainers], int]:
        """Only Kubernetes' own kinds count, as an operator may add containers itself."""
        running = [
            pods
            for key, pods in sorted(self._by_namespace.get(name, {}).items())
            if key.kind in BUILT_IN and key[:2] == BUILT_IN[key.kind].key != POD
        ]
        found = []
        for pods in (each for each in running if each.admission.pod.containers[1:]):
            pod, template = pods.admission.pod, next(self.templates(pods, ""), None)
            if template and (extra := _names(pod) - _names(template.pod_set.pod)):
                found.append(AddedContainers(pod, extra, template))
        return sorted(found, key=_weight, reverse=True), len(running)


def _weight(found: AddedContainers) -> tuple[int, ...]:
    extra: list[Container] = [c for c in found.pod.containers if c.name in found.names]
    return len(extra), *(sum(c.requests.get(r, 0) for c in extra) for r in (CPU, MEMORY))
