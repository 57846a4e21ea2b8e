"""What the sources of one run work out once between them, such as a download."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._yaml.growth import TextGrowth

if TYPE_CHECKING:
    from podsize._system.caches.rendering import Renders
    from podsize._system.printed import Printed, RenderJob

T = TypeVar("T")


class Memory:
    """It serves one checkout, and is safe to share between threads.

    All count as equal, so that refs compare by what they read.
    """

    def __init__(
        self,
        note: Callable[[str, str], None] = lambda text, topic: None,
        *,
        uses_cache: bool = False,
        is_whole: bool = True,
    ) -> None:
        self.note = note
        """It tells the user of a slow step. It takes a text and a topic, such as "downloads"."""
        self.is_whole = is_whole
        """Whether rendered objects keep the fields that no plan reads, such as a Secret's data."""
        self.growth = TextGrowth()
        self.shared = self
        """The whole run's memory holds what is known by content, and so is true in any checkout."""
        self._uses_cache = uses_cache
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def fresh(self, *, is_whole: bool = False) -> Memory:
        """Return an empty memory for another checkout."""
        other = Memory(self.note, is_whole=is_whole or self.is_whole)
        other.shared = self.shared
        return other

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A failure is remembered too. `compute` must not ask for its own key."""
        result: T = self._results.get(key, self)
        if result is self:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._results:
                    try:
                        self._results[key] = compute()
                    except PodsizeError as error:
                        self._results[key] = error
            result = self._results[key]
        if isinstance(result, PodsizeError):
            raise result
        return result

    def renders(self) -> Renders:
        def made() -> Renders:
            # Plain manifests need none of this.
            from podsize._system.caches.rendering import Renders

            return Renders(uses_cache=self.shared._uses_cache)

        return self.shared.once("renders", made)

    def rendered(self, job: RenderJob) -> list[Printed]:
        return self.renders().of(replace(job, is_whole=True) if self.is_whole else job)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def __hash__(self) -> int:
        return 0
