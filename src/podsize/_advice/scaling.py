"""Advice for pods under an HPA: the target moves with the request, so scaling stays as it is."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from podsize._advice.drafts import Draft, Place
from podsize._advice.safety.balancing import balance, highest_target, nearest_target
from podsize._advice.safety.needs import NAMES
from podsize._advice.strategies.estimates import unit_of
from podsize._model.findings.codes import Usage
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.manifest import Key
from podsize._model.objects.metrics import as_resource_metric, utilization
from podsize._model.objects.workload import Autoscaler
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedAutoscaler, PlannedWorkload
from podsize._model.results.recommendation import TargetMove
from podsize._model.values.amounts import human_amount
from podsize._policy.annotations import ON_WORKLOAD, SCALE_ON
from podsize._policy.autoscaling.hpa import combine_rules


class Gauge(Struct):
    """One utilization target, and the containers whose requests it is a share of."""

    workload: PlannedWorkload
    autoscaler: Autoscaler
    index: int
    resource: str
    container: str | None
    percent: int
    drafts: list[Draft]
    obstacle: str | None = None
    """Why the target cannot be edited, if it cannot."""
    planned: tuple[int, int] | None = None
    """The sum of the requests and the target that balancing came to."""
    wanted: list[int] = []
    """The requests before balancing."""

    @property
    def metric(self) -> Json:
        return self.autoscaler.metrics[self.index]

    @property
    def current(self) -> list[int]:
        return [draft.current.requests[self.resource] for draft in self.drafts]


def gauges_of(
    plan: Analysis, drafts: Sequence[Draft], policy: PolicySpec, unwritable: Collection[str]
) -> list[Gauge]:
    by_place = {place: draft for draft in drafts for place in draft.places}
    found = [
        gauge
        for index, workload in enumerate(plan.workloads)
        for autoscaler in workload.autoscalers
        for gauge in _gauges(index, workload, autoscaler, by_place)
    ]
    given = {manifest.key for manifest in plan.manifests}
    for gauge in found:
        gauge.obstacle = _obstacle(gauge, given, policy, unwritable)
    return sorted(found, key=lambda gauge: gauge.container is None)


def _gauges(
    position: int,
    workload: PlannedWorkload,
    planned: PlannedAutoscaler,
    by_place: Mapping[Place, Draft],
) -> Iterator[Gauge]:
    at, pod_set = next((i, s) for i, s in enumerate(workload.pod_sets) if s.name == planned.pod_set)
    members = [by_place[Place(position, at, i)] for i in range(len(pod_set.containers))]
    working = {t[:2] for t in planned.thresholds if t.amount is not None}
    pod_level = pod_set.admission.pod.pod_level
    for index, metric in enumerate(planned.autoscaler.metrics):
        resource, container, percent = as_resource_metric(metric) or ("", None, None)
        of_pod_level = container is None and pod_level and resource in pod_level.requests
        if percent and resource in NAMES and (resource, container) in working and not of_pod_level:
            measured = [
                draft
                for draft in members
                if draft.current.role != "init" and container in (None, draft.current.name)
            ]
            yield Gauge(workload, planned.autoscaler, index, resource, container, percent, measured)


def keep_thresholds(gauges: Sequence[Gauge]) -> None:
    held: set[tuple[Draft, str]] = set()
    for gauge in gauges:
        if gauge.obstacle:
            _hold(gauge)
            held.update((draft, gauge.resource) for draft in gauge.drafts)
    balanced: set[tuple[Draft, str]] = set()
    for gauge in gauges:
        members = {(draft, gauge.resource) for draft in gauge.drafts}
        is_moving = any(resource in draft.requests for draft, resource in members)
        total = sum(draft.request(gauge.resource) for draft in gauge.drafts)
        # One request cannot make two targets come out whole, so the second is only kept in range.
        if is_moving and (not members & balanced or _passes_highest_target(gauge, total)):
            _balance(gauge)
        balanced |= members
    for draft, resource in held:
        draft.hold(resource)


def _admitted(gauge: Gauge, plan: Analysis) -> list[int]:
    containers = (draft.places[0].container_in(plan).admitted for draft in gauge.drafts)
    return [container.requests.get(gauge.resource, 0) for container in containers]


def _passes_highest_target(gauge: Gauge, total: int) -> bool:
    return sum(gauge.current) * gauge.percent > total * highest_target(gauge.percent)


def _obstacle(
    gauge: Gauge, given: set[Key], policy: PolicySpec, unwritable: Collection[str]
) -> str | None:
    autoscaler = gauge.autoscaler
    holders = (autoscaler.manifest, gauge.workload.workload.manifest)
    if any(str(manifest.key) in unwritable for manifest in holders if manifest):
        return "is in a chart whose values miss its target or the request"
    if autoscaler.source == "operator":
        return "is made by the workload's operator"
    if autoscaler.source == "generated":
        shared = (name for name in _rules(gauge.workload) if name in policy.scalers)
        name = next((n for n in shared if gauge.metric in policy.scalers[n].metrics), None)
        return name and f"takes its target from the policy's scaler {name}"
    if not autoscaler.manifest or autoscaler.manifest.key not in given:
        return "is not in the input"
    return "comes from a policy that was not given" if autoscaler.manifest.is_generated else None


def _hold(gauge: Gauge) -> None:
    resource = gauge.resource
    for draft in gauge.drafts:
        wanted = draft.request(resource)
        if wanted != draft.current.requests[resource]:
            draft.hold(resource)
            draft.need.remark(
                Usage.REQUEST_HELD,
                f"The {NAMES[resource]} request is held instead of becoming "
                f"{human_amount(resource, wanted)}, because HPA {gauge.autoscaler.name} cannot "
                f"be edited with it: the HPA {gauge.obstacle}.",
                "Change the request and the target together by hand.",
            )


def _balance(gauge: Gauge) -> None:
    resource, drafts = gauge.resource, gauge.drafts
    wanted = [draft.request(resource) for draft in drafts]
    requests, target = balance(gauge.current, wanted, gauge.percent, unit_of(resource))
    for draft, request, current, want in zip(drafts, requests, gauge.current, wanted, strict=True):
        most = draft.subject.settings.max.of(resource)
        draft.set(resource, min(request, max(most, current, want)) if most else request)
    if not any(draft.is_worth_changing(resource) for draft in drafts):
        for draft in drafts:
            draft.hold(resource)
    gauge.planned, gauge.wanted = (sum(requests), target), wanted


def settle_padding(gauge: Gauge, trial: Analysis) -> None:
    """Take back what was added only to make a target whole, if admission has no room for it."""
    if not gauge.wanted:
        return
    resource, pairs = gauge.resource, list(zip(gauge.drafts, gauge.wanted, strict=True))
    is_clamped = _admitted(gauge, trial) != [draft.request(resource) for draft in gauge.drafts]
    if is_clamped and not _passes_highest_target(gauge, sum(gauge.wanted)):
        for draft, want in pairs:
            draft.set(resource, want)
    for draft, want in pairs:
        if (request := draft.request(resource)) != want:
            draft.need.reasons.append(
                f"The {NAMES[resource]} request is {human_amount(resource, request)} instead of "
                f"{human_amount(resource, want)}, so that HPA {gauge.autoscaler.name} scales at "
                f"the same usage with a whole target of at most {highest_target(gauge.percent)}%."
            )


def move_targets(
    gauges: Sequence[Gauge], trial: Analysis, policy: PolicySpec
) -> dict[Key, list[Edit]]:
    """The edits that go with the requests which `trial` admits."""
    edits: dict[Key, list[Edit]] = {}
    rules: dict[Key, list[str]] = {}
    for gauge in gauges:
        total = sum(_admitted(gauge, trial))
        if total in (0, sum(gauge.current)) or gauge.obstacle:
            continue
        target = nearest_target(sum(gauge.current), gauge.percent, total)
        if gauge.planned and gauge.planned[0] == total:
            target = gauge.planned[1]
        if target == gauge.percent:
            continue
        _note_move(gauge, target)
        if manifest := gauge.autoscaler.manifest:
            edits.setdefault(manifest.key, []).append(_target_edit(gauge, target))
        else:
            _replace_rule(
                rules.setdefault(gauge.workload.key, _rules(gauge.workload)), gauge, target, policy
            )
    for key, names in rules.items():
        edits[key] = [Edit((*ON_WORKLOAD, SCALE_ON), ",".join(names))]
    return edits


def _note_move(gauge: Gauge, target: int) -> None:
    name, resource = gauge.autoscaler.name, gauge.resource
    move = TargetMove(name, resource, gauge.container, gauge.percent, target)
    for draft in gauge.drafts:
        if resource in draft.requests:
            draft.targets.append(move)
            draft.need.reasons.append(
                f"The {NAMES[resource]} target of HPA {name} moves from {gauge.percent}% to "
                f"{target}% with the request."
            )


def _target_edit(gauge: Gauge, target: int) -> Edit:
    path = gauge.autoscaler.target_paths[gauge.index]
    if path is None:  # An HPA with no metrics, which scales on CPU at 80%.
        return Edit(("spec", "metrics"), [utilization(gauge.resource, target)])
    return Edit(path, str(target) if gauge.autoscaler.source == "keda" else target)


def _rules(workload: PlannedWorkload) -> list[str]:
    text = dig(workload.base, (*ON_WORKLOAD, SCALE_ON)) or ""
    return [name.strip() for name in text.split(",") if name.strip()]


def _replace_rule(names: list[str], gauge: Gauge, target: int, policy: PolicySpec) -> None:
    rule = f"{gauge.resource}:{target}"
    for index, name in enumerate(names):
        if name not in policy.scalers and combine_rules([name], {}).metrics == [gauge.metric]:
            names[index] = rule
            return
    names.append(rule)
