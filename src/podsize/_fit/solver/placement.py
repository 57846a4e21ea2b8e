"""A placement in the making."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import compress

from podsize._fit.solver.problem import Conflict, PodBatch, Problem, Spread


class Placement:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.free = {resource: list(free) for resource, free in sorted(problem.free.items())}
        self._spare = {resource: max(sum(free), 1) for resource, free in self.free.items()}
        self.placed: dict[PodBatch, dict[int, int]] = {batch: {} for batch in problem.batches}
        self.left = {batch: batch.count for batch in problem.batches}
        self.taken: dict[tuple[Conflict | Spread, Hashable], int] = {}
        self._levels = {
            spread: Counter({0: len(spread.names)}) for i in problem.batches for spread in i.spreads
        }
        """For each spread, how many domains hold each number of pods."""

    def copy(self) -> "Placement":
        twin = copy(self)
        twin.free = {resource: list(amounts) for resource, amounts in self.free.items()}
        twin.placed = {batch: dict(nodes) for batch, nodes in self.placed.items()}
        twin.left, twin.taken = dict(self.left), dict(self.taken)
        twin._levels = {spread: levels.copy() for spread, levels in self._levels.items()}
        return twin

    def unplaced(self) -> list[PodBatch]:
        return [batch for batch, left in self.left.items() if left]

    def likely(self, batch: PodBatch, nodes: Sequence[int]) -> Iterator[int]:
        """Skip the nodes that lack its scarcest resource, far faster than `room` would."""
        resource, amount = max(batch.need, key=lambda each: (each[1] << 64) // self._spare[each[0]])
        return compress(nodes, map(amount.__le__, map(self.free[resource].__getitem__, nodes)))

    def has_room(self, batch: PodBatch, node: int) -> bool:
        """Whether the node has the resources for one more pod. Other rules are ignored."""
        return all(self.free[resource][node] >= amount for resource, amount in batch.need)

    def room(self, batch: PodBatch, node: int) -> int:
        """How many more of these pods the node could take, were it not for spreads."""
        most = batch.count
        for resource, amount in batch.need:
            fitting = self.free[resource][node] // amount
            if fitting < most:
                if fitting <= 0:
                    return 0
                most = fitting
        if not batch.avoids:
            return most
        if self.obstacle(batch, node):
            return 0
        return 1 if any(conflict.domains[node] is not None for conflict in batch.alone) else most

    def obstacle(self, batch: PodBatch, node: int) -> Conflict | None:
        for conflict in batch.avoids:
            domain = conflict.domains[node]
            if domain is not None and (
                domain in conflict.occupied or self.taken.get((conflict, domain))
            ):
                return conflict
        return None

    def emptiest(self, spread: Spread) -> int:
        return 0 if spread.too_few_domains else min(self._levels[spread])

    def skew(self, spread: Spread) -> int:
        return max(self._levels[spread]) - self.emptiest(spread)

    def keeps_even(self, spreads: Iterable[Spread], node: int) -> bool:
        return bool(self.keeping_even(spreads, (node,)))

    def keeping_even(self, spreads: Iterable[Spread], nodes: Sequence[int]) -> Sequence[int]:
        """The nodes on which one more pod keeps every spread within its bound."""
        for spread in spreads:
            domains, taken = spread.domains, self.taken.get
            full = self.emptiest(spread) + spread.max_skew
            nodes = [
                n for n in nodes if domains[n] is None or taken((spread, domains[n]), 0) < full
            ]
        return nodes

    def put(self, batch: PodBatch, node: int, pods: int) -> None:
        """A negative number takes pods back."""
        if not pods:
            return
        for resource, amount in batch.need:
            self.free[resource][node] -= amount * pods
        self.left[batch] -= pods
        placed = self.placed[batch]
        placed[node] = placed.get(node, 0) + pods
        if not placed[node]:
            del placed[node]
        for conflict in batch.leaves:
            key = conflict, conflict.domains[node]
            self.taken[key] = self.taken.get(key, 0) + pods
        for spread in batch.spreads:
            if (domain := spread.domains[node]) is not None:
                before, levels = self.taken.get((spread, domain), 0), self._levels[spread]
                self.taken[spread, domain] = before + pods
                levels[before + pods] += 1
                levels[before] -= 1
                if not levels[before]:
                    del levels[before]

    def follow(self, targets: Mapping[PodBatch, Mapping[int, int]]) -> None:
        """Put pods on the given nodes as far as they fit, in an order that keeps spreads even."""
        moved = True
        while moved:
            moved = False
            for batch, nodes in targets.items():
                for node, target in nodes.items():
                    missing = min(target - self.placed[batch].get(node, 0), self.left[batch])
                    if missing <= 0 or not batch.mask >> node & 1:
                        continue
                    pods = min(missing, self.room(batch, node))
                    if not batch.spreads:
                        self.put(batch, node, pods)
                    elif pods and self.keeps_even(batch.spreads, node):
                        self.put(batch, node, 1)
                        moved = True
