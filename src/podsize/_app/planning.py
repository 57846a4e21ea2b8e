"""The plan of one environment, and what follows from it alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from podsize._app.environment import Environment
from podsize._engine.planning import analyse
from podsize._model.objects.document import Json
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.values.scenarios import Scenario
from podsize._policy.sizing.overrides import Overrides
from podsize._sources.secrecy import without_secrets

if TYPE_CHECKING:
    from podsize._fit.quota.suggestion import Suggestion

NO_OVERRIDES = Overrides()


class EnvironmentPlan(Struct, frozen=True):
    environment: Environment
    policy: PolicySpec | None
    analysis: Analysis


def plan_environment(
    environment: Environment,
    policy: PolicySpec | None,
    overrides: Overrides = NO_OVERRIDES,
    node_count: int = 1,
) -> EnvironmentPlan:
    analysis = analyse(
        environment.contents.documents,
        policy=policy,
        existing=environment.existing,
        namespace=environment.namespace,
        overrides=overrides,
        node_count=node_count,
        uncounted=environment.contents.uncounted,
        assumed=environment.contents.findings,
        is_moot=environment.contents.is_moot,
    )
    analysis = without_secrets(analysis, environment.contents.sources)
    return EnvironmentPlan(environment, policy, analysis)


def render(plan: EnvironmentPlan) -> list[Json]:
    """The objects with their edits, HPAs and PodGroups. Raise if there is an error finding."""
    from podsize._engine.rendering import rendered_objects

    return rendered_objects(plan.analysis)


def least_quotas(plan: EnvironmentPlan, scenario: Scenario) -> list[Suggestion]:
    from podsize._engine.fitting import suggest_quotas

    existing, namespace = plan.environment.existing, plan.environment.namespace
    return suggest_quotas(plan.analysis, scenario, existing, plan.policy, namespace)
