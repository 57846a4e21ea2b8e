"""From the usage of one container, in all its pods, to a size.

docs/design/strategies.md explains the strategies, and docs/design/accuracy.md scores them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from podsize._advice.rounding import as_amount, rounded, rounded_text, tidy
from podsize._advice.strategies import vpa
from podsize._advice.usage.history import (
    DAY,
    HOUR,
    ContainerHistory,
    Series,
    percentile,
    percentiles,
    pooled,
)
from podsize._model.policy.recommend_rules import Risk
from podsize._model.results.recommendation import StrategyName
from podsize._model.values.amounts import CPU, GI, MEMORY, MI, ceil_div, human_amount

_CPU_HEADROOM = 5
_FLOORS = {CPU: 10, MEMORY: 16 * MI}
_KRR_FLOORS = {CPU: 10, MEMORY: 100 * MI}
_RECENT = 2 * HOUR
_ABOVE_RECURRING = 1.1


class _Margins(NamedTuple):
    percentile: float
    band: tuple[float, float]
    """The mean of the percentiles in this band shows a heavy tail that a single one hides."""
    peak_factor: float
    root_factor: float
    """This multiplies √peak in Gi, as small containers grow by a larger share than big ones."""
    request_factor: float
    """This multiplies the peak for a request whose limit holds the headroom."""
    burst: tuple[float, float, float]
    """`burstable` has one factor of the peak for the request, and two for the limit."""


_MARGINS: dict[Risk, _Margins] = {
    "low": _Margins(99, (98, 99.9), 1.3, 0.5, 1.15, (1.15, 2.5, 2)),
    "medium": _Margins(95, (90, 98), 1.15, 0.3, 1.05, (1.03, 2.2, 1.5)),
    "high": _Margins(90, (85, 93), 1.05, 0.1, 1, (1, 2, 1)),
}


class Headroom(NamedTuple):
    """The memory that a container should be able to grow to."""

    least: int
    """A limit of this much leaves enough room, and so stays."""
    size: int
    """A lower limit rises to this. So does the request, if no limit can hold the headroom."""
    basis: str


class Estimate(NamedTuple):
    request: int
    basis: str
    """How it came about, to follow "CPU" or "Memory" in a sentence."""
    limit: int = 0
    """This is set only if the strategy sizes the limit apart from the request."""
    headroom: Headroom | None = None
    """This is set only if the request leaves the headroom to the limit."""


def estimate(
    strategy: StrategyName,
    resource: str,
    histories: Sequence[ContainerHistory],
    risk: Risk,
    containers: int,
) -> Estimate:
    """`containers` is how many run in the pod. The histories hold samples of the resource."""
    series = [history.series[resource] for history in histories if len(history.series[resource])]
    if strategy == "vpa":
        return Estimate(vpa.target(resource, series, containers), "is the VPA's target: p90 + 15%")
    samples = pooled(histories, resource)
    if strategy == "krr":
        found = _krr_cpu(series) if resource == CPU else _krr_memory(samples)
        floor = _KRR_FLOORS[resource]
    else:
        margins = _MARGINS[risk]
        if resource == CPU:
            found = _cpu(samples, series, margins)
        elif strategy == "burstable":
            found = _burstable_memory(samples, margins)
        else:
            found = _memory(samples, margins, is_for_recurring_peak=risk == "high")
        floor = _FLOORS[resource]
    if found.request < floor:
        return found._replace(request=floor, basis=f"{found.basis}, raised to the floor")
    return found


def _cpu(samples: Series, pods: Sequence[Series], margins: _Margins) -> Estimate:
    # Among many idle replicas a busy leader would vanish from the pooled percentile.
    longest = max(map(len, pods))
    lasting = [pod for pod in pods if len(pod) >= longest / 2] if len(pods) > 1 else []
    level = max(percentile(s.values, margins.percentile) for s in (samples, *lasting))
    tail = float(percentiles(samples.values, np.linspace(*margins.band, 9)).mean())
    basis = f"covers a p{margins.percentile} of {human_amount(CPU, as_amount(level))}"
    level = max(level, tail)
    if (recent := _new_level(samples, margins)) > level * 1.25:
        level, basis = (
            recent,
            f"covers the {human_amount(CPU, as_amount(recent))} of its last hours",
        )
    return Estimate(tidy(CPU, as_amount(level) + _CPU_HEADROOM), basis)


def _new_level(samples: Series, margins: _Margins) -> float:
    """Return the level of its last hours if it hardly ever reached that before, or else 0.

    This is how a release shows in pods that keep their names, as those of a StatefulSet do.
    """
    start, end = samples.times.min(), samples.times.max()
    recent = samples.values[samples.times >= end - _RECENT]
    earlier = samples.values[samples.times < end - max(DAY, (end - start) / 10)]
    if len(recent) < 3 or not len(earlier):
        return 0
    lowest, level = percentiles(recent, [10, margins.percentile])
    return float(level) if lowest > percentile(earlier, 99) else 0


def _above(peak: int, factor: float, root_factor: float = 0) -> int:
    return tidy(MEMORY, math.ceil(max(peak * factor, peak + root_factor * math.sqrt(peak * GI))))


def _memory(samples: Series, margins: _Margins, *, is_for_recurring_peak: bool) -> Estimate:
    peak = as_amount(samples.values.max())
    size = max(_above(peak, margins.peak_factor, margins.root_factor), _FLOORS[MEMORY])
    least = math.ceil(peak * margins.peak_factor)
    headroom = Headroom(least, size, f"leaves room above a peak of {rounded_text(MEMORY, peak)}")
    request = _above(peak, margins.request_factor)
    basis = f"covers a peak of {rounded_text(MEMORY, peak)}"
    if is_for_recurring_peak:
        level = (peak + as_amount(percentile(samples.values, 99))) // 2
        if (recurring := _above(level, _ABOVE_RECURRING)) < request:
            request, basis = recurring, f"covers a recurring peak of {rounded_text(MEMORY, level)}"
    return Estimate(request, basis, headroom=headroom)


def _burstable_memory(samples: Series, margins: _Margins) -> Estimate:
    peak, (request, *limit) = as_amount(samples.values.max()), margins.burst
    basis = (
        f"covers a peak of {rounded_text(MEMORY, peak)}, and the room above that is in its limit"
    )
    return Estimate(_above(peak, request), basis, _above(max(peak, _FLOORS[MEMORY]), *limit))


def _krr_cpu(pods: Sequence[Series]) -> Estimate:
    level = max(percentile(pod.values, 95) for pod in pods)
    return Estimate(as_amount(level), "is the p95 of the busiest pod")


def _krr_memory(samples: Series) -> Estimate:
    peak = as_amount(samples.values.max())
    request = rounded(MEMORY, ceil_div(peak * 115, 100))
    return Estimate(request, f"is a peak of {rounded_text(MEMORY, peak)} + 15%")
