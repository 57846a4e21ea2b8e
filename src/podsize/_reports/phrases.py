"""Short descriptions that several formats share."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from podsize._model.objects.metrics import as_resource_metric, metric_summary
from podsize._model.results.analysis import (
    Gang,
    PlannedAutoscaler,
    PlannedPodSet,
    PlannedWorkload,
    Threshold,
)
from podsize._model.results.totals import Total
from podsize._model.values.amounts import (
    CPU,
    MEMORY,
    Amounts,
    human_amount,
    spoken_amount,
)
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario
from podsize._model.wording import counted

SIZE_HEADER = ("CPU", "CPU limit", "Memory", "Memory limit")
_MAKERS = {"hpa": "HPA", "keda": "KEDA", "operator": "operator's HPA", "generated": "podsize's HPA"}


def amount_or_dash(amounts: Amounts, resource: str) -> str:
    return human_amount(resource, amounts[resource]) if resource in amounts else "-"


def size_cells(requests: Amounts, limits: Amounts) -> list[str]:
    """Return the cells of `SIZE_HEADER`."""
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
