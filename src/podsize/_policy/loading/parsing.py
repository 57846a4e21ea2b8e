"""Fields to policy sections, reporting every problem where msgspec would stop at the first."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from typing import Any, TypeVar

from msgspec import inspect
from msgspec.structs import FieldInfo, fields

from podsize._model.errors import InvalidValueError, did_you_mean, shown
from podsize._model.objects.fields import Field
from podsize._model.policy.sections import Section, Size
from podsize._model.values.quantity import Quantity, exact_number

S = TypeVar("S", bound=Section)


def parse_section(field: Field, section: type[S]) -> S | None:
    """Return None after reporting what is wrong."""
    errors = field.reporter.errors
    result: S = _parse_record(field, section, _members(section))
    return result if field.reporter.errors == errors else None


_members = cache(fields)
_type_info = cache(inspect.type_info)


def _parse_member(field: Field, annotation: Any) -> Any:
    """Inspecting all of the policy's types takes long, so only those that a file uses are."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return parse_section(field, annotation)
    return _parse(
        field, annotation if isinstance(annotation, inspect.Type) else _type_info(annotation)
    )


def _parse(field: Field, expected: inspect.Type) -> Any:
    match expected:
        case inspect.Metadata():
            return _parse(field, expected.type)
        case inspect.StructType() | inspect.TypedDictType():
            return _parse_record(field, expected.cls, expected.fields)
        case inspect.ListType() | inspect.VarTupleType():
            items = [_parse(item.required(), expected.item_type) for item in field.items()]
            if field.value == [] and expected.min_length:
                field.invalid("cannot be empty.")
            return items if isinstance(expected, inspect.ListType) else tuple(items)
        case inspect.DictType():
            return {key: _parse(value, expected.value_type) for key, value in field.entries()}
        case inspect.UnionType():
            options = [t for t in expected.types if not isinstance(t, inspect.NoneType)]
            # Text takes the option that is text, and anything else takes another. A flag is
            # most likely text that lacks its quotes.
            is_text = isinstance(field.value, str | bool)
            is_mapping = isinstance(field.value, dict)
            options.sort(key=lambda option: isinstance(option, inspect.DictType) != is_mapping)
            options.sort(key=lambda option: isinstance(option, inspect.StrType) != is_text)
            if isinstance(field.value, bool):
                options.sort(key=lambda option: not isinstance(option, inspect.BoolType))
            return _parse(field, options[0])
        case inspect.AnyType():
            return field.value
    return _parse_scalar(field.required(), expected)


def _parse_scalar(field: Field, expected: inspect.Type) -> Any:
    match expected:
        case inspect.LiteralType():
            return field.choice(*map(str, expected.values))
        case inspect.BoolType():
            return field.flag()
        case inspect.IntType():
            least = -(2**63) if expected.ge is None else expected.ge
            return field.integer(least, least, 2**63 - 1 if expected.le is None else expected.le)
        case inspect.StrType():
            if field.value == "" and expected.min_length:
                field.invalid("cannot be empty.")
            return field.text()
        case inspect.CustomType() if expected.cls is Size:
            number: Size | Fraction = Size(field.amount() or 0)
        case inspect.CustomType() if expected.cls is Fraction:
            number = _fraction(field)
        case _:
            raise TypeError(f"a policy section cannot hold {expected}")
    if number < 0:
        field.expected("zero or more")
    return number


def _fraction(field: Field) -> Fraction:
    if field.amount() is None or not field:
        return Fraction(0)
    return (
        Quantity(field.value).value if isinstance(field.value, str) else exact_number(field.value)
    )


def _parse_record(field: Field, record: Any, members: Iterable[FieldInfo | inspect.Field]) -> Any:
    errors = field.reporter.errors
    known = {member.encode_name: member for member in members}
    values = {}
    for key, value in field.entries():
        if key not in known:
            value.invalid(f"is not a known key.{did_you_mean(key, known)}")
        elif value:
            values[known[key].name] = _parse_member(value, known[key].type)
    if isinstance(field.value, dict):
        for key, member in known.items():
            if member.required:
                field[key].required()
    if field.reporter.errors > errors:
        return None
    try:
        return record(**values) if field else record()
    except InvalidValueError as error:
        field.invalid(f"is invalid: {error}")
    except TypeError:
        field.invalid(f"must be a mapping, not {shown(field.value)}.")
    return None
