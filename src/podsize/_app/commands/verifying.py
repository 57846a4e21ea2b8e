"""`verify`: judging the resizes that ran, and planning to undo those that hurt."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._advice.pod_sets import JOB_KINDS, is_job, is_selected
from podsize._advice.resizes.judging import resizes_of
from podsize._advice.usage.attribution import top_owner, usage_by_pod_set
from podsize._advice.usage.history import DAY, ContainerHistory, span
from podsize._app.commands.measuring import measure
from podsize._app.commands.restoring import MeasuredContainer, adding_rules, restoring_plan
from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Run
from podsize._app.usage import UsageSpec
from podsize._model.errors import PodsizeError
from podsize._model.objects.selectors import Selector
from podsize._model.policy.recommend_rules import RecommendRules, rules_in
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.verification import ContainerResize, Verification, VerifiedContainer
from podsize._model.values.keys import Key
from podsize._system.atomic_write import FileEdit


class Verified(NamedTuple):
    result: Verification
    to_write: list[EnvironmentPlan]
    """The plans that restore what hurt. Empty unless asked for, or with nothing to restore."""
    policy_edits: list[FileEdit]


def verify(run: Run, usage: UsageSpec, selector: Selector, *, for_writing: bool) -> Verified:
    if for_writing:
        run.require_whole()
    plans, histories, notes, _ = measure(run, usage, selector, is_acted_on=for_writing)
    policy = run.policy or PolicySpec()
    by_plan = [list(_planned(plan, histories, policy, selector)) for plan in plans]
    tracked = [each for part in by_plan for each in part] if plans else _found(histories, policy)
    _require_sizes(tracked, usage)
    start, end = span(histories) or (0, 0)
    for each in tracked:
        hours = each.settings.min_history_hours
        each.resizes = resizes_of(each.histories, hours, is_autoscaled=each.is_autoscaled)
        # A service that is in no manifest and has not run for a day is gone, and hurts no more.
        if not (plans or each.is_job) and (span(each.histories) or (0, end))[1] < end - DAY:
            each.resizes = [replace(resize, in_force={}) for resize in each.resizes]
    result = Verification(
        start=math.floor(start),
        end=math.ceil(end),
        resizes=_ranked(tracked),
        containers=sum(each.is_recorded for each in tracked),
        unrecorded=tuple(
            VerifiedContainer(*_names(each)) for each in tracked if not each.is_recorded
        ),
        findings=tuple(notes),
        uncounted=tuple(entry for plan in plans for entry in plan.analysis.uncounted),
    )
    if not (for_writing and result.still_hurting):
        return Verified(result, [], [])
    restored = [restoring_plan(run, *pair) for pair in zip(plans, by_plan, strict=True)]
    rules = [rule for _, own in restored for rule in own]
    edits = [adding_rules(run.policy_file, rules, run.checkout)] if rules else []
    return Verified(result, [plan for plan, _ in restored], edits)


def _planned(
    plan: EnvironmentPlan,
    histories: Sequence[ContainerHistory],
    policy: PolicySpec,
    selector: Selector,
) -> Iterator[MeasuredContainer]:
    usage, environment = usage_by_pod_set(plan.analysis, histories, policy), plan.environment.name
    rules = RecommendRules(rules_in(policy.recommend, environment))
    for workload in plan.analysis.workloads:
        for pod_set in (s for s in workload.pod_sets if is_selected(selector, workload, s)):
            holder = pod_set.source.holder or workload.key
            for container in (each.admitted for each in pod_set.containers):
                pods = usage.get((workload.key, pod_set.name), ())
                if own := [history for history in pods if history.container == container.name]:
                    names = holder.namespace, holder.name, pod_set.name, container.name
                    yield MeasuredContainer(
                        workload.key,
                        *names[2:],
                        own,
                        rules.settings_for(*names),
                        is_job(workload, pod_set),
                        any(each.pod_set == pod_set.name for each in workload.autoscalers),
                        environment,
                        (holder, container),
                    )


def _found(histories: Sequence[ContainerHistory], policy: PolicySpec) -> list[MeasuredContainer]:
    found: dict[tuple[Key, str], MeasuredContainer] = {}
    for history in histories:
        kind, name = top_owner(history)
        key = Key("", kind, history.namespace, name), history.container
        if key not in found:
            settings = policy.recommend_rules.settings_for(history.namespace, name, "main", key[1])
            found[key] = MeasuredContainer(key[0], "main", key[1], [], settings, kind in JOB_KINDS)
        found[key].histories.append(history)
    return list(found.values())


def _require_sizes(tracked: Sequence[MeasuredContainer], usage: UsageSpec) -> None:
    if not tracked:
        raise PodsizeError("no usage belongs to a container of the input. Check the names, and -n.")
    if any(each.is_recorded for each in tracked):
        return
    start = "no record of the containers' requests and limits, so no resize can be found."
    if isinstance(usage.origin, str):
        columns = "cpu_request, cpu_limit, memory_request and memory_limit"
        raise PodsizeError(f"{usage.origin}: {start} Add the columns {columns}.")
    raise PodsizeError(
        f"Prometheus has {start} Check that it scrapes kube-state-metrics for "
        "kube_pod_container_resource_requests and kube_pod_container_resource_limits."
    )


def _names(each: MeasuredContainer) -> tuple[str, str | None, str, str, str, str | None]:
    key = each.workload
    return key.namespace, key.kind or None, key.name, each.pod_set, each.name, each.environment


def _ranked(tracked: Sequence[MeasuredContainer]) -> tuple[ContainerResize, ...]:
    def rank(each: ContainerResize) -> tuple[object, ...]:
        resize = each.resize
        order = ("hurt", "too-early", "fine").index(resize.outcome)
        return not resize.in_force, order, each.namespace, each.workload, each.container, resize.at

    resizes = (
        ContainerResize(*_names(each), resize) for each in tracked for resize in each.resizes
    )
    return tuple(sorted(resizes, key=rank))
