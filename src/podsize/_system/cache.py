"""What podsize keeps between runs: downloaded charts, and on request what Helm printed."""

import hashlib
import os
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from podsize._system.run_cache import Memory

_UNUSED_SECONDS = 7 * 86400


def cache_folder(name: str) -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PODSIZE_CACHE_DIR") or f"{shared}/podsize").absolute() / name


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
