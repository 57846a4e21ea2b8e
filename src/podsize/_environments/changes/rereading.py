"""Reading environments again with some files changed, and only as far as those reach."""

import os
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from podsize._environments.contents import Contents, Starts, joined
from podsize._environments.deploying.deploy_tree import expand
from podsize._environments.finding.roots import BrokenSource
from podsize._environments.reading import Search
from podsize._environments.refs import carried_over, key_of
from podsize._environments.render_pool import Reader, ReadResult
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest, identify
from podsize._sources.declarations.declared import LeftOut
from podsize._sources.source import Source, SourceRef, StandIn
from podsize._system.checkout import Checkout


class ReachedSource(Struct, frozen=True, kw_only=True, eq=False):
    """A source of some environment, on both sides of a change."""

    name: Hashable
    """It stays the same through every change."""
    environment: str | None
    label: str
    """The object that deploys it, or else its path."""
    before: Source | None
    after: Source | None
    """It is None on the side where it is not deployed."""
    deployers: Sequence[Source]
    """These are the sources above it, as they were before."""
    files: Collection[str]
    """The changed ones that it reads, or that its deployers read."""
    opened: Collection[Document]
    """The objects of both sides that only deploy others."""
    is_touched: bool
    """It is false if it reads what it read before, and only stands elsewhere in a file."""


class _SourceTree:
    """The sources that some starts deploy, each under a name that outlives an edit."""

    def __init__(self, contents: Contents, namespace: str) -> None:
        self.contents = contents
        holders = {d: s for s in contents.sources for d in s.documents if d in contents.opened}
        self._origins = {**contents.origins, **dict(_unexpanded(contents, holders, namespace))}
        self._parents = {s: holders.get(origin.document) for s, origin in self._origins.items()}
        by_ref = {source.ref: source for source in contents.sources}
        for source in contents.sources:
            self._parents |= {by_ref[e.ref]: source for e in source.deployed if e.ref in by_ref}
        self.names: dict[Source, Hashable] = {}
        seen: Counter[Hashable] = Counter()
        for source in dict.fromkeys([*contents.sources, *self._origins]):
            parent = self._parents.get(source)
            step = None if parent and parent.deployed else self.label(source)
            place = parent and self.names.get(parent), step
            self.names[source] = place, seen[place]
            seen[place] += 1

    def label(self, source: Source) -> str:
        origin = self._origins.get(source)
        return str(origin.key) if origin else source.path

    def deployers(self, source: Source) -> list[Source]:
        above: list[Source] = []
        while (parent := self._parents.get(source)) and parent not in above:
            above.append(source := parent)
        return above


def _unexpanded(
    contents: Contents, opened: Collection[Document], namespace: str
) -> Iterator[tuple[Source, Manifest]]:
    """An object that could not be followed gets a source, so that a change to it shows."""
    by_key = {each.key: each for each in (identify(document, namespace) for document in opened)}
    told = {entry for source in contents.sources for entry in source.uncounted}
    for entry in contents.uncounted:
        if entry.key in by_key and entry not in told:
            ref = LeftOut(by_key[entry.key].document, entry)
            source = ref.read()
            source.ref = ref
            yield source, by_key[entry.key]


class _TrialReader(Reader):
    """It gives the earlier source for a ref that is as it was, and that no change reaches.

    What had a stand-in gets one again.
    """

    def __init__(
        self, reader: Reader, earlier: Sequence[Source], stale: Collection[Source]
    ) -> None:
        super().__init__()
        self._reader = reader
        self._kept = {key_of(e.ref, by_content=False): e for e in earlier if e not in stale}
        self._spared = {key_of(e.ref, by_content=True) for e in earlier if isinstance(e, StandIn)}
        self._known: dict[SourceRef, Source | None] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[ReadResult]:
        self._known |= {ref: self._unread(ref) for ref in refs if ref not in self._known}
        rest = iter(self._reader.read([ref for ref in refs if not self._known[ref]]))
        return [self._known[ref] or next(rest) for ref in refs]

    def _unread(self, ref: SourceRef) -> Source | None:
        if kept := self._kept.get(key_of(ref, by_content=False)):
            return kept
        is_spared = self._spared and key_of(ref, by_content=True) in self._spared
        return ref.stand_in() if is_spared else None


class Rereading:
    """Some environments that one search has read."""

    def __init__(self, environments: Sequence[tuple[str | None, Contents]], search: Search) -> None:
        self.search = search
        self._homes: dict[Starts, dict[Source | None, list[str | None]]] = {}
        """The environments of each source. Under None are all that these starts deploy."""
        for name, contents in environments:
            for source in (None, *contents.sources):
                self._homes.setdefault(contents.starts, {}).setdefault(source, []).append(name)

    def _inputs(self, source: Source) -> frozenset[str]:
        return self.search.reader.inputs(source.ref)

    @cached_property
    def _by_file(self) -> dict[str, list[tuple[Starts, Source]]]:
        places: dict[SourceRef, list[tuple[Starts, Source]]] = {}
        for starts, homes in self._homes.items():
            for source in dict.fromkeys([*starts.sources, *filter(None, homes)]):
                places.setdefault(source.ref, []).append((starts, source))
        readers = self.search.reader.readers(places)
        return {
            file: [each for ref in refs for each in places[ref]] for file, refs in readers.items()
        }

    def readers_of(self, file: str) -> list[tuple[str | None, Source]]:
        """`file` is a real path."""
        found = self._by_file.get(file, ())
        return [
            (name, source) for starts, source in found for name in self._names(starts, [source])
        ]

    def _names(self, starts: Starts, lineage: Sequence[Source]) -> list[str | None]:
        """A source that is new, or that is hidden by its copy, is where its deployer is."""
        homes = self._homes[starts]
        return next(homes[each] for each in (*lineage, None) if each in homes)

    def reached_by(self, files: Collection[str], checkout: Checkout) -> list[ReachedSource]:
        """`files` are the real paths that differ in `checkout`."""
        # A folder is an input where a new file in it would be read.
        new = (file for file in files if not self.search.checkout.exists(file))
        near = sorted({*files, *map(os.path.dirname, new)})
        hit = [each for file in near for each in self._by_file.get(file, ())]
        stale, trial = {source for _, source in hit}, self.search.of(checkout)
        with trial.reader.session():
            reached = [
                each
                for starts in dict.fromkeys(starts for starts, _ in hit)
                for each in self._compared(starts, _read_again(starts, stale, trial), files, stale)
                if each.is_touched or not isinstance(each.before, StandIn)
            ]
            sources = [each.before for each in reached], [each.after for each in reached]
            readers = self.search.reader, trial.reader
            before, after = trial.reader.overlapping(_rendered, sources, readers)
        sides = zip(reached, before, after, strict=True)
        return [replace(each, before=was, after=now) for each, was, now in sides]

    def _compared(
        self, starts: Starts, now: Contents, files: Collection[str], stale: Collection[Source]
    ) -> Iterator[ReachedSource]:
        old, new = (
            _SourceTree(e, starts.options.namespace) for e in (joined(starts.clusters), now)
        )
        before, after = ({name: s for s, name in tree.names.items()} for tree in (old, new))
        opened = {*old.contents.opened, *now.opened}
        for name in {**before, **after}:
            first, second = before.get(name), after.get(name)
            if first is second:
                continue
            tree, source = (old, first) if first else (new, after[name])
            lineage = [source, *tree.deployers(source)]
            readers = (*lineage, *filter(None, [second]))
            read = {file for each in readers for file in self._inputs(each).intersection(files)}
            is_same = first and second and first not in stale and _is_alike(first, second)
            for environment in self._names(starts, lineage):
                yield ReachedSource(
                    name=(environment, name),
                    environment=environment,
                    label=tree.label(source),
                    before=first,
                    after=second,
                    deployers=lineage[1:],
                    files=read,
                    opened=opened,
                    is_touched=not is_same,
                )


def _read_again(old: Starts, stale: Collection[Source], trial: Search) -> Contents:
    earlier = [*old.sources, *(source for each in old.clusters for source in each.sources)]
    reader, place = _TrialReader(trial.reader, earlier, stale), (trial.memory, trial.checkout)
    refs = {start: carried_over(start.ref, *place) for start in old.sources if start in stale}
    reader.read(list(refs.values()))
    starts = [_read(refs[s], s.path, reader) if s in refs else s for s in old.sources]
    expanded = expand(list(filter(None, starts)), carried_over(old.options, *place), reader)
    return joined(list(expanded.clusters.values()))


def _rendered(sources: Sequence[Source | None], reader: Reader) -> list[Source | None]:
    """Return the sources, with the real one in the place of each stand-in."""
    reader.read([each.ref for each in sources if isinstance(each, StandIn)])
    return [_read(e.ref, e.path, reader) if isinstance(e, StandIn) else e for e in sources]


def _read(ref: SourceRef, path: str, reader: Reader) -> Source | None:
    [reading] = reader.read([ref])
    if not isinstance(reading, PodsizeError):
        return reading
    broken, detail = BrokenSource(path, ref, reading), " ".join(reading.args).removesuffix(".")
    broken.uncounted = [replace(entry, detail=detail) for entry in broken.uncounted]
    return broken


def _is_alike(first: Source, second: Source) -> bool:
    return key_of(first.ref, by_content=True) == key_of(second.ref, by_content=True)
