"""The files that a Flux source yields: a checkout, or copies from several put together."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct

from podsize._model.objects.document import Json
from podsize._sources.declarations.repositories import Checkout, is_within
from podsize._sources.provenance import documents_of
from podsize._system.files import read_source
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
    checkout: Checkout | None = None
    """None if it is made of `copies`."""
    ignore: str | None = None
    """In the form of .gitignore, in place of Flux's defaults."""
    copies: tuple[Copy, ...] = ()

    @property
    def roots(self) -> list[str]:
        own = [self.checkout.root] if self.checkout else []
        return own + [root for each in self.copies for root in each.tree.roots]

    @contextmanager
    def opened(self) -> Iterator[Checkout]:
        """Copies are links to the user's files, so that positions lead back to those."""
        if self.checkout:
            yield self.checkout
            return
        with scratch_folder("an artifact") as scratch:
            artifact = Checkout(os.path.realpath(scratch))
            for each in self.copies:
                with each.tree.opened() as source:
                    _copy(each, source, artifact)
            yield artifact

    def ignoring(self, root: str) -> Callable[[str], bool]:
        """Tells whether Flux leaves a path below `root` out of the artifact."""

        @cache
        def rules(folder: str) -> Any:
            from pathspec import GitIgnoreSpec

            file = os.path.join(folder, ".sourceignore")
            lines = read_source(file).text.splitlines() if os.path.isfile(file) else []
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


def _copy(copy: Copy, source: Checkout, artifact: Checkout) -> None:
    target, pattern = os.path.abspath(artifact.path(copy.target)), os.path.normpath(copy.pattern)
    source.path(pattern)
    is_ignored = copy.tree.ignoring(source.root)
    for match in sorted(glob.glob(pattern, root_dir=source.root, include_hidden=True)):
        if pattern.endswith("/**"):
            name = os.path.relpath(match, pattern.removesuffix("/**"))
        elif match != pattern:
            name = match
        else:
            is_folder = copy.target.endswith("/") or os.path.isdir(target)
            is_folder |= os.path.isdir(os.path.join(source.root, match))
            name = os.path.basename(match) if is_folder else "."
        for file in _files(os.path.join(source.root, match)):
            inside = os.path.relpath(file, source.root)
            if not (is_ignored(file) or _is_excluded(inside, copy.exclude)):
                link = os.path.normpath(os.path.join(target, name, os.path.relpath(inside, match)))
                if is_within(link, artifact.root):
                    _place(file, link, copy.merges)


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif os.path.basename(path) != ".git":
        for folder, _, names in os.walk(path):
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


def _is_excluded(path: str, patterns: tuple[str, ...]) -> bool:
    steps = path.split("/")
    tails = ["/".join(steps[start:]) for start in range(len(steps))]
    return any(fnmatchcase(tail, each.removeprefix("**/")) for tail in tails for each in patterns)


def _place(file: str, link: str, merges: bool) -> None:
    os.makedirs(os.path.dirname(link), exist_ok=True)
    values = merged(_values(link), _values(file)) if merges and os.path.exists(link) else None
    if os.path.lexists(link):
        os.remove(link)
    if values is None:
        os.symlink(os.path.realpath(file), link)
    else:
        with open(link, "x", encoding="utf-8") as stream:
            stream.write(dump_documents([values]))


def _values(file: str) -> Json:
    return next((d.data for d in documents_of(read_source(file)) if isinstance(d.data, dict)), {})


def merged(old: Json, new: Json) -> Json:
    """As Helm merges values. A mapping that only one side has is shared, not copied."""
    result = dict(old)
    for key, value in new.items():
        is_both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if is_both else value
    return result
