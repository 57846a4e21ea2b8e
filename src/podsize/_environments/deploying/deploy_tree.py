"""Following objects that deploy other sources, to the end.

Each round expands the objects that the last one read, and reads all that they deploy side by side.
An expander may look up an object that only a later round brings. So every lookup is noted, and if
an answer has changed by the end, the rounds start again, knowing the objects that the last pass
found. The reader remembers its sources, so a further pass renders only what has changed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from podsize._environments.contents import Contents
from podsize._environments.deploying.lookups import (
    Cluster,
    KnownObjects,
    NotedSurroundings,
    indexed,
    manifests_of,
    merged,
)
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError, located
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.uncounted import Uncounted, not_counted
from podsize._model.values.keys import Key
from podsize._sources.declarations.expander import Expansion
from podsize._sources.registry import DEPLOYERS, expander_for
from podsize._sources.source import Deployed, RenderOptions, Source, SourceRef
from podsize._system.checkout import Checkout
from podsize._yaml.documents import added_by_aliases

MOST_DEPTH = 20
MOST_REPEATS = 5
MOST_SOURCES = 5000
_MOST_PASSES = 5

T = TypeVar("T")


class Expanded(Struct, frozen=True):
    clusters: Mapping[Cluster, Contents]
    """None comes first, and is always there."""
    parts: frozenset[str] = frozenset()
    """The real paths of all that was deployed."""
    hidden: frozenset[Source] = frozenset()
    """The given sources that another of them deploys."""
    missed: frozenset[Key] = frozenset()
    """These objects were looked up and not found."""
    found: frozenset[Key] = frozenset()


class _DeployedSource(NamedTuple):
    source: Source
    cluster: Cluster = None
    chain: tuple[Manifest, ...] = ()
    """The objects through which it is deployed, outermost first."""
    depth: int = 0
    folders: tuple[frozenset[str], ...] = ()
    """For each level, the charts and overlays that it is built from, or else its files."""

    @property
    def repeats(self) -> int:
        """Return how often the same folders stand above it, as when a chart deploys itself."""
        return self.folders.count(self.folders[-1]) - 1 if self.folders[-1] else 0


def deploys_others(source: Source) -> bool:
    kinds = {kind for _, kind in DEPLOYERS}
    return bool(source.deployed) or any(
        isinstance(kind := document.data.get("kind"), str)
        and kind in kinds
        and identify(document, "").key[:2] in DEPLOYERS
        for document in source.documents
    )


def is_used(path: str, parts: frozenset[str], checkout: Checkout) -> bool:
    """Tell whether a file or folder is one of `parts`."""
    return bool(parts) and checkout.resolved(path) in parts


def expand(
    sources: Sequence[Source], options: RenderOptions, reader: Reader, around: Sequence[Source] = ()
) -> Expanded:
    """Return the sources with all that they deploy. Objects `around` them can be looked up."""
    _count_aliases(sources, options)
    if not any(map(deploys_others, sources)):
        uncounted = [entry for source in sources for entry in source.uncounted]
        findings = [finding for source in sources for finding in source.findings]
        return Expanded({None: Contents(sources, 0, uncounted, findings)})
    outside = options.memory.once(
        (indexed, options.namespace, *around), lambda: indexed(zip(repeat(None), around), options)
    )
    known, starts, silent = outside, list(sources), list[Source]()
    for _ in range(_MOST_PASSES):
        last = _Pass(starts, silent, options, reader, known)
        known = merged(outside, last.objects)
        needed, twice = last.needed_starts()
        if (needed, twice) == (starts, silent) and not last.is_stale(known):
            break
        starts, silent = needed, twice
    return replace(last.result(), hidden=frozenset(sources) - set(needed))


def _count_aliases(sources: Iterable[Source], options: RenderOptions) -> None:
    """Each source counts once in a run, before anything writes its objects out for a program."""
    for source in sources:
        if size := added_by_aliases(source.documents):
            count = partial(options.memory.growth.add, source.path, size)
            options.memory.once(("aliases", source), count)


class _Pass:
    def __init__(
        self,
        starts: Sequence[Source],
        silent: Sequence[Source],
        options: RenderOptions,
        reader: Reader,
        known: KnownObjects,
    ) -> None:
        """The objects of `silent` starts are expanded, and otherwise left to their copies."""
        self._starts, self._silent, self._options, self._reader = starts, silent, options, reader
        self._checkout = options.checkout
        self.objects: KnownObjects = {}
        self._nodes: list[_DeployedSource] = []
        self._asked: list[NotedSurroundings] = []
        self._read: set[tuple[Cluster, SourceRef]] = set()
        self._opened: set[Document] = set()
        self._at_start: dict[tuple[Source, Key], Manifest] = {}
        self._parts: dict[Source, set[str]] = {start: set() for start in starts}
        self._uncounted: list[tuple[Cluster, Uncounted]] = []
        self._findings: list[tuple[Cluster, Finding]] = []
        self._repeating: list[tuple[Source, SourceRef, _DeployedSource]] = []
        """These are read one in a round, deepest first, so an endless chain is met at once."""
        waiting = [(start, _DeployedSource(start)) for start in starts]
        while waiting or self._repeating:
            self._nodes += (node for _, node in waiting)
            new = indexed(((node.cluster, node.source) for _, node in waiting), options)
            self.objects, known = merged(self.objects, new), merged(known, new)
            waiting = self._round(waiting, known)

    def _round(
        self, waiting: Sequence[tuple[Source, _DeployedSource]], known: KnownObjects
    ) -> list[tuple[Source, _DeployedSource]]:
        """Each node comes with the start that it descends from."""
        wanted: list[tuple[Source, SourceRef, _DeployedSource]] = []
        for start, node in waiting:
            for chain, deployed in self._deployed_by(start, node, known):
                cluster = deployed.cluster or node.cluster
                parts = self._reader.parts(deployed.ref)
                self._parts[start] |= parts
                if (cluster, deployed.ref) not in self._read:
                    self._read.add((cluster, deployed.ref))
                    own = frozenset(p for p in parts if not p.endswith((".yaml", ".yml", ".json")))
                    folders = (*node.folders, own or parts)
                    parent = _DeployedSource(node.source, cluster, chain, node.depth + 1, folders)
                    self._check_limits(parent)
                    wanted.append((start, deployed.ref, parent))
        self._repeating += (each for each in reversed(wanted) if each[2].repeats)
        wanted = [each for each in wanted if not each[2].repeats]
        wanted += [self._repeating.pop()] if self._repeating else []
        readings = self._reader.read([ref for _, ref, _ in wanted])
        # Which source met the limit depends on the threads, so it ends the whole run.
        self._options.memory.growth.check()
        _count_aliases((each for each in readings if isinstance(each, Source)), self._options)
        children = []
        for (start, _, parent), reading in zip(wanted, readings, strict=True):
            if isinstance(reading, PodsizeError):
                self._uncounted.append((parent.cluster, _failed(parent, reading)))
            elif reading:
                children.append((start, parent._replace(source=reading)))
        return children

    def _deployed_by(
        self, start: Source, node: _DeployedSource, known: KnownObjects
    ) -> Iterator[tuple[tuple[Manifest, ...], Deployed]]:
        yield from ((node.chain, deployed) for deployed in node.source.deployed)
        manifests = manifests_of(node.source, self._options)
        deployers = [manifest for manifest in manifests if manifest.key[:2] in DEPLOYERS]
        self._opened.update(manifest.document for manifest in deployers)
        expansions = [
            (manifest, self._expansion(manifest, node, known))
            for manifest in deployers
            if not self._is_copy(manifest, start, node)
        ]
        if not node.depth:
            # If it deploys itself, its other objects count as that yields them: with variables
            # filled in and patches applied.
            own = [each for each in expansions if self._deploys(each[1], start)]
            expansions = own or expansions
            self._at_start |= {(start, manifest.key): manifest for manifest, _ in expansions}
        for manifest, expansion in expansions:
            self._uncounted += ((node.cluster, each) for each in expansion.uncounted)
            self._findings += ((node.cluster, each) for each in expansion.findings)
            yield from (((*node.chain, manifest), each) for each in expansion.deployed)

    def _deploys(self, expansion: Expansion, start: Source) -> bool:
        refs = (each.ref for each in expansion.deployed if not each.cluster)
        copies = [
            ref for ref in refs if is_used(start.path, self._reader.parts(ref), self._checkout)
        ]
        readings = self._reader.read(copies)
        return any(isinstance(each, Source) and each.documents for each in readings)

    def _is_copy(self, manifest: Manifest, start: Source, node: _DeployedSource) -> bool:
        """A start that deploys itself yields its objects twice. Each is expanded once."""
        first = self._at_start.get((start, manifest.key))
        if first is None or node.cluster or any(each.key == manifest.key for each in node.chain):
            return False
        return first.data.get("spec") == manifest.data.get("spec")

    def _expansion(
        self, manifest: Manifest, node: _DeployedSource, known: KnownObjects
    ) -> Expansion:
        above = [each.key for each in node.chain]
        if manifest.key in above:
            # Flux and Argo CD commonly manage the very object that they start from.
            circle = above[above.index(manifest.key) :]
            return Expansion(findings=[_cycle(manifest, circle)] if len(circle) > 1 else [])
        # Finding the roots and the environments meets each object several times.
        key = Expansion, manifest.document, node.source, node.cluster, self._options
        earlier = self._options.memory.once(key, list[tuple[NotedSurroundings, Expansion]])
        found = next((each for each in earlier if each[0].has_same_answers(known)), None)
        if found is None:
            surroundings = NotedSurroundings(node.source, node.cluster, self._options, known)
            earlier.append(found := (surroundings, _expanded(manifest, node, surroundings)))
        self._asked.append(found[0])
        return found[1]

    def _check_limits(self, node: _DeployedSource) -> None:
        if node.depth > MOST_DEPTH:
            cause = f"it is nested more than {MOST_DEPTH} deep, which is the limit. Flatten it."
        elif node.repeats > MOST_REPEATS:
            cause = (
                f"the same files deploy themselves again and again, past the limit of "
                f"{MOST_REPEATS} times. Give them a condition that ends it."
            )
        elif len(self._read) > MOST_SOURCES:
            cause = f"it passes the limit of {MOST_SOURCES:,} releases. Plan fewer at a time."
        else:
            return
        if not node.chain:
            raise PodsizeError(f"{node.source.path}: {cause}")
        last = node.chain[-1]
        raise PodsizeError(located(last.document.file, last.document.line, f"{last.key}: {cause}"))

    def is_stale(self, known: KnownObjects) -> bool:
        return any(surroundings.is_stale(known) for surroundings in self._asked)

    def needed_starts(self) -> tuple[list[Source], list[Source]]:
        """Return the starts that no other deploys, and those of them that deploy themselves."""
        deploying = {start: frozenset(parts) for start, parts in self._parts.items() if parts}
        needed = unused({start: start.path for start in self._starts}, deploying, self._checkout)
        return needed, [
            s for s in needed if is_used(s.path, deploying.get(s, frozenset()), self._checkout)
        ]

    def result(self) -> Expanded:
        nodes = [node for node in self._nodes if node.depth or node.source not in self._silent]
        # One that could not deploy itself has no copy.
        if len(nodes) < len(self._nodes) and not any(node.depth == 1 for node in nodes):
            nodes = self._nodes
        names = {node.cluster for node in nodes} | {cluster for cluster, _ in self._uncounted}
        clusters = {
            name: self._contents(name, nodes) for name in (None, *sorted(filter(None, names)))
        }
        missed = frozenset().union(*(each.missed for each in self._asked))
        found = frozenset().union(*(each.found for each in self._asked))
        parts = frozenset().union(*self._parts.values())
        return Expanded(clusters, parts, missed=missed, found=found)

    def _contents(self, cluster: Cluster, nodes: Sequence[_DeployedSource]) -> Contents:
        own = [node for node in nodes if node.cluster == cluster]
        uncounted = [entry for name, entry in self._uncounted if name == cluster]
        uncounted += (entry for node in own for entry in node.source.uncounted)
        findings = [finding for name, finding in self._findings if name == cluster]
        # A controller never gets what a chart prints for want of its values, so it refuses nothing.
        guessed = {d for start in self._starts if start.may_lack_values for d in start.documents}
        for node in own:
            is_guess = bool(node.chain) and node.chain[0].document in guessed
            findings += map(_as_warning, node.source.findings) if is_guess else node.source.findings
        origins = {node.source: node.chain[-1] for node in own if node.chain}
        sources = [node.source for node in own]
        return Contents(sources, 0, list(dict.fromkeys(uncounted)), findings, self._opened, origins)


def _expanded(manifest: Manifest, node: _DeployedSource, around: NotedSurroundings) -> Expansion:
    try:
        _check_names(manifest)
        return expander_for(*manifest.key[:2])(manifest, around)
    except PodsizeError as error:
        failed = node._replace(chain=(*node.chain, manifest))
        return Expansion(uncounted=[_failed(failed, error)])


def _as_warning(finding: Finding) -> Finding:
    if finding.severity != "error":
        return finding
    text = f"{finding.text} The chart above it was rendered with only its defaults."
    return replace(finding, severity="warning", text=text)


def unused(
    paths: Mapping[T, str], parts: Mapping[T, frozenset[str]], checkout: Checkout
) -> list[T]:
    """Return those whose path is no other's part. Of two that use each other, the first stays."""
    real = {each: checkout.resolved(path) for each, path in paths.items()} if parts else {}
    order = {each: index for index, each in enumerate(paths)}

    def is_hidden(each: T) -> bool:
        users = (user for user, used in parts.items() if user != each and real[each] in used)
        own = parts.get(each, frozenset())
        return any(real[user] not in own or order[user] < order[each] for user in users)

    return [each for each in paths if not is_hidden(each)]


def _check_names(manifest: Manifest) -> None:
    """A release takes its name and namespace from these, so a number must not pass for none."""
    metadata = manifest.root()["metadata"]
    metadata["name"].required().text()
    metadata["namespace"].text()
    metadata.reporter.raise_errors()


def _failed(node: _DeployedSource, error: PodsizeError) -> Uncounted:
    from podsize._system.programs import failure_of

    cause, way_out = "rendering failed", "Mend what the message names."
    detail = " ".join(line.strip() for line in error.args).removesuffix(".")
    if node.chain:
        entry = not_counted(node.chain[-1], cause, way_out)
    else:
        entry = Uncounted(file=node.source.path, cause=cause, way_out=way_out)
    return replace(entry, detail=detail, failure=failure_of(error))


def _cycle(manifest: Manifest, circle: Sequence[Key]) -> Finding:
    root, steps = manifest.root(), " deploys ".join(map(str, (*circle, manifest.key)))
    root.report(Reading.DEPLOY_CYCLE, f"{steps}. Each is counted once. Remove one of these steps.")
    return next(iter(root.reporter.findings))
