"""How pods join a group, and where the group says how many it needs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import NATIVE_SCHEDULING, VOLCANO, VOLCANO_GROUP, Manifest
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.values.keys import Key, Path
from podsize._model.values.versions import NATIVE_POD_GROUPS, NATIVE_WORKLOADS
from podsize._policy.annotations import GANG, ON_WORKLOAD


class GangScheduler(Struct, frozen=True):
    group: str
    version: str
    default_name: str
    membership: Path
    """The label or annotation that holds the group's name."""


SCHEDULERS = {
    "volcano": GangScheduler(VOLCANO, "v1beta1", "volcano", ("annotations", VOLCANO_GROUP)),
    "scheduler-plugins": GangScheduler(
        "scheduling.x-k8s.io",
        "v1alpha1",
        "scheduler-plugins-scheduler",
        ("labels", "scheduling.x-k8s.io/pod-group"),
    ),
}
"""The schedulers for which podsize can make a PodGroup."""

GROUP_KINDS = frozenset(
    (
        *((scheduler.group, "PodGroup") for scheduler in SCHEDULERS.values()),
        (NATIVE_SCHEDULING, "PodGroup"),
        (NATIVE_SCHEDULING, "Workload"),
    )
)
NATIVE_FIELDS = {"schedulingGroup": NATIVE_POD_GROUPS, "workloadRef": NATIVE_WORKLOADS}
"""With these fields a pod joins a group of Kubernetes' own scheduler. Each has a feature gate."""


class GroupRef(Struct, frozen=True):
    key: Key
    entry: str = ""
    """In Kubernetes 1.35 a group is an entry of a Workload."""
    replica: str = ""
    """There, the pods with each replica key are a gang of their own."""

    def __str__(self) -> str:
        return f"group {self.entry} of {self.key}" if self.entry else str(self.key)


def involves_gangs(manifests: Iterable[Manifest], workloads: Iterable[PlannedWorkload]) -> bool:
    """Whether a plan has a group, or a workload that forms or joins one. Most have not."""
    for planned in workloads:
        if planned.workload.gang or dig(planned.base, (*ON_WORKLOAD, GANG)) is not None:
            return True
        for pod_set in planned.workload.pod_sets:
            if names_native_group(pod_set.pod.spec):
                return True
    return any(manifest.key[:2] in GROUP_KINDS for manifest in manifests)


def names_native_group(spec: Mapping[str, Any]) -> bool:
    return not spec.keys().isdisjoint(NATIVE_FIELDS)


def groups_of(workload: Workload, pod_set: PodSet, data: Json) -> Iterator[GroupRef]:
    namespace = workload.key.namespace
    for scheduler in SCHEDULERS.values() if pod_set.metadata_path else ():
        name = dig(data, (*(pod_set.metadata_path or ()), *scheduler.membership))
        if isinstance(name, str):
            yield GroupRef(Key(scheduler.group, "PodGroup", namespace, name))
    if group := native_group(pod_set.pod.spec, namespace):
        yield group


def native_group(spec: Mapping[str, Any], namespace: str) -> GroupRef | None:
    """Return the group of Kubernetes' own scheduler that a pod spec names."""
    if name := dig(spec.get("schedulingGroup"), ("podGroupName",)):
        return GroupRef(Key(NATIVE_SCHEDULING, "PodGroup", namespace, str(name)))
    if name := dig(reference := spec.get("workloadRef"), ("name",)):
        entry, replica = (
            str(dig(reference, (k,)) or "") for k in ("podGroup", "podGroupReplicaKey")
        )
        return GroupRef(Key(NATIVE_SCHEDULING, "Workload", namespace, str(name)), entry, replica)
    return None


def minimum_of(group: GroupRef, root: Field) -> Field | None:
    """Return the field with the group's minimum, or None if the object lacks that group."""
    spec = root["spec"]
    if group.key.group != NATIVE_SCHEDULING:
        return spec["minMember"]
    if group.key.kind == "PodGroup":
        return spec["schedulingPolicy"]["gang"]["minCount"]
    entries = (each for each in spec["podGroups"].items() if each["name"].text() == group.entry)
    return next((each["policy"]["gang"]["minCount"] for each in entries), None)
