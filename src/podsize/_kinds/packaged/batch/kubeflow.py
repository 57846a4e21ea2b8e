"""Kubeflow's training jobs and KubeCluster, which share one shape."""

from podsize._kinds.kind import Child, Kind, Labels, Lookup, Pods
from podsize._kinds.queueing import Queueing
from podsize._kinds.reading.defaults import added, guaranteed, sizes
from podsize._kinds.reading.pods import read_template, with_container
from podsize._kinds.reading.roles import in_name_order, is_leader, is_role, once_unless_suspended
from podsize._kinds.shapes import each, keep, whole
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Resources
from podsize._model.objects.workload import GangRole, GangRule, PodSet, Workload
from podsize._model.values.amounts import STORAGE
from podsize._model.values.scenarios import Counts

_ROLES_FIELD = {
    "KubeCluster": "clusterReplicaSpec",
    "JAXJob": "jaxReplicaSpecs",
    "MPIJob": "mpiReplicaSpecs",
    "PaddleJob": "paddleReplicaSpecs",
    "PyTorchJob": "pytorchReplicaSpecs",
    "TFJob": "tfReplicaSpecs",
    "XGBoostJob": "xgbReplicaSpecs",
}
_WAITING = Resources(sizes(cpu="50m", memory="10Mi"), sizes(cpu="100m", memory="20Mi"))


def training_job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    roles = spec[_ROLES_FIELD[manifest.key.kind]]
    if not roles.mapping():
        roles.invalid("is missing or empty. Add a role.")
    mpi_v2 = manifest.api_version == "kubeflow.org/v2beta1"
    pod_sets = in_name_order(
        (
            read_template(name, role["template"], _counts(spec, name, role, mpi_v2=mpi_v2))
            for name, role in roles.entries()
            if is_role(role)
        ),
        root,
    )
    if not mpi_v2:
        pod_sets = tuple(_with_init(manifest, pod_set, spec, roles) for pod_set in pod_sets)
    policy = spec["runPolicy"]["schedulingPolicy"]
    least, resources = policy["minAvailable"], policy["minResources"]
    policy["queue"].text()
    gang = GangRule(
        tuple(GangRole(s.name, s.counts.declared, is_leader(s.name)) for s in pod_sets),
        least.count(0) if least else None,
        least.path,
        resources.amounts() if resources else None,
        resources.path,
        policy["queue"].path,
        policy["scheduleTimeoutSeconds"].path,
        made_by_operator=True,
        operator_sum="containers" if mpi_v2 else "requests-or-limits",
    )
    return Workload(manifest, pod_sets, once_unless_suspended(spec["runPolicy"]["suspend"]), gang)


def _with_init(manifest: Manifest, pod_set: PodSet, spec: Field, roles: Field) -> PodSet:
    kind, role = manifest.key.kind, roles[pod_set.name]
    if (kind, pod_set.name) == ("MPIJob", "Launcher"):
        values = guaranteed(cpu="100m", memory="512Mi", **{STORAGE: "5Gi"})
        return with_container(pod_set, added("kubectl-delivery", role, values, init=True))
    if (kind, pod_set.name) == ("PyTorchJob", "Worker") and roles["Master"]:
        return with_container(pod_set, added("init-pytorch", role, _WAITING, init=True))
    if kind == "KubeCluster" and (system := spec["clusterType"].text()) in ("slurm", "pbspro"):
        return with_container(pod_set, added(f"init-{system}", role, _WAITING, init=True))
    return pod_set


def _counts(spec: Field, name: str, role: Field, *, mpi_v2: bool) -> Counts:
    is_worker = name.lower() == "worker"
    replicas = role["replicas"].count(0 if mpi_v2 and is_worker else 1)
    elastic = spec["elasticPolicy"]
    # The operator makes an HPA for elastic workers only if it is given metrics.
    if not (is_worker and elastic["metrics"].sequence()):
        return Counts.fixed(replicas)
    most = elastic["maxReplicas"].count(elastic["minReplicas"].count(replicas))
    least = min(elastic["minReplicas"].count(most), most)
    return Counts(least, max(least, min(replicas, most)), most, most)


def _role(labels: Labels, _: str) -> str | None:
    role = labels.get(f"{_LABELS}replica-type") or labels.get(f"{_LABELS}job-role")
    return "PS" if role == "ps" else role and role.capitalize()


def _kind(name: str) -> Kind:
    group = "kubecluster.org" if name == "KubeCluster" else "kubeflow.org"
    fields = keep(spec={**_FIELDS, _ROLES_FIELD[name]: each(keep("replicas"))})
    pods = Pods((_LAUNCHER,) if name == "MPIJob" else (), _role)
    queueing = _QUEUEING if group == "kubeflow.org" else None
    return Kind(group, name, training_job, fields, pods, queueing=queueing)


_QUEUEING = Queueing(
    suspend=("spec", "runPolicy", "suspend"), unseen=("init-pytorch", "kubectl-delivery")
)
_LABELS = "training.kubeflow.org/"
_LAUNCHER = Child("batch", "Job", "-launcher", name_label=f"{_LABELS}job-name", pod_set="Launcher")
_SCHEDULING = keep("minAvailable", "queue", "scheduleTimeoutSeconds", minResources=whole)
_FIELDS = keep(
    "clusterType",
    runPolicy=keep("suspend", schedulingPolicy=_SCHEDULING),
    elasticPolicy=keep("minReplicas", "maxReplicas", "metrics"),
)

KINDS = tuple(map(_kind, _ROLES_FIELD))
