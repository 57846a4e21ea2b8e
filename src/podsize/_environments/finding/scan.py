"""Finding the sources below some paths. Nothing is rendered here."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.values.environment_names import ALSO_APPLICATIONS, PARENTS, STAGES, is_common
from podsize._sources.files.source import FileRef
from podsize._sources.registry import FILES, PACKAGINGS, Packaging
from podsize._sources.source import RenderOptions, Source, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.globs import is_excluded


class Unreadable(SourceRef, frozen=True):
    """A path that failed while it was searched. It hides no other path."""

    runs_program = False

    path: str
    problems: tuple[str, ...]

    def read(self) -> Source:
        raise PodsizeError(*self.problems)


class Nested(NamedTuple):
    """A file or folder below a kustomization, which may or may not use it."""

    path: str
    ref: SourceRef
    above: str
    """The folder of that kustomization."""
    above_ref: SourceRef
    above_is_named: bool


class Found(NamedTuple):
    sources: dict[str, SourceRef]
    """Each source once, by its path, without those that another is built from."""
    packagings: dict[SourceRef, Packaging]
    """All sources that were met, including the bases that others build on."""
    nested: list[Nested]
    named: Sequence[str]
    """The paths that the search started from."""


def find_sources(
    paths: Sequence[str], options: RenderOptions, exclude: Sequence[str] = ()
) -> Found:
    scan = _Scan(options, exclude)
    starts = [_marked_folder(path, options.checkout) or path for path in paths]
    # To name only what is excluded is to ask for it.
    for start in [path for path in starts if not is_excluded(path, path, exclude)] or starts:
        scan.start = start
        scan.visit(start, named=True)
    return scan.found(starts)


def _marked_folder(path: str, checkout: Checkout) -> str | None:
    """A kustomization or a Chart.yaml stands for its folder."""
    folder, name = os.path.split(path)
    is_marker = any(name in each.markers for each in PACKAGINGS) and _may_be_file(path, checkout)
    return (folder or ".") if is_marker else None


def _may_be_file(path: str, checkout: Checkout) -> bool:
    """A link that leads outside counts, so that reading it says why it is refused."""
    return not checkout.holds(path) or checkout.is_file(path)


class _Scan:
    def __init__(self, options: RenderOptions, exclude: Sequence[str]) -> None:
        self._options, self._checkout, self._exclude = options, options.checkout, exclude
        self.start = "."
        self._packagings: dict[SourceRef, Packaging] = {}
        self._nested: dict[str, Nested] = {}
        self._found: dict[str, tuple[str, SourceRef]] = {}
        """The path as it was spelt, and its source, by real path. So are the sets."""
        self._named: set[str] = set()
        self._folders: set[str] = set()
        self._users: dict[str, set[str]] = {}
        """The sources that are built from each part."""
        self._failed: dict[str, SourceRef] = {}

    def visit(self, path: str, *, named: bool) -> None:
        real = self._checkout.resolved(path)
        try:
            if ref := self._source_at(path, named):
                for part in ref.parts():
                    self._users.setdefault(part, set()).add(real)
                if named or ref.stands_alone():
                    self._add(real, path, ref, named)
                    self._look_below(path, (path, ref, named), {real})
            elif real not in self._folders:
                self._folders.add(real)
                for entry in self._entries(path):
                    self.visit(entry, named=False)
        except PodsizeError as error:
            self._failed[path] = Unreadable(path, error.args)
            self._packagings[self._failed[path]] = FILES

    def _entries(self, folder: str) -> list[str]:
        names = (name for name in self._checkout.names_in(folder) if not name.startswith("."))
        paths = (n if folder == "." and n != "-" else os.path.join(folder, n) for n in names)
        return [path for path in paths if not is_excluded(path, self.start, self._exclude)]

    def _look_below(self, folder: str, above: tuple[str, SourceRef, bool], seen: set[str]) -> None:
        """A fault here is no error, as Kustomize does not look either."""
        if not self._packagings[above[1]].lists_files:
            return
        with suppress(PodsizeError):
            for path in filter(self._checkout.holds, self._entries(folder)):
                real = self._checkout.real(path)
                if real in seen or _marked_folder(path, self._checkout):
                    continue
                seen.add(real)
                ref = self._source_at(path, False)
                if ref is None:
                    self._look_below(path, above, seen)
                elif not _serves_others(ref):
                    self._nested.setdefault(real, Nested(path, ref, *above))
                    self._look_below(path, (path, ref, above[2]), seen)

    def _source_at(self, path: str, named: bool) -> SourceRef | None:
        """Return None for a plain folder."""
        options, checkout = self._options, self._checkout
        # A link that leads outside is refused only if it could hold manifests.
        is_outside = not checkout.holds(path) and not os.path.isdir(path)
        if path == "-" or is_outside or not checkout.is_folder(path):
            claiming = (each for each in PACKAGINGS if self._is_claimed(path, each))
            packaging = next(claiming, FILES)
        elif marked := next((each for each in PACKAGINGS if self._is_marked(path, each)), None):
            packaging, options = marked, replace(options, checkout=checkout.seen_from(path))
        else:
            return None
        ref_at = packaging.ref_at
        ref = ref_at(path, options) if ref_at else FileRef(path, named, checkout)
        self._packagings[ref] = packaging
        return ref

    def _is_claimed(self, file: str, packaging: Packaging) -> bool:
        if packaging.is_declared:
            return packaging.is_declared(file, self._options)
        return bool(packaging.claims and packaging.claims(file, self._checkout))

    def _is_marked(self, folder: str, packaging: Packaging) -> bool:
        files = (os.path.join(folder, name) for name in packaging.markers)
        return any(_may_be_file(file, self._checkout) for file in files)

    def _add(self, real: str, path: str, ref: SourceRef, named: bool) -> None:
        earlier = self._found.get(real)
        # A link's name may mark a manifest where its target's does not.
        says_more = earlier and (named or not os.path.splitext(earlier[0])[1])
        if not earlier or (says_more and real not in self._named):
            self._found[real] = path, ref
        if named:
            self._named.add(real)

    def _environments_among(self, bases: Collection[str]) -> Iterator[str]:
        """Yield the overlays that are deployed although a sibling builds on them, as on `prod`."""
        shown = (os.path.split(real) for real in self._found if real not in bases)
        names = {name for parent, name in shown if os.path.basename(parent) in PARENTS}
        for real in filter(self._found.__contains__, bases):
            (parent, name), users = os.path.split(real), self._users[real]
            is_named = name.lower() in STAGES - ALSO_APPLICATIONS or (
                name in names and os.path.basename(parent) in PARENTS and not is_common(name)
            )
            # One that its own environment takes in is counted there.
            own = (os.path.relpath(user, os.path.dirname(parent)).split(os.sep) for user in users)
            is_apart = is_named and not any(name in steps for steps in own)
            has_sibling = any(os.path.dirname(user) == parent for user in users)
            if is_apart and has_sibling and self._packagings[self._found[real][1]].lists_files:
                yield real

    def found(self, starts: Sequence[str]) -> Found:
        hidden = self._users.keys() - self._named
        hidden -= set(self._environments_among(hidden))
        found = (each for real, each in self._found.items() if real not in hidden)
        known = self._users.keys() | self._found.keys()
        nested = [each for real, each in self._nested.items() if real not in known]
        return Found(self._failed | dict(found), self._packagings, nested, starts)


def _serves_others(ref: SourceRef) -> bool:
    try:
        return not ref.stands_alone()
    except PodsizeError:
        return False
