"""The files that a Flux source yields: a checkout, or copies from several put together."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct

from podsize._model.objects.document import Json
from podsize._model.objects.nested import merged
from podsize._sources.declarations.clones import with_clone
from podsize._sources.declarations.repositories import Repository
from podsize._sources.provenance import documents_of
from podsize._system.checkout import Checkout, is_within
from podsize._system.programs import scratch_folder
from podsize._yaml.dumping import dump_documents

_RULES = ".sourceignore"
_ALWAYS_IGNORED = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
_IGNORED_BY_DEFAULT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml"),
    *(".sops.yaml", ".flux.yaml", "*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv"),
    *("*.tar.gz", "*.zip"),
)
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.*?)\s*$", re.MULTILINE)


class Copy(Struct, frozen=True):
    """As `cp -r` does it."""

    tree: "Tree"
    pattern: str
    target: str
    exclude: tuple[str, ...] = ()
    merges: bool = False


class Tree(Struct, frozen=True):
    repository: Repository | None = None
    """None if it is made of `copies`."""
    ignore: str | None = None
    """In the form of .gitignore, in place of Flux's defaults."""
    copies: tuple[Copy, ...] = ()
    sparse: tuple[str, ...] = ()
    """If there are any, only these folders are checked out."""
    has_submodules: bool = True

    @contextmanager
    def opened(self, checkout: Checkout) -> Iterator[tuple[Repository, Checkout]]:
        """Its root, and a checkout that allows it.

        Copies are links to the user's files, so that positions lead back to those.
        """
        if self.repository:
            yield self.repository, with_clone(self.repository, checkout)
            return
        with scratch_folder("an artifact") as scratch:
            artifact = Repository(os.path.realpath(scratch))
            for each in self.copies:
                with each.tree.opened(checkout) as (source, files):
                    _copy(each, source, artifact, files.allowing(scratch))
            yield artifact, checkout.allowing(scratch)

    def ignoring(self, root: str, checkout: Checkout) -> Callable[[str], bool]:
        """Tells whether Flux leaves a file below `root` out of the artifact."""

        def text_of(folder: str, name: str) -> str:
            file = os.path.join(folder, name)
            return checkout.read(file).text if checkout.is_file(file) else ""

        @cache
        def rules(folder: str) -> list[tuple[str, Any]]:
            """Those of the folder and of all above it, each with where it starts."""
            own = _patterns(folder, text_of(folder, _RULES).splitlines())
            return own if folder == root else [*rules(os.path.dirname(folder)), *own]

        @cache
        def fixed() -> tuple[list[tuple[str, Any]], list[tuple[str, Any]]]:
            """The rules below and above the files' own. Any rule replaces Flux's defaults."""
            last = _patterns(root, (self.ignore or "").splitlines())
            defaults = () if last or rules(root) else _IGNORED_BY_DEFAULT
            modules = "" if self.has_submodules else text_of(root, ".gitmodules")
            absent = [f"/{name}/" for name in _SUBMODULE.findall(modules)]
            return _patterns(root, (*_ALWAYS_IGNORED, *defaults)), last + _patterns(root, absent)

        def is_ignored(path: str) -> bool:
            if self.repository is None or path == root or not is_within(path, root):
                return False
            kept = (os.path.normpath(os.path.join(root, each.strip("/"))) for each in self.sparse)
            if self.sparse and not any(is_within(path, each) for each in kept):
                return True
            first, last = fixed()
            # Unlike in git, the last rule that matches wins, even below an excluded folder.
            for start, pattern in reversed([*first, *rules(os.path.dirname(path)), *last]):
                name = path[len(start) + 1 :]
                above = (name[: slash.end()] for slash in re.finditer("/", name))
                if any(pattern.match_file(each) for each in (name, *above)):
                    return bool(pattern.include)
            return False

        return is_ignored

    def rule_files(self, files: Collection[str]) -> frozenset[str]:
        """The files that could make Flux ignore one of these."""
        found = {rules for each in self.copies for rules in each.tree.rule_files(files)}
        root = self.repository and self.repository.root
        for folder in {os.path.dirname(file) for file in files} if root else ():
            while root and is_within(folder, root) and folder != os.sep:
                found.add(os.path.join(folder, _RULES))
                folder = os.path.dirname(folder)
        return frozenset(found)


def _patterns(folder: str, lines: Iterable[str]) -> list[tuple[str, Any]]:
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines(lines).patterns
    return [(folder, pattern) for pattern in patterns if pattern.include is not None]


def _copy(copy: Copy, source: Repository, artifact: Repository, checkout: Checkout) -> None:
    target, pattern = os.path.abspath(artifact.path(copy.target)), os.path.normpath(copy.pattern)
    source.path(pattern)
    is_ignored = copy.tree.ignoring(source.root, checkout)
    for match in checkout.glob(pattern.replace("**", "*"), source.root):
        if pattern.endswith("/**"):
            name = os.path.relpath(match, pattern.removesuffix("/**"))
        elif match != pattern:
            name = match
        else:
            is_folder = copy.target.endswith("/") or os.path.isdir(target)
            is_folder |= checkout.is_folder(os.path.join(source.root, match))
            name = os.path.basename(match) if is_folder else "."
        path = os.path.join(source.root, match)
        for file in [path] if checkout.is_file(path) else checkout.files_below(path):
            inside = os.path.relpath(file, source.root)
            if not (is_ignored(file) or _is_excluded(inside, copy.exclude)):
                link = os.path.normpath(os.path.join(target, name, os.path.relpath(inside, match)))
                if is_within(link, artifact.root):
                    _place(file, link, copy.merges, checkout)


def _is_excluded(path: str, patterns: tuple[str, ...]) -> bool:
    steps = path.split("/")
    tails = ["/".join(steps[start:]) for start in range(len(steps))]
    return any(fnmatchcase(tail, each.removeprefix("**/")) for tail in tails for each in patterns)


def _place(file: str, link: str, merges: bool, checkout: Checkout) -> None:
    os.makedirs(os.path.dirname(link), exist_ok=True)
    is_merged = merges and os.path.lexists(link)
    values = merged(_values(link, checkout), _values(file, checkout)) if is_merged else None
    if os.path.lexists(link):
        os.remove(link)
    if values is None:
        os.symlink(checkout.resolved(file), link)
    else:
        with open(link, "x", encoding="utf-8") as stream:
            stream.write(dump_documents([values]))


def _values(file: str, checkout: Checkout) -> Json:
    documents = documents_of(checkout.read(file))
    return next((each.data for each in documents if isinstance(each.data, dict)), {})
