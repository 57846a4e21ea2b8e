"""What podsize keeps between runs: downloads, and on request what Helm printed."""

import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from podsize._system.run_cache import Memory

_UNUSED_SECONDS = 7 * 86400
_ABANDONED_SECONDS = 1800
"""No download takes as long, as each program that it runs has a deadline."""


def cache_folder(name: str) -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PODSIZE_CACHE_DIR") or f"{shared}/podsize").absolute() / name


def digest_of(text: str) -> str:
    """A name for a file of the cache."""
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


def keeps_renders() -> bool:
    return os.environ.get("PODSIZE_KEEP_RENDERS") == "1"


def kept_output(inputs: object, run: Callable[[], bytes], memory: Memory) -> bytes:
    """`inputs` must hold all that the program reads. A cache that fails only costs time."""
    folder = cache_folder("renders")
    file = folder / hashlib.sha256(_spelt(inputs).encode()).hexdigest()
    with suppress(OSError, zlib.error):
        os.utime(file)
        return zlib.decompress(file.read_bytes())
    output = run()
    with suppress(OSError):
        # A chart may print Secrets.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        memory.once(folder, lambda: _remove_unused(folder))
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as stream:
            stream.write(zlib.compress(output, 1))
        os.replace(stream.name, file)
    return output


def _spelt(inputs: object) -> str:
    """The same in every process, unlike the order of a set."""
    if isinstance(inputs, frozenset):
        return f"{{{','.join(sorted(map(_spelt, inputs)))}}}"
    if isinstance(inputs, tuple | list):
        return f"({','.join(map(_spelt, inputs))})"
    return ascii(inputs)


def _remove_unused(folder: Path) -> None:
    for file in folder.iterdir():
        if file.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            file.unlink()
