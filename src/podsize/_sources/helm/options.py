"""How a chart folder is rendered."""

from collections.abc import Sequence

from msgspec import Struct


class HelmOptions(Struct, frozen=True):
    values: Sequence[str] = ()
    settings: Sequence[str] = ()
    release: str | None = None
    namespace: str | None = None
