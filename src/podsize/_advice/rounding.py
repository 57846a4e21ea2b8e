"""Turning measurements into amounts, and rounding amounts as advice gives them."""

import math

from podsize._model.values.amounts import CPU, MEMORY, MI, WHOLE, ceil_div, human_amount

_TIDY_STEPS = {
    CPU: (1000, 500, 250, 100, 50, 25, 10, 5),
    MEMORY: tuple(MI << shift for shift in range(10, 0, -1)),
}


def unit_of(resource: str) -> int:
    """Advice is rounded up to a whole millicore or Mi."""
    return 1 if resource == CPU else MI


def as_amount(value: float) -> int:
    """Round cores or bytes up to thousandths, but not for the noise in a float's last digits."""
    return math.ceil(round(value * WHOLE, 3))


def rounded(resource: str, amount: float) -> int:
    return ceil_div(math.ceil(amount), unit_of(resource)) * unit_of(resource)


def tidy(resource: str, amount: int) -> int:
    """Round up to the roundest value within 2%, or else to a whole millicore or Mi."""
    values = (ceil_div(amount, step) * step for step in _TIDY_STEPS[resource])
    return next((n for n in values if n * 100 <= amount * 102), rounded(resource, amount))


def rounded_text(resource: str, amount: float) -> str:
    """Spell a measured amount for a message, in whole millicores or Mi."""
    return human_amount(resource, rounded(resource, amount))
