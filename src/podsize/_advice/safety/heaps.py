"""Memory for a runtime whose heap is set to a size, or to a share of its limit."""

import math

from podsize._admission.runtimes import Heap
from podsize._advice.safety.limits import keep_limit_above, limit_for
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._advice.strategies.estimates import rounded, tidy
from podsize._model.findings.codes import Usage
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import MEMORY, MI, ceil_div, human_amount

_BESIDE_HEAP = 256 * MI
"""What a JVM is left for its classes, code and threads."""


def heed_heap(subject: Subject, need: ResourceNeed) -> None:
    heap = subject.heap
    if not heap or MEMORY not in need.requests:
        return
    if heap.size:
        _heed_size(subject, need, heap)
    elif _follows_limit(subject, need, heap):
        _keep_limit(subject, need, heap)
    elif subject.limit(MEMORY) or MEMORY in need.limits:
        _heed_share(subject, need, heap)
    if heap.initial:
        _heed_size(subject, need, heap.initial)


def _heed_size(subject: Subject, need: ResourceNeed, heap: Heap) -> None:
    limit, size = subject.limit(MEMORY), human_amount(MEMORY, heap.size)
    least = rounded(MEMORY, ceil_div(heap.size * (100 + heap.headroom), 100))
    # A limit that leaves less beside the heap has shown that it is enough.
    least = min(least, limit) if limit > heap.size else least
    held = Held(MEMORY, "limit", f"The memory limit stays above {heap.setting} of {size}.")
    keep_limit_above(subject, need, least, held)
    if held not in need.held:
        need.reasons.append(f"It may grow to {heap.setting} of {size}.")


def _follows_limit(subject: Subject, need: ResourceNeed, heap: Heap) -> bool:
    """Whether most of its usage is a heap that fills whatever it is given."""
    limit, peak = subject.limit(MEMORY), need.peaks[MEMORY]
    is_full = heap.share * 2 >= 1 and peak >= heap.share * limit
    was_killed = any(history.kills for history in subject.histories)
    return 0 < limit >= peak and not was_killed and (heap.is_pre_touched or is_full)


def _keep_limit(subject: Subject, need: ResourceNeed, heap: Heap) -> None:
    limit = need.limits[MEMORY] = subject.limit(MEMORY)
    need.follows_limit = True
    need.raise_limit(MEMORY, limit)
    need.requests[MEMORY] = min(max(need.requests[MEMORY], subject.request(MEMORY)), limit)
    state = "pre-touched" if heap.is_pre_touched else "full"
    reason = (
        f"The memory limit stays, because its usage follows it: {heap.setting} makes the heap "
        f"{float(heap.share):.0%} of the limit, and the heap is {state}."
    )
    fix = "Size it by the JVM's own metrics."
    need.hold(Held(MEMORY, "limit", reason), Usage.USAGE_FOLLOWS_LIMIT, fix)


def _heed_share(subject: Subject, need: ResourceNeed, heap: Heap) -> None:
    """All of a container's usage may be heap, so keep a limit whose heap still holds it."""
    limit = subject.limit(MEMORY) or math.inf
    beside = _BESIDE_HEAP / (1 - heap.share) if heap.share < 1 else 0
    least = tidy(MEMORY, math.ceil(max(need.requests[MEMORY] / heap.share, beside)))
    if MEMORY in need.limits:  # A higher limit would be a larger heap, not headroom.
        need.limits[MEMORY] = int(min(need.limits[MEMORY], limit))
    reason = f"The memory limit leaves room for all its usage in the heap of {heap.setting}."
    keep_limit_above(subject, need, int(min(least, limit)), Held(MEMORY, "limit", reason))
    size = rounded(
        MEMORY, int(limit_for(subject, need, MEMORY, need.requests[MEMORY]) * heap.share)
    )
    need.reasons.append(
        f"With {heap.setting} of {float(heap.share):.0%}, its heap is {human_amount(MEMORY, size)}."
    )
