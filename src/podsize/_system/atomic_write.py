"""Replacing files so that each is wholly old or wholly new, whatever happens."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from glob import escape, glob
from typing import NamedTuple

from podsize._model.errors import PodsizeError, cause_of
from podsize._system.files import read_bytes
from podsize._system.locks import lock, room_for_locks
from podsize._yaml.editing.layout import Splice, spliced
from podsize._yaml.source import TextFile

_SPARE = ".podsize-{}.tmp"
_CHANGED = "it changed while podsize was working. Run again."


class FileEdit(NamedTuple):
    source: TextFile
    """The file as it was read."""
    splices: list[Splice]
    creates: bool = False
    removes: bool = False

    def content(self) -> bytes:
        return self.source.encode(spliced(self.source.text, self.splices))


def replace_files(edits: Sequence[FileEdit]) -> None:
    """Write every new content beside its file, and only then move each into place, in order."""
    targets = [os.path.realpath(edit.source.name) for edit in edits]
    _check(edits, targets)
    spares = [_spare_beside(target) for target in targets]
    with _working_in({os.path.dirname(target) for target in targets}) as cleanup:
        cleanup.callback(_discard, spares)
        for edit, target, spare in zip(edits, targets, spares, strict=True):
            with _reporting(edit, "No file was changed."):
                _stage(edit, target, spare)
        _check(edits, targets)
        for edit, target, spare in zip(edits, targets, spares, strict=True):
            with _reporting(edit, "Every file is whole. Run again to finish."):
                _move(edit, target, spare)


@contextmanager
def _working_in(folders: set[str]) -> Iterator[ExitStack]:
    """Spares in a folder that no run has locked were left by one that was killed."""
    with ExitStack() as held:
        for folder in sorted(folders)[: room_for_locks(len(folders))]:
            with ExitStack() as briefly:
                if lock(folder, briefly, "alone if free"):
                    _discard(glob(os.path.join(escape(folder), _SPARE.format("[0-9a-f]" * 16))))
            lock(folder, held, "shared")
        yield held


def _move(edit: FileEdit, target: str, spare: str) -> None:
    """Of two runs that change one file at once, the second fails."""
    with ExitStack() as held:
        lock(target, held, "alone")
        if edit.creates:
            with suppress(OSError):  # Unlike a rename, a link never replaces a file.
                os.link(spare, target)
                return
        if obstacle := _obstacle(edit, target):
            raise PodsizeError(f"{edit.source.name}: {obstacle}", "Every file is whole.")
        if edit.removes:
            os.remove(edit.source.name)
        else:
            os.replace(spare, target)


def _spare_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), _SPARE.format(secrets.token_hex(8)))


def _check(edits: Sequence[FileEdit], targets: Sequence[str]) -> None:
    problems, seen = [], set()
    for edit, target in zip(edits, targets, strict=True):
        twice = "two inputs would change it. Write them one at a time." if target in seen else None
        if obstacle := twice or _obstacle(edit, target):
            problems.append(f"{edit.source.name}: {obstacle}")
        seen.add(target)
    if problems:
        raise PodsizeError(*problems, "No file was changed.")


def _obstacle(edit: FileEdit, target: str) -> str | None:
    if edit.creates or not os.path.lexists(edit.source.name):
        return None if edit.creates and not os.path.lexists(target) else _CHANGED
    mode = os.stat(edit.source.name).st_mode
    if not stat.S_ISREG(mode):
        return "it is not a regular file. Use podsize render."
    # The mode is a statement of intent even to root, whom it does not bind.
    if not mode & 0o222 or not os.access(target, os.W_OK):
        return "it is read-only. Make it writable, or use podsize render."
    return None if read_bytes(target) == edit.source.encode(edit.source.text) else _CHANGED


def _stage(edit: FileEdit, target: str, spare: str) -> None:
    if edit.removes:
        return
    mode = 0o666 if edit.creates else 0o600
    with open(spare, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
        if not edit.creates:
            owner = os.stat(target)
            with suppress(OSError, AttributeError):  # Only root may give a file away.
                os.chown(spare, -1, owner.st_gid)
                os.chown(spare, owner.st_uid, -1)
            shutil.copystat(target, spare)
        stream.write(edit.content())
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _reporting(edit: FileEdit, outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = cause_of(error)
        raise PodsizeError(f"{edit.source.name}: could not write: {cause}. {outcome}") from None


def _discard(paths: Sequence[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.remove(path)
