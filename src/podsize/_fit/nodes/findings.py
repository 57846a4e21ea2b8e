"""Why pods have no node, counted over the nodes as the scheduler does."""

from collections import Counter
from collections.abc import Iterator

from podsize._fit.solver.packing import pack
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import PodBatch
from podsize._fit.solver.solving import Solution
from podsize._fit.wording import counted, some_of
from podsize._model.errors import closest
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import human_amount

_ADD_NODES = "Add nodes, or lower requests or replicas."


def why_alone(outcome: Solution, batch: PodBatch) -> str:
    """For a batch that does not fit even with no others placed."""
    placement, fitting = outcome.start.copy(), outcome.hopeless[batch]
    if not batch.each:
        pack(placement, [batch], "first")
    pods = f"its {counted(batch.count, 'pod') if batch.count > 1 else 'pod'}{_size(batch)}"
    lack = f"there is room for only {fitting:,} of {pods}" if fitting else f"no node takes {pods}"
    return f"{lack}. {_tally(placement, batch)} {_fix(placement, batch)}"


def _why_together(outcome: Solution) -> str:
    batch = _first_stuck(outcome)
    name = batch.demand.claim.title if batch.demand.claim else str(batch.demand.key)
    return (
        f"{outcome.cause}. With the others placed, a pod of {name}{_size(batch)} finds "
        f"{_tally(outcome.placement, batch)}"
    )


def why(outcome: Solution) -> str:
    for batch in outcome.hopeless:
        return why_alone(outcome, batch)
    return f"{_why_together(outcome)} {_ADD_NODES}"


def _first_stuck(outcome: Solution) -> PodBatch:
    return min(outcome.placement.unplaced(), key=lambda batch: batch.demand.claim is None)


def lack(outcome: Solution) -> str:
    if outcome.cause:
        return f"{outcome.cause[0].upper()}{outcome.cause[1:]}."
    return _tally(outcome.placement, _first_stuck(outcome))


def _size(batch: PodBatch) -> str:
    amounts = ", ".join(f"{r} {human_amount(r, n)}" for r, n in batch.need if r != PODS)
    return f" ({amounts})" if amounts else ""


def _open_nodes(placement: Placement, batch: PodBatch) -> list[int]:
    """Where another of its pods would be of use."""
    return [
        n for n in batch.nodes if not batch.each or placement.placed[batch].get(n, 0) < batch.each
    ]


def _tally(placement: Placement, batch: PodBatch) -> str:
    index, demand = placement.problem.node_capacity.index, batch.demand
    if demand.daemon:
        nodes = _open_nodes(placement, batch)
        names = some_of((index.nodes[node].name for node in nodes), most=3)
        return f"Nodes without one ({names}): {', '.join(_shortfalls(placement, batch, nodes))}."
    reasons, remaining = [], index.all & ~batch.mask
    for reason, mask in index.barriers(demand.constraints):
        if count := (remaining & mask).bit_count():
            reasons.append(f"{count:,} {reason}")
            remaining &= ~mask
    reasons[:0] = _shortfalls(placement, batch, list(batch.nodes))
    listed = f": {some_of(reasons, most=8)}" if reasons else ""
    return f"0/{len(index.nodes):,} nodes available{listed}."


def _shortfalls(placement: Placement, batch: PodBatch, nodes: list[int]) -> Iterator[str]:
    explained: set[int] = set()
    for resource, amount in batch.need:
        free = placement.free[resource]
        if short := [node for node in nodes if free[node] < amount]:
            explained.update(short)
            most = max(free[node] for node in short)
            spare = f"at most {human_amount(resource, most)}" if most > 0 else "none"
            lack = f"short of {resource} ({spare} free)"
            yield f"{len(short):,} {'out of pod slots' if resource == PODS else lack}"
    obstacles = (placement.obstacle(batch, node) for node in nodes if node not in explained)
    reasons = Counter(token.reason if token else "barred by topology spread" for token in obstacles)
    yield from (f"{count:,} {reason}" for reason, count in sorted(reasons.items()))


def _fix(placement: Placement, batch: PodBatch) -> str:
    if not batch.nodes:
        return (
            _misspelling(placement, batch) or "Change its placement or tolerations, or add a node."
        )
    nodes = _open_nodes(placement, batch)
    if any(placement.room(batch, node) or placement.obstacle(batch, node) for node in nodes):
        return "Add nodes, lower the replicas, or relax that rule."
    if batch.each or not placement.placed[batch]:
        return "Lower its requests, or make more room on a node."
    return _ADD_NODES


def _misspelling(placement: Placement, batch: PodBatch) -> str | None:
    index, constraints = placement.problem.node_capacity.index, batch.demand.constraints
    terms = (rule for term in constraints.node_terms or () for rule in term.labels)
    for key, operator, wanted in (*constraints.node_selector, *terms):
        values = {value for value in index.values(key) if value is not None}
        if operator == "In" and values.isdisjoint(wanted):
            keys = sorted({name for node in index.nodes for name in node.labels})
            meant = closest(wanted[0], sorted(values)) if values else closest(key, keys, 0.8)
            advice = f"Did you mean {meant}?" if meant else "Label a node, or change the selector."
            return f"No node has {key}={wanted[0]}. {advice}"
    return None
