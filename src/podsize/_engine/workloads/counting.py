"""Pods per scenario."""

from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import Autoscaler, PodSet, Scale
from podsize._model.values.scenarios import Counts


def count_replicas(scale: Scale, autoscaler: Autoscaler | None, root: Field) -> Counts:
    least = declared = scale.replicas
    most = scale.ceiling or declared
    if autoscaler and declared == 0 and autoscaler.source != "keda" and autoscaler.min_replicas:
        text = f"0 replicas switch autoscaler {autoscaler.name} off, so it counts no pods."
        root.at(scale.path or ()).report(Reading.COUNT_ASSUMED, text)
    elif autoscaler:
        most = min(autoscaler.max_replicas, scale.ceiling or autoscaler.max_replicas)
        if most < autoscaler.max_replicas:
            text = (
                f"its operator allows {most} replicas at most, not the {autoscaler.max_replicas} "
                f"of autoscaler {autoscaler.name}. Raise {scale.ceiling_field}."
            )
            root.report(Reading.OPERATOR_IGNORES, text)
        least = min(autoscaler.min_replicas, most)
        declared = max(least, min(declared, most))
    if scale.only_in_rollout:
        return Counts(0, 0, 0, most)
    surge = scale.rolling_update.surge(most) if scale.rolling_update else 0
    return Counts(least, declared, most, most + surge)


def count_pods(pod_set: PodSet, replicas: Counts) -> Counts:
    return pod_set.counts.times(replicas) if pod_set.scaled else pod_set.counts
