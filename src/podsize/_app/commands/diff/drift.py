"""`diff --live`: a diff whose old side is what runs."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from podsize._app.commands.diff.comparing import Diff
from podsize._app.discovery.found import Discovery
from podsize._app.environment import environment_of
from podsize._app.planning import EnvironmentPlan, plan_environment
from podsize._app.run import Run
from podsize._engine.comparing.drift import Drift, may_deploy, running_bounds, strangers
from podsize._engine.fitting import cluster_of, running_workloads
from podsize._environments.changes.masking import masked_comparison
from podsize._model.errors import PodsizeError
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.comparison import Comparison
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of
from podsize._policy.ignoring import without_ignored
from podsize._policy.overrides.flags import Overrides

_AS_IT_RUNS = Overrides(only=frozenset())


def diff_live(run: Run) -> Diff:
    if not all(each.existing for each in run.environments):
        raise PodsizeError("--live needs what is running. Add --cluster, or --existing FILE.")
    plans = run.plans()
    if run.spec.knows_cluster:
        _require_apart(plans)
    comparisons, told, origin = [], set[Key](), plans[0].environment.origin
    # Another environment may deploy to the same cluster and namespace, also one that is left out.
    others = origin.environments if origin and run.spec.knows_cluster else ()
    if origin and any(each.rests_on for each in others):
        others = Discovery(origin.specs, origin.search).environments
    for plan in plans:
        beside = [each for each in others if each.name != plan.environment.name]
        known = {identify(d, e.namespace).key for e in beside for d in e.contents.documents}
        known -= {workload.key for workload in plan.analysis.workloads}
        gaps = [*plan.analysis.uncounted, *(u for e in beside for u in e.contents.uncounted)]
        comparisons.append(_drift(run, plan, known | told, gaps))
        if run.spec.knows_cluster:
            told |= {each.key for each in comparisons[-1].workloads}
    return Diff(comparisons, run.problems, [plan.analysis for plan in plans])


def _require_apart(plans: Sequence[EnvironmentPlan]) -> None:
    """One cluster can run only one version of a workload."""
    names: dict[Key, str | None] = {}
    for plan in plans:
        name = plan.environment.name
        for key in (workload.key for workload in plan.analysis.workloads):
            if names.setdefault(key, name) != name:
                text = f"environments {names[key]} and {name} both have {key}."
                raise PodsizeError(f"{text} Choose the cluster's own with --env.")


def _drift(
    run: Run, plan: EnvironmentPlan, elsewhere: Set[Key], gaps: Sequence[Uncounted]
) -> Comparison:
    environment, git, policy = plan.environment, plan.analysis, plan.policy or PolicySpec()
    existing, namespace = environment.existing, environment.namespace
    cluster = cluster_of(replace(git, manifests=()), existing, policy, namespace)
    running, own = running_workloads(existing, policy, namespace), {m.key for m in git.manifests}
    extra = list(strangers(git, running, own | elsewhere))
    unsure = {each.key for each in extra if any(may_deploy(entry, each.key) for entry in gaps)}
    if unsure:
        text = f"what was not counted may deploy {counted(len(unsure), 'running workload')}"
        run.listener.note(f"note: not compared, as {text}: {some_of(map(str, sorted(unsure)))}.")
    manifests = [each for each in running if each.key in own]
    manifests += (*(m for m in extra if m.key not in unsure), *running_bounds(git, cluster))
    side = environment_of([m.document for m in manifests], namespace, existing)
    side = replace(side, name=environment.name, kube_version=environment.kube_version)
    old = plan_environment(side, plan.policy, _AS_IT_RUNS, run.node_count).analysis
    drift = Drift(old, git, cluster, environment.contents.keeps_replicas)
    found = masked_comparison(drift.comparison(policy.prices), drift.old, git, ({}, {}))
    heeded = without_ignored(found.new_findings, policy.ignore, [*git.manifests, *manifests])
    findings = tuple(replace(each, environment=environment.name) for each in heeded)
    return replace(found, new_findings=findings)
