"""One run of a release, and a series of them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._cluster.running.pods import UNBOUND
from podsize._fit.nodes.attempts import Attempt
from podsize._fit.rehearsal.controllers import Controller, Replacing, controller_for
from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.scheduler import Scheduler
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.rehearsal.state import OutOfStepsError, Pending, QuotaRefusal, RunState
from podsize._fit.release import PodSetRollout
from podsize._fit.solver.search import Effort
from podsize._model.objects.workload import RollingUpdate
from podsize._model.values.keys import Key
from podsize._model.values.phases import Stage, by_phase
from podsize._model.values.scenarios import Scenario

RUNS = 10
_LEAST_RUNS = 2
# A step is about the work of scoring one node for one pod.
_STEPS_FOR_ALL_RUNS = 600_000
_STEPS_PER_RUN, _STEPS_PER_POD_SET, _STEPS_PER_NODE = 600_000, 3000, 300
_STEPS_PER_SYNC = 20


class Variation(Struct, frozen=True):
    """What a fix changes in the release, and what the API server refuses of it."""

    forbidden: Collection[PodSetRollout] = ()
    jobs_end: bool = False
    """Whether, in the interleaved runs, a Job that is up ends and leaves its room to others."""
    first: Collection[Key] = ()
    """These are applied before the others, which wait until they are up."""
    rolling: Mapping[PodSetRollout, RollingUpdate] = {}
    raised: Mapping[int, int] = {}
    """This adds to the quota limits that have these numbers."""


class StuckPods(NamedTuple):
    rollout: PodSetRollout
    kind: Literal["admission", "nodes", "quota", "attachment"]
    pending: Pending
    refusal: QuotaRefusal | None = None


class RehearsalRun:
    """Even numbers schedule one workload's pods after another's, and odd ones interleave them."""

    def __init__(
        self, start: StartingState, variation: Variation, number: int, effort: Effort
    ) -> None:
        """Play the run. This raises `OutOfStepsError` if it takes too long."""
        self.state = state = RunState(start, Random(number), effort, variation.raised)
        state.spend(len(start.pods) * _STEPS_PER_SYNC + len(start.index.nodes))
        self.scheduler, self._interleaves = Scheduler(state), number % 2 == 1
        self.is_restored = self._restore()
        """It is False if a running pod's node is not known, and no node has room for it."""
        state.ends_slowly, state.attaches_once = number % 4 >= 2, not self._interleaves
        self._controllers: list[Controller] = []
        for each in start.pod_sets:
            rollout = each.rollout
            rolling = variation.rolling.get(rollout, rollout.workload.workload.scale.rolling_update)
            self._controllers.append(controller_for(state, each, rolling))
            if rollout in start.refused or rollout in variation.forbidden:
                state.forbidden.update(each.fresh())
        self._hooks = {each for each in self._controllers if each.pod_set.rollout.workload.phases}
        self._ended: set[Controller] = set()
        self._play(variation)
        self._controllers = [each for each in self._controllers if each not in self._ended]
        self.stalls = [self._stall(each) for each in self._controllers if not each.is_done()]

    def _restore(self) -> bool:
        """Put running pods on their nodes. The scheduler finds one where that is not known."""
        state, start, position = self.state, self.state.start, self.state.start.index.position
        really_pending = []
        for pods in start.pods:
            for name, count in pods.running.nodes.items() if pods.running else ():
                is_listed = pods.running and not pods.running.pod_set
                if name in position or not start.has_nodes:
                    state.put(pods, position.get(name, 0), count)
                elif pods.demand.daemon:
                    count = self._restore_daemon(
                        pods, 0 if is_listed and name == UNBOUND else count
                    )
                elif not pods.demand.rollout and is_listed:
                    continue
                elif is_listed and name == UNBOUND:
                    really_pending.append((pods, count))
                else:
                    state.enqueue(Pending(pods), count)
                if pods.demand.rollout:
                    state.charge(pods, count)
        while self.scheduler.schedule():
            pass
        state.evicted.clear()
        is_restored = not state.pending
        for pods, count in really_pending:
            state.enqueue(Pending(pods), count)
        return is_restored

    def _restore_daemon(self, pods: AlikePods, count: int) -> int:
        state = self.state
        rollout = pods.demand.rollout
        free = (
            node
            for node in pods.batch.nodes
            if not any(other.demand.rollout is rollout for other in state.on_node[node])
        )
        nodes = list(islice(free, count))
        for node in nodes:
            state.put(pods, node, 1)
        return len(nodes)

    def _play(self, variation: Variation) -> None:
        main = [each for each in self._controllers if each not in self._hooks]
        # A node that an autoscaler adds gets its DaemonSets' pods before any others.
        if any(node.pool for node in self.state.start.index.nodes):
            self._settle([each for each in main if each.new.demand.daemon])
        self._play_hooks("before")
        self._settle([each for each in main if each.pod_set.rollout.key in variation.first])
        self._play_hooks("during", main)
        self._settle(main)
        while variation.jobs_end and self._interleaves and self._end_jobs(main):
            main = [each for each in main if each not in self._ended]
            self._settle(main)
        self._play_hooks("after")

    def _play_hooks(self, stage: Stage, beside: Sequence[Controller] = ()) -> None:
        """Each phase ends before the next begins."""
        for hooks in by_phase(
            (each, frozenset(phase for phase in phases if phase.stage == stage))
            for each in self._controllers
            if each in self._hooks and (phases := each.pod_set.rollout.workload.phases)
        ):
            self._ended.difference_update(hooks)
            self._settle([*hooks, *beside])
            if not all(each.is_done() for each in hooks):
                # The deploy fails here, so the hooks that are left never run.
                self._ended.update(self._hooks.difference(hooks))
                self._hooks.clear()
                return
            self._end(hooks)

    def _end(self, controllers: Sequence[Controller]) -> None:
        for each in controllers:
            self.state.delete(each.every, sum(map(self.state.existing, each.every)))
        self._ended.update(controllers)

    def _settle(self, controllers: Sequence[Controller]) -> None:
        state, random = self.state, self.state.random
        active, moved = list(controllers), bool(controllers)
        while moved:
            moved = False
            for each in active:
                state.spend(_STEPS_PER_SYNC)
                moved |= each.sync()
                if not self._interleaves:
                    moved |= self.scheduler.schedule()
            # The controllers race the scheduler, so they may come back before it is through.
            most = random.randint(1, 2 * state.waiting.total() + 1) if self._interleaves else None
            moved |= self.scheduler.schedule(shuffled=self._interleaves, most=most)
            active = [each for each in active if not each.is_done()]
            if self._interleaves:
                random.shuffle(active)
            if not moved or random.random() < 0.5:
                moved |= state.end_terminating()

    def _end_jobs(self, controllers: Sequence[Controller]) -> bool:
        unfinished = {each.pod_set.rollout.key for each in controllers if not each.is_done()}
        ending = [
            each
            for each in controllers
            if (key := each.pod_set.rollout.key) not in unfinished and key.kind.endswith("Job")
        ]
        self._end(ending if unfinished else ())
        return bool(unfinished and ending)

    @cached_property
    def _first_pending(self) -> dict[AlikePods, Pending]:
        return {pending.pods: pending for pending in reversed(self.state.pending)}

    def _stall(self, controller: Controller) -> StuckPods:
        state, rollout, new = self.state, controller.pod_set.rollout, Pending(controller.new)
        if controller.new in state.forbidden:
            return StuckPods(rollout, "admission", new)
        for pods in controller.every:
            if pending := self._first_pending.get(pods):
                return StuckPods(rollout, "nodes", pending)
            if refusal := state.refusals.get(pods):
                return StuckPods(rollout, "quota", Pending(pods), refusal)
        return StuckPods(rollout, "attachment", new)

    @property
    def is_placement(self) -> bool:
        """Whether every planned pod is on a node at once, but for the hooks that have ended."""
        state, pod_sets = self.state, self.state.start.pod_sets
        keeps_smaller = any(
            state.bound[old] and amount > old.demand.need.get(resource, 0)
            for each in pod_sets
            for old in each.old
            for resource, amount in each.new.demand.need.items()
        )
        is_whole = all(each.pod_set.rollout.workload.phases for each in self._ended)
        return state.start.has_nodes and is_whole and not (self.stalls or keeps_smaller)

    def evictions(self) -> Counter[Key]:
        found: Counter[Key] = Counter()
        for pods, count in self.state.evicted.items():
            found[pods.demand.key] += count
        return found

    def placement(self) -> Attempt:
        """Return where the pods ended up, in the form that the node check uses."""
        start, placement = self.state.start, copy(self.state.placement)
        placement.placed = {batch: dict(placement.placed[batch]) for batch in start.demands}
        return Attempt(
            "fits", placement, placement, capacity=start.capacity, demands=start.demands, relaxed=()
        )

    def grows_to(self, scenario: Scenario) -> bool:
        """Go on, past any quota, to as many pods as a scenario has. This spoils the run's state."""
        state = self.state
        state.checks_quotas = state.attaches_once = False
        for number, each in enumerate(self._controllers):
            count = each.pod_set.rollout.pod_set.counts.of(scenario)
            if each.new.demand.daemon and count > each.target:
                return False
            if each.new.demand.daemon or count <= each.target:
                continue
            if not each.pod_set.rollout.workload.workload.scale.ordinals:
                each = self._controllers[number] = Replacing(state, each.pod_set)
            each.target = count
        try:
            self._settle(self._controllers)
        except OutOfStepsError:
            return False
        return all(each.is_done() for each in self._controllers)


def effort_for(start: StartingState) -> Effort:
    """Return the steps that one run may take."""
    allowed = _STEPS_PER_RUN + _STEPS_PER_NODE * len(start.index.nodes)
    allowed += _STEPS_PER_SYNC * len(start.others)
    return Effort(allowed + _STEPS_PER_POD_SET * len(start.pod_sets))


def runs_of(
    start: StartingState, variation: Variation, effort: Effort | None = None
) -> Iterator[RehearsalRun]:
    """Yield `RUNS` runs, or fewer if they are long. One too long raises `OutOfStepsError`."""
    spent = 0
    for number in range(RUNS):
        if number >= _LEAST_RUNS and number % 2 == 0 and spent > _STEPS_FOR_ALL_RUNS:
            return
        share = effort or effort_for(start)
        before = share.steps
        run = RehearsalRun(start, variation, number, share)
        spent += before - share.steps
        yield run
