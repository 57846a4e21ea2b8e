"""The one exception family that callers see."""

from collections.abc import Iterable


class PodsizeError(Exception):
    """podsize could not do what was asked. The message has one line for each problem."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)

    def __str__(self) -> str:
        return "\n".join(self.args)


class InvalidValueError(PodsizeError, ValueError):
    """A single value is wrong. Whoever knows where it came from adds the place."""


def located(file: str | None, line: int | None, message: str) -> str:
    place = ":".join(str(part) for part in (file, line) if part is not None)
    return f"{place}: {message}" if place else message


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    word = word[:100].lower()

    def shares_enough(choice: str) -> bool:
        """Only shared letters can match. This spares most runs the import of difflib."""
        shared = sum(min(word.count(letter), choice.count(letter)) for letter in set(choice))
        return 2 * shared >= int(cutoff * len(word + choice))

    by_lower = {choice.lower(): choice for choice in choices if shares_enough(choice.lower())}
    if not by_lower:
        return None
    from difflib import get_close_matches

    matches = get_close_matches(word, by_lower, 1, cutoff)
    return by_lower[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence to append: the likeliest choice, else the first few."""
    names = sorted(choices)
    if match := closest(word, names):
        return f" Did you mean {match}?"
    if not names:
        return ""
    return f" Known: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"


def shown(value: object) -> str:
    """Describe a value from the input briefly, in YAML's terms."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    text = str(value)
    text = text if len(text) <= 60 else text[:57] + "..."
    return f'"{text}"' if isinstance(value, str) else text
