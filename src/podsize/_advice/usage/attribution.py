"""Which workload and pod set a past pod belonged to."""

import re
from collections.abc import Iterator, Sequence

from podsize._advice.usage.history import ContainerHistory, Owner
from podsize._advice.usage.pod_names import (
    LONGEST_BASE,
    could_be_pod_of,
    guessed_owner,
    is_builtin,
    owner_of,
)
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload

_KIND_FIRST = {
    "Prometheus": "prometheus-",
    "PrometheusAgent": "prom-agent-",
    "Alertmanager": "alertmanager-",
    "ThanosRuler": "thanos-ruler-",
}
_CUT_SHORT = 46
"""From this length on, a workload's name may not be followed by its whole hash."""


def top_owner(history: ContainerHistory) -> Owner:
    if not history.owners:
        return guessed_owner(history.pod)
    return owner_of(history.owners[0]) if len(history.owners) == 1 else history.owners[-1]


class Directory:
    def __init__(self, workloads: Sequence[PlannedWorkload]) -> None:
        self._named: dict[tuple[str, str], list[PlannedWorkload]] = {}
        self._by_pod_prefix: dict[tuple[str, str], list[PlannedWorkload]] = {}
        for workload in workloads:
            namespace, prefix = workload.key.namespace, _pod_prefix(workload).rstrip("-")
            self._named.setdefault((namespace, workload.key.name), []).append(workload)
            self._by_pod_prefix.setdefault((namespace, prefix[:_CUT_SHORT]), []).append(workload)

    def find(self, history: ContainerHistory) -> tuple[PlannedWorkload, PlannedPodSet] | None:
        """None for a pod of something else, and for one that could be of two workloads."""
        workloads = self._by_owner(history) or self._by_name(history)
        lenders = {workload.workload.template_from for workload in workloads}
        workloads = [workload for workload in workloads if workload.key not in lenders]
        if len({workload.key for workload in workloads}) != 1:
            return None
        pod_set = _pod_set(workloads[0], history)
        return (workloads[0], pod_set) if pod_set else None

    def _by_owner(self, history: ContainerHistory) -> list[PlannedWorkload]:
        for kind, name in reversed(history.owners):
            named = self._named.get((history.namespace, name), [])
            found = [workload for workload in named if kind in ("", workload.key.kind)]
            if len(found) > 1:
                found = [workload for workload in found if _pod_set(workload, history)]
            if len(found) > 1:
                found = [workload for workload in found if _fits(workload, history.pod)]
            if found:
                return found
        return []

    def _by_name(self, history: ContainerHistory) -> list[PlannedWorkload]:
        found = [w for w in self._starting(history) if _may_own(w, history)]
        longest = max((len(_pod_prefix(w)[:LONGEST_BASE]) for w in found), default=0)
        return [
            w
            for w in found
            if len(_pod_prefix(w)[:LONGEST_BASE]) == longest and _pod_set(w, history)
        ]

    def _starting(self, history: ContainerHistory) -> Iterator[PlannedWorkload]:
        ends = [match.start() for match in re.finditer("-|$", history.pod)]
        for prefix in {history.pod[: min(end, _CUT_SHORT)] for end in ends}:
            yield from self._by_pod_prefix.get((history.namespace, prefix), ())


def _kind(workload: PlannedWorkload) -> str:
    """Volcano's Job names its pods in its own way."""
    key = workload.key
    return "VolcanoJob" if key[:2] == ("batch.volcano.sh", "Job") else key.kind


def _pod_prefix(workload: PlannedWorkload) -> str:
    return _KIND_FIRST.get(workload.key.kind, "") + workload.key.name


def _fits(workload: PlannedWorkload, pod: str) -> bool:
    roles = [pod_set.name for pod_set in workload.pod_sets]
    return could_be_pod_of(_kind(workload), _pod_prefix(workload), pod, roles)


def _may_own(workload: PlannedWorkload, history: ContainerHistory) -> bool:
    kind, name = _kind(workload), workload.key.name
    if not history.owners:
        return _fits(workload, history.pod)
    owner = history.owners[-1]
    if not owner.kind:
        return False
    if not (is_builtin(kind) and workload.workload.manifest.named):
        # An operator's pods are owned by the StatefulSets or Jobs that it makes.
        return _fits(workload, history.pod)
    if len(history.owners) > 1:
        return False
    # The owner's own owner is not recorded, so its name has to tell.
    makers = {
        "ReplicaSet": ("Deployment", "Rollout"),
        "ReplicationController": ("DeploymentConfig",),
    }
    if kind in makers.get(owner.kind, ()):
        return owner.name.rpartition("-")[0] == name
    return owner_of(owner) == (kind, name)


def _pod_set(workload: PlannedWorkload, history: ContainerHistory) -> PlannedPodSet | None:
    found = [
        pod_set
        for pod_set in workload.pod_sets
        if any(c.declared.name == history.container for c in pod_set.containers)
    ]
    if len(found) < 2:
        return found[0] if found else None
    rest = history.pod.removeprefix(_pod_prefix(workload)) + "-"
    if workload.key.kind == "LeaderWorkerSet":
        rest = "-leader-" if rest.count("-") == 2 else "-worker-"
    named = [pod_set for pod_set in found if f"-{pod_set.name.lower()}-" in rest]
    if named:
        return min(named, key=lambda s: (rest.index(f"-{s.name.lower()}-"), -len(s.name)))
    return next((pod_set for pod_set in found if pod_set.name == "main"), None)
