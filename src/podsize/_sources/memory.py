"""What the sources of one run work out once between them, such as a download."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from podsize._model.errors import PodsizeError

T = TypeVar("T")


class Memory:
    """Safe to share between threads. It never changes a result, so all count as equal."""

    def __init__(self, note: Callable[[str], None] = lambda text: None) -> None:
        self.note = note
        """Tells the user of a slow step."""
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A failure is remembered too. `compute` must not ask for its own key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = compute()
                except PodsizeError as error:
                    self._results[key] = error
        if isinstance(self._results[key], PodsizeError):
            raise self._results[key]
        result: T = self._results[key]
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def __hash__(self) -> int:
        return 0
