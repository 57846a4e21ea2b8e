"""Times and amounts as people and spreadsheets write them. What is ambiguous is an error."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

from podsize._model.errors import InvalidValueError, shown
from podsize._model.values.amounts import CPU, MEMORY, MOST_USAGE
from podsize._model.values.quantity import Quantity

_GAPS = frozenset(("", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none"))  # noqa: RUF001
_NUMBER = re.compile(r"\+?([0-9.,]*[0-9][.,]?)((?:[eE][+-]?[0-9]+)?)([A-Za-z]*)")
_COUNT_OR_SHARE = re.compile(r"[0-9]{1,9}([.,][0-9]+)?([eE]-[0-9]+)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,][0-9]{2,3})*[.,][0-9]{3}([.,][0-9]*)?")
_MARKS = re.compile("[.,]")
_SPACERS = re.compile(r"[\s'’_]")  # noqa: RUF001
_SPELT_OUT = {"cores": "", "core": "", "millicores": "m", "bytes": "", "b": ""}
_GROUPED_TIME = re.compile(r"[0-9]{1,3}([.,][0-9]{3}){3,4}")
_UNIX_TIME = re.compile(r"[0-9]{1,13}|[0-9]{9,13}[.,][0-9]+|[0-9][.,][0-9]{9,}[eE]\+?[0-9]{1,2}")
_COMPACT = re.compile(r"(?:19[7-9]|20[0-9])[0-9](?:[0-9]{4}|[0-9]{8}|[0-9]{10})")
"""A date and time without separators. As Unix time, these would all be before 1977."""
_DAY_FIRST = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})(.*)")
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})(.*)")
_YEAR_5138 = 10**11


def parse_time(text: str) -> float:
    """Read Unix seconds or milliseconds, or a date that is in UTC unless it names its zone."""
    text = text.strip()
    digits = _SPACERS.sub("", text)
    if _GROUPED_TIME.fullmatch(digits):
        digits = re.sub("[.,]", "", digits)
    if _COMPACT.fullmatch(text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[8:]}".rstrip("T")
    elif _UNIX_TIME.fullmatch(digits):
        seconds = float(digits.replace(",", "."))
        if seconds < _YEAR_5138 * 100:
            return seconds if seconds < _YEAR_5138 else seconds / 1000
    try:
        moment = datetime.fromisoformat(_as_iso(text))
    except ValueError:
        fault = _time_fault(text)
    else:
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if 0 <= seconds < _YEAR_5138:
            return seconds
        fault = "is before 1970" if seconds < 0 else "is too far in the future"
    raise InvalidValueError(f"{shown(text)} {fault}. Write Unix seconds, or 2026-01-31T12:00:00Z.")


def _as_iso(text: str) -> str:
    if match := _DAY_FIRST.fullmatch(text):
        day, month, year, rest = match.groups()
    elif match := _YEAR_FIRST.fullmatch(text):
        year, month, day, rest = match.groups()
    else:
        raise ValueError(text)
    rest = re.sub(r"^([ T])([0-9]:)", r"\g<1>0\2", rest.upper()).replace(" UTC", "Z")
    return f"{year}-{month:0>2}-{day:0>2}{rest}"


def _time_fault(text: str) -> str:
    if re.match(r"[0-9]{1,2}[/-][0-9]{1,2}[/-][0-9]", text):
        return "is a date whose order of day and month is not certain"
    if re.fullmatch(r"[0-9.,]+[eE]\+?[0-9]+", text):
        return "is a time that has lost its last digits"
    if re.fullmatch(r"[0-9]{5}[.,][0-9]+", text):
        return "looks like a spreadsheet's day number"
    return "is not a time"


def header_unit(resource: str, unit: str) -> float:
    """Return the cores or bytes that a bare number stands for, under a heading with this unit."""
    try:
        return _factor(resource, unit.strip())
    except InvalidValueError as error:
        raise InvalidValueError(f"the {resource} column's unit {shown(unit)} {error}") from None


@lru_cache(maxsize=64)
def _factor(resource: str, unit: str) -> float:
    suffix = _SPELT_OUT.get(unit.lower(), unit)
    if resource == CPU and suffix not in ("", "m", "u", "n"):
        raise InvalidValueError("is not CPU. Write cores, or millicores like 250m.")
    if resource == MEMORY and suffix:
        if re.fullmatch("[kmgt]ib?", suffix.lower()):
            suffix = suffix[0].upper() + "i"
        elif suffix not in ("k", "M", "G", "T"):
            raise InvalidValueError("is not a certain size. Write bytes, or a unit like Mi or M.")
    return float(Quantity(f"1{suffix}").value)


class Column(NamedTuple):
    position: int
    read: Callable[[str], float]


def remembering(read: Callable[[str], float]) -> Callable[[str], float]:
    """Times, sizes and counts repeat from row to row, so each spelling is read only once."""
    return lru_cache(maxsize=2**17)(read)


class Cells:
    """This reads the cells of one file. A gap is NaN."""

    def __init__(self, delimiter: str, cpu_unit: float, memory_unit: float) -> None:
        self._is_in_cores, self._is_in_bytes = cpu_unit == 1, memory_unit == 1
        self._cpu = remembering(partial(self.amount, CPU, CPU, cpu_unit))
        self._memory = remembering(partial(self.amount, MEMORY, MEMORY, memory_unit))
        self._decimal = "," if delimiter == ";" else ""
        """The file's decimal mark, once that is known."""

    def time(self, text: str) -> float:
        try:
            return parse_time(text)
        except InvalidValueError as error:
            raise InvalidValueError(f"the timestamp {error}") from None

    def cpu(self, text: str) -> float:
        try:
            if self._is_in_cores and 0 <= (cores := float(text)) <= MOST_USAGE[CPU]:
                return cores
        except ValueError:
            pass
        return self._cpu(text)

    def memory(self, text: str) -> float:
        if self._is_in_bytes and text.isdecimal() and len(text) < 15:
            return float(text)
        return self._memory(text)

    def number(self, column: str, text: str) -> float:
        """Read a count or a share. A share may be written as a percentage."""
        digits = text.strip().removesuffix("%")
        if _COUNT_OR_SHARE.fullmatch(digits.strip()):
            return float(digits.replace(",", ".")) / (100 if "%" in text else 1)
        if _SPACERS.sub("", digits).lower() in _GAPS:
            return math.nan
        fix = "Write one, or leave the cell empty."
        raise InvalidValueError(f"the {column} {shown(text.strip())} is not a number. {fix}")

    def amount(self, column: str, resource: str, bare: float, text: str) -> float:
        """`bare` is how many cores or bytes a number without a unit stands for."""
        compact = _SPACERS.sub("", text)
        if compact.lower() in _GAPS:
            return math.nan
        try:
            if not (match := _NUMBER.fullmatch(compact)):
                fault = "is negative" if compact[0] in "-−" else "is not an amount"
                raise InvalidValueError(f"{fault}. Write a number, or leave the cell empty.")
            digits, exponent, unit = match.groups()
            factor = _factor(resource, unit) if unit else bare
            plain = digits.replace(",", ".") if exponent else self._ungrouped(digits)
            if plain.count(".") > 1:
                raise InvalidValueError("is not a number. Write it without separators.")
            if (amount := float(plain + exponent) * factor) > MOST_USAGE[resource]:
                raise InvalidValueError(
                    f"is too large for {'cores' if resource == CPU else 'bytes'}."
                )
        except InvalidValueError as error:
            raise InvalidValueError(f"the {column} {shown(text.strip())} {error}") from None
        return amount

    def _ungrouped(self, digits: str) -> str:
        """Rewrite a number with a decimal point, and with nothing between the thousands."""
        marks = _MARKS.findall(digits)
        if not marks:
            return digits
        last = marks[-1]
        grouped = _GROUPED.fullmatch(digits)
        if len(marks) > 1:
            if not grouped:
                return digits.replace(",", ".")
            if marks.count(last) > 1:
                return digits.replace(last, "")
            return digits.replace(marks[0], "").replace(",", ".")
        if not grouped:
            self._decimal = last
        elif last != (self._decimal or "."):
            raise InvalidValueError(
                f"could be {digits.replace(last, '')} or {digits.replace(',', '.')}0. "
                "Write one of those."
            )
        return digits.replace(",", ".")
