"""The plan of one environment, and what follows from it alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from podsize._app.environment import Environment
from podsize._engine.planning import analyse
from podsize._engine.uncounted import unopened_wrappers
from podsize._environments.deploying.appliers import appliers_of
from podsize._model.objects.document import Json
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedPodSet, PlannedWorkload
from podsize._model.values.scenarios import Scenario
from podsize._policy.overrides.flags import Overrides, check_targets, is_addressed
from podsize._sources.declarations.rewording import without_secrets

if TYPE_CHECKING:
    from podsize._fit.quota.suggestion import Suggestion

NO_OVERRIDES = Overrides()


class EnvironmentPlan(Struct, frozen=True):
    environment: Environment
    policy: PolicySpec | None
    analysis: Analysis
    overrides: Overrides = NO_OVERRIDES
    node_count: int | None = None


def plan_environment(
    environment: Environment,
    policy: PolicySpec | None,
    overrides: Overrides = NO_OVERRIDES,
    node_count: int | None = None,
) -> EnvironmentPlan:
    contents, name = environment.contents, environment.name
    documents, settings = contents.documents, policy or PolicySpec()
    unopened = unopened_wrappers(documents, contents.opened, environment.namespace, settings)
    plan = partial(
        analyse,
        policy=policy,
        existing=environment.existing,
        namespace=environment.namespace,
        node_count=node_count,
        kube_version=environment.kube_version,
        uncounted=[*contents.uncounted, *unopened],
        assumed=contents.findings,
        is_moot=contents.is_moot,
        appliers=appliers_of(contents.sources, contents.origins),
        earlier_counts=environment.earlier_counts,
    )
    lenient = partial(plan, overrides=replace(overrides, may_miss=True))
    analysis = without_secrets(plan(documents, overrides=overrides), lenient)
    if name is not None:
        findings = tuple(replace(each, environment=name) for each in analysis.findings)
        uncounted = tuple(replace(each, environment=name) for each in analysis.uncounted)
        analysis = replace(analysis, findings=findings, uncounted=uncounted, environment=name)
    return EnvironmentPlan(environment, policy, analysis, overrides, node_count)


def plan_environments(
    environments: Sequence[Environment],
    policy: PolicySpec | None,
    overrides: Overrides = NO_OVERRIDES,
    node_count: int | None = None,
) -> list[EnvironmentPlan]:
    """Plan each alone. A flag's target must be in one of them."""
    if len(environments) == 1:
        return [plan_environment(environments[0], policy, overrides, node_count)]
    lenient = replace(overrides, may_miss=True)
    plans = [plan_environment(each, policy, lenient, node_count) for each in environments]
    planned = [workload for plan in plans for workload in plan.analysis.workloads]
    holders = (replace(w.workload, manifest=each.manifest) for w in planned for each in w.holders)
    uncounted = sum(len(each.contents.uncounted) for each in environments)
    check_targets(overrides, [*(each.workload for each in planned), *holders], uncounted)
    return plans


def only_targets(
    plan: EnvironmentPlan,
    is_selected: Callable[[PlannedWorkload, PlannedPodSet], bool] = lambda *_: True,
) -> EnvironmentPlan:
    """Return the plan in which only the workloads that flags or advice address are decided on.

    The others keep what was written for them earlier, and get nothing that is pending for them.
    """
    if plan.overrides.only is not None:
        return plan
    workloads = plan.analysis.workloads
    targets = frozenset(
        holder
        for workload in workloads
        for each in workload.pod_sets
        if is_addressed(holder := each.source.holder or workload.key, each.source, plan.overrides)
        and is_selected(workload, each)
    )
    overrides = replace(plan.overrides, only=targets)
    has_errors = any(finding.severity == "error" for finding in plan.analysis.findings)
    if has_errors or any(_may_change(w) for w in workloads if w.holders or w.key not in targets):
        return plan_environment(plan.environment, plan.policy, overrides, plan.node_count)
    return replace(plan, overrides=overrides)


def _may_change(planned: PlannedWorkload) -> bool:
    is_restored = planned.base is not planned.workload.manifest.data
    return is_restored or any(
        (planned.edits, planned.generated, planned.superseded, planned.holders)
    )


def render(plan: EnvironmentPlan) -> list[Json]:
    """Return the objects with their edits, HPAs and PodGroups. Raise at an error finding."""
    from podsize._engine.changes.rendering import rendered_objects

    return rendered_objects(plan.analysis)


def least_quotas(plan: EnvironmentPlan, scenario: Scenario) -> list[Suggestion]:
    from podsize._engine.fitting import suggest_quotas

    existing, namespace = plan.environment.existing, plan.environment.namespace
    return suggest_quotas(plan.analysis, scenario, existing, plan.policy, namespace)
