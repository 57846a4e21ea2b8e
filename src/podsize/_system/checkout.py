"""The files that a run may open, and where a path may lead.

A pull request can change any file of a repository, so every path that a file names is resolved
here, links included, and refused if it ends outside the checkout.

An earlier revision and a trial with edits are the working tree with some files changed. They keep
the working tree's names, so that results compare. Their content lies in a scratch tree, in which
the folders above a changed file are real and all else is a link to the working tree.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple

from podsize._model.errors import PodsizeError, cause_of, shown
from podsize._system.files import STDIN, read_bytes
from podsize._yaml.source import TextFile

_MOST_LINKS = 40


class OutsideError(PodsizeError):
    """A path leads out of the checkout."""


class Link(NamedTuple):
    target: str


Content = bytes | Link | None
"""None stands for a file that is not there."""


class Checkout:
    """Paths start from the working directory. It is safe to share between threads."""

    def __init__(self, allowed: Iterable[str]) -> None:
        """`allowed` are the files and folders that may be opened, with all below them."""
        self._allowed = tuple(dict.fromkeys(map(os.path.realpath, allowed)))
        self.changed: Mapping[str, Content] = {}
        """What differs from the working tree, by real path."""
        self._scratch = ""
        self._copied: tuple[str, ...] = ()
        self._texts: dict[tuple[str, bytes, str], TextFile] = {}
        self._folders: dict[str, str] = {}
        """The real path of each folder that a path has led through."""

    @classmethod
    def around(cls, paths: Sequence[str], allowed: Sequence[str] = ()) -> Checkout:
        """Allow the repositories of the working directory and `paths`. The user gave both lists."""
        named = [path for path in paths if path != "-"]
        return cls([*map(root_of, (".", *named)), *named, *allowed])

    def allowing(self, *folders: str) -> Checkout:
        """Return the same files, and those of podsize's own folders, such as an unpacked chart."""
        wider = copy(self)
        wider._allowed = tuple(dict.fromkeys((*self._allowed, *map(os.path.realpath, folders))))
        return wider

    def seen_from(self, folder: str) -> Checkout:
        """Outside git nothing marks the top, so a plain overlay or chart may name any `../`."""
        is_in_git = os.path.lexists(os.path.join(root_of(self.resolved(folder)), ".git"))
        return self if is_in_git else self.allowing(os.sep)

    @contextmanager
    def with_changes(self, changes: Mapping[str, Content]) -> Iterator[Checkout]:
        """Give a checkout in which the files at these real paths differ, until the block ends."""

        from podsize._system.programs import scratch_folder

        trial = copy(self)
        trial.changed = {**self.changed, **changes}
        folders = (
            next(each for each in folders_above(f) if _is_plain_folder(each)) for f in trial.changed
        )
        trial._copied = tuple({root_of(folder) for folder in set(folders)})
        with scratch_folder("the checkout") as scratch:
            trial._scratch = os.path.realpath(scratch)
            trial._fill_scratch()
            yield trial

    def with_files_of(self, other: Checkout) -> Checkout:
        """Return the files of another revision or trial, with all that either of the two allows."""
        return other.allowing(*self._allowed)

    def working_tree(self) -> Checkout:
        return Checkout(self._allowed)

    def real(self, path: str) -> str:
        """Return where a path leads, whether or not a file is there. Raise if that is outside."""
        if "\0" not in path and self._is_allowed(real := self.resolved(path)):
            return real
        fix = "If you trust it, add --allow-path with the folder that it leads to."
        raise OutsideError(f"the path {shown(path)} leaves its repository. {fix}")

    def holds(self, path: str) -> bool:
        return "\0" not in path and self._is_allowed(self.resolved(path))

    def on_disk(self, path: str) -> str:
        """Return the path to give a program. A link below a folder may lead to the working tree."""
        return self._in_scratch(self.real(path))

    def read_bytes(self, path: str) -> bytes:
        if path == "-":
            return read_bytes(path)
        on_disk = self.on_disk(path)
        # A shell's pipe, such as /dev/fd/63, opens only by the name that it was given.
        return read_bytes(path if on_disk.startswith("/proc/") else on_disk, name=path)

    def read(self, path: str) -> TextFile:
        """A file that is read again with the same content, also in a revision, is parsed once."""
        source = TextFile.decode(STDIN if path == "-" else path, self.read_bytes(path))
        source.is_shared = True
        return self._texts.setdefault((source.name, source.bom, source.text), source)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.on_disk(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.on_disk(path))

    def exists(self, path: str) -> bool:
        return os.path.exists(self.on_disk(path))

    def is_link(self, path: str) -> bool:
        folder, name = os.path.split(os.path.join(os.getcwd(), path).rstrip(os.sep))
        real = os.path.join(self.resolved(folder), name)
        content = self.changed.get(real)
        return isinstance(content, Link) if real in self.changed else os.path.islink(real)

    def files_below(self, folder: str, *, recurse: bool = True) -> Iterator[str]:
        """They come in the order of their names. Links to folders are not followed.

        A link that leads outside is among them, so that reading it says why it is refused.
        """
        for name in self.names_in(folder) if self.is_folder(folder) else ():
            path = os.path.normpath(os.path.join(folder, name))
            if name == ".git":
                continue
            if not self.holds(path) or self.is_file(path):
                yield path
            elif recurse and not self.is_link(path):
                yield from self.files_below(path)

    def names_in(self, folder: str) -> list[str]:
        """Return them sorted, and with the hidden ones. Some may lead outside."""
        try:
            return sorted(os.listdir(self.on_disk(folder)))
        except OSError as error:
            raise PodsizeError(f"{folder}: {cause_of(error)}.") from None

    def glob(self, pattern: str, folder: str) -> list[str]:
        """Return the sorted names from `folder` that match and stay inside. `**` spans folders."""
        root = self.on_disk(folder)
        found = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)
        return sorted(name for name in found if self.holds(os.path.join(folder, name)))

    def __eq__(self, other: object) -> bool:
        own = self._allowed, self._scratch
        return isinstance(other, Checkout) and own == (other._allowed, other._scratch)

    def __hash__(self) -> int:
        return hash((self._allowed, self._scratch))

    def resolved(self, path: str) -> str:
        """This is `real`, but the path may lead outside. It only serves to compare paths."""
        real = path if path.startswith(os.sep) else os.path.join(os.getcwd(), path)
        if not self._scratch:
            return self._real_path(real)
        # A link with an absolute target leads to the working tree, where the changes are not.
        for _ in range(_MOST_LINKS):
            last, real = real, self._real_path(self._in_scratch(real))
            if (real := real.removeprefix(self._scratch) or os.sep) == last:
                break
        return real

    def _real_path(self, absolute: str, links: int = 0) -> str:
        """This is `os.path.realpath`, but it looks at each folder on the way only once."""
        folder, _, name = absolute.rpartition(os.sep)
        if name in ("", ".", "..") or not folder or links > _MOST_LINKS:
            return os.path.realpath(absolute)
        if (above := self._folders.get(folder)) is None:
            above = self._real_path(folder, links).rstrip(os.sep)
            if os.path.isdir(above):
                self._folders[folder] = above
        path = above + os.sep + name
        # A name that the locale cannot spell must raise here, and not pass for a missing file.
        if not os.path.islink(os.fsencode(path)):
            return path
        target = os.readlink(path)
        # A revision's scratch tree is made of links with absolute targets.
        is_absolute = target.startswith(os.sep)
        return self._real_path(target, links + 1) if is_absolute else os.path.realpath(path)

    def _is_allowed(self, real: str) -> bool:
        """CI may keep a token in .git, so that counts as outside."""
        for root in self._allowed:
            if is_within(real, root) and ".git" not in real[len(root) :].lower().split(os.sep):
                return True
        return False

    def _in_scratch(self, absolute: str) -> str:
        is_copied = any(is_within(absolute, root) for root in self._copied)
        return self._scratch + absolute if is_copied else absolute

    def _fill_scratch(self) -> None:
        above = {each for file in self.changed for each in folders_above(file)}
        folders = {each for each in above if self._in_scratch(each) != each}
        files = {file: content for file, content in self.changed.items() if content is not None}
        # What lies below a changed path in the working tree is gone with it.
        same = (
            each for each in folders if self.changed.keys().isdisjoint((each, *folders_above(each)))
        )
        kept = {name: _stand_in(name) for name in _entries(same)}
        kept = {n: link for n, link in kept.items() if n not in folders and n not in self.changed}
        # A folder is made only for what it holds, so one whose files are all gone is gone too.
        for name, content in {**kept, **files}.items():
            os.makedirs(os.path.dirname(target := self._scratch + name), exist_ok=True)
            if isinstance(content, Link):
                os.symlink(content.target, target)
            else:
                with open(target, "xb") as stream:
                    stream.write(content)


def _entries(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        if _is_plain_folder(folder):
            yield from (os.path.join(folder, name) for name in os.listdir(folder))


def _is_plain_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def _stand_in(path: str) -> Link:
    """A link keeps its own text, so that it finds a changed file."""
    return Link(os.readlink(path) if os.path.islink(path) else path)


def folders_above(path: str) -> Iterator[str]:
    """Yield the nearest first, and the root last."""
    while path != (path := os.path.dirname(path)):
        yield path


def is_within(path: str, folder: str) -> bool:
    """Both are real paths."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def root_of(path: str) -> str:
    """Return git's top level, or outside git the working directory, or else the path's folder."""
    real, here = os.path.realpath(path), os.getcwd()
    start = real if os.path.isdir(real) else os.path.dirname(real)
    tops = (each for each in (start, *folders_above(start)) if os.path.lexists(f"{each}/.git"))
    return next(tops, here if is_within(start, here) else start)
