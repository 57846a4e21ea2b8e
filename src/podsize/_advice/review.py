"""The cuts that a person should approve, because the history cannot show that they are safe."""

from collections.abc import Iterator, Sequence

from podsize._advice.outcomes import FinalSize
from podsize._advice.rounding import as_amount
from podsize._advice.safety.subject import Subject
from podsize._advice.usage.history import Floats, percentile, pooled
from podsize._model.objects.pod import SIDES
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, HUGEPAGES, MEMORY, human_amount, is_extended

_IDLE_CPU, _IDLE_SHARE, _SMALL_POD = 20, 0.02, 200
"""A pod is idle under 20m and 2% of its request. One that asks for under 200m is meant to be."""
_START_UP = 600
_FAR_BELOW, _LEAST_SHORTFALL = 3, 200


def mark_for_review(
    pod: Sequence[FinalSize], *, is_service: bool, loses_qos: bool, has_claims: bool = False
) -> None:
    """`pod` holds the containers of one pod. One whose sizes only rise is safe."""
    is_idle = is_service and _is_idle([final.subject for final in pod])
    for final in pod:
        for held in _reasons_for_review(final, is_idle=is_idle):
            final.need.review(held)
    if not loses_qos:
        return
    if has_claims or any(map(_has_devices, pod)):
        reason = (
            "For review: its pod has huge pages or devices, and without Guaranteed QoS it loses "
            "the cores and memory that are aligned with them."
        )
        _review_unequal(pod, reason)
    elif any(final.subject.is_data_store for final in pod):
        reason = "For review: it would cost the database, broker or cache beside it its QoS class."
        _review_unequal([final for final in pod if not final.subject.is_data_store], reason)


def _review_unequal(finals: Sequence[FinalSize], reason: str) -> None:
    """Mark the containers whose advice parts a request from its limit."""
    for _, _, need, size in finals:
        if apart := [r for r in need.requests if size.requests.get(r) != size.limits.get(r)]:
            need.review(Held(apart[0], "request", reason))


def _reasons_for_review(final: FinalSize, *, is_idle: bool) -> Iterator[Held]:
    subject, size = final.subject, final.size
    cuts = [r for r in (MEMORY, CPU) if r in final.need.requests and _is_cut(final, r)]
    if cuts and subject.is_data_store:
        reason = (
            "For review: it is a database, broker or cache, and its usage shows neither its page "
            "cache nor what a recovery takes."
        )
        yield Held(cuts[0], "request", reason)
    if cuts and is_idle:
        reason = "For review: it was idle throughout. Remove it, or keep its size as a standby."
        yield Held(cuts[0], "request", reason)
    if CPU in cuts and subject.starts_under_probe:
        start, request = _start_up_cpu(subject), size.requests[CPU]
        if start >= max(_FAR_BELOW * request, request + _LEAST_SHORTFALL):
            reason = (
                f"For review: it starts with {human_amount(CPU, start)} of CPU. On a busy node its "
                "liveness probe may kill it before it is up. A startup probe prevents that."
            )
            yield Held(CPU, "request", reason)


def _is_cut(final: FinalSize, resource: str) -> bool:
    old = final.subject.current
    return old is not None and any(
        0 < final.size.side(side).get(resource, 0) < old.side(side).get(resource, 0)
        for side in SIDES
    )


def _is_idle(pod: Sequence[Subject]) -> bool:
    """The highest 1% of samples are left out, as even a standby is busy while it starts."""
    measured = [(s, cpu) for s in pod if len(cpu := pooled(s.histories, CPU).values)]
    used = [as_amount(percentile(cpu, 99)) for _, cpu in measured]
    requested = sum(subject.request(CPU) for subject, _ in measured)
    return requested >= _SMALL_POD and sum(used) <= min(_IDLE_CPU, _IDLE_SHARE * requested)


def _start_up_cpu(subject: Subject) -> int:
    """Return the most that it used in the first minutes of a pod, or after a restart."""
    starts: list[Floats] = []
    for history in subject.histories:
        cpu = history.series[CPU]
        # A restart is dated by the first sample that shows it.
        moments = [*cpu.times[:1], *(restart.time for restart in history.restarts)]
        starts += (cpu.between(time - _START_UP, time + _START_UP).values for time in moments)
    return as_amount(max((each.max(initial=0) for each in starts), default=0))


def _has_devices(final: FinalSize) -> bool:
    return any(is_extended(r) or r.startswith(HUGEPAGES) for r in final.size.requests)
