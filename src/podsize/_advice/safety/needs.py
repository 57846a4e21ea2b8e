"""What one container needs: the strategy's estimate, made safe and held to the policy."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from podsize._advice.rounding import as_amount, tidy
from podsize._advice.safety import limits, memory, patterns
from podsize._advice.safety.harm import avoid_sizes_that_hurt
from podsize._advice.safety.heaps import allow_for_heap
from podsize._advice.safety.kills import allow_for_kills
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject, sentence_start
from podsize._advice.safety.throttling import allow_for_throttling
from podsize._advice.safety.trust import allow_for_restarts, allow_for_staleness
from podsize._advice.strategies.estimates import Estimate, estimate
from podsize._advice.usage.history import HOUR, SPAN_SLACK, ContainerHistory, Floats, pooled
from podsize._model.findings.codes import Mistake, Usage
from podsize._model.results.recommendation import Held, StrategyName
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, ceil_div, human_amount

_LEAST_SAMPLES = 24


def need_of(subject: Subject, strategy: StrategyName) -> ResourceNeed:
    need, settings = ResourceNeed(), subject.settings
    if not settings.resources:
        need.reasons.append("The policy asks for no advice here.")
        return need
    if strategy == "burstable" and subject.stays_guaranteed:
        strategy = "default"
    need.most_limits = {
        r: max(size, subject.limit(r), subject.request(r)) for r, size in subject.node_size.items()
    }
    found = _estimate(subject, need, strategy).get(MEMORY)
    for resource in need.requests:
        limits.start_limit(subject, need, resource)
    allow_for_throttling(subject, need)
    if found:
        memory.skip_small_cut(subject, need, found)
        patterns.allow_for_growth(subject, need)
        patterns.allow_for_brief_runs(subject, need)
    if subject.request_is_limit and subject.keeps_limit(MEMORY):
        limits.lower_nothing(subject, need, MEMORY, "Its request is all that its guest can use")
    allow_for_kills(subject, need)
    allow_for_restarts(subject, need)
    allow_for_staleness(subject, need)
    avoid_sizes_that_hurt(subject, need)
    allow_for_heap(subject, need)
    for resource in need.requests:
        _limit_step(subject, need, resource)
    capped = [resource for resource in need.requests if _apply_bounds(subject, need, resource)]
    if found:
        memory.give_headroom(subject, need, found)
    for resource in need.requests:
        limits.keep_limit_above_peak(subject, need, resource)
    if CPU in need.requests:
        _settle_cpu(subject, need)
    if MEMORY in need.requests and MEMORY not in capped and strategy != "burstable":
        memory.follow_limit(subject, need, found)
    _keep_close_limit(subject, need)
    for resource in need.requests:
        limits.fit_node(subject, need, resource)
    return need


def _settle_cpu(subject: Subject, need: ResourceNeed) -> None:
    """A limit that left room for bursts above the old request does so above a higher one too."""
    request = need.requests[CPU]
    if subject.stays_guaranteed:
        limits.keep_equal(subject, need, CPU)
    elif subject.limit(CPU) > subject.request(CPU) < request and is_worth_changing(
        subject, need, CPU, request
    ):
        least = tidy(CPU, limits.with_margin(CPU, request))
        reason = f"The CPU limit rises to {human_amount(CPU, least)}, for room above the request."
        limits.keep_limit_above(subject, need, least, Held(CPU, "limit", reason))


def _estimate(subject: Subject, need: ResourceNeed, strategy: StrategyName) -> dict[str, Estimate]:
    settings, shortfalls, estimates = subject.settings, {}, {}

    def estimated(resource: str, histories: Sequence[ContainerHistory]) -> Estimate:
        found = estimate(strategy, resource, histories, settings.risk, subject.containers)
        return memory.with_headroom_placed(subject, found)

    def request_of(resource: str, histories: Sequence[ContainerHistory]) -> int:
        return estimated(resource, histories).request

    for resource in NAMES:
        samples = pooled(subject.histories, resource)
        need.peaks[resource] = as_amount(samples.values.max(initial=0))
        if resource not in settings.resources:
            continue
        if shortfall := _shortfall(np.unique(samples.times), settings.min_history_hours):
            shortfalls[NAMES[resource]] = shortfall
            continue
        found = estimated(resource, subject.histories)
        if resource == CPU and _is_impossible(subject, found.request):
            cores = human_amount(CPU, found.request)
            reason = f"Its usage comes to {cores} cores, which its limit cannot have allowed."
            need.remark(Mistake.SUSPICIOUS_UNIT, reason, "For millicores, name the column cpu (m).")
            continue
        estimates[resource], need.requests[resource] = found, found.request
        if found.limit:
            need.limits[resource] = found.limit
        need.reasons.append(f"{sentence_start(resource)} {found.basis}.")
        if resource == CPU:
            patterns.cover_newest_pods(subject, need, partial(request_of, CPU))
        patterns.name_hot_pod(subject, need, resource, partial(request_of, resource))
    if shortfalls:
        names, cause = " and ".join(shortfalls), min(shortfalls.values())
        reason = f"Too little history for {names} advice: {cause}."
        fix = "Check that its pods run and are measured, or wait for more."
        if subject.is_job or not subject.current:  # With no manifest it may be a job.
            fix = f"If it runs rarely, use a longer --history. {fix}"
        need.remark(Usage.TOO_LITTLE_HISTORY, reason, fix)
    return estimates


def _is_impossible(subject: Subject, cpu: int) -> bool:
    """Whether usage is so far past the limit that its unit must be wrong."""
    limit = subject.limit(CPU)
    return limit > 0 and cpu >= max(100 * limit, 10 * WHOLE)


def is_worth_changing(subject: Subject, need: ResourceNeed, resource: str, request: int) -> bool:
    settings, current = subject.settings, subject.request(resource)
    if not current or current == request:
        return current != request
    most = settings.max.of(resource)
    if current < settings.min.of(resource) or (most and current > most):
        return True
    if resource == MEMORY and current <= need.peaks.get(MEMORY, 0) < request:
        return True
    if current == subject.limit(resource) < need.least_limits.get(resource, 0) <= request:
        return True
    return resource in need.stepped or _is_large_change(subject, resource, current, request)


def _is_large_change(subject: Subject, resource: str, old: int, new: int) -> bool:
    change, least = abs(new - old), subject.settings.min_change
    return change * 100 >= old * least.percent and change >= least.of(resource)


def _keep_close_limit(subject: Subject, need: ResourceNeed) -> None:
    limit, wanted = subject.limit(MEMORY), need.limits.get(MEMORY)
    if limit and wanted and not _is_large_change(subject, MEMORY, limit, wanted):
        need.limits[MEMORY] = limit


def _shortfall(moments: Floats, wanted: int) -> str | None:
    if not len(moments):
        return "no usage was found"
    hours = _hours_covered(moments)
    if hours < wanted * SPAN_SLACK:
        return f"{hours:.1f} hours of the {wanted} needed"
    if len(moments) < _LEAST_SAMPLES:
        return f"{len(moments)} of the {_LEAST_SAMPLES} samples needed"
    return None


def _hours_covered(moments: Floats) -> float:
    """Return the hours that the samples span, less a long gap that does not recur like a job's."""
    second_longest, longest = np.sort(np.diff(moments, prepend=[moments[0]] * 2))[-2:]
    return float(moments[-1] - moments[0] - (longest - second_longest)) / HOUR


def _limit_step(subject: Subject, need: ResourceNeed, resource: str) -> None:
    """Only cuts are made in steps: what a container needs, it gets at once."""
    if not (step := subject.settings.max_step):
        return
    current, wanted = subject.request(resource), need.requests[resource]
    exact = ceil_div(current * (100 - step), 100)
    least = tidied if (tidied := tidy(resource, exact)) < current else exact
    if wanted < least:
        need.requests[resource] = least
        need.stepped.add(resource)
        reason = (
            f"The {NAMES[resource]} request falls by at most {step}% at a time, on its way to "
            f"{human_amount(resource, wanted)}."
        )
        need.hold(Held(resource, "request", reason))


def _apply_bounds(subject: Subject, need: ResourceNeed, resource: str) -> bool:
    """Return whether the max lowers a request that was to change."""
    settings, wanted = subject.settings, need.requests[resource]
    least, most = settings.min.of(resource), settings.max.of(resource)
    request = min(max(wanted, least), most) if most else max(wanted, least)
    if request != wanted:
        need.requests[resource] = request
        reason = (
            f"{sentence_start(resource)} is held to the policy's "
            f"{'min' if request > wanted else 'max'} of {human_amount(resource, request)}, "
            f"instead of {human_amount(resource, wanted)}."
        )
        need.hold(Held(resource, "request", reason))
    return request < wanted != subject.request(resource)
