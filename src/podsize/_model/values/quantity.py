"""Kubernetes quantities: the grammar, exact arithmetic and the canonical form."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import total_ordering
from typing import Literal

from podsize._model.errors import InvalidValueError, shown

MAX_LENGTH = 100
MAX_EXPONENT = 308
INT64_MAX = 2**63 - 1

_NANO = 10**9
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"": 0, "Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_SUFFIX_OF_POWER = {power: suffix for suffix, power in _DECIMAL.items()}
_SUFFIX_OF_SHIFT = {shift: suffix for suffix, shift in _BINARY.items()}
_GRAMMAR = re.compile(
    r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+)|([KMGTPE]i|[numkMGTPE]?))"
)
# The server trims spaces from the raw JSON, where tabs and line ends are escaped and so stay.
_SPACES = " \x85\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

Notation = Literal["decimal", "binary", "exponent"]


@total_ordering
class Quantity:
    """An exact amount such as `250m` or `1.5Gi`. Compared by value; `str()` is canonical."""

    __slots__ = ("_nanos", "_notation")
    _nanos: int
    _notation: Notation

    def __init__(self, value: str | int | float | Decimal | Fraction | Quantity) -> None:
        if isinstance(value, Quantity):
            self._nanos, self._notation = value._nanos, value._notation
        elif isinstance(value, str):
            self._nanos, self._notation = _parse(value)
        else:
            self._nanos, self._notation = _round_away(exact_number(value) * _NANO), "decimal"

    @property
    def value(self) -> Fraction:
        """The amount in base units: cores, bytes or devices."""
        return Fraction(self._nanos, _NANO)

    def _with(self, nanos: int) -> Quantity:
        result = Quantity(self)
        result._nanos = nanos
        return result

    def __str__(self) -> str:
        return spell(self._nanos, self._notation)

    def __repr__(self) -> str:
        return f"Quantity({str(self)!r})"

    def __hash__(self) -> int:
        return hash(self._nanos)

    def __bool__(self) -> bool:
        return self._nanos != 0

    def __eq__(self, other: object) -> bool:
        return self._nanos == other._nanos if isinstance(other, Quantity) else NotImplemented

    def __lt__(self, other: Quantity) -> bool:
        return self._nanos < other._nanos if isinstance(other, Quantity) else NotImplemented

    def __add__(self, other: Quantity) -> Quantity:
        if not isinstance(other, Quantity):
            return NotImplemented
        return (self or other)._with(self._nanos + other._nanos)

    def __sub__(self, other: Quantity) -> Quantity:
        if not isinstance(other, Quantity):
            return NotImplemented
        return (self or other)._with(self._nanos - other._nanos)

    def __mul__(self, factor: int | Fraction) -> Quantity:
        if not isinstance(factor, int | Fraction):
            return NotImplemented
        return self._with(_round_away(Fraction(self._nanos * factor)))

    __rmul__ = __mul__


def to_milli(quantity: Quantity) -> int:
    """Round away from zero to thousandths, as the API server does to every resource list."""
    size = -(-abs(quantity._nanos) // 10**6)
    return size if quantity._nanos >= 0 else -size


def spell(nanos: int, notation: Notation) -> str:
    if nanos == 0:
        return "0"
    whole, rest = divmod(nanos, _NANO)
    if notation == "binary" and not rest and 1024 <= abs(whole) <= INT64_MAX:
        power = 0
        while whole % 1024 == 0:
            whole, power = whole // 1024, power + 10
        return f"{whole}{_SUFFIX_OF_SHIFT[power]}"
    digits, power = nanos, -9
    while digits % 1000 == 0:
        digits, power = digits // 1000, power + 3
    if (notation == "exponent" and power) or power not in _SUFFIX_OF_POWER:
        return f"{digits}e{power}"
    return f"{digits}{_SUFFIX_OF_POWER[power]}"


def exact_number(value: object) -> Fraction:
    """Take a float as the decimal that was written, not as its binary approximation."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | Fraction):
        raise InvalidValueError(f"{shown(value)} is not a quantity. Write one like 250m or 1Gi.")
    if isinstance(value, float):
        value = Decimal(float.__repr__(value))
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise InvalidValueError(f"{shown(value)} is not a finite number.")
        _check_exponent(value.adjusted(), value)
    elif abs(value) >= 10**MAX_LENGTH:
        raise InvalidValueError(f"a quantity may have at most {MAX_LENGTH} characters.")
    return Fraction(value)


def _round_away(value: Fraction) -> int:
    return math.ceil(value) if value >= 0 else math.floor(value)


def _check_exponent(exponent: int, value: object) -> None:
    if abs(exponent) > MAX_EXPONENT:
        raise InvalidValueError(f"{shown(value)} has an exponent past ±{MAX_EXPONENT}.")


def _parse(text: str) -> tuple[int, Notation]:
    if len(text) > MAX_LENGTH:
        raise InvalidValueError(f"a quantity may have at most {MAX_LENGTH} characters.")
    trimmed = text.strip(_SPACES)
    match = _GRAMMAR.fullmatch(trimmed) if trimmed else None
    if match is None:
        raise InvalidValueError(f"{shown(text)} is not a quantity. {_advice(text)}")
    sign, whole, decimals, exponent, suffix = match.groups("")
    nanos = int(whole + decimals or 0) * _NANO
    power = int(exponent) if exponent else _DECIMAL.get(suffix, 0)
    _check_exponent(power, text)
    notation: Notation = "exponent" if exponent else "binary" if "i" in suffix else "decimal"
    nanos <<= _BINARY.get(suffix, 0)
    power -= len(decimals)
    nanos = nanos * 10**power if power >= 0 else -(-nanos // 10**-power)
    if notation == "binary":
        nanos = min(nanos, INT64_MAX * _NANO)
    return -nanos if sign == "-" else nanos, notation


def _advice(text: str) -> str:
    if "{{" in text or "${" in text:
        return "It is an unrendered template: render it first."
    match = re.fullmatch(r"([0-9][0-9_,.]*)([a-z]*)", "".join(text.lower().split()))
    if match:
        number, unit = match[1].replace("_", ""), match[2]
        if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", number):
            return f"Write it without a comma: {number.replace(',', '')} if it groups thousands."
        number = number.replace(",", ".")
        if number.count(".") <= 1 and (units := _meant_units(unit, "M" in text)):
            return f"Write {' or '.join(number + unit for unit in units)}."
    return "Write one like 250m, 2, 512Mi or 1Gi."


def _meant_units(unit: str, has_capital_m: bool) -> list[str]:
    if unit in ("", "b", "core", "cores", "cpu", "vcpu"):
        return [""]
    if unit == "m":
        return ["M" if has_capital_m else "m"]
    if not re.fullmatch("[kmgtpe]i?b?", unit):
        return []
    binary = unit[0].upper() + "i"
    return [binary] if "i" in unit else [binary, "k" if unit[0] == "k" else unit[0].upper()]
