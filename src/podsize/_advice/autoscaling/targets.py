"""Advice for pods under an HPA: the target moves with the request, so scaling stays as it is."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from podsize._advice.autoscaling.balancing import balance, highest_target, nearest_target
from podsize._advice.drafts import DraftAdvice
from podsize._advice.pod_sets import ContainerIndex
from podsize._advice.rounding import unit_of
from podsize._advice.safety.subject import NAMES
from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Usage
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.metrics import as_resource_metric, metric_summary, utilization
from podsize._model.objects.workload import Autoscaler
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedAutoscaler, PlannedWorkload
from podsize._model.results.recommendation import Held, TargetMove
from podsize._model.values.amounts import human_amount, parse_amount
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
    drafts: list[DraftAdvice]
    obstacle: str | None = None
    """Why the target cannot be edited, if it cannot."""
    planned: tuple[int, int] | None = None
    """The sum of the requests and the target that balancing came to."""
    wanted: list[int] = []
    """The requests before balancing."""
    mended: tuple[list[int], int] | None = None
    """Requests and a target whose threshold takes the place of a faulty one."""
    moved_to: int | None = None

    def moves(self, draft: DraftAdvice) -> bool:
        """Whether the container's advice changes this target, or the request that it counts."""
        is_mended = self.mended is not None and self.resource in draft.need.requests
        return self.resource in draft.requests or is_mended

    @property
    def metric(self) -> Json:
        return self.autoscaler.metrics[self.index]

    @property
    def current(self) -> list[int]:
        """The requests as they are. A missing one is 0, and keeps the HPA from working."""
        return [draft.subject.request(self.resource) for draft in self.drafts]

    @property
    def kept(self) -> tuple[list[int], int]:
        """The requests and the target whose threshold is to stay."""
        return self.mended or (self.current, self.percent)

    @property
    def threshold(self) -> int:
        return sum(self.kept[0]) * self.kept[1] // 100

    @property
    def most(self) -> int:
        """The policy lets the target rise no higher than this."""
        return min(draft.subject.settings.max_target for draft in self.drafts)

    @property
    def highest(self) -> int:
        return highest_target(self.kept[1], self.most)


class FixedTarget(Struct):
    """No container's request moves this target: it is an amount, or a share of the pod's own."""

    autoscaler: Autoscaler
    resource: str
    threshold: int
    drafts: list[DraftAdvice]


HpaTarget = UtilizationTarget | FixedTarget


def hpa_targets_of(
    plan: Analysis, drafts: Sequence[DraftAdvice], policy: PolicySpec, unwritable: Collection[Key]
) -> tuple[list[UtilizationTarget], list[FixedTarget]]:
    by_place = {place: draft for draft in drafts for place in draft.places}
    found = [
        hpa_target
        for index, workload in enumerate(plan.workloads)
        for autoscaler in workload.autoscalers
        for hpa_target in _hpa_targets(index, workload, autoscaler, by_place)
    ]
    shares = [each for each in found if isinstance(each, UtilizationTarget)]
    given = {manifest.key for manifest in plan.manifests}
    for hpa_target in shares:
        hpa_target.obstacle = _obstacle(hpa_target, given, policy, unwritable)
    shares.sort(key=lambda hpa_target: hpa_target.container is None)
    return shares, [each for each in found if isinstance(each, FixedTarget)]


def _hpa_targets(
    position: int,
    workload: PlannedWorkload,
    planned: PlannedAutoscaler,
    by_place: Mapping[ContainerIndex, DraftAdvice],
) -> Iterator[HpaTarget]:
    at, pod_set = next((i, s) for i, s in enumerate(workload.pod_sets) if s.name == planned.pod_set)
    members = [by_place[ContainerIndex(position, at, i)] for i in range(len(pod_set.containers))]
    autoscaler, pod_level = planned.autoscaler, pod_set.admission.pod.pod_level
    for index, metric in enumerate(autoscaler.metrics):
        resource, container, percent = as_resource_metric(metric) or ("", None, None)
        measured = [
            draft
            for draft in members
            if draft.current.role != "init" and container in (None, draft.current.name)
        ]
        if resource not in NAMES or not measured:
            continue
        if not percent:
            if amount := average_value(metric):
                yield FixedTarget(autoscaler, resource, amount, measured)
        elif container is None and pod_level and (own := pod_level.requests.get(resource)):
            yield FixedTarget(autoscaler, resource, own * percent // 100, measured)
        else:
            yield UtilizationTarget(
                workload, autoscaler, index, resource, container, percent, measured
            )


def average_value(metric: Json) -> int:
    """Return the amount that the metric aims at, or 0 if that cannot be read."""
    try:
        return parse_amount(metric_summary(metric)[2])
    except InvalidValueError:
        return 0


def keep_thresholds(hpa_targets: Sequence[UtilizationTarget]) -> None:
    held: set[tuple[DraftAdvice, str]] = set()
    for hpa_target in hpa_targets:
        if hpa_target.obstacle:
            _hold(hpa_target)
            held.update((draft, hpa_target.resource) for draft in hpa_target.drafts)
    balanced: set[tuple[DraftAdvice, str]] = set()
    for hpa_target in hpa_targets:
        members = {(draft, hpa_target.resource) for draft in hpa_target.drafts}
        is_moving = any(resource in draft.requests for draft, resource in members)
        total = sum(draft.request(hpa_target.resource) for draft in hpa_target.drafts)
        # One request cannot make two targets come out whole, so the second is only kept in range.
        is_free = not members & balanced or _passes_highest_target(hpa_target, total)
        if hpa_target.mended or (is_moving and is_free):
            _balance(hpa_target)
        balanced |= members
    for draft, resource in held:
        draft.hold(resource)


def _admitted(hpa_target: UtilizationTarget, plan: Analysis) -> list[int]:
    containers = (draft.places[0].container_in(plan).admitted for draft in hpa_target.drafts)
    return [container.requests.get(hpa_target.resource, 0) for container in containers]


def _passes_highest_target(hpa_target: UtilizationTarget, total: int) -> bool:
    requests, percent = hpa_target.kept
    return sum(requests) * percent > total * hpa_target.highest


def _obstacle(
    hpa_target: UtilizationTarget, given: set[Key], policy: PolicySpec, unwritable: Collection[Key]
) -> str | None:
    autoscaler = hpa_target.autoscaler
    holders = (autoscaler.manifest, hpa_target.workload.workload.manifest)
    if any(manifest.key in unwritable for manifest in holders if manifest):
        return "is in a chart whose values miss its target or the request"
    if autoscaler.source == "operator":
        return "is made by the workload's operator"
    if autoscaler.source == "generated":
        shared = (name for name in _rules(hpa_target.workload) if name in policy.scalers)
        name = next((n for n in shared if hpa_target.metric in policy.scalers[n].metrics), None)
        return name and f"takes its target from the policy's scaler {name}"
    if not autoscaler.manifest or autoscaler.manifest.key not in given:
        return "is not in the input"
    return "comes from a policy that was not given" if autoscaler.manifest.is_generated else None


def _hold(hpa_target: UtilizationTarget) -> None:
    resource = hpa_target.resource
    for draft in hpa_target.drafts:
        wanted = draft.request(resource)
        if wanted != draft.subject.request(resource):
            draft.hold(resource)
            reason = (
                f"The {NAMES[resource]} request is held instead of becoming "
                f"{human_amount(resource, wanted)}, because HPA {hpa_target.autoscaler.name} "
                f"cannot be edited with it: the HPA {hpa_target.obstacle}."
            )
            fix = "Change the request and the target together by hand."
            draft.need.hold(Held(resource, "request", reason), Usage.REQUEST_HELD, fix)


def _balance(hpa_target: UtilizationTarget) -> None:
    resource, drafts = hpa_target.resource, hpa_target.drafts
    wanted = [draft.request(resource) for draft in drafts]
    kept, percent = hpa_target.kept
    requests, target = balance(kept, wanted, percent, unit_of(resource), hpa_target.most)
    for draft, request, current, want in zip(
        drafts, requests, hpa_target.current, wanted, strict=True
    ):
        most = draft.subject.settings.max.of(resource)
        draft.set(resource, min(request, max(most, current, want)) if most else request)
    if not (hpa_target.mended or any(draft.is_worth_changing(resource) for draft in drafts)):
        for draft in drafts:
            draft.hold(resource)
    hpa_target.planned, hpa_target.wanted = (sum(requests), target), wanted


def settle_padding(hpa_target: UtilizationTarget, trial: Analysis) -> None:
    """Take back what was added only to make a target whole, if admission has no room for it."""
    if not hpa_target.wanted:
        return
    resource, drafts = hpa_target.resource, hpa_target.drafts
    pairs = list(zip(drafts, hpa_target.wanted, strict=True))
    is_clamped = _admitted(hpa_target, trial) != [draft.request(resource) for draft in drafts]
    if is_clamped and not _passes_highest_target(hpa_target, sum(hpa_target.wanted)):
        for draft, want in pairs:
            draft.set(resource, want)
    for draft, want in pairs:
        if (request := draft.request(resource)) != want:
            reason = (
                f"The {NAMES[resource]} request is {human_amount(resource, request)} instead of "
                f"{human_amount(resource, want)}, so that HPA {hpa_target.autoscaler.name} "
                f"has its threshold at a whole target of at most {hpa_target.highest}%."
            )
            draft.need.hold(Held(resource, "request", reason))


def move_targets(hpa_targets: Sequence[UtilizationTarget], trial: Analysis) -> None:
    """Choose the targets that go with the requests which `trial` admits."""
    for hpa_target in hpa_targets:
        total = sum(_admitted(hpa_target, trial))
        kept, percent = hpa_target.kept
        if not total or hpa_target.obstacle:
            continue
        target = nearest_target(sum(kept), percent, total, hpa_target.most)
        if hpa_target.planned and hpa_target.planned[0] == total != sum(kept):
            target = hpa_target.planned[1]
        if target != hpa_target.percent:
            hpa_target.moved_to = target
            _note_move(hpa_target, target)


def target_edits(
    hpa_targets: Iterable[UtilizationTarget], policy: PolicySpec
) -> dict[Key, list[Edit]]:
    edits: dict[Key, list[Edit]] = {}
    rules: dict[Key, list[str]] = {}
    for hpa_target in hpa_targets:
        if not (target := hpa_target.moved_to):
            continue
        if manifest := hpa_target.autoscaler.manifest:
            edits.setdefault(manifest.key, []).append(_target_edit(hpa_target, target))
        else:
            _replace_rule(
                rules.setdefault(hpa_target.workload.key, _rules(hpa_target.workload)),
                hpa_target,
                target,
                policy,
            )
    for key, names in rules.items():
        edits[key] = [Edit((*ON_WORKLOAD, SCALE_ON), ",".join(names))]
    return edits


def _note_move(hpa_target: UtilizationTarget, target: int) -> None:
    name, resource = hpa_target.autoscaler.name, hpa_target.resource
    move = TargetMove(name, resource, hpa_target.container, hpa_target.percent, target)
    for draft in hpa_target.drafts:
        if hpa_target.moves(draft):
            draft.targets.append(move)
            draft.need.reasons.append(
                f"The {NAMES[resource]} target of HPA {name} moves from {hpa_target.percent}% to "
                f"{target}% with the request."
            )


def _target_edit(hpa_target: UtilizationTarget, target: int) -> Edit:
    path = hpa_target.autoscaler.target_paths[hpa_target.index]
    if path is None:  # An HPA with no metrics, which scales on CPU at 80%.
        return Edit(("spec", "metrics"), [utilization(hpa_target.resource, target)])
    return Edit(path, str(target) if hpa_target.autoscaler.source == "keda" else target)


def _rules(workload: PlannedWorkload) -> list[str]:
    text = dig(workload.base, (*ON_WORKLOAD, SCALE_ON)) or ""
    return [name.strip() for name in text.split(",") if name.strip()]


def _replace_rule(
    names: list[str], hpa_target: UtilizationTarget, target: int, policy: PolicySpec
) -> None:
    rule = f"{hpa_target.resource}:{target}"
    for index, name in enumerate(names):
        if name not in policy.scalers and combine_rules([name], {}).metrics == [hpa_target.metric]:
            names[index] = rule
            return
    names.append(rule)
