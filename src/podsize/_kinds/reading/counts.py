"""Replica counts and rollout settings, as many kinds spell them."""

import re

from msgspec.structs import replace

from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import PodSet, RollingUpdate, Scale, Share
from podsize._model.values.scenarios import Counts

QUARTER = Share(25, percent=True)
FULL_COPY = RollingUpdate(Share(100, percent=True), Share(0))


def read_scale(spec: Field, rolling_update: RollingUpdate | None = None) -> Scale:
    spec.check_spelling(("replicas", "template"))
    replicas = spec["replicas"]
    path = replicas.path if replicas else None
    return Scale(replicas.count(1), path, autoscalable=True, rolling_update=rolling_update)


def read_rolling_update(
    field: Field, surge: Share = QUARTER, unavailable: Share = QUARTER
) -> RollingUpdate:
    if not field:
        return RollingUpdate(surge, unavailable)
    field.check_spelling(("maxSurge", "maxUnavailable"))
    surge = read_share(field["maxSurge"], surge)
    unavailable = read_share(field["maxUnavailable"], unavailable)
    if unavailable.percent and unavailable.value > 100:
        field["maxUnavailable"].expected("at most 100%")
    if surge.value == unavailable.value == 0:
        field.invalid("has both maxSurge and maxUnavailable at 0. Raise one.")
    return RollingUpdate(surge, unavailable)


def read_share(field: Field, default: Share) -> Share:
    if not field:
        return default
    if isinstance(field.value, str) and not field.value.isdigit():
        if re.fullmatch("[0-9]{1,9}%", field.value):
            return Share(int(field.value[:-1]), percent=True)
        field.expected("a whole number or a percentage such as 25%")
        return default
    return Share(field.count(default.value))


def is_suspended(field: Field) -> bool:
    suspended = field.flag()
    if suspended:
        text = "it is suspended, so it counts no pods."
        field.reporter.report(Reading.COUNT_ASSUMED, field.path, text, cause="suspended")
    return suspended


def report_stopped(cause: Field) -> None:
    cause.report(Reading.COUNT_ASSUMED, "it is stopped, so it counts no pods.")


def with_surge(replicas: Counts, rolling_update: RollingUpdate | None) -> Counts:
    surge = rolling_update.surge(replicas.max) if rolling_update else 0
    return replicas._replace(rollout=replicas.max + surge)


def unbounded(pod_set: PodSet, field: Field, maximum: str) -> PodSet:
    """Mark a pod set as having no maximum. `maximum` names the setting that would give one."""
    subject = "it" if pod_set.name == "main" else pod_set.name
    text = f"{subject} can grow without bound, so the totals at max count only its declared pods."
    fix = f" Set {maximum} to plan for its growth." if maximum else ""
    field.report(Reading.COUNT_ASSUMED, text + fix)
    return replace(pod_set, unbounded=True)


def job_pods(spec: Field) -> int:
    """Count the pods that a Job runs at once."""
    spec.check_spelling(("parallelism", "completions"))
    parallelism = spec["parallelism"].count(1)
    return min(parallelism, spec["completions"].count(parallelism))
