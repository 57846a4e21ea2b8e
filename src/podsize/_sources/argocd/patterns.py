"""Finding files and folders by Argo CD's patterns."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError, cause_of, shown

_MOST_CHOICES = 1000
_CHOICE = re.compile(r"\{([^{}]*)\}")


def choices_of(pattern: str) -> list[str]:
    """The patterns that `{a,b}` stands for. Unlike in a shell, `{a}` is a choice too."""
    waiting, found = [pattern], []
    while waiting:
        each = waiting.pop(0)
        if choice := _CHOICE.search(each):
            head, tail = each[: choice.start()], each[choice.end() :]
            waiting += (head + option + tail for option in choice[1].split(","))
        else:
            found.append(each)
        if len(waiting) + len(found) > _MOST_CHOICES:
            raise PodsizeError(f"{shown(pattern)} passes the limit of {_MOST_CHOICES:,} choices.")
    return list(dict.fromkeys(found))


def folders_matching(root: str, pattern: str) -> Iterator[str]:
    """From `root`, with each * inside one name. Hidden folders and links never match."""
    found = [""]
    for step in pattern.replace("[^", "[!").split("/"):
        found = [
            f"{folder}{entry.name}/"
            for folder in found
            for entry in _entries(os.path.join(root, folder))
            if entry.is_dir(follow_symlinks=False)
            and not entry.name.startswith(".")
            and fnmatchcase(entry.name, step)
        ]
    return (folder[:-1] for folder in found)


def files_below(folder: str, *, recurse: bool = True) -> Iterator[str]:
    """In the order of their names. Links to folders are not followed."""
    for entry in _entries(folder):
        if entry.is_file():
            yield os.path.normpath(entry.path)
        elif recurse and entry.name != ".git" and entry.is_dir(follow_symlinks=False):
            yield from files_below(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PodsizeError(f"{folder}: {cause_of(error)}.") from None
