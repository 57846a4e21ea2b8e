"""From the usage of one container, in all its pods, to a request. docs/recommend.md scores them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from podsize._advice.strategies import vpa
from podsize._advice.usage.history import MI, ContainerHistory, Series, pooled
from podsize._model.policy.recommend_rules import Risk
from podsize._model.results.recommendation import StrategyName
from podsize._model.values.amounts import CPU, GI, MEMORY, WHOLE, ceil_div, human_amount

_CPU_HEADROOM = 5
_FLOORS = {CPU: 10, MEMORY: 16 * MI}
_KRR_FLOORS = {CPU: 10, MEMORY: 100 * MI}


class _Margins(NamedTuple):
    percentile: float
    band: tuple[float, float]
    """The mean of the percentiles in this band shows a heavy tail that a single one hides."""
    peak_factor: float
    root_factor: float
    """Of √peak in Gi, as small containers grow by a larger share than big ones."""


_MARGINS: dict[Risk, _Margins] = {
    "low": _Margins(99, (98, 99.9), 1.3, 0.5),
    "medium": _Margins(95, (90, 98), 1.15, 0.3),
    "high": _Margins(90, (85, 93), 1.05, 0.1),
}


class Estimate(NamedTuple):
    request: int
    basis: str
    """How it came about, to follow "CPU" or "Memory" in a sentence."""


def unit_of(resource: str) -> int:
    """What advice is rounded up to."""
    return 1 if resource == CPU else MI


def as_amount(value: float) -> int:
    """Round cores or bytes up to thousandths, but not for the noise in a float's last digits."""
    return math.ceil(round(value * WHOLE, 3))


def rounded(resource: str, amount: float) -> int:
    return ceil_div(math.ceil(amount), unit_of(resource)) * unit_of(resource)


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
        found = _cpu(samples, series, margins) if resource == CPU else _memory(samples, margins)
        floor = _FLOORS[resource]
    if found.request < floor:
        return Estimate(floor, f"{found.basis}, raised to the floor")
    return found


def _cpu(samples: Series, pods: Sequence[Series], margins: _Margins) -> Estimate:
    # Among many idle replicas a busy leader would vanish from the pooled percentile.
    longest = max(map(len, pods))
    lasting = [pod for pod in pods if len(pod) >= longest / 2] if len(pods) > 1 else []
    level = max(float(np.percentile(s.values, margins.percentile)) for s in (samples, *lasting))
    tail = float(np.percentile(samples.values, np.linspace(*margins.band, 9)).mean())
    basis = f"covers a p{margins.percentile} of {human_amount(CPU, as_amount(level))}"
    return Estimate(as_amount(max(level, tail)) + _CPU_HEADROOM, basis)


def _memory(samples: Series, margins: _Margins) -> Estimate:
    peak = as_amount(samples.values.max())
    size = max(peak * margins.peak_factor, peak + margins.root_factor * math.sqrt(peak * GI))
    return Estimate(rounded(MEMORY, size), f"leaves room above a peak of {_peak_text(peak)}")


def _krr_cpu(pods: Sequence[Series]) -> Estimate:
    level = max(float(np.percentile(pod.values, 95)) for pod in pods)
    return Estimate(as_amount(level), "is the p95 of the busiest pod")


def _krr_memory(samples: Series) -> Estimate:
    peak = as_amount(samples.values.max())
    request = rounded(MEMORY, ceil_div(peak * 115, 100))
    return Estimate(request, f"is a peak of {_peak_text(peak)} + 15%")


def _peak_text(peak: int) -> str:
    return human_amount(MEMORY, rounded(MEMORY, peak))
