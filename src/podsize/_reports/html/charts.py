"""The geometry of a usage chart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from podsize._model.results.recommendation import Recommendation, UsageChart
from podsize._model.values.amounts import MEMORY

WIDTH, HEIGHT = 480, 120
_FAR_ABOVE = 4
"""A limit of this many times all else is drawn at the top, or it would flatten the usage."""


class Drawing(NamedTuple):
    width: int
    height: int
    path: str
    """SVG path data. A gap in the usage is a gap in the line."""
    peak: int
    lines: dict[str, tuple[int, int]]
    """The amount and height of the `current` and `advised` requests."""
    limit_path: str
    """The limit as it ran, or else today's."""
    limit: int | None
    """The last limit of that path."""
    is_limit_cut_off: bool
    kills: list[int]
    """The horizontal positions of OOM kills."""
    resizes: list[int]
    split: int | None
    """Where the backtest's second half starts."""


def usage_chart(
    recommendation: Recommendation, chart: UsageChart | None, resource: str
) -> Drawing | None:
    current = recommendation.current
    points = chart.points.get(resource, ()) if chart else ()
    peak = max((point for point in points if point is not None), default=None)
    if chart is None or peak is None:
        return None
    sizes = {"current": current, "advised": recommendation.recommended}
    requests = {name: size.requests.get(resource) for name, size in sizes.items() if size}
    limits = chart.limits.get(resource, ())
    if not any(limits):
        limits = (current.limits.get(resource) if current else None,) * len(points)
    top = max(peak, 1, *(amount or 0 for amount in requests.values()))
    top = max([top, *(limit for limit in limits if limit and limit <= _FAR_ABOVE * top)])

    def height(amount: int) -> int:
        return max(HEIGHT - 2 - amount * (HEIGHT - 14) // top, 2)

    def position(time: int) -> int:
        return min(max((time - chart.start) * WIDTH // (chart.step * len(points)), 0), WIDTH)

    backtest = recommendation.backtest
    return Drawing(
        WIDTH,
        HEIGHT,
        _path(points, height),
        peak,
        {name: (amount, height(amount)) for name, amount in requests.items() if amount},
        _path(limits, height),
        next(filter(None, reversed(limits)), None),
        any(limit and limit > top for limit in limits),
        sorted(set(map(position, chart.kills))) if resource == MEMORY else [],
        sorted(set(map(position, chart.resizes.get(resource, ())))),
        position(backtest.split) if backtest else None,
    )


def _path(points: Sequence[int | None], height: Callable[[int], int]) -> str:
    steps: list[str] = []
    for index, point in enumerate(points):
        if point is not None:
            left, right = (n * WIDTH // len(points) for n in (index, index + 1))
            if index and points[index - 1] == point:
                steps.pop()
            else:
                joined = index and points[index - 1] is not None
                steps.append(f"{'V' if joined else f'M{left} '}{height(point)}")
            steps.append(f"H{right}")
    return "".join(steps)
