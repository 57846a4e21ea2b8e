"""Whether the planned pods fit the quotas of their namespaces."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._cluster.coverage import LIMIT_RANGE, NODE, POD, PRIORITY_CLASS, QUOTA, Unlisted
from podsize._cluster.quotas import Quota, QuotaKey
from podsize._cluster.running import RunningPods
from podsize._fit.doubts import Doubts, joined
from podsize._fit.quota import findings as quota_findings
from podsize._fit.quota.findings import KeyTotal
from podsize._fit.quota.usage import NamespacePods, QuotaKeyUsage
from podsize._fit.release import PodSetRollout, Release
from podsize._fit.result import CheckResult
from podsize._fit.wording import REPORTED, some_of
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import QuotaCheck, QuotaFit, Verdict, Verdicts, worst
from podsize._model.values.keys import Key, namespace_key
from podsize._model.values.scenarios import SCENARIOS, Scenario


def check_quotas(release: Release) -> CheckResult | None:
    quotas, listing = release.cluster.quotas, release.cluster.listing
    hidden = (name for name in release.rollouts_by_namespace if listing.missing(QUOTA, name))
    namespaces = {
        name: _NamespaceQuotas(release, name, quotas.get(name, ()), pods)
        for name, pods in namespace_pods_by_namespace(release, {*quotas, *hidden}).items()
    }
    if not namespaces:
        return None
    every = namespaces.values()
    check = QuotaCheck(
        {scenario: worst(each.verdicts[scenario] for each in every) for scenario in SCENARIOS},
        {name: each.verdicts for name, each in namespaces.items()},
        tuple(fit for each in every for fit in each.fits),
    )
    gangs = (gang for gang in release.gangs if gang.key.namespace in namespaces)
    return CheckResult(
        check,
        [finding for each in every for finding in each.findings()],
        frozenset().union(*(each.unlisted for each in every)),
        {gang: namespaces[gang.key.namespace].gang_verdict(gang.members) for gang in gangs},
    )


def namespace_pods_by_namespace(
    release: Release, namespaces: Iterable[str]
) -> dict[str, NamespacePods]:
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


class _NamespaceQuotas:
    def __init__(
        self, release: Release, name: str, quotas: Sequence[Quota], namespace_pods: NamespacePods
    ) -> None:
        self._release, self._name, self._quotas = release, name, quotas
        self._rollouts = namespace_pods.rollouts
        self._doubts = self._find_doubts()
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
        self._omissions = [self._omitted(quota) for quota in quotas]
        self.fits = [self._fit(index) for index in range(len(quotas))]
        self.verdicts: Verdicts = {scenario: self._verdict(scenario) for scenario in SCENARIOS}

    def _find_doubts(self) -> Doubts:
        listing, name = self._release.cluster.listing, self._name
        unlisted = listing.unlisted(QUOTA, name)
        if any(rollout.workload.workload.scale.per_node for rollout in self._rollouts):
            unlisted |= listing.unlisted(NODE)
        if any(scope.key == "PriorityClass" for q in self._quotas for scope in q.scopes):
            unlisted |= listing.unlisted(PRIORITY_CLASS)
        if any(quota_key.key not in q.used for q in self._quotas for quota_key in q.hard):
            unlisted |= listing.unlisted(POD, name)
        own = Doubts(unlisted=unlisted)
        return joined([self._release.doubts(name), self._release.running_doubts(name), own])

    def _unlisted_owners(self) -> frozenset[Unlisted]:
        """Without these, a quota's own count may include pods that the input replaces."""
        listing, name = self._release.cluster.listing, self._name
        kinds = (
            {rollout.key[:2] for rollout in self._rollouts} if listing.missing(POD, name) else ()
        )
        return frozenset().union(*(listing.unlisted(kind, name) for kind in kinds))

    def _omitted(self, quota: Quota) -> dict[PodSetRollout, list[QuotaKey]]:
        if self._release.cluster.listing.missing(LIMIT_RANGE, self._name):
            # One that could not be listed may fill in the values.
            return {}
        found = {}
        for rollout in self._rollouts:
            admission = rollout.pod_set.admission
            if rollout.workload.workload.valid and rollout.pod_set.counts.rollout:
                quota_keys = [
                    quota_key
                    for quota_key in quota.hard
                    if any(quota_key.omitted_by(admission.pod))
                ]
                if quota_keys and quota.covers(admission):
                    found[rollout] = quota_keys
        return found

    def _is_short(self, totals: Sequence[KeyTotal], scenario: Scenario) -> bool:
        return any(
            use.needed.of(scenario) > use.hard if self._may_count_twice else use.short_by(scenario)
            for _, use in totals
        )

    def _fit(self, index: int) -> QuotaFit:
        totals, verdicts = self._totals[index], {}
        for scenario in SCENARIOS:
            refuses = any(rollout.pod_set.counts.of(scenario) for rollout in self._omissions[index])
            unsure = self._unsure or any(use.short_by(scenario) for _, use in totals)
            verdicts[scenario] = _verdict(refuses or self._is_short(totals, scenario), unsure)
        uses = tuple(use for _, use in totals)
        return QuotaFit(self._name, self._quotas[index].manifest.key.name, uses, verdicts)

    def _verdict(self, scenario: Scenario) -> Verdict:
        sets = (rollout.pod_set for rollout in self._rollouts)
        refused = any(s.counts.of(scenario) and not s.admitted for s in sets)
        each = (fit.verdicts[scenario] for fit in self.fits)
        return worst([_verdict(refused, self._unsure), *each])

    def gang_verdict(self, members: Sequence[tuple[PodSetRollout, int]]) -> Verdict:
        refused = any(rollout in found for found in self._omissions for rollout, _ in members)
        short = any(
            sum(usage.charge(rollout.pod_set.admission) * n for rollout, n in members)
            > use.available
            for totals in self._totals
            for usage, use in totals
        )
        return _verdict(refused or (short and not self._may_count_twice), self._unsure or short)

    def findings(self) -> Iterator[Finding]:
        for quota in self._quotas:
            if quota.unchecked and self._is_given(quota):
                yield from quota_findings.unchecked_keys(quota)
        yield from self._refusals()
        stalled: dict[Key, Finding] = {}
        declared_fits = not any(self._is_short(each, "declared") for each in self._totals)
        for quota, totals in zip(self._quotas, self._totals, strict=True):
            scenario = next((s for s in REPORTED if self._is_short(totals, s)), None)
            stalls = dict(self._stalls(quota, totals)) if scenario and declared_fits else {}
            stalled = stalls | stalled
            if scenario and not (stalls and scenario == "rollout"):
                yield quota_findings.exceeded(quota, totals, scenario, self._is_given(quota))
        yield from stalled.values()
        if self._doubts.reasons and "unknown" in self.verdicts.values():
            code = Fitting.QUOTA_UNKNOWN
            reasons = some_of(self._doubts.reasons, "; ")
            text = f"whether its pods fit the quota is unknown: {reasons}."
            yield Finding(code.slug, code.severity, text, key=namespace_key(self._name))

    def _is_given(self, quota: Quota) -> bool:
        return self._release.cluster.existing.get(quota.manifest.key) is not quota.manifest

    def _refusals(self) -> Iterator[Finding]:
        demanded: dict[PodSetRollout, dict[QuotaKey, str]] = {}
        for quota, omissions in zip(self._quotas, self._omissions, strict=True):
            for rollout, quota_keys in omissions.items():
                demanded.setdefault(rollout, {}).update(
                    dict.fromkeys(quota_keys, quota.manifest.key.name)
                )
        return (quota_findings.must_specify(rollout, found) for rollout, found in demanded.items())

    def _stalls(self, quota: Quota, totals: Sequence[KeyTotal]) -> Iterator[tuple[Key, Finding]]:
        for rollout in () if self._may_count_twice else self._rollouts:
            may_remove = rollout.may_remove
            if may_remove is None or not rollout.pod_set.admitted:
                continue
            for usage, use in totals:
                needed = usage.least_to_roll(rollout, may_remove)
                available = use.available - use.needed.declared + usage.by_rollout[rollout].declared
                if needed > available:
                    yield (
                        rollout.key,
                        quota_findings.stalls(rollout, quota, (usage, use), needed, available),
                    )
                    break


def _verdict(proven: object, doubted: object) -> Verdict:
    return "does-not-fit" if proven else "unknown" if doubted else "fits"
