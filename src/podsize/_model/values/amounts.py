"""Resource lists as integers. An amount is in thousandths of a core, byte or device."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from podsize._model.values.quantity import Quantity, spell, to_milli

Amounts = Mapping[str, int]

CPU = "cpu"
MEMORY = "memory"
STORAGE = "ephemeral-storage"
HUGEPAGES = "hugepages-"
WHOLE = 1000
MI = 2**20 * WHOLE
GI = 2**30 * WHOLE
MOST_USAGE = {CPU: 10_000, MEMORY: 2**50}
"""The cores and bytes beyond which a measurement is taken for a fault."""

_BYTE_UNITS = [(f"{letter}i", WHOLE << 10 * n) for n, letter in enumerate("KMGTPE", 1)][::-1]


def is_bytes(resource: str) -> bool:
    return resource in (MEMORY, STORAGE) or resource.startswith(HUGEPAGES)


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def larger(first: Amounts, second: Amounts) -> dict[str, int]:
    """The larger amount of each resource."""
    return {r: max(first.get(r, 0), second.get(r, 0)) for r in (*first, *second)}


def step_of(resource: str) -> int:
    """The smallest amount worth writing: a millicore, else one byte or device."""
    return 1 if resource == CPU else WHOLE


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


@lru_cache(maxsize=16384, typed=True)
def parse_amount(value: str | int | float) -> int:
    return to_milli(Quantity(value))


@lru_cache(maxsize=16384)
def format_amount(resource: str, amount: int) -> str:
    """Spell an amount exactly and canonically; bytes in the shorter of the two notations."""
    decimal = spell(amount * 10**6, "decimal")
    if not is_bytes(resource):
        return decimal
    binary = spell(amount * 10**6, "binary")
    return binary if len(binary) <= len(decimal) + 1 and binary[-1] == "i" else decimal


def format_amounts(amounts: Amounts) -> dict[str, str]:
    spelt = {}
    for resource in sorted(amounts):
        spelt[resource] = format_amount(resource, amounts[resource])
    return spelt


def human_amount(resource: str, amount: int) -> str:
    """Spell an amount for people: exactly where that is short, else rounded and marked `~`."""
    exact = format_amount(resource, amount)
    if not is_bytes(resource):
        if amount % WHOLE == 0 and abs(amount) < 10**12:
            return str(amount // WHOLE)
        return exact
    if len(exact) > 7:
        for suffix, size in _BYTE_UNITS:
            if size <= amount < 1024 * size:
                tenths = (amount * 10 + size // 2) // size
                mark = "" if tenths * size == amount * 10 else "~"
                return f"{mark}{tenths // 10}.{tenths % 10}{suffix}"
    return exact


def rounded_amount(resource: str, amount: int) -> str:
    """Spell a total to three digits: 92.4, 8.25Gi, 640Mi."""
    if resource == CPU and amount >= WHOLE:
        return _decimal(amount, WHOLE)
    for suffix, size in _BYTE_UNITS if is_bytes(resource) else ():
        if amount >= size:
            return _decimal(amount, size) + suffix
    return human_amount(resource, amount)


def spoken_amount(resource: str, amount: int) -> str:
    """A rounded total that needs no label, as people say it: 92.4 cores."""
    text = rounded_amount(resource, amount)
    return f"{text} core{'s' * (text != '1')}" if resource == CPU and amount >= WHOLE else text


def _decimal(amount: int, unit: int) -> str:
    """Spell an amount with three digits, or with all digits of a longer whole part."""
    places = max(3 - len(str(amount // unit)), 0)
    whole, part = divmod((amount * 10**places + unit // 2) // unit, 10**places)
    return f"{whole}.{part:0{places}}".rstrip("0").rstrip(".")


def add_into(total: dict[str, int], amounts: Amounts, times: int = 1) -> None:
    for resource, amount in amounts.items():
        total[resource] = total.get(resource, 0) + amount * times


def weighted_sum(parts: Iterable[tuple[Amounts, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for amounts, times in parts:
        if times:
            add_into(total, amounts, times)
    return total
