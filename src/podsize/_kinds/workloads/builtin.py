"""Kubernetes' own workload kinds."""

from msgspec.structs import replace

from podsize._kinds.reading.counts import is_suspended, job_pods, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Scale, Share, Workload
from podsize._model.values.scenarios import Counts

MAIN = "main"


def pod(manifest: Manifest, root: Field) -> Workload:
    finished = root["status"]["phase"].text() in ("Succeeded", "Failed")
    return Workload(manifest, (read_template(MAIN, root),), Scale(0 if finished else 1))


def replicated(manifest: Manifest, root: Field) -> Workload:
    """ReplicaSet and ReplicationController."""
    spec = root["spec"]
    return Workload(manifest, (read_template(MAIN, spec["template"]),), read_scale(spec))


def stateful_set(manifest: Manifest, root: Field) -> Workload:
    workload = replicated(manifest, root)
    ordered = root["spec"]["podManagementPolicy"].choice("OrderedReady", "Parallel") != "Parallel"
    return replace(workload, scale=replace(workload.scale, one_by_one=ordered))


def deployment(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    strategy, rolling_update = spec["strategy"], None
    if strategy["type"].choice("RollingUpdate", "Recreate") == "RollingUpdate":
        rolling_update = read_rolling_update(strategy["rollingUpdate"])
    elif strategy["rollingUpdate"]:
        strategy["rollingUpdate"].invalid("cannot be set with the type Recreate. Remove it.")
    pods = read_template(MAIN, spec["template"])
    return Workload(manifest, (pods,), read_scale(spec, rolling_update))


def daemon_set(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    strategy, rolling_update = spec["updateStrategy"], None
    if strategy["type"].choice("RollingUpdate", "OnDelete") == "RollingUpdate":
        settings = strategy["rollingUpdate"]
        rolling_update = read_rolling_update(settings, Share(0), Share(1))
        if rolling_update.max_surge.value and rolling_update.max_unavailable.value:
            settings["maxSurge"].invalid("needs maxUnavailable: 0 in a DaemonSet.")
    scale = Scale(per_node=True, rolling_update=rolling_update)
    return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)


def job(manifest: Manifest, root: Field) -> Workload:
    return _job(manifest, root["spec"], suspended=False)


def cron_job(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    suspended = is_suspended(spec["suspend"])
    if not suspended:
        overlaps = spec["concurrencyPolicy"].choice("Allow", "Forbid", "Replace") == "Allow"
        advice = " Runs that overlap need more; concurrencyPolicy: Forbid prevents them."
        root.report(Reading.COUNT_ASSUMED, "one run is counted." + (advice if overlaps else ""))
    return _job(manifest, spec["jobTemplate"]["spec"], suspended)


def _job(manifest: Manifest, spec: Field, suspended: bool) -> Workload:
    pods = read_template(MAIN, spec["template"], Counts.fixed(job_pods(spec)))
    return Workload(
        manifest, (pods,), Scale(0 if suspended or is_suspended(spec["suspend"]) else 1)
    )
