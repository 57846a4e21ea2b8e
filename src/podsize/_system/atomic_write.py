"""Replacing files so that each is wholly old or wholly new, whatever happens."""

import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from glob import escape, glob
from typing import NamedTuple

from podsize._model.errors import PodsizeError, cause_of
from podsize._model.wording import some_of
from podsize._system.checkout import Checkout
from podsize._system.files import read_bytes
from podsize._system.journal import JournalEntry, abandoned_journals, journal_of
from podsize._system.locks import lock, room_for_locks
from podsize._system.signals import held_back
from podsize._yaml.editing.layout import Splice, spliced
from podsize._yaml.source import TextFile

_SPARE = ".podsize-{}.tmp"
_TWICE = "two inputs would change it. Write them one at a time."
_CHANGED = "it changed while podsize was working. Run again."


class FileEdit(NamedTuple):
    source: TextFile
    """The file as it was read."""
    splices: list[Splice]
    creates: bool = False
    removes: bool = False

    def content(self) -> bytes:
        return self.source.encode(spliced(self.source.text, self.splices))


def edit_between(name: str, old: bytes | None, new: bytes | None) -> FileEdit:
    """None stands for no file."""
    source = TextFile.decode(name, old or b"")
    whole = Splice(0, len(source.text), TextFile.decode(name, new or b"").text)
    return FileEdit(source, [whole], creates=old is None, removes=new is None)


def replace_files(edits: Sequence[FileEdit], checkout: Checkout) -> None:
    """Write every new content beside its file, and only then move each into place, in order."""
    steps = [_step(edit, checkout.real(edit.source.name)) for edit in edits]
    with _staged(edits, steps) as move_all, held_back(), journal_of(steps):
        move_all()


def undo_interrupted(paths: Sequence[str], checkout: Checkout, *, dry_run: bool) -> list[str]:
    """Put back the files of a write that was killed halfway. Return what the user should know."""
    notes = []
    for steps in abandoned_journals(paths, checkout):
        now = [read_bytes(each.file) if os.path.isfile(each.file) else None for each in steps]
        done = [each for each, content in zip(steps, now, strict=True) if content != each.old]
        names = some_of(os.path.relpath(each.file) for each in done)
        if any(content not in each[1:] for each, content in zip(steps, now, strict=True)):
            notes.append(f"a write was interrupted, and files changed since. Check {names}.")
        elif done and not dry_run:
            edits = [edit_between(each.file, each.new, each.old) for each in reversed(done)]
            with _staged(edits, [_step(edit, edit.source.name) for edit in edits]) as move_all:
                move_all()
            notes.append(f"a write was interrupted, so podsize first put back {names}.")
        elif done:
            raise PodsizeError(f"a write was interrupted after it changed {names}. Run it again.")
    return notes


def _step(edit: FileEdit, target: str) -> JournalEntry:
    old = None if edit.creates else edit.source.encode(edit.source.text)
    return JournalEntry(target, old, None if edit.removes else edit.content())


@contextmanager
def _staged(
    edits: Sequence[FileEdit], targets: Sequence[JournalEntry]
) -> Iterator[Callable[[], None]]:
    _check(edits, targets)
    spares = [_spare_beside(target.file) for target in targets]

    def for_each(step: Callable[[FileEdit, JournalEntry, str], None], outcome: str) -> None:
        for edit, target, spare in zip(edits, targets, spares, strict=True):
            try:
                step(edit, target, spare)
            except OSError as error:
                cause = f"could not write: {cause_of(error)}"
                raise PodsizeError(f"{edit.source.name}: {cause}. {outcome}") from None

    for_each(_make_folder, "No file was changed.")
    with _working_in({os.path.dirname(target.file) for target in targets}) as cleanup:
        cleanup.callback(_discard, spares)
        for_each(_stage, "No file was changed.")
        _check(edits, targets)
        yield lambda: for_each(_move, "Every file is whole. Run again to finish.")


def _make_folder(edit: FileEdit, target: JournalEntry, spare: str) -> None:
    os.makedirs(os.path.dirname(target.file), exist_ok=True)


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


def _move(edit: FileEdit, target: JournalEntry, spare: str) -> None:
    """Of two runs that change one file at once, the second fails."""
    with ExitStack() as held:
        lock(target.file, held, "alone")
        if edit.creates:
            with suppress(OSError):  # Unlike a rename, a link never replaces a file.
                os.link(spare, target.file)
                return
        if obstacle := _obstacle(edit, target):
            raise PodsizeError(f"{edit.source.name}: {obstacle}", "Every file is whole.")
        if edit.removes:
            os.remove(edit.source.name)
        else:
            os.replace(spare, target.file)


def _spare_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), _SPARE.format(secrets.token_hex(8)))


def _check(edits: Sequence[FileEdit], targets: Sequence[JournalEntry]) -> None:
    problems, seen = [], set()
    for edit, target in zip(edits, targets, strict=True):
        if obstacle := _TWICE if target.file in seen else _obstacle(edit, target):
            problems.append(f"{edit.source.name}: {obstacle}")
        seen.add(target.file)
    if problems:
        raise PodsizeError(*problems, "No file was changed.")


def _obstacle(edit: FileEdit, target: JournalEntry) -> str | None:
    if edit.creates or not os.path.lexists(edit.source.name):
        return None if edit.creates and not os.path.lexists(target.file) else _CHANGED
    mode = os.stat(edit.source.name).st_mode
    if not stat.S_ISREG(mode):
        return "it is not a regular file. Use podsize render."
    # The mode is a statement of intent even to root, whom it does not bind.
    if not mode & 0o222 or not os.access(target.file, os.W_OK):
        return "it is read-only. Make it writable, or use podsize render."
    return None if read_bytes(target.file) == target.old else _CHANGED


def _stage(edit: FileEdit, target: JournalEntry, spare: str) -> None:
    if target.new is None:
        return
    mode = 0o666 if edit.creates else 0o600
    with open(spare, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
        if not edit.creates:
            owner = os.stat(target.file)
            with suppress(OSError, AttributeError):  # Only root may give a file away.
                os.chown(spare, -1, owner.st_gid)
                os.chown(spare, owner.st_uid, -1)
            shutil.copystat(target.file, spare)
        stream.write(target.new)
        stream.flush()
        os.fsync(stream.fileno())


def _discard(paths: Sequence[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.remove(path)
