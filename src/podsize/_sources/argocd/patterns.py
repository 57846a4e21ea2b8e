"""Finding folders by Argo CD's patterns."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError, shown
from podsize._system.checkout import Checkout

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


def folders_matching(root: str, pattern: str, checkout: Checkout) -> Iterator[str]:
    """Match from `root`. A * stays inside one name, and hidden folders and links never match."""

    def is_plain_folder(path: str) -> bool:
        return not checkout.is_link(path) and checkout.is_folder(path)

    found = [""]
    for step in pattern.replace("[^", "[!").split("/"):
        found = [
            f"{folder}{name}/"
            for folder in found
            for name in checkout.names_in(os.path.join(root, folder))
            if not name.startswith(".")
            and fnmatchcase(name, step)
            and is_plain_folder(os.path.join(root, folder, name))
        ]
    return (folder[:-1] for folder in found)
