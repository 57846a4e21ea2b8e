"""Ending the programs that a run started, when the run is told to stop."""

import os
import select
import signal
import sys
from contextlib import suppress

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
