"""Reading some paths into the environments that they hold."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from podsize._engine.uncounted import may_make_pods
from podsize._environments.contents import Contents, Starts, joined
from podsize._environments.deploying.deploy_tree import Expanded, deploys_others, expand, is_used
from podsize._environments.finding.grouping import Root, grouped, may_shape
from podsize._environments.finding.patterns import matched
from podsize._environments.finding.roots import BrokenSource, Start, Survey, by_root, survey
from podsize._environments.finding.samples import sample_folders, spare_parts
from podsize._environments.finding.scan import find_sources
from podsize._environments.finding.unused_files import UnusedFiles
from podsize._environments.render_pool import Reader
from podsize._kinds.kind import Kinds
from podsize._kinds.registry import kinds_with
from podsize._model.errors import PodsizeError
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.helm.source import with_defined_apis, with_values_files
from podsize._sources.registry import FILES, Packaging
from podsize._sources.source import RenderOptions, SourceRef, StandIn
from podsize._system.checkout import Checkout
from podsize._system.globs import is_excluded
from podsize._system.memory import Memory

if TYPE_CHECKING:
    from podsize._sources.helm.values.files import ChartEnvironment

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
    keeps_samples: bool = False
    """Whether examples, tests and spare parts are environments too."""
    parts_named_charts: bool = False
    """Whether a chart that is given as a PATH has an environment for each values file too."""

    def of(self, checkout: Checkout) -> "Search":
        """Return the same search in a revision or a trial. Only what differs is rendered."""
        reader, memory = self.reader.fresh(), self.memory.fresh()
        return replace(self, reader=reader, memory=memory, checkout=checkout)


class Grouping(Struct, frozen=True):
    """What a search concluded besides an environment's name."""

    values: tuple[tuple[str, str], ...] = ()
    """Each values file that it chose, after the folder of its chart."""
    joinable: tuple[str, ...] = ()
    """Its own paths, if it is a root that nothing ties to any other."""
    left_out: tuple[str, ...] = ()
    """The input's examples, tests and spare parts, which are in no environment."""
    cluster: str | None = None
    """Its deployers send it to this cluster, whether or not its name says so."""


class FoundEnvironment(Struct, frozen=True):
    name: str | None
    """It is named after its paths, unless it is the input's only environment."""
    cluster: str | None
    """This is set only if the same paths deploy to several clusters."""
    contents: Contents
    paths: Sequence[str]
    """The paths to pass to podsize to plan only this environment."""
    grouping: Grouping = Grouping()
    rests_on: Sequence[StandIn] = ()
    """What is still to be rendered before its name and its contents are certain."""


def read_environments(
    paths: Sequence[str], options: RenderOptions, search: Search
) -> list[FoundEnvironment]:
    """What cannot be read is in `Contents.problems`."""
    options = replace(options, memory=search.memory, checkout=search.checkout)
    read = _Input(paths, options, search)
    found = list(read.environments())
    if read.left_out and not any(read.may_have_pods(each.contents) for each in found):
        return read_environments(paths, options, replace(search, keeps_samples=True))
    return found


def read_paths(
    paths: Sequence[str],
    options: RenderOptions = _NO_OPTIONS,
    *,
    allow_empty: bool = False,
    checkout: Checkout | None = None,
) -> Contents:
    """Read them as one environment. Raise with the problems of all that cannot be read."""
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
    if contents.stand_ins or any(source.documents for source in contents.sources):
        return
    if contents.problems:
        raise PodsizeError(*contents.problems)
    if not contents.uncounted:
        names = ", ".join("standard input" if path == "-" else path for path in paths)
        skipped = f" {contents.skipped} other files were skipped." if contents.skipped else ""
        raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")


def _is_skipped(path: str, starts: Sequence[str], exclude: Sequence[str]) -> bool:
    """Tell whether the file, or a folder between it and a PATH, is excluded."""
    if not exclude or os.path.normpath(path) in map(os.path.normpath, (*starts, "", "/")):
        return False
    is_hit = any(is_excluded(path, start, exclude) for start in starts)
    return is_hit or _is_skipped(os.path.dirname(path), starts, exclude)


class _Input:
    def __init__(self, paths: Sequence[str], options: RenderOptions, search: Search) -> None:
        self._paths, self._options, self._search = paths, options, search
        self._kinds: Kinds = kinds_with(search.policy.kinds if search.policy else ())
        found = find_sources(paths, options, search.exclude)
        strays = UnusedFiles(found, search.reader, self._kinds, options.checkout)
        refs = found.sources | strays.variants()
        packagings = {path: found.packagings[ref] for path, ref in refs.items()}
        self.left_out: list[str] = []
        self._charts: dict[str, ChartEnvironment] = {}
        is_choosing = search.base is not None and not search.keeps_samples
        if is_choosing:
            refs = self._without_samples(refs, found.named)
        if search.base is not None:
            refs = self._with_values_files(refs, packagings, found.named)
            packagings |= {path: packagings[each.chart] for path, each in self._charts.items()}
        if is_choosing and any(packagings[path].claims for path in refs):
            # Helmfiles install the charts of `charts`, often from a registry, with their values.
            charts = [p for p in refs if packagings[p].markers and p not in found.named]
            stock = [p for p in charts if os.path.basename(os.path.dirname(p)) == "charts"]
            self.left_out += stock
            refs = {path: ref for path, ref in refs.items() if path not in stock}
        refs = with_defined_apis(refs, search.reader.read)
        self._survey = survey(refs, packagings, options, search.reader)
        if is_choosing:
            self._survey = self._without_spare_parts(found.named)
        starts = self._survey.starts
        self._around = [start.source for start in starts]
        broken = (start for start in starts if isinstance(start.source, BrokenSource))
        # Charts that share a dependency are no rivals.
        overlays = (start for start in broken if start.packaging.lists_files)
        self._broken_parts = {part for start in overlays for part in start.parts}
        # What the policy lists for another environment is deployed there.
        listed = search.policy.environments if search.policy and found.nested else ()
        matches = (each.named for each in matched(listed, options.checkout, search.exclude))
        elsewhere = {options.checkout.resolved(path) for each in matches for path in each.paths}
        self._strays = list(strays.unused(self._survey.parts | elsewhere, options.namespace))
        self._jsonnet = [
            Uncounted(file=path, cause=_JSONNET[0], way_out=_JSONNET[1])
            for path in refs
            if path.endswith(".jsonnet") and not is_used(path, self._survey.parts, options.checkout)
        ]

    def _without_samples(
        self, refs: dict[str, SourceRef], named: Sequence[str]
    ) -> dict[str, SourceRef]:
        """They are not rendered: an example may not build, or may seem to deploy the real chart."""
        folders = sample_folders(refs, named)
        for path, folder in folders.items():
            if folder not in self.left_out and (
                refs[path].runs_program or self._search.reader.read([refs[path]])[0]
            ):
                self.left_out.append(folder)
        return {path: ref for path, ref in refs.items() if path not in folders}

    def _with_values_files(
        self, refs: dict[str, SourceRef], packagings: Mapping[str, Packaging], named: Sequence[str]
    ) -> dict[str, SourceRef]:
        search = self._search
        if not any(packagings[path].markers for path in refs):
            return refs
        # The files below a helmfile are its own, also while it is not run.
        claimed = tuple(os.path.join(os.path.dirname(p), "") for p in refs if packagings[p].claims)
        files = [p for p in refs if packagings[p] is FILES and p not in named]
        files = [p for p in files if "helmfile.d" not in p.split(os.sep)]
        # The top of a repository is a place to search, even if it is a chart.
        is_top = os.path.lexists(".git")
        as_given = [p for p in named if not (search.parts_named_charts or (p == "." and is_top))]
        refs, self._charts = with_values_files(
            refs,
            as_given,
            [file for file in files if not file.startswith(claimed)],
            lambda path: _is_skipped(path, named, search.exclude),
        )
        return refs

    def _without_spare_parts(self, named: Sequence[str]) -> Survey:
        starts = {self._options.checkout.resolved(s.path): s for s in self._survey.starts}
        spare = {s for s in spare_parts(starts, named) if not deploys_others(s.source)}
        self.left_out += (start.path for start in self._survey.starts if start in spare)
        return replace(self._survey, starts=[s for s in self._survey.starts if s not in spare])

    def environments(self) -> Iterator[FoundEnvironment]:
        starts, base = self._survey.starts, self._search.base
        expansions: dict[Root, Expanded] = {}
        roots = self._roots(base, expansions) if base is not None else {}
        unread = [r for r, e in expansions.items() if any(c.stand_ins for c in e.clusters.values())]
        groups, left_out = grouped(list(roots)), tuple(self.left_out)
        if not groups:
            yield from self._by_cluster(None, starts, self._paths, Grouping(left_out=left_out))
        for group in sorted(groups, key=lambda group: group.name):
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
            chosen = [start for start in starts if start in members]
            charts = (self._charts[start.path] for start in chosen if start.path in self._charts)
            values = tuple((each.chart, file) for each in charts for file in each.values)
            grouping = Grouping(values, tuple(self._paths_of(own[0])) * group.may_join, left_out)
            near = [expansions[root] for root in unread if may_shape(root, group)]
            yield from self._by_cluster(group.name, chosen, paths, grouping, near)

    def _keys(self, start: Start) -> set[Key]:
        return {identify(each, self._options.namespace).key for each in start.source.documents}

    def _roots(self, base: str, expansions: dict[Root, Expanded]) -> dict[Root, list[Start]]:
        """It also fills `expansions` with what each root deploys."""
        starts = self._survey.starts
        if all(start.is_file and not deploys_others(start.source) for start in starts):
            return {}
        if len(folders := by_root(starts)) == 1 and starts[0].path not in self._charts:
            return {}
        roots = {}
        for members in folders:
            chart, is_file = self._charts.get(members[0].path), members[0].is_file
            path = os.path.relpath(chart.chart if chart else members[0].folder, base)
            is_plain = is_file and not any(deploys_others(start.source) for start in members)
            sources = [start.source for start in members]
            expanded = expand(sources, self._options, self._search.reader, self._around)
            workloads = frozenset(self._workloads(members, expanded))
            deploys_itself = any(
                is_used(start.path, expanded.parts, self._options.checkout) for start in members
            )
            root = Root(path, is_plain, workloads, deploys_itself, chart.name if chart else "")
            roots[root], expansions[root] = members, expanded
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
            yield from (each for each in contents.stand_ins if not each.declared_by)
        # What a broken overlay deploys is not known, but its parts tell whose rival it is.
        yield from (part for start in members for part in start.parts & self._broken_parts)

    def _paths_of(self, members: Sequence[Start]) -> list[str]:
        """A folder stands for its files if it holds nothing else."""
        if chart := self._charts.get(members[0].path):
            return [chart.chart]
        folder = os.path.dirname(members[0].path)
        inside = (s for s in self._survey.starts if s.path.startswith(folder + os.sep))
        is_whole = members[0].is_file and folder and set(inside) == set(members)
        return [folder] if is_whole else [start.path for start in members]

    def _by_cluster(
        self,
        name: str | None,
        starts: Sequence[Start],
        paths: Sequence[str],
        grouping: Grouping,
        near: Sequence[Expanded] = (),
    ) -> Iterator[FoundEnvironment]:
        """`near` is what the roots deploy that may yet join these starts, or part them."""
        sources = [start.source for start in starts]
        expanded = expand(sources, self._options, self._search.reader)
        clusters = dict(expanded.clusters)
        deployed = list(clusters.values())
        again = Starts(sources, self._options, deployed, expanded.missed, expanded.found)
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
        listed = {each.name for each in self._options.clusters}
        for cluster, contents in clusters.items():
            own = (cluster or "in-cluster") if len(clusters) > 1 or cluster in listed else None
            beside = (e.clusters[key] for e in near for key in {None, cluster} & e.clusters.keys())
            rests_on = [source for each in (contents, *beside) for source in each.stand_ins]
            contents = replace(contents, starts=again)
            placed = replace(grouping, cluster=cluster)
            yield FoundEnvironment(name, own, contents, paths, placed, rests_on)

    def _unread(self, starts: Iterable[Start], expanded: Expanded) -> list[Uncounted]:
        used = set(expanded.parts)
        for start in starts if self._strays else ():
            used |= {self._options.checkout.resolved(start.path), *start.parts}
        return [*(entry for above, entry in self._strays if above in used), *self._jsonnet]

    def may_have_pods(self, contents: Contents) -> bool:
        return bool(contents.uncounted or contents.stand_ins) or self._has_pods(contents)

    def _has_pods(self, contents: Contents) -> bool:
        own = (each for each in contents.documents if each not in contents.opened)
        return any(may_make_pods(identify(each, ""), self._kinds) for each in own)
