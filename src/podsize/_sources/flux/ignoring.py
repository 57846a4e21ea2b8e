"""The files of a repository that Flux leaves out of a source's artifact."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from podsize._system.checkout import Checkout, is_within

RULES_FILE = ".sourceignore"
_ALWAYS_IGNORED = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
_IGNORED_BY_DEFAULT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml"),
    *(".sops.yaml", ".flux.yaml", "*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv"),
    *("*.tar.gz", "*.zip"),
)
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.*?)\s*$", re.MULTILINE)

_Rule = tuple[str, Any]
"""A rule is the folder that it starts from, and one of pathspec's patterns."""


class IgnoreRules:
    def __init__(
        self,
        root: str,
        checkout: Checkout,
        ignore: str | None,
        sparse: Iterable[str],
        has_submodules: bool,
    ) -> None:
        """`ignore` and `sparse` are the source's `ignore` and `sparseCheckout`."""
        self._root, self._checkout = root, checkout
        self._ignore, self._has_submodules = ignore or "", has_submodules
        self._sparse = [os.path.normpath(os.path.join(root, each.strip("/"))) for each in sparse]
        self._by_folder: dict[str, list[_Rule]] = {}

    def ignores(self, path: str) -> bool:
        if path == self._root or not is_within(path, self._root):
            return False
        if self._sparse and not any(is_within(path, each) for each in self._sparse):
            return True
        first, last = self._around_files
        # Unlike in git, the last rule that matches wins, even below an excluded folder.
        for start, pattern in reversed([*first, *self._in_files(os.path.dirname(path)), *last]):
            name = path[len(start) + 1 :]
            above = (name[: slash.end()] for slash in re.finditer("/", name))
            if any(pattern.match_file(each) for each in (name, *above)):
                return bool(pattern.include)
        return False

    @cached_property
    def _around_files(self) -> tuple[list[_Rule], list[_Rule]]:
        """Give the rules that come before those of `.sourceignore` files, and those that follow."""
        root = self._root
        last = _rules(root, self._ignore.splitlines())
        defaults = () if last or self._in_files(root) else _IGNORED_BY_DEFAULT
        modules = "" if self._has_submodules else self._text_of(root, ".gitmodules")
        absent = [f"/{name}/" for name in _SUBMODULE.findall(modules)]
        return _rules(root, (*_ALWAYS_IGNORED, *defaults)), last + _rules(root, absent)

    def _in_files(self, folder: str) -> list[_Rule]:
        """Give the rules of the folders above this one, and then its own."""
        if folder not in self._by_folder:
            above = [] if folder == self._root else self._in_files(os.path.dirname(folder))
            own = _rules(folder, self._text_of(folder, RULES_FILE).splitlines())
            self._by_folder[folder] = above + own
        return self._by_folder[folder]

    def _text_of(self, folder: str, name: str) -> str:
        file = os.path.join(folder, name)
        return self._checkout.read(file).text if self._checkout.is_file(file) else ""


def _rules(folder: str, lines: Iterable[str]) -> list[_Rule]:
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines(lines).patterns
    return [(folder, pattern) for pattern in patterns if pattern.include is not None]
