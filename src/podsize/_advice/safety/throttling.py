"""CPU for a container that its limit slows down."""

import numpy as np

from podsize._advice.rounding import tidy
from podsize._advice.safety.limits import keep_limit_above, lower_nothing
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._advice.usage.history import HOUR, ContainerHistory, Floats, joined
from podsize._advice.usage.presence import latest_size
from podsize._advice.usage.records import throttled_when_busy
from podsize._model.findings.codes import Usage
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, human_amount

_THROTTLED, _BADLY_THROTTLED = 0.01, 0.1


def allow_for_throttling(subject: Subject, need: ResourceNeed) -> None:
    limit = subject.limit(CPU)
    if subject.current and not limit:
        return
    size = latest_size(subject.histories)
    latest = size.limits.get(CPU, 0) if size else 0
    share = throttled_when_busy(
        np.concatenate([[], *(_under(h, latest) for h in subject.histories)])
    )
    if share < _THROTTLED:
        if throttled_when_busy(joined(h.throttled for h in subject.histories).values) >= _THROTTLED:
            cores = human_amount(CPU, latest)
            need.reasons.append(f"Its throttling ended when its CPU limit rose to {cores}.")
        return
    reason = f"It was throttled in {share:.0%} of CPU periods when busy."
    fix = "Its demand may be above the usage seen: raise the limit, or remove it."
    if 0 < need.peaks[CPU] * 4 <= limit:
        fix = (
            "So far below its limit, that means short bursts on many threads: match their number "
            "to the limit, as with GOMAXPROCS, or raise the limit."
        )
    need.remark(Usage.CPU_THROTTLED, reason, fix, None if share >= _BADLY_THROTTLED else "info")
    if CPU not in need.requests or need.limits.get(CPU) == 0:
        return
    need.raise_limit(CPU, limit)
    if share >= _BADLY_THROTTLED:
        least = tidy(CPU, 2 * need.requests[CPU])
        reason = f"The CPU limit rises to {human_amount(CPU, least)}, twice what it needed so far."
        keep_limit_above(subject, need, least, Held(CPU, "limit", reason))
    if share >= _BADLY_THROTTLED or subject.is_equal(CPU):
        lower_nothing(subject, need, CPU, "It is throttled")


def _under(history: ContainerHistory, latest: int) -> Floats:
    """Return the shares that were not measured under a lower limit than the `latest`."""

    def is_lower(time: float) -> bool:
        size = history.size_at(time)
        return size is not None and 0 < size.limits.get(CPU, 0) < latest

    throttled = history.throttled
    if not any(is_lower(change.since) for change in history.sizes):
        return throttled.values
    # A share stands for the time since the one before, which is an hour at most.
    counts = [not (is_lower(time) or is_lower(time - HOUR)) for time in throttled.times]
    return np.compress(counts, throttled.values)
