"""Whether the planned pods fit the quotas of their namespaces."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._cluster.coverage import LIMIT_RANGE, NODE, POD, PRIORITY_CLASS, QUOTA
from podsize._cluster.running import RunningPods
from podsize._fit.quota import findings as quota_findings
from podsize._fit.quota.findings import Account
from podsize._fit.quota.quotas import Quota, QuotaKey, read_quota
from podsize._fit.quota.usage import NamespacePods, QuotaKeyUsage
from podsize._fit.scene import Doubts, PodSetRollout, Scene
from podsize._fit.wording import REPORTED, some_of
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.results.fit import QuotaFit, Verdict, Verdicts, worst
from podsize._model.values.keys import Key, namespace_key
from podsize._model.values.scenarios import SCENARIOS, Scenario


def read_quotas(scene: Scene, manifests: Iterable[Manifest]) -> dict[str, list[Quota]]:
    found: dict[str, list[Quota]] = {}
    for manifest in sorted((m for m in manifests if m.key[:2] == QUOTA), key=lambda m: m.key):
        root, running = manifest.root(), scene.world.existing.get(manifest.key)
        quota = read_quota(manifest, root, running)
        if quota.unchecked and running is not manifest:
            text = f"pods are not charged for {some_of(quota.unchecked)}, so that is not checked."
            root["spec"]["hard"].report(Fitting.QUOTA_KEYS_UNCHECKED, text)
        scene.findings += root.reporter.findings
        found.setdefault(manifest.key.namespace, []).append(quota)
    return found


def namespace_pods_by_namespace(
    scene: Scene, namespaces: Iterable[str]
) -> dict[str, NamespacePods]:
    others = _by_namespace(scene.others)
    replaced = _by_namespace(pods for group in scene.replaced.values() for pods in group)
    return {
        name: NamespacePods(
            scene.claims_by_namespace.get(name, ()),
            others.get(name, ()),
            replaced.get(name, ()),
            scene.world.gaps.listed(POD, name),
        )
        for name in sorted(namespaces)
    }


def _by_namespace(groups: Iterable[RunningPods]) -> dict[str, list[RunningPods]]:
    found: dict[str, list[RunningPods]] = {}
    for pods in groups:
        found.setdefault(pods.namespace, []).append(pods)
    return found


class NamespaceCheck:
    def __init__(
        self, scene: Scene, name: str, quotas: Sequence[Quota], namespace_pods: NamespacePods
    ) -> None:
        self._scene, self._name, self._quotas, self._claims = (
            scene,
            name,
            quotas,
            namespace_pods.claims,
        )
        self._doubts = self._find_doubts()
        self._may_count_twice = self._cannot_tell_own_pods()
        self._accounts = [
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
        gaps, name = self._scene.world.gaps, self._name
        doubts, hindered = self._scene.doubts(name), [gaps.hinders(QUOTA, name)]
        if any(claim.workload.workload.scale.per_node for claim in self._claims):
            hindered.append(gaps.hinders(NODE))
        if any(scope.key == "PriorityClass" for q in self._quotas for scope in q.scopes):
            hindered.append(gaps.hinders(PRIORITY_CLASS))
        if any(meter.key not in q.used for q in self._quotas for meter in q.hard):
            hindered.append(gaps.hinders(POD, name))
        doubts.reasons += self._scene.unsized(name)
        doubts.reported |= any(hindered) or not all(quota.valid for quota in self._quotas)
        return doubts

    def _cannot_tell_own_pods(self) -> bool:
        """Whether a quota's own count may include pods that the input replaces."""
        gaps, name = self._scene.world.gaps, self._name
        kinds = {claim.key[:2] for claim in self._claims} if gaps.missing(POD, name) else ()
        hindered = [gaps.hinders(kind, name) for kind in kinds]
        return any(hindered)

    def _omitted(self, quota: Quota) -> dict[PodSetRollout, list[QuotaKey]]:
        if self._scene.world.gaps.missing(LIMIT_RANGE, self._name):
            # One that could not be listed may fill in the values.
            return {}
        found = {}
        for claim in self._claims:
            admission = claim.pod_set.admission
            if claim.workload.workload.valid and claim.pod_set.counts.rollout:
                meters = [meter for meter in quota.hard if any(meter.omitted_by(admission.pod))]
                if meters and quota.covers(admission):
                    found[claim] = meters
        return found

    def _is_short(self, accounts: Sequence[Account], scenario: Scenario) -> bool:
        return any(
            use.needed.of(scenario) > use.hard if self._may_count_twice else use.short_by(scenario)
            for _, use in accounts
        )

    def _fit(self, index: int) -> QuotaFit:
        accounts, verdicts = self._accounts[index], {}
        for scenario in SCENARIOS:
            refuses = any(claim.pod_set.counts.of(scenario) for claim in self._omissions[index])
            unsure = self._doubts or any(use.short_by(scenario) for _, use in accounts)
            verdicts[scenario] = _verdict(refuses or self._is_short(accounts, scenario), unsure)
        uses = tuple(use for _, use in accounts)
        return QuotaFit(self._name, self._quotas[index].manifest.key.name, uses, verdicts)

    def _verdict(self, scenario: Scenario) -> Verdict:
        sets = (claim.pod_set for claim in self._claims)
        refused = any(s.counts.of(scenario) and not s.admitted for s in sets)
        each = (fit.verdicts[scenario] for fit in self.fits)
        return worst([_verdict(refused, self._doubts), *each])

    def gang_verdict(self, members: Sequence[tuple[PodSetRollout, int]]) -> Verdict:
        refused = any(claim in found for found in self._omissions for claim, _ in members)
        short = any(
            sum(usage.charge(claim.pod_set.admission) * n for claim, n in members) > use.available
            for accounts in self._accounts
            for usage, use in accounts
        )
        return _verdict(refused or (short and not self._may_count_twice), self._doubts or short)

    def findings(self) -> Iterator[Finding]:
        yield from self._refusals()
        stalled: dict[Key, Finding] = {}
        declared_fits = not any(self._is_short(each, "declared") for each in self._accounts)
        for quota, accounts in zip(self._quotas, self._accounts, strict=True):
            scenario = next((s for s in REPORTED if self._is_short(accounts, s)), None)
            stalls = dict(self._stalls(quota, accounts)) if scenario and declared_fits else {}
            stalled = stalls | stalled
            if scenario and not (stalls and scenario == "rollout"):
                given = self._scene.world.existing.get(quota.manifest.key) is not quota.manifest
                yield quota_findings.exceeded(quota, accounts, scenario, given)
        yield from stalled.values()
        if self._doubts.reasons and "unknown" in self.verdicts.values():
            code = Fitting.QUOTA_UNKNOWN
            reasons = some_of(self._doubts.reasons, "; ")
            text = f"whether its pods fit the quota is unknown: {reasons}."
            yield Finding(code.slug, code.severity, text, key=namespace_key(self._name))

    def _refusals(self) -> Iterator[Finding]:
        demanded: dict[PodSetRollout, dict[QuotaKey, str]] = {}
        for quota, omissions in zip(self._quotas, self._omissions, strict=True):
            for claim, meters in omissions.items():
                demanded.setdefault(claim, {}).update(
                    dict.fromkeys(meters, quota.manifest.key.name)
                )
        return (quota_findings.must_specify(claim, found) for claim, found in demanded.items())

    def _stalls(self, quota: Quota, accounts: Sequence[Account]) -> Iterator[tuple[Key, Finding]]:
        for claim in () if self._may_count_twice else self._claims:
            may_remove = claim.may_remove
            if may_remove is None or not claim.pod_set.admitted:
                continue
            for usage, use in accounts:
                needed = usage.least_to_roll(claim, may_remove)
                available = use.available - use.needed.declared + usage.by_claim[claim].declared
                if needed > available:
                    yield (
                        claim.key,
                        quota_findings.stalls(claim, quota, (usage, use), needed, available),
                    )
                    break


def _verdict(proven: object, doubted: object) -> Verdict:
    return "does-not-fit" if proven else "unknown" if doubted else "fits"


def check_quotas(scene: Scene, manifests: Iterable[Manifest]) -> dict[str, NamespaceCheck]:
    quotas, gaps = read_quotas(scene, manifests), scene.world.gaps
    hidden = (name for name in scene.claims_by_namespace if gaps.missing(QUOTA, name))
    return {
        name: NamespaceCheck(scene, name, quotas.get(name, ()), namespace_pods)
        for name, namespace_pods in namespace_pods_by_namespace(scene, {*quotas, *hidden}).items()
    }
