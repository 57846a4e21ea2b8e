"""The geometry of a usage chart."""

from typing import NamedTuple

from podsize._model.results.recommendation import Recommendation, UsageChart

WIDTH, HEIGHT = 480, 120


class Drawing(NamedTuple):
    width: int
    height: int
    path: str
    """SVG path data. A gap in the usage is a gap in the line."""
    peak: int
    lines: dict[str, tuple[int, int]]
    """The amount and height of the `current` and `advised` requests."""
    split: int | None
    """The position at which the backtest's second half begins."""


def usage_chart(recommendation: Recommendation, resource: str) -> Drawing | None:
    chart = recommendation.chart
    points = chart.points.get(resource, ()) if chart else ()
    peak = max((point for point in points if point is not None), default=None)
    if chart is None or peak is None:
        return None
    sizes = {"current": recommendation.current, "advised": recommendation.recommended}
    requests = {name: size.requests.get(resource) for name, size in sizes.items() if size}
    top = max(peak, 1, *(amount or 0 for amount in requests.values()))

    def height(amount: int) -> int:
        return HEIGHT - 2 - amount * (HEIGHT - 10) // top

    steps = []
    for index, point in enumerate(points):
        if point is not None:
            left, right = (n * WIDTH // len(points) for n in (index, index + 1))
            joined = index and points[index - 1] is not None
            steps.append(f"{'V' if joined else f'M{left} '}{height(point)}H{right}")
    lines = {name: (amount, height(amount)) for name, amount in requests.items() if amount}
    return Drawing(
        WIDTH, HEIGHT, "".join(steps), peak, lines, _split(recommendation, chart, len(points))
    )


def _split(recommendation: Recommendation, chart: UsageChart, points: int) -> int | None:
    if not recommendation.backtest:
        return None
    return (recommendation.backtest.split - chart.start) * WIDTH // max(chart.step * points, 1)
