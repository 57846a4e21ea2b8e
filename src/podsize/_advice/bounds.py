"""Fitting the drafts to what the cluster accepts, by planning with them and reading the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from podsize._advice.drafts import DraftAdvice
from podsize._advice.rounding import rounded
from podsize._advice.safety.limits import limit_for, resize_of
from podsize._advice.safety.subject import NAMES, sentence_start
from podsize._model.objects.edits import Edit
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import (
    Held,
)
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, human_amount
from podsize._model.values.keys import Key
from podsize._policy.overrides.flags import ContainerKey, Overrides, Resize

Planner = Callable[[Overrides], Analysis]


class Trials:
    """This plans with the drafts as they stand, and plans again only if they have changed."""

    def __init__(self, planner: Planner, overrides: Overrides, before: Analysis) -> None:
        self._planner, self._before = planner, before
        self.overrides, self._last = overrides, before

    def plan(
        self, drafts: Sequence[DraftAdvice], edits: Mapping[Key, Sequence[Edit]] = {}
    ) -> Analysis:
        resizes = _resizes_of(drafts, self._before)
        overrides = replace(self.overrides, resizes=resizes, edits=edits)
        if overrides != self.overrides:
            self.overrides, self._last = overrides, self._planner(overrides)
        return self._last


def hold_to_bounds(drafts: Sequence[DraftAdvice], trials: Trials, before: Analysis) -> Analysis:
    """Change the drafts to what admission allows. Return the plan that asked for more."""
    trial = trials.plan(drafts)
    for draft in drafts:
        _keep_required_limit(draft, trial)
        _keep_limits_without_room(draft, before, trial)
    unbounded = trials.plan(drafts)
    for draft in drafts:
        _learn_bounds(draft, unbounded)
    _make_room_for_limits(drafts, trials, unbounded)
    for draft in drafts:
        _skip_small_changes(draft, before)
    return unbounded


def _resizes_of(
    drafts: Iterable[DraftAdvice], plan: Analysis
) -> dict[ContainerKey, dict[str, Resize]]:
    resizes: dict[ContainerKey, dict[str, Resize]] = {}
    for draft in drafts:
        asks = {r: resize_of(draft.subject, draft.need, r, n) for r, n in draft.requests.items()}
        if MEMORY in asks and CPU not in asks and _follows_memory(draft, plan):
            asks[CPU] = Resize(draft.current.requests[CPU], keep_limit=True)
        for place in draft.places if asks else ():
            pod_set = place.pod_set_in(plan)
            holder = pod_set.source.holder or place.workload_in(plan).key
            resizes[holder, pod_set.name, draft.current.name] = asks
    return resizes


def _follows_memory(draft: DraftAdvice, plan: Analysis) -> bool:
    """A class's CPU would move with the memory, though the advice is to leave it."""
    container = draft.places[0].container_in(plan)
    return CPU in draft.current.requests and container.origin("requests", CPU) == "class"


def _keep_required_limit(draft: DraftAdvice, trial: Analysis) -> None:
    """A limit is not removed where a LimitRange demands one, or would give its default."""
    need = draft.need
    if need.limits.get(CPU) == 0 and CPU in draft.places[0].container_in(trial).admitted.limits:
        del need.limits[CPU]
        need.equal.discard(CPU)
        need.raise_limit(CPU, draft.subject.limit(CPU))
        need.hold(Held(CPU, "limit", "The CPU limit stays, as a LimitRange calls for one."))
        draft.set(CPU, need.requests[CPU])


def _keep_limits_without_room(draft: DraftAdvice, before: Analysis, trial: Analysis) -> None:
    """A limit stays if a bound on the whole pod leaves it no room to rise."""
    subject, need, place = draft.subject, draft.need, draft.places[0]
    if not place.pod_set_in(before).admitted or _is_resized(draft, trial):
        return
    for resource, request in list(draft.requests.items()):
        limit = subject.limit(resource)
        if subject.keeps_limit(resource) and 0 < limit < limit_for(
            subject, need, resource, request
        ):
            need.limits.pop(resource, None)
            need.least_limits[resource] = need.most_limits[resource] = limit
            need.requests[resource] = min(need.requests[resource], limit)
            reason = f"The {NAMES[resource]} limit stays all the same: its pod has no more room."
            need.hold(Held(resource, "limit", reason))
            draft.set(resource, min(request, limit))


def _is_resized(draft: DraftAdvice, trial: Analysis) -> bool:
    planned = draft.places[0].container_in(trial)
    decisions = (planned.decisions.get(("requests", resource)) for resource in draft.requests)
    return all(decision and decision.origin == "resize" for decision in decisions)


def _learn_bounds(draft: DraftAdvice, trial: Analysis) -> None:
    """Note in the draft how a trial plan bounded its requests."""
    planned = draft.places[0].container_in(trial)
    if not _is_resized(draft, trial):
        draft.give_up("It cannot be resized until the errors on its workload are fixed.")
    for resource, asked in list(draft.requests.items()):
        decision, request = (
            planned.decisions["requests", resource],
            planned.admitted.requests[resource],
        )
        if _loses_limit(draft, resource, trial):
            reason = f"The {NAMES[resource]} request is tied to its limit, which is not lowered."
            draft.need.hold(Held(resource, "request", reason))
        elif request != asked:
            cause = ", then ".join(decision.moves) or "set by --request"
            by_max = decision.held_by and decision.held_by.is_max
            if request < min(asked, planned.admitted.limits.get(resource, 0)) and by_max:
                cause += ", which bounds the limit too"
            reason = (
                f"{sentence_start(resource)} is {human_amount(resource, request)} instead of "
                f"{human_amount(resource, asked)}: {cause}."
            )
            draft.need.hold(Held(resource, "request", reason))
        draft.set(resource, request)


def _short_limits(draft: DraftAdvice, trial: Analysis) -> list[str]:
    limits = draft.places[0].container_in(trial).admitted.limits
    return [r for r in draft.requests if 0 < limits.get(r, 0) < draft.need.least_limits.get(r, 0)]


def _loses_limit(draft: DraftAdvice, resource: str, trial: Analysis) -> bool:
    """Whether a limit that is to stay falls all the same, as where an operator derives it."""
    limit = draft.places[0].container_in(trial).admitted.limits.get(resource, 0)
    return draft.subject.keeps_limit(resource) and 0 < limit < draft.subject.limit(resource)


def _lift_requests(draft: DraftAdvice, trial: Analysis) -> None:
    """Under a LimitRange's largest ratio, only a higher request buys a higher limit."""
    if draft.subject.settings.requests_only:
        return
    admitted = draft.places[0].container_in(trial).admitted
    for resource in _short_limits(draft, trial):
        request, least = admitted.requests[resource], draft.need.least_limits[resource]
        draft.set(resource, rounded(resource, ceil_div(least * request, admitted.limits[resource])))


def _skip_small_changes(draft: DraftAdvice, before: Analysis) -> None:
    if not draft.places[0].pod_set_in(before).admitted:
        return  # However small, the change may be what gets the pod admitted.
    for resource in list(draft.requests):
        request = draft.request(resource)
        is_change = request != draft.current.requests.get(resource)
        if is_change and not draft.is_worth_changing(resource):
            draft.hold(resource)
            size = human_amount(resource, request)
            reason = f"A {NAMES[resource]} request of {size} is too small a change."
            draft.need.hold(Held(resource, "request", reason))


def _make_room_for_limits(drafts: Sequence[DraftAdvice], trials: Trials, trial: Analysis) -> None:
    """Try higher requests where a limit came out too low, and take back those that do not help."""
    short = [(draft, dict(draft.requests)) for draft in drafts if _short_limits(draft, trial)]
    if not short:
        return
    for draft, _ in short:
        _lift_requests(draft, trial)
    trial = trials.plan(drafts)
    for draft, earlier in short:
        for resource in _short_limits(draft, trial):
            draft.set(resource, earlier[resource])
            if resource == CPU or _loses_limit(draft, resource, trial):
                draft.hold(resource)
