"""What a percentile or a peak hides: a new release, a leak, one hot pod, a brief job."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from podsize._advice.rounding import as_amount, rounded
from podsize._advice.safety.limits import lower_nothing
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._advice.usage.history import (
    DAY,
    HOUR,
    ContainerHistory,
    Series,
    percentile,
    pooled,
)
from podsize._advice.usage.presence import running_at_end, runs_of, usual_pods
from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Code
from podsize._model.values.amounts import CPU, MEMORY, MI, human_amount
from podsize._model.wording import counted

Estimator = Callable[[Sequence[ContainerHistory]], int]

_WARM_UP = 600
_SLICES = 6
_LATELY = (6 * HOUR, DAY, 3 * DAY)
_LEAST_GROWTH = 32 * MI
_FEW_SAMPLES = 5
_LEAST_EXCESS = {CPU: 50, MEMORY: 64 * MI}


def cover_newest_pods(subject: Subject, need: ResourceNeed, cpu_of: Estimator) -> None:
    """A release of some hours ago is too small a part of the history to move its percentiles."""
    measured = [history for history in subject.histories if len(history.series[CPU])]
    if len(measured) < 2 or subject.is_job:
        return
    start = min(history.series[CPU].times[0] for history in measured)
    running = running_at_end(measured, CPU)
    young = [
        history.between(times[0] + _WARM_UP, times[-1])
        for history in running
        if start + HOUR < (times := history.series[CPU].times)[0] <= times[-1] - HOUR
    ]
    # Fewer are a canary, or what an autoscaler adds at a peak.
    if len(young) * 2 < len(running):
        return
    request = cpu_of(young)
    if request * 10 > need.requests[CPU] * 11:
        need.reasons.append(
            f"The pods that run now need {human_amount(CPU, request)} of CPU, and the whole "
            f"history only {human_amount(CPU, need.requests[CPU])}."
        )
        need.requests[CPU] = request


def name_hot_pod(
    subject: Subject, need: ResourceNeed, resource: str, request_of: Estimator
) -> None:
    measured = [history for history in subject.histories if len(history.series[resource])]
    if len(measured) < 3 or (pods := usual_pods(measured)) < 2:
        return

    def level(history: ContainerHistory) -> float:
        return percentile(history.series[resource].values, 95 if resource == CPU else 100)

    hot = max(measured, key=level)
    others = request_of([history for history in measured if history is not hot])
    excess = need.requests[resource] - others
    if excess < max(others, _LEAST_EXCESS[resource]):
        return
    cost = human_amount(resource, excess * (pods - 1))
    if subject.prices and (money := subject.prices.monthly({resource: excess * (pods - 1)})):
        cost += f", or {float(money):,.2f} {subject.prices.currency} a month,"
    need.remark(
        Usage.ONE_POD_SETS_SIZE,
        f"One pod of {pods}, {hot.pod}, sets the {NAMES[resource]} request: the others need "
        f"{human_amount(resource, others)}. That reserves {cost} more than they need.",
        "Spread its load, or run it as a workload of its own.",
    )


def allow_for_growth(subject: Subject, need: ResourceNeed) -> None:
    """Look for growing memory in each running pod since its last restart. If no pod runs, look at
    the last one that ran for a day.
    """
    running = [history.series[MEMORY] for history in running_at_end(subject.histories, MEMORY)]
    judged = [life for memory in running for life in list(_runs_between_restarts(memory))[-1:]]
    if not judged:
        lives = (
            life
            for history in subject.histories
            for life in _runs_between_restarts(history.series[MEMORY])
        )
        judged = sorted(lives, key=lambda life: life.times[-1])[-1:]
    judged += _new_highs(running, pooled(subject.histories, MEMORY))
    judged += () if subject.is_job else _young_and_growing(running)
    if growth := max(map(_daily_growth, judged), default=0):
        reason = f"Its memory keeps growing, by {human_amount(MEMORY, growth)} a day"
        fix = "Look for a leak, or wait until it levels off."
        _keep_memory(subject, need, reason, Usage.MEMORY_GROWING, fix)


def _runs_between_restarts(memory: Series) -> Iterator[Series]:
    """Yield each run of a day or more. A fall by half is taken for a restart."""
    cuts = np.flatnonzero(memory.values[1:] * 2 < memory.values[:-1]) + 1
    starts, ends = np.append(0, cuts), np.append(cuts, len(memory))
    enough = ends - starts >= 2 * _SLICES
    for start, end in zip(starts[enough], ends[enough], strict=True):
        if memory.times[end - 1] - memory.times[start] >= DAY:
            yield Series(memory.times[start:end], memory.values[start:end])


def _young_and_growing(running: Sequence[Series]) -> list[Series]:
    """Return the series of pods under a day old whose memory rose by half, whatever came before."""
    young = [
        life
        for memory in running
        if _LATELY[0] <= memory.times[-1] - memory.times[0] < DAY
        and len(life := memory.between(memory.times[0] + HOUR, memory.times[-1])) >= 2 * _SLICES
        and life.values[-1] >= 1.5 * life.values[0]
    ]
    return young if len(young) * 2 >= len(running) else []


def _new_highs(running: Sequence[Series], every: Series) -> Iterator[Series]:
    """Yield the last hours or days if they end above all earlier usage. A daily rise does not."""
    end = every.times.max()
    for length in _LATELY:
        earlier = every.values[every.times <= end - length]
        for lately in (memory.between(end - length, end) for memory in running if len(earlier)):
            if len(lately) >= 2 * _SLICES and lately.values[-1] > 1.1 * earlier.max():
                yield lately


def _daily_growth(life: Series) -> int:
    """Return 0 unless each sixth is above the one before, and the rise is not levelling off."""
    levels = np.array([percentile(part, 50) for part in np.array_split(life.values, _SLICES)])
    steps, rise = np.diff(levels), levels[-1] - levels[0]
    is_steady = (steps > 0).all() and steps[-1] * 3 >= steps.mean()
    if not is_steady or rise * 10 < levels[0] or as_amount(rise) < _LEAST_GROWTH:
        return 0
    days = (life.times[-1] - life.times[0]) / DAY
    return rounded(MEMORY, as_amount(steps.mean() * _SLICES / days))


def allow_for_brief_runs(subject: Subject, need: ResourceNeed) -> None:
    """Memory peaks between two samples are not seen, and a brief run has little else."""
    pods = [history.series[MEMORY].times for history in subject.histories]
    samples = max(map(len, pods))
    if subject.is_job:
        samples = int(
            np.median([len(run) for times in pods if len(times) for run in runs_of(times)])
        )
    if samples <= _FEW_SAMPLES:
        reason = f"A run is seen in only {counted(samples, 'sample')}"
        fix = "Its peak may fall between them: measure it in the program."
        _keep_memory(subject, need, reason, Usage.RUNS_TOO_BRIEF, fix)


def _keep_memory(subject: Subject, need: ResourceNeed, cause: str, code: Code, fix: str) -> None:
    need.remark(code, f"{cause}.", fix)
    lower_nothing(subject, need, MEMORY, "Its peak may be yet to come")
