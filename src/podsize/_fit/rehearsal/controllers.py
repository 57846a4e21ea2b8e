"""The controllers. Each `sync` is one pass of the real one, and says whether it did anything."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator

from podsize._cluster.group_kinds import DEPLOYMENT
from podsize._cluster.scheduling.volumes import split_ordinal
from podsize._fit.rehearsal.pods import AlikePods, PodSetPods
from podsize._fit.rehearsal.state import Pending, RunState
from podsize._model.objects.workload import Ordinals, RollingUpdate
from podsize._model.values.amounts import ceil_div


class Controller(ABC):
    def __init__(self, state: RunState, pod_set: PodSetPods) -> None:
        self.state, self.pod_set, self.target = state, pod_set, pod_set.target
        self.old, self.new = pod_set.old, pod_set.new
        self.every = [*pod_set.fresh(), *pod_set.old]

    @abstractmethod
    def sync(self) -> bool: ...

    @abstractmethod
    def has_made_all(self) -> bool: ...

    def is_done(self) -> bool:
        return self.has_made_all() and self._all_ready(self.every)

    def _all_ready(self, groups: list[AlikePods]) -> bool:
        return all(self.state.ready(pods) == self.state.existing(pods) for pods in groups)

    def _old_pods(self) -> int:
        return sum(map(self.state.existing, self.old))


class Replacing(Controller):
    """Plays `Recreate`, an install, a change of replicas, and rollouts of an unknown style."""

    def __init__(self, state: RunState, pod_set: PodSetPods) -> None:
        super().__init__(state, pod_set)
        self._kept = 0 if pod_set.replaces_pods else self.target

    def sync(self) -> bool:
        if (excess := self._old_pods() - self._kept) > 0:
            self.state.delete(self.old, excess)
        made = sum(self.state.create(pods, count) for pods, count in self._missing())
        return excess > 0 or made > 0

    def has_made_all(self) -> bool:
        return self._old_pods() <= self._kept and not any(n > 0 for _, n in self._missing())

    def _missing(self) -> Iterator[tuple[AlikePods, int]]:
        old, exclusive = self._old_pods(), self.pod_set.rollout.pod_set.source.exclusive
        if not (exclusive and exclusive.pods):
            yield self.new, self.target - old - self.state.existing(self.new)
            return
        size = exclusive.pods
        for pods in self.pod_set.groups[ceil_div(old, size) : self.target // size]:
            yield pods, size - self.state.existing(pods)


class Rolling(Controller):
    """A Deployment's rolling update, with the sizes of its two ReplicaSets."""

    def __init__(self, state: RunState, pod_set: PodSetPods, rolling: RollingUpdate) -> None:
        super().__init__(state, pod_set)
        each = pod_set.rollout.pod_set.source.counts.declared or 1
        self._surge = rolling.surge(self.target // each) * each
        self._unavailable = rolling.unavailable(self.target // each) * each
        # A Deployment scales its old ReplicaSet to the new count before it begins to roll.
        scales_first = pod_set.rollout.key[:2] == DEPLOYMENT
        self._old_size = self.target if scales_first else min(self._old_pods(), self.target)
        self._new_size, self._is_scaled = 0, False

    def sync(self) -> bool:
        state, sizes = self.state, (self._old_size, self._new_size, self._is_scaled)
        if self._is_scaled:
            self._resize()
        self._is_scaled, old = True, self._old_pods()
        if old > self._old_size:
            state.delete(self.old, old - self._old_size, [self.new], lingers=True)
        made = state.create(max(self.old, key=state.existing), self._old_size - old)
        made += state.create(self.new, self._new_size - state.existing(self.new))
        return made > 0 or sizes != (self._old_size, self._new_size, self._is_scaled)

    def _resize(self) -> None:
        spare = self.target + self._surge - self._old_size - self._new_size
        if (more := min(spare, self.target - self._new_size)) > 0:
            self._new_size += more
            return
        # New pods that are not ready count against maxUnavailable. Old ones that are not go first.
        may_go = self._old_size + self.state.ready(self.new) - (self.target - self._unavailable)
        self._old_size -= max(min(may_go, self._old_size), 0)

    def has_made_all(self) -> bool:
        return not self._old_pods() and self.state.existing(self.new) == self.target


class Ordered(Controller):
    """A StatefulSet: it fills gaps upward, then replaces pods downward, one at a time."""

    def __init__(self, state: RunState, pod_set: PodSetPods, ordinals: Ordinals) -> None:
        super().__init__(state, pod_set)
        self._start, self._end = ordinals.start, ordinals.start
        self._fresh = list(pod_set.fresh())
        self._waits = pod_set.rollout.workload.workload.scale.one_by_one and state.start.has_nodes
        self._running = sorted(self._numbered(), key=lambda each: each[0].start)
        self._to_create: deque[tuple[AlikePods, int]] = deque()
        end, first = self._start + self.target, self._start + ordinals.partition
        self._to_delete = [
            (pods, gone)
            for span, pods in self._running
            if (gone := len(span) - _overlap(span, self._start, end))
        ]
        self._to_replace = [
            (range(max(span.start, first), min(span.stop, end)), pods)
            for span, pods in self._running
            if pod_set.replaces_pods and _overlap(span, first, end)
        ]

    def _numbered(self) -> Iterator[tuple[range, AlikePods]]:
        """Pods whose names are not known are taken to be the first."""
        unnamed = self._start
        for pods in self.old:
            count = self.state.existing(pods)
            ordinal = split_ordinal(pods.running.name)[1] if pods.running else None
            if ordinal is None:
                ordinal, unnamed = unnamed, unnamed + count
            yield range(ordinal, ordinal + count), pods

    def _find_gaps(self) -> None:
        end = self._start + self.target
        if self._end >= end:
            return
        for span in (*(span for span, _ in self._running), range(end, end)):
            self._queue(self._end, min(span.start, end))
            self._end = max(self._end, min(span.stop, end))

    def _queue(self, first: int, end: int) -> None:
        pinned = self.pod_set.by_ordinal
        inside = range(first, end) if end - first < len(pinned) else sorted(pinned)
        for ordinal in (i for i in inside if first <= i < end and i in pinned):
            self._to_create += [(self.new, ordinal - first)] if ordinal > first else []
            self._to_create.append((pinned[ordinal], 1))
            first = ordinal + 1
        self._to_create += [(self.new, end - first)] if end > first else []

    def sync(self) -> bool:
        self._find_gaps()
        self.state.spend(len(self.every))
        if self._waits and not self._all_ready(self.every):
            return False
        if self._to_create:
            return self._create()
        if self._to_delete:
            pods, count = self._to_delete.pop()
            self.state.delete([pods], count)
            return True
        if not (self._to_replace and self._all_ready(self._fresh)):
            return False
        span, pods = self._to_replace.pop()
        self._to_replace += [(span[:-1], pods)] if len(span) > 1 else []
        self.state.delete([pods], 1)
        self._queue(span[-1], span.stop)
        return True

    def _create(self) -> bool:
        moved = False
        while self._to_create and not (moved and self._waits):
            pods, count = self._to_create[0]
            if not (made := self.state.create(pods, 1 if self._waits else count)):
                break
            self._to_create[0], moved = (pods, count - made), True
            if made == count:
                self._to_create.popleft()
        return moved

    def has_made_all(self) -> bool:
        self._find_gaps()
        return not (self._to_create or self._to_delete or self._to_replace)


def _overlap(span: range, first: int, end: int) -> int:
    return max(min(span.stop, end) - max(span.start, first), 0)


class PerNode(Controller):
    """Plays a DaemonSet, if the nodes are known."""

    def __init__(self, state: RunState, pod_set: PodSetPods, rolling: RollingUpdate | None) -> None:
        super().__init__(state, pod_set)
        nodes = set(self.new.batch.nodes) if self.target else set()
        self._old_on = {node: pods for pods in self.old for node in state.nodes_of(pods)}
        self._empty = sorted(nodes - self._old_on.keys())
        stale = sorted(self._old_on) if pod_set.replaces_pods else []
        self._misplaced = [node for node in stale if node not in nodes]
        self._stale = [node for node in stale if node in nodes]
        state.random.shuffle(self._stale)
        self._starting: list[int] = []
        self._surges = bool(rolling and rolling.max_surge.value)
        self._at_once = 1
        if rolling:
            value, percent = rolling.max_surge if self._surges else rolling.max_unavailable
            self._at_once = max(ceil_div(len(nodes) * value, 100) if percent else value, 1)

    def sync(self) -> bool:
        state, before = self.state, self._progress()
        state.spend(len(self._starting))
        while self._misplaced:
            self._delete_old(self._misplaced.pop())
        started = state.nodes_of(self.new)
        for node in (node for node in self._starting if node in started):
            self._delete_old(node)
        self._starting = [node for node in self._starting if node not in started]
        busy = [*self._starting, *self._empty]
        # With a surge, a node that never had a pod holds no other up.
        count = sum(node in self._old_on for node in busy) if self._surges else len(busy)
        for _ in range(min(self._at_once - count, len(self._stale))):
            self._empty.append(self._stale.pop())
            if not self._surges:
                self._delete_old(self._empty[-1])
        while self._empty and state.create(self.new, 1, self._empty[-1]):
            self._starting.append(self._empty.pop())
        if refusal := state.refusals.get(self.new):
            state.refusals[self.new] = refusal._replace(pods=len(self._empty))
        return self._progress() != before

    def _progress(self) -> tuple[int, ...]:
        return tuple(map(len, (self._misplaced, self._stale, self._empty, self._starting)))

    def _delete_old(self, node: int) -> None:
        if pods := self._old_on.pop(node, None):
            self.state.delete_pending(Pending(pods, node), 1)
            if count := self.state.nodes_of(pods).get(node):
                self.state.remove(pods, node, count)

    def has_made_all(self) -> bool:
        return not any(self._progress())


def controller_for(
    state: RunState, pod_set: PodSetPods, rolling: RollingUpdate | None
) -> Controller:
    scale, source = pod_set.rollout.workload.workload.scale, pod_set.rollout.pod_set.source
    if pod_set.new.demand.daemon and state.start.has_nodes:
        return PerNode(state, pod_set, rolling)
    if scale.ordinals:
        return Ordered(state, pod_set, scale.ordinals)
    if rolling and pod_set.replaces_pods and source.scaled and not source.exclusive:
        return Rolling(state, pod_set, rolling)
    return Replacing(state, pod_set)
