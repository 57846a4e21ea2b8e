"""The rehearsal's outcome, and what it changes in the results of the quota and node checks."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.coverage import POD
from podsize._fit.nodes.check import NodeResult
from podsize._fit.nodes.problem import Attempt
from podsize._fit.quota.check import QuotaResult
from podsize._fit.rehearsal import findings as rehearsal_findings
from podsize._fit.rehearsal.findings import Stuck
from podsize._fit.rehearsal.rehearsing import Rehearsal
from podsize._fit.rehearsal.runs import RUNS, StuckPods, Variation
from podsize._fit.release import PodSetRollout, Release
from podsize._fit.result import CheckResult
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import RehearsalCheck, RehearsalOutcome, StuckWorkload
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted

_NODE_PROOFS = (Fitting.NODES_EXCEEDED.slug, Fitting.GANG_CANNOT_START.slug)
_IN_ROLLOUT = (Fitting.NODES_EXCEEDED_IN_ROLLOUT.slug, Fitting.QUOTA_EXCEEDED_IN_ROLLOUT.slug)


def with_rehearsal(release: Release, results: Sequence[CheckResult]) -> list[CheckResult]:
    """The rehearsal comes first. There is none with neither nodes nor quotas."""
    quota = next((result for result in results if isinstance(result, QuotaResult)), None)
    nodes = next((result for result in results if isinstance(result, NodeResult)), None)
    if quota is None and nodes is None:
        return list(results)
    judged = _Judged(release, quota, nodes)
    return [judged.result(), *map(judged.revised, results)]


class _Judged:
    def __init__(
        self, release: Release, quota: QuotaResult | None, nodes: NodeResult | None
    ) -> None:
        self._release, self._quota, self._nodes = release, quota, nodes
        self._limits = quota.limits if quota else ()
        self._pod_keys = {(limit.quota, limit.usage.quota_key.key) for limit in self._limits}
        self._by_key = {rollout.key: rollout for rollout in release.rollouts}
        found = [finding for result in (quota, nodes) if result for finding in result.findings]
        self._proofs = [f for f in found if self._is_proof(f)]
        self._short_quotas = {f.key for f in self._proofs if f.code == Fitting.QUOTA_EXCEEDED.slug}
        self._lacks_nodes = any(f.code in _NODE_PROOFS for f in self._proofs)
        self._refused_objects = quota.stuck if quota else {}
        variation = Variation(quota.refused if quota else (), jobs_end=not self._proofs)
        self._rehearsal = Rehearsal(release, self._limits, nodes.fit if nodes else None, variation)
        self._own_doubts = list(dict.fromkeys(self._rehearsal.doubts()))
        self._stuck = self._find_stuck()
        self._stuck_keys = {rollout.key for rollout in self._stuck}
        doubts = list(dict.fromkeys((*self._own_doubts, *self._shared_doubts())))
        outcome = self._outcome(doubts)
        notes = dict.fromkeys((*(doubts if outcome == "unknown" else ()), *self._premises()))
        self._check = RehearsalCheck(
            {},
            outcome,
            len(self._rehearsal.runs),
            0 if self._refused_objects else len(self._rehearsal.completed),
            tuple(self._stuck_workloads()),
            tuple(self._rehearsal.evicted()),
            self._rehearsal.fix(),
            tuple(notes),
        )

    def _premises(self) -> Iterator[str]:
        """What was played, where that is not plain."""
        rehearsal = self._rehearsal
        if rehearsal.obstacle:
            yield rehearsal.obstacle
        elif (runs := len(rehearsal.runs)) < RUNS:
            yield f"it is large, so it is played {runs} times and not {RUNS}"
        if added := rehearsal.added_nodes:
            yield f"it is played with {counted(added, 'more node')} from the pools"
        if not self._release.cluster.existing:
            yield "with no cluster given, it is played as a first install"

    def _is_proof(self, finding: Finding) -> bool:
        """Whether it is an error that says that the declared pods cannot all be there."""
        if finding.code == Fitting.QUOTA_EXCEEDED.slug:
            return all((finding.key, key) in self._pod_keys for key in finding.topic)
        codes = (*_NODE_PROOFS, Fitting.QUOTA_MUST_SPECIFY.slug)
        return finding.severity == "error" and finding.code in codes

    def _find_stuck(self) -> dict[PodSetRollout, Stuck]:
        rehearsal, found = self._rehearsal, dict[PodSetRollout, Stuck]()
        for run, stalls in zip(rehearsal.runs, rehearsal.certain_stalls, strict=True):
            for stall in stalls:
                seen = found.get(stall.rollout) or Stuck(stall, rehearsal.cause(run, stall), 0)
                found[stall.rollout] = seen._replace(runs=seen.runs + 1)
        return dict(sorted(found.items(), key=lambda each: -each[1].runs))

    def _stuck_workloads(self) -> Iterator[StuckWorkload]:
        told: set[Key] = set()
        for rollout, stuck in self._stuck.items():
            if rollout.key not in told:
                told.add(rollout.key)
                yield StuckWorkload(rollout.key, stuck.cause, stuck.runs)
        for key, cause in self._refused_objects.items():
            if key not in told:
                yield StuckWorkload(key, cause, len(self._rehearsal.runs))

    def _shared_doubts(self) -> Iterator[str]:
        release, quota, nodes = self._release, self._quota, self._nodes
        parts = [release.doubts(name) for name in sorted(release.rollouts_by_namespace)]
        parts += [nodes.fit.doubts] if nodes else []
        yield from (reason for part in parts for reason in part.reasons)
        if any(part.unlisted for part in parts):
            yield "some objects could not be listed"
        if nodes:
            active = [rollout for rollout in nodes.fit.planned if rollout.pod_set.counts.declared]
            yield from nodes.fit.unmodelled(active)
        for run in self._rehearsal.runs[:1] if nodes else ():
            yield from (f"{demand.key} has {what}" for demand, what in run.state.start.relaxed)
        if quota and quota.check.verdicts["declared"] == "unknown":
            yield "the verdict on its quotas is unknown"

    def _outcome(self, doubts: Sequence[str]) -> RehearsalOutcome:
        stalls, completed = self._rehearsal.certain_stalls, self._rehearsal.completed
        if (stalls and all(stalls)) or (self._proofs and not completed) or self._refused_objects:
            return "stalls"
        if any(stalls):
            return "may-stall" if completed else "unknown"
        return "unknown" if doubts else "completes"

    def result(self) -> CheckResult:
        check, nodes = self._check, self._nodes.fit if self._nodes else None
        shared = rehearsal_findings.shared_volumes(nodes, self._release) if nodes else {}
        untold = [
            stuck
            for rollout, stuck in self._stuck.items()
            if not self._is_told(stuck.stall)
            and not (stuck.stall.kind == "attachment" and rollout.key in shared)
        ]
        is_told = check.outcome == "stalls" and len(untold) < len(self._stuck)
        findings = [
            *rehearsal_findings.stalls(check, untold, is_told),
            *rehearsal_findings.evictions(check),
            *rehearsal_findings.assumptions(self._release, nodes),
            *shared.values(),
        ]
        verdicts = (r.check.verdicts["declared"] for r in (self._quota, self._nodes) if r)
        if check.outcome == "unknown" and self._own_doubts and "unknown" not in verdicts:
            findings.append(rehearsal_findings.unknown(self._own_doubts))
        return CheckResult(check, findings, frozenset())

    def _is_told(self, stall: StuckPods) -> bool:
        """Whether another check, or admission, has an error for the same cause."""
        if stall.kind == "admission":
            return True
        if self._rehearsal.completed:
            return False
        if stall.refusal:
            return self._limits[stall.refusal.limit].quota in self._short_quotas
        return stall.kind == "nodes" and self._lacks_nodes

    def revised(self, result: CheckResult) -> CheckResult:
        if isinstance(result, NodeResult) and (placements := self._placements(result)):
            result = result.fit.confirmed(placements)
        is_about_nodes = isinstance(result, NodeResult)
        findings = (self._revised(finding, is_about_nodes) for finding in result.findings)
        return replace(result, findings=[finding for finding in findings if finding])

    def _placements(self, nodes: NodeResult) -> dict[Scenario, Attempt]:
        """A run that completes is a placement, where the node check has none."""
        verdicts = nodes.check.verdicts
        run = next((run for run in self._rehearsal.runs if run.is_placement), None)
        if run is None or self._own_doubts or run.state.start.relaxed:
            return {}
        # The node check counts a hook beside all that stays, which a run need not have together.
        has_hooks = any(rollout.workload.phases for rollout in self._release.rollouts)
        keeps_proofs = has_hooks or verdicts["declared"] == "fits"
        found: dict[Scenario, Attempt] = {}
        for scenario, verdict in verdicts.items():
            if verdict == "fits" or (keeps_proofs and verdict == "does-not-fit"):
                continue
            if not run.grows_to(scenario):
                break
            found[scenario] = run.placement()
        return found

    def _revised(self, finding: Finding, is_about_nodes: bool) -> Finding | None:
        if finding.code == Fitting.ROLLOUT_STALLS.slug and finding.key:
            return self._revised_stall(finding, self._by_key[finding.key])
        gets_through = self._rehearsal.completed and finding.key not in self._refused_objects
        if self._is_proof(finding) and gets_through:
            remark = (
                "This release gets through all the same: it does not make all these pods at once."
            )
            return replace(finding, severity="warning", text=f"{finding.text} {remark}")
        stalls = [stuck.stall for stuck in self._stuck.values()]
        on_nodes = any(stall.kind == "nodes" for stall in stalls)
        quotas = {self._limits[stall.refusal.limit].quota for stall in stalls if stall.refusal}
        is_same_cause = on_nodes if is_about_nodes else finding.key in quotas
        if finding.code in _IN_ROLLOUT and is_same_cause:
            return None
        is_settled = on_nodes and self._check.outcome == "stalls"
        return None if finding.code == Fitting.NODES_UNKNOWN.slug and is_settled else finding

    def _revised_stall(self, finding: Finding, rollout: PodSetRollout) -> Finding | None:
        """The other checks ask whether a rollout could finish at the declared size."""
        cluster = self._release.cluster
        if rollout.replaces_pods:
            if rollout.key in self._stuck_keys:
                return None
            if (
                not self._rehearsal.gets_through(rollout.key)
                or rollout.key in self._refused_objects
            ):
                return finding
            remark = "This rollout gets through in the rehearsal, so only a later one is at risk."
        elif rollout.change == "unchanged":
            remark = "This release leaves its pods alone, so only a later one is at risk."
        elif cluster.existing and not (
            cluster.listing.missing(POD, rollout.key.namespace)
            and cluster.listing.missing(rollout.key[:2], rollout.key.namespace)
        ):
            remark = "This release installs it, so only a later one is at risk."
        else:
            return finding
        return replace(finding, severity="warning", text=f"{finding.text} {remark}")
