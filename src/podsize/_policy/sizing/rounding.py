"""The values near a derived amount that a person would write."""

from podsize._model.values.amounts import MI, WHOLE, is_bytes

_MEGABYTE = 10**6 * WHOLE


def is_round(resource: str, amount: int) -> bool:
    """Whether an amount reads well as it is, as 131m, 820Mi and 500M do."""
    return not is_bytes(resource) or amount % MI == 0 or amount % _MEGABYTE == 0


def multiples_around(amount: int, step: int, *, upward: bool) -> list[int]:
    """The nearest positive multiples of `step`, with the one in the wanted direction first."""
    nearest = {amount - amount % step, amount + -amount % step} - {0}
    return sorted(nearest, reverse=upward)
