"""What an HPA's percentages mean for these pods, and what keeps it from working."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from podsize._kinds.autoscalers import Vertical
from podsize._model.findings.codes import Scaling
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Reporter
from podsize._model.objects.metrics import ResourceMetric, as_resource_metric, utilization
from podsize._model.objects.pod import Container, Pod, Resources
from podsize._model.objects.workload import Autoscaler, OperatorScaling
from podsize._model.results.analysis import PlannedAutoscaler, PlannedPodSet, Threshold
from podsize._model.values.amounts import human_amount


def measured_pod_sets(
    pod_sets: Sequence[PlannedPodSet], outer: Autoscaler | None
) -> Iterator[tuple[PlannedPodSet, Autoscaler, Autoscaler]]:
    """Yield each pod set that is measured, with its autoscaler as decided and as declared."""
    if outer and pod_sets:
        yield next((s for s in pod_sets if s.source.scaled), pod_sets[0]), outer, outer
    for pod_set in pod_sets:
        if scaling := pod_set.source.operator_scaling:
            decided = {c.declared.name: c.decided() for c in pod_set.containers}
            declared = {c.declared.name: c.declared for c in pod_set.containers}
            yield pod_set, _operators_hpa(scaling, decided), _operators_hpa(scaling, declared)


def _operators_hpa(scaling: OperatorScaling, values: Mapping[str, Resources]) -> Autoscaler:
    """The HPA that the operator makes, given what the containers' fields hold."""
    if scaling.limit_relative_to is None:
        return scaling.autoscaler
    main = values[scaling.limit_relative_to]

    def relative(metric: Json) -> Json:
        resource, _, percent = as_resource_metric(metric) or ("", None, None)
        request, limit = main.requests.get(resource), main.limits.get(resource)
        if percent and request and limit:
            return utilization(resource, percent * limit // request)
        return metric

    return replace(scaling.autoscaler, metrics=tuple(map(relative, scaling.autoscaler.metrics)))


def plan_autoscaler(
    autoscaler: Autoscaler,
    pod_set: PlannedPodSet,
    before: tuple[Autoscaler, Pod],
    reporter: Reporter,
) -> PlannedAutoscaler:
    """`before` is the same autoscaler and pod without podsize's decisions."""
    thresholds = []
    for metric, old_metric in zip(autoscaler.metrics, before[0].metrics, strict=True):
        measured = as_resource_metric(metric)
        if not measured or measured.percent is None:
            continue
        amount = _threshold(pod_set.admission.pod, measured)
        old = _threshold(before[1], as_resource_metric(old_metric) or measured)
        thresholds.append(Threshold(*measured[:2], measured.percent, amount, old))
        if amount is None:
            _report_missing_request(autoscaler, pod_set, measured, reporter)
        elif old is not None and old != amount:
            resource = measured.resource
            reporter.report(
                Scaling.THRESHOLD_MOVED,
                pod_set.source.path,
                f"its autoscaler now adds pods at {human_amount(resource, amount)} of {resource} "
                f"instead of {human_amount(resource, old)}, as the request changed.",
            )
    return PlannedAutoscaler(autoscaler, pod_set.name, tuple(thresholds))


def measured_containers(pod: Pod, container: str | None) -> list[Container]:
    return [c for c in pod.containers if c.role != "init" and container in (None, c.name)]


def _threshold(pod: Pod, metric: ResourceMetric) -> int | None:
    holders: Sequence[Resources] = measured_containers(pod, metric.container)
    if metric.container is None and pod.pod_level and pod.pod_level.requests:
        if metric.resource in pod.pod_level.requests:
            holders = [pod.pod_level]
    elif any(metric.resource not in holder.requests for holder in holders):
        return None
    request = sum(holder.requests.get(metric.resource, 0) for holder in holders)
    return request * (metric.percent or 0) // 100 if request > 0 else None


def _report_missing_request(
    autoscaler: Autoscaler, pod_set: PlannedPodSet, metric: ResourceMetric, reporter: Reporter
) -> None:
    resource = metric.resource
    start = f"autoscaler {autoscaler.name} cannot compute {resource} utilization, because"
    measured = measured_containers(pod_set.admission.pod, metric.container)
    if not measured:
        text = f"{start} the pod has no container {metric.container}. Name another."
        reporter.report(Scaling.UTILIZATION_NEEDS_REQUEST, pod_set.source.path, text)
    for container in [c for c in measured if resource not in c.requests] or measured:
        fix = "Set one." if container.resources_path else "Give it one with a LimitRange."
        if key := container.annotation_for("requests", resource):
            fix = f"Set the annotation {key}."
        text = f"{start} {container} has no {resource} request above 0. {fix}"
        reporter.report(
            Scaling.UTILIZATION_NEEDS_REQUEST, container.path_of("requests", resource), text
        )


def check_verticals(planned: PlannedAutoscaler, pod: Pod, verticals: Sequence[Vertical]) -> None:
    for vertical in verticals:
        for metric in filter(None, map(as_resource_metric, planned.autoscaler.metrics)):
            measured = measured_containers(pod, metric.container)
            if any(vertical.changes(c.name, metric.resource) for c in measured):
                vertical.target.field.report(
                    Scaling.VPA_CONFLICT,
                    f"it changes {metric.resource} requests, and autoscaler "
                    f"{planned.autoscaler.name} scales the same pods on {metric.resource}, "
                    "so each undoes the other. Take "
                    f'{metric.resource} out of controlledResources, or set updateMode to "Off".',
                )
