"""Counting arguments that no placement exists."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from operator import or_

from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import Domains, PodBatch
from podsize._fit.solver.reasons import Reason, TooFewDomains, TooFewSlots, TooLittleInAll

_MOST_SETS = 8
_MOST_SIZES = 32


def capacity(placement: Placement, batch: PodBatch) -> int:
    """Bound how many of these pods fit by themselves. Counting stops once all of them do."""
    rooms, total, plain = {}, 0, not (batch.alone or batch.spreads)
    for node in placement.likely(batch, batch.nodes):
        if room := placement.room(batch, node):
            rooms[node], total = room, total + room
            if plain and total >= batch.count:
                break
    return capacity_within(batch, rooms)


def capacity_within(batch: PodBatch, rooms: Mapping[int, int]) -> int:
    bounds = [sum(rooms.values())]
    for conflict in batch.alone:
        by_domain = _by_domain(rooms, conflict.domains)
        bounds.append(by_domain.pop(None, 0) + len(by_domain))
    for spread in batch.spreads:
        by_domain, ceiling = _by_domain(rooms, spread.domains), spread.ceiling
        outside = by_domain.pop(None, 0)
        if spread.pods == batch.count:
            emptiest = min(by_domain.values()) if len(by_domain) == len(spread.names) else 0
            ceiling = min(ceiling, emptiest + spread.max_skew)
        bounds.append(outside + sum(min(room, ceiling) for room in by_domain.values()))
    return min(bounds)


def _by_domain(rooms: Mapping[int, int], domains: Domains) -> dict[Hashable | None, int]:
    found: dict[Hashable | None, int] = {}
    for node, room in rooms.items():
        found[domains[node]] = found.get(domains[node], 0) + room
    return found


def confined(
    batches: Sequence[PodBatch], stuck: Sequence[PodBatch]
) -> Iterator[tuple[int, list[PodBatch]]]:
    """Yield sets of nodes that stuck batches may use, each with the batches held to it."""
    own = islice(sorted(dict.fromkeys(i.mask for i in stuck), key=int.bit_count), _MOST_SETS)
    unions = (reduce(or_, (batch.mask for batch in group)) for group in (stuck, batches))
    for mask in dict.fromkeys((*own, *unions)):
        yield mask, [batch for batch in batches if not batch.mask & ~mask]


def shortage(
    placement: Placement, batches: Sequence[PodBatch], stuck: Sequence[PodBatch]
) -> Reason | None:
    """Look for a set of nodes that is too small for the pods that cannot leave it."""
    for mask, inside in confined(batches, stuck):
        nodes = placement.problem.node_sets.members(mask)
        if reason := next(_shortages(placement, inside, nodes), None):
            return reason
    return None


def _shortages(
    placement: Placement, batches: Sequence[PodBatch], nodes: Sequence[int]
) -> Iterator[Reason]:
    sizes: dict[str, Counter[int]] = {resource: Counter() for resource in placement.free}
    for batch in batches:
        for resource, amount in batch.need:
            sizes[resource][amount] += batch.count
    spare = {r: Counter(max(free[node], 0) for node in nodes) for r, free in placement.free.items()}
    pods = sum(batch.count for batch in batches)
    for resource in sizes:
        needed, free = (sum(k * n for k, n in c[resource].items()) for c in (sizes, spare))
        if needed > free:
            yield TooLittleInAll(len(nodes), pods, resource, needed, free)
    for resource, counts in sizes.items():
        large = 0
        for size in sorted(counts, reverse=True)[:_MOST_SIZES]:
            large += counts[size]
            slots = sum(piece // size * n for piece, n in spare[resource].items())
            if large > slots:
                yield TooFewSlots(len(nodes), large, resource, size, slots)
    sharing = Counter(conflict for batch in batches for conflict in batch.alone)
    for conflict in (conflict for conflict, holders in sharing.items() if holders > 1):
        rivals = sum(batch.count for batch in batches if conflict in batch.alone)
        domains = {conflict.domains[node] for node in nodes}
        if None not in domains and rivals > (places := len(domains - conflict.occupied)):
            yield TooFewDomains(len(nodes), rivals, places)
