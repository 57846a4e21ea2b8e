"""Copying a part of a revision, without touching the checkout or its index.

Of a folder, only the files that a search would open are copied, and its charts whole. Then comes
what those name: a link's target, a kustomization's files and a chart's local dependencies.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from podsize._environments.unrendered import possible_paths
from podsize._model.errors import PodsizeError
from podsize._sources.helm.contents import missing_dependencies
from podsize._sources.helm.source import CHART_FILE
from podsize._sources.helmfile.source import is_helmfile
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.kustomize.kustomization import kustomization_from
from podsize._system.checkout import Checkout
from podsize._system.files import read_source
from podsize._system.git import git

_LINK, _SUBMODULE = "120000", "160000"
_MAY_BE_READ = re.compile(
    r"\.(ya?ml|json|jsonnet|libsonnet|gotmpl|tgz)(\.[^/]*)?$"
    r"|(^|/)(kustomization|\.sourceignore|values[^/]*)$",
    re.IGNORECASE,
)


class PartialCopy:
    """Names are git's: from the root, which is "" itself."""

    def __init__(self, root: Path, tree: str, folder: Path, index: str) -> None:
        self._root, self.folder = root, folder
        self._variables = {"GIT_INDEX_FILE": index, "GIT_LFS_SKIP_SMUDGE": "1"}
        self._git("read-tree", "--no-sparse-checkout", tree)
        entries = (line.split("\t", 1) for line in self._git("ls-files", "-sz").split("\0")[:-1])
        self._modes = {name: about.partition(" ")[0] for about, name in entries}
        self._names = sorted(name for name, mode in self._modes.items() if mode != _SUBMODULE)
        self._copied: set[str] = set()
        self._asked: set[str] = set()
        self.charts: list[Path] = []

    @property
    def is_whole(self) -> bool:
        return len(self._copied) == len(self._names)

    def add(self, path: Path) -> None:
        """Make a path in the copy ready to be read, if the revision has it."""
        self._copy(self._needed_for(path))

    def add_all(self) -> None:
        self._copy(self._names)

    def _copy(self, wanted: Iterable[str]) -> None:
        while names := sorted(set(wanted) - self._copied):
            given = b"\0".join(map(os.fsencode, names))
            self._git("checkout-index", f"--prefix={self.folder}/", "-z", "--stdin", given=given)
            self._copied.update(names)
            self.charts += (self.folder / n for n in map(_chart_of, names) if n is not None)
            wanted = () if self.is_whole else [e for name in names for e in self._named_by(name)]

    def _needed_for(self, path: Path) -> Iterator[str]:
        path = Path(os.path.normpath(path))
        if not path.is_relative_to(self.folder):
            return
        steps = path.relative_to(self.folder).parts
        name = "/".join(steps)
        if name in self._asked:
            return
        self._asked.add(name)
        # One of the folders on the way may be a link.
        for start in ("/".join(steps[:count]) for count in range(1, len(steps) + 1)):
            if self._modes.get(start) == _SUBMODULE:
                (self.folder / start).mkdir(parents=True, exist_ok=True)
            elif start in self._modes:
                yield start
        if steps and steps[-1] in (CHART_FILE, *KUSTOMIZATION_FILES):
            yield from self._needed_for(path.parent)
        if below := self._below(name):
            path.mkdir(parents=True, exist_ok=True)
        for each in below:
            if (chart := _chart_of(each)) is not None:
                yield from self._below(chart)
            elif _MAY_BE_READ.search(each) or self._modes[each] == _LINK:
                yield each

    def _below(self, folder: str) -> list[str]:
        if not folder:
            return self._names
        # "0" is the character after "/".
        start, end = (bisect_left(self._names, folder + mark) for mark in "/0")
        return self._names[start:end]

    def _named_by(self, name: str) -> Iterator[str]:
        file = self.folder / name
        if file.is_symlink():
            yield from self._behind(file)
        paths: Iterable[str] = ()
        if file.name in KUSTOMIZATION_FILES:
            with suppress(PodsizeError):  # Reading it reports the fault.
                paths = list(possible_paths(kustomization_from(read_source(str(file))).data))
        elif file.name == CHART_FILE:
            addresses = (each.repository for each in missing_dependencies({file.name: str(file)}))
            paths = [each[len("file://") :] for each in addresses if each.startswith("file://")]
        elif file.name.endswith(".gotmpl") or is_helmfile(str(file), Checkout([os.sep])):
            yield from self._names  # Its templates may read any file.
        for path in paths:
            yield from self._needed_for(file.parent / path)

    def _behind(self, link: Path) -> Iterator[str]:
        """A link to a folder may be a part of a chart, which reads every file in it."""
        target = Path(os.path.normpath(link.parent / link.readlink()))
        yield from self._needed_for(target)
        if target.is_relative_to(self.folder):
            yield from self._below("/".join(target.relative_to(self.folder).parts))

    def _git(self, *args: str, given: bytes = b"") -> str:
        return git(self._root, *args, variables=self._variables, given=given)


def _chart_of(name: str) -> str | None:
    folder, _, file = name.rpartition("/")
    return folder if file == CHART_FILE else None
