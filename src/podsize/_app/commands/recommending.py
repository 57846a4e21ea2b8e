"""`recommend`: joining usage to a plan."""

import time
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from podsize._advice.combining import combined, in_environment
from podsize._advice.drafts import is_selected, usage_by_pod_set
from podsize._advice.recommending import recommend as advise_on
from podsize._advice.survey import survey
from podsize._advice.usage.history import ContainerHistory
from podsize._app.planning import EnvironmentPlan, only_targets
from podsize._app.run import Run
from podsize._app.running import advisable
from podsize._app.usage import UsageSpec, read_histories
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.selectors import Selector
from podsize._model.policy.recommend_rules import RecommendRule
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Advice, StrategyName
from podsize._model.values.keys import Key
from podsize._model.wording import some_of
from podsize._policy.sizing.overrides import Overrides
from podsize._write.plan import unwritable
from podsize._write.request import WriteRequest


class AdviceSpec(Struct, frozen=True):
    """The options that say what advice is wanted."""

    strategy: StrategyName
    selector: Selector = ()
    max_step: int | None = None
    is_acted_on: bool = False
    """Whether files or an exit status follow from the advice, with no one to read it first."""
    include_review: bool = False

    def applied_to(self, policy: PolicySpec | None) -> PolicySpec:
        policy = policy or PolicySpec()
        return replace(policy, recommend=(*policy.recommend, RecommendRule(max_step=self.max_step)))


class Recommended(Struct, frozen=True):
    advice: Advice
    """For all environments together."""
    parts: list[Advice]
    """For each."""
    analyses: list[Analysis] = []
    """The plan of each as it is now. Empty where there is only usage."""
    to_write: list[EnvironmentPlan] = []
    """The plans with the advice applied. Empty unless asked for, and after an error finding."""


def recommend(run: Run, usage: UsageSpec, spec: AdviceSpec, *, for_writing: bool) -> Recommended:
    """With neither paths nor a cluster, advise on every container that was measured."""
    if run.has_paths or run.spec.knows_cluster:
        return _for_environments(run, usage, spec, for_writing)
    policy, namespace = spec.applied_to(run.policy), run.spec.namespace
    histories, notes = read_histories(usage, {namespace: ()} if namespace else None, run.listener)
    advice = survey(histories, policy, spec.strategy, notes, _end_of(usage))
    return Recommended(advice, [advice])


def _for_environments(
    run: Run, usage: UsageSpec, spec: AdviceSpec, for_writing: bool
) -> Recommended:
    if for_writing:
        run.require_whole()
    plans, knows_runtimes = run.plans(), True
    if not run.has_paths:
        environment, knows_runtimes = advisable(plans[0], run.spec.cluster)
        plans = [run.plan(environment)]
    analyses = [plan.analysis for plan in plans]
    histories, notes = read_histories(
        usage, _containers(analyses, spec.selector, run), run.listener
    )
    if doubt := _ambiguity(analyses, histories, spec.applied_to(run.policy), spec.selector):
        fix = "Choose the one that was measured with --env."
        if spec.is_acted_on:
            raise PodsizeError(f"{doubt} {fix}")
        run.listener.note(f"note: {doubt} This report sizes them all by it. {fix}")
    results = [
        _for_environment(
            run, plan, (histories, notes, _end_of(usage)), spec, knows_runtimes, for_writing
        )
        for plan in plans
    ]
    parts = [
        in_environment(advice, each) for (advice, _), each in zip(results, analyses, strict=True)
    ]
    whole = combined(parts)
    to_write = [] if _has_error(whole) else [plan for _, plan in results if plan]
    return Recommended(whole, parts, analyses, to_write)


def _ambiguity(
    analyses: Sequence[Analysis],
    histories: Sequence[ContainerHistory],
    policy: PolicySpec,
    selector: Selector,
) -> str | None:
    """Name a measured workload that is to be sized, and whose pods several environments claim."""
    if len(analyses) < 2:
        return None
    claims: dict[int, list[str]] = {}
    to_size: dict[int, Key] = {}
    for analysis in analyses:
        usage = usage_by_pod_set(analysis, histories, policy)
        for workload in analysis.workloads:
            for pod_set in workload.pod_sets:
                for history in usage.get((workload.key, pod_set.name), ()):
                    claims.setdefault(id(history), []).append(str(analysis.environment))
                    if is_selected(selector, workload, pod_set):
                        to_size.setdefault(id(history), workload.key)
    for measured, key in to_size.items():
        if len(names := dict.fromkeys(claims[measured])) > 1:
            return (
                f"the usage of {key} could be from any of these environments: "
                f"{some_of(names, most=12)}."
            )
    return None


def _for_environment(
    run: Run,
    first: EnvironmentPlan,
    usage: tuple[Sequence[ContainerHistory], Sequence[Finding], float | None],
    spec: AdviceSpec,
    knows_runtimes: bool,
    for_writing: bool,
) -> tuple[Advice, EnvironmentPlan | None]:
    def planner(overrides: Overrides) -> Analysis:
        return run.plan(environment, overrides).analysis

    environment, before, policy = first.environment, first.analysis, spec.applied_to(run.policy)
    histories, notes, until = usage
    advise = partial(
        advise_on,
        before,
        replace(run.overrides, may_miss=True),
        planner,
        histories,
        policy,
        spec.strategy,
        selector=spec.selector,
        knows_runtimes=knows_runtimes,
        notes=notes,
        until=until,
        include_review=spec.include_review,
    )
    advice, overrides = advise()
    if not for_writing or _has_error(advice):
        return advice, None
    plan = run.plan(environment, overrides)
    # A request that is written without its HPA's target, or the reverse, would change scaling.
    if overrides.edits and (missed := _unwritable(plan)):
        advice, overrides = advise(missed)
        plan = run.plan(environment, overrides)
    return advice, only_targets(plan, partial(is_selected, spec.selector))


def _end_of(usage: UsageSpec) -> float | None:
    """Without `--until`, a server's usage should reach to now, and a file ends where it does."""
    return usage.until or (None if isinstance(usage.origin, str) else time.time())


def _has_error(advice: Advice) -> bool:
    return any(finding.severity == "error" for finding in advice.findings)


def _unwritable(plan: EnvironmentPlan) -> set[Key]:
    request = WriteRequest(plan.environment.contents, plan.analysis, plan.policy)
    return {field.key for field in unwritable(request)}


def _containers(analyses: Sequence[Analysis], selector: Selector, run: Run) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    workloads = [workload for analysis in analyses for workload in analysis.workloads]
    for workload in workloads:
        pod_sets = (each for each in workload.pod_sets if is_selected(selector, workload, each))
        for container in (c for pod_set in pod_sets for c in pod_set.containers):
            names.setdefault(workload.key.namespace, set()).add(container.declared.name)
    if not names:
        run.listener.findings([each for analysis in analyses for each in analysis.findings])
        run.require_whole()
        has_any = any(workload.pod_sets for workload in workloads)
        if selector and has_any:
            raise PodsizeError("--selector matches the labels of no workload and of no pod.")
        raise PodsizeError("the input holds no container to size.")
    return names
