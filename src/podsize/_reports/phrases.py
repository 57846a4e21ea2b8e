"""Short descriptions that several formats share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from podsize._model.objects.metrics import as_resource_metric, metric_summary
from podsize._model.objects.pod import SIDES, Side
from podsize._model.results.analysis import (
    Analysis,
    Gang,
    PlannedAutoscaler,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
    Threshold,
)
from podsize._model.results.fit import RehearsalCheck
from podsize._model.results.totals import Total
from podsize._model.values.amounts import (
    CPU,
    MEMORY,
    Amounts,
    format_amount,
    human_amount,
    spoken_amount,
)
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario
from podsize._model.wording import counted

_MAKERS = {"hpa": "HPA", "keda": "KEDA", "operator": "operator's HPA", "generated": "podsize's HPA"}
_PREDICTED = {
    "declared": "as written",
    "limit": "copied from the limit by the API server",
    "limit-range": "the LimitRange's default",
    "operator": "its operator's default, or computed by it",
}


def amount_or_dash(amounts: Amounts, resource: str) -> str:
    return human_amount(resource, amounts[resource]) if resource in amounts else "-"


def size_cells(requests: Amounts, limits: Amounts) -> list[str]:
    """CPU request and limit, then memory request and limit."""
    return [amount_or_dash(side, r) for r in (CPU, MEMORY) for side in (requests, limits)]


def total_or_dash(amounts: Amounts, resource: str) -> str:
    return spoken_amount(resource, amounts[resource]) if resource in amounts else "-"


def total_cells(total: Total) -> list[str]:
    """Round a total's cells, and put a + after a limit that some container lacks."""
    cells = []
    for resource in (CPU, MEMORY):
        mark = "+" * (resource in total.partial_limits)
        cells += [
            total_or_dash(total.requests, resource),
            total_or_dash(total.limits, resource) + mark,
        ]
    return cells


def partial_note(totals: Iterable[Total]) -> list[str]:
    note = "A limit marked + is partial: some containers have none, and may use more."
    return [note] if any(total.partial_limits for total in totals) else []


def money(amount: Fraction, currency: str, *, signed: bool = False) -> str:
    whole, cents = divmod(round(abs(amount) * 100), 100)
    sign = "-" if amount < 0 else "+" * signed
    return f"{sign}{whole:,}.{cents:02} {currency}"


def state_of(pod_set: PlannedPodSet) -> str:
    return pod_set.admission.qos if pod_set.admitted else "refused"


def headline(analysis: Analysis) -> str:
    """The whole plan's verdict in a few words."""
    is_judged = any(check.verdicts for check in analysis.fit.checks)
    verdicts = {scenario: analysis.fit.verdict(scenario) for scenario in SCENARIOS}
    if any(not s.admitted for workload in analysis.workloads for s in workload.pod_sets):
        return "Kubernetes will refuse some pods"
    if verdicts["declared"] == "does-not-fit":
        return "Does not fit as declared"
    outcome = rehearsal.outcome if (rehearsal := analysis.fit.find(RehearsalCheck)) else None
    if outcome == "stalls":
        return "The release will stall"
    if any(finding.severity == "error" for finding in analysis.findings):
        return "There are errors to fix"
    if outcome == "may-stall":
        return "The release may stall"
    if "unknown" in (verdicts["declared"], outcome):
        return "Not known to fit"
    if not (analysis.workloads or analysis.uncounted):
        return "No workload was found"
    for scenario in SCENARIOS[2:]:
        if verdicts[scenario] != "fits":
            when = "at autoscaler maximum" if scenario == "max" else "in a full rollout"
            doubt = "not" if verdicts[scenario] == "does-not-fit" else "perhaps not"
            return f"Fits as declared, but {doubt} {when}"
    if analysis.uncounted:
        return "Not everything is counted"
    return "Everything fits" if is_judged else "Every pod is admitted"


def scenario_names(scenarios: Sequence[Scenario]) -> str:
    return "every scenario" if len(scenarios) == len(SCENARIOS) else ", ".join(scenarios)


def resource_order(resource: str) -> tuple[bool, str]:
    return resource not in (CPU, MEMORY), resource


def listed(amounts: Amounts, spelt: Callable[[str, int], str] = human_amount) -> str:
    return ", ".join(f"{r} {spelt(r, amounts[r])}" for r in sorted(amounts, key=resource_order))


def pod_set_title(workload: PlannedWorkload, pod_set: PlannedPodSet) -> str:
    role = "" if pod_set.name == "main" else f" {pod_set.name}"
    return f"{workload.key.kind}/{workload.key.name}{role}"


def pod_range(counts: Counts) -> str:
    spread = "" if counts.min == counts.max else f" ({counts.min}-{counts.max})"
    return f"{counts.declared}{spread}"


def describe_autoscaler(planned: PlannedAutoscaler) -> str:
    autoscaler, targets = planned.autoscaler, list(map(_describe_threshold, planned.thresholds))
    for metric in autoscaler.metrics:
        measured = as_resource_metric(metric)
        if not measured or measured.percent is None:
            what, _, target = metric_summary(metric)
            targets.append(f"{what} {target}".rstrip())
    span = f"{autoscaler.min_replicas}-{autoscaler.max_replicas}"
    start = f"{_MAKERS[autoscaler.source]}: {span} replicas"
    return f"{start} on {', '.join(targets)}" if targets else start


def _describe_threshold(threshold: Threshold) -> str:
    resource, container, percent, amount, before = threshold
    text = f"{resource} {percent}%" + (f" of {container}" if container else "")
    if amount is None:
        return text
    moved = f" (was {human_amount(resource, before)})" if before and before != amount else ""
    return f"{text} = {human_amount(resource, amount)}{moved}"


def describe_gang(gang: Gang) -> str:
    groups = "" if gang.groups == 1 else f"{counted(gang.groups, 'group')}, each "
    needs = f", {listed(gang.min_resources)}" if gang.min_resources else ""
    return f"gang: {groups}at least {counted(gang.min_member, 'pod')}{needs}"


def explain_values(container: PlannedContainer) -> Iterator[tuple[str, str, str, str]]:
    """Yield each value's name, amount, origin, and how it came about."""
    admitted, declared = container.admitted, container.declared
    names = {*admitted.requests, *admitted.limits, *declared.limits}
    for resource in sorted(names, key=resource_order):
        for side in SIDES:
            decided = (side, resource) in container.decisions
            if resource in admitted.side(side):
                origin: str = container.origin(side, resource)
                amount = format_amount(resource, admitted.side(side)[resource])
                yield f"{side}.{resource}", amount, origin, _how(container, side, resource, origin)
            elif decided:
                yield f"{side}.{resource}", "-", "resize", _how(container, side, resource, "")


def _how(container: PlannedContainer, side: Side, resource: str, origin: str) -> str:
    decision = container.decisions.get((side, resource))
    if decision is None:
        injection = container.declared.injection
        return (
            injection.bases[side, resource]
            if injection and origin == "injector"
            else _PREDICTED[origin]
        )
    old = container.declared.side(side).get(resource)
    if old is not None and old != decision.amount:
        whose = "injected" if container.declared.is_injected else "declared"
        whose = "operator's" if container.declared.is_operators(side, resource) else whose
        return f"{decision.reason}; overrides the {whose} {format_amount(resource, old)}"
    if (beaten := decision.overrides) is None:
        return decision.reason
    amount = format_amount(resource, beaten.amount or 0)
    if beaten.origin == "limit-range":
        return f"{decision.reason}; overrides {beaten.basis} of {amount}"
    return f"{decision.reason}; overrides {amount} ({beaten.reason})"
