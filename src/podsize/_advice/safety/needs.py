"""What one container needs: the strategy's estimate, made safe and held to the policy."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from podsize._advice.safety.kills import remedy
from podsize._advice.strategies.estimates import as_amount, estimate, rounded
from podsize._advice.usage.history import HOUR, ContainerHistory, Floats, joined, pooled
from podsize._model.findings.codes import Mistake, Usage
from podsize._model.findings.finding import Code, Severity
from podsize._model.objects.pod import Resources
from podsize._model.policy.recommend_rules import RecommendSettings
from podsize._model.results.recommendation import StrategyName
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, ceil_div, human_amount

NAMES = {CPU: "CPU", MEMORY: "memory"}

_LEAST_SAMPLES = 24
_HISTORY_SLACK = 0.98
"""A day of samples spans a day less one step."""
_THROTTLED, _BADLY_THROTTLED = 0.01, 0.1


class Subject(Struct, frozen=True):
    """A container to size."""

    histories: Sequence[ContainerHistory]
    settings: RecommendSettings
    current: Resources | None
    pods: int
    containers: int
    """How many run in its pod."""
    heap: int = 0
    """A JVM's explicit maximum."""


class Remark(NamedTuple):
    code: Code
    text: str
    severity: Severity | None = None


class Need(Struct):
    requests: dict[str, int] = {}
    """Only the resources that there is advice for."""
    least_limits: dict[str, int] = {}
    unsafe_memory: int = 0
    """The most that it is known to have used, or to have been killed at."""
    reasons: list[str] = []
    remarks: list[Remark] = []

    def remark(self, code: Code, reason: str, fix: str, severity: Severity | None = None) -> None:
        self.reasons.append(reason)
        self.remarks.append(Remark(code, f"{reason} {fix}".rstrip(), severity))


def need_of(subject: Subject, strategy: StrategyName) -> Need:
    need, settings = Need(), subject.settings
    if not settings.resources:
        need.reasons.append("The policy asks for no advice here.")
        return need
    shortfalls = {}
    for resource in (r for r in NAMES if r in settings.resources):
        if shortfall := _shortfall(subject, resource):
            shortfalls[NAMES[resource]] = shortfall
            continue
        found = estimate(strategy, resource, subject.histories, settings.risk, subject.containers)
        if resource == CPU and _is_impossible(subject, found.request):
            cores = human_amount(CPU, found.request)
            reason = f"Its usage comes to {cores} cores, which its limit cannot have allowed."
            need.remark(Mistake.SUSPICIOUS_UNIT, reason, "For millicores, name the column cpu (m).")
            continue
        need.requests[resource] = found.request
        need.reasons.append(f"{sentence_start(resource)} {found.basis}.")
    if shortfalls:
        names, cause = " and ".join(shortfalls), min(shortfalls.values())
        reason = f"Too little history for {names} advice: {cause}."
        fix = "Check that its pods run and are measured, or wait for more."
        need.remark(Usage.TOO_LITTLE_HISTORY, reason, fix)
    _heed_throttling(subject, need)
    _heed_kills(subject, need)
    _heed_heap(subject, need)
    for resource in need.requests:
        wanted = need.requests[resource]
        _apply_bounds(settings, need, resource)
        stays = subject.current and subject.current.requests.get(resource) == wanted
        is_capped = resource == MEMORY and need.requests[resource] < wanted and not stays
        if not (is_capped or settings.requests_only):
            _keep_equal(subject.current, need, resource)
    return need


def _is_impossible(subject: Subject, cpu: int) -> bool:
    """Far past the limit, and far too much for a limit that has merely been lowered since."""
    limit = _limit(subject.current, CPU)
    return limit > 0 and cpu >= max(100 * limit, 10 * WHOLE)


def sentence_start(resource: str) -> str:
    return "CPU" if resource == CPU else "Memory"


def is_worth_changing(subject: Subject, need: Need, resource: str, request: int) -> bool:
    settings = subject.settings
    current = subject.current.requests.get(resource) if subject.current else None
    if not current or current == request:
        return current != request
    most = settings.max.of(resource)
    if current < settings.min.of(resource) or (most and current > most):
        return True
    if resource == MEMORY and current <= need.unsafe_memory < request:
        return True
    change, least = abs(request - current), settings.min_change
    return change * 100 >= current * least.percent and change >= least.of(resource)


def _shortfall(subject: Subject, resource: str) -> str | None:
    moments = np.unique(pooled(subject.histories, resource).times)
    if not len(moments):
        return "no usage was found"
    hours, wanted = _hours_covered(moments), subject.settings.min_history_hours
    if hours < wanted * _HISTORY_SLACK:
        return f"{hours:.1f} hours of the {wanted} needed"
    if len(moments) < _LEAST_SAMPLES:
        return f"{len(moments)} of the {_LEAST_SAMPLES} samples needed"
    return None


def _hours_covered(moments: Floats) -> float:
    """Less the longest gap, unless it recurs as those between a CronJob's runs do."""
    second_longest, longest = np.sort(np.diff(moments, prepend=[moments[0]] * 2))[-2:]
    return float(moments[-1] - moments[0] - (longest - second_longest)) / HOUR


def _limit(current: Resources | None, resource: str) -> int:
    return current.limits.get(resource, 0) if current else 0


def _heed_throttling(subject: Subject, need: Need) -> None:
    shares = joined(history.throttled for history in subject.histories).values
    limit = _limit(subject.current, CPU)
    if not len(shares) or (subject.current and not limit):
        return
    share = max(float(shares.mean()), float(np.percentile(shares, 95)))
    if share >= _THROTTLED:
        if CPU in need.requests:
            need.least_limits[CPU] = limit
        need.remark(
            Usage.CPU_THROTTLED,
            f"It was throttled in {share:.0%} of CPU periods when busy, so its limit is not "
            "lowered.",
            "Its demand may be above the usage seen: raise the limit, or remove it.",
            None if share >= _BADLY_THROTTLED else "info",
        )


def _heed_kills(subject: Subject, need: Need) -> None:
    peak = as_amount(pooled(subject.histories, MEMORY).values.max(initial=0))
    need.unsafe_memory = peak
    times = [kill.time for history in subject.histories for kill in history.kills]
    if not times:
        return
    found = remedy(subject.histories, subject.current)
    need.unsafe_memory = max(peak, found.fatal)
    reason = f"It was last OOM-killed around {datetime.fromtimestamp(max(times), UTC):%Y-%m-%d}."
    if MEMORY in need.requests:
        need.requests[MEMORY] = max(need.requests[MEMORY], found.request)
        need.least_limits[MEMORY] = found.limit
        reason += f" {found.basis}"
    need.remark(Usage.OOM_KILLED, reason, "Its real demand is not known, so watch it afterwards.")


def _heed_heap(subject: Subject, need: Need) -> None:
    heap, limit = subject.heap, _limit(subject.current, MEMORY)
    if heap and limit and MEMORY in need.requests:
        # A JVM needs memory beside its heap. A limit that leaves less has shown that it is enough.
        least = rounded(MEMORY, ceil_div(heap * 5, 4))
        least = min(least, limit) if limit > heap else least
        need.least_limits[MEMORY] = max(need.least_limits.get(MEMORY, 0), least)
        size = human_amount(MEMORY, heap)
        need.reasons.append(f"The memory limit must stay above its runtime's maximum of {size}.")


def _keep_equal(current: Resources | None, need: Need, resource: str) -> None:
    """A request that equals its limit follows it, so that a Guaranteed pod stays one."""
    least = need.least_limits.get(resource, 0)
    is_equal = current and current.requests.get(resource) == _limit(current, resource)
    if is_equal and need.requests[resource] < least:
        need.requests[resource] = least
        need.reasons.append(f"The {NAMES[resource]} request stays equal to its limit.")


def _apply_bounds(settings: RecommendSettings, need: Need, resource: str) -> None:
    wanted = need.requests[resource]
    least, most = settings.min.of(resource), settings.max.of(resource)
    request = min(max(wanted, least), most) if most else max(wanted, least)
    if request != wanted:
        need.requests[resource] = request
        need.reasons.append(
            f"{sentence_start(resource)} is held to the policy's "
            f"{'min' if request > wanted else 'max'} of {human_amount(resource, request)}, "
            f"instead of {human_amount(resource, wanted)}."
        )
