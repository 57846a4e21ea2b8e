"""Ending the programs that a run started, when the run is told to stop."""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STOP_SIGNALS = "SIGINT", "SIGTERM", "SIGHUP"
_signalled: list[int] = []
"""A pipe that can be read once a signal has arrived."""


def watch_signals() -> None:
    """Python handles a signal in the main thread, which sleeps on if another thread got it."""
    if sys.platform != "win32":
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing)
        _signalled.append(reading)


def is_stopping() -> bool:
    return bool(_signalled and select.select(_signalled, [], [], 0)[0])


@contextmanager
def held_back() -> Iterator[None]:
    """A signal to stop takes effect only after the block. Only the main thread can see to that."""
    arrived: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    stops = (each for each in signal.Signals if is_main and each.name in _STOP_SIGNALS)
    usual = {each: signal.signal(each, lambda number, _: arrived.append(number)) for each in stops}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])


def end_process_tree(child: int) -> None:
    """Ask a child to end, with what it has started. Only Linux lists those."""
    from glob import glob

    children: dict[int, list[int]] = {}
    for path in glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as stream:
            parent = int(stream.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(path.split("/")[2]))
    waiting = [child]
    while waiting:
        pid = waiting.pop()
        waiting += children.pop(pid, ())
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
