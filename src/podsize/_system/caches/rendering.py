"""Rendering equal inputs once: in one run, and with the cache in all of them."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest
from typing import TYPE_CHECKING

from msgspec import Struct

from podsize._system.caches.trimming import has_secret, repeated_in, secret_values, trimmed
from podsize._system.printed import Printed, RenderJob
from podsize._system.programs import BuildError, run_program

if TYPE_CHECKING:
    from podsize._system.caches.renders import RenderCache

_SMALLEST_PROGRAM = 2**20


class _KeptRender(Struct):
    version: str
    """The version of the program that printed the objects."""
    objects: list[Printed]


class Renders:
    """The working tree, a revision and a trial share one. It is safe to share between threads."""

    def __init__(self, *, uses_cache: bool) -> None:
        self._cache: RenderCache | None = None
        if uses_cache:
            # Loading its cipher takes 10 ms, which `render` and the library need not pay.
            from podsize._system.caches import renders

            self._cache = renders.RenderCache()
        self._printed: dict[str, list[Printed]] = {}
        self._running: dict[str, threading.Lock] = {}
        self._given: dict[tuple[str, bool], list[Printed]] = {}
        self._digests: dict[tuple[str, tuple[int, ...]], str] = {}
        self._versions: dict[str, str] = {}
        self._passed_on: set[str] = set()
        """The values of Secrets that other objects repeat. Those may hand them to a release."""
        self._asking = threading.Lock()

    def of(self, job: RenderJob) -> list[Printed]:
        """The objects are shared, so nobody may change them."""
        key = repr(job.inputs()), job.is_whole
        if key not in self._given:
            self._given[key] = self._fetched(job, key[0])
        return self._given[key]

    def _fetched(self, job: RenderJob, inputs: str) -> list[Printed]:
        cache, key = self._cache if job.may_be_kept else None, f"{job.is_whole} {inputs}"
        kept = cache.get(key, _KeptRender) if cache else None
        if cache and kept and kept.version == self._version(job.version(), cache):
            return kept.objects
        with self._running.setdefault(inputs, threading.Lock()):
            if inputs not in self._printed:
                self._printed[inputs] = job.run()
        whole = self._printed[inputs]
        objects = whole if job.is_whole else trimmed(whole)
        if self._cache:
            without_secrets = trimmed(whole) if job.is_whole else objects
            repeated = repeated_in(without_secrets, secret_values(whole))
            self._passed_on.update(repeated)
            if repeated or has_secret(objects) or repeated_in(inputs, self._passed_on.copy()):
                return objects
        # Someone may have saved a file while the program was reading it.
        is_current = cache and repr(job.inputs()) == inputs
        if cache and is_current and (version := self._version(job.version(), cache)):
            cache.put(key, _KeptRender(version, objects))
        return objects

    def _version(self, command: Sequence[str], cache: "RenderCache") -> str:
        with self._asking:
            if command[0] not in self._versions:
                self._versions[command[0]] = _version_of(command, cache)
        return self._versions[command[0]]

    def digest_of(self, file: str) -> str | None:
        """Return None for what cannot be read twice, such as a URL or a pipe."""
        with suppress(OSError):
            if os.path.isfile(file):
                if (key := (file, _signature(file))) not in self._digests:
                    with open(file, "rb") as stream:
                        self._digests[key] = file_digest(stream, "sha256").hexdigest()
                return self._digests[key]
        return None


def _version_of(command: Sequence[str], cache: "RenderCache") -> str:
    """Asking takes as long as a small render, so the answer is kept for the program's file.

    It is empty if the program does not tell.
    """
    real = os.path.realpath(command[0])
    # A version manager's script or link chooses the real program anew at each run.
    is_itself = os.path.basename(real) == os.path.basename(command[0])
    is_itself &= os.path.getsize(real) >= _SMALLEST_PROGRAM
    key = f"{real} {_signature(real)}"
    if is_itself and (kept := cache.get(key, str)):
        return kept
    try:
        version = run_program(real, " ".join(command[1:]), command).decode(errors="replace")
    except BuildError:
        return ""
    if is_itself:
        cache.put(key, version)
    return version


def _signature(file: str) -> tuple[int, ...]:
    """This changes whenever the file is written."""
    status = os.stat(file)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
