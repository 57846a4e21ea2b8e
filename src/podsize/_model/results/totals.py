"""What planned workloads add up to in each scenario."""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

from podsize._model.objects.pod import (
    is_unlimited,
)
from podsize._model.results.analysis import (
    PlannedPodSet,
    PlannedWorkload,
    by_namespace,
    quota_amounts,
)
from podsize._model.values.amounts import CPU, MEMORY, Amounts, add_into, larger, weighted_sum
from podsize._model.values.phases import by_phase
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario


class Total(NamedTuple):
    pods: int
    requests: Amounts
    limits: Amounts
    unlimited: frozenset[str] = frozenset()
    """This holds `cpu` or `memory` if some container has no limit for it."""

    @property
    def partial_limits(self) -> list[str]:
        """The limits that are a total of only some containers, and so bound nothing."""
        return sorted(self.unlimited & self.limits.keys())


def totals_of(workloads: Iterable[PlannedWorkload]) -> dict[Scenario, Total]:
    """Add the workloads up. A namespace's hooks count with the phase that needs the most."""
    lasting: list[PlannedWorkload] = []
    hooks: list[PlannedWorkload] = []
    for workload in workloads:
        (hooks if workload.phases else lasting).append(workload)
    if not hooks:
        return _at_once(lasting)
    return summed([_at_once(lasting), *map(_worst_phase, by_namespace(hooks).values())])


def _worst_phase(hooks: Iterable[PlannedWorkload]) -> dict[Scenario, Total]:
    phases = [_at_once(group) for group in by_phase((hook, hook.phases) for hook in hooks)]
    return {
        scenario: Total(
            max(phase[scenario].pods for phase in phases),
            reduce(larger, (phase[scenario].requests for phase in phases)),
            reduce(larger, (phase[scenario].limits for phase in phases)),
            frozenset(r for phase in phases for r in phase[scenario].unlimited),
        )
        for scenario in SCENARIOS
    }


def _at_once(workloads: Iterable[PlannedWorkload]) -> dict[Scenario, Total]:
    # Pod sets with the same counts are added up first, which saves most of the work.
    alike: dict[Counts, list[PlannedPodSet]] = {}
    for workload in workloads:
        for pod_set in workload.pod_sets:
            alike.setdefault(pod_set.counts, []).append(pod_set)
    groups = [(counts, _one_pod_each(pod_sets)) for counts, pod_sets in alike.items()]
    return {
        scenario: Total(
            sum(counts[i] * each.pods for counts, each in groups),
            weighted_sum((each.requests, counts[i]) for counts, each in groups),
            weighted_sum((each.limits, counts[i]) for counts, each in groups),
            frozenset(r for counts, each in groups if counts[i] for r in each.unlimited),
        )
        for i, scenario in enumerate(SCENARIOS)
    }


def summed(parts: Collection[Mapping[Scenario, Total]]) -> dict[Scenario, Total]:
    return {
        scenario: Total(
            sum(part[scenario].pods for part in parts),
            weighted_sum((part[scenario].requests, 1) for part in parts),
            weighted_sum((part[scenario].limits, 1) for part in parts),
            frozenset(r for part in parts for r in part[scenario].unlimited),
        )
        for scenario in SCENARIOS
    }


def _one_pod_each(pod_sets: list[PlannedPodSet]) -> Total:
    requests: dict[str, int] = {}
    limits: dict[str, int] = {}
    for pod_set in pod_sets:
        add_into(requests, pod_set.admission.requests)
        add_into(limits, pod_set.admission.limits)
    pods = [pod_set.admission.pod for pod_set in pod_sets]
    unlimited = frozenset(r for r in (CPU, MEMORY) if any(is_unlimited(pod, r) for pod in pods))
    return Total(
        len(pods), quota_amounts(requests, "requests"), quota_amounts(limits, "limits"), unlimited
    )
