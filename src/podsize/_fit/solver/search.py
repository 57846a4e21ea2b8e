"""Trying every placement, within an effort that is counted in steps so that results repeat."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from podsize._fit.nodes.capacity import Token
from podsize._fit.solver.packing import MOST_SPREAD_PODS
from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item, Spread
from podsize._fit.solver.proofs import capacity_within
from podsize._model.results.fit import Verdict


class Effort:
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> bool:
        """False once it is used up."""
        self.steps -= steps
        return self.steps >= 0

    @contextmanager
    def lend(self, steps: int) -> Iterator["Effort"]:
        """A smaller effort, which costs this one what is used of it."""
        share = Effort(steps)
        yield share
        self.spend(steps - max(share.steps, 0))


class Search:
    """Item by item, each shared out over its nodes in every way that is not a mirror image."""

    def __init__(self, start: Board, items: Sequence[Item], effort: Effort) -> None:
        self._start, self._items, self._effort = start, items, effort
        self.board = start.copy()
        self._nodes = sorted({node for item in items for node in item.nodes})
        tokens = dict.fromkeys(token for item in items for token in (*item.leaves, *item.avoids))
        spreads = dict.fromkeys(spread for item in items for spread in item.spreads)
        self._tallies: list[Token | Spread] = [*tokens, *spreads]
        # One that also counts pods outside the search cannot be judged here.
        self._spreads = [
            s for s in spreads if s.pods == sum(item.count for item in items if s in item.spreads)
        ]
        self._exhaustive = True

    def run(self) -> Verdict:
        items, dead_ends = self._items, set()
        if not self._effort.spend(len(self._nodes) * (len(items) + len(self._tallies))):
            return "unknown"
        kinds = self._kinds()
        stack = [self._shares(items[0], self._states(kinds))]
        while stack and self._effort.steps >= 0:
            if not next(stack[-1], False):
                stack.pop()
            elif len(stack) == len(items):
                if self._is_reachable():
                    return "fits"
            else:
                states, rest = self._states(kinds), items[len(stack) :]
                position = len(stack), tuple(sorted(states.values()))
                if position not in dead_ends and self._has_hope(rest):
                    stack.append(self._shares(rest[0], states))
                dead_ends.add(position)
        return "does-not-fit" if self._exhaustive and self._effort.steps >= 0 else "unknown"

    def _kinds(self) -> dict[int, int]:
        """Number the nodes so that those that no item can tell apart share a number."""
        sizes = [Counter(tally.domains[node] for node in self._nodes) for tally in self._tallies]
        numbers: dict[Hashable, int] = {}
        kinds = {}
        for node in self._nodes:
            traits: list[Hashable] = [item.mask >> node & 1 for item in self._items]
            for tally, size in zip(self._tallies, sizes, strict=True):
                domain = tally.domains[node]
                occupied = isinstance(tally, Token) and domain in tally.occupied
                traits.append((domain,) if domain is None or size[domain] > 1 else occupied)
            kinds[node] = numbers.setdefault(tuple(traits), len(numbers))
        return kinds

    def _states(self, kinds: dict[int, int]) -> dict[int, tuple[int, ...]]:
        free, taken, tallies = self.board.free.values(), self.board.taken, self._tallies
        self._effort.spend(len(kinds) * (1 + len(tallies) // 4))
        return {
            node: (
                *[amounts[node] for amounts in free],
                kind,
                *[taken.get((tally, tally.domains[node]), 0) for tally in tallies],
            )
            for node, kind in kinds.items()
        }

    def _room(self, item: Item, node: int) -> int:
        room = self.board.room(item, node)
        for spread in item.spreads:
            if (domain := spread.domains[node]) is not None:
                room = min(room, spread.ceiling - self.board.taken.get((spread, domain), 0))
        return room

    def _has_hope(self, items: Sequence[Item]) -> bool:
        """Whether each item has room, and the room that any of them can use is enough for all."""
        usable = {resource: dict.fromkeys(self._nodes, 0) for resource in self.board.free}
        needed = dict.fromkeys(usable, 0)
        for item in items:
            self._effort.spend(len(item.nodes))
            rooms = {node: room for node in item.nodes if (room := self._room(item, node))}
            if capacity_within(item, rooms) < item.count:
                return False
            for resource, amount in item.need:
                needed[resource] += amount * item.count
                for node, room in rooms.items():
                    usable[resource][node] += amount * room
        return all(
            sum(min(n, free[node]) for node, n in usable[resource].items() if n) >= needed[resource]
            for resource, free in self.board.free.items()
        )

    def _shares(self, item: Item, states: dict[int, tuple[int, ...]]) -> Iterator[bool]:
        """Yield with the item placed in each way in turn. The board ends as it began."""
        board = self.board
        nodes = sorted((n for n in item.nodes if self._room(item, n)), key=states.__getitem__)
        rooms = [self._room(item, node) for node in nodes]
        beyond = [*accumulate(reversed(rooms), initial=0)][::-1]
        shares: list[int] = []
        while self._effort.spend(1):
            at, left = len(shares), board.left[item]
            if 0 < left <= beyond[at]:
                most = min(left, self._room(item, nodes[at]))
                mirrored = at and states[nodes[at]] == states[nodes[at - 1]]
                shares.append(min(most, shares[-1]) if mirrored else most)
                board.put(item, nodes[at], shares[-1])
                continue
            if not left:
                yield True
            # Take one pod from the last node that can spare it to those after it.
            while shares and not (shares[-1] and board.left[item] < beyond[len(shares)]):
                board.put(item, nodes[len(shares) - 1], -shares[-1])
                shares.pop()
            if not shares:
                return
            shares[-1] -= 1
            board.put(item, nodes[len(shares) - 1], -1)

    def _is_reachable(self) -> bool:
        """The scheduler checks a spread pod by pod, so some order must keep every spread even."""
        board = self.board
        if any(board.skew(spread) > spread.max_skew for spread in self._spreads):
            return False
        pods = sum(spread.pods for spread in self._spreads)
        if not pods or len(self._items) < len(self._start.unplaced()):
            return True
        if pods <= MOST_SPREAD_PODS and self._effort.spend(pods + len(self._nodes)):
            replay = self._start.copy()
            replay.follow({item: board.placed[item] for item in self._items})
            if not any(replay.left[item] for item in self._items):
                return True
        self._exhaustive = False
        return False
