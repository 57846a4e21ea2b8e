"""`diff`: planning two sides, each with its own policy, against the same cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from podsize._app.environment import Destination, Environment, require_chart
from podsize._app.planning import NO_OVERRIDES, EnvironmentPlan, plan_environment
from podsize._app.run import Run
from podsize._engine.comparing import compare
from podsize._model.errors import PodsizeError
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.comparison import Comparison
from podsize._sources.policy_file import DEFAULT_POLICY, read_policy_file
from podsize._sources.reading import read_paths


def diff_paths(run: Run) -> Comparison:
    """The run's two paths are the old side and the new."""
    spec, destination = run.spec, Destination(run.spec)
    before, after = (
        read_paths([path], destination.render_options(run.policy)) for path in spec.paths
    )
    require_chart(spec, before, after)
    old_policy, new_policy = (_policy_beside(path, run) for path in spec.paths)
    existing = destination.read_existing(run.policy if spec.cluster else None, before, after)
    now = Environment(after, destination.namespace, existing, spec.name, spec.kube_version)
    old = plan_environment(replace(now, contents=before), old_policy, NO_OVERRIDES, run.node_count)
    return _compared(old, plan_environment(now, new_policy, run.overrides, run.node_count))


def diff_since(base: str, run: Run) -> Comparison:
    """The old side is the run's paths at a git revision."""
    from podsize._sources.git import checked_out

    spec, destination = run.spec, Destination(run.spec)
    options = destination.render_options(run.policy)
    present = [path for path in spec.paths if os.path.lexists(path)]
    after = read_paths(present, options, allow_empty=True)
    existing = destination.read_existing(run.policy, after)
    now = Environment(after, destination.namespace, existing, spec.name, spec.kube_version)
    new = run.plan(now)
    with checked_out(base, spec.paths) as revision:
        for path in spec.paths:
            if path not in present and not revision.twins_of([path]):
                raise PodsizeError(f"{path}: no such file or directory, now or at {base}.")
        options = replace(options, values=tuple(revision.twins_of(options.values)))
        with _errors_at(base):
            policies = revision.twins_of([run.policy_file or DEFAULT_POLICY])
            before = read_paths(revision.twins_of(spec.paths), options, allow_empty=True)
            policy = read_policy_file(policies[0]) if policies else None
            then = replace(now, contents=before)
            old = plan_environment(then, policy, NO_OVERRIDES, run.node_count)
        notes = revision.notes_on(source.path for source in before.sources)
    if not (before.documents or after.documents):
        names = ", ".join(spec.paths)
        raise PodsizeError(f"no Kubernetes manifests found in {names}, now or at {base}.")
    require_chart(spec, before, after)
    for note in notes:
        run.listener.note(note)
    return _compared(old, new)


def _compared(old: EnvironmentPlan, new: EnvironmentPlan) -> Comparison:
    prices = next((p.prices for p in (new.policy, old.policy) if p and p.prices), None)
    return compare(old.analysis, new.analysis, prices)


def _policy_beside(path: str, run: Run) -> PolicySpec | None:
    own = os.path.join(path if os.path.isdir(path) else os.path.dirname(path), DEFAULT_POLICY)
    has_own = run.policy_file is None and os.path.isfile(own)
    return read_policy_file(own) if has_own else run.policy


@contextmanager
def _errors_at(base: str) -> Iterator[None]:
    try:
        yield
    except PodsizeError as error:
        # An indented line quotes what Helm or Kustomize said.
        lines = (line if line.startswith(" ") else f"at {base}: {line}" for line in error.args)
        raise PodsizeError(*lines) from None
