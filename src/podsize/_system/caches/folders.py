"""The folders in which podsize keeps downloads and renders between runs."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ABANDONED_SECONDS = 1800
"""No download takes as long, as each program that it runs has a deadline."""


def cache_folder(name: str) -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PODSIZE_CACHE_DIR") or f"{shared}/podsize").absolute() / name


def digest_of(text: str) -> str:
    """Return a name for a file of the cache."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


@contextmanager
def download_folder(cache: Path) -> Iterator[Path]:
    """What is whole is moved from here into the cache. Those that a killed run left are removed."""
    cache.mkdir(parents=True, exist_ok=True)
    for left in cache.glob(".download-*"):
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=cache) as scratch:
        yield Path(scratch)
