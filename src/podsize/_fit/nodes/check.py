"""Whether the planned pods fit the nodes, scenario by scenario."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from podsize._cluster.group_kinds import NODE, POD
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.nodes import findings as node_findings
from podsize._fit.nodes.attempts import Attempt
from podsize._fit.nodes.demands import Demand, PodSetDemand, moments
from podsize._fit.nodes.figures import node_uses, pool_uses
from podsize._fit.nodes.machines import node_groups
from podsize._fit.nodes.placer import Answer, Placer
from podsize._fit.nodes.supply import FixedNodes, NodePools
from podsize._fit.release import GangMinimum, PodSetRollout, Release
from podsize._fit.result import (
    ALL_NODES,
    REPORTED,
    CheckResult,
    Evidence,
    Shortfall,
    Stall,
    Undecided,
)
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch
from podsize._fit.solver.search import Effort
from podsize._fit.solver.solving import FULL_EFFORT
from podsize._fit.unknown_reasons import UnknownReasons, joined
from podsize._model.findings.codes import Fitting, Reading
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import NodeCheck, NodeUse, PoolUse, Verdict, Verdicts, harm, worst
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._model.wording import counted, some_of

# Setting up one pod set for a placement takes about as long as this many steps of the search.
_STEPS_PER_DEMAND = 20
_STEPS_PER_PLACEMENT = 200
_MOST_TIGHT_NODES = 50
"""Above this many new nodes, do not rehearse the tightest packing: the scheduler would miss it."""


def check_nodes(release: Release) -> CheckResult | None:
    cluster = release.cluster
    if cluster.nodes or cluster.growing_pools or cluster.listing.missing(NODE):
        return NodeFit(release).result()
    return None


def _supply_for(release: Release, planned: Iterable[PodSetDemand]) -> FixedNodes | NodePools:
    cluster = release.cluster
    if not cluster.growing_pools:
        return FixedNodes(cluster.nodes or NodeIndex(()))
    demands = [demand for each in planned for demand in (each.new, *each.by_ordinal.values())]
    return NodePools(list(node_groups(cluster.growing_pools, demands)), cluster.nodes)


class NodeResult(CheckResult, frozen=True, kw_only=True):
    fit: "NodeFit"
    """The rehearsal takes its demands and nodes from here."""


class NodeFit:
    """Every placement is tried on construction, in a fixed order, as they share one effort."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self.planned = {
            rollout: PodSetDemand(rollout, release.cluster) for rollout in release.rollouts
        }
        self._supply = supply = _supply_for(release, self.planned.values())
        self.placer = Placer(release, supply)
        self.doubts = self._find_doubts()
        self._answers: dict[Scenario, Answer] = {}
        self._demands: dict[Scenario, list[Demand]] = {}
        self._follow_ups = Effort(2 * FULL_EFFORT)
        for scenario in SCENARIOS:
            self._answer(scenario)
        self._stalled = {} if self._nodes_are_hidden() else dict(self._stalls())
        self._gangs = {gang: self._gang_start(gang) for gang in release.gangs}
        self._verdicts: Verdicts = {scenario: self._verdict(scenario) for scenario in SCENARIOS}
        self._node_uses: tuple[NodeUse, ...] = ()
        self._pools: tuple[PoolUse, ...] = ()
        self._attempts = {scenario: answer.attempt for scenario, answer in self._answers.items()}
        if isinstance(supply, NodePools):
            self._attempts = self._fewest(supply)
            self._pools = pool_uses(supply, self._attempts)
        if supply.given:
            self._node_uses = node_uses(self._attempts)

    def result(self) -> NodeResult:
        faults = (finding for planned in self.planned.values() for finding in planned.findings)
        return NodeResult(
            NodeCheck(self._verdicts, self._node_uses, self._pools, self._release.cluster.currency),
            [*faults, *self._evidence()],
            self.doubts.unlisted,
            {gang: verdict for gang, (verdict, _) in self._gangs.items()},
            fit=self,
        )

    def node_sets(self) -> list[NodeIndex]:
        """List the sets of nodes to rehearse on, the smallest first, if the nodes are known."""
        if isinstance(self._supply, FixedNodes):
            return [] if self._nodes_are_hidden() else [self._supply.given]
        if self._answers["declared"].verdict == "does-not-fit":
            return [self._answers["declared"].attempt.capacity.index]
        largest = self._supply.useful(self._demands["rollout"])
        needed = [self._supply.sizes(self._attempts[s]) for s in ("declared", "rollout")]
        # The scheduler spreads pods over all groups, whichever the packing preferred.
        most = max(needed[-1], default=0)
        spare = [min(useful, most + most // 4 + 1) for useful in largest]
        tight = needed if sum(needed[-1]) <= _MOST_TIGHT_NODES else ()
        return list(dict.fromkeys(map(self._supply.within_bounds, (*tight, spare, largest))))

    def confirmed(self, placements: Mapping[Scenario, Attempt]) -> NodeResult:
        """Take over the placements that a rehearsal found, and return the new result."""
        self._answers |= {s: Answer("fits", attempt) for s, attempt in placements.items()}
        if "declared" in placements:
            self._gangs = {gang: self._gang_start(gang) for gang in self._release.gangs}
        self._verdicts = {scenario: self._verdict(scenario) for scenario in SCENARIOS}
        self._attempts |= placements
        if self._node_uses:
            self._node_uses = node_uses(self._attempts)
        if self._node_uses and isinstance(self._supply, NodePools):
            self._pools = pool_uses(self._supply, self._attempts)
        return self.result()

    def _find_doubts(self) -> UnknownReasons:
        release, listing = self._release, self._release.cluster.listing
        parts = [release.doubts(namespace) for namespace in sorted(release.rollouts_by_namespace)]
        parts.append(UnknownReasons((*self.placer.doubts, *self._may_be_held())))
        if self._supply.given:
            unlisted = listing.unlisted(POD) | listing.unlisted(NODE)
            parts += release.running_doubts(), UnknownReasons(unlisted=unlisted)
        return joined(parts)

    def _may_be_held(self) -> Iterator[str]:
        for each in self._release.workloads:
            if each.blocker and each.blocker.is_by_scheduler and not each.blocker.is_certain:
                yield each.blocker.doubt(each.key)

    def _answer(self, scenario: Scenario) -> None:
        column = SCENARIOS.index(scenario)
        counts = [rollout.pod_set.counts for rollout in self.planned]
        if column and all(each[column] == each[column - 1] for each in counts):
            earlier = SCENARIOS[column - 1]
            self._answers[scenario] = self._answers[earlier]
            self._demands[scenario] = self._demands[earlier]
            return
        tried = [
            (self.placer.place(demands, Effort(FULL_EFFORT)), demands)
            for demands in moments(list(self.planned.values()), scenario)
        ]
        if column and self._answers[SCENARIOS[column - 1]].verdict == "does-not-fit":
            # Fewer pods had no placement, so these have none.
            tried.append((self._answers[SCENARIOS[column - 1]], tried[0][1]))
        worst_of = max(tried, key=lambda each: harm(each[0].verdict))
        self._answers[scenario], self._demands[scenario] = worst_of

    def _fewest(self, pools: NodePools) -> dict[Scenario, Attempt]:
        found: dict[int, Attempt] = {}
        for scenario, demands in self._demands.items():
            if id(demands) not in found:
                known = self._answers[scenario].attempt
                found[id(demands)] = pools.fewest(demands, self.placer.capacity_of(), known)
        return {scenario: found[id(demands)] for scenario, demands in self._demands.items()}

    def unmodelled(self, rollouts: Sequence[PodSetRollout]) -> Iterator[str]:
        for rollout in rollouts:
            for what in self.planned[rollout].unmodelled():
                yield f"{rollout.title} has {what}, which is not modelled"

    def _active(self, scenario: Scenario) -> list[PodSetRollout]:
        return [rollout for rollout in self.planned if rollout.pod_set.counts.of(scenario)]

    def _verdict(self, scenario: Scenario) -> Verdict:
        if scenario == "rollout" and self._stalled:
            return "does-not-fit"
        verdict = self._judged(self._answers[scenario].verdict, self._active(scenario))
        grows = any(rollout.is_unbounded(scenario) for rollout in self._release.rollouts)
        return worst([verdict, "unknown"]) if grows else verdict

    def _judged(self, verdict: Verdict, rollouts: Sequence[PodSetRollout]) -> Verdict:
        if any(self.planned[rollout].refused for rollout in rollouts):
            return "does-not-fit"
        blockers = (rollout.workload.blocker for rollout in rollouts)
        if any(each and each.is_by_scheduler and each.is_certain for each in blockers):
            return "does-not-fit"
        if verdict == "does-not-fit" and self._nodes_are_hidden():
            return "unknown"
        doubted = self.doubts or any(self.unmodelled(rollouts))
        return worst([verdict, "unknown" if doubted else "fits"])

    def _nodes_are_hidden(self) -> bool:
        return isinstance(self._supply, FixedNodes) and self._release.cluster.listing.missing(NODE)

    def _follow_up(self, demands: Sequence[Demand]) -> Answer | None:
        """The questions about single gangs and rollouts share one effort."""
        if not self._follow_ups.spend(len(demands) * _STEPS_PER_DEMAND + _STEPS_PER_PLACEMENT):
            return None
        with self._follow_ups.lend(min(self._follow_ups.steps, FULL_EFFORT) // 4) as share:
            answer = self.placer.place(demands, share)
        self._follow_ups.spend(len(answer.attempt.capacity.index.nodes))
        return answer

    def _gang_start(self, gang: GangMinimum) -> tuple[Verdict, Shortfall | None]:
        rollouts = [rollout for rollout, _ in gang.members]
        if not rollouts:
            return "fits", None
        if self._answers["declared"].verdict == "fits":
            return self._judged("fits", rollouts), None
        daemons = [d for d in self._demands["declared"] if d.daemon and d.rollout not in rollouts]
        own = [d for rollout, pods in gang.members for d in self.planned[rollout].steady(pods)]
        answer, lack = self._follow_up([*daemons, *own]), None
        if answer is None or any(d in daemons for d in answer.attempt.hopeless_demands):
            return self._judged("unknown", rollouts), None
        if answer.verdict == "does-not-fit":
            lack = Shortfall(ALL_NODES, "declared", partial(node_findings.of_gang, gang, answer))
        return self._judged(answer.verdict, rollouts), lack

    def _evidence(self) -> Iterator[Evidence]:
        """Blame each workload once, for the worst that happens to it."""
        if self._nodes_are_hidden():
            return
        # None stands for all workloads together.
        blamed: dict[Key | None, Evidence] = {}
        blamed.update(self._stalled.items())
        blamed.update((gang.key, lack) for gang, (_, lack) in self._gangs.items() if lack)
        for scenario in REPORTED:
            if self._answers[scenario].verdict == "does-not-fit" and None not in blamed:
                found = self._shortfalls(scenario, blamed)
                blamed = {key: Shortfall(ALL_NODES, scenario, each) for key, each in found} | blamed
        yield from blamed.values()
        yield from self._unknowns()
        yield from self._assumed_daemons()
        yield from self._added_nodes()

    def _shortfalls(
        self, scenario: Scenario, blamed: Collection[Key | None]
    ) -> Iterator[tuple[Key | None, Callable[[], Finding]]]:
        if blamed and scenario == "rollout":
            return
        answer, pools = self._answers[scenario], self._pool_advice(scenario)
        attempt, is_told = answer.attempt, bool(blamed) and not self._stalled
        for batch in () if answer.limit else attempt.hopeless:
            if rollout := attempt.demands[batch].rollout:
                is_told = True
                if rollout.key not in blamed:
                    daemons = self.placer.daemon_needs(self._demands[scenario])
                    advice = self.placer.growth.refusals(attempt.demands[batch], daemons) or pools
                    about = rollout, scenario, attempt, batch, advice
                    yield rollout.key, partial(node_findings.of_pod_set, *about)
        if not is_told:
            stuck = (attempt.demands[batch].rollout for batch in attempt.placement.unplaced())
            first = next(filter(None, stuck), self._release.rollouts[0])
            yield None, partial(node_findings.of_all, first, scenario, answer, pools)

    def _pool_advice(self, scenario: Scenario) -> str:
        return "".join(
            f" Pool {pool.name} needs {counted(needed, 'node')} and has at most {pool.most:,}."
            for pool in self._pools
            if pool.most is not None
            and pool.needed.of(scenario)
            and (needed := pool.given + pool.needed.of(scenario)) > pool.most
        )

    def _stalls(self) -> Iterator[tuple[Key, Stall]]:
        declared = self._answers["declared"].attempt
        if declared.verdict != "fits":
            return
        batches = {d.rollout: batch for batch, d in declared.demands.items() if not d.is_old}
        placement = declared.placement
        settled = self._answers["rollout"].attempt.verdict == "fits"
        for rollout, planned in self.planned.items():
            if rollout.may_remove != 0 or planned.refused or (settled and not rollout.old):
                continue
            if rollout in batches and _has_spare_place(placement, batches[rollout], planned):
                continue
            if stall := self._stall(planned):
                yield rollout.key, stall

    def _stall(self, planned: PodSetDemand) -> Stall | None:
        rollout, pods = planned.rollout, planned.rollout.pod_set.counts.declared
        for at_start in (True, False) if rollout.old else (True,):
            if self._follow_ups.steps < 0:
                break
            # A hook ends, so it can only delay a rollout.
            others = [
                demand
                for demand in self._demands["declared"]
                if demand.rollout is not rollout
                and not (demand.rollout and demand.rollout.workload.phases)
            ]
            own = planned.rolling(pods, rollout.old_pods(pods, bound=True), 1, at_start=at_start)
            answer = self._follow_up([*others, *own])
            if answer and answer.verdict == "does-not-fit":
                return Stall(ALL_NODES, rollout, partial(node_findings.no_next_pod, answer.attempt))
        return None

    def _unknowns(self) -> Iterator[Undecided]:
        unknown = [scenario for scenario in REPORTED if self._verdicts[scenario] == "unknown"]
        reasons = [reason for s in unknown for reason in self._answers[s].reasons]
        if unknown:
            reasons += (*self.unmodelled(self._active(unknown[-1])), *self.doubts.reasons)
        if reasons:
            yield Undecided(ALL_NODES, partial(node_findings.unknown, unknown[0], reasons))

    def _added_nodes(self) -> Iterator[Finding]:
        added = [
            f"{counted(pool.needed.declared, 'node')} to {pool.name}"
            + (f" ({pool.machine})" if pool.machine else "")
            for pool in self._pools
            if pool.needed.declared and (self._node_uses or pool.machine)
        ]
        if added and self._answers["declared"].verdict == "fits":
            code, text = Fitting.NODES_ADDED, f"the declared pods add {some_of(added)}."
            yield Finding(code.slug, code.severity, text, key=ALL_NODES, stands_alone=True)

    def _assumed_daemons(self) -> Iterator[Finding]:
        cluster = self._release.cluster
        if not cluster.nodes and any(pool.least != pool.most for pool in cluster.pools):
            for rollout, planned in self.planned.items():
                if planned.new.daemon:
                    pods = counted(rollout.pod_set.counts.declared, "pod")
                    text = f"it counts {pods}, for its pools' max, else their min, else one node."
                    yield rollout.finding(Reading.COUNT_ASSUMED, text, None)


def _has_spare_place(placement: Placement, batch: PodBatch, planned: PodSetDemand) -> bool:
    """Whether one more pod plainly fits, wherever the old pods stand in for new ones.

    This spares most rollouts a placement of their own, which must place all other pods too.
    """
    old, need, placed = planned.rollout.old, dict(batch.need), placement.placed[batch]
    excess = {r: n - need.get(r, 0) for r, n in old.requests.items()} if old else {}
    excess = {resource: amount for resource, amount in excess.items() if amount > 0}
    if batch.each or not (planned.keeps_constraints and excess.keys() <= placement.free.keys()):
        return False
    # Old pods that are larger, or bound by rules, can only stand in where they are now.
    if old and (excess or batch.spreads or batch.avoids) and placed != batch.now:
        return False
    for resource, amount in excess.items():
        if any(placement.free[resource][node] < amount * pods for node, pods in placed.items()):
            return False
    likely = placement.likely(batch, batch.nodes[::-1])
    others = (node for node in likely if not (excess and node in placed))
    return any(placement.room(batch, n) and placement.keeps_even(batch.spreads, n) for n in others)
