"""Usage as it was measured: CPU in cores, memory in bytes, times in Unix seconds."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from podsize._model.objects.pod import Resources

Floats = NDArray[np.float64]

HOUR = 3600
DAY = 24 * HOUR
SPAN_SLACK = 0.98
"""A day of samples spans a day less one step, so this share of a span counts as all of it."""

Signal = Literal["oom-kills", "restarts", "throttling", "evictions", "pending"]


class Series(Struct, frozen=True, eq=False):
    """A series holds only real samples. A gap has no sample, and never counts as zero."""

    times: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.times)

    def between(self, after: float, until: float) -> "Series":
        inside = (self.times > after) & (self.times <= until)
        return self if inside.all() else Series(self.times[inside], self.values[inside])

    def tidied(self) -> "Series":
        """Sort by time and drop NaN. Where samples share a moment, keep the highest."""
        real = np.isfinite(self.values)
        times, values = self.times[real], self.values[real]
        if (np.diff(times) > 0).all():
            return Series(times, values)
        order = np.lexsort((-values, times))
        moments, first = np.unique(times[order], return_index=True)
        return Series(moments, values[order][first])


NO_SAMPLES = Series(np.empty(0), np.empty(0))


def joined(parts: Iterable[Series]) -> Series:
    every = [NO_SAMPLES, *parts]
    return Series(
        np.concatenate([part.times for part in every]),
        np.concatenate([part.values for part in every]),
    )


def percentiles(values: Floats, percents: Floats | Sequence[float]) -> Floats:
    """This gives what `np.percentile` does, which takes ten times as long on one pod's samples."""
    ranks = np.multiply(percents, (len(values) - 1) / 100)
    return np.interp(ranks, np.arange(len(values)), np.sort(values))


def percentile(values: Floats, percent: float) -> float:
    return float(percentiles(values, [percent])[0])


class MeasuredOwner(NamedTuple):
    kind: str
    """Empty if the source gives only the name."""
    name: str


class Kill(NamedTuple):
    time: float
    limit: int | None
    """The memory limit at that time, as an amount, if the source knows it."""


class Restart(NamedTuple):
    time: float
    times: int
    """How often it restarted since the sample before."""
    reason: str
    """Kubernetes' word for the last end, such as `Error` or `OOMKilled`. Empty if not known."""


class SizeSince(NamedTuple):
    since: float
    size: Resources


class ContainerHistory(Struct, frozen=True):
    """What was measured of one container in one pod. A pod that never ran has no usage."""

    namespace: str
    pod: str
    container: str
    series: Mapping[str, Series]
    """The series of `cpu` and `memory`."""
    owners: tuple[MeasuredOwner, ...] = ()
    """The pod's owner, then that one's. Empty if not known."""
    throttled: Series = NO_SAMPLES
    """The share of scheduling periods in which it hit its CPU limit, since the sample before."""
    kills: tuple[Kill, ...] = ()
    restarts: tuple[Restart, ...] = ()
    """The restarts of any cause, so also those after kills."""
    sizes: tuple[SizeSince, ...] = ()
    """Its first requests and limits, and each change. Empty if they are not recorded."""
    evictions: tuple[float, ...] = ()
    """The moments at which the kubelet evicted its pod."""
    pending: Series = NO_SAMPLES
    """The seconds that its pod was Pending since the sample before, where there were any."""
    seen: frozenset[Signal] = frozenset()
    """The signals that the source records. For any other, an empty record proves nothing."""

    @property
    def shows_kills(self) -> bool:
        return "oom-kills" in self.seen

    @property
    def size(self) -> Resources | None:
        """The size that it last ran with."""
        return self.sizes[-1].size if self.sizes else None

    def size_at(self, time: float) -> Resources | None:
        """The first size on record also stands for the time before the record."""
        earlier = [change for change in self.sizes if change.since <= time] or self.sizes[:1]
        return earlier[-1].size if earlier else None

    def between(self, after: float, until: float) -> "ContainerHistory":
        in_force = [change for change in self.sizes if change.since <= after][-1:]
        return replace(
            self,
            series={r: series.between(after, until) for r, series in self.series.items()},
            throttled=self.throttled.between(after, until),
            kills=tuple(kill for kill in self.kills if after < kill.time <= until),
            restarts=tuple(each for each in self.restarts if after < each.time <= until),
            sizes=(*in_force, *(each for each in self.sizes if after < each.since <= until)),
            evictions=tuple(time for time in self.evictions if after < time <= until),
            pending=self.pending.between(after, until),
        )


def pooled(histories: Iterable[ContainerHistory], resource: str) -> Series:
    """Return the samples of all pods, in no order."""
    return joined(history.series[resource] for history in histories)


def span(histories: Sequence[ContainerHistory]) -> tuple[float, float] | None:
    """Return the first and the last moment with a sample."""
    times = [s.times for history in histories for s in history.series.values() if len(s)]
    return (float(min(t[0] for t in times)), float(max(t[-1] for t in times))) if times else None


def date_of(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}"
