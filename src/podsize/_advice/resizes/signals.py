"""What a container went through in some time, and which changed value can be the cause."""

import math
from collections.abc import Iterator
from functools import cached_property

from podsize._advice.usage.history import Signal, joined, pooled
from podsize._advice.usage.periods import SizePeriod
from podsize._advice.usage.records import throttled_when_busy
from podsize._model.objects.pod import Resources, ResourceSlot, Side
from podsize._model.results.verification import SignalChange, SignalName
from podsize._model.values.amounts import CPU, MEMORY, WHOLE

_STARTUP = 900
"""A pod's first quarter of an hour is left out, as every rollout throttles at the start."""
_FEW_RESTARTS = 2
_MORE_THROTTLED = 0.05
_LONG_WAIT = 600
_MORE_PODS, _MORE_RESERVED = 1.5, 1.1
_RESERVED: dict[str, SignalName] = {CPU: "reserved-cpu", MEMORY: "reserved-memory"}


class Stretch:
    """The pods of one size, from one moment to another."""

    def __init__(self, period: SizePeriod, start: float, end: float) -> None:
        self.period, self.size, self.start, self.end = period, period.size, start, end
        self.length = max(end - start, 1)
        # The pods of a period may have started before it, and their events count from then.
        after = -math.inf if start <= period.start else start
        until = math.inf if end >= period.end and end >= self._last_end() else end
        self._pods = [s for s in period.pods if s.end >= after and s.start <= until]
        self.histories = [pod.history.between(after, until) for pod in self._pods]

    def _last_end(self) -> float:
        return max(pod.end for pod in self.period.pods)

    def sees(self, signal: Signal) -> bool:
        if signal == "throttling" and CPU not in self.size.limits:
            return True
        return any(signal in pod.history.seen for pod in self.period.pods)

    @cached_property
    def counts(self) -> dict[str, int]:
        restarts = [each for history in self.histories for each in history.restarts]
        return {
            "oom-kills": sum(len(history.kills) for history in self.histories),
            "restarts": sum(each.times for each in restarts),
            "crashes": sum(each.times for each in restarts if each.reason != "OOMKilled"),
            "evictions": sum(len(history.evictions) for history in self.histories),
        }

    @cached_property
    def throttled(self) -> float:
        """The share of CPU periods in which it was throttled when busy."""
        shares = joined(
            history.throttled.between(pod.start + _STARTUP, math.inf)
            for pod, history in zip(self._pods, self.histories, strict=True)
        ).values
        return throttled_when_busy(shares) if CPU in self.size.limits else 0

    @cached_property
    def waits(self) -> list[float]:
        """The seconds for which each pod was Pending."""
        return [float(history.pending.values.sum()) for history in self.histories]

    @cached_property
    def _shares(self) -> list[tuple[Resources, float]]:
        """The size of each pod that ran, whichever it was, and its share of the time."""
        return [
            (each.size, seconds / self.length)
            for each in self.period.every
            if (seconds := min(each.end, self.end) - max(each.start, self.start)) > 0
            and any(each.history.series.values())
        ]

    @property
    def pods(self) -> float:
        return sum(share for _, share in self._shares)

    def reserved(self, resource: str) -> float:
        return sum(size.requests.get(resource, 0) * share for size, share in self._shares) / WHOLE

    def used(self, resource: str) -> float:
        """Return what all pods used together, on average."""
        values = pooled(self.histories, resource).values
        return self.pods * float(values.mean()) if len(values) else 0


def is_cut(before: Resources, after: Resources, slot: ResourceSlot) -> bool:
    """A missing limit counts as endless, and a missing request as 0."""
    return room_of(after, slot) < room_of(before, slot)


def room_of(size: Resources, slot: ResourceSlot) -> float:
    side, resource = slot
    return size.side(side).get(resource) or (math.inf if side == "limits" else 0)


def compare(
    old: Stretch, new: Stretch, whole: Stretch, *, is_autoscaled: bool
) -> Iterator[SignalChange]:
    """Yield each signal that both sides record.

    `old` and `new` are equally long. `whole` is all the time at the old size: what happened then
    is no news, even if it did not happen just before the resize.
    """

    def cut(side: Side, *resources: str) -> tuple[ResourceSlot, ...]:
        return tuple((side, r) for r in resources if is_cut(old.size, new.size, (side, r)))

    def has_risen(count: str, few: int = 0) -> bool:
        usual = math.ceil(whole.counts[count] * new.length / max(whole.length, new.length))
        return new.counts[count] > max(2 * max(old.counts[count], usual), few)

    def change(
        name: SignalName, values: tuple[float, float], is_worse: bool, *blames: ResourceSlot
    ) -> SignalChange:
        return SignalChange(name, *values, is_worse, blames if is_worse else ())

    def counts(name: str) -> tuple[int, int]:
        return old.counts[name], new.counts[name]

    def sees(signal: Signal) -> bool:
        return old.sees(signal) and new.sees(signal)

    memory = cut("limits", MEMORY)
    with_request = (*memory, *cut("requests", MEMORY))
    # With no record of the time before, a kill at the new limit is still proof enough.
    if sees("oom-kills") or new.counts["oom-kills"]:
        # With no limit it is the node that runs out, and it kills those most over their request.
        blames = with_request if memory or MEMORY not in new.size.limits else ()
        yield change("oom-kills", counts("oom-kills"), has_risen("oom-kills"), *blames)
    if sees("restarts"):
        limits = (*(with_request if memory else ()), *cut("limits", CPU))
        is_worse = has_risen("crashes", _FEW_RESTARTS)
        yield change("restarts", counts("restarts"), is_worse, *(limits or cut("requests", CPU)))
    if sees("throttling"):
        usual = max(old.throttled, whole.throttled)
        is_worse = new.throttled >= max(usual + _MORE_THROTTLED, 1.5 * usual)
        yield change("throttling", (old.throttled, new.throttled), is_worse, *cut("limits", CPU))
    if sees("evictions") or new.counts["evictions"]:
        is_worse = has_risen("evictions")
        yield change("evictions", counts("evictions"), is_worse, *cut("requests", MEMORY))
    if sees("pending"):
        is_worse = max(new.waits, default=0) > max(_LONG_WAIT, 2 * max(whole.waits, default=0))
        requests: list[ResourceSlot] = [("requests", CPU), ("requests", MEMORY)]
        raised = (slot for slot in requests if is_cut(new.size, old.size, slot))
        yield change("pending", (sum(old.waits), sum(new.waits)), is_worse, *raised)
    reserves_more = any(new.reserved(r) > _MORE_RESERVED * old.reserved(r) for r in _RESERVED)
    is_worse = is_autoscaled and reserves_more and outgrew_load(old, new, whole)
    blames = cut("requests", CPU) or cut("requests", MEMORY)
    yield change("replicas", (old.pods, new.pods), is_worse, *blames)
    if old.size.requests or new.size.requests:
        for resource, name in _RESERVED.items():
            yield SignalChange(name, old.reserved(resource), new.reserved(resource))


def outgrew_load(old: Stretch, new: Stretch, whole: Stretch) -> bool:
    """Whether the pods grew far more than the load."""
    load = max(new.used(CPU) / old.used(CPU), 1) if old.used(CPU) else 1
    return new.pods > _MORE_PODS * load * max(old.pods, whole.pods) > 0
