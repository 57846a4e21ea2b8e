"""When pods ran, and how many at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from podsize._advice.usage.history import (
    HOUR,
    ContainerHistory,
    Floats,
    percentile,
    span,
)
from podsize._model.objects.pod import Resources

_USUAL_STEP = 300


class Presence(NamedTuple):
    pod_seconds: float
    start: float
    most: int
    """The most pods that ran at once."""
    step: float
    """The time that one sample stands for."""


def _step(pods: Sequence[Floats], longest: float = np.inf) -> float:
    """Return the usual time between samples, or five minutes if no two are close together."""
    spacings = np.concatenate([np.diff(times) for times in pods])
    spacings = spacings[spacings <= longest]
    return percentile(spacings, 50) if len(spacings) else _USUAL_STEP


def runs_of(times: Floats) -> list[Floats]:
    """Split a job's samples where it paused."""
    return np.split(times, np.flatnonzero(np.diff(times) > 3 * _step([times], HOUR)) + 1)


def presence_of(histories: Sequence[ContainerHistory], *, is_job: bool) -> Presence | None:
    """Each pod counts once, by the container and the resource that were measured most."""
    by_pod: dict[str, Floats] = {}
    for history in histories:
        for series in history.series.values():
            if len(series) > len(by_pod.get(history.pod, ())):
                by_pod[history.pod] = series.times
    if not (pods := list(by_pod.values())):
        return None
    step = _step(pods, HOUR if is_job else np.inf)
    gaps = np.concatenate([np.diff(times) for times in pods])
    seconds = float(np.where(gaps > 3 * step, step, gaps).sum()) + step * len(pods)
    starts, ends = (np.sort([times[at] for times in pods]) for at in (0, -1))
    at_once = np.arange(1, len(pods) + 1) - np.searchsorted(ends, starts)
    return Presence(seconds, float(starts[0]), int(at_once.max()), step)


def mean_pods(presence: Presence, window: tuple[float, float], *, is_job: bool) -> float:
    """A service is counted from when it first ran, and a job over the whole window."""
    start = window[0] if is_job else presence.start
    return presence.pod_seconds / (window[1] - start + presence.step)


def usual_pods(histories: Sequence[ContainerHistory]) -> int:
    """Return the average number of pods, over the time in which any ran."""
    spans = sorted(filter(None, (span([history]) for history in histories)))
    if not spans:
        return 1
    starts, ends = np.array(spans).T
    reached = np.maximum.accumulate(ends)
    covered = reached[-1] - starts[0] - np.maximum(starts[1:] - reached[:-1], 0).sum()
    return round(float((ends - starts).sum() / covered)) if covered else len(spans)


def running_at_end(histories: Sequence[ContainerHistory], resource: str) -> list[ContainerHistory]:
    measured = [history for history in histories if len(history.series[resource])]
    pods = [history.series[resource].times for history in measured]
    if len(pods) < 2:
        return measured
    recent = max(times[-1] for times in pods) - 2 * _step(pods)
    return [history for history, times in zip(measured, pods, strict=True) if times[-1] >= recent]


def latest_size(histories: Sequence[ContainerHistory]) -> Resources | None:
    """Return the size of the pod that ran last. Of several, the newest counts."""

    def recency(history: ContainerHistory) -> tuple[float, float]:
        start, end = span([history]) or (0, 0)
        return end, start

    return max(histories, key=recency).size if histories else None
