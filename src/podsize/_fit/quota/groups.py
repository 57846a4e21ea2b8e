"""Judging the quotas that count the same pods: those of one namespace, or one shared quota."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from podsize._cluster.coverage import Unlisted
from podsize._cluster.group_kinds import (
    CLUSTER_QUOTA,
    LIMIT_RANGE,
    NODE,
    POD,
    PRIORITY_CLASS,
    QUOTA,
)
from podsize._cluster.quotas.resource_quotas import Quota, QuotaKey
from podsize._fit.quota import findings as quota_findings
from podsize._fit.quota.findings import KeyTotal
from podsize._fit.quota.object_usage import ObjectKeyUsage
from podsize._fit.quota.objects import NamespaceObjects, ReleaseObjects
from podsize._fit.quota.usage import NamespacePods, QuotaKeyUsage, QuotaLimit
from podsize._fit.release import PodSetRollout
from podsize._fit.result import REPORTED, Evidence, Shortfall, Stall
from podsize._fit.unknown_reasons import UnknownReasons, joined
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import QuotaFit, Verdict, Verdicts, worst
from podsize._model.values.keys import Key, namespace_key
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._model.wording import some_of


class QuotaGroup:
    """The ResourceQuotas of one namespace, or one ClusterResourceQuota."""

    def __init__(
        self,
        objects: ReleaseObjects,
        key: Key,
        pods: Mapping[str, NamespacePods],
        quotas: Sequence[Quota],
        reasons: Sequence[str],
    ) -> None:
        """`reasons` say why other quotas or namespaces may belong here."""
        self._release, self._key, self._quotas, self.names = objects.release, key, quotas, [*pods]
        namespace_pods = _together(pods.values())
        self._rollouts = namespace_pods.rollouts
        self._doubts = joined([UnknownReasons(tuple(reasons)), *map(self._doubts_in, pods.items())])
        self._unsure = bool(self._doubts) or not all(quota.valid for quota in quotas)
        owners = self._unlisted_owners()
        self._may_count_twice = bool(owners)
        self.unlisted = self._doubts.unlisted | owners
        self._totals = [
            [
                (usage := QuotaKeyUsage(m, quota, namespace_pods), usage.use(n))
                for m, n in quota.hard.items()
            ]
            for quota in quotas
        ]
        keys = [object_key for quota in quotas for object_key in quota.object_hard]
        self._places = [NamespaceObjects(objects, name, keys) for name in pods if keys]
        is_partial = self._release.cluster.listing.is_snapshot
        self._objects = [
            [ObjectKeyUsage(each, quota, self._places, is_partial) for each in quota.object_hard]
            for quota in quotas
        ]
        self._omissions = [self._omitted(quota) for quota in quotas]
        self.fits = [self._fit(index) for index in range(len(quotas))]
        self.verdicts: Verdicts = {scenario: self._verdict(scenario) for scenario in SCENARIOS}

    def _doubts_in(self, place: tuple[str, NamespacePods]) -> UnknownReasons:
        listing, (name, pods) = self._release.cluster.listing, place
        unlisted = listing.unlisted(CLUSTER_QUOTA)
        if self._key == namespace_key(name):
            unlisted |= listing.unlisted(QUOTA, name)
        if any(rollout.workload.workload.scale.per_node for rollout in pods.rollouts):
            unlisted |= listing.unlisted(NODE)
        if any(scope.key == "PriorityClass" for q in self._quotas for scope in q.scopes):
            unlisted |= listing.unlisted(PRIORITY_CLASS)
        if any(quota_key.key not in q.used for q in self._quotas for quota_key in q.hard):
            unlisted |= listing.unlisted(POD, name)
        own = UnknownReasons(unlisted=unlisted)
        return joined([self._release.doubts(name), self._release.running_doubts(name), own])

    def _unlisted_owners(self) -> frozenset[Unlisted]:
        """If the owners were not listed, a quota's status may count pods that are replaced."""
        listing = self._release.cluster.listing
        keys = (r.key for r in self._rollouts if listing.missing(POD, r.key.namespace))
        return frozenset().union(*(listing.unlisted(key[:2], key.namespace) for key in keys))

    def _omitted(self, quota: Quota) -> dict[PodSetRollout, list[QuotaKey]]:
        found = {}
        for rollout in self._rollouts:
            if self._release.cluster.listing.missing(LIMIT_RANGE, rollout.key.namespace):
                # One that could not be listed may fill in the values.
                continue
            admission = rollout.pod_set.admission
            if rollout.workload.workload.valid and rollout.pod_set.counts.rollout:
                quota_keys = [key for key in quota.hard if any(key.omitted_by(admission.pod))]
                if quota_keys and quota.covers(admission):
                    found[rollout] = quota_keys
        return found

    def _is_short(self, totals: Sequence[KeyTotal], scenario: Scenario) -> bool:
        return any(
            use.needed.of(scenario) > use.hard if self._may_count_twice else use.short_by(scenario)
            for _, use in totals
        )

    def _fit(self, index: int) -> QuotaFit:
        totals, objects, verdicts = self._totals[index], self._objects[index], {}
        for scenario in SCENARIOS:
            refuses = any(rollout.is_needed(scenario) for rollout in self._omissions[index])
            unsure = self._unsure or any(use.short_by(scenario) for _, use in totals)
            unsure = unsure or any(rollout.is_unbounded(scenario) for rollout in self._rollouts)
            of_pods = _verdict(refuses or self._is_short(totals, scenario), unsure)
            verdicts[scenario] = worst([of_pods, *(each.verdict(scenario) for each in objects)])
        uses = (*(use for _, use in totals), *(each.use for each in objects))
        _, _, namespace, name = self._quotas[index].manifest.key
        return QuotaFit(namespace, name, uses, verdicts, None if namespace else tuple(self.names))

    def _verdict(self, scenario: Scenario) -> Verdict:
        sets = (rollout.pod_set for rollout in self._rollouts)
        refused = any(s.counts.of(scenario) and not s.admitted for s in sets)
        each = (fit.verdicts[scenario] for fit in self.fits)
        return worst([_verdict(refused, self._unsure), *each])

    def limits(self) -> Iterator[QuotaLimit]:
        for quota, totals in zip(self._quotas, self._totals, strict=True):
            for usage, use in totals:
                is_exact = not self._may_count_twice
                yield QuotaLimit(quota.manifest.key, self.names, usage, use.hard, is_exact)

    def refused(self) -> Iterator[PodSetRollout]:
        return (rollout for omissions in self._omissions for rollout in omissions)

    def stuck(self) -> Iterator[tuple[Key, str]]:
        for quota, omissions in zip(self._quotas, self._omissions, strict=True):
            for each in (r for r in omissions if r.pod_set.source.deploys):
                if each.is_needed("declared"):
                    yield each.key, f"{quota_findings.name_of(quota)} refuses its deployer pod."
        for quota, usages in zip(self._quotas, self._objects, strict=True):
            for usage in usages:
                rolling = (r.key for r in usage.blocked_rollouts() if r.change == "changed")
                for key in (*usage.refused(), *rolling):
                    yield key, quota_findings.refusal(quota, usage.use)

    def gang_verdict(self, members: Sequence[tuple[PodSetRollout, int]]) -> Verdict:
        refused = any(rollout in found for found in self._omissions for rollout, _ in members)
        short = any(
            sum(usage.charge(rollout.pod_set.admission) * n for rollout, n in members)
            > use.available
            for totals in self._totals
            for usage, use in totals
        )
        return _verdict(refused or (short and not self._may_count_twice), self._unsure or short)

    def evidence(self) -> Iterator[Evidence]:
        for quota in self._quotas:
            if quota.unchecked and self._is_given(quota):
                yield from quota_findings.unchecked_keys(quota)
        yield from self._refusals()
        stalled: dict[Key, Stall] = {}
        declared_fits = not any(self._is_short(each, "declared") for each in self._totals)
        for quota, totals in zip(self._quotas, self._totals, strict=True):
            scenario = next((s for s in REPORTED if self._is_short(totals, s)), None)
            stalls = self._stalls(quota, totals) if scenario and declared_fits else {}
            stalled = stalls | stalled
            if scenario and not (stalls and scenario == "rollout"):
                given = self._is_given(quota)
                describe = partial(quota_findings.exceeded, quota, totals, scenario, given)
                yield Shortfall(quota.manifest.key, scenario, describe)
        yield from stalled.values()
        yield from self._object_evidence()
        yield from self._unknowns()

    def _object_evidence(self) -> Iterator[Evidence]:
        for place in self._places:
            yield from place.faults
        for quota, usages in zip(self._quotas, self._objects, strict=True):
            blocked = {r: usage.use for usage in usages for r in usage.blocked_rollouts()}
            for rollout, use in blocked.items():
                yield Stall(quota.manifest.key, rollout, partial(quota_findings.no_claims, use))
            for scenario in REPORTED[:-1] if blocked else REPORTED:
                if short := [each for each in usages if each.verdict(scenario) == "does-not-fit"]:
                    given = self._is_given(quota)
                    describe = partial(quota_findings.too_many, quota, short, scenario, given)
                    yield Shortfall(quota.manifest.key, scenario, describe, of_pods=False)
                    break

    def _unknowns(self) -> Iterator[Finding]:
        unknown = [scenario for scenario in SCENARIOS if self.verdicts[scenario] == "unknown"]
        usages = [usage for each in self._objects for usage in each]
        reasons = [reason for s in unknown for usage in usages for reason in usage.doubts(s)]
        if unknown and (listed := some_of([*self._doubts.reasons, *reasons], "; ")):
            code, what = Fitting.QUOTA_UNKNOWN, "objects" if reasons else "pods"
            text = f"whether its {what} fit the quota is unknown: {listed}."
            yield Finding(code.slug, code.severity, text, key=self._key, cause=text)

    def _is_given(self, quota: Quota) -> bool:
        return self._release.cluster.existing.get(quota.manifest.key) is not quota.manifest

    def _refusals(self) -> Iterator[Evidence]:
        demanded: dict[PodSetRollout, dict[QuotaKey, str]] = {}
        kind = (CLUSTER_QUOTA if self._key[:2] == CLUSTER_QUOTA else QUOTA)[1]
        for quota, omissions in zip(self._quotas, self._omissions, strict=True):
            for rollout, quota_keys in omissions.items():
                demanded.setdefault(rollout, {}).update(
                    dict.fromkeys(quota_keys, quota.manifest.key.name)
                )
        for rollout, found in demanded.items():
            describe = partial(quota_findings.must_specify, rollout, kind, found)
            yield Shortfall(
                None, "declared" if rollout.is_needed("declared") else "rollout", describe
            )

    def _stalls(self, quota: Quota, totals: Sequence[KeyTotal]) -> dict[Key, Stall]:
        found = {}
        for rollout in () if self._may_count_twice else self._rollouts:
            may_remove = rollout.may_remove
            if may_remove is None or not rollout.pod_set.admitted:
                continue
            for usage, use in totals:
                needed = usage.least_to_roll(rollout, may_remove)
                available = use.available - use.needed.declared + usage.by_rollout[rollout].declared
                available += usage.of_hooks
                if needed > available:
                    cause = partial(quota_findings.no_next_pod, (usage, use), needed, available)
                    found[rollout.key] = Stall(quota.manifest.key, rollout, cause)
                    break
        return found


def _verdict(proven: object, doubted: object) -> Verdict:
    return "does-not-fit" if proven else "unknown" if doubted else "fits"


def _together(parts: Collection[NamespacePods]) -> NamespacePods:
    return NamespacePods(
        [rollout for part in parts for rollout in part.rollouts],
        [pods for part in parts for pods in part.others],
        [pods for part in parts for pods in part.replaced],
        all(part.all_listed for part in parts),
    )
