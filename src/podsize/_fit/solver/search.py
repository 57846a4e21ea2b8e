"""Trying every placement, within an effort that is counted in steps so that results repeat."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from podsize._fit.solver.packing import MOST_SPREAD_PODS
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import Conflict, Feasibility, PodBatch, Spread
from podsize._fit.solver.proofs import capacity_within


class Effort:
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> bool:
        """Spend steps, and return False once the effort is used up."""
        self.steps -= steps
        return self.steps >= 0

    @contextmanager
    def lend(self, steps: int) -> Iterator["Effort"]:
        """Lend a smaller effort. The steps that it uses are taken from this one."""
        share = Effort(steps)
        yield share
        self.spend(steps - max(share.steps, 0))


class PlacementSearch:
    """Tries every way to share each batch over its nodes, but skips symmetric ones."""

    def __init__(self, start: Placement, batches: Sequence[PodBatch], effort: Effort) -> None:
        self._start, self._batches, self._effort = start, batches, effort
        self.placement = start.copy()
        self._nodes = sorted({node for batch in batches for node in batch.nodes})
        conflicts = dict.fromkeys(
            conflict for batch in batches for conflict in (*batch.leaves, *batch.avoids)
        )
        spreads = dict.fromkeys(spread for batch in batches for spread in batch.spreads)
        self._tallies: list[Conflict | Spread] = [*conflicts, *spreads]
        # One that also counts pods outside the search cannot be judged here.
        self._spreads = [
            s
            for s in spreads
            if s.pods == sum(batch.count for batch in batches if s in batch.spreads)
        ]
        self._exhaustive = True

    def run(self) -> Feasibility:
        batches, dead_ends = self._batches, set()
        if not self._effort.spend(len(self._nodes) * (len(batches) + len(self._tallies))):
            return "unknown"
        kinds = self._kinds()
        stack = [self._shares(batches[0], self._states(kinds))]
        while stack and self._effort.steps >= 0:
            if not next(stack[-1], False):
                stack.pop()
            elif len(stack) == len(batches):
                if self._is_reachable():
                    return "fits"
            else:
                states, rest = self._states(kinds), batches[len(stack) :]
                position = len(stack), tuple(sorted(states.values()))
                if position not in dead_ends and self._may_fit(rest):
                    stack.append(self._shares(rest[0], states))
                dead_ends.add(position)
        return "does-not-fit" if self._exhaustive and self._effort.steps >= 0 else "unknown"

    def _kinds(self) -> dict[int, int]:
        """Number the nodes so that those that no batch can tell apart share a number."""
        sizes = [Counter(tally.domains[node] for node in self._nodes) for tally in self._tallies]
        numbers: dict[Hashable, int] = {}
        kinds = {}
        for node in self._nodes:
            traits: list[Hashable] = [batch.mask >> node & 1 for batch in self._batches]
            for tally, size in zip(self._tallies, sizes, strict=True):
                domain = tally.domains[node]
                occupied = isinstance(tally, Conflict) and domain in tally.occupied
                traits.append((domain,) if domain is None or size[domain] > 1 else occupied)
            kinds[node] = numbers.setdefault(tuple(traits), len(numbers))
        return kinds

    def _states(self, kinds: dict[int, int]) -> dict[int, tuple[int, ...]]:
        free, taken, tallies = self.placement.free.values(), self.placement.taken, self._tallies
        self._effort.spend(len(kinds) * (1 + len(tallies) // 4))
        return {
            node: (
                *[amounts[node] for amounts in free],
                kind,
                *[taken[tally].get(tally.domains[node], 0) for tally in tallies],
            )
            for node, kind in kinds.items()
        }

    def _room(self, batch: PodBatch, node: int) -> int:
        room = self.placement.room(batch, node)
        for spread in batch.spreads:
            if (domain := spread.domains[node]) is not None:
                room = min(room, spread.ceiling - self.placement.taken[spread].get(domain, 0))
        return room

    def _may_fit(self, batches: Sequence[PodBatch]) -> bool:
        """Whether each batch has room, and the room that any of them can use is enough for all."""
        usable = {resource: dict.fromkeys(self._nodes, 0) for resource in self.placement.free}
        needed = dict.fromkeys(usable, 0)
        for batch in batches:
            self._effort.spend(len(batch.nodes))
            rooms = {node: room for node in batch.nodes if (room := self._room(batch, node))}
            if capacity_within(batch, rooms) < batch.count:
                return False
            for resource, amount in batch.need:
                needed[resource] += amount * batch.count
                for node, room in rooms.items():
                    usable[resource][node] += amount * room
        return all(
            sum(min(n, free[node]) for node, n in usable[resource].items() if n) >= needed[resource]
            for resource, free in self.placement.free.items()
        )

    def _shares(self, batch: PodBatch, states: dict[int, tuple[int, ...]]) -> Iterator[bool]:
        """Yield with the batch placed in each way in turn. The placement ends as it began."""
        placement = self.placement
        nodes = sorted((n for n in batch.nodes if self._room(batch, n)), key=states.__getitem__)
        rooms = [self._room(batch, node) for node in nodes]
        beyond = [*accumulate(reversed(rooms), initial=0)][::-1]
        shares: list[int] = []
        while self._effort.spend(1):
            at, left = len(shares), placement.left[batch]
            if 0 < left <= beyond[at]:
                most = min(left, self._room(batch, nodes[at]))
                mirrored = at and states[nodes[at]] == states[nodes[at - 1]]
                shares.append(min(most, shares[-1]) if mirrored else most)
                placement.put(batch, nodes[at], shares[-1])
                continue
            if not left:
                yield True
            # Take one pod from the last node that can spare it to those after it.
            while shares and not (shares[-1] and placement.left[batch] < beyond[len(shares)]):
                placement.put(batch, nodes[len(shares) - 1], -shares[-1])
                shares.pop()
            if not shares:
                return
            shares[-1] -= 1
            placement.put(batch, nodes[len(shares) - 1], -1)

    def _is_reachable(self) -> bool:
        """A spread is checked pod by pod, so some order must keep every spread even."""
        placement = self.placement
        if any(placement.skew(spread) > spread.max_skew for spread in self._spreads):
            return False
        pods = sum(spread.pods for spread in self._spreads)
        if not pods or len(self._batches) < len(self._start.unplaced()):
            return True
        if pods <= MOST_SPREAD_PODS and self._effort.spend(pods + len(self._nodes)):
            replay = self._start.copy()
            replay.follow({batch: placement.placed[batch] for batch in self._batches})
            if not any(replay.left[batch] for batch in self._batches):
                return True
        self._exhaustive = False
        return False
