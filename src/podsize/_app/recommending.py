"""`recommend`: joining usage to a plan."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from podsize._advice.recommending import recommend as advise_on
from podsize._advice.survey import survey
from podsize._app.environment import Environment
from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Listener, Run
from podsize._app.usage import UsageSpec, read_histories
from podsize._model.errors import PodsizeError
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Advice, StrategyName
from podsize._model.values.keys import Key
from podsize._policy.sizing.overrides import Overrides
from podsize._sources.reading import Contents
from podsize._sources.source import GivenObjects, WriteRequest


class Recommended(Struct, frozen=True):
    advice: Advice
    to_write: list[EnvironmentPlan] = []
    """The plans with the advice applied. Empty unless asked for, and after an error finding."""


def recommend(
    run: Run, usage: UsageSpec, strategy: StrategyName, *, for_writing: bool
) -> Recommended:
    """With neither paths nor a cluster, advise on every container that was measured."""
    if run.spec.paths or run.spec.knows_cluster:
        return _for_environment(run, run.only_environment, usage, strategy, for_writing)
    policy, namespace = run.policy or PolicySpec(), run.spec.namespace
    histories = read_histories(usage, {namespace: ()} if namespace else None, run.listener)
    return Recommended(survey(histories, policy, strategy))


def _for_environment(
    run: Run, environment: Environment, usage: UsageSpec, strategy: StrategyName, for_writing: bool
) -> Recommended:
    def planner(overrides: Overrides) -> Analysis:
        return run.plan(environment, overrides).analysis

    if not run.spec.paths:
        environment = _with_autoscalers(run.plan(environment))
    before, policy = planner(run.overrides), run.policy or PolicySpec()
    histories = read_histories(usage, _containers(before, run.listener), run.listener)
    advise = partial(advise_on, before, run.overrides, planner, histories, policy, strategy)
    advice, overrides = advise()
    if not for_writing or _has_error(advice):
        return Recommended(advice)
    plan = run.plan(environment, overrides)
    # A request that is written without its HPA's target, or the reverse, would change scaling.
    if overrides.edits and (unwritable := _unwritable(plan)):
        advice, overrides = advise(unwritable)
        plan = run.plan(environment, overrides)
    return Recommended(advice, [] if _has_error(advice) else [plan])


def _has_error(advice: Advice) -> bool:
    return any(finding.severity == "error" for finding in advice.findings)


def _unwritable(plan: EnvironmentPlan) -> set[Key]:
    request, sources = WriteRequest(plan.analysis, plan.policy), plan.environment.contents.sources
    return {field.key for source in sources for field in source.unwritable(request)}


def _with_autoscalers(plan: EnvironmentPlan) -> Environment:
    """Nothing is written to a cluster, so its autoscalers can be advised on like its workloads."""
    found = (each.autoscaler.manifest for w in plan.analysis.workloads for each in w.autoscalers)
    autoscalers = GivenObjects([manifest.document for manifest in found if manifest])
    sources = [*plan.environment.contents.sources, autoscalers]
    return replace(plan.environment, contents=Contents(sources))


def _containers(analysis: Analysis, listener: Listener) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for workload in analysis.workloads:
        for container in (c for pod_set in workload.pod_sets for c in pod_set.containers):
            names.setdefault(workload.key.namespace, set()).add(container.declared.name)
    if not names:
        listener.findings(analysis.findings)
        raise PodsizeError("the input holds no container to size.")
    return names
