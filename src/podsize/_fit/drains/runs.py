"""Drains and losses in one run."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from podsize._cluster.budgets import Budget, Selected, refusal
from podsize._fit.drains.evictions import Evictions
from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.runs import RehearsalRun
from podsize._fit.rehearsal.state import Pending

Removal = Literal["drain", "loss", "packing"]
"""A `packing` asks only for room. It moves every pod, whatever its budget or controller."""

_STEPS_PER_EVICTION = 10


class Stranded(NamedTuple):
    """Pods that cannot leave their node, or that do not come back."""

    pods: AlikePods
    reason: Literal["budget", "bare", "tolerates", "order", "pending"]
    pending: Pending | None = None


class DrainRun:
    def __init__(self, run: RehearsalRun, evictions: Evictions, number: int) -> None:
        self.state, self.scheduler, self._evictions = run.state, run.scheduler, evictions
        self._heals = number % 2 == 1
        """Whether the replacement of a pod that is not ready gets ready."""
        self._is_gradual = number % 4 >= 2
        """Whether the scheduler keeps up with the evictions, or finds them all done."""
        self.state.journal = []
        self.state.ends_slowly = False
        self.undo(0)

    def mark(self) -> int:
        return len(self.state.journal or ())

    def undo(self, mark: int) -> None:
        self.state.undo(mark)

    def movable_on(self, nodes: Collection[int]) -> Iterator[tuple[AlikePods, int]]:
        on_node, terms = self.state.on_node, self._evictions.terms
        return ((pods, node) for node in nodes for pods in on_node[node] if pods in terms)

    def take_away(self, nodes: Collection[int], removal: Removal) -> list[Stranded]:
        """Play until nothing moves, and return what went wrong. The nodes stay closed."""
        state, stranded, moved = self.state, list[Stranded](), list[AlikePods]()
        for node in nodes:
            if node not in state.placement.closed:
                state.toggle(node)
        left = [
            (pods, node)
            for pods, node in self.movable_on(nodes)
            for _ in range(state.nodes_of(pods)[node])
        ]
        # As `kubectl drain` does, try the refused pods again while any other gets anywhere.
        while left:
            state.random.shuffle(left)
            refused = []
            for pods, node in left:
                state.spend(_STEPS_PER_EVICTION)
                if reason := self._obstacle(pods, removal):
                    refused.append((pods, node))
                    stranded.append(Stranded(pods, reason))
                    continue
                self._replace(pods, node)
                moved.append(pods)
                if self._is_gradual and state.random.random() < 0.5:
                    self.scheduler.schedule()
            while self.scheduler.schedule(shuffled=True):
                pass
            if len(refused) == len(left):
                break
            left, stranded = refused, []
        stranded += (Stranded(each.pods, "pending", each) for each in state.pending)
        if self._evictions.awaited and removal != "packing":
            stranded += (Stranded(pods, "order") for pods in moved if self._waits(pods, moved))
        return list(dict.fromkeys(stranded))

    def _obstacle(
        self, pods: AlikePods, removal: Removal
    ) -> Literal["budget", "bare", "tolerates"] | None:
        terms = self._evictions.terms[pods]
        if removal == "packing" or not terms.is_live:
            return None
        if terms.is_bare:
            return "bare"
        if removal == "loss":
            return "tolerates" if terms.tolerates_loss else None
        return "budget" if refusal(terms.budgets, self.selected, terms.health) else None

    def selected(self, budget: Budget) -> Selected:
        healthy = sum(map(self.state.bound.__getitem__, self._evictions.healthy[budget.key]))
        return self._evictions.selected(budget, healthy)

    def _replace(self, pods: AlikePods, node: int) -> None:
        state, terms = self.state, self._evictions.terms[pods]
        state.remove(pods, node, 1)
        if terms.is_live:
            # A pod that has only just started will get ready. One that runs unready may not.
            is_healed = self._heals or terms.health == "pending"
            state.enqueue(Pending(pods.successor if pods.successor and is_healed else pods), 1)
        elif pods.successor and pods.running and not terms.is_bare:
            made = state.existing(pods.successor)
            if made < self._evictions.missing(pods.running):
                state.enqueue(Pending(pods.successor), 1)

    def _waits(self, pods: AlikePods, moved: Sequence[AlikePods]) -> bool:
        healed = [each.running for each in moved] if self._heals else []
        earlier = self._evictions.awaited.get(pods, ())
        return any(all(each is not other for other in healed) for each in earlier)
