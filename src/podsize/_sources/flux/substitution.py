"""Flux's `${NAME}` expressions. They look like Bash's, and differ in the ways noted here."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.secrecy import PLACEHOLDER
from podsize._yaml.growth import NODE, Grow, size_in_line

VariableLookup = Callable[[str, bool], str]
"""Gets a variable's name, and whether the expression has a default.

If it answers with the placeholder for a Secret, so does every expression around the variable.
"""

_SPECIAL = re.compile(r"\$[${]")
_HEAD = re.compile(r"(#?)(\w+)(:[-=?+]|=|:|,,?|\^\^?|/[/#%]?|##?|%%?|)")
_DEFAULTS = (":-", ":=", ":?", ":+", "=")
"""Flux treats all of these alike."""
_DEEPEST = 50
_LONGEST_TRIMMED = 4096


def substitute(text: str, lookup: VariableLookup, grow: Grow) -> str:
    """`$NAME` stays as it is, and `$$` becomes `$`."""
    pieces, at, reader = [], 0, _Expressions(text, lookup, grow)
    while found := _SPECIAL.search(text, at):
        pieces.append(text[at : found.start()])
        is_escape = found[0] == "$$"
        value, at = ("$", found.end()) if is_escape else reader.expression(found.end(), 0)
        pieces.append(value)
    return "".join(pieces) + text[at:]


class _Expressions:
    def __init__(self, text: str, lookup: VariableLookup, grow: Grow) -> None:
        self._text, self._lookup, self._grow = text, lookup, grow

    def expression(self, at: int, depth: int) -> tuple[str, int]:
        """Return the value of the expression whose `${` ends at `at`, and where it ends."""
        text = self._text
        head = _HEAD.match(text, at)
        if head is None:
            raise _malformed()
        if depth >= _DEEPEST:
            raise PodsizeError(f"a ${{...}} in it is nested past the limit of {_DEEPEST} levels.")
        wants_length, name, operator = head.groups()
        at, arguments = head.end(), list[str]()
        separator = operator[0] if operator == ":" or operator.startswith("/") else ""
        while operator[:1] not in ("", ",", "^"):
            stops = "}" + separator * (not arguments)
            argument, at = self._argument(at, stops, depth)
            arguments.append(argument)
            if text[at] == "}":
                break
            at += 1
        if not text.startswith("}", at):
            raise _malformed()
        value = self._lookup(name, operator in _DEFAULTS)
        self._grow(size_in_line(value))
        if value == PLACEHOLDER or any(PLACEHOLDER in each for each in arguments):
            return PLACEHOLDER, at + 1
        if wants_length:
            return str(len(value.encode())), at + 1
        return _apply(operator, value, arguments, self._grow), at + 1

    def _argument(self, at: int, stops: str, depth: int) -> tuple[str, int]:
        text, pieces = self._text, []
        while at < len(text) and text[at] not in stops:
            if text.startswith("${", at):
                piece, at = self.expression(at + 2, depth + 1)
            else:
                at += "/" in stops and text.startswith(("\\/", "\\\\"), at)
                piece, at = text[at], at + 1
            pieces.append(piece)
        if at >= len(text):
            raise _malformed()
        return "".join(pieces), at


def _apply(operator: str, value: str, arguments: list[str], grow: Grow) -> str:
    first, second = [*arguments, "", ""][:2]
    if operator in _DEFAULTS:
        return value or first
    if operator == ":":
        return _substring(value, arguments)
    if operator in ("/", "//"):  # These take plain text, not patterns.
        count = value.count(first) if operator == "//" else 1
        grow(count * size_in_line(second))
        return value.replace(first, second, count)
    if operator == "/#":
        return second + value.removeprefix(first) if second and value.startswith(first) else value
    if operator == "/%":
        return value.removesuffix(first) + second if second and value.endswith(first) else value
    if operator in ("#", "##"):
        return _without_start(value, first, grow, longest=operator == "##")
    if operator in ("%", "%%"):
        return _without_start(value[::-1], first[::-1], grow, longest=operator == "%%")[::-1]
    cut = 1 if len(operator) == 1 else len(value)
    start = value[:cut].lower() if operator.startswith(",") else value[:cut].upper()
    return start + value[cut:] if operator else value


def _substring(value: str, arguments: list[str]) -> str:
    if not all(re.fullmatch(r"[-+]?[0-9]{1,18}", each) for each in arguments):
        return value
    rest = value[int(arguments[0]) :]
    return rest[: int(arguments[1])] if len(arguments) > 1 else rest


def _without_start(value: str, pattern: str, grow: Grow, *, longest: bool) -> str:
    if len(value) > _LONGEST_TRIMMED:
        cause = f"trims a value past the limit of {_LONGEST_TRIMMED:,} characters"
        raise PodsizeError(f"a ${{...}} in it {cause}.")
    grow(len(value) * (NODE + len(value) // 4))  # Each start of the value is tried.
    ends = range(len(value), 0, -1) if longest else range(1, len(value) + 1)
    return next((value[end:] for end in ends if fnmatchcase(value[:end], pattern)), value)


def _malformed() -> PodsizeError:
    return PodsizeError("Flux cannot read a ${...} in it. Write $${ for text that is to stay.")
