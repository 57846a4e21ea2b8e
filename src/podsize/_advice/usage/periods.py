"""The sizes that one container of a workload had, one after another.

Prometheus records sizes for each pod, and during a rollout two sizes run at once. The workload's
size is the one that appeared last among those that still run. An event counts for the size that
its own pod had, so an old pod that is killed during a rollout says nothing of the new size.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from podsize._advice.usage.history import HOUR, ContainerHistory, span
from podsize._model.objects.pod import Resources

_SAME_MOMENT = 600
"""Samples of one moment may lie this many seconds apart."""


class PodPeriod(NamedTuple):
    """The time in which one pod had one size."""

    start: float
    end: float
    size: Resources
    history: ContainerHistory
    """Only what happened in this time."""


class SizePeriod(Struct):
    size: Resources
    start: float
    end: float
    pods: list[PodPeriod]
    every: Sequence[PodPeriod]
    """The periods of all pods, as pods of another size may run beside these."""

    @property
    def length(self) -> float:
        return self.end - self.start


def periods_of(histories: Sequence[ContainerHistory]) -> list[SizePeriod]:
    """Return the periods in their order. Each one ends where the next starts."""
    runs = _runs(sorted((s for h in histories for s in _pod_periods(h)), key=lambda s: s[:2]))
    periods: list[SizePeriod] = []
    for moment in sorted({time for run in runs for time in (run.start, run.end)}):
        # Old pods that outlive the new ones by an hour mean that a rollout was taken back.
        running = [r for r in runs if r.start == moment or r.start < moment < r.end - HOUR]
        if periods and (own := [r for r in runs if r.pods is periods[-1].pods]):
            running += (run for run in own if moment < run.end)
        newest = max(running, key=lambda run: (run.start, run.end), default=None)
        if newest is None or (periods and periods[-1].size == newest.size):
            continue
        if periods and moment <= periods[0].start + _SAME_MOMENT and newest.start == moment:
            moment = periods.pop().start
        elif periods:
            periods[-1].end = moment
        periods.append(SizePeriod(newest.size, moment, newest.end, newest.pods, newest.every))
    return periods


def _runs(pods: Sequence[PodPeriod]) -> list[SizePeriod]:
    """Join the periods of one size that overlap, or have only a pause between them."""
    runs: list[SizePeriod] = []
    for pod in pods:
        run = next((each for each in reversed(runs) if each.size == pod.size), None)
        if run and (run is runs[-1] or pod.start < run.end):
            run.end = max(run.end, pod.end)
            run.pods.append(pod)
        else:
            runs.append(SizePeriod(pod.size, pod.start, pod.end, [pod], pods))
    return runs


def _pod_periods(history: ContainerHistory) -> Iterator[PodPeriod]:
    moments = [*(span([history]) or ()), *(kill.time for kill in history.kills)]
    moments += (restart.time for restart in history.restarts)
    waits = history.pending
    if waits.values.sum() > _SAME_MOMENT or (waits and not moments):
        moments.append(float(waits.times[0] - waits.values[0]))
        moments += [] if span([history]) else [float(waits.times[-1])]
    if not moments:
        return
    first, last = min(moments), max(moments)
    changes = [each for each in history.sizes[1:] if first < each.since <= last]
    if not (size := history.size_at(first)):
        return
    starts = [first, *(each.since for each in changes)]
    # A sample tells of the time before it, so an event in the step of a change follows the change.
    cuts = [-math.inf, *(start - 1 for start in starts[1:]), math.inf]
    for at, each in enumerate([size, *(change.size for change in changes)]):
        yield PodPeriod(
            starts[at], [*starts, last][at + 1], each, history.between(*cuts[at : at + 2])
        )
