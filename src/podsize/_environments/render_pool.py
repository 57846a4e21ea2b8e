"""Reading sources: each once, and those that run a program side by side."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, TypeVar

from podsize._model.errors import PodsizeError
from podsize._sources.source import Source, SourceRef, StandIn

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")
Report = Callable[[int, int], None]
Progress = Callable[[str], AbstractContextManager[Report]]
ReadResult = Source | PodsizeError | None
"""None for a file that is no manifest."""


def _no_progress(title: str) -> AbstractContextManager[Report]:
    return nullcontext(lambda done, total: None)


class Workers:
    """The threads that run programs, and their progress bar. All readers of a run share them."""

    def __init__(self, jobs: int | None = None, progress: Progress = _no_progress) -> None:
        self.jobs, self._progress = jobs or _cores(), progress
        self._lock = threading.Lock()
        self._started = self._done = 0
        self._session: ExitStack | None = None
        self._running: tuple[ThreadPoolExecutor, Report] | None = None

    @contextmanager
    def session(self) -> Iterator[None]:
        """The reads in this block share their threads, and one progress bar."""
        if self._session is not None:
            yield
            return
        try:
            with ExitStack() as self._session:
                yield
        finally:
            self._session = self._running = None

    def start(self, ref: SourceRef) -> Future[ReadResult]:
        with self._lock:
            if self._running is None:
                from concurrent.futures import ThreadPoolExecutor

                assert self._session is not None
                report = self._session.enter_context(self._progress("Rendering"))
                self._running = ThreadPoolExecutor(self.jobs), report
                self._session.callback(self._running[0].shutdown, cancel_futures=True)
            self._started += 1
            pool, report = self._running
        return pool.submit(self._render, ref, report)

    def _render(self, ref: SourceRef, report: Report) -> ReadResult:
        reading = _attempt(ref)
        with self._lock:
            self._done += 1
            report(self._done, self._started)
        return reading


class Reader:
    """It is safe to share between threads. Refs hold relative paths, so it serves one directory."""

    def __init__(self, workers: Workers | None = None) -> None:
        self._workers = workers or Workers()
        self.session = self._workers.session
        self._lock = threading.RLock()
        self._files: dict[SourceRef, ReadResult] = {}
        self._renders: dict[SourceRef, Future[ReadResult]] = {}
        self._parts: dict[SourceRef, frozenset[str]] = {}
        self._inputs: dict[SourceRef, frozenset[str]] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[ReadResult]:
        """The results come in the order given, whichever ends first."""
        with self.session():
            self.start(refs)
            with self._lock:
                for ref in refs:
                    if not ref.runs_program and ref not in self._files:
                        self._files[ref] = _attempt(ref)
            return [self._renders[r].result() if r.runs_program else self._files[r] for r in refs]

    def start(self, refs: Sequence[SourceRef]) -> None:
        """Begin to render those that run a program. This needs an open session."""
        with self._lock:
            new = [ref for ref in refs if ref.runs_program and ref not in self._renders]
            for ref in self.largest_first(list(dict.fromkeys(new))):
                self._renders[ref] = self._workers.start(ref)

    def largest_first(self, refs: Sequence[SourceRef]) -> Sequence[SourceRef]:
        """A large source that starts last would keep all cores but one waiting."""
        is_queue = len(refs) > self._workers.jobs > 1
        return sorted(refs, key=lambda ref: -len(self.inputs(ref))) if is_queue else refs

    def overlapping(self, step: Callable[..., T], *arguments: Sequence[object]) -> list[T]:
        """This is `map`, but further steps begin once one has to wait for a program."""
        with self.session():
            if len(arguments[0]) < 2 or self._workers.jobs == 1:
                return list(map(step, *arguments))
            from concurrent.futures import ThreadPoolExecutor, wait

            from podsize._system.waiting import SHORT_WAIT_SECONDS, is_waiting

            pool, steps = ThreadPoolExecutor(self._workers.jobs), list["Future[T]"]()
            try:
                for each in zip(*arguments, strict=True):
                    while steps and not (steps[-1].done() or is_waiting()):
                        wait(steps[-1:], SHORT_WAIT_SECONDS / 3)
                    if steps and steps[-1].done() and steps[-1].exception():
                        break
                    steps.append(pool.submit(step, *each))
                return [each.result() for each in steps]
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def parts(self, ref: SourceRef) -> frozenset[str]:
        if ref not in self._parts:
            try:
                self._parts[ref] = frozenset(ref.parts())
            except PodsizeError:  # Reading it reports the fault.
                self._parts[ref] = frozenset()
        return self._parts[ref]

    def inputs(self, ref: SourceRef) -> frozenset[str]:
        if ref not in self._inputs:
            try:
                self._inputs[ref] = frozenset(ref.inputs())
            except PodsizeError:
                self._inputs[ref] = frozenset()
        return self._inputs[ref]

    def readers(self, refs: Iterable[SourceRef]) -> dict[str, list[SourceRef]]:
        """Map each real path to those of `refs` that read it or would read it."""
        index: dict[str, list[SourceRef]] = {}
        for ref in refs:
            for path in self.inputs(ref):
                index.setdefault(path, []).append(ref)
        return index

    def fresh(self) -> Reader:
        """Return a reader with the same workers that has read nothing yet."""
        return Reader(self._workers)


class SparingReader(Reader):
    """It gives a stand-in for each source that `may_spare` names, and `reader` reads the rest."""

    def __init__(self, reader: Reader, may_spare: Callable[[StandIn], bool]) -> None:
        super().__init__()
        self._reader, self._may_spare = reader, may_spare
        self._spared: dict[SourceRef, StandIn | None] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[ReadResult]:
        new = [ref for ref in refs if ref.runs_program and ref not in self._spared]
        with self._reader.session():
            # Looking at a chart may download it.
            self._reader.overlapping(self._spare_or_start, self._reader.largest_first(new))
            rest = iter(self._reader.read([ref for ref in refs if not self._spared.get(ref)]))
        return [self._spared.get(ref) or next(rest) for ref in refs]

    def parts(self, ref: SourceRef) -> frozenset[str]:
        return self._reader.parts(ref)

    def inputs(self, ref: SourceRef) -> frozenset[str]:
        return self._reader.inputs(ref)

    def render(self, stand_ins: Iterable[StandIn]) -> bool:
        """From now on, give the real sources for these. Return whether any was spared so far."""
        refs = [each.ref for each in stand_ins if self._spared.get(each.ref) is each]
        self._spared |= dict.fromkeys(refs)
        self._reader.read(refs)
        return bool(refs)

    def _spare_or_start(self, ref: SourceRef) -> None:
        if not self._spared.setdefault(ref, self._spare(ref)):
            self._reader.start([ref])

    def _spare(self, ref: SourceRef) -> StandIn | None:
        with suppress(PodsizeError):  # Reading it reports the fault.
            if (source := ref.stand_in()) and self._may_spare(source):
                return source
        return None


def _attempt(ref: SourceRef) -> ReadResult:
    try:
        source = ref.read()
    except PodsizeError as error:
        return error
    if source:
        source.ref = ref
    return source


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
