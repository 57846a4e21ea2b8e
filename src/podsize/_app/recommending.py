"""`recommend`: joining usage to a plan."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from podsize._advice.drafts import is_selected
from podsize._advice.recommending import recommend as advise_on
from podsize._advice.survey import survey
from podsize._app.environment import Environment
from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Listener, Run
from podsize._app.running import advisable
from podsize._app.usage import UsageSpec, read_histories
from podsize._model.errors import PodsizeError
from podsize._model.objects.selectors import Selector
from podsize._model.policy.recommend_rules import RecommendRule
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Advice, StrategyName
from podsize._model.values.keys import Key
from podsize._policy.sizing.overrides import Overrides
from podsize._sources.source import WriteRequest


class AdviceSpec(Struct, frozen=True):
    """The options that say what advice is wanted."""

    strategy: StrategyName
    selector: Selector = ()
    max_step: int | None = None

    def applied_to(self, policy: PolicySpec | None) -> PolicySpec:
        policy = policy or PolicySpec()
        return replace(policy, recommend=(*policy.recommend, RecommendRule(max_step=self.max_step)))


class Recommended(Struct, frozen=True):
    advice: Advice
    to_write: list[EnvironmentPlan] = []
    """The plans with the advice applied. Empty unless asked for, and after an error finding."""


def recommend(run: Run, usage: UsageSpec, spec: AdviceSpec, *, for_writing: bool) -> Recommended:
    """With neither paths nor a cluster, advise on every container that was measured."""
    if run.spec.paths or run.spec.knows_cluster:
        return _for_environment(run, run.only_environment, usage, spec, for_writing)
    policy, namespace = spec.applied_to(run.policy), run.spec.namespace
    histories, notes = read_histories(usage, {namespace: ()} if namespace else None, run.listener)
    return Recommended(survey(histories, policy, spec.strategy, notes))


def _for_environment(
    run: Run, environment: Environment, usage: UsageSpec, spec: AdviceSpec, for_writing: bool
) -> Recommended:
    def planner(overrides: Overrides) -> Analysis:
        return run.plan(environment, overrides).analysis

    knows_runtimes = True
    if not run.spec.paths:
        environment, knows_runtimes = advisable(run.plan(environment), run.spec.cluster)
    before, policy = planner(run.overrides), spec.applied_to(run.policy)
    wanted = _containers(before, spec.selector, run.listener)
    histories, notes = read_histories(usage, wanted, run.listener)
    advise = partial(
        advise_on,
        before,
        run.overrides,
        planner,
        histories,
        policy,
        spec.strategy,
        selector=spec.selector,
        knows_runtimes=knows_runtimes,
        notes=notes,
    )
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


def _containers(analysis: Analysis, selector: Selector, listener: Listener) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for workload in analysis.workloads:
        pod_sets = (each for each in workload.pod_sets if is_selected(selector, workload, each))
        for container in (c for pod_set in pod_sets for c in pod_set.containers):
            names.setdefault(workload.key.namespace, set()).add(container.declared.name)
    if not names:
        listener.findings(analysis.findings)
        has_any = any(workload.pod_sets for workload in analysis.workloads)
        if selector and has_any:
            raise PodsizeError("--selector matches the labels of no workload and of no pod.")
        raise PodsizeError("the input holds no container to size.")
    return names
