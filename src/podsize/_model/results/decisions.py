"""A value that podsize decided: where it started, and what moved it from there."""

from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.objects.edits import Author

SizeOrigin = Literal[
    "declared",
    "flag",
    "annotation",
    "class",
    "policy",
    "resize",
    "limit",
    "limit-range",
    "injector",
    "operator",
]


class Bound(NamedTuple):
    amount: int
    name: str
    """The bound as a message names it, such as "the max of 2Gi in class small"."""
    is_max: bool = False
    """Whether it is a configured maximum, which holds a limit as well as its request."""


Raise = Literal["next-value", "known-need"]
_RAISED_TO = {
    "next-value": "the class's next value",
    "known-need": "what the container is known to need",
}


class Decision(Struct, frozen=True, gc=False):
    amount: int | None
    """None removes the value."""
    origin: SizeOrigin
    basis: str
    """The source or arithmetic of its first value, for people."""
    owner: Author
    held_by: Bound | None = None
    raised_to: Raise | None = None
    overrides: "Decision | None" = None
    """What the value would have been otherwise, where that is not a declared one."""

    @property
    def moves(self) -> list[str]:
        """What became of the first value, in words."""
        held = [f"held to {self.held_by.name}"] if self.held_by else []
        return held + ([f"raised to {_RAISED_TO[self.raised_to]}"] if self.raised_to else [])

    @property
    def reason(self) -> str:
        return ", then ".join([self.basis, *self.moves])
