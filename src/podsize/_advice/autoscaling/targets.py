"""The targets of a plan's autoscalers on CPU and memory, and the edits that move them."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from podsize._advice.pod_sets import ContainerIndex
from podsize._advice.safety.subject import NAMES
from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.metrics import as_resource_metric, metric_summary, utilization
from podsize._model.objects.workload import Autoscaler
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedAutoscaler, PlannedWorkload
from podsize._model.values.amounts import parse_amount
from podsize._model.values.keys import Key
from podsize._policy.annotations import ON_WORKLOAD, SCALE_ON
from podsize._policy.autoscaling.hpa import combine_rules


class UtilizationTarget(Struct):
    """One utilization target, and the containers whose requests it is a share of."""

    workload: PlannedWorkload
    autoscaler: Autoscaler
    index: int
    resource: str
    container: str | None
    percent: int
    places: list[ContainerIndex]
    obstacle: str | None = None
    """Why the target cannot be edited, if it cannot."""
    moved_to: int | None = None

    @property
    def metric(self) -> Json:
        return self.autoscaler.metrics[self.index]

    def requests_in(self, plan: Analysis) -> list[int]:
        containers = (place.container_in(plan).admitted for place in self.places)
        return [container.requests.get(self.resource, 0) for container in containers]


class FixedTarget(Struct):
    """No container's request moves this target: it is an amount, or a share of the pod's own."""

    autoscaler: Autoscaler
    resource: str
    threshold: int
    places: list[ContainerIndex]


def targets_of(
    plan: Analysis, policy: PolicySpec, unwritable: Collection[Key]
) -> tuple[list[UtilizationTarget], list[FixedTarget]]:
    """`unwritable` are the objects in which some edits would not arrive."""
    found = [
        target
        for position, workload in enumerate(plan.workloads)
        for autoscaler in workload.autoscalers
        for target in _targets(position, workload, autoscaler)
    ]
    shares = [each for each in found if isinstance(each, UtilizationTarget)]
    given = {manifest.key for manifest in plan.manifests}
    for target in shares:
        target.obstacle = _obstacle(target, given, policy, unwritable)
    shares.sort(key=lambda target: target.container is None)
    return shares, [each for each in found if isinstance(each, FixedTarget)]


def _targets(
    position: int, workload: PlannedWorkload, planned: PlannedAutoscaler
) -> Iterator[UtilizationTarget | FixedTarget]:
    at, pod_set = next((i, s) for i, s in enumerate(workload.pod_sets) if s.name == planned.pod_set)
    autoscaler, pod_level = planned.autoscaler, pod_set.admission.pod.pod_level
    for index, metric in enumerate(autoscaler.metrics):
        resource, container, percent = as_resource_metric(metric) or ("", None, None)
        places = [
            ContainerIndex(position, at, number)
            for number, each in enumerate(pod_set.containers)
            if each.admitted.role != "init" and container in (None, each.admitted.name)
        ]
        if resource not in NAMES or not places:
            continue
        if not percent:
            if amount := average_value(metric):
                yield FixedTarget(autoscaler, resource, amount, places)
        elif container is None and pod_level and (own := pod_level.requests.get(resource)):
            yield FixedTarget(autoscaler, resource, own * percent // 100, places)
        else:
            yield UtilizationTarget(
                workload, autoscaler, index, resource, container, percent, places
            )


def average_value(metric: Json) -> int:
    """Return the amount that the metric aims at, or 0 if that cannot be read."""
    try:
        return parse_amount(metric_summary(metric)[2])
    except InvalidValueError:
        return 0


def _obstacle(
    target: UtilizationTarget, given: set[Key], policy: PolicySpec, unwritable: Collection[Key]
) -> str | None:
    autoscaler = target.autoscaler
    holders = (autoscaler.manifest, target.workload.workload.manifest)
    if any(manifest.key in unwritable for manifest in holders if manifest):
        return "is in a chart whose values miss its target or the request"
    if autoscaler.source == "operator":
        return "is made by the workload's operator"
    if autoscaler.source == "generated":
        shared = (name for name in _rules(target.workload) if name in policy.scalers)
        name = next((n for n in shared if target.metric in policy.scalers[n].metrics), None)
        return name and f"takes its target from the policy's scaler {name}"
    if not autoscaler.manifest or autoscaler.manifest.key not in given:
        return "is not in the input"
    return "comes from a policy that was not given" if autoscaler.manifest.is_generated else None


def target_edits(targets: Iterable[UtilizationTarget], policy: PolicySpec) -> dict[Key, list[Edit]]:
    edits: dict[Key, list[Edit]] = {}
    rules: dict[Key, list[str]] = {}
    for target in targets:
        if not (percent := target.moved_to):
            continue
        if manifest := target.autoscaler.manifest:
            edits.setdefault(manifest.key, []).append(_target_edit(target, percent))
        else:
            names = rules.setdefault(target.workload.key, _rules(target.workload))
            _replace_rule(names, target, percent, policy)
    for key, names in rules.items():
        edits[key] = [Edit((*ON_WORKLOAD, SCALE_ON), ",".join(names))]
    return edits


def _target_edit(target: UtilizationTarget, percent: int) -> Edit:
    path = target.autoscaler.target_paths[target.index]
    if path is None:  # An HPA with no metrics, which scales on CPU at 80%.
        return Edit(("spec", "metrics"), [utilization(target.resource, percent)])
    return Edit(path, str(percent) if target.autoscaler.source == "keda" else percent)


def _rules(workload: PlannedWorkload) -> list[str]:
    text = dig(workload.base, (*ON_WORKLOAD, SCALE_ON)) or ""
    return [name.strip() for name in text.split(",") if name.strip()]


def _replace_rule(
    names: list[str], target: UtilizationTarget, percent: int, policy: PolicySpec
) -> None:
    rule = f"{target.resource}:{percent}"
    for index, name in enumerate(names):
        if name not in policy.scalers and combine_rules([name], {}).metrics == [target.metric]:
            names[index] = rule
            return
    names.append(rule)
