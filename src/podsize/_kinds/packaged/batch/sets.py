"""JobSet and LeaderWorkerSet."""

from msgspec.structs import replace

from podsize._kinds.kind import Child, Kind, Labels, Lookup, Pods, role_label
from podsize._kinds.queueing import SUSPENDED_JOB, Queueing
from podsize._kinds.reading.counts import job_pods, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template
from podsize._kinds.reading.roles import in_name_order, is_leader, once_unless_suspended, roles_in
from podsize._kinds.shapes import JOB_COUNTS, ROLLING_UPDATE, keep
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import (
    ExclusiveTopology,
    GangRole,
    GangRule,
    PodSet,
    Share,
    Workload,
)
from podsize._model.values.scenarios import Counts

EXCLUSIVE_JOBS = "alpha.jobset.sigs.k8s.io/exclusive-topology"
EXCLUSIVE_GROUPS = "leaderworkerset.sigs.k8s.io/exclusive-topology"


def job_set(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec, found = root["spec"], []
    for replicated in roles_in(spec["replicatedJobs"]):
        job = replicated["template"]["spec"]
        counts = Counts.fixed(replicated["replicas"].count(1) * job_pods(job))
        pod_set = read_template(replicated["name"].required().text(), job["template"], counts)
        holders = replicated["template"], root
        keys = (each["metadata"]["annotations"][EXCLUSIVE_JOBS].text() for each in holders)
        if key := next(filter(None, keys), ""):
            label = f"{_JOB_LABELS}job-key"
            exclusive = ExclusiveTopology(key, label, job_pods(job), pod_set.name, True)
            pod_set = replace(pod_set, exclusive=exclusive)
        found.append(pod_set)
        if any(item["status"].value == "Complete" for item in replicated["dependsOn"].items()):
            text = "its jobs are counted as running at once, though some wait for others to end."
            root.report(Reading.COUNT_ASSUMED, text)
    pod_sets = in_name_order(found, root)
    roles = tuple(GangRole(s.name, s.counts.declared, is_leader(s.name)) for s in pod_sets)
    return Workload(manifest, pod_sets, once_unless_suspended(spec["suspend"]), GangRule(roles))


def leader_worker_set(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    group = spec["leaderWorkerTemplate"]
    size, worker = group["size"].count(1, least=1), group["workerTemplate"]
    pod_sets: tuple[PodSet, ...] = (
        read_template("leader", group["leaderTemplate"] or worker),
        read_template("worker", worker, Counts.fixed(size - 1)),
    )
    if key := root["metadata"]["annotations"][EXCLUSIVE_GROUPS].text():
        label = f"{_GROUP_LABELS}group-key"
        pod_sets = tuple(
            replace(s, exclusive=ExclusiveTopology(key, label, s.counts.declared)) for s in pod_sets
        )
    waits = spec["startupPolicy"].choice("LeaderCreated", "LeaderReady") == "LeaderReady"
    roles = GangRole("leader", 1, leader=True, minimum=1), GangRole("worker", size - 1)
    settings = spec["rolloutStrategy"]["rollingUpdateConfiguration"]
    scale = read_scale(spec, read_rolling_update(settings, Share(0), Share(1)))
    gang = GangRule(roles, 1 if waits else size, made_by_operator=True)
    return Workload(manifest, pod_sets, scale, gang)


def _leader_or_worker(labels: Labels, rest: str) -> str | None:
    """A leader is named `NAME-GROUP`, and a worker `NAME-GROUP-INDEX`."""
    if index := labels.get(f"{_GROUP_LABELS}worker-index"):
        return "leader" if index == "0" else "worker"
    return {1: "leader", 2: "worker"}.get(rest.count("-"))


_JOB_LABELS = "jobset.sigs.k8s.io/"
_GROUP_LABELS = "leaderworkerset.sigs.k8s.io/"
_JOB = keep(metadata=keep(annotations=keep(EXCLUSIVE_JOBS)), spec=JOB_COUNTS)
_JOBS = keep("name", "replicas", dependsOn=keep("status"), template=_JOB)
_GROUPS = keep(
    "replicas",
    "startupPolicy",
    leaderWorkerTemplate=keep("size"),
    rolloutStrategy=keep(rollingUpdateConfiguration=ROLLING_UPDATE),
)

KINDS = (
    Kind(
        "jobset.x-k8s.io",
        "JobSet",
        job_set,
        keep(spec=keep("suspend", replicatedJobs=_JOBS)),
        Pods(
            (
                Child(
                    "batch", "Job", "-(?P<role>.+)-[0-9]+", name_label=f"{_JOB_LABELS}jobset-name"
                ),
            ),
            role_label(f"{_JOB_LABELS}replicatedjob-name"),
        ),
        queueing=SUSPENDED_JOB,
    ),
    Kind(
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        leader_worker_set,
        keep(spec=_GROUPS),
        Pods(
            (Child("apps", "StatefulSet", "(-[0-9]+)?", name_label=f"{_GROUP_LABELS}name"),),
            _leader_or_worker,
        ),
        queueing=Queueing(ends=False, by_replica=True),
    ),
)
