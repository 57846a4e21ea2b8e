"""KubeRay's RayCluster, RayJob, RayCronJob and RayService."""

from msgspec.structs import replace

from podsize._kinds.kind import SUFFIX, Child, Kind, Labels, Lookup, Pods
from podsize._kinds.queueing import Queueing
from podsize._kinds.reading.counts import FULL_COPY, is_suspended, unbounded
from podsize._kinds.reading.defaults import added, guaranteed, sizes
from podsize._kinds.reading.pods import container_from, read_template, with_container
from podsize._kinds.reading.roles import in_name_order, once_unless_suspended, roles_in
from podsize._kinds.shapes import keep, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import INT32_MAX, Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod, Resources
from podsize._model.objects.workload import GangRole, GangRule, PodSet, Scale, Workload
from podsize._model.values.scenarios import Counts

_SUBMITTER_NAME = "ray-job-submitter"


def cluster(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    return _workload(manifest, root, _cluster_pods(spec), once_unless_suspended(spec["suspend"]))


def service(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    config = spec["rayClusterConfig"]
    # An upgrade starts a second cluster beside the first.
    in_place = spec["upgradeStrategy"]["type"].text() == "None"
    scale = once_unless_suspended((spec if spec["suspend"].flag() else config)["suspend"])
    scale = replace(scale, rolling_update=None if in_place else FULL_COPY)
    return _workload(manifest, root, _cluster_pods(config), scale)


def job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    return _job(manifest, root, root["spec"])


def cron_job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    """It counts one run, as a CronJob does."""
    workload = _job(manifest, root, root["spec"]["jobTemplate"].required())
    stopped = is_suspended(root["spec"]["suspend"])
    return replace(workload, scale=Scale(0)) if stopped else workload


def _job(manifest: Manifest, root: Field, spec: Field) -> Workload:
    borrows = bool(spec["clusterSelector"].mapping())
    pod_sets = [] if borrows else _cluster_pods(spec["rayClusterSpec"])
    mode, template = spec["submissionMode"].text("K8sJobMode"), spec["submitterPodTemplate"]
    submitter = added(
        _SUBMITTER_NAME,
        spec,
        Resources(sizes(cpu="500m", memory="200Mi"), sizes(cpu="1", memory="1Gi")),
    )
    if mode == "SidecarMode" and pod_sets:
        pod_sets[0] = with_container(pod_sets[0], submitter)
    elif mode == "K8sJobMode" and template:
        pod_sets.append(read_template("submitter", template))
    elif mode == "K8sJobMode":
        pod_sets.append(PodSet("submitter", Pod((submitter,), {}, {}), template.path, None, None))
    workload = _workload(manifest, root, pod_sets, once_unless_suspended(spec["suspend"]))
    return replace(workload, gang=None) if borrows else workload


def _workload(manifest: Manifest, root: Field, pod_sets: list[PodSet], scale: Scale) -> Workload:
    roles = tuple(
        GangRole(s.name, s.counts.declared, s.name == "head", s.counts.min, member=not _submits(s))
        for s in pod_sets
    )
    min_member = sum(role.minimum for role in roles if role.member)
    gang = GangRule(roles, min_member, made_by_operator=True)
    return Workload(manifest, in_name_order(pod_sets, root), scale, gang)


def _submits(pod_set: PodSet) -> bool:
    return pod_set.path[-1] == "submitterPodTemplate"


def _cluster_pods(spec: Field) -> list[PodSet]:
    autoscaling = spec["enableInTreeAutoscaling"].flag()
    head = read_template("head", spec["headGroupSpec"]["template"])
    if autoscaling:
        block = spec["autoscalerOptions"]["resources"]
        default = added("autoscaler", block, guaranteed(cpu="500m", memory="512Mi"))
        head = with_container(head, container_from(block, "autoscaler") if block else default)
    pod_sets = [head]
    for group in roles_in(spec["workerGroupSpecs"], required=False):
        name = group["groupName"].required().text()
        workers = read_template(name, group["template"], _worker_counts(group, autoscaling))
        if autoscaling and not group["maxReplicas"] and not group["suspend"].flag():
            workers = unbounded(workers, group, "its maxReplicas")
        waits = added("wait-gcs-ready", group, guaranteed(cpu="200m", memory="256Mi"), init=True)
        pod_sets.append(with_container(workers, waits))
    return pod_sets


def _worker_counts(group: Field, autoscaling: bool) -> Counts:
    least, most = group["minReplicas"].count(0), group["maxReplicas"].count(INT32_MAX)
    replicas = max(least, min(group["replicas"].count(0), most))
    hosts = 0 if group["suspend"].flag() else group["numOfHosts"].count(1)
    if least > most:
        group["minReplicas"].invalid(f"is above maxReplicas, {most}.", Reading.OPERATOR_REFUSES)
    if not autoscaling:
        least = most = replicas
    elif not group["maxReplicas"]:
        most = replicas
    return Counts(least, replicas, most, most).times(Counts.fixed(hosts))


def _role(labels: Labels, _: str) -> str | None:
    return "head" if labels.get("ray.io/node-type") == "head" else labels.get("ray.io/group")


def _pods(*through: Child) -> Pods:
    return Pods(through, _role, words=("raycluster",))


_WORKERS = keep("groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts", "suspend")
_CLUSTER = keep("suspend", "enableInTreeAutoscaling", workerGroupSpecs=_WORKERS)
_JOB = keep(
    "suspend",
    "submissionMode",
    "shutdownAfterJobFinishes",
    clusterSelector=whole,
    rayClusterSpec=_CLUSTER,
)
_SERVICE = keep("suspend", upgradeStrategy=keep("type"), rayClusterConfig=_CLUSTER)
_ITS_CLUSTER = Child("ray.io", "RayCluster", f"(-raycluster)?-{SUFFIX}")
_ITS_SUBMITTER = Child("batch", "Job", pod_set="submitter")
_QUEUED = Queueing(
    suspend=("spec", "suspend"),
    ends=False,
    unseen=("wait-gcs-ready",),
    autoscaling=("spec", "enableInTreeAutoscaling"),
)

KINDS = (
    Kind("ray.io", "RayCluster", cluster, keep(spec=_CLUSTER), _pods(), queueing=_QUEUED),
    Kind(
        "ray.io",
        "RayJob",
        job,
        keep(spec=_JOB),
        _pods(_ITS_CLUSTER, _ITS_SUBMITTER),
        queueing=replace(
            _QUEUED,
            ends=True,
            unless=("spec", "clusterSelector"),
            must_be_true=("spec", "shutdownAfterJobFinishes"),
            autoscaling=("spec", "rayClusterSpec", "enableInTreeAutoscaling"),
        ),
    ),
    Kind(
        "ray.io",
        "RayCronJob",
        cron_job,
        keep(spec=keep("suspend", jobTemplate=_JOB)),
        _pods(Child("ray.io", "RayJob", "-[0-9]+")),
    ),
    Kind(
        "ray.io",
        "RayService",
        service,
        keep(spec=_SERVICE),
        _pods(_ITS_CLUSTER),
        queueing=replace(
            _QUEUED,
            suspend=("spec", "rayClusterConfig", "suspend"),
            autoscaling=("spec", "rayClusterConfig", "enableInTreeAutoscaling"),
        ),
    ),
)
