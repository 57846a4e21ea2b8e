"""New requests and a new utilization target that leave an autoscaler's threshold where it is."""

from collections.abc import Sequence

from podsize._model.values.amounts import ceil_div


def highest_target(percent: int, most: int) -> int:
    """Cap an HPA's target. Near 100%, pods would exceed their requests while new ones start."""
    return max(percent, most)


def balance(
    current: Sequence[int], wanted: Sequence[int], percent: int, unit: int, most: int
) -> tuple[list[int], int]:
    """Take the measured containers' requests. Return requests no lower than wanted, and a target.

    Targets are whole percentages, so the requests take up what the target cannot. Balancing the
    result again, for the same wanted requests, returns it unchanged.
    """
    total, needed = sum(current), sum(wanted)
    threshold, ceiling = total * percent, highest_target(percent, most)
    spare = [max(have - want, 0) for have, want in zip(current, wanted, strict=True)]
    is_enough = sum(spare) == total - needed
    saves_under_a_point = (total - unit) * percent < needed * (percent + 1)
    if is_enough and (percent == ceiling or saves_under_a_point):
        return list(current), percent
    target = min(max(threshold // needed, 1), ceiling)
    needs_no_padding = threshold < (needed + unit) * target
    if target < ceiling and needs_no_padding:
        return list(wanted), nearest_target(total, percent, needed, most)
    units = ceil_div(max(ceil_div(threshold, target) - needed, 0), unit)
    moving = [want if want != have else 0 for have, want in zip(current, wanted, strict=True)]
    extras = _shared(units, spare if units * unit <= sum(spare) else moving)
    return [want + extra * unit for want, extra in zip(wanted, extras, strict=True)], target


def nearest_target(total: int, percent: int, new_total: int, most: int) -> int:
    nearest = (2 * total * percent + new_total) // (2 * new_total)
    return min(max(nearest, 1), highest_target(percent, most))


def _shared(units: int, weights: Sequence[int]) -> list[int]:
    shares = [units * weight // (sum(weights) or 1) for weight in weights]
    shares[weights.index(max(weights))] += units - sum(shares)
    return shares
