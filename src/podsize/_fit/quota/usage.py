"""One key of one quota: what each pod set and each running workload is charged."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from podsize._cluster.group_kinds import POD
from podsize._cluster.quotas.resource_quotas import POD_OBJECTS, Quota, QuotaKey
from podsize._cluster.running.pods import RunningPods
from podsize._fit.phases import at_worst_phase
from podsize._fit.release import PodSetRollout, Release
from podsize._model.results.analysis import Admission
from podsize._model.results.fit import Consumer, QuotaUse
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Counts

_MOST_CONSUMERS = 5


class NamespacePods(NamedTuple):
    """The pods of one namespace, or of all that share a ClusterResourceQuota."""

    rollouts: Sequence[PodSetRollout]
    others: Sequence[RunningPods]
    replaced: Sequence[RunningPods]
    all_listed: bool


def pods_by_namespace(release: Release, namespaces: Iterable[str]) -> dict[str, NamespacePods]:
    others = _by_namespace(release.others)
    replaced = _by_namespace(pods for group in release.replaced.values() for pods in group)
    return {
        name: NamespacePods(
            release.rollouts_by_namespace.get(name, ()),
            others.get(name, ()),
            replaced.get(name, ()),
            release.cluster.listing.listed(POD, name),
        )
        for name in sorted(namespaces)
    }


def _by_namespace(groups: Iterable[RunningPods]) -> dict[str, list[RunningPods]]:
    found: dict[str, list[RunningPods]] = {}
    for pods in groups:
        found.setdefault(pods.namespace, []).append(pods)
    return found


class QuotaKeyUsage:
    def __init__(
        self, quota_key: QuotaKey, quota: Quota | None, namespace_pods: NamespacePods
    ) -> None:
        """With no quota, every pod is covered."""
        self.quota_key, self._quota = quota_key, quota
        self.by_rollout = at_worst_phase(
            {rollout: self._needed(rollout) for rollout in namespace_pods.rollouts}
        )
        self.needed = sum_counts(self.by_rollout.values())
        self._by_owner: dict[Key, int] = {}
        for pods in namespace_pods.others:
            owner = pods.owners[-1]
            self._by_owner[owner] = self._by_owner.get(owner, 0) + self._held(pods)
        self.others = sum(self._by_owner.values())
        if quota and not namespace_pods.all_listed:
            freed = sum(map(self._held, namespace_pods.replaced))
            self.others = max(self.others, quota.used.get(quota_key.key, 0) - freed)

    @cached_property
    def of_hooks(self) -> int:
        """The part of `needed` that is free again while the other workloads roll."""
        return sum(n.declared for rollout, n in self.by_rollout.items() if rollout.workload.phases)

    def charge(self, admission: Admission) -> int:
        return self.quota_key.charge(admission) if self._covers(admission) else 0

    def _covers(self, admission: Admission) -> bool:
        return self._quota is None or self._quota.covers(admission)

    def _held(self, pods: RunningPods) -> int:
        counts = pods.state != "finished" or self.quota_key.key == POD_OBJECTS
        return self.charge(pods.admission) * pods.count if counts else 0

    def _needed(self, rollout: PodSetRollout) -> Counts:
        counts, new = rollout.pod_set.counts, self.charge(rollout.pod_set.admission)
        needed = counts.times(Counts.fixed(new))
        if rollout.old is None:
            return needed
        old, most = self.charge(rollout.old), counts.max
        old_pods = rollout.most_old_pods()
        # The peak is at the start or at the end, whichever has more of the larger pods.
        start = old_pods * old + min(most, counts.rollout - old_pods) * new
        end = most * new + min(counts.rollout - most, old_pods) * old
        return needed._replace(rollout=max(start, end))

    @cached_property
    def room_to_roll(self) -> int:
        """What must be spare beside the declared pods, so that any one rollout can progress."""
        extras = (
            self.least_to_roll(rollout, rollout.may_remove) - amounts.declared
            for rollout, amounts in self.by_rollout.items()
            if rollout.may_remove is not None
        )
        return max([0, *extras])

    def least_to_roll(self, rollout: PodSetRollout, may_remove: int) -> int:
        """Return what a rollout needs at its tightest step, if it makes one new pod at a time."""
        new = self.charge(rollout.pod_set.admission)
        old = self.charge(rollout.old) if rollout.old else new
        pods = rollout.pod_set.counts.declared
        kept, old_pods = pods - may_remove, rollout.old_pods(pods)
        # The need is linear between these numbers of finished pods.
        turns = {min(max(done, 0), pods - 1) for done in (0, kept - old_pods, kept, pods)}
        needs = ((done + 1) * new + max(min(old_pods, kept - done), 0) * old for done in turns)
        return max(needs) if new else 0

    def use(self, hard: int) -> QuotaUse:
        planned: dict[Key, list[Counts]] = {}
        for rollout, amounts in self.by_rollout.items():
            planned.setdefault(rollout.key, []).append(amounts)
        consumers = [Consumer(key, sum_counts(parts), True) for key, parts in planned.items()]
        consumers += (Consumer(k, Counts.fixed(n), False) for k, n in self._by_owner.items())
        largest = largest_consumers(consumers)
        return QuotaUse(
            self.quota_key.key, self.quota_key.resource, hard, self.others, self.needed, largest
        )

    def ranking(self, column: int) -> list[tuple[str, int]]:
        """List every consumer with its amount in one scenario, the largest first."""
        found = [(rollout.title, amounts[column]) for rollout, amounts in self.by_rollout.items()]
        found += ((f"{key} (running)", amount) for key, amount in self._by_owner.items())
        found.append(("other pods in status.used", self.others - sum(self._by_owner.values())))
        return sorted((each for each in found if each[1]), key=lambda each: (-each[1], each[0]))


class QuotaLimit(NamedTuple):
    """One key that pods are charged for, as admission enforces it."""

    quota: Key
    namespaces: Sequence[str]
    usage: QuotaKeyUsage
    hard: int
    is_exact: bool
    """It is False if the others' usage may include pods that the input replaces."""


def largest_consumers(consumers: Iterable[Consumer]) -> tuple[Consumer, ...]:
    ranked = sorted(consumers, key=lambda c: (-c.amounts.max, -c.amounts.rollout, c.workload))
    return tuple(each for each in ranked[:_MOST_CONSUMERS] if each.amounts.rollout)


def sum_counts(parts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(Counts.fixed(0), *parts, strict=True)))
