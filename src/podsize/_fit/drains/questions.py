"""Asking every run the same question, and putting the answer into words."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from podsize._cluster.budgets import refusal
from podsize._cluster.group_kinds import BUDGET
from podsize._cluster.scheduling.nodes import HOSTNAME, NodeIndex
from podsize._fit.drains.evictions import Evictions
from podsize._fit.drains.runs import DrainRun, Removal, Stranded
from podsize._fit.nodes.check import NodeFit
from podsize._fit.quota.usage import QuotaLimit
from podsize._fit.rehearsal.runs import RehearsalRun, Variation, effort_for
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.release import Release
from podsize._fit.solver.search import Effort
from podsize._model.results.drains import Disruption, Hindrance
from podsize._model.results.fit import RehearsalOutcome
from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.wording import counted, some_of

MOST_RUNS = 24
_PODS_IN_ALL_RUNS, _MOST_PODS_FOR_TWO_RUNS = 3600, 5000
# In a larger cluster, the scheduler stops looking sooner once it has found feasible nodes.
_FEW_NODES, _SMALL_SAMPLE = 60, 8
# Explaining a pending pod looks at every node, so one question explains this many nodes in all.
_EXPLAINED_NODES = 2000
_NO_LIMIT = 2**62
_CAUSES = {
    "bare": "it has no controller, so nothing replaces it.",
    "tolerates": "its pod tolerates an unreachable node for ever, so it is not replaced.",
    "order": "its pod is not made again while an earlier one is not ready.",
    "pending": "its replacement stays Pending.",
}


class Questions:
    def __init__(
        self,
        release: Release,
        limits: Sequence[QuotaLimit],
        fit: NodeFit,
        index: NodeIndex,
        most_runs: int = MOST_RUNS,
    ) -> None:
        """Play the release, if there is one. This raises `OutOfStepsError` if it is too large."""
        self.index, self._cluster = index, release.cluster
        start = StartingState(release, limits, (fit, index), moves_all=True)
        self.evictions = Evictions(release, start, fit)
        self._effort = Effort(_NO_LIMIT)
        self.runs: list[DrainRun] = []
        self.is_deployed = True
        """Whether every pod of the release came up in every run."""
        pods = sum(pods.running.count for pods in start.others if pods.running)
        pods += sum(each.target for each in start.pod_sets)
        least = 2 if pods <= _MOST_PODS_FOR_TWO_RUNS else 1
        for number in range(min(max(_PODS_IN_ALL_RUNS // (pods + 1), least), most_runs)):
            run = RehearsalRun(start, Variation(), number, effort_for(start))
            self.is_deployed &= run.is_restored and not run.stalls
            run.state.effort = self._effort
            if len(index.nodes) > _FEW_NODES:
                run.scheduler.sample = _SMALL_SAMPLE
            self.runs.append(DrainRun(run, self.evictions, number))

    @property
    def steps(self) -> int:
        """How much work the questions have taken so far."""
        return _NO_LIMIT - self._effort.steps

    def requested(self) -> list[Amounts]:
        """Return what the pods of each node request, in the first run."""
        state = self.runs[0].state
        return [
            weighted_sum((p.demand.need, state.nodes_of(p)[node]) for p in state.on_node[node])
            for node in range(len(self.index.nodes))
        ]

    def marks(self) -> list[int]:
        return [run.mark() for run in self.runs]

    def undo(self, marks: Sequence[int]) -> None:
        for run, mark in zip(self.runs, marks, strict=True):
            run.undo(mark)

    @contextmanager
    def undone(self) -> Iterator[None]:
        marks = self.marks()
        yield
        self.undo(marks)

    def take_away(self, nodes: Collection[int], removal: Removal) -> bool:
        """Take the nodes from every run if all pods come back in each. Otherwise change nothing."""
        marks = self.marks()
        if any(run.take_away(nodes, removal) for run in self.runs):
            self.undo(marks)
            return False
        return True

    def survives(self, nodes: Collection[int]) -> bool:
        with self.undone():
            return self.take_away(nodes, "loss")

    def doubts(self, nodes: Collection[int], removal: Removal) -> list[str]:
        """Say why the pods that are now on these nodes may fare otherwise than is played."""
        there = dict.fromkeys(pods for run in self.runs for pods, _ in run.movable_on(nodes))
        terms = [self.evictions.terms[pods] for pods in there]
        found = [doubt for each in terms for doubt in each.doubts]
        if removal == "drain":
            listing = self._cluster.listing
            if listing.is_snapshot and not listing.asked_for(BUDGET):
                return ["the snapshot is too old to hold PodDisruptionBudgets", *found]
            if listing.missing(BUDGET) and not self._cluster.budgets.all:
                return ["listing poddisruptionbudgets is forbidden", *found]
            found += (doubt for each in terms for doubt in each.budget_doubts)
        return list(dict.fromkeys(found))

    def ask(self, nodes: Collection[int], removal: Removal, doubts: Sequence[str]) -> Disruption:
        """Play one removal in every run, and undo it. `doubts` are those of the whole cluster."""
        doubts = [*doubts, *self.doubts(nodes, removal)]
        told: dict[object, Hindrance] = {}
        stalled = 0
        for run in self.runs:
            mark = run.mark()
            stranded = run.take_away(nodes, removal)
            ways_past = [self._way_past(run, each, removal) for each in stranded]
            doubts += filter(None, ways_past)
            stalled += not all(ways_past)
            for each in stranded:
                if (each.pods.demand.key, each.reason) not in told:
                    explains = len(told) * len(self.index.nodes) < _EXPLAINED_NODES
                    hindrance = self._hindrance(run, each, removal, explains=explains)
                    told[each.pods.demand.key, each.reason] = hindrance
            run.undo(mark)
        outcome: RehearsalOutcome = "unknown" if doubts else "completes"
        if stalled:
            outcome = "stalls" if stalled == len(self.runs) else "may-stall"
        hindrances = sorted({each.key: each for each in told.values()}.values())
        shown = tuple(dict.fromkeys(doubts)) if outcome == "unknown" else ()
        return Disruption(outcome, hindrances, shown)

    def _way_past(self, run: DrainRun, stranded: Stranded, removal: Removal) -> str:
        """Say how the real pod may get past what stops it here."""
        pods, state = stranded.pods, run.state
        terms = self.evictions.terms.get(pods)
        if stranded.reason == "budget":
            # A budget that waits for a pending replacement is freed by whatever places that one.
            peers = (
                (p for b in terms.budgets for p in self.evictions.healthy[b.key]) if terms else ()
            )
            waiting = next((each for each in peers if state.waiting[each]), None)
            return self._way_past(run, Stranded(waiting, "pending"), removal) if waiting else ""
        if stranded.reason != "pending":
            return ""
        if terms and terms.doubts:
            return terms.doubts[0]
        for pool in self._cluster.growing_pools:
            is_open = pool.admits(pods.demand.constraints, pods.namespace)
            if is_open and pool.most_pods(pods.demand.need) != 0:
                # A new node is in a zone that is up, and a spread over zones may bar all of those.
                lost = state.placement.closed if removal == "loss" else ()
                nodes = [node for node in pods.batch.nodes if node not in lost]
                spreads = [spread for spread in pods.obeys if spread.key != HOSTNAME]
                is_held = spreads or pods.demand.constraints.volume_terms
                if not is_held or state.placement.keeping_even(spreads, nodes):
                    return f"{pods.demand.key} needs a new node, which {pool.title} may add"
        return ""

    def _hindrance(
        self, run: DrainRun, stranded: Stranded, removal: Removal, *, explains: bool
    ) -> Hindrance:
        key = stranded.pods.demand.key
        if stranded.pending and explains:
            words = run.scheduler.explain(
                stranded.pending, "taint" if removal == "loss" else "cordon"
            )
            return Hindrance(key, f"its replacement stays Pending: {words}")
        if stranded.reason != "budget":
            return Hindrance(key, _CAUSES[stranded.reason])
        terms = self.evictions.terms[stranded.pods]
        budget, *others = terms.budgets
        healthy = counted(run.selected(budget).healthy, "healthy pod")
        cause = {
            "several-budgets": f"{key} is also under {some_of(b.key.name for b in others)}, "
            "and a pod with two budgets cannot be evicted.",
            "no-scale": f"{budget.bound} needs a number of replicas, "
            "and a controller of its pods has none.",
            "expects-no-pods": f"with {budget.bound} it expects no pods, and allows no eviction.",
            "too-few-healthy": f"{budget.bound} allows no eviction, with {healthy}.",
        }[refusal(terms.budgets, run.selected, terms.health) or "too-few-healthy"]
        return Hindrance(budget.key, cause)
