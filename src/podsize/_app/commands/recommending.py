"""`recommend`: joining usage to a plan."""

import time
from collections.abc import Collection
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from podsize._advice.autoscaling.replicas import replica_advice, with_bounds
from podsize._advice.pod_sets import is_selected
from podsize._advice.recommending import recommend as advise_on
from podsize._advice.survey import survey
from podsize._advice.totals.combining import combined, in_environment
from podsize._advice.totals.groups import groups_of
from podsize._advice.totals.savings import saved_by_review, summed
from podsize._app.commands.measuring import Measured, measure, unwritable_objects
from podsize._app.planning import EnvironmentPlan, only_targets
from podsize._app.run import Run
from podsize._app.usage import UsageSpec
from podsize._engine.fitting import cluster_of
from podsize._model.objects.selectors import Selector
from podsize._model.policy.recommend_rules import RecommendRule, rules_in
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import Fit
from podsize._model.results.recommendation import Advice, StrategyName
from podsize._policy.overrides.flags import Overrides


class AdviceSpec(Struct, frozen=True):
    """The options that say what advice is wanted."""

    strategy: StrategyName
    selector: Selector = ()
    max_step: int | None = None
    is_acted_on: bool = False
    """Whether files or an exit status follow from the advice, with no one to read it first."""
    include_review: bool = False
    group_by: str | None = None

    def applied_to(self, policy: PolicySpec | None, environment: str | None) -> PolicySpec:
        policy = policy or PolicySpec()
        rules = rules_in(policy.recommend, environment)
        return replace(policy, recommend=(*rules, RecommendRule(max_step=self.max_step)))


class Recommended(Struct, frozen=True):
    advice: Advice
    """The advice for all environments together."""
    parts: list[Advice]
    """The advice for each environment."""
    analyses: list[Analysis] = []
    """The plan of each environment as it is now. With only usage there is none."""
    to_write: list[EnvironmentPlan] = []
    """The plans with the advice applied, if those were asked for and no finding is an error."""


def recommend(run: Run, usage: UsageSpec, spec: AdviceSpec, *, for_writing: bool) -> Recommended:
    """With neither paths nor a cluster, advise on every container that was measured."""
    if for_writing:
        run.require_whole()
    measured = measure(run, usage, spec.selector, is_acted_on=spec.is_acted_on)
    plans, histories, notes, _ = measured
    if not plans:
        policy = spec.applied_to(run.policy, None)
        advice = survey(histories, policy, spec.strategy, notes, _end_of(usage))
        return Recommended(advice, [advice])
    analyses = [plan.analysis for plan in plans]
    results = [
        _for_environment(run, plan, measured, _end_of(usage), spec, for_writing) for plan in plans
    ]
    parts = [
        in_environment(advice, each) for (advice, _), each in zip(results, analyses, strict=True)
    ]
    whole = combined(parts)
    if spec.group_by:
        whole = replace(whole, groups=groups_of(whole, analyses, spec.group_by))
    to_write = [] if _has_error(whole) else [plan for _, plan in results if plan]
    return Recommended(whole, parts, analyses, to_write)


def as_written(result: Recommended, spec: AdviceSpec, failing: Collection[str]) -> Advice:
    """Keep the advice that a write takes, and the findings that bear on it.

    Findings of a severity in `failing` stay, as they decide the exit status. If nothing is
    taken, all stay, as they say why. Errors stop the write, and then only they stay.
    """
    advice = result.advice
    if errors := tuple(each for each in advice.findings if each.severity == "error"):
        advice = replace(advice, recommendations=(), replicas=(), findings=errors)
    taken = tuple(
        each
        for each in advice.recommendations
        if each.is_pending and (spec.include_review or each.change != "review")
    )
    replicas = tuple(each for each in advice.replicas if spec.include_review and each.edit)
    names = {(each.namespace, each.workload) for each in advice.recommendations}
    spared = names - {(each.namespace, each.workload) for each in taken} if taken else set()
    findings = tuple(
        each
        for each in advice.findings
        if each.severity in failing
        or not each.key
        or (each.key.namespace, each.key.name) not in spared
    )
    return replace(
        advice,
        recommendations=taken,
        replicas=replicas,
        findings=findings,
        savings=summed([each.saving for each in taken if each.saving]),
        review_savings=saved_by_review(taken),
        recommended_score=None,
        current_fit=Fit(),
        groups=(),
    )


def _for_environment(
    run: Run,
    first: EnvironmentPlan,
    measured: Measured,
    until: float | None,
    spec: AdviceSpec,
    for_writing: bool,
) -> tuple[Advice, EnvironmentPlan | None]:
    def planner(overrides: Overrides) -> Analysis:
        return run.plan(environment, overrides).analysis

    environment, before = first.environment, first.analysis
    policy = spec.applied_to(run.policy, environment.name)
    _, histories, notes, knows_runtimes = measured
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
        existing=environment.existing,
        namespace=environment.namespace,
    )
    existing = partial(cluster_of, before, environment.existing, policy, environment.namespace)
    bounds = tuple(replica_advice(before, histories, cache(existing), policy, spec.selector, until))
    advice, overrides = advise()
    if not for_writing or _has_error(advice):
        return replace(advice, replicas=bounds), None
    to_write = bounds if spec.include_review else ()
    plan = run.plan(environment, with_bounds(overrides, to_write))
    # A request that is written without its HPA's target, or the reverse, would change scaling.
    if overrides.edits and (missed := unwritable_objects(plan)):
        advice, overrides = advise(missed)
        plan = run.plan(environment, with_bounds(overrides, to_write))
    return replace(advice, replicas=bounds), only_targets(plan, partial(is_selected, spec.selector))


def _end_of(usage: UsageSpec) -> float | None:
    """Without `--until`, a server's usage should reach to now, and a file ends where it does."""
    return usage.until or (None if isinstance(usage.origin, str) else time.time())


def _has_error(advice: Advice) -> bool:
    return any(finding.severity == "error" for finding in advice.findings)
