"""Advice on the bounds of an HPA that never leaves its minimum, or that sits at its maximum."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from podsize._advice.autoscaling.targets import average_value
from podsize._advice.pod_sets import is_job, is_selected
from podsize._advice.totals.savings import savings_of
from podsize._advice.usage.attribution import usage_by_pod_set
from podsize._advice.usage.history import (
    DAY,
    HOUR,
    SPAN_SLACK,
    ContainerHistory,
    Floats,
    percentile,
    span,
)
from podsize._advice.usage.presence import presence_of
from podsize._cluster.scheduling.nodes import ZONE
from podsize._cluster.state import ClusterState
from podsize._model.objects.document import dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.metrics import DEFAULT_PERCENT, as_resource_metric
from podsize._model.objects.pod import Pod
from podsize._model.objects.selectors import Selector
from podsize._model.objects.workload import Autoscaler
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedAutoscaler, PlannedPodSet
from podsize._model.results.recommendation import ReplicaAdvice, ReplicaField
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, spoken_amount
from podsize._model.wording import counted
from podsize._policy.overrides.flags import Overrides

_FEWEST = 2
_USUAL_ZONES = 3
_ROLLOUTS = 0.02
"""In this share of the time, extra pods are those of rollouts."""
_AT_MAXIMUM = 0.1


class _MetricUsage(NamedTuple):
    """What one metric of an HPA comes to."""

    resource: str
    threshold: int
    each: Floats
    """The mean usage of one pod in each step, as an amount."""


def replica_advice(
    plan: Analysis,
    measured: Sequence[ContainerHistory],
    cluster: Callable[[], ClusterState],
    policy: PolicySpec,
    selector: Selector,
    until: float | None,
) -> Iterator[ReplicaAdvice]:
    """`until` is the end of the time asked for, or else that of the usage."""
    if not any(workload.autoscalers for workload in plan.workloads):
        return
    usage = usage_by_pod_set(plan, measured, policy)
    until = until or (span(measured) or (0, 0))[1]
    for workload in plan.workloads:
        for planned in workload.autoscalers:
            key, hpa = workload.key, planned.autoscaler
            pod_set = next(each for each in workload.pod_sets if each.name == planned.pod_set)
            histories = usage.get((key, pod_set.name), ())
            rules = [
                policy.recommend_rules.settings_for(
                    key.namespace, key.name, pod_set.name, c.declared.name
                )
                for c in pod_set.containers
            ]
            start, end = span(histories) or (0, 0)
            if (
                not (histories and any(rule.resources for rule in rules))
                or end - start < SPAN_SLACK * HOUR * max(rule.min_history_hours for rule in rules)
                or end < until - DAY
                or is_job(workload, pod_set)
                or pod_set.counts.min != hpa.min_replicas
                or not is_selected(selector, workload, pod_set)
            ):
                continue
            pods, loads = _loads(planned, pod_set, histories)
            floor = _floor(pod_set.admission.pod, key.namespace, cluster())
            if found := _lower(planned, pods, loads, floor) or _higher(planned, pods, loads):
                field, current, recommended, reason = found
                spare = current - recommended if field == "minReplicas" else 0
                yield ReplicaAdvice(
                    namespace=key.namespace,
                    kind=key.kind,
                    workload=key.name,
                    autoscaler=hpa.name,
                    field=field,
                    current=current,
                    recommended=recommended,
                    reason=reason,
                    saving=savings_of([(pod_set.requests, {}, spare)], policy.prices),
                    edit=_edit(hpa, field, recommended, plan),
                    environment=plan.environment,
                )


def _edit(hpa: Autoscaler, field: ReplicaField, count: int, plan: Analysis) -> Edit | None:
    names = {"hpa": field, "keda": f"{field[:-1]}Count"}
    if (
        hpa.manifest
        and hpa.source in names
        and any(m.key == hpa.manifest.key for m in plan.manifests)
    ):
        return Edit(("spec", names[hpa.source]), count, key=hpa.manifest.key)
    return None


def with_bounds(overrides: Overrides, advice: Sequence[ReplicaAdvice]) -> Overrides:
    """Return overrides that also write the new bounds."""
    edits = dict(overrides.edits)
    for edit in (each.edit for each in advice):
        if edit and edit.key:
            edits[edit.key] = [*edits.get(edit.key, ()), edit]
    return replace(overrides, edits=edits)


def _loads(
    planned: PlannedAutoscaler, pod_set: PlannedPodSet, histories: Sequence[ContainerHistory]
) -> tuple[Floats, list[_MetricUsage]]:
    """Return the pods in each step in which any ran, and the load by each metric."""
    start, end = span(histories) or (0, 0)
    presence = presence_of(histories, is_job=False)
    steps = np.arange(start, end + 1, max(presence.step if presence else HOUR, 60))

    def total(resource: str, container: str | None) -> tuple[Floats, Floats]:
        used, running = np.zeros(len(steps)), dict[str, Floats]()
        for each in (h for h in histories if container in (None, h.container)):
            if series := each.series[resource]:
                values = np.interp(steps, series.times, series.values, math.nan, math.nan)
                used += np.nan_to_num(values)
                running[each.pod] = np.maximum(running.get(each.pod, 0), ~np.isnan(values))
        return used * WHOLE, sum(running.values(), np.zeros(len(steps)))

    pods = np.maximum(total(CPU, None)[1], total(MEMORY, None)[1])
    loads = []
    for resource, container, threshold in _thresholds(planned, pod_set):
        used, measured = total(resource, container)
        if not (threshold and measured.any()):
            return pods[pods > 0], []
        loads.append(_MetricUsage(resource, threshold, (used / np.maximum(measured, 1))[pods > 0]))
    return pods[pods > 0], loads


def _thresholds(
    planned: PlannedAutoscaler, pod_set: PlannedPodSet
) -> Iterator[tuple[str, str | None, int]]:
    """Yield each resource, its container and the usage at which pods are added, or 0."""
    found = [(t.resource, t.container, t.amount or 0) for t in planned.thresholds]
    for metric in planned.autoscaler.metrics:
        if (own := as_resource_metric(metric)) and not own.percent:
            found.append((own.resource, own.container, average_value(metric)))
    yield from (each for each in found if each[0] in (CPU, MEMORY))
    # An HPA that does not watch CPU would not notice fewer pods running out of it.
    if all(resource != CPU for resource, _, _ in found):
        yield CPU, None, pod_set.requests.get(CPU, 0) * DEFAULT_PERCENT // 100


_NewCount = tuple[ReplicaField, int, int, str]


def _lower(
    planned: PlannedAutoscaler, pods: Floats, loads: Sequence[_MetricUsage], floor: tuple[int, str]
) -> _NewCount | None:
    least = planned.autoscaler.min_replicas
    if not loads or (pods > least).mean() > _ROLLOUTS:
        return None
    # Usage that holds only some of the pods stands for the others too.
    peaks = [(load, (load.each * np.maximum(pods, least)).max()) for load in loads]
    needed = max(math.ceil(peak / load.threshold) for load, peak in peaks)
    cores = max(peak for load, peak in peaks if load.resource == CPU)
    if (count := max(needed, floor[0])) >= least:
        return None
    reason = (
        f"It never left its minimum. Its pods used at most {_cores(cores)} in all, "
        f"which {counted(max(needed, 1), 'pod')} can carry."
    )
    return "minReplicas", least, count, f"{reason} {floor[1] * (count > needed)}".rstrip()


def _higher(
    planned: PlannedAutoscaler, pods: Floats, loads: Sequence[_MetricUsage]
) -> _NewCount | None:
    hpa = planned.autoscaler
    most, is_full = hpa.max_replicas, pods >= hpa.max_replicas
    # More pods do not lower the memory of each, so a memory target would take any maximum.
    is_pinned = any(m.resource == MEMORY and m.each.min() > m.threshold for m in loads)
    if is_full.mean() < _AT_MAXIMUM or is_pinned:
        return None
    start = f"It was at its maximum {is_full.mean():.0%} of the time."
    for load in (each for each in loads if each.resource == CPU):
        busy = percentile((load.each * pods)[is_full], 95)
        if (needed := math.ceil(busy / load.threshold)) > most:
            reason = f"{start} When busy its pods used {_cores(busy)}, which takes {needed:,}."
            return "maxReplicas", most, needed, reason
    if hpa.min_replicas < most and not all(map(as_resource_metric, hpa.metrics)):
        reason = f"{start} podsize cannot read its metric, so half as many again is a first step."
        return "maxReplicas", most, most + math.ceil(most / 2), reason
    return None


def _cores(amount: float) -> str:
    return spoken_amount(CPU, math.ceil(amount)) + (" of CPU" if amount < WHOLE else "")


def _floor(pod: Pod, namespace: str, cluster: ClusterState) -> tuple[int, str]:
    """Return the fewest replicas that are safe whatever the load, and why."""
    floors = [(_FEWEST, "Two keep it up when one is lost.")]
    for budget in cluster.budgets.selecting(namespace, pod.labels):
        least = budget.min_available
        whole = least.value if least and not least.percent else 0
        reason = f"PodDisruptionBudget {budget.key.name} ({budget.bound}) needs more."
        floors.append((budget.fewest_replicas() or whole, reason))
    if spreads := list(_zone_rules(pod)):
        nodes = (*(cluster.nodes.nodes if cluster.nodes else ()), *cluster.pool_samples.nodes)
        zones = len({node.labels[ZONE] for node in nodes if ZONE in node.labels})
        reason = f"Its pods spread over {counted(zones, 'zone')}."
        if not zones:
            reason = "Its pods spread over zones, taken to be three. Give --cluster to count them."
        floors.append((zones or _USUAL_ZONES, reason))
        domains = (n for rule in spreads if type(n := dig(rule, ("minDomains",))) is int)
        floors += ((count, f"Its pods spread over {count:,} zones or more.") for count in domains)
    return max(floors, key=lambda floor: floor[0])


def _zone_rules(pod: Pod) -> Iterator[object]:
    """Yield the spread constraints and anti-affinities, required or preferred, about zones."""
    apart = dig(pod.spec, ("affinity", "podAntiAffinity"))
    lists = (
        pod.spec.get("topologySpreadConstraints"),
        *(apart.values() if isinstance(apart, dict) else ()),
    )
    for rule in (rule for each in lists if isinstance(each, list) for rule in each):
        key = dig(rule, ("topologyKey",)) or dig(rule, ("podAffinityTerm", "topologyKey"))
        if str(key).endswith("/zone"):
            yield rule
