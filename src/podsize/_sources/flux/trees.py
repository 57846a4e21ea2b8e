"""The files that a Flux source yields: a checkout, or copies from several put together."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from msgspec import Struct

from podsize._model.objects.document import Json
from podsize._model.objects.nested import merged
from podsize._sources.declarations.clones import with_clone
from podsize._sources.declarations.repositories import Repository
from podsize._sources.flux.ignoring import RULES_FILE, IgnoreRules
from podsize._sources.provenance import documents_of
from podsize._system.checkout import Checkout, is_within
from podsize._system.programs import scratch_folder
from podsize._yaml.dumping import dump_documents


class Copy(Struct, frozen=True):
    """What `pattern` matches in `tree` goes to `target`, as with `cp -r`."""

    tree: "Tree"
    pattern: str
    target: str
    exclude: tuple[str, ...] = ()
    merges: bool = False


class Tree(Struct, frozen=True):
    repository: Repository | None = None
    """It is None if the tree is made of `copies`."""
    ignore: str | None = None
    """These rules have the form of .gitignore, and replace Flux's defaults."""
    copies: tuple[Copy, ...] = ()
    sparse: tuple[str, ...] = ()
    """If there are any, only these folders are checked out."""
    has_submodules: bool = True

    @contextmanager
    def opened(self, checkout: Checkout) -> Iterator[tuple[Repository, Checkout]]:
        """Yield its root, and a checkout that allows it.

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
        """Give a function that tells whether Flux leaves a file below `root` out."""
        if self.repository is None:
            return lambda _: False
        return IgnoreRules(root, checkout, self.ignore, self.sparse, self.has_submodules).ignores

    def rule_files(self, files: Collection[str]) -> frozenset[str]:
        """The files that could make Flux ignore one of these."""
        found = {rules for each in self.copies for rules in each.tree.rule_files(files)}
        root = self.repository and self.repository.root
        for folder in {os.path.dirname(file) for file in files} if root else ():
            while root and is_within(folder, root) and folder != os.sep:
                found.add(os.path.join(folder, RULES_FILE))
                folder = os.path.dirname(folder)
        return frozenset(found)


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
