"""The files that a Flux source yields: a checkout, or copies from several put together."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct

from podsize._model.objects.document import Json
from podsize._sources.declarations.repositories import Repository
from podsize._sources.provenance import documents_of
from podsize._system.checkout import Checkout, is_within
from podsize._system.programs import scratch_folder
from podsize._yaml.dumping import dump_documents

_ALWAYS_IGNORED = (".git/",)
_IGNORED_BY_DEFAULT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml"),
    *(".sops.yaml", ".flux.yaml"),
)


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

    @contextmanager
    def opened(self, checkout: Checkout) -> Iterator[tuple[Repository, Checkout]]:
        """Its root, and a checkout that allows it.

        Copies are links to the user's files, so that positions lead back to those.
        """
        if self.repository:
            yield self.repository, checkout
            return
        with scratch_folder("an artifact") as scratch:
            artifact = Repository(os.path.realpath(scratch))
            for each in self.copies:
                with each.tree.opened(checkout) as (source, files):
                    _copy(each, source, artifact, files.allowing(scratch))
            yield artifact, checkout.allowing(scratch)

    def ignoring(self, root: str, checkout: Checkout) -> Callable[[str], bool]:
        """Tells whether Flux leaves a path below `root` out of the artifact."""

        @cache
        def rules(folder: str) -> Any:
            from pathspec import GitIgnoreSpec

            file = os.path.join(folder, ".sourceignore")
            lines = checkout.read(file).text.splitlines() if checkout.is_file(file) else []
            if folder == root:
                before = _IGNORED_BY_DEFAULT if self.ignore is None else ()
                lines = [*before, *lines, *(self.ignore or "").splitlines(), *_ALWAYS_IGNORED]
            return GitIgnoreSpec.from_lines(lines)

        def is_ignored(path: str) -> bool:
            folder = path
            while folder != root and is_within(folder, root):
                folder = os.path.dirname(folder)
                verdict = rules(folder).check_file(os.path.relpath(path, folder)).include
                if verdict is not None:
                    return bool(verdict)
            return False

        return is_ignored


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


def merged(old: Json, new: Json) -> Json:
    """As Helm merges values. A mapping that only one side has is shared, not copied."""
    result = dict(old)
    for key, value in new.items():
        is_both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if is_both else value
    return result
