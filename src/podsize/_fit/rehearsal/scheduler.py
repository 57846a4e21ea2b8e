"""The scheduler: its queue, its filters, preemption, and its words for a pod that has no node."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from typing import Literal

from podsize._cluster.scheduling.constraints import Port, SoleClaim
from podsize._cluster.scheduling.nodes import Barrier, mask_of
from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.scores import Scores
from podsize._fit.rehearsal.state import Pending, RunState
from podsize._model.results.fit import PODS

# The real one stops looking at 100 feasible nodes or more: at 500 of 5,000.
_SAMPLE = 100
# Past this many pending pods for each node, several are bound at a time.
_PODS_PER_NODE = 16
_STEPS_PER_POD = 20
_SPREAD = "node(s) didn't match pod topology spread constraints"
_BARRIERS = {
    "name": "node(s) didn't match the requested node name",
    "cordon": "node(s) were unschedulable",
    "taint": "node(s) had untolerated taint(s)",
    "selector": "node(s) didn't match Pod's node affinity/selector",
    "volume": "node(s) didn't match PersistentVolume's node affinity",
    "label": f"{_SPREAD} (missing required label)",
}
_SOLE_CLAIM = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)

_Victims = list[tuple[AlikePods, int]]


class Scheduler:
    def __init__(self, state: RunState) -> None:
        self._state, self._placement, self._scores = state, state.placement, Scores(state)
        self._cursor = state.random.randrange(len(state.start.index.nodes) or 1)
        self._joined = 1
        self.sample = _SAMPLE
        """How many feasible nodes are scored for one pod."""
        self._failed: dict[Pending, tuple[int, int]] = {}

    def schedule(self, *, shuffled: bool = False, most: int | None = None) -> bool:
        """Try what is pending, by priority and then in order. Return whether any was bound."""
        state, before = self._state, self._state.binds
        state.spend(len(state.pending) // 8)
        untried = (p for p in state.pending if self._failed.get(p) != self._moment(p.pods))
        for _, peers in groupby(sorted(untried, key=_lowest_last), _lowest_last):
            queues = [list(alike) for _, alike in groupby(peers, attrgetter("pods"))][::-1]
            while queues and state.binds - before != most:
                # Workloads are applied in order, so each joins in a little after the last.
                self._joined += shuffled
                pick = -1 - state.random.randrange(min(self._joined, len(queues)))
                pending = queues[pick][-1]
                if not self._schedule_one(pending) or pending not in state.pending:
                    queues[pick].pop()
                if not queues[pick]:
                    del queues[pick]
        return state.binds > before

    def _moment(self, pods: AlikePods) -> tuple[int, int]:
        """While this value stays the same, a pod that found no node need not be tried again."""
        return self._state.unbinds, self._state.binds if pods.obeys or pods.affinities else 0

    def _schedule_one(self, pending: Pending) -> bool:
        state, pods = self._state, pending.pods
        state.spend(_STEPS_PER_POD)
        if not state.start.has_nodes:
            state.bind(pending, 0, state.pending[pending])
            return True
        nodes = pods.batch.nodes if pending.node is None else [pending.node]
        if feasible := self._sample(pods, nodes):
            state.spend(len(feasible))
            node, count = self._scores.best(pods, feasible), 1
            share = state.pending[pending] // (_PODS_PER_NODE * len(nodes))
            if share > 1 and not pods.obeys:
                count = min(share, self._placement.room(pods.batch, node))
            state.bind(pending, node, count)
        elif pods.preempts and (found := self._preemption(pods, nodes)):
            for victim, count in found[1]:
                state.evict(victim, found[0], count)
            state.bind(pending, found[0], 1)
        else:
            self._failed[pending] = self._moment(pods)
            return False
        return True

    def _rotated(self, nodes: Sequence[int]) -> Iterator[Sequence[int]]:
        """Yield the nodes in stretches, starting where the last search stopped."""
        if len(nodes) <= self.sample:
            yield nodes
            return
        first, size = self._cursor % len(nodes), self.sample
        for at, end in ((first, len(nodes)), (0, first)):
            while at < end:
                self._cursor = min(at + size, end)
                yield nodes[at : self._cursor]
                at, size = at + size, min(2 * size, _SAMPLE)

    def _sample(self, pods: AlikePods, nodes: Sequence[int]) -> list[int]:
        found: list[int] = []
        for stretch in self._rotated(nodes):
            self._state.spend(len(stretch) // 4)
            found += islice(self._feasible(pods, stretch), self.sample - len(found))
            if len(found) == self.sample:
                break
        return found

    def _feasible(self, pods: AlikePods, nodes: Sequence[int]) -> Iterator[int]:
        placement = self._placement
        if closed := placement.closed:
            nodes = [node for node in nodes if node not in closed]
        found = placement.keeping_even(pods.obeys, placement.with_room(pods.batch, nodes))
        return (
            filter(partial(self._meets_affinity, pods), found) if pods.affinities else iter(found)
        )

    def _meets_affinity(self, pods: AlikePods, node: int) -> bool:
        """Check required pod affinity. If pods need only each other, the first goes anywhere."""
        counts = [
            (self._state.counts(counter), counter.domains[node]) for counter in pods.affinities
        ]
        if any(domain is None for _, domain in counts):
            return False
        is_first = pods.affinities[0] in pods.counted_in and not any(count for count, _ in counts)
        return is_first or all(count[domain] for count, domain in counts)

    def _preemption(self, pods: AlikePods, nodes: Sequence[int]) -> tuple[int, _Victims] | None:
        """Choose the node whose victims have the lowest priorities, and then are fewest."""
        tried = ((n, self._victims(pods, n)) for stretch in self._rotated(nodes) for n in stretch)
        candidates = list(islice(((n, victims) for n, victims in tried if victims), self.sample))
        self._state.random.shuffle(candidates)
        return min(candidates, key=lambda candidate: _harm(candidate[1]), default=None)

    def _victims(self, pods: AlikePods, node: int) -> _Victims:
        """Take off every lower pod, then put back those that can stay, the highest first."""
        state, priority = self._state, pods.demand.priority
        lower = [
            (p, state.nodes_of(p)[node])
            for p in state.on_node[node]
            if p.demand.priority < priority
        ]
        if not lower or any(p.batch is b.batch for p, _ in lower for b, _, _ in state.terminating):
            return []
        state.spend(_STEPS_PER_POD * len(lower))
        state.random.shuffle(lower)
        lower.sort(key=lambda each: -each[0].demand.priority)

        def fits() -> bool:
            return next(self._feasible(pods, [node]), None) is not None

        for other, count in lower:
            state.put(other, node, -count)
        victims, helps = [], fits()
        for other, count in lower:
            while helps and count:
                state.spend(2)
                state.put(other, node, 1)
                if not fits():
                    state.put(other, node, -1)
                    break
                count -= 1
            victims += [(other, count)] if count else []
        for other, count in victims:
            state.put(other, node, count)
        return victims if helps else []

    def explain(self, pending: Pending, closed_by: Literal["cordon", "taint"] = "cordon") -> str:
        """Say why the pod is pending, in the words of its FailedScheduling event."""
        pods, index = pending.pods, self._state.start.index
        reasons: Counter[str] = Counter()
        left, late = index.all, []
        if pending.node is not None:
            left = 1 << pending.node
            reasons["node(s) didn't satisfy plugin(s) [NodeAffinity]"] = len(index.nodes) - 1
        barriers = index.barriers(pods.demand.constraints, daemon=pods.demand.daemon)
        for kind, mask, _ in (Barrier(closed_by, mask_of(self._placement.closed)), *barriers):
            if kind in ("volume", "label"):
                late.append((_BARRIERS[kind], mask))
            else:
                reasons[_BARRIERS[kind]] += (left & mask).bit_count()
                left &= ~mask
        for node in index.members(left):
            reasons.update(self._reasons(pods, node, late))
        listed = ", ".join(sorted(f"{count} {words}" for words, count in reasons.items() if count))
        if not listed:
            return "no nodes available to schedule pods."
        return f"0/{len(index.nodes)} nodes are available: {listed}."

    def _reasons(self, pods: AlikePods, node: int, late: Sequence[tuple[str, int]]) -> list[str]:
        """Return the reasons of the first scheduler filter that rejects the node."""
        placement, capacity = self._placement, self._state.start.capacity
        conflict = placement.obstacle(pods.batch, node)
        cause = capacity.causes[conflict] if conflict else None
        if isinstance(cause, Port):
            return ["node(s) didn't have free ports for the requested pod ports"]
        if short := [r for r, amount in pods.batch.need if placement.free[r][node] < amount]:
            return ["Too many pods" if r == PODS else f"Insufficient {r}" for r in short]
        if isinstance(cause, SoleClaim):
            return [_SOLE_CLAIM]
        if barred := [words for words, mask in late if mask >> node & 1]:
            return barred[:1]
        if not placement.keeps_even(pods.obeys, node):
            return [_SPREAD]
        if pods.affinities and not self._meets_affinity(pods, node):
            return ["node(s) didn't match pod affinity rules"]
        if cause in pods.demand.constraints.anti_affinities:
            return ["node(s) didn't match pod anti-affinity rules"]
        return ["node(s) didn't satisfy existing pods anti-affinity rules"]


def _lowest_last(pending: Pending) -> int:
    return -pending.pods.demand.priority


def _harm(victims: _Victims) -> tuple[int, int, int]:
    total = sum((pods.demand.priority + 2**31) * count for pods, count in victims)
    return victims[0][0].demand.priority, total, sum(count for _, count in victims)
