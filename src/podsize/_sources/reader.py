"""Reading sources: each once, and those that run a program side by side."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from podsize._model.errors import PodsizeError
from podsize._sources.source import Source, SourceRef

Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
Reading = Source | PodsizeError | None
"""None for a file that is no manifest."""


def _no_progress(title: str) -> AbstractContextManager[Callable[[int, int], None]]:
    return nullcontext(lambda done, total: None)


class Reader:
    """Refs hold relative paths, so one reader serves one working directory."""

    def __init__(self, jobs: int | None = None, progress: Progress = _no_progress) -> None:
        self._jobs, self._progress = jobs or _cores(), progress
        self._readings: dict[SourceRef, Reading] = {}
        self._parts: dict[SourceRef, frozenset[str]] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[Reading]:
        """In the order given, whichever ends first."""
        new = [ref for ref in dict.fromkeys(refs) if ref not in self._readings]
        if slow := [ref for ref in new if ref.runs_program]:
            self._readings.update(zip(slow, self._side_by_side(slow), strict=True))
        self._readings.update((ref, _attempt(ref)) for ref in new if not ref.runs_program)
        return [self._readings[ref] for ref in refs]

    def parts(self, ref: SourceRef) -> frozenset[str]:
        if ref not in self._parts:
            try:
                self._parts[ref] = frozenset(ref.parts())
            except PodsizeError:  # Reading it reports the fault.
                self._parts[ref] = frozenset()
        return self._parts[ref]

    def _side_by_side(self, refs: Sequence[SourceRef]) -> Iterable[Reading]:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        pool = ThreadPoolExecutor(self._jobs)
        try:
            with self._progress("Rendering") as report:
                futures = [pool.submit(_attempt, ref) for ref in refs]
                for done, _ in enumerate(as_completed(futures), 1):
                    report(done, len(refs))
        finally:
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]


def _attempt(ref: SourceRef) -> Reading:
    try:
        return ref.read()
    except PodsizeError as error:
        return error


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
