"""Why pods have no node, counted over the nodes as the scheduler does."""

from collections import Counter
from collections.abc import Iterator

from podsize._fit.solver.packing import pack
from podsize._fit.solver.placement import Board
from podsize._fit.solver.problem import Item
from podsize._fit.solver.solving import Outcome
from podsize._fit.wording import counted, some_of
from podsize._model.errors import closest
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import human_amount

_ADD_NODES = "Add nodes, or lower requests or replicas."


def why_alone(outcome: Outcome, item: Item) -> str:
    """For an item that does not fit even with no others placed."""
    board, fitting = outcome.start.copy(), outcome.hopeless[item]
    if not item.each:
        pack(board, [item], "first")
    pods = f"its {counted(item.count, 'pod') if item.count > 1 else 'pod'}{_size(item)}"
    lack = f"there is room for only {fitting:,} of {pods}" if fitting else f"no node takes {pods}"
    return f"{lack}. {_tally(board, item)} {_fix(board, item)}"


def _why_together(outcome: Outcome) -> str:
    item = _first_stuck(outcome)
    name = item.demand.claim.title if item.demand.claim else str(item.demand.key)
    return (
        f"{outcome.cause}. With the others placed, a pod of {name}{_size(item)} finds "
        f"{_tally(outcome.board, item)}"
    )


def why(outcome: Outcome) -> str:
    for item in outcome.hopeless:
        return why_alone(outcome, item)
    return f"{_why_together(outcome)} {_ADD_NODES}"


def _first_stuck(outcome: Outcome) -> Item:
    return min(outcome.board.unplaced(), key=lambda item: item.demand.claim is None)


def lack(outcome: Outcome) -> str:
    if outcome.cause:
        return f"{outcome.cause[0].upper()}{outcome.cause[1:]}."
    return _tally(outcome.board, _first_stuck(outcome))


def _size(item: Item) -> str:
    amounts = ", ".join(f"{r} {human_amount(r, n)}" for r, n in item.need if r != PODS)
    return f" ({amounts})" if amounts else ""


def _open_nodes(board: Board, item: Item) -> list[int]:
    """Where another of its pods would be of use."""
    return [n for n in item.nodes if not item.each or board.placed[item].get(n, 0) < item.each]


def _tally(board: Board, item: Item) -> str:
    index, demand = board.problem.site.index, item.demand
    if demand.daemon:
        nodes = _open_nodes(board, item)
        names = some_of((index.nodes[node].name for node in nodes), most=3)
        return f"Nodes without one ({names}): {', '.join(_shortfalls(board, item, nodes))}."
    reasons, remaining = [], index.all & ~item.mask
    for reason, mask in index.barriers(demand.constraints):
        if count := (remaining & mask).bit_count():
            reasons.append(f"{count:,} {reason}")
            remaining &= ~mask
    reasons[:0] = _shortfalls(board, item, list(item.nodes))
    listed = f": {some_of(reasons, most=8)}" if reasons else ""
    return f"0/{len(index.nodes):,} nodes available{listed}."


def _shortfalls(board: Board, item: Item, nodes: list[int]) -> Iterator[str]:
    explained: set[int] = set()
    for resource, amount in item.need:
        free = board.free[resource]
        if short := [node for node in nodes if free[node] < amount]:
            explained.update(short)
            most = max(free[node] for node in short)
            spare = f"at most {human_amount(resource, most)}" if most > 0 else "none"
            lack = f"short of {resource} ({spare} free)"
            yield f"{len(short):,} {'out of pod slots' if resource == PODS else lack}"
    obstacles = (board.obstacle(item, node) for node in nodes if node not in explained)
    reasons = Counter(token.reason if token else "barred by topology spread" for token in obstacles)
    yield from (f"{count:,} {reason}" for reason, count in sorted(reasons.items()))


def _fix(board: Board, item: Item) -> str:
    if not item.nodes:
        return _misspelling(board, item) or "Change its placement or tolerations, or add a node."
    nodes = _open_nodes(board, item)
    if any(board.room(item, node) or board.obstacle(item, node) for node in nodes):
        return "Add nodes, lower the replicas, or relax that rule."
    if item.each or not board.placed[item]:
        return "Lower its requests, or make more room on a node."
    return _ADD_NODES


def _misspelling(board: Board, item: Item) -> str | None:
    index, constraints = board.problem.site.index, item.demand.constraints
    terms = (rule for term in constraints.node_terms or () for rule in term.labels)
    for key, operator, wanted in (*constraints.node_selector, *terms):
        values = {value for value in index.values(key) if value is not None}
        if operator == "In" and values.isdisjoint(wanted):
            keys = sorted({name for node in index.nodes for name in node.labels})
            meant = closest(wanted[0], sorted(values)) if values else closest(key, keys, 0.8)
            advice = f"Did you mean {meant}?" if meant else "Label a node, or change the selector."
            return f"No node has {key}={wanted[0]}. {advice}"
    return None
