"""Which workload a pod belongs to, and who has already counted it, from its metadata alone."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from podsize._model.objects.document import Json, dig
from podsize._model.objects.pod import Pod
from podsize._model.policy.spec import GangSettings

_RUN_OF_CRON_JOB = re.compile(r"(.+)-[0-9]{8,}")
_CLUSTER_OF_RAY_OBJECT = re.compile(r"(.+?)(?:-raycluster)?-[a-z0-9]{5}")
_SHARD = re.compile(r"-shard-[0-9]+$")
_FUNCTION_MESH = "compute.functionmesh.io/"
_LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io/"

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


def owners_of(metadata: Json, labels: Mapping[str, str]) -> list[Owner]:
    """The workloads that the pod may come from, the likeliest first."""
    references = metadata.get("ownerReferences")
    references = references if isinstance(references, list) else []
    reference = next((r for r in references if dig(r, ("controller",))), dig(references, (0,)))
    kind, name = (dig(reference, (key,)) for key in ("kind", "name"))
    if not (isinstance(kind, str) and isinstance(name, str)):
        return [Owner("Pod", str(metadata.get("name") or metadata.get("generateName") or ""))]
    direct = Owner(kind, name, _role(labels) or "main")
    above = list(_ABOVE[kind](direct, labels)) if kind in _ABOVE else []
    # A RayCluster is as often written by hand as made by a RayJob or RayService.
    return [direct, *above] if kind == "RayCluster" else [*above, direct]


def _role(labels: Mapping[str, str]) -> str | None:
    if role := labels.get("training.kubeflow.org/replica-type"):
        return "PS" if role == "ps" else role.capitalize()
    if role := labels.get("training.kubeflow.org/job-role"):
        return role.capitalize()
    if labels.get("ray.io/node-type") == "head":
        return "head"
    return labels.get("ray.io/group") or labels.get("volcano.sh/task-spec")


def _above_replica_set(owner: Owner, labels: Mapping[str, str]) -> Iterator[Owner]:
    name, _, suffix = owner.name.rpartition("-")
    if suffix == labels.get("rollouts-pod-template-hash"):
        yield Owner("Rollout", name)
    elif suffix == labels.get("pod-template-hash"):
        yield Owner("Deployment", name)


def _above_replication_controller(owner: Owner, labels: Mapping[str, str]) -> Iterator[Owner]:
    if name := labels.get("deploymentconfig"):
        yield Owner("DeploymentConfig", name)


def _above_job(owner: Owner, labels: Mapping[str, str]) -> Iterator[Owner]:
    if name := labels.get("jobset.sigs.k8s.io/jobset-name"):
        yield Owner("JobSet", name, labels.get("jobset.sigs.k8s.io/replicatedjob-name", "main"))
    elif name := labels.get("training.kubeflow.org/job-name"):
        yield Owner("MPIJob", name, owner.pod_set)
    elif labels.get("hpa-selector") == owner.name:
        yield Owner("MiniCluster", owner.name)
    elif match := _RUN_OF_CRON_JOB.fullmatch(owner.name):
        yield Owner("CronJob", match[1])


def _above_stateful_set(owner: Owner, labels: Mapping[str, str]) -> Iterator[Owner]:
    component = labels.get(f"{_FUNCTION_MESH}component") or labels.get("component", "")
    if name := labels.get(f"{_LEADER_WORKER_SET}name"):
        leads = labels.get(f"{_LEADER_WORKER_SET}worker-index", "0" * (owner.name == name)) == "0"
        yield Owner("LeaderWorkerSet", name, "leader" if leads else "worker")
    elif component in ("function", "sink", "source") and owner.name.endswith(f"-{component}"):
        yield Owner(component.capitalize(), owner.name.rpartition("-")[0])
    elif labels.get("app.kubernetes.io/managed-by") == "prometheus-operator":
        kind, _, name = _SHARD.sub("", owner.name).partition("-")
        yield Owner(kind.capitalize(), name)


def _above_ray_cluster(owner: Owner, labels: Mapping[str, str]) -> Iterator[Owner]:
    if match := _CLUSTER_OF_RAY_OBJECT.fullmatch(owner.name):
        yield from (Owner(kind, match[1], owner.pod_set) for kind in ("RayJob", "RayService"))


_ABOVE = {
    "Job": _above_job,
    "RayCluster": _above_ray_cluster,
    "ReplicaSet": _above_replica_set,
    "ReplicationController": _above_replication_controller,
    "StatefulSet": _above_stateful_set,
}


def counted_by(pod: Pod, annotations: Mapping[str, str], gang: GangSettings) -> str | None:
    """The queue or scheduler that reserved room for this pod from its template, if one did."""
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
