"""Advice for pods under an HPA: the target moves with the request, so scaling stays as it is."""

from collections.abc import Collection, Sequence

from msgspec.structs import asdict

from podsize._advice.autoscaling.balancing import balance, highest_target, nearest_target
from podsize._advice.autoscaling.targets import FixedTarget, UtilizationTarget, targets_of
from podsize._advice.drafts import DraftAdvice
from podsize._advice.rounding import unit_of
from podsize._advice.safety.subject import NAMES
from podsize._model.findings.codes import Usage
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Held, TargetMove
from podsize._model.values.amounts import human_amount
from podsize._model.values.keys import Key


class DraftUtilization(UtilizationTarget, kw_only=True):
    """A utilization target, with the advice for the containers that it measures."""

    drafts: list[DraftAdvice]
    planned: tuple[int, int] | None = None
    """The sum of the requests and the target that balancing came to."""
    wanted: list[int] = []
    """The requests before balancing."""
    mended: tuple[list[int], int] | None = None
    """Requests and a target whose threshold takes the place of a faulty one."""

    def moves(self, draft: DraftAdvice) -> bool:
        """Whether the container's advice changes this target, or the request that it counts."""
        is_mended = self.mended is not None and self.resource in draft.need.requests
        return self.resource in draft.requests or is_mended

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


class DraftFixed(FixedTarget):
    drafts: list[DraftAdvice]


DraftTarget = DraftUtilization | DraftFixed


def hpa_targets_of(
    plan: Analysis, drafts: Sequence[DraftAdvice], policy: PolicySpec, unwritable: Collection[Key]
) -> tuple[list[DraftUtilization], list[DraftFixed]]:
    by_place = {place: draft for draft in drafts for place in draft.places}
    shares, fixed = targets_of(plan, policy, unwritable)
    return (
        [DraftUtilization(**asdict(t), drafts=[by_place[p] for p in t.places]) for t in shares],
        [DraftFixed(**asdict(t), drafts=[by_place[p] for p in t.places]) for t in fixed],
    )


def keep_thresholds(hpa_targets: Sequence[DraftUtilization]) -> None:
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


def _passes_highest_target(hpa_target: DraftUtilization, total: int) -> bool:
    requests, percent = hpa_target.kept
    return sum(requests) * percent > total * hpa_target.highest


def _hold(hpa_target: DraftUtilization) -> None:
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


def _balance(hpa_target: DraftUtilization) -> None:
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


def settle_padding(hpa_target: DraftUtilization, trial: Analysis) -> None:
    """Take back what was added only to make a target whole, if admission has no room for it."""
    if not hpa_target.wanted:
        return
    resource, drafts = hpa_target.resource, hpa_target.drafts
    pairs = list(zip(drafts, hpa_target.wanted, strict=True))
    is_clamped = hpa_target.requests_in(trial) != [draft.request(resource) for draft in drafts]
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


def move_targets(hpa_targets: Sequence[DraftUtilization], trial: Analysis) -> None:
    """Choose the targets that go with the requests which `trial` admits."""
    for hpa_target in hpa_targets:
        total = sum(hpa_target.requests_in(trial))
        kept, percent = hpa_target.kept
        if not total or hpa_target.obstacle:
            continue
        target = nearest_target(sum(kept), percent, total, hpa_target.most)
        if hpa_target.planned and hpa_target.planned[0] == total != sum(kept):
            target = hpa_target.planned[1]
        if target != hpa_target.percent:
            hpa_target.moved_to = target
            _note_move(hpa_target, target)


def _note_move(hpa_target: DraftUtilization, target: int) -> None:
    name, resource = hpa_target.autoscaler.name, hpa_target.resource
    move = TargetMove(name, resource, hpa_target.container, hpa_target.percent, target)
    for draft in hpa_target.drafts:
        if hpa_target.moves(draft):
            draft.targets.append(move)
            draft.need.reasons.append(
                f"The {NAMES[resource]} target of HPA {name} moves from {hpa_target.percent}% to "
                f"{target}% with the request."
            )
