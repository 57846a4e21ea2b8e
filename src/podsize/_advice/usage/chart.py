"""A history thinned out for drawing, with every peak kept."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from podsize._advice.rounding import as_amount
from podsize._advice.usage.history import ContainerHistory, percentile, pooled, span
from podsize._advice.usage.periods import periods_of
from podsize._model.objects.pod import SIDES
from podsize._model.results.recommendation import UsageChart
from podsize._model.values.amounts import CPU, MEMORY

_MOST_POINTS = 120


def chart_of(histories: Sequence[ContainerHistory]) -> UsageChart | None:
    if not (extent := span(histories)):
        return None
    start, length = math.floor(extent[0]), math.ceil(extent[1]) - math.floor(extent[0])
    samples = {resource: pooled(histories, resource) for resource in (CPU, MEMORY)}
    # Slices narrower than the samples' spacing would show gaps that are not there.
    spacings = [np.diff(np.unique(series.times)) for series in samples.values()]
    spacing = max((math.ceil(percentile(each, 50)) for each in spacings if len(each)), default=1)
    step = max(length // _MOST_POINTS + 1, spacing)
    points = {}
    for resource, series in samples.items():
        peaks = np.full(length // step + 1, -1.0)
        np.maximum.at(peaks, ((series.times - start) // step).astype(int), series.values)
        points[resource] = tuple(None if peak < 0 else as_amount(peak) for peak in peaks.tolist())
    kills = tuple(sorted(int(kill.time) for history in histories for kill in history.kills))
    if not (periods := periods_of(histories)):
        return UsageChart(start, step, points, kills=kills)
    middles = start + step * (np.arange(length // step + 1) + 0.5)
    places = np.searchsorted([period.start for period in periods[1:]], middles).tolist()
    limits = {r: tuple(periods[at].size.limits.get(r) for at in places) for r in points}
    resizes = {
        r: tuple(
            int(new.start)
            for old, new in pairwise(periods)
            if any(old.size.side(side).get(r) != new.size.side(side).get(r) for side in SIDES)
        )
        for r in points
    }
    return UsageChart(start, step, points, limits, kills, resizes)
