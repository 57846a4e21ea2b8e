"""Numbers and lists in sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(texts: Iterable[str], separator: str = ", ", most: int = 5) -> str:
    unique = list(dict.fromkeys(texts))
    rest = [f"and {len(unique) - most:,} more"] if len(unique) > most else []
    return separator.join([*unique[:most], *rest])
