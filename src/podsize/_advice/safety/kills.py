"""The memory that takes a container above the limit at which it was OOM-killed."""

from collections.abc import Sequence
from typing import NamedTuple

from podsize._advice.rounding import as_amount, rounded
from podsize._advice.safety.limits import lower_nothing, start_limit
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._advice.usage.history import HOUR, ContainerHistory, date_of, pooled
from podsize._model.findings.codes import Usage
from podsize._model.objects.pod import Resources
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, MEMORY, MI, ceil_div, human_amount


class KillRemedy(NamedTuple):
    fatal: int
    """The most that it is taken to have been killed at."""
    request: int
    limit: int
    """The request and the limit must be at least this. The limit is 0 if it has none."""
    basis: str


def allow_for_kills(subject: Subject, need: ResourceNeed) -> None:
    times = [kill.time for history in subject.histories for kill in history.kills]
    if not times:
        return
    found = remedy(subject.histories, subject.current)
    need.peaks[MEMORY] = max(need.peaks[MEMORY], found.fatal)
    reason = f"It was last OOM-killed around {date_of(max(times))}."
    fix = "Its real demand is not known, so watch it afterwards."
    if MEMORY not in need.requests:
        # However short the history, a limit that has killed is too low.
        if MEMORY not in subject.settings.resources or not 0 < subject.limit(MEMORY) < found.limit:
            need.remark(Usage.OOM_KILLED, reason, fix)
            return
        need.requests[MEMORY] = subject.request(MEMORY)
        start_limit(subject, need, MEMORY)
    need.requests[MEMORY] = max(need.requests[MEMORY], found.request)
    need.raise_limit(MEMORY, found.limit)
    need.hold(Held(MEMORY, "request", f"{reason} {found.basis}"), Usage.OOM_KILLED, fix)
    if subject.is_data_store:  # A cut would make the remedy wait for a review.
        for resource in (CPU, MEMORY):
            lower_nothing(subject, need, resource, "It holds data and was killed")


def remedy(histories: Sequence[ContainerHistory], current: Resources | None) -> KillRemedy:
    """At least one of the histories holds a kill."""
    kills = [kill for history in histories for kill in history.kills]
    limit = current.limits.get(MEMORY, 0) if current else 0
    memory = pooled(histories, MEMORY)
    # A kill is dated to the hour. Later usage tells nothing of the limit of that time.
    earlier = memory.values[memory.times <= max(kill.time for kill in kills) + HOUR]
    peak = rounded(MEMORY, as_amount((earlier if len(earlier) else memory.values).max(initial=0)))
    # With no limit the node ran out, and then the peak is all there is to go by.
    fatal = max(kill.limit or peak for kill in kills)
    if current and limit and any(kill.limit is None for kill in kills):
        return _without_record(fatal, peak, current.requests.get(MEMORY, 0), limit)
    safe = _safely_above(fatal)
    is_recorded = any(kill.limit == fatal for kill in kills)
    basis = f"{'Its limit was' if is_recorded else 'It had used'} {_size(fatal)}"
    least_limit = safe if 0 < limit <= fatal else min(limit, safe)
    return KillRemedy(fatal, safe, least_limit, f"{basis}, so it needs at least {_size(safe)}.")


def _without_record(known: int, peak: int, request: int, limit: int) -> KillRemedy:
    """Today's limit is the one that killed, unless it is far above all that was used.

    A limit that is blamed rises to that far mark, so that it is not blamed a second time.
    """
    far = max(2 * peak, peak + 256 * MI)
    unrecorded = "Its limit of that time is not recorded"
    if limit >= far:
        safe = _safely_above(known)
        basis = (
            f"{unrecorded}, and today's is far above the {_size(peak)} that it had used, so memory "
            "is kept from falling. If today's limit is the one that killed it, raise it by hand."
        )
        return KillRemedy(known, max(request, safe), limit if limit > known else safe, basis)
    fatal = max(known, limit)
    safe = _safely_above(fatal)
    basis = (
        f"{unrecorded}, so today's {_size(limit)} is assumed. It needs at least {_size(safe)}, "
        f"and a limit of {_size(max(safe, far))}."
    )
    return KillRemedy(fatal, safe, max(safe, far), basis)


def _safely_above(fatal: int) -> int:
    return rounded(MEMORY, max(ceil_div(fatal * 6, 5), fatal + 100 * MI))


def _size(amount: int) -> str:
    return human_amount(MEMORY, amount)
