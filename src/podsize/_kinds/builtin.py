"""Kubernetes' own workload kinds."""

from collections.abc import Callable

from msgspec.structs import replace

from podsize._kinds.kind import HASH, MINUTE, SUFFIX, Child, Kind, Lookup, Pods
from podsize._kinds.queueing import Queueing
from podsize._kinds.reading.counts import is_suspended, job_pods, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template
from podsize._kinds.shapes import CLAIM_SPEC, JOB_COUNTS, ROLLING_UPDATE, keep
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import (
    ClaimTemplate,
    GangRule,
    Ordinals,
    Scale,
    Share,
    Workload,
)
from podsize._model.values.scenarios import Counts
from podsize._model.values.versions import RECREATED_STATEFUL_SETS

MAIN = "main"


def pod(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    finished = root["status"]["phase"].text() in ("Succeeded", "Failed")
    return Workload(manifest, (read_template(MAIN, root),), Scale(0 if finished else 1))


def replicated(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    """Translate a ReplicaSet or a ReplicationController."""
    spec = root["spec"]
    scale = replace(read_scale(spec), keeps_pods=True)
    return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)


def stateful_set(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    workload = replicated(manifest, root, lookup)
    spec = root["spec"]
    ordered = spec["podManagementPolicy"].choice("OrderedReady", "Parallel") != "Parallel"
    strategy = spec["updateStrategy"]
    claims = tuple(
        ClaimTemplate(each["metadata"]["name"].text(), each["spec"]["storageClassName"].text())
        for each in spec["volumeClaimTemplates"].items()
    )
    partition = strategy["rollingUpdate"]["partition"].count(0)
    ordinals = Ordinals(spec["ordinals"]["start"].count(0), partition, claims)
    gated = {"Recreate": RECREATED_STATEFUL_SETS}
    on_delete = strategy["type"].choice("RollingUpdate", "OnDelete", gated=gated) == "OnDelete"
    scale = replace(workload.scale, one_by_one=ordered, keeps_pods=on_delete, ordinals=ordinals)
    return replace(workload, scale=scale)


def deployment(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    strategy, rolling_update = spec["strategy"], None
    if strategy["type"].choice("RollingUpdate", "Recreate") == "RollingUpdate":
        rolling_update = read_rolling_update(strategy["rollingUpdate"])
    elif strategy["rollingUpdate"]:
        strategy["rollingUpdate"].invalid("cannot be set with the type Recreate. Remove it.")
    pods = read_template(MAIN, spec["template"])
    scale = read_scale(spec, rolling_update)
    if spec["paused"].flag():
        scale = replace(scale, keeps_pods=True)
    return Workload(manifest, (pods,), scale)


def daemon_set(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    strategy, rolling_update = spec["updateStrategy"], None
    if strategy["type"].choice("RollingUpdate", "OnDelete") == "RollingUpdate":
        settings = strategy["rollingUpdate"]
        rolling_update = read_rolling_update(settings, Share(0), Share(1))
        if rolling_update.max_surge.value and rolling_update.max_unavailable.value:
            settings["maxSurge"].invalid("needs maxUnavailable: 0 in a DaemonSet.")
    scale = Scale(per_node=True, rolling_update=rolling_update, keeps_pods=not rolling_update)
    return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)


def job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    return _job(manifest, root["spec"], suspended=False)


def cron_job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    suspended = is_suspended(spec["suspend"])
    if not suspended:
        overlaps = spec["concurrencyPolicy"].choice("Allow", "Forbid", "Replace") == "Allow"
        advice = " Runs that overlap need more; concurrencyPolicy: Forbid prevents them."
        text = "one run is counted." + (advice if overlaps else "")
        cause = "runs that may overlap" if overlaps else "one run"
        root.reporter.report(Reading.COUNT_ASSUMED, (), text, cause=cause)
    return _job(manifest, spec["jobTemplate"]["spec"], suspended)


def _job(manifest: Manifest, spec: Field, suspended: bool) -> Workload:
    pods = read_template(MAIN, spec["template"], Counts.fixed(job_pods(spec)))
    scale = Scale(0 if suspended or is_suspended(spec["suspend"]) else 1)
    return Workload(manifest, (pods,), scale, gang=_job_gang(spec["scheduling"]))


def _job_gang(scheduling: Field) -> GangRule | None:
    """The Job's controller makes the PodGroup. Without a minimum, that needs all pods."""
    if not (gang := scheduling["schedulingPolicy"]["gang"]):
        return None
    least = gang["minCount"]
    return GangRule((), least.count(0, least=1) or None, least.path, made_by_operator=True)


def _reported(name: str) -> Callable[[Field, Workload], int | None]:
    def running(status: Field, _: Workload) -> int | None:
        # A controller leaves out a count of zero. A person leaves out whatever they like.
        return status[name].count(0) if status[name] or status["observedGeneration"] else None

    return running


def _running_runs(status: Field, workload: Workload) -> int:
    return len(status["active"].sequence()) * workload.pod_sets[0].counts.declared


def replica_sets(hash_label: str) -> Pods:
    """Describe the pods of a kind that makes one ReplicaSet for each revision."""
    child = Child("apps", "ReplicaSet", "-[^-]+", hash_label=hash_label)
    return Pods((child,), suffix=f"-{HASH}-{SUFFIX}")


STATUS = keep("currentNumberScheduled", "observedGeneration", "replicas", active=keep("name"))
"""What each kind's `running` reads."""
_STRATEGY = keep("type", rollingUpdate=ROLLING_UPDATE)
_STATEFUL_SET = keep(
    "replicas",
    "podManagementPolicy",
    ordinals=keep("start"),
    updateStrategy=keep("type", rollingUpdate=keep("partition")),
    volumeClaimTemplates=keep(metadata=keep("name"), spec=CLAIM_SPEC),
)
_JOB_GANG = keep(schedulingPolicy=keep(gang=keep("minCount")))
_JOB = keep("suspend", "ttlSecondsAfterFinished", scheduling=_JOB_GANG, **JOB_COUNTS)
_RUN_PATH = "spec", "jobTemplate"
_RUN = Child("batch", "Job", "-[0-9]+", proof=lambda name, _: len(name.rpartition("-")[2]) >= 8)

KINDS = (
    Kind(
        "apps",
        "Deployment",
        deployment,
        keep(spec=keep("replicas", "paused", strategy=_STRATEGY)),
        replace(replica_sets("pod-template-hash"), adopted=True),
        "deployments",
        _reported("replicas"),
        queueing=Queueing(ends=False, by_replica=True, by_pod=True),
    ),
    Kind(
        "apps",
        "StatefulSet",
        stateful_set,
        keep(spec=_STATEFUL_SET),
        Pods(suffix="-[0-9]+", adopted=True),
        "statefulsets",
        _reported("replicas"),
        queueing=Queueing(ends=False),
    ),
    Kind(
        "apps",
        "DaemonSet",
        daemon_set,
        keep(spec=keep(updateStrategy=_STRATEGY)),
        Pods(suffix=f"-{SUFFIX}", adopted=True),
        "daemonsets",
        _reported("currentNumberScheduled"),
    ),
    Kind(
        "apps",
        "ReplicaSet",
        replicated,
        keep(spec=keep("replicas")),
        Pods(suffix=f"-{SUFFIX}", adopted=True),
        "replicasets",
        _reported("replicas"),
    ),
    Kind(
        "batch",
        "CronJob",
        cron_job,
        keep(
            spec=keep(
                "suspend",
                "concurrencyPolicy",
                "successfulJobsHistoryLimit",
                jobTemplate=keep(spec=_JOB),
            )
        ),
        Pods((_RUN,), suffix=f"-{MINUTE}(?:-[0-9]+)?-{SUFFIX}"),
        "cronjobs",
        _running_runs,
        queueing=Queueing(suspend=(*_RUN_PATH, "spec", "suspend"), job=_RUN_PATH, partial=True),
    ),
    Kind(
        "batch",
        "Job",
        job,
        keep(spec=_JOB),
        Pods(
            suffix=f"(?:-[0-9]+)?-{SUFFIX}",
            name_labels=("job-name", "batch.kubernetes.io/job-name"),
        ),
        "jobs",
        lambda status, _: status["active"].count(0),
        queueing=Queueing(suspend=("spec", "suspend"), partial=True),
    ),
    Kind(
        "",
        "ReplicationController",
        replicated,
        keep(spec=keep("replicas")),
        Pods(suffix=f"-{SUFFIX}"),
        "replicationcontrollers",
        _reported("replicas"),
    ),
    Kind(
        "",
        "Pod",
        pod,
        keep(status=keep("phase")),
        Pods(suffix=""),
        "pods",
        queueing=Queueing(by_pod=True),
    ),
)
BUILT_IN = {kind.name: kind for kind in KINDS}
