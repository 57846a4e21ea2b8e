"""Which workload and pod set a past pod belonged to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from podsize._advice.usage.history import ContainerHistory, MeasuredOwner
from podsize._kinds.kind import Kind, Kinds
from podsize._kinds.owners.pod_names import (
    LONGEST_BASE,
    could_be_pod_of,
    guessed_owner,
    guessed_parent,
)
from podsize._kinds.owners.resolver import Resolver, pod_set_among, role_of
from podsize._kinds.registry import KINDS, kinds_with
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedPodSet, PlannedWorkload
from podsize._model.values.keys import Key

_CUT_SHORT = 46
"""If a workload's name is this long, its pods' names may hold only a part of the hash."""
_TRACED = ("ReplicaSet", "Job")
"""A source that records owners' owners would have named the owner of one of these."""

MatchedWorkload = tuple[PlannedWorkload, PlannedPodSet | None]
UsageByPodSet = Mapping[tuple[Key, str], Sequence[ContainerHistory]]


def top_owner(history: ContainerHistory) -> MeasuredOwner:
    if not history.owners:
        return MeasuredOwner(*guessed_owner(history.pod))
    last = history.owners[-1]
    return MeasuredOwner(*guessed_parent(*last)) if len(history.owners) == 1 else last


class WorkloadIndex:
    def __init__(self, workloads: Sequence[PlannedWorkload], kinds: Kinds = KINDS) -> None:
        self._resolver = Resolver(kinds.among(workload.key for workload in workloads))
        self._named: dict[tuple[str, str], list[PlannedWorkload]] = {}
        self._by_pod_prefix: dict[tuple[str, str], list[PlannedWorkload]] = {}
        for workload in workloads:
            namespace = workload.key.namespace
            self._named.setdefault((namespace, workload.key.name), []).append(workload)
            for prefix in {each.rstrip("-")[:_CUT_SHORT] for each in self._pod_prefixes(workload)}:
                self._by_pod_prefix.setdefault((namespace, prefix), []).append(workload)

    def find(self, history: ContainerHistory) -> tuple[PlannedWorkload, PlannedPodSet] | None:
        """Return None if the pod belongs to no workload here, or could belong to two."""
        found = self._by_owner(history) or self._by_ancestor(history) or self._by_name(history)
        holders = {s.source.holder for workload, _ in found for s in workload.pod_sets}
        found = [match for match in found if match[0].key not in holders]
        if len({workload.key for workload, _ in found}) != 1:
            return None
        workload, pod_set = found[0]
        return (workload, pod_set) if pod_set else None

    def _by_owner(self, history: ContainerHistory) -> list[MatchedWorkload]:
        for kind, name in reversed(history.owners):
            named = self._named.get((history.namespace, name), [])
            found = [(w, self._pod_set(w, history)) for w in named if kind in ("", w.key.kind)]
            if len(found) > 1:
                found = [match for match in found if match[1]]
            if len(found) > 1:
                found = [match for match in found if self._fits(match[0], history.pod)]
            if found:
                return found
        return []

    def _by_ancestor(self, history: ContainerHistory) -> list[MatchedWorkload]:
        """The last owner's own owner is not recorded, so its name has to tell."""
        if not history.owners:
            return []
        found: list[MatchedWorkload] = []
        for each in self._resolver.ancestors(None, *history.owners[-1], None):
            if found and each.name != found[0][0].key.name:
                break
            if each.proved is False or (len(history.owners) > 1 and each.through.kind in _TRACED):
                continue
            for workload in self._named.get((history.namespace, each.name), ()):
                pod_set = self._pod_set(workload, history, each.role)
                if pod_set and workload.key[:2] == each.kind.key:
                    found.append((workload, pod_set))
        return found

    def _by_name(self, history: ContainerHistory) -> list[MatchedWorkload]:
        found = [w for w in self._starting(history) if self._may_own(w, history)]
        lengths = [len(self._pod_prefixes(w)[0][:LONGEST_BASE]) for w in found]
        longest = (w for w, length in zip(found, lengths, strict=True) if length == max(lengths))
        return [(w, pod_set) for w in longest if (pod_set := self._pod_set(w, history))]

    def _starting(self, history: ContainerHistory) -> Iterator[PlannedWorkload]:
        ends = [match.start() for match in re.finditer("-|$", history.pod)]
        for prefix in {history.pod[: min(end, _CUT_SHORT)] for end in ends}:
            yield from self._by_pod_prefix.get((history.namespace, prefix), ())

    def _kind(self, workload: PlannedWorkload) -> Kind:
        return self._resolver.kinds[workload.key[:2]]

    def _pod_prefixes(self, workload: PlannedWorkload) -> tuple[str, ...]:
        own = self._kind(workload).pods.prefix + workload.key.name
        return workload.workload.pod_prefixes or (own,)

    def _fits(self, workload: PlannedWorkload, pod: str) -> bool:
        roles = [pod_set.name for pod_set in workload.pod_sets]
        kind, prefixes = self._kind(workload), self._pod_prefixes(workload)
        return any(could_be_pod_of(kind, prefix, pod, roles) for prefix in prefixes)

    def _may_own(self, workload: PlannedWorkload, history: ContainerHistory) -> bool:
        if history.owners and not self._is_renamed_child(workload, history.owners[-1]):
            exact = _is_exact(self._kind(workload)) and workload.workload.manifest.named
            if exact or not history.owners[-1].kind:
                return False
        return self._fits(workload, history.pod)

    def _is_renamed_child(self, workload: PlannedWorkload, owner: MeasuredOwner) -> bool:
        """Whether the workload made this owner, under a name that is not the workload's own."""
        kinds = (child.kind for child in self._kind(workload).pods.through if child.name_label)
        return owner.name in workload.workload.pod_prefixes and owner.kind in kinds

    def _pod_set(
        self, workload: PlannedWorkload, history: ContainerHistory, role: str | None = None
    ) -> PlannedPodSet | None:
        found = {
            pod_set.name: pod_set
            for pod_set in workload.pod_sets
            if any(c.declared.name == history.container for c in pod_set.containers)
        }
        name = workload.key.name
        if len(found) > 1:
            role = role_of(self._kind(workload), name, history.pod, None) or role
        return found.get(pod_set_among(found, role, name, history.pod) or "")


def _is_exact(kind: Kind) -> bool:
    """Whether we know every kind that can own its pods. Some operators make more."""
    return kind.pods.suffix is not None and bool(kind.served or kind.pods.through)


def usage_by_pod_set(
    plan: Analysis, histories: Iterable[ContainerHistory], policy: PolicySpec
) -> UsageByPodSet:
    index = WorkloadIndex(plan.workloads, kinds_with(policy.kinds))
    usage: dict[tuple[Key, str], list[ContainerHistory]] = {}
    for history in histories:
        if found := index.find(history):
            usage.setdefault((found[0].key, found[1].name), []).append(history)
    return usage
