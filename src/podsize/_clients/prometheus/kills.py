"""OOM kills, from the reason of a container's last end and the count of its restarts."""

import math

import numpy as np

from podsize._advice.strategies.estimates import as_amount
from podsize._advice.usage.history import HOUR, Floats, Kill, Series


def kills_of(signs: Series, restarts: Series, limits: Series, start: float) -> tuple[Kill, ...]:
    """All three have a point an hour. `start` is the first moment at which anything was measured.

    A container's last termination stays on record, so a kill is dated by the first sighting, and
    by each restart that leaves the record as it is.
    """
    onsets = signs.times[np.diff(signs.times, prepend=-math.inf) > HOUR]
    rises = restarts.times[restarts.values > 0]
    # A restart in the last hour of a record is the one that replaced it, unless the pod ended too.
    lasts = _among(rises + HOUR, signs.times) | ~_among(rises + HOUR, restarts.times)
    repeats = rises[_among(rises, signs.times) & lasts]
    is_older = (onsets <= start + HOUR) & _among(onsets, restarts.times) & ~_among(onsets, rises)
    kills = []
    for time in np.union1d(onsets[~is_older], repeats):
        nearest = np.abs(limits.times - time).argmin() if len(limits) else None
        limit = None if nearest is None else as_amount(limits.values[nearest])
        kills.append(Kill(float(time), limit))
    return tuple(kills)


def _among(moments: Floats, times: Floats) -> np.typing.NDArray[np.bool_]:
    """Match moments to within half a step, as the parts of a split query may differ in steps."""
    early, late = (np.searchsorted(times, moments + offset) for offset in (-HOUR / 2, HOUR / 2))
    return late > early
