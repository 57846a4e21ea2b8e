"""Turns sampled counters and sizes into the events of a history, for any source."""

from collections.abc import Mapping

import numpy as np

from podsize._advice.rounding import as_amount
from podsize._advice.usage.history import Floats, Series, SizeSince, joined, percentile
from podsize._model.objects.pod import SIDES, Resources

SizeSeries = Mapping[tuple[str, str], Series]
"""The samples of each side and resource, such as `("limits", "memory")`."""


def rises_of(counter: Series, first: float = 0) -> Series:
    """Return where a counter rose, and by how much. `first` is its rise at the first sample.

    A counter falls when a pod is replaced under the same name, and has then counted up from 0.
    """
    if not len(counter):
        return counter
    steps = np.diff(counter.values, prepend=counter.values[0] - first)
    rises = np.where(steps < 0, counter.values, steps).round()
    return Series(counter.times[rises > 0], rises[rises > 0])


def sizes_of(samples: SizeSeries) -> tuple[SizeSince, ...]:
    """A value that has no sample at a moment when others have one was not set then."""
    times = np.unique(joined(samples.values()).times)
    if not len(times):
        return ()
    table = np.zeros((len(times), len(samples)))
    for column, series in enumerate(samples.values()):
        table[np.searchsorted(times, series.times), column] = series.values
    starts = [0, *(np.flatnonzero((table[1:] != table[:-1]).any(axis=1)) + 1).tolist()]
    changes: list[SizeSince] = []
    since = None
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        since = float(times[start]) if since is None else since
        # A value that was removed or lowered can show for one more sample than the others.
        if start and end == start + 1:
            continue
        sides: dict[str, dict[str, int]] = {side: {} for side in SIDES}
        for (side, resource), value in zip(samples, table[start].tolist(), strict=True):
            if value:
                sides[side][resource] = as_amount(value)
        if not changes or changes[-1].size != Resources(**sides):
            changes.append(SizeSince(since, Resources(**sides)))
        since = None
    return tuple(changes)


def throttled_when_busy(shares: Floats) -> float:
    """Return one figure for many shares of throttled periods. Quiet hours do not lower it."""
    return max(float(shares.mean()), percentile(shares, 95)) if len(shares) else 0
