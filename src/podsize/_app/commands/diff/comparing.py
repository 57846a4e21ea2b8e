"""Planning two sides, each with its own policy, against the same cluster."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._app.commands.diff.sides import DiffSide, newly_broken
from podsize._app.discovery.selection import require_own_clusters, selected
from podsize._app.environment import Environment
from podsize._app.planning import (
    NO_OVERRIDES,
    EnvironmentPlan,
    plan_environments,
)
from podsize._app.run import Run
from podsize._engine.comparing.limits import limit_findings
from podsize._engine.comparing.plans import compare, lasting_workloads, renamed_jobs
from podsize._engine.comparing.uncounted import unread_changes
from podsize._engine.mistakes.replicas import written_counts
from podsize._environments.changes.masking import masked_comparison
from podsize._environments.contents import Contents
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
from podsize._system.checkout import Checkout
from podsize._system.programs import one_line


class Diff(NamedTuple):
    comparisons: list[Comparison]
    """Each environment of either side has one."""
    problems: list[str]
    """The errors of the paths that could not be read, unless they were broken before."""
    analyses: list[Analysis]
    """These are the new side's plans."""
    is_partial: bool = False
    """Whether some of their sources were not rendered, as the change does not reach them."""

    @property
    def uncounted(self) -> list[Uncounted]:
        """Return what the new side did not count, with the changed files that nothing read."""
        unread = (e for each in self.comparisons for e in each.uncounted if not e.is_deployed)
        return [*(entry for each in self.analyses for entry in each.uncounted), *unread]


def compared(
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
        problems += at_revision(base, earlier) if base else earlier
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
    """Return the errors of the paths that are newly broken, or that lack a program such as helm."""
    spared = {entry.file for entry in contents.uncounted if entry.failure == "files"}
    spared -= {entry.file for entry in fresh}
    return [line for path, lines in contents.broken.items() if path not in spared for line in lines]


def _out_of_sight(
    side: DiffSide, own: Environment, other: DiffSide, others: Environment
) -> set[Key]:
    """Return the objects of `own` that `others` lacks only as their source was not rendered."""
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
    """Pair them by name. A neighbour's coming or going may change that, so then by sources."""
    before = [each for each in old.environments if each.contents.sources]
    after = [each for each in new.environments if each.contents.sources]
    if len(old.environments) == len(new.environments) == 1:
        yield old.environments[0], new.environments[0]
        return
    partners = {id(now): was for now in after for was in before if was.name == now.name}
    left = [was for was in before if was.name not in {now.name for now in after}]
    earlier = [(was, _places(was, old)) for was in left]
    later = [(now, _places(now, new)) for now in after if left and id(now) not in partners]
    overlaps = [(len(first & second), was, now) for was, first in earlier for now, second in later]
    for shared, was, now in sorted(overlaps, key=lambda each: -each[0]):
        if shared and id(now) not in partners and any(each is was for each in left):
            partners[id(now)], left = was, [each for each in left if each is not was]
    yield from ((partners.get(id(now)), now) for now in after)
    yield from ((was, None) for was in left)


def _places(environment: Environment, side: DiffSide) -> set[tuple[str, str | None]]:
    """Return what no other environment has: a source, or a source in a certain cluster."""

    def places(each: Environment) -> set[tuple[str, str | None]]:
        paths = (side.place(source.path) for source in each.contents.sources)
        return {(path, cluster) for path in paths for cluster in (None, each.grouping.cluster)}

    others = (places(each) for each in side.environments if each is not environment)
    return places(environment).difference(*others)


def at_revision(base: str, lines: Sequence[str]) -> list[str]:
    # An indented line quotes what Helm or Kustomize said.
    return [line if line.startswith(" ") else f"at {base}: {line}" for line in lines]
