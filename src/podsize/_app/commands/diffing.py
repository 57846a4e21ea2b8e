"""`diff`: planning two sides, each with its own policy, against the same cluster."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from podsize._app.commands.diff_scope import render_reached
from podsize._app.commands.diff_sides import DiffSide, newly_broken, unread_files
from podsize._app.discovery import (
    Discovery,
    require_own_clusters,
    selected,
    sparing_reader,
    specs_of,
    wanted_specs,
    with_clones,
)
from podsize._app.environment import Destination, Environment, EnvironmentSpec, require_chart
from podsize._app.planning import (
    NO_OVERRIDES,
    EnvironmentPlan,
    plan_environments,
    with_unused_values,
)
from podsize._app.policy_file import DEFAULT_POLICY, read_policy_file
from podsize._app.run import Run
from podsize._engine.comparing.limits import limit_findings
from podsize._engine.comparing.plans import compare, lasting_workloads, renamed_jobs
from podsize._engine.comparing.uncounted import unread_changes
from podsize._engine.mistakes.replicas import written_counts
from podsize._environments.contents import Contents, joined
from podsize._environments.masking import masked_comparison
from podsize._environments.reading import Search, require_manifests
from podsize._environments.revision import Revision
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import Comparison, TotalsChange, UnreadFile
from podsize._model.results.totals import totals_of
from podsize._model.results.uncounted import Uncounted, subjects_of
from podsize._model.values.amounts import MEMORY
from podsize._model.values.keys import Key
from podsize._policy.ignoring import without_ignored
from podsize._sources.helm.source import CHART_FILE
from podsize._system.checkout import Checkout, Content
from podsize._system.programs import one_line


class Diff(NamedTuple):
    comparisons: list[Comparison]
    """One for each environment of either side."""
    problems: list[str]
    """The errors of the paths that could not be read, unless they were broken before."""
    analyses: list[Analysis]
    """The new side's."""
    is_partial: bool = False
    """Whether some of their sources were not rendered, as the change does not reach them."""

    @property
    def uncounted(self) -> list[Uncounted]:
        """What the new side did not count, with the changed files that nothing read."""
        unread = (e for each in self.comparisons for e in each.uncounted if not e.is_deployed)
        return [*(entry for each in self.analyses for entry in each.uncounted), *unread]


def diff_paths(run: Run) -> Diff:
    """The run's two paths are the old side and the new."""
    first, paths = run.search(), run.spec.paths
    was, now = found = [_side_at(path, run, first) for path in paths]
    render_reached(was, now, run.only, None)
    arriving = [joined([e.contents for e in each.environments]) for each in found]
    for path, contents in zip(paths, arriving, strict=True):
        require_manifests([path], contents)
    require_chart(run.spec, *arriving)
    # Read once for both sides, as it may be standard input.
    policy = run.policy if run.spec.cluster else None
    existing = Destination(run.spec, run.checkout).read_existing(policy, *arriving)
    sides, places = [], set[str]()
    for path, each in zip(paths, found, strict=True):
        own = with_unused_values(each.environments)
        own = each.with_existing(own) if each.specs[0].name else own
        side = DiffSide([replace(e, existing=e.existing or existing) for e in own], each.search)
        sides.append(side)
        places.update(*map(side.configuration, _searched(run, each.specs, [path])))
    old, new = sides
    every = specs_of(
        replace(run.spec, paths=paths[1:]), now.search.policy, run.checkout, run.exclude
    )
    others = [spec for spec in every if spec not in now.specs]
    return _compared(
        run, old, new, _not_of_others(unread_files(old, new, places), others, now.search)
    )


def _side_at(path: str, run: Run, first: Search) -> Discovery:
    flags, policy = replace(run.spec, paths=(path,)), _policy_beside(path, run)
    specs = wanted_specs(specs_of(flags, policy, run.checkout, run.exclude), run.only)
    exclude = (*run.exclude, *(policy.exclude if policy else ()))
    search = first.of(with_clones(run.checkout, policy))
    search = replace(search, policy=policy, exclude=exclude, base=_folder_of(path))
    return Discovery(specs, search, sparing_reader(search) if run.only else None)


def _searched(run: Run, specs: Sequence[EnvironmentSpec], paths: Sequence[str]) -> Sequence[str]:
    """Return where to look for changed files that nothing read.

    With --env, a file beyond these may belong to an environment that was not read.
    """
    return [path for spec in specs for path in spec.paths] if run.only else paths


def _not_of_others(
    files: list[UnreadFile], others: Sequence[EnvironmentSpec], search: Search
) -> list[UnreadFile]:
    """Drop the files that the policy's environments read, of those that --env leaves out."""
    if not (others and any(unread_changes(files))):
        return files
    offline = [replace(spec, cluster=None, existing=()) for spec in others]
    side = DiffSide(Discovery(offline, search, sparing_reader(search)).environments, search)
    return [each for each in files if not side.reads(side.place(each.file))]


def _remarks(environments: Sequence[Environment]) -> list[tuple[str | None, str]]:
    return [(each.file, each.text) for e in environments for each in e.contents.findings]


def diff_since(base: str, run: Run, *, plans_all: bool = True) -> Diff:
    """The old side is the run's paths at a git revision.

    Without `plans_all`, the environments that do not change keep their stand-ins. They then lack
    totals, and what only rendering would have shown to be uncounted.
    """
    specs, search = wanted_specs(run.specs, run.only), run.search()
    paths = run.spec.paths or tuple(path for spec in specs for path in spec.paths)
    present = [replace(spec, paths=tuple(filter(os.path.lexists, spec.paths))) for spec in specs]
    plans_all |= bool(run.overrides)
    spares = bool(run.only) or not plans_all
    now = Discovery(present, search, sparing_reader(search) if spares else None)
    revision, changes = _revision(base, run, specs, paths)
    with run.checkout.with_changes(changes) as then:
        for path in paths:
            if not (os.path.lexists(path) or _is_in(path, then)):
                raise PodsizeError(f"{path}: no such file or directory, now or at {base}.")
        with _errors_at(base):
            earlier, old_search, policy = _earlier_side(run, specs, search.of(then))
            was = Discovery(earlier, old_search, sparing_reader(old_search) if spares else None)
        changed = None if plans_all or policy != run.policy else frozenset(then.changed)
        render_reached(was, now, run.only, changed)
        before, after = (with_unused_values(each.environments) for each in (was, now))
        # A value is unused only if no release uses it, so a change in that needs them all.
        if changed and _remarks(before) != _remarks(after):
            render_reached(was, now, run.only, None)
            before, after = (with_unused_values(each.environments) for each in (was, now))
        old = DiffSide(before, replace(old_search, policy=policy))
        new = DiffSide(now.with_existing(after), search)
        starts = _searched(run, specs, run.spec.paths or ["."])
        places = (new.configuration(run.checkout.resolved(e), then.changed) for e in starts)
        unread = unread_files(old, new, set().union(*places))
        unread = _not_of_others(unread, [e for e in run.specs if e not in specs], search)
    notes = revision.notes_on(old.inputs | new.inputs)
    sides = old.contents, new.contents
    if not any(side.documents or side.uncounted or side.stand_ins for side in sides):
        names = ", ".join(paths)
        raise PodsizeError(f"no Kubernetes manifests found in {names}, now or at {base}.")
    require_chart(run.spec, *sides)
    for note in notes:
        run.listener.note(note)
    return _compared(run, old, new, unread, base)


def _revision(
    base: str, run: Run, specs: Sequence[EnvironmentSpec], paths: Sequence[str]
) -> tuple[Revision, dict[str, Content]]:
    """Return the revision, and the changes that turn the working tree into it."""
    anchors = run.spec.paths or (paths[:1] if run.policy_file else ["."])
    revision = Revision(base, anchors, run.checkout)
    policy = run.policy or PolicySpec()
    revision.lend([*policy.repositories.values(), *policy.charts.values()])
    # What is to be compared is new if it was not committed, even if git ignores it.
    named = (path for spec in specs for path in (*spec.paths, *spec.values) if "://" not in path)
    added = dict.fromkeys(map(run.checkout.resolved, filter(revision.lacks, named)))
    return revision, revision.changes | added


def _earlier_side(
    run: Run, specs: Sequence[EnvironmentSpec], search: Search
) -> tuple[list[EnvironmentSpec], Search, PolicySpec | None]:
    """Return the environments and the policy as the revision describes them, and its search."""
    file, checkout = run.policy_file or DEFAULT_POLICY, search.checkout
    policy = read_policy_file(file, checkout) if _is_in(file, checkout) else None
    # Otherwise the change may be the very one that names the environments.
    if policy and policy.environments:
        existing = {each.name: each.existing for each in specs}
        specs = wanted_specs(specs_of(run.spec, policy, checkout, run.exclude), run.only)
        specs = [replace(e, existing=existing.get(e.name, run.spec.existing)) for e in specs]

    def present(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(path for path in paths if _is_in(path, checkout))

    specs = [replace(e, paths=present(e.paths), values=present(e.values)) for e in specs]
    specs = [
        replace(e, chart_values=tuple(v for v in e.chart_values if present(v[1:]))) for e in specs
    ]
    # Stand-ins that only today's policy names serve both sides, or all in them would look new.
    own, today = policy or PolicySpec(), run.policy or PolicySpec()
    repositories = {**today.repositories, **own.repositories}
    settings = replace(own, repositories=repositories, charts={**today.charts, **own.charts})
    settings = replace(settings, clusters=own.clusters or today.clusters)
    exclude, checkout = (*search.exclude, *own.exclude), with_clones(checkout, settings)
    search = replace(search, policy=settings, exclude=exclude, checkout=checkout)
    return specs, search, policy


def _is_in(path: str, checkout: Checkout) -> bool:
    """A URL and a path that leads outside count, so that reading them says what is wrong."""
    return "://" in path or not checkout.holds(path) or checkout.exists(path)


def _compared(
    run: Run, old: DiffSide, new: DiffSide, unread: Sequence[UnreadFile], base: str | None = None
) -> Diff:
    """With a `base`, the old side is that revision, and goes to the new side's cluster."""
    old.drop_orphans(new)
    new.drop_orphans(old)
    pairs = list(_paired(old, new))
    wanted = selected([each.name for pair in pairs for each in pair if each], run.only)
    pairs = [pair for pair in pairs if any(each and each.name in wanted for each in pair)]
    if not run.only:
        require_own_clusters([now.name for _, now in pairs if now], run.spec, run.specs)
    before, after = [], []
    for was, now in pairs:
        present = now or was
        assert present
        nothing = replace(present, contents=Contents([]))
        was, now = replace(was or nothing, name=present.name), now or nothing
        was = replace(was, existing=now.existing) if base else was
        before.append(_without_warnings(was))
        after.append(_without_warnings(now))
    old_plans = plan_environments(before, old.policy, NO_OVERRIDES, run.node_count)
    counts = (written_counts(plan.analysis.workloads) for plan in old_plans)
    after = [replace(now, earlier_counts=then) for now, then in zip(after, counts, strict=True)]
    new_plans = plan_environments(after, new.policy, run.overrides, run.node_count)
    comparisons, problems, known, mended = [], [], list[Uncounted](), []
    for (was, now), first, second in zip(pairs, old_plans, new_plans, strict=True):
        comparison = _comparison(old, first, new, second, run.checkout)
        then, today = first.analysis.uncounted, second.analysis.uncounted
        # An environment that one side lacks may share its broken sources with the others.
        fresh = newly_broken(old, then if was else old.contents.uncounted, new, today)
        mended += newly_broken(new, today if now else new.contents.uncounted, old, then)
        known += (entry for entry in today if entry.failure == "files" and entry not in fresh)
        errors = (_failure(entry, second.environment.contents) for entry in fresh)
        status = "added" if was is None else "removed" if now is None else None
        if (first.analysis.workloads or second.analysis.workloads) and not comparison.workloads:
            status = None  # All of its workloads are in a gap of the other side.
        findings = (*errors, *comparison.new_findings)
        comparisons.append(replace(comparison, status=status, new_findings=findings))
        earlier = _problems(first.environment.contents)
        problems += _at(base, earlier) if base else earlier
        problems += _problems(second.environment.contents, fresh)
    if known:
        text = f"broken on both sides, so not compared: {subjects_of(known)}."
        run.listener.note(f"note: {text} podsize plan shows the errors.")
    if mended:
        run.listener.note(f"note: broken on the old side, so not compared: {subjects_of(mended)}.")
    comparisons = _with_unread(comparisons, unread, new)
    analyses, is_partial = [plan.analysis for plan in new_plans], any(e.rests_on for e in after)
    return Diff(comparisons, list(dict.fromkeys(problems)), analyses, is_partial)


def _with_unread(
    comparisons: list[Comparison], files: Sequence[UnreadFile], new: DiffSide
) -> list[Comparison]:
    """The files belong to no environment. Beside several, they get a comparison of their own."""
    # Nobody knows what a command reads, so a file counts as read if its values came out of one.
    opaque = {e.name for e in new.environments if any(s.reads_any_file for s in e.contents.sources)}
    changed = (w for each in comparisons if each.environment in opaque for w in each.workloads)
    printed = {field.new for workload in changed for field in workload.fields}
    unseen = [u for u in unread_changes(files) if not printed >= {v.new for v in u.values}]
    if not unseen:
        return comparisons
    nothing = TotalsChange(totals_of(()), totals_of(()))
    apart = [Comparison((), {}, nothing, (), (), (), None)] if comparisons[1:] else []
    *others, last = *comparisons, *apart
    uncounted = (*last.uncounted, *(each.entry for each in unseen))
    return [*others, replace(last, uncounted=uncounted, unseen=(*last.unseen, *unseen))]


def _without_warnings(environment: Environment) -> Environment:
    """A broken source is told of as a new error or in a note, and not as a warning too."""
    contents = environment.contents
    entries = [
        replace(e, is_reported=True) if e.failure == "files" else e for e in contents.uncounted
    ]
    return replace(environment, contents=replace(contents, uncounted=entries))


def _failure(entry: Uncounted, contents: Contents) -> Finding:
    lines = () if entry.key else contents.broken.get(entry.file or "", ())
    reason = one_line(PodsizeError(*lines)) if lines else entry.reason
    text = f"this change breaks {entry.subject}: {reason}. {entry.way_out}"
    place = entry.file, entry.line, entry.key
    code = Reading.NOT_COUNTED.slug
    return Finding(code, "error", text, *place, stands_alone=True, environment=entry.environment)


def _problems(contents: Contents, fresh: Sequence[Uncounted] = ()) -> list[str]:
    """The errors of the paths that are newly broken, or that lack a program such as helm."""
    spared = {entry.file for entry in contents.uncounted if entry.failure == "files"}
    spared -= {entry.file for entry in fresh}
    return [line for path, lines in contents.broken.items() if path not in spared for line in lines]


def _out_of_sight(
    side: DiffSide, own: Environment, other: DiffSide, others: Environment
) -> set[Key]:
    """The objects of `own` that `others` lacks only because their source was not rendered there."""
    gaps = other.gaps(others.contents, side, own.contents)
    # The object that deploys an environment may itself belong to another.
    far = other.gaps(other.contents, side, side.contents)
    if not (gaps or far):
        return set()
    present = other.names_in(others)
    return side.keys_below(gaps | (far - present), own) - present


def _comparison(
    old: DiffSide, was: EnvironmentPlan, new: DiffSide, now: EnvironmentPlan, checkout: Checkout
) -> Comparison:
    prices = next((p.prices for p in (new.policy, old.policy) if p and p.prices), None)
    out_of_sight = (
        _out_of_sight(old, was.environment, new, now.environment),
        _out_of_sight(new, now.environment, old, was.environment),
    )
    unrendered = old.unrendered, new.unrendered
    before, after = was.analysis, now.analysis
    renamed = renamed_jobs(before, after, out_of_sight)
    comparison = compare(before, after, prices, unrendered, out_of_sight, renamed)
    changed = {each.key for each in comparison.workloads}
    pairs = (pair for pair in lasting_workloads(before, after, renamed) if pair[1].key in changed)
    limits = limit_findings(pairs, lambda file: _is_chart_defaults(file, checkout))
    findings = _with_limits(comparison.new_findings, limits, after, new.policy or PolicySpec())
    return masked_comparison(replace(comparison, new_findings=findings), before, after, unrendered)


def _with_limits(
    findings: Sequence[Finding], limits: Iterable[Finding], new: Analysis, policy: PolicySpec
) -> tuple[Finding, ...]:
    """The plan itself tells of a memory limit that the policy's default adds."""
    told = {(each.code, each.key, each.path, (MEMORY,)) for each in findings}
    own = [
        replace(each, environment=new.environment)
        for each in limits
        if (each.code, each.key, each.path, each.topic) not in told
    ]
    kept = set(without_ignored(own, policy.ignore, new.manifests)) if own else set()
    return (*findings, *(each for each in own if each in kept))


def _is_chart_defaults(file: str, checkout: Checkout) -> bool:
    folder, name = os.path.split(file)
    chart = os.path.join(folder, CHART_FILE)
    return name == "values.yaml" and checkout.holds(chart) and checkout.is_file(chart)


def _paired(
    old: DiffSide, new: DiffSide
) -> Iterator[tuple[Environment | None, Environment | None]]:
    """By name. A name may change when a neighbour comes or goes, so then by their sources."""
    before = [each for each in old.environments if each.contents.sources]
    after = [each for each in new.environments if each.contents.sources]
    if len(old.environments) == len(new.environments) == 1:
        yield old.environments[0], new.environments[0]
        return
    partners = {id(now): was for now in after for was in before if was.name == now.name}
    left = [was for was in before if was.name not in {now.name for now in after}]
    overlaps = [
        (len(_places(was, old) & _places(now, new)), was, now)
        for was in left
        for now in after
        if id(now) not in partners
    ]
    for shared, was, now in sorted(overlaps, key=lambda each: -each[0]):
        if shared and id(now) not in partners and any(each is was for each in left):
            partners[id(now)], left = was, [each for each in left if each is not was]
    yield from ((partners.get(id(now)), now) for now in after)
    yield from ((was, None) for was in left)


def _places(environment: Environment, side: DiffSide) -> set[str]:
    """Of the sources that it shares with no other environment."""
    own = {side.place(source.path) for source in environment.contents.sources}
    others = (each for each in side.environments if each is not environment)
    return own - {side.place(source.path) for each in others for source in each.contents.sources}


def _folder_of(path: str) -> str:
    return path if os.path.isdir(path) else os.path.dirname(path) or "."


def _policy_beside(path: str, run: Run) -> PolicySpec | None:
    own = os.path.join(_folder_of(path), DEFAULT_POLICY)
    has_own = run.policy_file is None and os.path.isfile(own)
    return read_policy_file(own, run.checkout) if has_own else run.policy


@contextmanager
def _errors_at(base: str) -> Iterator[None]:
    try:
        yield
    except PodsizeError as error:
        raise PodsizeError(*_at(base, error.args)) from None


def _at(base: str, lines: Sequence[str]) -> list[str]:
    # An indented line quotes what Helm or Kustomize said.
    return [line if line.startswith(" ") else f"at {base}: {line}" for line in lines]
