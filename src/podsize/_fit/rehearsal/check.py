"""Rehearses a release from what the quota and node checks found, and judges the outcome."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._fit.nodes.attempts import Attempt
from podsize._fit.nodes.check import NodeResult
from podsize._fit.quota.check import QuotaResult
from podsize._fit.rehearsal.rehearsing import Rehearsal
from podsize._fit.rehearsal.runs import RUNS, StuckPods, Variation
from podsize._fit.release import PodSetRollout, Release
from podsize._fit.result import ALL_NODES, CheckResult, Shortfall
from podsize._model.results.fit import RehearsalCheck, RehearsalOutcome, StuckWorkload
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted, some_of


class Stuck(NamedTuple):
    stall: StuckPods
    """This is from the first run in which the pod set gets stuck."""
    cause: str
    runs: int


def rehearse(release: Release, results: Sequence[CheckResult]) -> "Rehearsed | None":
    """Return None if there are neither nodes nor quotas to play against."""
    quota = next((result for result in results if isinstance(result, QuotaResult)), None)
    nodes = next((result for result in results if isinstance(result, NodeResult)), None)
    return Rehearsed(release, quota, nodes) if quota or nodes else None


class Rehearsed:
    """What the rehearsal of a release showed. It holds no findings."""

    def __init__(
        self, release: Release, quota: QuotaResult | None, nodes: NodeResult | None
    ) -> None:
        self.release, self._quota, self.nodes = release, quota, nodes.fit if nodes else None
        self._results = [result for result in (quota, nodes) if result]
        self._limits = quota.limits if quota else ()
        evidence = (each for result in self._results for each in result.evidence)
        self._short_rooms = {
            each.room
            for each in evidence
            if isinstance(each, Shortfall) and each.bars_declared_pods
        }
        blockers = [(each.key, each.blocker) for each in release.workloads if each.blocker]
        self.refused = {key: f"{each.cause}." for key, each in blockers if each.is_certain}
        """Each of these workloads lacks an object that it needs. The value is the cause."""
        self.refused |= quota.stuck if quota else {}
        variation = Variation(quota.refused if quota else (), jobs_end=not self._short_rooms)
        node_sets = self.nodes.node_sets() if self.nodes else ()
        self.played = Rehearsal(release, self._limits, self.nodes, node_sets, variation)
        self._own_doubts = list(dict.fromkeys(self.played.doubts()))
        self._own_doubts += (each.doubt(key) for key, each in blockers if not each.is_certain)
        self.stuck = self._find_stuck()
        if release.changes_nothing and self.stuck and self.played.completed:
            # Nothing is released, so there is nothing that may stall.
            names = some_of(rollout.title for rollout in self.stuck)
            self._own_doubts.append(f"the order decides if the missing pods of {names} get a node")
            self.stuck = {}
        self.stuck_keys = {rollout.key for rollout in self.stuck}
        self.full_rooms = {self._room(each.stall) for each in self.stuck.values()} - {None}
        """Pods get stuck for want of room in these quotas, or in `ALL_NODES`."""
        doubts = list(dict.fromkeys((*self._own_doubts, *self._shared_doubts())))
        outcome = self._outcome(doubts)
        notes = dict.fromkeys((*(doubts if outcome == "unknown" else ()), *self._what_was_played()))
        self.check = RehearsalCheck(
            {},
            outcome,
            len(self.played.runs),
            0 if self.refused else len(self.played.completed),
            tuple(self._stuck_workloads()),
            tuple(self.played.evicted()),
            self.played.fix(),
            tuple(notes),
        )

    def _what_was_played(self) -> Iterator[str]:
        """Say what was played, where a reader would not assume it."""
        rehearsal = self.played
        if rehearsal.obstacle:
            yield rehearsal.obstacle
        elif (runs := len(rehearsal.runs)) < RUNS:
            yield f"it is large, so it is played {runs} times and not {RUNS}"
        if added := rehearsal.added_nodes:
            yield f"it is played with {counted(added, 'more node')} from the pools"
        if not self.release.cluster.existing:
            yield "with no cluster given, it is played as a first install"

    def _room(self, stall: StuckPods) -> Key | None:
        if stall.refusal:
            return self._limits[stall.refusal.limit].quota
        return ALL_NODES if stall.kind == "nodes" else None

    def _find_stuck(self) -> dict[PodSetRollout, Stuck]:
        rehearsal, found = self.played, dict[PodSetRollout, Stuck]()
        for run, stalls in zip(rehearsal.runs, rehearsal.certain_stalls, strict=True):
            for stall in stalls:
                seen = found.get(stall.rollout) or Stuck(stall, rehearsal.cause(run, stall), 0)
                found[stall.rollout] = seen._replace(runs=seen.runs + 1)
        return dict(sorted(found.items(), key=lambda each: -each[1].runs))

    def _stuck_workloads(self) -> Iterator[StuckWorkload]:
        told: set[Key] = set()
        for rollout, stuck in self.stuck.items():
            if rollout.key not in told:
                told.add(rollout.key)
                yield StuckWorkload(rollout.key, stuck.cause, stuck.runs)
        for key, cause in self.refused.items():
            if key not in told:
                yield StuckWorkload(key, cause, len(self.played.runs))

    def _shared_doubts(self) -> Iterator[str]:
        release, quota, nodes = self.release, self._quota, self.nodes
        parts = [release.doubts(name) for name in sorted(release.rollouts_by_namespace)]
        parts += [nodes.doubts] if nodes else []
        yield from (reason for part in parts for reason in part.reasons)
        if any(part.unlisted for part in parts):
            yield "some objects could not be listed"
        if nodes:
            active = [rollout for rollout in nodes.planned if rollout.pod_set.counts.declared]
            yield from nodes.unmodelled(active)
        for run in self.played.runs[:1] if nodes else ():
            yield from (f"{demand.key} has {what}" for demand, what in run.state.start.relaxed)
        if quota and quota.check.verdicts["declared"] == "unknown":
            yield "the verdict on its quotas is unknown"

    def _outcome(self, doubts: Sequence[str]) -> RehearsalOutcome:
        stalls, completed = self.played.certain_stalls, self.played.completed
        if (stalls and all(stalls)) or (self._short_rooms and not completed) or self.refused:
            return "stalls"
        if any(stalls):
            return "may-stall" if completed and self.stuck else "unknown"
        return "unknown" if doubts else "completes"

    @property
    def untold_doubts(self) -> Sequence[str]:
        """These say why the outcome is unknown, where no check's verdict already does."""
        is_told = any(each.check.verdicts["declared"] == "unknown" for each in self._results)
        return self._own_doubts if self.check.outcome == "unknown" and not is_told else ()

    def is_told(self, stall: StuckPods) -> bool:
        """Whether a check, or admission, has an error for the same cause."""
        room = self._room(stall)
        is_short = room is not None and room in self._short_rooms
        return stall.kind == "admission" or (is_short and not self.played.completed)

    def settled(self, result: CheckResult) -> CheckResult:
        """Hand the node check the placements that a run found and the solver did not."""
        if isinstance(result, NodeResult) and (placements := self._placements(result)):
            return result.fit.confirmed(placements)
        return result

    def _placements(self, nodes: NodeResult) -> dict[Scenario, Attempt]:
        verdicts = nodes.check.verdicts
        run = next((run for run in self.played.runs if run.is_placement), None)
        if run is None or self._own_doubts or run.state.start.relaxed:
            return {}
        # The node check counts a hook beside all that stays, which a run need not have together.
        has_hooks = any(rollout.workload.phases for rollout in self.release.rollouts)
        keeps_proofs = has_hooks or verdicts["declared"] == "fits"
        found: dict[Scenario, Attempt] = {}
        for scenario, verdict in verdicts.items():
            if verdict == "fits" or (keeps_proofs and verdict == "does-not-fit"):
                continue
            if not run.grows_to(scenario):
                break
            found[scenario] = run.placement()
        return found
