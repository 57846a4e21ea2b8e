"""The environments that some specs describe, rendered as far as the caller asks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._app.discovery.selection import may_select
from podsize._app.environment import Destination, Environment, EnvironmentSpec
from podsize._environments.reading import Search, read_environments
from podsize._environments.render_pool import SparingReader
from podsize._model.objects.document import Document
from podsize._sources.source import StandIn

if TYPE_CHECKING:
    from podsize._environments.sparing import SourceTexts

LeafTest = Callable[["SourceTexts", StandIn], bool]


class Discovery:
    """A named spec is one environment. The paths of any other are searched for several."""

    def __init__(
        self,
        specs: Sequence[EnvironmentSpec],
        search: Search,
        *,
        spares: bool = False,
        is_leaf: LeafTest | None = None,
    ) -> None:
        """If it `spares`, the environments hold stand-ins until `render` is given those.

        `is_leaf` replaces the usual test for what may be spared, which downloads remote charts.
        """
        self.specs, self.search, self._is_leaf = specs, search, is_leaf
        self._sparing = SparingReader(search.reader, self._may_spare) if spares else None
        self._destinations = [Destination(spec, search.checkout) for spec in specs]
        self.knows_cluster = any(spec.knows_cluster for spec in specs)
        self._read()

    @cached_property
    def texts(self) -> SourceTexts:
        from podsize._environments.sparing import SourceTexts

        return SourceTexts(self.search, downloads=self._is_leaf is None)

    def render(self, stand_ins: Iterable[StandIn]) -> bool:
        """Return whether the environments had any of them. They are then found anew."""
        with self.search.reader.session():
            if is_new := bool(self._sparing and self._sparing.render(stand_ins)):
                self._read()
        return is_new

    def render_selected(self, globs: Sequence[str]) -> None:
        self._render_whole(lambda: may_select(self.environments, globs))

    def render_readers(self, files: Collection[str]) -> None:
        self._render_whole(lambda: self.readers_of(files))

    def readers_of(self, files: Collection[str]) -> list[Environment]:
        """Return the environments that are made from one of these real paths."""

        def is_reader(environment: Environment) -> bool:
            starts, inputs = environment.contents.starts, self.search.reader.inputs
            sources = (*starts.sources, *(s for each in starts.clusters for s in each.sources))
            return any(not inputs(source.ref).isdisjoint(files) for source in sources)

        return list(filter(is_reader, self.environments)) if files else []

    def with_existing(self, environments: Sequence[Environment] = ()) -> list[Environment]:
        """Return its environments, or these versions of them, with what runs in their clusters."""
        running: list[Sequence[Document]] = []
        for destination, own in zip(self._destinations, self._by_spec, strict=True):
            arriving = (each.contents for each in own)
            running += [destination.read_existing(self.search.policy, *arriving)] * len(own)
        pairs = zip(environments or self.environments, running, strict=True)
        return [replace(each, existing=existing) for each, existing in pairs]

    def _may_spare(self, source: StandIn) -> bool:
        return self._is_leaf(self.texts, source) if self._is_leaf else self.texts.is_leaf(source)

    def _render_whole(self, chosen: Callable[[], Iterable[Environment]]) -> None:
        """Rendering may regroup the environments, so they are chosen again each time."""
        while self.render(source for each in chosen() for source in each.rests_on):
            pass

    def _read(self) -> None:
        reader = self.search.reader
        self._by_spec = reader.overlapping(self._found, self.specs, self._destinations)
        self.environments = [each for own in self._by_spec for each in own]
        if any(each.rests_on for each in self.environments):
            starts = dict.fromkeys(each.contents.starts for each in self.environments)
            self.render([source for each in starts for source in self.texts.may_hold_missed(each)])

    def _found(self, spec: EnvironmentSpec, destination: Destination) -> list[Environment]:
        search = replace(self.search, reader=self._sparing or self.search.reader)
        search = replace(search, base=None) if spec.name else search
        return [
            Environment(
                each.contents,
                destination.namespace,
                name=":".join(dict.fromkeys(filter(None, (spec.name or each.name, each.cluster))))
                or None,
                kube_version=spec.kube_version,
                paths=each.paths,
                grouping=each.grouping,
                rests_on=each.rests_on,
            )
            for each in read_environments(
                spec.paths, destination.render_options(search.policy), search
            )
        ]


def discover(specs: Sequence[EnvironmentSpec], search: Search) -> list[Environment]:
    """Return every environment, with all its sources read."""
    return Discovery(specs, search).with_existing()


def discover_others(
    specs: Sequence[EnvironmentSpec], search: Search, is_leaf: LeafTest | None = None
) -> Discovery:
    """Find environments that are not planned. They keep their stand-ins, and get no cluster."""
    offline = [replace(spec, cluster=None, existing=()) for spec in specs]
    return Discovery(offline, search, spares=True, is_leaf=is_leaf)
