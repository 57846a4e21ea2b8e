"""One key of one quota that counts objects: what the input adds to it, at least and at most.

The API server refuses only a change that raises a key above its limit, so it matters which of the
input's objects exist already. That is not always known: a snapshot holds no Secrets, for example.
The part of `status.used` that no listed object explains may then be the input's own, or not.
A verdict must hold either way, or it is `unknown`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.group_kinds import REPLICA_SET
from podsize._cluster.quotas.object_keys import ObjectKey, QuotaObject
from podsize._cluster.quotas.resource_quotas import Quota
from podsize._fit.quota.objects import NamespaceObjects, PlannedObjects, has_operator, is_hook
from podsize._fit.quota.usage import largest_consumers, sum_counts
from podsize._fit.release import PodSetRollout
from podsize._model.objects.manifest import Manifest
from podsize._model.results.fit import PODS, Consumer, QuotaUse, Verdict
from podsize._model.values.amounts import STORAGE, is_extended
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Counts, Scenario


class _ObjectTotals(NamedTuple):
    needed: Counts
    held: int
    """What the planned objects are known to take already."""
    others: int
    overlap: int
    """How much of `others` may be the planned objects as well."""


class ObjectKeyUsage:
    def __init__(
        self, key: ObjectKey, quota: Quota, places: Sequence[NamespaceObjects], is_partial: bool
    ) -> None:
        """`is_partial` is true with a snapshot, which leaves out kinds that exist."""
        self.key, self._quota, self._places = key, quota, places
        self._hard, self._used = quota.object_hard[key], quota.used.get(key.key)
        self.planned = [p for place in places for p in place.planned if self._charge(p.subject)]
        self._others = {k: self._charge(o) for place in places for k, o in place.others.items()}
        # ReplicaSets that are only history are never listed.
        kinds = {p.subject.kind for p in self.planned}
        history = REPLICA_SET in kinds and any(key.counts(k[:2]) for k in self._others)
        unlisted = history or not all(place.is_listed(k) for place in places for k in kinds)
        self._is_uncounted = is_partial and self._used is None and unlisted
        self._most = self._totals(self.planned)
        self._least = self._totals([p for p in self.planned if self._is_sure(p)])
        self._hidden = list(self._hidden_objects())
        self.use = self._use()

    def _charge(self, subject: QuotaObject) -> int:
        return self.key.charge(subject) if self._quota.covers_object(subject) else 0

    def _is_sure(self, planned: PlannedObjects) -> bool:
        return self.key.is_sure_of(planned.subject) and not is_hook(planned.source)

    def _totals(self, planned: Sequence[PlannedObjects]) -> _ObjectTotals:
        needed = sum_counts(map(self.amounts, planned))
        replaced = (p for place in self._places for p in place.planned if p.existing)
        held = sum(
            self._charge(p.was or p.subject) * p.existing
            for p in replaced
            if planned is self.planned or self._is_sure(p)
        )
        listed = sum(self._others.values())
        unexplained = max((self._used or 0) - held - listed, 0)
        unsure = sum(
            self._charge(p.subject) * max(p.counts.max - p.existing, 0)
            for p in planned
            if p.may_exist
        )
        overlap = unsure if self._is_uncounted else min(unsure, unexplained)
        return _ObjectTotals(needed, held, listed + unexplained, overlap)

    def amounts(self, planned: PlannedObjects) -> Counts:
        return planned.counts.times(Counts.fixed(self._charge(planned.subject)))

    def _hidden_objects(self) -> Iterator[str]:
        """Name the objects that may be charged to this key by an unknown amount."""
        key = self.key
        if self._quota.scopes and not self._quota.is_for_claims:
            return
        for place in self._places:
            for source, kind in place.unreadable:
                if key.counts(kind):
                    yield f"what {source} is charged for {key.key} cannot be read"
            if key.plural == "resourceclaims":
                for user in _device_users(place, key):
                    yield f"{user} claims devices, and {key.key} is not judged"
            elif "." not in key.group and key.plural != "resourcequotas":
                for rollout in filter(has_operator, place.rollouts):
                    if rollout.pod_set.counts.declared > sum(rollout.nodes.values()):
                        yield f"the operator of {rollout.key} may make objects that are counted"

    def verdict(self, scenario: Scenario) -> Verdict:
        least = self._least
        growth = least.needed.of(scenario) - least.overlap - least.held
        if growth > 0 and least.others + least.held + growth > self._hard:
            return "does-not-fit"
        return "unknown" if any(self.doubts(scenario)) else "fits"

    def doubts(self, scenario: Scenario) -> Iterator[str]:
        yield from self._hidden
        key = self.key.key
        if self._is_uncounted and self._most.needed.of(scenario) > self._most.held:
            yield f"the cluster has no count of {key} yet, and not all {self.key.plural} are listed"
        elif self.use.short_by(scenario):
            for each in self.planned:
                if not self.key.is_sure_of(each.subject):
                    yield f"{key} has no room if {each.source.key} gets that class by default"
                elif is_hook(each.source):
                    yield f"{key} has no room if the hook {each.source.key} is there with the rest"
            if self._least.overlap:
                yield (
                    f"{key} has room only if the input's {self.key.plural} exist already, "
                    "and they are not listed"
                )

    def refused(self) -> Iterator[Key]:
        """Yield the objects that add to a full key. Their order decides which one is refused."""
        if self.verdict("declared") == "does-not-fit":
            for each in filter(self._is_sure, self.planned):
                held = self._charge(each.was or each.subject) * each.existing
                if self.amounts(each).declared > held:
                    yield each.source.key

    def blocked_rollouts(self) -> Iterator[PodSetRollout]:
        """Yield the rollouts that must keep every old pod and lack room for a new one's claims."""
        least = self._least
        spare = self._hard - least.others - least.needed.declared + least.overlap
        by_rollout: dict[PodSetRollout, int] = {}
        for each in filter(self._is_sure, self.planned):
            if (rollout := each.for_pods_of) and rollout.may_remove == 0:
                by_rollout[rollout] = by_rollout.get(rollout, 0) + self._charge(each.subject)
        if self.verdict("declared") != "does-not-fit":
            # Old pods without such volumes leave all the room to the new ones.
            with_old = {p.source.key for p in self.planned if p.existing and not any(p.counts)}
            yield from (r for r, n in by_rollout.items() if n > spare and r.key in with_old)

    def by_source(self) -> dict[Key, tuple[Manifest, Counts]]:
        found: dict[Key, list[PlannedObjects]] = {}
        for each in self.planned:
            found.setdefault(each.source.key, []).append(each)
        return {
            key: (parts[0].source, sum_counts(map(self.amounts, parts)))
            for key, parts in found.items()
        }

    def _use(self) -> QuotaUse:
        consumers = [Consumer(key, amounts, True) for key, (_, amounts) in self.by_source().items()]
        consumers += (Consumer(key, Counts.fixed(n), False) for key, n in self._others.items() if n)
        most, resource = self._most, STORAGE if self.key.measure == "storage" else PODS
        largest = largest_consumers(consumers)
        return QuotaUse(
            self.key.key, resource, self._hard, most.others, most.needed, largest, most.held
        )


def _device_users(place: NamespaceObjects, key: ObjectKey) -> Iterator[Key]:
    if key.measure == "devices":
        yield from (p.source.key for p in place.planned if key.counts(p.subject.kind))
    for rollout in place.rollouts:
        admission = rollout.pod_set.admission
        # The scheduler makes a claim for an extended resource that DRA serves.
        devices = any(is_extended(r) or r.startswith("deviceclass.") for r in admission.requests)
        if rollout.pod_set.counts.rollout and (devices or admission.pod.spec.get("resourceClaims")):
            yield rollout.key
