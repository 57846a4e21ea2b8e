"""Whether the planned pods fit the nodes, scenario by scenario."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.coverage import NODE, POD
from podsize._fit.nodes import findings as node_findings
from podsize._fit.nodes.demands import Demand, PodSetDemand, moments
from podsize._fit.nodes.figures import node_uses, pool_uses
from podsize._fit.nodes.fleets import Cluster, Pools
from podsize._fit.nodes.placer import Answer, Placer
from podsize._fit.scene import Doubts, PodSetRollout, Scene
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch
from podsize._fit.solver.search import Effort
from podsize._fit.solver.solving import FULL_EFFORT, Solution
from podsize._fit.wording import REPORTED, WHEN, counted, some_of
from podsize._model.findings.codes import Fitting, Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.results.fit import NodeUse, PoolUse, Verdict, Verdicts, worst
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import SCENARIOS, Scenario

_CODES = {
    "declared": Fitting.NODES_EXCEEDED,
    "max": Fitting.NODES_EXCEEDED_AT_MAX,
    "rollout": Fitting.NODES_EXCEEDED_IN_ROLLOUT,
}
_ALL_NODES = Key("", "Nodes", "", "")
_RANK = {"fits": 0, "unknown": 1, "does-not-fit": 2}
# Setting up one pod set for a placement takes about as long as this many steps of the search.
_STEPS_PER_DEMAND = 20
_STEPS_PER_PLACEMENT = 200


class NodeCheck:
    def __init__(self, scene: Scene, fleet: Cluster | Pools) -> None:
        self._scene, self._fleet, self._placer = scene, fleet, Placer(scene, fleet)
        self._wanted = {claim: PodSetDemand(claim, scene.findings) for claim in scene.claims}
        self._doubts = self._find_doubts()
        self._answers: dict[Scenario, Answer] = {}
        self._demands: dict[Scenario, list[Demand]] = {}
        self._follow_ups = Effort(2 * FULL_EFFORT)
        self._cannot_start: dict[Key, Finding] = {}
        for scenario in SCENARIOS:
            self._answer(scenario)
        self._stalled = {} if self._nodes_are_hidden() else dict(self._stalls())
        self.verdicts: Verdicts = {scenario: self._verdict(scenario) for scenario in SCENARIOS}
        self.node_uses: tuple[NodeUse, ...] = ()
        self.pools: tuple[PoolUse, ...] = ()
        if isinstance(fleet, Pools):
            self.pools = pool_uses(fleet, self._fewest(fleet))
        else:
            self.node_uses = node_uses({s: a.outcome for s, a in self._answers.items()})

    def _find_doubts(self) -> Doubts:
        scene, gaps = self._scene, self._scene.world.gaps
        parts = [scene.doubts(namespace) for namespace in sorted(scene.claims_by_namespace)]
        reasons = [*(reason for part in parts for reason in part.reasons), *self._placer.doubts]
        hindered = []
        if isinstance(self._fleet, Cluster):
            reasons += scene.unsized()
            hindered = [gaps.hinders(POD), gaps.hinders(NODE)]
        return Doubts(reasons, any(hindered) or any(part.reported for part in parts))

    def _answer(self, scenario: Scenario) -> None:
        column = SCENARIOS.index(scenario)
        counts = [claim.pod_set.counts for claim in self._wanted]
        if column and all(each[column] == each[column - 1] for each in counts):
            earlier = SCENARIOS[column - 1]
            self._answers[scenario] = self._answers[earlier]
            self._demands[scenario] = self._demands[earlier]
            return
        tried = [
            (self._placer.place(demands, Effort(FULL_EFFORT)), demands)
            for demands in moments(list(self._wanted.values()), scenario)
        ]
        if column and self._answers[SCENARIOS[column - 1]].verdict == "does-not-fit":
            # Fewer pods had no placement, so these have none.
            tried.append((self._answers[SCENARIOS[column - 1]], tried[0][1]))
        worst_of = max(tried, key=lambda each: _RANK[each[0].verdict])
        self._answers[scenario], self._demands[scenario] = worst_of

    def _fewest(self, pools: Pools) -> dict[Scenario, Solution]:
        found: dict[int, Solution] = {}
        for scenario, demands in self._demands.items():
            if id(demands) not in found:
                known = self._answers[scenario].outcome
                found[id(demands)] = pools.fewest(demands, self._placer.settle(), known)
        return {scenario: found[id(demands)] for scenario, demands in self._demands.items()}

    def _unmodelled(self, claims: Sequence[PodSetRollout]) -> Iterator[str]:
        for claim in claims:
            for what in self._wanted[claim].unmodelled():
                yield f"{claim.title} has {what}, which is not modelled"
            for name in self._bound_volumes(claim):
                yield f"{claim.title} uses PersistentVolumeClaim {name}, which may tie it to a zone"

    def _bound_volumes(self, claim: PodSetRollout) -> Iterator[str]:
        """An existing volume may be tied to a zone. A new one follows its pod."""
        volumes = claim.pod_set.admission.pod.spec.get("volumes")
        if claim.nodes or isinstance(self._fleet, Pools) or not isinstance(volumes, list):
            return
        for volume in volumes:
            name = dig(volume, ("persistentVolumeClaim", "claimName"))
            key = Key("", "PersistentVolumeClaim", claim.key.namespace, str(name))
            if name and key not in self._scene.given_keys:
                yield str(name)

    def _active(self, scenario: Scenario) -> list[PodSetRollout]:
        return [claim for claim in self._wanted if claim.pod_set.counts.of(scenario)]

    def _verdict(self, scenario: Scenario) -> Verdict:
        if scenario == "rollout" and self._stalled:
            return "does-not-fit"
        return self._judged(self._answers[scenario].verdict, self._active(scenario))

    def _judged(self, verdict: Verdict, claims: Sequence[PodSetRollout]) -> Verdict:
        if any(self._wanted[claim].refused for claim in claims):
            return "does-not-fit"
        if verdict == "does-not-fit" and self._nodes_are_hidden():
            return "unknown"
        doubted = self._doubts or any(self._unmodelled(claims))
        return worst([verdict, "unknown" if doubted else "fits"])

    def _nodes_are_hidden(self) -> bool:
        return isinstance(self._fleet, Cluster) and self._scene.world.gaps.missing(NODE)

    def _follow_up(self, demands: Sequence[Demand]) -> Answer | None:
        """The questions about single gangs and rollouts share one effort."""
        if not self._follow_ups.spend(len(demands) * _STEPS_PER_DEMAND + _STEPS_PER_PLACEMENT):
            return None
        with self._follow_ups.lend(min(self._follow_ups.steps, FULL_EFFORT) // 4) as share:
            answer = self._placer.place(demands, share)
        self._follow_ups.spend(len(answer.outcome.placement.problem.node_capacity.index.nodes))
        return answer

    def gang_verdict(
        self, members: Sequence[tuple[PodSetRollout, int]], min_member: int
    ) -> Verdict:
        claims = [claim for claim, _ in members]
        if self._answers["declared"].verdict == "fits":
            return self._judged("fits", claims)
        demands = [d for d in self._demands["declared"] if d.daemon and d.claim not in claims]
        own = [d for claim, pods in members for d in self._wanted[claim].steady(pods)]
        answer = self._follow_up([*demands, *own])
        if answer is None or any(batch.demand in demands for batch in answer.outcome.hopeless):
            return self._judged("unknown", claims)
        if answer.verdict == "does-not-fit" and not self._nodes_are_hidden():
            key, why = claims[0].key, node_findings.why(answer.outcome)
            text = f"its gang's minimum of {counted(min_member, 'pod')} cannot start: {why}"
            self._cannot_start[key] = claims[0].locate(Fitting.GANG_CANNOT_START, key, text)
        return self._judged(answer.verdict, claims)

    def findings(self) -> Iterator[Finding]:
        """Call it after `gang_verdict`. Each workload is blamed once, for the worst."""
        if self._nodes_are_hidden():
            return
        # None stands for all workloads together.
        blamed: dict[Key | None, Finding] = {}
        blamed.update([*self._stalled.items(), *self._cannot_start.items()])
        for scenario in REPORTED:
            answer = self._answers[scenario]
            if answer.verdict == "does-not-fit" and None not in blamed:
                told = bool(blamed) and (scenario == "rollout" or not self._stalled)
                blamed = dict(self._shortages(scenario, answer.outcome, blamed, told)) | blamed
        yield from blamed.values()
        yield from self._unknowns()
        yield from self._assumed_daemons()

    def _shortages(
        self,
        scenario: Scenario,
        outcome: Solution,
        blamed: Mapping[Key | None, Finding],
        told: bool,
    ) -> Iterator[tuple[Key | None, Finding]]:
        code, when, pools = _CODES[scenario], WHEN[scenario], self._pool_advice(scenario)
        if told and scenario == "rollout":
            return
        for batch in outcome.hopeless:
            if (claim := batch.demand.claim) and claim.key not in blamed:
                text = f"{when}, {node_findings.why_alone(outcome, batch)}{pools}"
                yield claim.key, replace(claim.finding(code, text), scenario=scenario)
        stuck = [batch.demand for batch in outcome.placement.unplaced()]
        if not (told or any(batch.demand.claim for batch in outcome.hopeless)):
            claim = next((demand.claim for demand in stuck if demand.claim), self._scene.claims[0])
            message = f"the pods do not all fit the nodes {when}: {node_findings.why(outcome)}"
            finding = claim.locate(code, _ALL_NODES, message + pools)
            yield None, replace(finding, scenario=scenario, stands_alone=True)

    def _pool_advice(self, scenario: Scenario) -> str:
        return "".join(
            f" Pool {pool.name} needs {counted(needed, 'node')} and has at most {pool.most:,}."
            for pool in self.pools
            if pool.most is not None and (needed := pool.needed.of(scenario)) > pool.most
        )

    def _stalls(self) -> Iterator[tuple[Key, Finding]]:
        declared = self._answers["declared"].outcome
        if declared.verdict != "fits":
            return
        batches = {batch.demand.claim: batch for batch in declared.placement.problem.batches}
        settled = self._answers["rollout"].outcome.verdict == "fits"
        for claim, wanted in self._wanted.items():
            if claim.may_remove != 0 or wanted.refused or (settled and not claim.old):
                continue
            if _has_spare_place(declared.placement, batches[claim], claim):
                continue
            if finding := self._stall(wanted):
                yield claim.key, finding

    def _stall(self, wanted: PodSetDemand) -> Finding | None:
        claim, pods = wanted.claim, wanted.claim.pod_set.counts.declared
        for at_start in (True, False) if claim.old else (True,):
            if self._follow_ups.steps < 0:
                break
            others = [demand for demand in self._demands["declared"] if demand.claim is not claim]
            own = wanted.rolling(pods, claim.old_pods(pods, bound=True), 1, at_start=at_start)
            answer = self._follow_up([*others, *own])
            if answer and answer.verdict == "does-not-fit":
                return claim.finding(
                    Fitting.ROLLOUT_STALLS,
                    "a rollout can never finish: the nodes have no room for the next new pod "
                    f"beside the old ones that must stay. {node_findings.lack(answer.outcome)} "
                    "Raise maxUnavailable, or add a node.",
                )
        return None

    def _unknowns(self) -> Iterator[Finding]:
        unknown = [scenario for scenario in REPORTED if self.verdicts[scenario] == "unknown"]
        reasons = [reason for s in unknown for reason in self._answers[s].reasons]
        if unknown:
            reasons += (*self._unmodelled(self._active(unknown[-1])), *self._doubts.reasons)
        if reasons:
            code, listed = Fitting.NODES_UNKNOWN, some_of(reasons, "; ")
            message = f"whether the pods fit the nodes {WHEN[unknown[0]]} is unknown: {listed}."
            yield Finding(code.slug, code.severity, message, key=_ALL_NODES, stands_alone=True)

    def _assumed_daemons(self) -> Iterator[Finding]:
        if any(pool.least != pool.most for pool in self.pools):
            for claim in (claim for claim, wanted in self._wanted.items() if wanted.new.daemon):
                pods = counted(claim.pod_set.counts.declared, "pod")
                text = f"it counts {pods}, for its pools' max, else their min, else one node."
                yield claim.finding(Reading.COUNT_ASSUMED, text)


def _has_spare_place(placement: Placement, batch: PodBatch, claim: PodSetRollout) -> bool:
    """Whether one more pod plainly fits, wherever the old pods stand in for new ones."""
    old = claim.old.requests if claim.old else {}
    constrained = batch.each or batch.spreads or batch.avoids
    shrinks = any(amount > batch.demand.need.get(resource, 0) for resource, amount in old.items())
    rooms = (placement.room(batch, node) for node in reversed(batch.nodes))
    return not (constrained or shrinks) and any(rooms)
