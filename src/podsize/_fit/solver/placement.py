"""Where pods have been put so far, and what room that leaves."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import compress
from typing import TypeVar

from podsize._fit.solver.problem import Conflict, Domains, PodBatch, Problem, Spread

K = TypeVar("K")


def add_count(counts: dict[K, int], key: K, more: int) -> int:
    """Add to a count, and return the new one. A count of zero has no entry."""
    if count := counts.get(key, 0) + more:
        counts[key] = count
    else:
        counts.pop(key, None)
    return count


class Placement:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.free = {resource: list(free) for resource, free in sorted(problem.free.items())}
        self._spare = {resource: max(sum(free), 1) for resource, free in self.free.items()}
        self.placed: dict[PodBatch, dict[int, int]] = {batch: {} for batch in problem.batches}
        self.left = {batch: batch.count for batch in problem.batches}
        conflicts = (c for batch in problem.batches for c in (*batch.leaves, *batch.avoids))
        spreads = dict.fromkeys(spread for batch in problem.batches for spread in batch.spreads)
        self.taken: dict[Conflict | Spread, dict[Hashable, int]] = {
            **{conflict: dict.fromkeys(conflict.occupied - {None}, 1) for conflict in conflicts},
            **{spread: {} for spread in spreads},
        }
        """For each rule, how many pods it counts in each domain that has any."""
        self._levels: dict[Spread, dict[int, int]] = {spread: {} for spread in spreads}
        """For each spread, how many domains hold each number of pods above zero."""
        self.closed: set[int] = set()
        """These nodes take no more pods."""
        self._skipping: frozenset[Spread] = frozenset()
        self._open: dict[int, tuple[Domains, dict[Hashable, int]]] = {}
        """How many open nodes each domain has. Most spreads share their `domains`, and the key is
        its `id`, so closing a node does not cost a step for each spread."""
        self._skip_closed(spread for spread in spreads if spread.skips_closed)

    def copy(self) -> "Placement":
        twin = copy(self)
        twin.free = {resource: list(amounts) for resource, amounts in self.free.items()}
        twin.placed = {batch: dict(nodes) for batch, nodes in self.placed.items()}
        twin.left, twin.closed = dict(self.left), set(self.closed)
        twin.taken = {rule: dict(counts) for rule, counts in self.taken.items()}
        twin._levels = {spread: dict(levels) for spread, levels in self._levels.items()}
        twin._open = {key: (domains, dict(nodes)) for key, (domains, nodes) in self._open.items()}
        return twin

    def skip_closed(self, key: str) -> None:
        """Let the spreads over this key skip closed nodes too. No node may be closed yet."""
        self._skip_closed(spread for spread in self._levels if spread.key == key)

    def _skip_closed(self, spreads: Iterable[Spread]) -> None:
        self._skipping = self._skipping.union(spreads)
        for key, domains in {id(each.domains): each.domains for each in self._skipping}.items():
            self._open[key] = domains, Counter(each for each in domains if each is not None)

    def toggle(self, node: int, batches: Iterable[PodBatch]) -> None:
        """Close an open node, or open a closed one. `batches` are all that have pods there."""
        here = [(batch, self.placed[batch][node]) for batch in batches] if self._skipping else []
        for batch, pods in here:
            self.put(batch, node, -pods)
        step = 1 if node in self.closed else -1
        self.closed ^= {node}
        for domains, open_nodes in self._open.values():
            if domains[node] is not None:
                add_count(open_nodes, domains[node], step)
        for batch, pods in here:
            self.put(batch, node, pods)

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
        """Return how many more of these pods the node could take, were it not for spreads."""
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

    def with_room(self, batch: PodBatch, nodes: Sequence[int]) -> Sequence[int]:
        """Return the nodes that could take one more of these pods, were it not for spreads."""
        for resource, amount in batch.need:
            free = self.free[resource]
            nodes = [node for node in nodes if free[node] >= amount]
        for conflict in batch.avoids:
            if taken := self.taken[conflict]:
                domains = conflict.domains
                nodes = [node for node in nodes if domains[node] not in taken]
        return nodes

    def obstacle(self, batch: PodBatch, node: int) -> Conflict | None:
        for conflict in batch.avoids:
            if conflict.domains[node] in self.taken[conflict]:
                return conflict
        return None

    def emptiest(self, spread: Spread) -> int:
        """Return how many pods the spread's emptiest domain holds."""
        domains = self._open[id(spread.domains)][1] if spread in self._skipping else spread.names
        if len(domains) < spread.min_domains or len(self.taken[spread]) < len(domains):
            return 0
        return min(self._levels[spread])

    def skew(self, spread: Spread) -> int:
        return max(self._levels[spread], default=0) - self.emptiest(spread)

    def keeps_even(self, spreads: Iterable[Spread], node: int) -> bool:
        return bool(self.keeping_even(spreads, (node,)))

    def keeping_even(self, spreads: Iterable[Spread], nodes: Sequence[int]) -> Sequence[int]:
        """Return the nodes on which one more pod keeps every spread within its bound."""
        for spread in spreads:
            domains, taken = spread.domains, self.taken[spread]
            full = self.emptiest(spread) + spread.max_skew
            if max(self._levels[spread], default=0) >= full:
                nodes = [node for node in nodes if taken.get(domains[node], 0) < full]
        return nodes

    def put(self, batch: PodBatch, node: int, pods: int) -> None:
        """A negative number takes pods back."""
        if not pods:
            return
        for resource, amount in batch.need:
            self.free[resource][node] -= amount * pods
        self.left[batch] -= pods
        add_count(self.placed[batch], node, pods)
        for conflict in batch.leaves:
            if (domain := conflict.domains[node]) is not None:
                add_count(self.taken[conflict], domain, pods)
        for spread in batch.spreads:
            is_skipped = node in self.closed and spread in self._skipping
            if not is_skipped and (domain := spread.domains[node]) is not None:
                after, levels = add_count(self.taken[spread], domain, pods), self._levels[spread]
                if before := after - pods:
                    add_count(levels, before, -1)
                if after:
                    add_count(levels, after, 1)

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
