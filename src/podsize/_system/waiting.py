"""Whether a thread waits for a program or a download, so that starting another one gains time.

Two threads that both read files in Python take up to twice as long as one after the other,
because they hand Python's lock back and forth at each system call.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SHORT_WAIT_SECONDS = 0.015
"""A question to git takes less, and a render more."""
_starts: list[float] = []


@contextmanager
def waiting() -> Iterator[None]:
    _starts.append(start := time.monotonic())
    try:
        yield
    finally:
        _starts.remove(start)


def is_waiting() -> bool:
    return any(time.monotonic() - start > SHORT_WAIT_SECONDS for start in _starts[:1])
