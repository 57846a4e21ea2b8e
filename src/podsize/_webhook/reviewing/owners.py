"""Which workload a pod belongs to, and who has already counted it, from its metadata alone."""

from collections.abc import Mapping
from typing import NamedTuple

from podsize._kinds.owners.references import controller_reference, referenced
from podsize._kinds.owners.resolver import Resolver, role_of
from podsize._model.objects.document import Json, dig
from podsize._model.objects.pod import Pod
from podsize._model.policy.spec import GangSettings

_KUEUE = "kueue.x-k8s.io/"
_GANG_SCHEDULERS = ("volcano", "scheduler-plugins-scheduler", "kai-scheduler")
_GANG_KEYS = frozenset(
    (
        "scheduling.k8s.io/group-name",
        "scheduling.volcano.sh/group-name",
        "scheduling.x-k8s.io/pod-group",
        "pod-group.scheduling.sigs.k8s.io",
        "pod-group.scheduling.sigs.k8s.io/name",
        "gang.scheduling.koordinator.sh/name",
        "yunikorn.apache.org/task-group-name",
    )
)


class Owner(NamedTuple):
    kind: str
    name: str
    pod_set: str = "main"
    """This is `main` if the pod does not show its pod set."""
    pod: str = ""
    """The pod's name, or the start of it."""
    by_role: bool = False
    """If this is set, it owns the pod only if it has its pod set, as `shop` has `shop-worker`."""


def owners_of(metadata: Json, labels: Mapping[str, str], resolver: Resolver) -> list[Owner]:
    """List the workloads that the pod may come from, the likeliest first."""
    pod = str(metadata.get("name") or metadata.get("generateName") or "")
    reference = controller_reference(metadata) or {}
    kind, name = reference.get("kind"), reference.get("name")
    if not (isinstance(kind, str) and isinstance(name, str)):
        return [Owner("Pod", pod)]
    group = referenced(reference, "").group if reference.get("apiVersion") else None
    roles = (role_of(each, name, pod, labels) for each in resolver.kinds_named(group, kind))
    direct = Owner(kind, name, next(filter(None, roles), "main"), pod)
    proved, possible = [], []
    for each in resolver.ancestors(group, kind, name, labels):
        role = role_of(each.kind, each.name, pod, labels) or each.role or "main"
        if each.proved:
            proved.append(Owner(each.kind.name, each.name, role, pod))
        elif each.proved is None:
            possible.append(Owner(each.kind.name, each.name, role, pod, each.role is not None))
    return [*proved, direct, *possible]


def counted_by(pod: Pod, annotations: Mapping[str, str], gang: GangSettings) -> str | None:
    """Name the queue or scheduler that reserved room for this pod from its template, if one did."""
    keys = [*pod.labels, *annotations]
    gates = pod.spec.get("schedulingGates")
    gates = [str(dig(gate, ("name",))) for gate in gates] if isinstance(gates, list) else []
    if any(name.startswith(_KUEUE) for name in (*keys, *gates)):
        return "Kueue"
    scheduler = pod.spec.get("schedulerName")
    own = scheduler == gang.scheduler_name and scheduler not in ("", "default-scheduler")
    if own or scheduler in _GANG_SCHEDULERS or not _GANG_KEYS.isdisjoint(keys):
        return "its gang scheduler"
    return None
