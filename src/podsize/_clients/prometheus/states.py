"""Sizes, restarts, kills, evictions and waiting, from kube-state-metrics' series."""

import math
from collections.abc import Collection, Iterable

import numpy as np
from msgspec.structs import replace

from podsize._advice.rounding import as_amount
from podsize._advice.usage.history import (
    HOUR,
    NO_SAMPLES,
    ContainerHistory,
    Floats,
    Kill,
    Restart,
    Series,
    Signal,
    SizeSince,
    joined,
    span,
)
from podsize._advice.usage.records import rises_of, sizes_of
from podsize._clients.prometheus.client import Labelled
from podsize._model.objects.pod import SIDES
from podsize._model.values.amounts import MEMORY

_KILLED = "OOMKilled"
PodAndContainer = tuple[str, str]
"""Pod and container. The container is empty for what is recorded of the whole pod."""


class _Records:
    """The series of one container or pod, by the query's `record` and by reason or resource."""

    def __init__(self, step: int) -> None:
        self.step = step
        self.series: dict[tuple[str, str], Series] = {}

    def get(self, record: str, detail: str = "") -> Series:
        return self.series.get((record, detail), NO_SAMPLES)

    def sizes(self) -> tuple[SizeSince, ...]:
        return sizes_of({key: each for key, each in self.series.items() if key[0] in SIDES})

    def kill_sightings(self) -> Series:
        """Return the moments at which an OOM kill is on record."""
        return joined([self.get("ends", _KILLED), self.get("ends")]).tidied()

    def among(self, moments: Floats, times: Floats) -> np.typing.NDArray[np.bool_]:
        """Match moments to within half a step, as a split query's parts may differ in steps."""
        early, late = (np.searchsorted(times, moments + side * self.step / 2) for side in (-1, 1))
        return late > early

    def restarts(self) -> tuple[Restart, ...]:
        counter, rises = self.get("counter"), self.get("rises")
        found = rises_of(counter, rises.values[0] if len(rises) else 0)
        reasons = np.full(len(found), "", object)
        ends = {why: each for (record, why), each in self.series.items() if record == "ends"}
        ends = {**ends, "": NO_SAMPLES, _KILLED: self.kill_sightings()}
        # The reason before a restart still shows in its step, so the one that stays is the cause.
        for stays in (False, True):
            for reason, series in ends.items():
                holds = self.among(found.times, series.times)
                if stays:
                    holds &= self.among(found.times + self.step, series.times)
                reasons[holds] = reason
        counts = found.values.astype(int).tolist()
        return tuple(map(Restart, found.times.tolist(), counts, reasons.tolist()))

    def kills(self, restarts: Iterable[Restart], start: float) -> tuple[Kill, ...]:
        """A kill stays on record. So it is dated by its restart, or else by its first sighting."""
        times = [
            each.time for each in restarts if each.reason == _KILLED for _ in range(each.times)
        ]
        kill_sightings = self.kill_sightings().times
        for onset in kill_sightings[np.diff(kill_sightings, prepend=-math.inf) > HOUR].tolist():
            is_counted = any(abs(time - onset) <= 2 * self.step for time in times)
            is_older = onset <= start + self.step and len(self.get("counter"))
            if not (is_counted or is_older):
                times.append(onset)
        limits = {time: self._limit_at(time) for time in set(times)}
        return tuple(Kill(time, limits[time]) for time in sorted(times))

    def _limit_at(self, time: float) -> int | None:
        """If the limit changed within a step of the kill, the lower one is to blame."""
        limits = self.get("limits", MEMORY) or self.get("memory_limit")
        if not len(limits):
            return None
        distances = np.abs(limits.times - time)
        if distances.min() > HOUR and len(self.get("requests", MEMORY)):
            return None
        return as_amount(limits.values[distances <= max(distances.min(), self.step)].min()) or None


class States:
    def __init__(self, found: Iterable[Labelled], step: int, start: float) -> None:
        """`start` is the first moment at which anything was measured."""
        self._records, self._start = _grouped(found, step), start
        self._nothing = _Records(step)

    def pods_with_events(self) -> set[str]:
        return {
            pod
            for (pod, _), records in self._records.items()
            if records.get("rises").values.any() or records.kill_sightings() or records.sizes()[1:]
        }

    def refine(self, found: Iterable[Labelled], step: int) -> None:
        self._records |= _grouped(found, step)

    def crashed_or_pending(self, measured_pods: Collection[str]) -> set[PodAndContainer]:
        """List the containers that matter even with no usage: they crashed, or never ran."""
        return {
            (pod, container)
            for (pod, container), records in self._records.items()
            if container
            and (
                (restarts := records.restarts())
                or records.kills(restarts, self._start)
                or (pod not in measured_pods and self._of(pod, "").get("pending").values.sum() > 5)
            )
        }

    def added_to(self, history: ContainerHistory) -> ContainerHistory:
        own, pod = self._of(history.pod, history.container), self._of(history.pod, "")
        restarts, rises = own.restarts(), own.get("rises")
        minutes, evicted = pod.get("pending"), pod.get("evicted")
        sizes, extent = own.sizes(), span([history])
        if sizes and extent and extent[0] < sizes[0].since <= extent[0] + own.step:
            sizes = (sizes[0]._replace(since=extent[0]), *sizes[1:])
        onsets = evicted.times[np.diff(evicted.values, prepend=0) > 0].tolist()
        seen: dict[Signal, object] = {
            # A container has no reason on record until it first ends.
            "oom-kills": any(record == "ends" for record, _ in own.series)
            or (rises and not rises.values.any()),
            "restarts": rises,
            "evictions": evicted,
            "pending": minutes,
        }
        return replace(
            history,
            kills=own.kills(restarts, self._start),
            restarts=restarts,
            sizes=sizes,
            evictions=tuple(min(time, extent[1]) for time in onsets if extent),
            pending=Series(minutes.times[waits := minutes.values > 0], minutes.values[waits] * 60),
            seen=history.seen | {signal for signal, record in seen.items() if record},
        )

    def _of(self, pod: str, container: str) -> _Records:
        return self._records.get((pod, container), self._nothing)


def _grouped(found: Iterable[Labelled], step: int) -> dict[PodAndContainer, _Records]:
    groups: dict[PodAndContainer, _Records] = {}
    for labels, series in found:
        if len(series) and (pod := labels.get("pod")) and (record := labels.get("record")):
            # Under `exported_` labels, a pod's own series names the exporter's container.
            container = "" if record in ("pending", "evicted") else labels.get("container", "")
            records = groups.setdefault((pod, container), _Records(step))
            key = record, labels.get("reason") or labels.get("resource", "")
            records.series[key] = joined([records.get(*key), series]).tidied()
    return groups
