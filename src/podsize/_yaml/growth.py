"""The limit on what a run makes out of little text, by aliases, variables and templates.

A size counts a text's characters, and `NODE` more for each scalar, list or mapping, because a node
takes about as much memory and time as that many characters.
"""

import threading
from collections import Counter
from collections.abc import Callable

from podsize._model.errors import PodsizeError, located

NODE = 64
MOST_GROWTH = 64 * 2**20

Grow = Callable[[int], None]
"""This counts a size before the work for it is done, and raises past the limit."""


class TextGrowth:
    """This counts what is added in one run, in all of its threads."""

    def __init__(self) -> None:
        self._total, self._by_file, self._lock = 0, Counter[str](), threading.Lock()

    def add(self, file: str | None, size: int) -> None:
        with self._lock:
            self._total += size
            self._by_file[file or ""] += size
        self.check()

    def check(self) -> None:
        if self._total > MOST_GROWTH:
            with self._lock:
                ((file, _),) = self._by_file.most_common(1)
            cause = (
                "aliases, Flux's variables and ApplicationSet templates expand past the limit of "
                f"{MOST_GROWTH >> 20} MiB in one run, and no file adds more than this one. "
                "Repeat less, or plan fewer folders at a time."
            )
            raise PodsizeError(located(file, None, cause))


def size_of(value: object) -> int:
    if isinstance(value, dict):
        return NODE + sum(len(key) + size_of(each) for key, each in value.items())
    return NODE + (sum(map(size_of, value)) if isinstance(value, list) else len(str(value)))


def size_in_line(text: str) -> int:
    """Estimate the size of a text without line breaks, in case it is read as YAML or JSON."""
    return len(text) + NODE * sum(map(text.count, ",:[{"))
