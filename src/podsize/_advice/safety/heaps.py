"""Memory for a runtime whose heap is set to a size, or to a share of its limit."""

from podsize._admission.runtimes import Heap
from podsize._advice.rounding import rounded
from podsize._advice.safety.limits import keep_limit_above
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._model.findings.codes import Usage
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import MEMORY, ceil_div, human_amount


def allow_for_heap(subject: Subject, need: ResourceNeed) -> None:
    """Only `memoryLimit: proportional` and `burstable` can give a limit that is too low for it."""
    heap, limit = subject.heap, subject.limit(MEMORY)
    if not heap or MEMORY not in need.requests:
        return
    if heap.size:
        least = rounded(MEMORY, ceil_div(heap.size * (100 + heap.headroom), 100))
        size = human_amount(MEMORY, heap.size)
        held = Held(MEMORY, "limit", f"The memory limit stays above {heap.setting} of {size}.")
        keep_limit_above(subject, need, min(least, limit or least), held)
        if held not in need.held:
            need.reasons.append(f"It may grow to {heap.setting} of {size}.")
        return
    need.limits.pop(MEMORY, None)  # Another limit would be another heap, not headroom.
    share = f"{float(heap.share):.0%}"
    reason = f"The memory limit stays, as {heap.setting} makes the heap {share} of it"
    if _follows_limit(subject, need, heap):
        need.follows_limit = True
        need.raise_limit(MEMORY, limit)
        need.requests[MEMORY] = min(max(need.requests[MEMORY], subject.request(MEMORY)), limit)
        reason += f", and the heap is {'pre-touched' if heap.is_pre_touched else 'full'}."
        fix = "Its usage follows the limit: size it by the JVM's own metrics."
        need.hold(Held(MEMORY, "limit", reason), Usage.USAGE_FOLLOWS_LIMIT, fix)
    else:
        keep_limit_above(subject, need, limit, Held(MEMORY, "limit", f"{reason}."))


def _follows_limit(subject: Subject, need: ResourceNeed, heap: Heap) -> bool:
    """Whether most of its usage is a heap that fills whatever it is given."""
    limit, peak = subject.limit(MEMORY), need.peaks[MEMORY]
    is_full = heap.share * 2 >= 1 and peak >= heap.share * limit
    was_killed = any(history.kills for history in subject.histories)
    return 0 < limit >= peak and not was_killed and (heap.is_pre_touched or is_full)
