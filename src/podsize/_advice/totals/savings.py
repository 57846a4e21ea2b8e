"""What advice saves: in requests over the hours that pods ran, and in money."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from podsize._advice.rounding import unit_of
from podsize._advice.usage.history import ContainerHistory
from podsize._advice.usage.presence import mean_pods, presence_of
from podsize._model.policy.spec import Prices
from podsize._model.results.recommendation import Recommendation, Savings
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


def summed(parts: Sequence[Savings]) -> Savings | None:
    def total(amounts: Sequence[Amounts]) -> Amounts:
        return {
            resource: sum(each.get(resource, 0) for each in amounts) for resource in (CPU, MEMORY)
        }

    if not parts:
        return None
    costs = [part.monthly for part in parts if part.monthly is not None]
    counts = zip(*(part.nodes for part in parts if part.nodes), strict=True)
    nodes = [None if None in side else sum(side) for side in counts]
    priced = [part.node_cost for part in parts if part.node_cost]
    is_priced = priced and len(priced) == sum(bool(part.nodes) for part in parts)
    spent = [sum(side, Fraction(0)) for side in zip(*priced, strict=True)]
    return Savings(
        total([part.current for part in parts]),
        total([part.recommended for part in parts]),
        sum(costs, Fraction(0)) if costs else None,
        next((part.currency for part in parts if part.currency), None),
        (nodes[0], nodes[1]) if nodes else None,
        (spent[0], spent[1]) if is_priced else None,
    )


def saved_by_review(recommendations: Iterable[Recommendation]) -> Savings | None:
    return summed([e.saving for e in recommendations if e.saving and e.change == "review"])
