"""Files that are read again when they change."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, NoReturn, TypeVar

from podsize._model.errors import PodsizeError
from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics

T = TypeVar("T")

_POLL_SECONDS = 0.25


class Reloading(Generic[T]):
    """The last good reading of some files. A bad first reading raises."""

    def __init__(
        self, name: str, paths: Sequence[str], read: Callable[[], T], metrics: Metrics
    ) -> None:
        self._name, self._paths, self._read, self._metrics = name, paths, read, metrics
        self._tried = self._seen = self._fingerprint()
        self.value = read()
        if paths:
            metrics.file_current.labels(name).set(1)

    def poll(self) -> None:
        """Read once a change has lasted for two polls, so as not to catch a writer halfway."""
        before, self._seen = self._seen, self._fingerprint()
        if before == self._seen != self._tried:
            self._tried = self._seen
            good = self._reload()
            self._metrics.reloads.labels(self._name, "ok" if good else "failed").inc()
            self._metrics.file_current.labels(self._name).set(good)

    def _reload(self) -> bool:
        kept = "reload failed; the last good version stays in force"
        try:
            self.value = self._read()
        except PodsizeError as error:
            logs.warning(kept, file=self._name, problems=error.args[:20])
            return False
        except Exception as error:
            logs.failure(kept, error, file=self._name)
            return False
        logs.info("reloaded", file=self._name)
        return True

    def _fingerprint(self) -> list[object]:
        return [_identity(path) for path in self._paths]


def _identity(path: str) -> object:
    """`stat` follows links, so it sees the kubelet swap a mounted volume's `..data`."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def keep_current(files: Sequence[Reloading[Any]]) -> NoReturn:
    while True:
        time.sleep(_POLL_SECONDS)
        for file in files:
            file.poll()
