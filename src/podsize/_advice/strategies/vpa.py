"""The target of the Vertical Pod Autoscaler's recommender, with its default settings."""

from collections.abc import Sequence

import numpy as np

from podsize._advice.usage.history import DAY, Series, joined
from podsize._model.values.amounts import CPU, MEMORY, MI, WHOLE, step_of

_BUCKETS = 176
_GROWTH = 1.05
_FIRST_BUCKET = {CPU: 0.01, MEMORY: 1e7}
_POD_MINIMUM = {CPU: 25, MEMORY: 250 * MI}
_HALF_LIFE = DAY


def target(resource: str, pods: Sequence[Series], containers: int) -> int:
    samples = joined(pods if resource == CPU else map(_daily_peaks, pods))
    starts = _FIRST_BUCKET[resource] * (_GROWTH ** np.arange(_BUCKETS) - 1) / (_GROWTH - 1)
    buckets = np.searchsorted(starts, samples.values, side="right") - 1
    weights = np.exp2((samples.times - samples.times.max()) / _HALF_LIFE)
    running = np.cumsum(np.bincount(buckets, weights))
    bucket = int(np.searchsorted(running, 0.9 * running[-1]))
    step = step_of(resource)
    edge = int(starts[min(bucket + 1, _BUCKETS - 1)] * (WHOLE // step))
    return max(edge + edge * 15 // 100, _POD_MINIMUM[resource] // step // containers) * step


def _daily_peaks(pod: Series) -> Series:
    days, first = np.unique((pod.times - pod.times[0]) // DAY, return_index=True)
    return Series(pod.times[0] + (days + 1) * DAY, np.maximum.reduceat(pod.values, first))
