"""Playing a release, and how far what happened can be trusted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from podsize._cluster.group_kinds import POD
from podsize._cluster.scheduling.constraints import other_scheduler
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.nodes.check import NodeFit
from podsize._fit.quota.usage import QuotaLimit
from podsize._fit.rehearsal.fixes import Fixes
from podsize._fit.rehearsal.pods import group_count
from podsize._fit.rehearsal.runs import RehearsalRun, StuckPods, Variation, runs_of
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.rehearsal.state import OutOfStepsError
from podsize._fit.release import Release
from podsize._model.findings.codes import Refusal
from podsize._model.results.fit import Evicted
from podsize._model.values.amounts import format_amount
from podsize._model.values.keys import Key

_MOST_PODS = 150_000
_MOST_GROUPS = 1000
_FEW_NODES = 100
_NOT_RESTORED = "the running pods were not given, and no place was found for them all"


class Rehearsal:
    def __init__(
        self,
        release: Release,
        limits: Sequence[QuotaLimit],
        nodes: NodeFit | None,
        node_sets: Sequence[NodeIndex],
        variation: Variation,
    ) -> None:
        """Play on each of `node_sets` until one has room. With none, every pod finds a node."""
        self._release, self._limits, self._nodes = release, limits, nodes
        self._variation = variation
        self.runs: list[RehearsalRun] = []
        self.obstacle = ""
        """Why there are no runs."""
        indexes: Sequence[NodeIndex | None] = node_sets or [None]
        try:
            for index in dict.fromkeys(indexes):
                self.obstacle = self._too_large(index)
                if self.obstacle or self._play(index, is_last=index is indexes[-1]):
                    break
        except OutOfStepsError:
            self.obstacle = "the release is too large to play in the steps that a run may take"
        if self.obstacle:
            self.runs = []

    def _too_large(self, index: NodeIndex | None) -> str:
        rollouts = self._release.rollouts
        pods = sum(rollout.pod_set.counts.declared for rollout in rollouts)
        if index and len(index.nodes) > _FEW_NODES and pods > _MOST_PODS:
            return f"the release has more than {_MOST_PODS:,} pods"
        if sum(map(group_count, rollouts)) > _MOST_GROUPS:
            return f"more than {_MOST_GROUPS:,} groups of pods have an exclusive topology"
        return ""

    def _start_on(self, index: NodeIndex | None) -> StartingState:
        nodes = (self._nodes, index) if self._nodes and index else None
        return StartingState(self._release, self._limits, nodes)

    def _play(self, index: NodeIndex | None, *, is_last: bool) -> bool:
        """Play all runs. Return False to ask for the next set of nodes, which may help."""
        self.runs = []
        for run in runs_of(self._start_on(index), self._variation):
            if not is_last and (not run.is_restored or any(s.kind == "nodes" for s in run.stalls)):
                return False
            self.runs.append(run)
        return True

    @property
    def completed(self) -> list[RehearsalRun]:
        return [run for run in self.runs if not run.stalls]

    def gets_through(self, key: Key) -> bool:
        """Whether a workload comes up in some run, whatever becomes of the others."""
        return any(key not in stuck for stuck in self._stuck_keys)

    @cached_property
    def _stuck_keys(self) -> list[set[Key]]:
        return [{stall.rollout.key for stall in run.stalls} for run in self.runs]

    @property
    def added_nodes(self) -> int:
        """How many nodes the pools add to those that were given."""
        given = self._release.cluster.nodes
        if not (given and self.runs):
            return 0
        return len(self.runs[0].state.start.index.nodes) - len(given.nodes)

    @cached_property
    def certain_stalls(self) -> list[list[StuckPods]]:
        """For each run, the stuck pods that the real release has no way to get past."""
        return [[s for s in run.stalls if not self._way_past(run, s)] for run in self.runs]

    def doubts(self) -> Iterator[str]:
        """Yield why the runs may mislead. The checks' own reasons apply as well."""
        yield from filter(None, [self.obstacle])
        for run in self.runs:
            yield from filter(None, (self._way_past(run, stall) for stall in run.stalls))
            if not run.is_restored:
                yield _NOT_RESTORED

    def _way_past(self, run: RehearsalRun, stall: StuckPods) -> str:
        """Say how the real release may get past a stall. The text is empty if it cannot."""
        rollout, start, cluster = stall.rollout, run.state.start, self._release.cluster
        if stall.refusal and not start.limits[stall.refusal.limit].is_exact:
            return f"{start.limits[stall.refusal.limit].quota} may count pods that are replaced"
        if stall.kind != "nodes":
            return ""
        admission = rollout.pod_set.admission
        if not run.is_restored:
            return _NOT_RESTORED
        growth = self._nodes.placer.growth if self._nodes else None
        demand = stall.pending.pods.demand
        if growth and (reason := growth.other_node(demand) or growth.other_devices(demand)):
            return reason
        if self._sizeless_node:
            return f"Node {self._sizeless_node} has no readable status.allocatable"
        if scheduler := other_scheduler(admission.pod):
            return f"{rollout.title} gets stuck with the default scheduler, but uses {scheduler}"
        has_priority = all(d.code is not Refusal.MISSING_PRIORITY_CLASS for d in admission.doubts)
        if not has_priority and (start.capacity.residents or start.others):
            return f"the priority of {rollout.title} is not known, and it may preempt others"
        sees_all = cluster.listing.listed(POD) or any(not p.pod_set for p in cluster.running.pods)
        if stall.pending.pods in start.unmatched and not (sees_all and self._sees_every_new_pod):
            return f"the pods that {rollout.title} must run beside were not given"
        return ""

    @cached_property
    def _sizeless_node(self) -> str:
        nodes = self.runs[0].state.start.index.nodes
        return next((node.name for node in nodes if not node.allocatable), "")

    @cached_property
    def _sees_every_new_pod(self) -> bool:
        """An operator may add labels that are not known here."""
        release = self._release
        doubted = any(map(release.doubts, release.rollouts_by_namespace))
        return not doubted and all(rollout.kind.served for rollout in release.rollouts)

    def cause(self, run: RehearsalRun, stall: StuckPods) -> str:
        pods, node = stall.pending
        if stall.kind == "admission":
            return "the API server refuses its pods."
        if stall.kind == "attachment":
            return (
                f"Multi-Attach error: the ReadWriteOnce volume of claim {pods.attached[0]} is "
                "already in use on another node."
            )
        if stall.refusal:
            number, amount, _ = stall.refusal
            limit = self._limits[number]
            key, resource = limit.usage.quota_key.key, limit.usage.quota_key.resource
            asked, used, hard = (
                f"{key}={format_amount(resource, n)}"
                for n in (amount, run.state.used[number], limit.hard)
            )
            name = limit.quota.name
            return f"exceeded quota: {name}, requested: {asked}, used: {used}, limited: {hard}."
        text = run.scheduler.explain(stall.pending)
        if node is not None:
            return f"{text} That pod is for node {run.state.start.index.nodes[node].name}."
        if pods.running and pods.running.name and stall.rollout.change != "unchanged":
            return f"{text} That is the old pod {pods.running.name}, which must be deleted by hand."
        return text

    def evicted(self) -> Iterator[Evicted]:
        each = [run.evictions() for run in self._runs_that_evict()]
        runs: Counter[Key] = Counter(key for evictions in each for key in evictions)
        for key in sorted(runs, key=lambda key: (-runs[key], key)):
            yield Evicted(key, max(evictions[key] for evictions in each), runs[key])

    def _runs_that_evict(self) -> list[RehearsalRun]:
        """The scheduler preempts at once, without waiting for a node to be added."""
        if self.added_nodes > 0 and any(pods.preempts for pods in self.runs[0].state.start.pods):
            with suppress(OutOfStepsError):
                runs = runs_of(self._start_on(self._release.cluster.nodes), self._variation)
                return list(islice(runs, len(self.runs)))
        return self.runs

    def fix(self) -> str | None:
        stalls = {s.rollout: s for each in reversed(self.certain_stalls) for s in each}
        if not stalls:
            return None
        start = self.runs[0].state.start
        return Fixes(start, self._variation, [*stalls.values()], self._start_on).advice()
