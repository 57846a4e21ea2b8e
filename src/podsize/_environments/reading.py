"""Reading some paths into the environments that they hold."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from podsize._engine.uncounted import may_make_pods
from podsize._environments.contents import Contents as Contents
from podsize._environments.contents import Starts, joined
from podsize._environments.deploy_tree import Expanded, deploys_others, expand, is_used
from podsize._environments.grouping import Root, grouped
from podsize._environments.render_pool import Reader
from podsize._environments.roots import BrokenSource, Start, by_root, survey
from podsize._environments.scan import find_sources
from podsize._environments.unused_files import UnusedFiles
from podsize._kinds.kind import Kinds
from podsize._kinds.registry import kinds_with
from podsize._model.errors import PodsizeError
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.helm.source import with_defined_apis
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._system.run_cache import Memory

_NO_OPTIONS = RenderOptions()
_JSONNET = "podsize does not evaluate jsonnet", "Pass it the output, or skip it with --exclude."


class Search(Struct, frozen=True):
    """How to look for environments."""

    reader: Reader
    policy: PolicySpec | None = None
    exclude: Sequence[str] = ()
    base: str | None = None
    """The folder that names start from. With None, all that is found is deployed together."""
    memory: Memory = field(default_factory=Memory)
    checkout: Checkout = _NO_OPTIONS.checkout

    def of(self, checkout: Checkout) -> "Search":
        """The same search in a revision or a trial. Only what differs there is rendered again."""
        reader, memory = self.reader.fresh(), self.memory.fresh()
        return replace(self, reader=reader, memory=memory, checkout=checkout)


class FoundEnvironment(Struct, frozen=True):
    name: str | None
    """By its paths. None if the input has no other."""
    cluster: str | None
    """Where the same paths deploy to several."""
    contents: Contents
    paths: Sequence[str]
    """Given alone, these hold it."""


def read_environments(
    paths: Sequence[str], options: RenderOptions, search: Search
) -> list[FoundEnvironment]:
    """What cannot be read is in `Contents.problems`."""
    options = replace(options, memory=search.memory, checkout=search.checkout)
    return list(_Input(paths, options, search).environments())


def read_paths(
    paths: Sequence[str],
    options: RenderOptions = _NO_OPTIONS,
    *,
    allow_empty: bool = False,
    checkout: Checkout | None = None,
) -> Contents:
    """As one whole. Raise with the problems of all that cannot be read."""
    found = read_environments(
        paths, options, Search(Reader(), checkout=checkout or Checkout.around(paths))
    )
    contents = joined([each.contents for each in found])
    if contents.problems:
        raise PodsizeError(*contents.problems)
    if not allow_empty:
        require_manifests(paths, contents)
    return contents


def require_manifests(paths: Sequence[str], contents: Contents) -> None:
    if any(source.documents for source in contents.sources):
        return
    if contents.problems:
        raise PodsizeError(*contents.problems)
    if not contents.uncounted:
        names = ", ".join("standard input" if path == "-" else path for path in paths)
        skipped = f" {contents.skipped} other files were skipped." if contents.skipped else ""
        raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")


class _Input:
    def __init__(self, paths: Sequence[str], options: RenderOptions, search: Search) -> None:
        self._paths, self._options, self._search = paths, options, search
        self._kinds: Kinds = kinds_with(search.policy.kinds if search.policy else ())
        found = find_sources(paths, options, search.exclude)
        strays = UnusedFiles(found, search.reader, self._kinds, options.checkout)
        refs = found.sources | strays.variants()
        packagings = {path: found.packagings[ref] for path, ref in refs.items()}
        refs = with_defined_apis(refs, search.reader.read)
        self._survey = survey(refs, packagings, options, search.reader)
        starts = self._survey.starts
        self._around = [start.source for start in starts]
        broken = (start for start in starts if isinstance(start.source, BrokenSource))
        # Charts that share a dependency are no rivals.
        overlays = (start for start in broken if start.packaging.lists_files)
        self._broken_parts = {part for start in overlays for part in start.parts}
        # What the policy lists for another environment is deployed there.
        listed = search.policy.environments if search.policy and found.nested else ()
        elsewhere = {options.checkout.resolved(path) for each in listed for path in each.paths}
        self._strays = list(strays.unused(self._survey.parts | elsewhere, options.namespace))
        self._jsonnet = [
            Uncounted(file=path, cause=_JSONNET[0], way_out=_JSONNET[1])
            for path in found.sources
            if path.endswith(".jsonnet") and not is_used(path, self._survey.parts, options.checkout)
        ]

    def environments(self) -> Iterator[FoundEnvironment]:
        starts, base = self._survey.starts, self._search.base
        roots = self._roots(base) if base is not None else {}
        if not (groups := grouped(list(roots))):
            yield from self._by_cluster(None, starts, self._paths)
        names: list[str] = []
        for group in sorted(groups, key=lambda group: group.name):
            names.append(group.name)
            name = group.name if (n := names.count(group.name)) == 1 else f"{group.name} ({n})"
            own = [roots[root] for root in group.roots[: group.own]]
            keys = {key for each in own for start in each for key in self._keys(start)}
            # A shared file may be a mere copy of what this environment holds itself.
            joining = (
                [s for s in roots[root] if not (self._keys(s) and self._keys(s) <= keys)]
                for root in group.roots[group.own :]
            )
            every = [*own, *filter(None, joining)]
            members = {start for each in every for start in each}
            paths = [path for each in every for path in self._paths_of(each)]
            yield from self._by_cluster(name, [s for s in starts if s in members], paths)

    def _keys(self, start: Start) -> set[Key]:
        return {identify(each, self._options.namespace).key for each in start.source.documents}

    def _roots(self, base: str) -> dict[Root, list[Start]]:
        starts = self._survey.starts
        if all(start.is_file and not deploys_others(start.source) for start in starts):
            return {}
        if len(folders := by_root(starts)) == 1:
            return {}
        roots = {}
        for members in folders:
            path, is_file = os.path.relpath(members[0].folder, base), members[0].is_file
            is_plain = is_file and not any(deploys_others(start.source) for start in members)
            sources = [start.source for start in members]
            expanded = expand(sources, self._options, self._search.reader, self._around)
            workloads = frozenset(self._workloads(members, expanded))
            deploys_itself = any(
                is_used(start.path, expanded.parts, self._options.checkout) for start in members
            )
            roots[Root(path, is_plain, workloads, deploys_itself)] = members
        return roots

    def _workloads(self, members: Sequence[Start], expanded: Expanded) -> Iterator[Hashable]:
        for cluster, contents in expanded.clusters.items():
            manifests = (identify(each, self._options.namespace) for each in contents.documents)
            yield from (
                (cluster, m.key if m.named else id(m.document))
                for m in manifests
                if may_make_pods(m, self._kinds)
            )
            yield from ((cluster, entry.key or entry.file) for entry in contents.uncounted)
        # What a broken overlay deploys is not known, but its parts tell whose rival it is.
        yield from (part for start in members for part in start.parts & self._broken_parts)

    def _paths_of(self, members: Sequence[Start]) -> list[str]:
        """A folder stands for its files if it holds nothing else."""
        folder = os.path.dirname(members[0].path)
        inside = (s for s in self._survey.starts if s.path.startswith(folder + os.sep))
        is_whole = members[0].is_file and folder and set(inside) == set(members)
        return [folder] if is_whole else [start.path for start in members]

    def _by_cluster(
        self, name: str | None, starts: Sequence[Start], paths: Sequence[str]
    ) -> Iterator[FoundEnvironment]:
        sources = [start.source for start in starts]
        expanded = expand(sources, self._options, self._search.reader)
        clusters = dict(expanded.clusters)
        again = Starts(sources, self._options, list(clusters.values()))
        broken = (start.source for start in starts if isinstance(start.source, BrokenSource))
        home = clusters[None] = replace(
            clusters[None],
            skipped=self._survey.skipped,
            uncounted=[*clusters[None].uncounted, *self._unread(starts, expanded)],
            broken={source.path: source.problems for source in broken},
        )
        # A cluster that only holds Applications for others is no environment of its own.
        if len(clusters) > 1 and not self._has_pods(home):
            clusters = {key: joined([home, each]) for key, each in clusters.items() if key}
        for cluster, contents in clusters.items():
            own = (cluster or "in-cluster") if len(clusters) > 1 else None
            yield FoundEnvironment(name, own, replace(contents, starts=again), paths)

    def _unread(self, starts: Iterable[Start], expanded: Expanded) -> list[Uncounted]:
        used = set(expanded.parts)
        for start in starts if self._strays else ():
            used |= {self._options.checkout.resolved(start.path), *start.parts}
        return [*(entry for above, entry in self._strays if above in used), *self._jsonnet]

    def _has_pods(self, contents: Contents) -> bool:
        own = (each for each in contents.documents if each not in contents.opened)
        return any(may_make_pods(identify(each, ""), self._kinds) for each in own)
