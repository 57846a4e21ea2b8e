"""Plain scalars as kubectl's YAML library resolves them: YAML 1.1, by Go's number rules."""

import base64
import binascii
import math
import re

from podsize._model.errors import InvalidValueError, shown

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(
        ["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True
    ),
    **dict.fromkeys(
        ["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False
    ),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_NOT_FINITE = r"[+-]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
_INTEGER = re.compile(r"([+-]?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|0[0-7]*|[1-9][0-9]*)")
_FLOAT = r"[+-]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][+-]?[0-9]+)?"
_TAG_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "null": (type(None),),
}


def resolve_plain(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or len(text) > 400 or text.startswith("._"):
        return text
    if text[-1] in "im":  # A quantity such as 512Mi, and no number.
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        sign, body = match.groups()
        number = int(sign + body, 8 if body[0] == "0" and body.isdigit() else 0)
        if -(2**63) <= number < 2**64:
            return number
    if re.fullmatch(_FLOAT, digits) and math.isfinite(value := float(digits)):
        # kubectl goes through JSON, where a whole float is written as an integer.
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if re.fullmatch(_NOT_FINITE, text):
        raise InvalidValueError(f"{text} cannot be sent to Kubernetes. Put it in quotes.")
    return text


def resolve_tagged(tag: str, text: str) -> Scalar:
    name = tag.removeprefix("tag:yaml.org,2002:")
    if name == "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except (binascii.Error, ValueError):
            raise InvalidValueError("!!binary holds invalid base64.") from None
    if name not in _TAG_TYPES:
        return text
    value = resolve_plain(text)
    if type(value) not in _TAG_TYPES[name]:
        raise InvalidValueError(f"{shown(text)} is not a !!{name}.")
    return value


def key_text(key: object) -> str:
    """JSON has only text keys, so `on:` becomes "true"."""
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, str | int | float):
        return str(key)
    raise InvalidValueError(f"{shown(key)} cannot be a key.")
