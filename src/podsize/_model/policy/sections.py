"""What every section of the policy file is made of."""

from typing import Annotated

from msgspec import Meta, Struct

NonEmptyText = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """Checks between fields go in `__post_init__` and raise InvalidValueError."""


class Size(int):
    """A quantity in the file; an amount in thousandths, never negative, once read."""
