"""The environments that a write's trials are read in: the run's own, and the whole checkout's."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property

from msgspec.structs import replace

from podsize._app.discovery import discover
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._app.run import Listener
from podsize._environments.reading import Search
from podsize._environments.rereading import ReachedSource, Rereading, SparingReader
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.source import Source
from podsize._system.checkout import root_of
from podsize._system.git import not_checked_out
from podsize._write.helm.unrendered import unrendered


class CheckoutTrials:
    """Beyond the run's environments, a chart is rendered only if a trial reaches it."""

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

    def may_move(self, reached: ReachedSource, file: str) -> bool:
        """What the policy names may move only what lies beyond its environments."""
        named = self._named_by_policy if reached in self._outer else self._named_by_flags
        return file in named

    def is_input(self, reached: ReachedSource) -> bool:
        lineage = [reached.before or reached.after, *reached.deployers]
        return reached in self._outer and any(s and self._deploys_input(s) for s in lineage)

    def readers_of(self, file: str) -> list[tuple[str | None, Source]]:
        """Outside git a plain file's project is not known, so only the run's own are looked at."""
        readers = [each for scope in self._own for each in scope.readers_of(file)]
        outer = self._beyond if self._is_in_git else ()
        others = (each for scope in outer for each in scope.readers_of(file))
        return readers + [each for each in others if self.checkout.real(each[1].home) != file]

    def reached_by(
        self, changes: Mapping[str, bytes | None], files: Collection[str]
    ) -> list[ReachedSource]:
        scopes, reached = [*self._own, *self._beyond], []
        bases = {scope.search.checkout for scope in scopes}
        trials = {base: self._stack.enter_context(base.with_changes(changes)) for base in bases}
        for scope in scopes:
            found = list(scope.reached_by(files, trials[scope.search.checkout]))
            self._outer.update(found if scope in self._beyond else ())
            reached += found
        return reached

    @cached_property
    def _own(self) -> list[Rereading]:
        """Those of the input or the policy, whether `--env` selects them or not."""
        origin = self._origin
        read = Rereading(
            [(each.name, each.contents) for each in origin.environments], origin.search
        )
        return [read, _sparingly(origin.unread, origin.search)] if origin.unread else [read]

    @cached_property
    def _beyond(self) -> list[Rereading]:
        """The whole checkout, also what is excluded or not checked out, unless the run has it."""
        search, spec, root = self._origin.search, self._origin.specs[0], self._project()
        missing = not_checked_out(root, self._listener.note) if self._is_in_git else {}
        if missing:
            search = search.of(self._stack.enter_context(self.checkout.with_changes(missing)))
        elif not (spec.name or search.exclude) and root in map(self.checkout.real, spec.paths):
            return []
        bare = replace(spec, name=None, values=(), settings=(), release=None)
        whole = replace(bare, paths=(as_typed(root),))
        return [_sparingly([whole], replace(search, base=as_typed(root), exclude=()))]

    def _project(self) -> str:
        """Outside git it is the folder above all that the run reads."""
        if self._is_in_git:
            return self._root
        reader = self._origin.search.reader
        sources = (source for each in self._written for source in each.contents.sources)
        read = (path for source in sources for path in reader.inputs(source.ref))
        above = (os.path.dirname(self.checkout.real(path)) for path in self._paths)
        common = os.path.commonpath([*above, *map(os.path.dirname, read)])
        return max(common, self._root, key=len)

    def _deploys_input(self, source: Source) -> bool:
        files, folders = self._starts
        inputs = self._origin.search.reader.inputs(source.ref)
        return os.path.realpath(source.home) in folders or not files.isdisjoint(inputs)

    @cached_property
    def _starts(self) -> tuple[set[str], set[str]]:
        starts = [source for each in self._written for source in each.contents.starts.sources]
        homes = {os.path.realpath(source.home) for source in starts}
        return {home for home in homes if os.path.isfile(home)}, homes

    @cached_property
    def _named_by_flags(self) -> set[str]:
        return _files_named_in([self._origin.flags])

    @cached_property
    def _named_by_policy(self) -> set[str]:
        """A folder of plain files names each of them."""
        return _files_named_in(self._origin.specs) | self._starts[0]


def _files_named_in(specs: Sequence[EnvironmentSpec]) -> set[str]:
    """A chart without `--values` stands for its values.yaml. Values bring their derived file."""
    paths = [path for spec in specs for path in spec.paths]
    values = [f for s in specs for f in s.values or (f"{path}/values.yaml" for path in s.paths)]
    derived = (f"{os.path.splitext(file)[0]}.podsize.yaml" for file in values)
    return set(map(os.path.realpath, (*paths, *values, *derived)))


def _sparingly(specs: Sequence[EnvironmentSpec], search: Search) -> Rereading:
    """No cluster is contacted for them."""
    offline = [replace(spec, cluster=None, existing=()) for spec in specs]
    with search.reader.session():
        search = replace(search, reader=SparingReader(search.reader, unrendered))
        found = discover(offline, search, with_existing=False)
    return Rereading([(each.name, each.contents) for each in found], search)
