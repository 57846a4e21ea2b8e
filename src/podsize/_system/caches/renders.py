"""The renders that are kept on disk, each in a file that is named after all that went into it.

A file is put in place by a rename, so runs need no lock, and a killed one leaves no half entry.
A cache that cannot be read or written only costs time.

Any field may hold a password, so each entry is encrypted with a digest of what went into it. That
key is stored nowhere. Whoever can work it out has the inputs, and could render them anyway.
"""

import os
import time
import zlib
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import MsgspecError, json

from podsize._model.version import __version__
from podsize._system.caches.folders import cache_folder

T = TypeVar("T")

MOST_BYTES, MOST_ENTRIES = 256 * 2**20, 20_000
LARGEST_ENTRY = 64 * 2**20
"""This is its size unpacked."""
_UNUSED_SECONDS = 7 * 86400
_WRITING_SECONDS = 60
_SUFFIX = ".render"
_NONCE_BYTES = 12


class RenderCache:
    """It is safe to share between threads."""

    def __init__(self) -> None:
        self._folder = cache_folder("renders")
        self._is_pruned = False

    def get(self, key: str, shape: type[T]) -> T | None:
        with suppress(OSError, InvalidTag, MsgspecError, ValueError, RecursionError):
            if self._is_private:
                file, cipher = self._entry(key)
                with open(file, "rb") as stream:
                    nonce = stream.read(_NONCE_BYTES)
                    packed = cipher.decrypt(nonce, stream.read(LARGEST_ENTRY), None)
                with suppress(OSError):
                    # The file system's own clock is too coarse to order two uses.
                    os.utime(file, ns=(time.time_ns(),) * 2)
                return json.decode(zlib.decompress(packed), type=shape)
        return None

    def put(self, key: str, value: object) -> None:
        from tempfile import NamedTemporaryFile

        content = json.encode(value)
        if len(content) >= LARGEST_ENTRY or not self._is_private:
            return
        (file, cipher), nonce = self._entry(key), os.urandom(_NONCE_BYTES)
        with suppress(OSError):
            with NamedTemporaryFile(dir=self._folder, delete=False) as stream:
                stream.write(nonce + cipher.encrypt(nonce, zlib.compress(content, 1), None))
            os.rename(stream.name, file)
            if not self._is_pruned:
                self._is_pruned = True
                self._prune()

    def _entry(self, key: str) -> tuple[str, AESGCM]:
        """Return the entry's file, whose name does not give the digest away, and its cipher."""
        digest = sha256(f"{__version__} {key}".encode(errors="surrogatepass")).digest()
        return f"{self._folder}/{sha256(digest).hexdigest()}{_SUFFIX}", AESGCM(digest)

    @cached_property
    def _is_private(self) -> bool:
        """Whoever else could write here could decide what a plan says."""
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self._folder.lstat()
            if status.st_uid == os.getuid() and not self._folder.is_symlink():
                if status.st_mode & 0o077:
                    self._folder.chmod(0o700)
                return True
        return False

    def _prune(self) -> None:
        """Remove what was used longest ago, and what is no entry, as a killed run leaves it."""
        files, now = [], time.time()
        for each in os.scandir(self._folder):
            with suppress(OSError):  # Another run may have removed it.
                files.append((each.stat().st_mtime, each.stat().st_size, each.path))
        total = 0
        for count, (used, size, path) in enumerate(sorted(files, reverse=True), 1):
            total += size
            lasts = _UNUSED_SECONDS if path.endswith(_SUFFIX) else _WRITING_SECONDS
            if total > MOST_BYTES or count > MOST_ENTRIES or used < now - lasts:
                with suppress(OSError):
                    os.unlink(path)
