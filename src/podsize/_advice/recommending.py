"""Advice for the containers of a plan: size them from usage, then plan again to see what holds."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from podsize._advice.autoscaling.headroom import check_room, make_room
from podsize._advice.autoscaling.targets import target_edits
from podsize._advice.autoscaling.thresholds import (
    DraftUtilization,
    hpa_targets_of,
    keep_thresholds,
    move_targets,
    settle_padding,
)
from podsize._advice.bounds import Planner, Trials, hold_to_bounds
from podsize._advice.drafts import DraftAdvice, make_drafts
from podsize._advice.findings import AdvicePlans, findings_of, report_qos
from podsize._advice.outcomes import (
    FinalSize,
    report_backtest,
    report_low_limits,
    unseen,
    urgency_of,
)
from podsize._advice.pod_sets import ContainerIndex, is_job, is_selected
from podsize._advice.review import mark_for_review
from podsize._advice.strategies.backtest import backtest
from podsize._advice.totals.nodes import replicas_that_ran, with_nodes
from podsize._advice.totals.ranking import advice_of
from podsize._advice.totals.savings import RequestChange, pods_on_average, savings_of
from podsize._advice.usage.attribution import UsageByPodSet, usage_by_pod_set
from podsize._advice.usage.chart import chart_of
from podsize._advice.usage.history import ContainerHistory, span
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.pod import Container, Resources
from podsize._model.objects.selectors import Selector
from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.analysis import Analysis, PlannedPodSet, PlannedWorkload
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import (
    Advice,
    Held,
    Recommendation,
    Savings,
    StrategyName,
)
from podsize._model.values.amounts import MEMORY
from podsize._model.values.keys import Key
from podsize._policy.overrides.flags import Overrides


class AdviceResult(NamedTuple):
    advice: Advice
    overrides: Overrides
    """A plan or a write with these takes the safe advice, and that for review if asked to."""


def recommend(
    before: Analysis,
    overrides: Overrides,
    planner: Planner,
    histories: Sequence[ContainerHistory],
    policy: PolicySpec,
    strategy: StrategyName,
    unwritable: Collection[Key] = (),
    *,
    selector: Selector = (),
    knows_runtimes: bool = True,
    notes: Sequence[Finding] = (),
    until: float | None = None,
    include_review: bool = False,
    existing: Sequence[Document] = (),
    namespace: str = "default",
) -> AdviceResult:
    """`before` is what `planner` makes of `overrides`.

    `unwritable` are the objects in which some edits would not arrive. `knows_runtimes` is
    false if the containers have lost their arguments and environment. `notes` are what reading
    the usage found. `until` is the end of the time asked for, or else that of the usage.
    """
    usage = usage_by_pod_set(before, histories, policy)
    window = span(histories) or (0, 0)
    drafts = make_drafts(before, usage, policy, strategy, selector, until or window[1])
    trials = Trials(planner, overrides, before)
    unbounded = hold_to_bounds(drafts, trials, before)
    hpa_targets, fixed_targets = hpa_targets_of(before, drafts, policy, unwritable)
    make_room([*fixed_targets, *hpa_targets])
    keep_thresholds(hpa_targets)
    balanced = trials.plan(drafts)
    for hpa_target in hpa_targets:
        settle_padding(hpa_target, balanced)
    move_targets(hpa_targets, trials.plan(drafts))
    after = trials.plan(drafts, target_edits(hpa_targets, policy))
    check_room([*fixed_targets, *hpa_targets], after)
    report_qos(drafts, before, after)
    finals = {draft: _final_size(draft, before, after) for draft in drafts}
    for final in finals.values():
        report_low_limits(final)
    _mark_for_review(finals, hpa_targets, before, after)
    advised, applied = trials.overrides, after
    if not include_review:
        safe = [draft for draft in drafts if draft.need.change == "safe"]
        moves = (each for each in hpa_targets if not _is_for_review(each))
        applied = trials.plan(safe, target_edits(moves, policy))
    general = [*notes, *unseen(list(finals.values()), knows_runtimes=knows_runtimes)]
    pods = _pods_on_average(before, usage, window, selector)
    rows = _recommendations(finals, pods, before, after, strategy)
    plans = AdvicePlans(before, unbounded, after, applied)
    findings = findings_of(drafts, histories, plans, general, policy)
    measured = [history for draft in drafts for history in draft.subject.histories]
    savings = _savings(pods, before, after, policy.prices)
    if before.fit.find(NodeCheck):
        old, new = before, after
        if replicas := replicas_that_ran(before, pods):
            old, new = (planner(replace(o, replicas=replicas)) for o in (overrides, advised))
        savings = with_nodes(savings, (old, new), policy, existing, namespace)
    advice = advice_of(strategy, measured or histories, rows, savings, findings)
    return AdviceResult(
        replace(advice, current_fit=before.fit, recommended_fit=after.fit), trials.overrides
    )


def _mark_for_review(
    finals: Mapping[DraftAdvice, FinalSize],
    hpa_targets: Sequence[DraftUtilization],
    before: Analysis,
    after: Analysis,
) -> None:
    pods: dict[tuple[int, int], list[DraftAdvice]] = {}
    for draft in finals:
        pods.setdefault((draft.places[0].workload, draft.places[0].pod_set), []).append(draft)
    for drafts in pods.values():
        place = drafts[0].places[0]
        old, new = (place.pod_set_in(plan).admission for plan in (before, after))
        is_daemon = place.workload_in(before).workload.scale.per_node
        mark_for_review(
            [finals[draft] for draft in drafts],
            is_service=not (is_daemon or drafts[0].subject.is_job),
            loses_qos=old.qos == "Guaranteed" != new.qos,
            has_claims=bool(old.pod.spec.get("resourceClaims")),
        )
    # A container that one target puts up for review may do the same to those of an earlier target.
    for hpa_target in filter(_is_for_review, [*hpa_targets, *hpa_targets]):
        reason = f"For review: it shares HPA {hpa_target.autoscaler.name} with one that is."
        for draft in hpa_target.drafts:
            if draft.need.change == "safe" and hpa_target.moves(draft):
                draft.need.review(Held(hpa_target.resource, "request", reason))
    for drafts in pods.values():
        waiting = {draft.current.name for draft in drafts if draft.need.change == "review"}
        for draft in (draft for draft in drafts if draft.leader in waiting):
            reason = f"For review: container {draft.leader} is."
            draft.need.review(Held(MEMORY, "request", reason))


def _is_for_review(hpa_target: DraftUtilization) -> bool:
    """A target is right only for all the new requests that it is a share of."""
    return any(d.need.change == "review" and hpa_target.moves(d) for d in hpa_target.drafts)


def _pods_on_average(
    plan: Analysis, usage: UsageByPodSet, window: tuple[float, float], selector: Selector
) -> dict[tuple[int, int], float]:
    """Return the average number of pods of each selected pod set, by its place in the plan."""
    has_pools = bool((check := plan.fit.find(NodeCheck)) and check.pools)

    def pods_of(workload: PlannedWorkload, pod_set: PlannedPodSet) -> float:
        own = usage.get((workload.key, pod_set.name), ())
        # On pools a DaemonSet is declared for all the nodes that there may ever be.
        is_overstated = own and has_pools and workload.workload.scale.per_node
        declared = 0 if is_overstated else pod_set.counts.declared
        return pods_on_average(own, window, declared, is_job=is_job(workload, pod_set))

    return {
        (w, s): pods_of(workload, pod_set)
        for w, workload in enumerate(plan.workloads)
        for s, pod_set in enumerate(workload.pod_sets)
        if is_selected(selector, workload, pod_set)
    }


def _savings(
    pods: Mapping[tuple[int, int], float], before: Analysis, after: Analysis, prices: Prices | None
) -> Savings:
    changes: list[RequestChange] = [
        (before.workloads[w].pod_sets[s].requests, after.workloads[w].pod_sets[s].requests, count)
        for (w, s), count in pods.items()
    ]
    return savings_of(changes, prices)


def _final_size(draft: DraftAdvice, before: Analysis, after: Analysis) -> FinalSize:
    place = draft.places[0]
    key = place.workload_in(before).key
    name = f"{key.namespace}/{key.name}/{draft.current.name}"
    return FinalSize(name, draft.subject, draft.need, place.container_in(after).admitted)


def _sizes(container: Container) -> Resources:
    return Resources(container.requests, container.limits)


def _recommendations(
    finals: Mapping[DraftAdvice, FinalSize],
    pods: Mapping[tuple[int, int], float],
    before: Analysis,
    after: Analysis,
    strategy: StrategyName,
) -> list[Recommendation]:
    found: dict[ContainerIndex, Recommendation] = {}
    for draft, final in finals.items():
        tested = backtest(draft.subject, strategy) if draft.need.requests else None
        report_backtest(draft.need, tested)
        make_chart = cache(partial(chart_of, draft.subject.histories))
        for place in (p for p in draft.places if (p.workload, p.pod_set) in pods):
            # An init container runs inside the room that the others reserve.
            count = pods[place.workload, place.pod_set] * (draft.current.role != "init")
            workload, pod_set = place.workload_in(before), place.pod_set_in(before)
            admitted = place.container_in(after).admitted
            is_advised = draft.need.requests or _sizes(admitted) != _sizes(draft.current)
            # A request of the pod's own is reserved, whatever its containers ask for.
            level = pod_set.admission.pod.pod_level
            kept = {
                r: n for r, n in draft.current.requests.items() if level and r in level.requests
            }
            change = draft.current.requests, {**admitted.requests, **kept}, count
            found[place] = Recommendation(
                namespace=workload.key.namespace,
                kind=workload.key.kind,
                workload=workload.key.name,
                pod_set=pod_set.name,
                container=draft.current.name,
                role=draft.current.role,
                pods=pod_set.counts.declared,
                current=_sizes(draft.current),
                recommended=_sizes(admitted) if is_advised else None,
                reasons=tuple(draft.need.reasons),
                risk=urgency_of(final),
                saving=savings_of([change], draft.subject.prices),
                change=draft.need.change,
                held=tuple(draft.need.held),
                targets=tuple(draft.targets),
                backtest=tested,
                make_chart=make_chart,
                file=draft.places[0].workload_in(before).workload.manifest.document.file,
                line=draft.line_in(before),
            )
    return [found[place] for place in sorted(found)]
