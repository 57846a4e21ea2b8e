"""What advice saves: in requests over the hours that pods ran, and in money."""

from collections.abc import Iterable, Sequence

from podsize._advice.rounding import unit_of
from podsize._advice.usage.history import ContainerHistory
from podsize._advice.usage.presence import mean_pods, presence_of
from podsize._model.policy.spec import Prices
from podsize._model.results.recommendation import Savings
from podsize._model.values.amounts import CPU, MEMORY, Amounts

RequestChange = tuple[Amounts, Amounts, float]
"""Requests now and as advised, and the pods that have them on average."""


def pods_on_average(
    histories: Sequence[ContainerHistory],
    window: tuple[float, float],
    declared: int,
    *,
    is_job: bool,
) -> float:
    presence = presence_of(histories, is_job=is_job)
    if not presence:
        return 0 if is_job else declared
    mean = mean_pods(presence, window, is_job=is_job)
    # Usage that never shows as many pods as are declared holds only some of them.
    return declared if presence.most < declared and not is_job else round(mean, 4)


def savings_of(changes: Iterable[RequestChange], prices: Prices | None) -> Savings:
    old: dict[str, int] = dict.fromkeys((CPU, MEMORY), 0)
    new = dict(old)
    for current, recommended, pods in changes:
        for resource in old:
            before, after = current.get(resource, 0), recommended.get(resource, 0)
            total = _times(resource, before, pods)
            old[resource] += total
            new[resource] += total - _times(resource, before - after, pods)
    if prices is None:
        return Savings(old, new, None, None)
    return Savings(old, new, prices.monthly(old) - prices.monthly(new), prices.currency)


def _times(resource: str, amount: int, pods: float) -> int:
    if pods == int(pods):
        return amount * int(pods)
    return round(amount * pods / unit_of(resource)) * unit_of(resource)
