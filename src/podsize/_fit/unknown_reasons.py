"""Why a verdict of `fits` would be a guess."""

from collections.abc import Iterable

from msgspec import Struct

from podsize._cluster.coverage import Unlisted


class UnknownReasons(Struct, frozen=True):
    reasons: tuple[str, ...] = ()
    """The check names these in its own finding."""
    unlisted: frozenset[Unlisted] = frozenset()
    """These get one finding for all checks."""

    def __bool__(self) -> bool:
        return bool(self.reasons or self.unlisted)


def joined(parts: Iterable[UnknownReasons]) -> UnknownReasons:
    reasons, unlisted = list[str](), set[Unlisted]()
    for part in parts:
        reasons += part.reasons
        unlisted |= part.unlisted
    return UnknownReasons(tuple(reasons), frozenset(unlisted))
