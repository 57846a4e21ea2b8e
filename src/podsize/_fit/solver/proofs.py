"""Counting arguments that no placement exists."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from operator import or_

from podsize._fit.nodes.capacity import Domains
from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item
from podsize._fit.wording import counted
from podsize._model.values.amounts import human_amount

_MOST_SETS = 8
_MOST_SIZES = 32


def capacity(board: Board, item: Item) -> int:
    """At most how many of these pods fit if no others are placed, or enough if all do."""
    rooms, total, plain = {}, 0, not (item.alone or item.spreads)
    for node in board.likely(item, item.nodes):
        if room := board.room(item, node):
            rooms[node], total = room, total + room
            if plain and total >= item.count:
                break
    return capacity_within(item, rooms)


def capacity_within(item: Item, rooms: Mapping[int, int]) -> int:
    bounds = [sum(rooms.values())]
    for token in item.alone:
        by_domain = _by_domain(rooms, token.domains)
        bounds.append(by_domain.pop(None, 0) + len(by_domain))
    for spread in item.spreads:
        by_domain, ceiling = _by_domain(rooms, spread.domains), spread.ceiling
        outside = by_domain.pop(None, 0)
        if spread.pods == item.count:
            emptiest = min(by_domain.values()) if len(by_domain) == len(spread.names) else 0
            ceiling = min(ceiling, emptiest + spread.max_skew)
        bounds.append(outside + sum(min(room, ceiling) for room in by_domain.values()))
    return min(bounds)


def _by_domain(rooms: Mapping[int, int], domains: Domains) -> dict[Hashable | None, int]:
    found: dict[Hashable | None, int] = {}
    for node, room in rooms.items():
        found[domains[node]] = found.get(domains[node], 0) + room
    return found


def confined(items: Sequence[Item], stuck: Sequence[Item]) -> Iterator[tuple[int, list[Item]]]:
    """Sets of nodes around the stuck items, each with the items that cannot leave it."""
    own = islice(sorted(dict.fromkeys(i.mask for i in stuck), key=int.bit_count), _MOST_SETS)
    unions = (reduce(or_, (item.mask for item in group)) for group in (stuck, items))
    for mask in dict.fromkeys((*own, *unions)):
        yield mask, [item for item in items if not item.mask & ~mask]


def crowding(board: Board, items: Sequence[Item], stuck: Sequence[Item]) -> str | None:
    """Why the items cannot all be placed, if some set of nodes is too small for its pods."""
    for mask, inside in confined(items, stuck):
        nodes = board.problem.site.index.members(mask)
        place = f"the {counted(len(nodes), 'node')} that they may use"
        for reason in _shortages(board, inside, nodes, place):
            return reason
    return None


def _shortages(
    board: Board, items: Sequence[Item], nodes: Sequence[int], place: str
) -> Iterator[str]:
    sizes: dict[str, Counter[int]] = {resource: Counter() for resource in board.free}
    for item in items:
        for resource, amount in item.need:
            sizes[resource][amount] += item.count
    gaps = {r: Counter(max(free[node], 0) for node in nodes) for r, free in board.free.items()}
    pods = counted(sum(item.count for item in items), "pod")
    for resource in sizes:
        needed, free = (sum(k * n for k, n in c[resource].items()) for c in (sizes, gaps))
        if needed > free:
            needs, has, short = (human_amount(resource, n) for n in (needed, free, needed - free))
            yield f"{pods} need {resource} {needs}, with {has} free on {place}: short by {short}"
    for resource, counts in sizes.items():
        large = 0
        for size in sorted(counts, reverse=True)[:_MOST_SIZES]:
            large += counts[size]
            slots = sum(gap // size * n for gap, n in gaps[resource].items())
            if large > slots:
                yield (
                    f"{counted(large, 'pod')} need {resource} {human_amount(resource, size)} or "
                    f"more each, with room for {slots:,} such on {place}"
                )
    sharing = Counter(token for item in items for token in item.alone)
    for token in (token for token, holders in sharing.items() if holders > 1):
        rivals = sum(item.count for item in items if token in item.alone)
        domains = {token.domains[node] for node in nodes}
        if None not in domains and rivals > (places := len(domains - token.occupied)):
            yield f"{counted(rivals, 'pod')} must keep apart, with {places:,} places on {place}"
