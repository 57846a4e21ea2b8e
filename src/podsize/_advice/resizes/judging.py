"""Whether each resize of one container hurt, and whether it still does."""

from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from podsize._advice.resizes.signals import Stretch, compare, is_cut, outgrew_load, room_of
from podsize._advice.usage.history import DAY, HOUR, SPAN_SLACK, ContainerHistory
from podsize._advice.usage.periods import SizePeriod, periods_of
from podsize._model.objects.pod import ResourceSlot
from podsize._model.results.verification import JudgedResize, SignalChange, SignalName
from podsize._model.values.amounts import CPU, MEMORY

_OF_A_LIMIT = ("oom-kills", "throttling")
_OF_HARM = {*_OF_A_LIMIT, "restarts", "evictions", "pending"}


def resizes_of(
    histories: Sequence[ContainerHistory], hours_needed: int, *, is_autoscaled: bool = False
) -> list[JudgedResize]:
    """`histories` are those of one container, in all pods of its workload."""
    sizes = [change.size for history in histories for change in history.sizes]
    if all(size == sizes[0] for size in sizes) or not (periods := periods_of(histories)):
        return []
    old, resizes = periods[0], []
    for new in periods[1:]:
        if new.size == old.size:
            old = new
            continue
        resize = _judged(old, new, hours_needed * HOUR * SPAN_SLACK, is_autoscaled)
        # A size that was replaced within the hour is too brief to compare the next one with.
        if new.length < HOUR and new is not periods[-1] and resize.outcome != "hurt":
            continue
        in_force = dict(_in_force(resize, old, periods[-1], is_autoscaled))
        resizes.append(replace(resize, in_force=in_force))
        old = new
    return resizes


def _judged(old: SizePeriod, new: SizePeriod, needed: float, is_autoscaled: bool) -> JudgedResize:
    span, signals = _compared(old, new, is_autoscaled)
    seen = {signal.name for signal in signals}
    is_blind = (
        seen.isdisjoint(_OF_HARM - ({"throttling"} if CPU not in new.size.limits else set()))
        or (is_cut(old.size, new.size, ("limits", CPU)) and "throttling" not in seen)
        or (
            is_cut(old.size, new.size, ("limits", MEMORY))
            and seen.isdisjoint(("oom-kills", "restarts"))
        )
    )
    is_hurt, is_open = any(signal.blames for signal in signals), is_blind or new.length < needed
    return JudgedResize(
        at=new.start,
        before=old.size,
        after=new.size,
        span=span,
        outcome="hurt" if is_hurt else "too-early" if is_open else "fine",
        signals=signals,
        unseen=tuple(name for name in get_args(SignalName) if name not in seen),
        is_blind=is_blind,
        has_scaled_out=is_hurt and is_autoscaled and _has_scaled_out(old, new),
    )


def _has_scaled_out(old: SizePeriod, new: SizePeriod) -> bool:
    before = Stretch(old, old.start, old.end)
    return outgrew_load(before, Stretch(new, new.start, new.end), before)


def _compared(
    old: SizePeriod, new: SizePeriod, is_autoscaled: bool
) -> tuple[float, tuple[SignalChange, ...]]:
    """Compare the spans next to the resize, or else the first later one that shows harm."""
    span = min(old.length, new.length)
    before, whole = Stretch(old, old.end - span, old.end), Stretch(old, old.start, old.end)

    def signals_until(end: float, length: float) -> tuple[SignalChange, ...]:
        after = Stretch(new, end - length, end)
        return tuple(compare(before, after, whole, is_autoscaled=is_autoscaled))

    first = signals_until(end := min(new.start + span, new.end), span)
    while end < new.end and not any(signal.blames for signal in first):
        end = min(end + (length := max(span, HOUR)), new.end)
        later = signals_until(end, length)
        # Less than a day before is too little to tell that other harm is new.
        if any(s.blames for s in later if s.name in _OF_A_LIMIT or old.length >= DAY * SPAN_SLACK):
            return span, later
    return span, first


def _in_force(
    resize: JudgedResize, old: SizePeriod, last: SizePeriod, is_autoscaled: bool
) -> Iterator[tuple[ResourceSlot, int]]:
    """A value that was put only part of the way back is in force if the harm goes on."""
    for slot in resize.blamed:
        before, after, now = (room_of(s, slot) for s in (resize.before, resize.after, last.size))
        if (now <= after if after < before else now >= after) or (
            min(before, after) < now < max(before, after)
            and any(slot in signal.blames for signal in _compared(old, last, is_autoscaled)[1])
        ):
            yield slot, last.size.side(slot[0]).get(slot[1], 0)
