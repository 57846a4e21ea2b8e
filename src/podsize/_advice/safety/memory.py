"""Where a container's memory headroom goes: into its limit, or else into its request."""

from podsize._advice.rounding import as_amount
from podsize._advice.safety.limits import is_hit, keep_equal, keep_limit_above, limit_for
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._advice.strategies.estimates import Estimate
from podsize._advice.usage.history import pooled
from podsize._model.findings.codes import Usage
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import MEMORY, MI, human_amount

_SMALL_SAVING = 64 * MI


def with_headroom_placed(subject: Subject, found: Estimate) -> Estimate:
    """Put the headroom into the request, unless the limit is known to stay apart from it."""
    if not found.headroom or (subject.current and subject.keeps_limit(MEMORY)):
        return found
    return Estimate(found.headroom.size, found.headroom.basis)


def skip_small_cut(subject: Subject, need: ResourceNeed, found: Estimate) -> None:
    current = subject.request(MEMORY)
    is_close = need.peaks[MEMORY] <= current < found.request + _SMALL_SAVING
    if found.headroom and is_close and found.request < current:
        need.requests[MEMORY] = current
        reason = "The memory request is not cut, as that would save under 64Mi."
        need.hold(Held(MEMORY, "request", reason))


def give_headroom(subject: Subject, need: ResourceNeed, found: Estimate) -> None:
    """Raise a limit that is too close to the peak. One that leaves room stays as it is."""
    limit, headroom = subject.limit(MEMORY), found.headroom
    if not (headroom and limit) or need.follows_limit or limit >= headroom.least:
        return
    size, peak = human_amount(MEMORY, headroom.size), pooled(subject.histories, MEMORY).values.max()
    if is_hit(MEMORY, limit, as_amount(peak)) and not any(h.kills for h in subject.histories):
        old = human_amount(MEMORY, limit)
        reason = f"The memory limit rises to {size}. At {old} it would have been killed."
        held, fix = Held(MEMORY, "limit", reason), "Find out whether that peak will come again."
        keep_limit_above(subject, need, headroom.size, held, Usage.LIMIT_RAISED, fix)
    else:
        held = Held(MEMORY, "limit", f"The memory limit rises to {size}, for room above the peak.")
        keep_limit_above(subject, need, headroom.size, held)


def follow_limit(subject: Subject, need: ResourceNeed, found: Estimate | None) -> None:
    """A request that equals its limit stays so if its QoS needs that, or the limit is tight."""
    limit = limit_for(subject, need, MEMORY, need.requests[MEMORY])
    is_tight = found and found.headroom and limit <= found.headroom.size
    # An HPA on memory sets the request by its threshold, and needs the limit above that.
    is_tight = is_tight and not subject.scales_on_memory
    if is_tight or subject.stays_guaranteed or not subject.keeps_limit(MEMORY):
        keep_equal(subject, need, MEMORY)
