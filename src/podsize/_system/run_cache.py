"""What the sources of one run work out once between them, such as a download."""

import os
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from podsize._model.errors import PodsizeError
from podsize._yaml.growth import TextGrowth

T = TypeVar("T")


class Memory:
    """Safe to share between threads. It never changes a result, so all count as equal."""

    def __init__(
        self,
        note: Callable[[str, str], None] = lambda text, topic: None,
        renders: dict[Hashable, Any] | None = None,
    ) -> None:
        self.note = note
        """It tells the user of a slow step. It takes a text and a topic, such as "downloads"."""
        self.growth = TextGrowth()
        self._renders = {} if renders is None else renders
        """The working tree, a revision and a trial share these."""
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def fresh(self) -> "Memory":
        """One for another checkout. It keeps only the renders, which are known by content."""
        return Memory(self.note, self._renders)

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

    def rendered(self, inputs: Callable[[], Hashable], render: Callable[[], T]) -> T:
        """Equal `inputs` are rendered once. They must hold all that the program reads.

        The result is shared, so nobody may change it.
        """
        key = inputs()
        if key not in self._renders:
            self._renders[key] = render()
        result: T = self._renders[key]
        return result

    def content_of(self, path: str) -> Hashable:
        """Equal for files or folders that hold the same, wherever they are."""
        # It is not remembered, as a probe writes the same scratch file again and again.
        return _content_of(path, ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def __hash__(self) -> int:
        return 0


def _content_of(path: str, above: tuple[str, ...]) -> Hashable:
    """What cannot be read, such as a URL or a pipe, equals only itself."""
    from hashlib import file_digest

    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return file_digest(stream, "sha256").digest()
        if os.path.isdir(path) and (real := os.path.realpath(path)) not in above:
            names = set(os.listdir(path)) - {".git"}
            return frozenset((n, _content_of(f"{path}/{n}", (*above, real))) for n in names)
    return path
