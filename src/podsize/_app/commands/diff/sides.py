"""One side of a diff, and what it loses from sight where the other side has a gap.

A source that only one side can render would look added or removed, with all that it deploys in
turn. So each source has a lineage: its own names and those of all that lead to it. A name is an
object's key or a path from the base folder, and so is the same on both sides.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from podsize._app.environment import Environment
from podsize._environments.changes.unread_files import configuration_among, files_read
from podsize._environments.changes.unrendered import content_of, unrendered_in
from podsize._environments.contents import Contents, joined
from podsize._environments.reading import Search
from podsize._model.errors import PodsizeError
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.comparison import UnreadFile
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.source import Source

Name = Key | str


class DiffSide:
    """It is made while its files are there."""

    def __init__(self, environments: list[Environment], search: Search) -> None:
        self.environments, self.policy, self._search = environments, search.policy, search
        self._base, sources = os.path.abspath(search.base or "."), self.contents.sources
        self.unrendered = unrendered_in(self.contents, search)
        self.inputs = {path for source in sources for path in search.reader.inputs(source.ref)}
        self.inputs.update(search.checkout.resolved(source.path) for source in sources)
        real = search.checkout.resolved(self._base)
        self._parts = {
            source: {os.path.relpath(path, real) for path in search.reader.parts(source.ref)}
            for source in sources
        }

    @property
    def contents(self) -> Contents:
        return joined([each.contents for each in self.environments])

    def reads(self, place: str) -> bool:
        """Tell whether a change of that file shows in what was counted, or in what was not."""
        real = self._search.checkout.resolved(os.path.join(self._base, place))
        return real in self._read or any(place in e.inputs for e in self.unrendered.values())

    def bytes_at(self, place: str) -> bytes | None:
        with suppress(PodsizeError):
            return self._search.checkout.read_bytes(os.path.join(self._base, place))
        return None

    def content_at(self, place: str) -> object:
        return content_of(os.path.join(self._base, place), self._search.checkout)

    def configuration(self, start: str, among: Iterable[str] | None = None) -> set[str]:
        """Return the places of the files at or below `start` that may set sizes."""
        files = self._search.checkout.files_below(start) if among is None else among
        return set(map(self.place, configuration_among(files, start, self._search)))

    @cached_property
    def _read(self) -> set[str]:
        return files_read(self.contents.sources, self._search)

    def path_of(self, place: str) -> str:
        return os.path.relpath(os.path.join(self._base, place))

    def place(self, path: str) -> str:
        """Return the path from the base folder, which is the same on both sides."""
        return os.path.relpath(path, self._base)

    def name_of(self, entry: Uncounted) -> Name:
        return entry.key or self.place(entry.file or ".")

    def names_in(self, environment: Environment) -> set[Name]:
        """Return the names of its objects and sources."""
        sources = environment.contents.sources
        own = (name for source in sources for name in self._names(source))
        return {*own, *_keys(sources, environment)}

    def gaps(self, contents: Contents, other: "DiffSide", others: Contents) -> set[Name]:
        """Return the names of what was not rendered here, without the gaps that both sides have."""
        shared = {(other.name_of(each), each.cause, each.detail) for each in others.uncounted}
        entries = {
            e for e in contents.uncounted if (self.name_of(e), e.cause, e.detail) not in shared
        }
        # An entry with no key names a file inside its source, such as a kustomization.
        owners = (
            s for s in contents.sources if any(e in entries and not e.key for e in s.uncounted)
        )
        return {*map(self.name_of, entries), *(name for s in owners for name in self._names(s))}

    def keys_below(self, gaps: Collection[Name], environment: Environment) -> set[Key]:
        """Return the keys of the objects that the gaps stand for."""
        below = _keys(self._below(gaps, environment.contents.sources), environment)
        return {*below, *(name for name in gaps if isinstance(name, Key))}

    def drop_orphans(self, other: "DiffSide") -> None:
        """Drop what looks bare or unused only because the object that deploys it is in a gap."""
        if not (gaps := self.gaps(self.contents, other, other.contents)):
            return
        deployed = (s for s in other._below(gaps, other.contents.sources) if s in other._parents)
        orphaned = {part for source in deployed for part in other._parts[source]}
        orphaned -= other._starts()
        dropped = set(self._below(orphaned & self._starts(), self.contents.sources))
        unused = {e for e in self.contents.uncounted if not e.is_deployed}
        entries = {entry for entry in unused if self.name_of(entry) in orphaned}
        entries |= {entry for source in dropped for entry in source.uncounted}
        kept = (_without(each, dropped, entries) for each in self.environments)
        if (dropped or entries) and (left := [each for each in kept if each.contents.sources]):
            self.environments = left

    def _starts(self) -> set[str]:
        return {self.place(s.path) for s in self.contents.sources if s not in self._parents}

    def _below(self, names: Collection[Name], sources: Iterable[Source]) -> Iterator[Source]:
        return (s for s in sources if names and any(name in names for name in self._lineage(s)))

    def _lineage(self, source: Source | None) -> Iterator[Name]:
        seen = set[Source]()
        while source and source not in seen:
            seen.add(source)
            yield from self._names(source)
            source = self._parents.get(source)

    def _names(self, source: Source) -> Iterator[Name]:
        if origin := self._origins.get(source):
            yield origin.key
        if source.declared_by and source.declared_by.data.get("kind"):
            yield identify(source.declared_by, self.environments[0].namespace).key
        elif not origin:
            yield self.place(source.path)

    @cached_property
    def _origins(self) -> Mapping[Source, Manifest]:
        return self.contents.origins

    @cached_property
    def _parents(self) -> dict[Source, Source | None]:
        """Each deployed source leads to the source that holds its declaration."""
        sources = self.contents.sources
        holders = {document: source for source in sources for document in source.documents}
        listers = {each.ref: source for source in sources for each in source.deployed}
        listed = {source: listers[source.ref] for source in sources if source.ref in listers}
        return {**{s: holders.get(m.document) for s, m in self._origins.items()}, **listed}


def unread_files(old: DiffSide, new: DiffSide, places: Iterable[str]) -> list[UnreadFile]:
    """Return the files at `places` that neither side reads. Both sides' files must be there."""
    return [
        UnreadFile(new.path_of(place), old.content_at(place), new.content_at(place))
        for place in sorted(places)
        if not (old.reads(place) or new.reads(place) or old.bytes_at(place) == new.bytes_at(place))
    ]


def newly_broken(
    old: DiffSide, was: Sequence[Uncounted], new: DiffSide, now: Sequence[Uncounted]
) -> list[Uncounted]:
    """Return those of `now` that the repository's files break, and did not break before."""
    before = [entry for entry in was if entry.failure == "files"]
    counts, details = Counter(map(old.name_of, before)), {entry.detail for entry in before}
    fresh = []
    # One object can fail several times, as an ApplicationSet does. Equal errors pair up first.
    for entry in sorted(now, key=lambda each: each.detail not in details):
        if entry.failure == "files":
            counts[new.name_of(entry)] -= 1
            fresh += [entry] * (counts[new.name_of(entry)] < 0)
    return fresh


def _keys(sources: Iterable[Source], environment: Environment) -> Iterator[Key]:
    return (identify(d, environment.namespace).key for s in sources for d in s.documents)


def _without(
    environment: Environment, dropped: Collection[Source], entries: Collection[Uncounted]
) -> Environment:
    contents = environment.contents
    paths = {source.path for source in dropped}
    kept = replace(
        contents,
        sources=[source for source in contents.sources if source not in dropped],
        uncounted=[entry for entry in contents.uncounted if entry not in entries],
        broken={path: lines for path, lines in contents.broken.items() if path not in paths},
    )
    return replace(environment, contents=kept)
