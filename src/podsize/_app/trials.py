"""The environments that a write's trials are read in: the run's own, and the whole checkout's."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._app.discovery.found import LeafTest, discover_others
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._app.run import Listener
from podsize._environments.changes.rereading import ReachedSource, Rereading
from podsize._environments.reading import Search
from podsize._model.errors import PodsizeError
from podsize._sources.declarations.clones import is_cached
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.source import Source, StandIn
from podsize._system.checkout import Checkout, root_of
from podsize._system.git import not_checked_out

if TYPE_CHECKING:
    from podsize._environments.sparing import SourceTexts

_NOT_SEARCHED = ".venv", "node_modules"
_DEPTH = 4
"""Outside git, the folder above a project may be a home folder or /tmp."""


class CheckoutTrials:
    """Beyond the run's environments, a source is rendered only if a trial reaches it."""

    def __init__(
        self, written: Sequence[Environment], listener: Listener, stack: ExitStack
    ) -> None:
        """The trials' files last until `stack` is closed."""
        assert written[0].origin is not None
        self._written, self._origin = written, written[0].origin
        self._listener, self._stack = listener, stack
        self.checkout = self._origin.search.checkout
        self._paths = [path for spec in self._origin.specs for path in spec.paths]
        self._root = root_of(self._paths[0])
        self._is_in_git = os.path.lexists(os.path.join(self._root, ".git"))
        self._outer: set[ReachedSource] = set()
        self._beyond = cache(self._read_beyond)

    def may_move(self, reached: ReachedSource, file: str) -> bool:
        """What the policy names may move only what lies beyond its environments."""
        if reached not in self._outer:
            return file in self._named_by_flags
        if not self.is_input(reached):
            return file in self._named_by_policy
        # A plain file of the run's may be a manifest in the overlays and folders of others.
        is_twin = not reached.before or self.checkout.resolved(reached.before.home) == file
        is_declaration = any(file in self._inputs(each) for each in reached.deployers)
        return file in self._starts[0] and not (is_twin or is_declaration)

    def is_input(self, reached: ReachedSource) -> bool:
        lineage = [reached.before or reached.after, *reached.deployers]
        return reached in self._outer and any(s and self._deploys_input(s) for s in lineage)

    def readers_of(self, file: str) -> list[tuple[str | None, Source]]:
        """Outside git, nothing shows what else belongs to the plain files that the user names."""
        readers = [each for scope in self._own for each in scope.readers_of(file)]
        outer = self._beyond(frozenset()) if self._is_in_git or file not in self._starts[0] else ()
        others = (each for scope in outer for each in scope.readers_of(file))
        return readers + [each for each in others if self.checkout.resolved(each[1].home) != file]

    def reached_by(
        self, changes: Mapping[str, bytes | None], files: Collection[str]
    ) -> list[ReachedSource]:
        # The readers of a named file are only listed, and they have to spell out its folder.
        names = (os.path.basename(os.path.dirname(f.removeprefix(self._root))) for f in files)
        beyond = self._beyond(frozenset(names if self._named_by_flags.issuperset(files) else ()))
        scopes, reached = [*self._own, *beyond], []
        bases = {scope.search.checkout for scope in scopes}
        trials = {base: self._stack.enter_context(base.with_changes(changes)) for base in bases}
        for scope in scopes:
            found = list(scope.reached_by(files, trials[scope.search.checkout]))
            self._outer.update(found if scope in beyond else ())
            reached += found
        return reached

    @cached_property
    def _own(self) -> list[Rereading]:
        """Return the environments of the input or the policy, also those that `--env` omits."""
        origin = self._origin
        read = [(each.name, each.contents) for each in origin.environments]
        unread = [_sparingly(origin.unread, origin.search)] if origin.unread else []
        return [Rereading(read, origin.search), *unread]

    def _read_beyond(self, names: frozenset[str]) -> list[Rereading]:
        """Read the rest of the checkout, also what is excluded or not checked out."""
        search, spec, project = self._origin.search, self._origin.specs[0], self._project()
        root = max(project, self._root, key=len)
        missing = not_checked_out(root, self._listener.note) if self._is_in_git else {}
        if missing:
            search = search.of(self._stack.enter_context(self.checkout.with_changes(missing)))
        is_sifted = search.exclude or self._written[0].grouping.left_out
        is_part = spec.name or is_sifted or root not in map(self.checkout.real, spec.paths)
        bare = replace(spec, name=None, values=(), chart_values=(), settings=(), release=None)
        search = replace(search, base=as_typed(root), exclude=(), keeps_samples=True)
        whole = [replace(bare, paths=(as_typed(root),))] if missing or is_part else []
        scopes = [_sparingly(whole, search, partial(_is_leaf, names=names))] if whole else []
        # A scan passes over an overlay that is hidden, or that lies unused below another.
        search = search if project == root else search.of(search.checkout.allowing(project))
        files = _kustomizations(project, search.checkout, None if self._is_in_git else _DEPTH)
        unseen = (f for f in files if not any(s.readers_of(f) for s in (*self._own, *scopes)))
        folders = [as_typed(os.path.dirname(file)) for file in unseen]
        specs = [replace(bare, name=folder, paths=(folder,)) for folder in folders]
        return [*scopes, _sparingly(specs, search, lambda *_: True)] if specs else scopes

    def _project(self) -> str:
        """Outside git it is the folder above all that the run reads, other than clones."""
        if self._is_in_git:
            return self._root
        sources = (source for each in self._written for source in each.contents.sources)
        read = (path for source in sources for path in self._inputs(source) if not is_cached(path))
        paths = (*map(self.checkout.real, self._paths), *read)
        return os.path.commonpath([os.path.dirname(path) for path in paths])

    def _deploys_input(self, source: Source) -> bool:
        files, folders = self._starts
        # An overlay is the same wherever it is deployed, but a chart has other values there.
        is_folder = (self.checkout.resolved(source.home), source.takes_values) in folders
        return is_folder or not files.isdisjoint(self._inputs(source))

    def _inputs(self, source: Source) -> frozenset[str]:
        return self._origin.search.reader.inputs(source.ref)

    @cached_property
    def _starts(self) -> tuple[set[str], set[tuple[str, bool]]]:
        starts = [source for each in self._written for source in each.contents.starts.sources]
        homes = {(self.checkout.resolved(each.home), each.takes_values) for each in starts}
        return {home for home, _ in homes if self.checkout.is_file(home)}, homes

    @cached_property
    def _named_by_flags(self) -> set[str]:
        return _files_named_in([self._origin.flags])

    @cached_property
    def _named_by_policy(self) -> set[str]:
        return _files_named_in(self._origin.specs)


def _files_named_in(specs: Sequence[EnvironmentSpec]) -> set[str]:
    """A chart without `--values` stands for its values.yaml. Values bring their derived file."""
    paths = [path for spec in specs for path in spec.paths]
    values = [f for s in specs for f in s.values or (f"{path}/values.yaml" for path in s.paths)]
    values += (file for spec in specs for _, file in spec.chart_values)
    derived = (f"{os.path.splitext(file)[0]}.podsize.yaml" for file in values)
    return set(map(os.path.realpath, (*paths, *values, *derived)))


def _kustomizations(folder: str, checkout: Checkout, depth: int | None) -> Iterator[str]:
    with suppress(PodsizeError):
        for name in checkout.names_in(folder):
            path = os.path.join(folder, name)
            if name in KUSTOMIZATION_FILES:
                yield path
            elif depth == 0 or name in _NOT_SEARCHED or name.endswith(".yaml"):
                continue
            elif checkout.holds(path) and checkout.real(path) == path and checkout.is_folder(path):
                yield from _kustomizations(path, checkout, depth and depth - 1)


def _is_leaf(texts: "SourceTexts", source: StandIn, names: Collection[str] = ()) -> bool:
    """No chart is downloaded to look at it, as a remote one reads no file of the checkout.

    With `names`, a chart that deploys others is spared too if it holds none of them.
    """
    if not texts.may_deploy(source):
        return True
    # It would be a step of a path, or a whole value.
    pattern = rf"""([/"'\[{{]|[:,-] *)({"|".join(map(re.escape, names))})(?![\w.-])"""
    return bool(names and source.namespace) and not texts.mentions(source, pattern)


def _sparingly(
    specs: Sequence[EnvironmentSpec], search: Search, is_leaf: LeafTest = _is_leaf
) -> Rereading:
    found = discover_others(specs, search, is_leaf).environments
    return Rereading([(each.name, each.contents) for each in found], search)
