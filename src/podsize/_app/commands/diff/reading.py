"""Reading the two sides of a diff: two paths, or the working tree and a git revision."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from podsize._app.commands.diff.comparing import Diff, at_revision, compared
from podsize._app.commands.diff.sides import DiffSide, unread_files
from podsize._app.discovery.found import Discovery, discover_others
from podsize._app.discovery.selection import wanted_specs
from podsize._app.discovery.specs import specs_of, with_clones
from podsize._app.discovery.unused_values import with_unused_values
from podsize._app.environment import Destination, Environment, EnvironmentSpec, require_chart
from podsize._app.policy_file import DEFAULT_POLICY, read_policy_file
from podsize._app.run import Run
from podsize._engine.comparing.uncounted import unread_changes
from podsize._environments.changes.revision import Revision
from podsize._environments.contents import joined
from podsize._environments.reading import Search, require_manifests
from podsize._model.errors import PodsizeError
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.comparison import UnreadFile
from podsize._system.checkout import Checkout, Content


def diff_paths(run: Run) -> Diff:
    """The run's two paths are the old side and the new."""
    first, paths = run.search(), run.spec.paths
    found, others = zip(*(_side_at(path, run, first) for path in paths), strict=True)
    was, now = found
    rendered = _rendered(was, now, run.only, None, others)
    arriving = [joined([e.contents for e in each.environments]) for each in found]
    for path, contents in zip(paths, arriving, strict=True):
        require_manifests([path], contents)
    require_chart(run.spec, *arriving)
    # Read once for both sides, as it may be standard input.
    policy = run.policy if run.spec.cluster else None
    existing = Destination(run.spec, run.checkout).read_existing(policy, *arriving)
    sides, places = [], set[str]()
    for path, each, read in zip(paths, found, rendered, strict=True):
        own = each.with_existing(read) if each.specs[0].name else read
        side = DiffSide([replace(e, existing=e.existing or existing) for e in own], each.search)
        sides.append(side)
        places.update(*map(side.configuration, _searched(run, each.specs, [path])))
    old, new = sides
    unread = _not_of_others(unread_files(old, new, places), others[1], now.search)
    return compared(run, old, new, unread)


def _side_at(path: str, run: Run, first: Search) -> tuple[Discovery, list[EnvironmentSpec]]:
    """Return the side, and the environments of its policy that --env leaves out."""
    flags, policy = replace(run.spec, paths=(path,)), _policy_beside(path, run)
    every = specs_of(flags, policy, run.checkout, run.exclude)
    specs = wanted_specs(every, run.only)
    exclude = (*run.exclude, *(policy.exclude if policy else ()))
    search = first.of(with_clones(run.checkout, policy))
    search = replace(search, policy=policy, exclude=exclude, base=_folder_of(path))
    others = [spec for spec in every if spec not in specs]
    return Discovery(specs, search, spares=bool(run.only)), others


def _folder_of(path: str) -> str:
    return path if os.path.isdir(path) else os.path.dirname(path) or "."


def _policy_beside(path: str, run: Run) -> PolicySpec | None:
    own = os.path.join(_folder_of(path), DEFAULT_POLICY)
    has_own = run.policy_file is None and os.path.isfile(own)
    return read_policy_file(own, run.checkout) if has_own else run.policy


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
    revision, changes = _revision(base, run, specs, paths)
    with run.checkout.with_changes(changes) as then:
        for path in paths:
            if not (os.path.lexists(path) or _is_in(path, then)):
                raise PodsizeError(f"{path}: no such file or directory, now or at {base}.")
        with _errors_at(base):
            earlier, old_search, policy = _earlier_side(run, specs, search.of(then))

        def found(own: Sequence[EnvironmentSpec], side: Search) -> Discovery | PodsizeError:
            try:
                return Discovery(own, side, spares=spares)
            except PodsizeError as error:
                return error

        now, was = search.reader.overlapping(found, (present, earlier), (search, old_search))
        if isinstance(now, PodsizeError):
            raise now
        if isinstance(was, PodsizeError):
            raise PodsizeError(*at_revision(base, was.args))
        changed = None if plans_all or policy != run.policy else frozenset(then.changed)
        others = [spec for spec in run.specs if spec not in specs]
        before, after = _rendered(was, now, run.only, changed, (others, others))
        old = DiffSide(before, replace(old_search, policy=policy))
        new = DiffSide(now.with_existing(after), search)
        starts = _searched(run, specs, run.spec.paths or ["."])
        places = (new.configuration(run.checkout.resolved(e), then.changed) for e in starts)
        unread = unread_files(old, new, set().union(*places))
        unread = _not_of_others(unread, others, search)
    notes = revision.notes_on(old.inputs | new.inputs)
    sides = old.contents, new.contents
    if not any(side.documents or side.uncounted or side.stand_ins for side in sides):
        names = ", ".join(paths)
        raise PodsizeError(f"no Kubernetes manifests found in {names}, now or at {base}.")
    require_chart(run.spec, *sides)
    for note in notes:
        run.listener.note(note)
    return compared(run, old, new, unread, base)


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


@contextmanager
def _errors_at(base: str) -> Iterator[None]:
    try:
        yield
    except PodsizeError as error:
        raise PodsizeError(*at_revision(base, error.args)) from None


def _render(
    was: Discovery, now: Discovery, globs: Sequence[str], changed: Collection[str] | None
) -> None:
    if any(each.rests_on for side in (was, now) for each in side.environments):
        from podsize._app.commands.diff.scope import render_reached

        render_reached(was, now, globs, changed)


def _rendered(
    was: Discovery,
    now: Discovery,
    globs: Sequence[str],
    changed: Collection[str] | None,
    others: Sequence[Sequence[EnvironmentSpec]],
) -> tuple[list[Environment], list[Environment]]:
    """Return both sides' environments. `others` has for each those that --env leaves out."""
    _render(was, now, globs, changed)
    before, after = (with_unused_values(each.environments, each.search) for each in (was, now))
    # A value is unused only if no release uses it, so a change in that needs them all.
    if (changed or globs) and _remarks(before) != _remarks(after):
        _render(was, now, globs, None)
        before, after = (
            with_unused_values(e.environments, e.search, (*e.specs, *rest) if globs else ())
            for e, rest in zip((was, now), others, strict=True)
        )
    return before, after


def _remarks(environments: Sequence[Environment]) -> list[tuple[str | None, str]]:
    return [(each.file, each.text) for e in environments for each in e.contents.findings]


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
    side = DiffSide(discover_others(others, search).environments, search)
    return [each for each in files if not side.reads(side.place(each.file))]
