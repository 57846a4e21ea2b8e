"""Where pods have been put so far, and what room that leaves."""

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
        self.closed: set[int] = set()
        """These nodes take no more pods."""
        self._short = {spread for spread in self._levels if spread.too_few_domains}
        self._skipping = dict.fromkeys(spread for spread in self._levels if spread.skips_closed)
        self._open: dict[Spread, Counter[Hashable]] = {}
        """For each spread that skips closed nodes, how many open ones each domain has."""

    def copy(self) -> "Placement":
        twin = copy(self)
        twin.free = {resource: list(amounts) for resource, amounts in self.free.items()}
        twin.placed = {batch: dict(nodes) for batch, nodes in self.placed.items()}
        twin.left, twin.taken = dict(self.left), dict(self.taken)
        twin._levels = {spread: levels.copy() for spread, levels in self._levels.items()}
        twin.closed, twin._short = set(self.closed), set(self._short)
        twin._open = {spread: counts.copy() for spread, counts in self._open.items()}
        return twin

    def skip_closed(self, key: str) -> None:
        """Let the spreads over this key skip closed nodes too. No node may be closed yet."""
        self._skipping = self._skipping | dict.fromkeys(s for s in self._levels if s.key == key)

    def toggle(self, node: int, batches: Iterable[PodBatch]) -> None:
        """Close an open node, or open a closed one. `batches` are all that have pods there."""
        here = [(batch, self.placed[batch][node]) for batch in batches] if self._skipping else []
        for batch, pods in here:
            self.put(batch, node, -pods)
        step = 1 if node in self.closed else -1
        self.closed ^= {node}
        for spread in self._skipping:
            if (domain := spread.domains[node]) is not None:
                self._count_open(spread, domain, step)
        for batch, pods in here:
            self.put(batch, node, pods)

    def _count_open(self, spread: Spread, domain: Hashable, step: int) -> None:
        if spread not in self._open:
            self._open[spread] = Counter(spread.domains)
        counts, levels = self._open[spread], self._levels[spread]
        counts[domain] += step
        if counts[domain] == (step > 0):
            levels[0] += step
            if not levels[0]:
                del levels[0]
            is_short = levels.total() < spread.min_domains
            (self._short.add if is_short else self._short.discard)(spread)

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
        return 0 if spread in self._short else min(self._levels[spread])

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
            if node in self.closed and spread in self._skipping:
                continue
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
