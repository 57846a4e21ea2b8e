"""The plans of a run beside the usage of their containers, for `recommend` and `verify`."""

from collections.abc import Sequence
from typing import NamedTuple

from podsize._advice.pod_sets import is_selected
from podsize._advice.usage.attribution import usage_by_pod_set
from podsize._advice.usage.history import ContainerHistory
from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Run
from podsize._app.running import advisable
from podsize._app.usage import UsageSpec, read_histories
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.selectors import Selector
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.values.keys import Key
from podsize._model.wording import some_of


class Measured(NamedTuple):
    plans: Sequence[EnvironmentPlan]
    """With neither paths nor a cluster there are none, and every container is measured."""
    histories: Sequence[ContainerHistory]
    notes: Sequence[Finding]
    """What reading the usage found."""
    knows_runtimes: bool = True


def measure(run: Run, usage: UsageSpec, selector: Selector, *, is_acted_on: bool) -> Measured:
    """Usage that several environments claim is an error if something is to follow from it."""
    if not (run.has_paths or run.spec.knows_cluster):
        wanted = {run.spec.namespace: ()} if run.spec.namespace else None
        return Measured((), *read_histories(usage, wanted, run.listener))
    plans, knows_runtimes = run.plans(), True
    if not run.has_paths:
        environment, knows_runtimes = advisable(plans[0], run.spec.cluster)
        plans = [run.plan(environment)]
    analyses = [plan.analysis for plan in plans]
    histories, notes = read_histories(usage, _containers(analyses, selector, run), run.listener)
    if doubt := _ambiguity(analyses, histories, run.policy or PolicySpec(), selector):
        fix = "Choose the one that was measured with --env."
        if is_acted_on:
            raise PodsizeError(f"{doubt} {fix}")
        run.listener.note(f"note: {doubt} This report takes it for all of them. {fix}")
    return Measured(plans, histories, notes, knows_runtimes)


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


def unwritable_objects(plan: EnvironmentPlan) -> set[Key]:
    """Return the objects in which an edit of the plan would not arrive."""
    from podsize._write.plan import unwritable
    from podsize._write.request import WriteRequest

    request = WriteRequest(
        plan.environment.contents, plan.analysis, plan.policy, plan.environment.reader
    )
    return {field.key for field in unwritable(request)}
