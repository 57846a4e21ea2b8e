"""The record of a write of several files, from which the next write undoes one that was killed.

It lies in .git, or else in podsize's cache. CI may keep that cache inside the checkout, so a
journal counts only if its name holds its own inode and time, which no pull request can know.
"""

import os
import pathlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from msgspec import MsgspecError, msgpack

from podsize._system.caches.folders import cache_folder
from podsize._system.checkout import Checkout, root_of
from podsize._system.locks import lock

_PREFIX = "podsize-journal-"


class JournalEntry(NamedTuple):
    file: str
    """A real path."""
    old: bytes | None
    new: bytes | None
    """None stands for no file."""


@contextmanager
def journal_of(entries: Sequence[JournalEntry]) -> Iterator[None]:
    """It stays if the block fails. A write goes on even if there is no place for a journal."""
    with ExitStack() as held:
        journal = None
        with suppress(OSError):
            journal = _saved(entries, held) if len(entries) > 1 else None
        yield
        if journal:
            journal.unlink(missing_ok=True)


def abandoned_journals(paths: Sequence[str], checkout: Checkout) -> Iterator[list[JournalEntry]]:
    """Yield this checkout's journals that no run holds. Each is removed after it is used."""
    for folder in {_folder_for(path) for path in (".", *paths)}:
        for journal in sorted(folder.glob(f"{_PREFIX}*")):
            with ExitStack() as held:
                entries = _entries_in(journal) if lock(str(journal), held, "alone if free") else []
                if entries and all(checkout.holds(each.file) for each in entries):
                    yield entries
                    journal.unlink(missing_ok=True)


def _saved(entries: Sequence[JournalEntry], held: ExitStack) -> pathlib.Path:
    folder = _folder_for(entries[0].file)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder) as stream:
        stream.write(msgpack.encode([(os.fsencode(e.file), e.old, e.new) for e in entries]))
        stream.flush()
        os.fsync(stream.fileno())
        lock(stream.name, held, "alone")
        journal = folder / _name_for(stream.name)
        os.link(stream.name, journal)
    return journal


def _entries_in(journal: pathlib.Path) -> list[JournalEntry]:
    with suppress(OSError, MsgspecError):
        if journal.name == _name_for(str(journal)):
            rows = msgpack.decode(journal.read_bytes())
            return [JournalEntry(os.fsdecode(file), old, new) for file, old, new in rows]
    return []


def _name_for(file: str) -> str:
    status = os.lstat(file)
    return f"{_PREFIX}{status.st_ino}-{status.st_mtime_ns}"


def _folder_for(path: str) -> pathlib.Path:
    git = pathlib.Path(root_of(path), ".git")
    return git if git.is_dir() else cache_folder("journals")
