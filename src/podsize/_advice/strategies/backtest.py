"""Sizing from the first half of a history, and scoring on the second."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from podsize._advice.rounding import as_amount
from podsize._advice.safety.limits import limit_for
from podsize._advice.safety.needs import need_of
from podsize._advice.safety.subject import Subject
from podsize._advice.usage.history import (
    DAY,
    ContainerHistory,
    Series,
    joined,
    percentile,
    pooled,
    span,
)
from podsize._model.results.recommendation import Backtest, Score, StrategyName, TotalScore
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, Amounts


def backtest(subject: Subject, strategy: StrategyName) -> Backtest | None:
    """Return None if the first half is too short to size from."""
    start, end = span(subject.histories) or (0, 0)
    middle = (start + end) / 2
    first = replace(
        subject,
        histories=[history.between(-math.inf, middle) for history in subject.histories],
        settings=replace(subject.settings, min_history_hours=0),
        until=0,
    )
    need = need_of(first, strategy)
    requests = need.requests
    second = [history.between(middle, math.inf) for history in subject.histories]
    cpu, memory = pooled(second, CPU), _memory_demand(second)
    needed = {}
    if CPU in requests and len(cpu):
        needed[CPU] = as_amount(percentile(cpu.values, 95))
    if MEMORY in requests and len(memory):
        needed[MEMORY] = math.ceil(memory.values.max()) * WHOLE
    if not needed:
        return None
    days = np.ceil((np.minimum(memory.times, end) - middle) / DAY)

    def days_above(amount: int) -> int:
        return len(np.unique(days[memory.values * WHOLE > amount]))

    def score(sizes: Amounts) -> Score:
        scored = {resource: sizes[resource] for resource in needed if resource in sizes}
        above = _share_above(cpu, scored[CPU] / WHOLE) if CPU in scored else None
        return Score(scored, above, days_above(scored[MEMORY]) if MEMORY in scored else None)

    current = score(subject.current.requests) if subject.current else None
    mean = float(cpu.values.mean()) if len(cpu) else 0.0
    limit = limit_for(first, need, MEMORY, requests[MEMORY]) if MEMORY in needed else 0
    killed = days_above(limit) if limit else None
    return Backtest(
        len(np.unique(days)), needed, mean, current, score(requests), int(middle), killed
    )


def _memory_demand(histories: Sequence[ContainerHistory]) -> Series:
    """A container that was killed wanted more than its limit, whatever the samples show."""
    kills = [
        (k.time, k.limit / WHOLE + 1) for history in histories for k in history.kills if k.limit
    ]
    return joined([pooled(histories, MEMORY), Series(*np.array(kills).reshape(-1, 2).T)])


def _share_above(cpu: Series, request: float) -> float:
    return _ratio(float(np.maximum(cpu.values - request, 0).sum()), float(cpu.values.sum())) or 0.0


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def total_score(entries: Iterable[tuple[Backtest, Score | None, int]]) -> TotalScore | None:
    """Add scores up. Each entry is a container's backtest, its score and its number of pods."""
    scored = [(test, s, max(pods, 1)) for test, s, pods in entries if s and s.requests]
    if not scored:
        return None

    def reserved(resource: str) -> float | None:
        rows = [(t, s, pods) for t, s, pods in scored if resource in s.requests]
        return _ratio(
            sum(s.requests[resource] * pods for _, s, pods in rows),
            sum(t.needed[resource] * pods for t, _, pods in rows),
        )

    cpu = [(s.cpu_above, t.mean_cpu * pods) for t, s, pods in scored if s.cpu_above is not None]
    memory = [
        (s.overrun_days, t.needed[MEMORY] * pods)
        for t, s, pods in scored
        if s.overrun_days is not None
    ]
    return TotalScore(
        containers=len(scored),
        cpu_reserved=reserved(CPU),
        cpu_above=_ratio(sum(share * size for share, size in cpu), sum(size for _, size in cpu)),
        cpu_above_by_count=_ratio(sum(share for share, _ in cpu), len(cpu)),
        memory_reserved=reserved(MEMORY),
        overrun_by_count=_ratio(sum(days > 0 for days, _ in memory), len(memory)),
        overrun_by_size=_ratio(
            sum(size for days, size in memory if days), sum(size for _, size in memory)
        ),
        overrun_days=sum(days for days, _ in memory),
    )
