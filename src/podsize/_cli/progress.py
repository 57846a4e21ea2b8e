"""Showing that a long run is alive: a bar on a terminal, and an occasional line in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

_FIRST_WAIT = 10
_LONGEST_WAIT = 300
"""Some CI systems end a job after ten minutes of silence."""


class ProgressDisplay:
    def __init__(self) -> None:
        self._step = ""

    @contextmanager
    def step(self, title: str) -> Iterator[Callable[[int, int], None]]:
        """Span a slow step, which calls what it gets with the parts done and their total."""
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                task = bar.add_task(title, total=None)
                yield lambda done, total: bar.update(task, completed=done, total=total)
            return

        def report(done: int, total: int) -> None:
            self._step = f" {title}: {done:,} of {total:,}."

        outer, self._step = self._step, f" {title}."
        try:
            yield report
        finally:
            self._step = outer

    def lines(self, ends_within: Callable[[float], bool]) -> Iterator[str]:
        """Yield a line after each wait that the run outlasts. Each wait is twice the last."""
        wait, waited = _FIRST_WAIT, 0
        while not ends_within(wait):
            waited += wait
            yield f"Still working after {waited:,} seconds.{self._step}"
            wait = min(2 * wait, _LONGEST_WAIT)

    @contextmanager
    def logged(self) -> Iterator[None]:
        """Span a whole command, so that a step which reports nothing is not silent either."""
        if sys.stderr.isatty():
            yield
            return
        ended = Event()
        thread = Thread(target=_log, args=[self.lines(ended.wait)], daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _log(lines: Iterator[str]) -> None:
    with suppress(OSError):  # A closed pipe is for the command itself to report.
        for line in lines:
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()
