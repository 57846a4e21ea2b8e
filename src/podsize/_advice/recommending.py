"""Advice for the containers of a plan: size them from usage, then plan again to see what holds."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._advice import drafts as drafting
from podsize._advice.drafts import ContainerIndex, DraftAdvice, UsageByPodSet
from podsize._advice.headroom import check_room, make_room
from podsize._advice.nodes import replicas_that_ran, with_nodes
from podsize._advice.outcomes import FinalSize, replay, report_backtest, unseen, urgency_of
from podsize._advice.review import mark_for_review
from podsize._advice.savings import RequestChange, pods_on_average, savings_of
from podsize._advice.scaling import (
    UtilizationTarget,
    hpa_targets_of,
    keep_thresholds,
    move_targets,
    settle_padding,
    target_edits,
)
from podsize._advice.strategies.backtest import backtest
from podsize._advice.totals import advice_of
from podsize._advice.usage.chart import chart_of
from podsize._advice.usage.history import ContainerHistory, span
from podsize._model.findings.codes import Sizing, Usage
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.edits import Edit
from podsize._model.objects.pod import Container, Resources
from podsize._model.objects.selectors import Selector
from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import NodeCheck, paired
from podsize._model.results.recommendation import (
    Advice,
    Held,
    Recommendation,
    Savings,
    StrategyName,
)
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key
from podsize._policy.ignoring import without_ignored
from podsize._policy.overrides.flags import Overrides

Planner = Callable[[Overrides], Analysis]


class AdviceResult(NamedTuple):
    advice: Advice
    overrides: Overrides
    """Planning or writing with these applies the advice that is to be applied."""


class _Trials:
    """Plans with the drafts as they stand, made again only when they have changed."""

    def __init__(self, planner: Planner, overrides: Overrides, before: Analysis) -> None:
        self._planner, self._before = planner, before
        self.overrides, self._last = overrides, before

    def plan(
        self, drafts: Sequence[DraftAdvice], edits: Mapping[Key, Sequence[Edit]] = {}
    ) -> Analysis:
        resizes = drafting.resizes_of(drafts, self._before)
        overrides = replace(self.overrides, resizes=resizes, edits=edits)
        if overrides != self.overrides:
            self.overrides, self._last = overrides, self._planner(overrides)
        return self._last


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
    usage = drafting.usage_by_pod_set(before, histories, policy)
    window = span(histories) or (0, 0)
    drafts = drafting.make_drafts(before, usage, policy, strategy, selector, until or window[1])
    trials = _Trials(planner, overrides, before)
    unlimited = trials.plan(drafts)
    for draft in drafts:
        drafting.keep_required_limit(draft, unlimited)
        drafting.keep_limits_without_room(draft, before, unlimited)
    first = trials.plan(drafts)
    _settle_bounds(drafts, trials)
    for draft in drafts:
        drafting.skip_small_changes(draft, before)
    hpa_targets, fixed_targets = hpa_targets_of(before, drafts, policy, unwritable)
    make_room([*fixed_targets, *hpa_targets])
    keep_thresholds(hpa_targets)
    balanced = trials.plan(drafts)
    for hpa_target in hpa_targets:
        settle_padding(hpa_target, balanced)
    move_targets(hpa_targets, trials.plan(drafts))
    after = trials.plan(drafts, target_edits(hpa_targets, policy))
    check_room([*fixed_targets, *hpa_targets], after)
    drafting.report_qos(drafts, before, after)
    finals = {draft: _final_size(draft, before, after) for draft in drafts}
    for final in finals.values():
        replay(final)
    _mark_for_review(finals, hpa_targets, before, after)
    advised, applied = trials.overrides, after
    if not include_review:
        safe = [draft for draft in drafts if draft.need.change == "safe"]
        moves = (each for each in hpa_targets if not _is_for_review(each))
        applied = trials.plan(safe, target_edits(moves, policy))
    general = [*notes, *unseen(list(finals.values()), knows_runtimes=knows_runtimes)]
    pods = _pods_on_average(before, usage, window, selector)
    rows = _recommendations(finals, pods, before, after, strategy)
    own = [*_remarks(drafts, before), *_lost_fits(before, after), *_unmatched(drafts, histories)]
    own += (*general, *_lost_fits(before, applied))
    heeded = set(without_ignored(own, policy.ignore, before.manifests))
    findings = [*_consequences(before, first, after), *(f for f in own if f in heeded)]
    # The safe changes alone may lack the room that a cut for review would make.
    findings += (f for f in applied.findings if f.severity == "error")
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
    hpa_targets: Sequence[UtilizationTarget],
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
    # One container may join the review through one target, and bring in the others of the next.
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


def _is_for_review(hpa_target: UtilizationTarget) -> bool:
    """A target is right only for all the new requests that it is a share of."""
    return any(d.need.change == "review" and hpa_target.moves(d) for d in hpa_target.drafts)


def _settle_bounds(drafts: Sequence[DraftAdvice], trials: _Trials) -> None:
    trial = trials.plan(drafts)
    for draft in drafts:
        drafting.learn_bounds(draft, trial)
    short = [
        (draft, dict(draft.requests)) for draft in drafts if drafting.short_limits(draft, trial)
    ]
    if not short:
        return
    for draft, _ in short:
        drafting.lift_requests(draft, trial)
    trial = trials.plan(drafts)
    for draft, earlier in short:
        for resource in drafting.short_limits(draft, trial):
            draft.set(resource, earlier[resource])
            if resource == CPU or drafting.loses_limit(draft, resource, trial):
                draft.hold(resource)


def _pods_on_average(
    plan: Analysis, usage: UsageByPodSet, window: tuple[float, float], selector: Selector
) -> dict[tuple[int, int], float]:
    """Return the average number of pods of each selected pod set, by its place in the plan."""
    has_pools = bool((check := plan.fit.find(NodeCheck)) and check.pools)
    return {
        (w, s): pods_on_average(
            own := usage.get((workload.key, pod_set.name), ()),
            window,
            # On pools a DaemonSet is declared for all the nodes that there may ever be.
            0
            if own and has_pools and workload.workload.scale.per_node
            else pod_set.counts.declared,
            is_job=drafting.is_job(workload, pod_set),
        )
        for w, workload in enumerate(plan.workloads)
        for s, pod_set in enumerate(workload.pod_sets)
        if drafting.is_selected(selector, workload, pod_set)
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
        chart = chart_of(draft.subject.histories)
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
                chart=chart,
                file=draft.places[0].workload_in(before).workload.manifest.document.file,
                line=draft.line_in(before),
            )
    return [found[place] for place in sorted(found)]


def _remarks(drafts: Sequence[DraftAdvice], plan: Analysis) -> Iterator[Finding]:
    for draft in drafts:
        reporter = draft.places[0].workload_in(plan).workload.manifest.reporter()
        for code, text, severity in draft.need.remarks:
            # An init container runs too briefly to be measured, so that is no news.
            if code is not Usage.TOO_LITTLE_HISTORY or draft.current.role != "init":
                message = f"{draft.current}: {text}"
                reporter.report(code, draft.current.path, message, severity, cause=text)
        yield from reporter.findings


def _unmatched(
    drafts: Sequence[DraftAdvice], histories: Sequence[ContainerHistory]
) -> Iterator[Finding]:
    if histories and not any(draft.subject.histories for draft in drafts):
        names = sorted(
            {
                f"{t.namespace}/{t.owners[-1].name if t.owners else t.pod}/{t.container}"
                for t in histories
            }
        )
        text = (
            f"No usage belongs to a container of the input. It has {', '.join(names[:3])}"
            f"{' and more' if names[3:] else ''}. Check the names, and -n."
        )
        yield Finding(Usage.USAGE_UNMATCHED.slug, Usage.USAGE_UNMATCHED.severity, text)


def _consequences(before: Analysis, first: Analysis, after: Analysis) -> list[Finding]:
    """Return every error, and every other finding that the advice brings about."""
    known = {(f.code, f.severity, f.key) for f in before.findings}
    findings = [f for f in after.findings if f.severity == "error"]
    # Only the first trial asks for more than the bounds allow.
    news = [f for f in after.findings if f.code != Sizing.CLAMPED.slug]
    news += (f for f in first.findings if f.code in (Sizing.CLAMPED.slug, Sizing.CANNOT_SIZE.slug))
    return findings + [f for f in news if (f.code, f.severity, f.key) not in known]


def _lost_fits(before: Analysis, after: Analysis) -> Iterator[Finding]:
    lost: dict[str, list[str]] = {}
    for check, scope, scenario, old, new in paired(before.fit, after.fit):
        if check.room and old and new and (old.verdict, new.verdict) == ("fits", "does-not-fit"):
            owner = scope.workload or (scope.namespace and f"namespace {scope.namespace}")
            lost.setdefault(f"{check.room} of {owner}" if owner else check.room, []).append(
                scenario
            )
    for what, scenarios in lost.items():
        text = (
            f"With this advice the workloads no longer fit {what}, in the "
            f"scenario{'s' * (len(scenarios) > 1)} {', '.join(scenarios)}. "
            "Make room first, or give the policy's recommend a max."
        )
        yield Finding(
            Usage.ADVICE_DOES_NOT_FIT.slug, "error" if "declared" in scenarios else "warning", text
        )
