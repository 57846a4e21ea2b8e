"""Pods of other workloads that an HPA measures, because its target's selector matches them."""

from collections.abc import Iterator, Sequence

from podsize._model.findings.codes import Scaling
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.metrics import as_resource_metric
from podsize._model.objects.selectors import LabelIndex, Selector, equal_to, matches, read_selector
from podsize._model.results.analysis import PlannedAutoscaler, PlannedPodSet, PlannedWorkload
from podsize._model.values.keys import Key
from podsize._model.wording import some_of
from podsize._policy.autoscaling.thresholds import measured_containers


def foreign_pods(
    scaled: Sequence[PlannedWorkload], workloads: Sequence[PlannedWorkload]
) -> Iterator[Finding]:
    index = LabelIndex(
        (w.key.namespace, s.admission.pod.labels, (w.key, s))
        for w in workloads
        for s in w.pod_sets
        if s.counts.max
    )
    for workload in scaled:
        planned, selector = workload.autoscalers[0], _selector(workload)
        if not (selector and _measures_pods(planned)):
            continue
        own = {workload.key, *(pod_set.source.holder for pod_set in workload.pod_sets)}
        found = index.find([workload.key.namespace], selector)
        if others := [(key, pod_set) for key, pod_set in found if key not in own]:
            field = workload.workload.manifest.root()["spec"]["selector"]
            field.report(Scaling.FOREIGN_PODS, _text(planned, others))
            yield from field.reporter.findings


def _selector(workload: PlannedWorkload) -> Selector | None:
    """Return `spec.selector` if that is what picks the workload's own pods."""
    field = Field.quiet(workload.base)["spec"]["selector"]
    is_flat = field.mapping().keys().isdisjoint(("matchLabels", "matchExpressions"))
    selector = equal_to(field.texts()) if is_flat else read_selector(field)
    labels = (pod_set.admission.pod.labels for pod_set in workload.pod_sets)
    return selector if selector and any(matches(selector, each) for each in labels) else None


def _measures_pods(planned: PlannedAutoscaler) -> bool:
    kinds = ("Resource", "ContainerResource", "Pods")
    return any(metric["type"] in kinds for metric in planned.autoscaler.metrics)


def _text(planned: PlannedAutoscaler, others: Sequence[tuple[Key, PlannedPodSet]]) -> str:
    names = some_of((f"{key.kind} {key.name}" for key in sorted({k for k, _ in others})), most=3)
    effect = "counts their usage as its own"
    for metric in filter(None, map(as_resource_metric, planned.autoscaler.metrics)):
        pods = (pod_set.admission.pod for _, pod_set in others)
        measured = (c for pod in pods for c in measured_containers(pod, metric.container))
        if metric.percent and any(metric.resource not in c.requests for c in measured):
            effect = f"cannot compute {metric.resource} utilization while one with no request runs"
    return (
        f"its selector also matches the pods of {names}, so autoscaler "
        f"{planned.autoscaler.name} {effect}. Give those pods other labels."
    )
