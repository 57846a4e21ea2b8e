"""Why pods have no node, counted over the nodes as the scheduler does."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.scheduling.constraints import Port, SoleClaim
from podsize._fit.nodes.attempts import Attempt
from podsize._fit.nodes.placer import Answer
from podsize._fit.release import GangMinimum, PodSetRollout
from podsize._fit.result import ALL_NODES, WHEN
from podsize._fit.solver.packing import pack
from podsize._fit.solver.placement import Placement
from podsize._fit.solver.problem import Conflict, PodBatch
from podsize._fit.solver.reasons import (
    NoArrangement,
    Reason,
    TooFewDomains,
    TooFewSlots,
    TooLittleInAll,
)
from podsize._model.errors import closest
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import human_amount
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted, some_of

_CODES = {
    "declared": Fitting.NODES_EXCEEDED,
    "max": Fitting.NODES_EXCEEDED_AT_MAX,
    "rollout": Fitting.NODES_EXCEEDED_IN_ROLLOUT,
}
_ADD_NODES = "Add nodes, or lower requests or replicas."
_BARRIERS = {
    "name": "not named {}",
    "cordon": "cordoned",
    "taint": "tainted {}",
    "selector": "outside its node selector or affinity",
    "volume": "out of its volume's reach",
    "label": "without the label {}",
}


def of_pod_set(
    rollout: PodSetRollout, scenario: Scenario, attempt: Attempt, batch: PodBatch, advice: str
) -> Finding:
    text = f"{WHEN[scenario]}, {_why_alone(attempt, batch)}{advice}"
    return rollout.finding(_CODES[scenario], text, scenario)


def of_all(first: PodSetRollout, scenario: Scenario, answer: Answer, advice: str) -> Finding:
    text = f"the pods do not all fit the nodes {WHEN[scenario]}: {_why(answer)}{advice}"
    return replace(first.locate(_CODES[scenario], ALL_NODES, text, scenario), stands_alone=True)


def of_gang(gang: GangMinimum, answer: Answer) -> Finding:
    text = f"its gang's minimum of {counted(gang.min_member, 'pod')} cannot start: {_why(answer)}"
    return gang.members[0][0].locate(Fitting.GANG_CANNOT_START, gang.key, text, "declared")


def unknown(scenario: Scenario, reasons: Sequence[str]) -> Finding:
    code, listed = Fitting.NODES_UNKNOWN, some_of(reasons, "; ")
    text = f"whether the pods fit the nodes {WHEN[scenario]} is unknown: {listed}."
    return Finding(
        code.slug, code.severity, text, key=ALL_NODES, scenario=scenario, stands_alone=True
    )


def _why_alone(attempt: Attempt, batch: PodBatch) -> str:
    """Explain a batch that does not fit even with no others placed."""
    placement, fitting = attempt.start.copy(), attempt.hopeless[batch]
    if not batch.each:
        pack(placement, [batch], "first")
    pods = f"its {counted(batch.count, 'pod') if batch.count > 1 else 'pod'}{_size(batch)}"
    lack = f"there is room for only {fitting:,} of {pods}" if fitting else f"no node takes {pods}"
    return f"{lack}. {_tally(attempt, placement, batch)} {_fix(attempt, placement, batch)}"


def _worded(reason: Reason) -> str:
    if isinstance(reason, NoArrangement):
        return "no arrangement of the pods holds them all"
    pods = counted(reason.pods, "pod")
    place = f"the {counted(reason.nodes, 'node')} that they may use"
    match reason:
        case TooLittleInAll(resource=resource, needed=needed, free=free):
            needs, has, short = (human_amount(resource, n) for n in (needed, free, needed - free))
            return f"{pods} need {resource} {needs}, with {has} free on {place}: short by {short}"
        case TooFewSlots(resource=resource, size=size, slots=slots):
            each = f"{resource} {human_amount(resource, size)} or more each"
            return f"{pods} need {each}, with room for {slots:,} such on {place}"
        case TooFewDomains(domains=domains):
            return f"{pods} must keep apart, with {domains:,} places on {place}"


def _why(answer: Answer) -> str:
    attempt = answer.attempt
    if answer.limit:
        return f"{answer.limit}. Raise a limit, or lower requests or replicas."
    if not attempt.cause:
        return _why_alone(attempt, next(iter(attempt.hopeless)))
    batch = _first_stuck(attempt)
    demand = attempt.demands[batch]
    name = demand.rollout.title if demand.rollout else str(demand.key)
    return (
        f"{_worded(attempt.cause)}. With the others placed, a pod of {name}{_size(batch)} finds "
        f"{_tally(attempt, attempt.placement, batch)} {_ADD_NODES}"
    )


def _first_stuck(attempt: Attempt) -> PodBatch:
    return min(
        attempt.placement.unplaced(), key=lambda batch: attempt.demands[batch].rollout is None
    )


def no_next_pod(attempt: Attempt) -> str:
    if attempt.cause:
        lack = f"{_worded(attempt.cause)}."
    else:
        lack = _tally(attempt, attempt.placement, _first_stuck(attempt))
    return (
        "the nodes have no room for the next new pod beside the old ones that must stay. "
        f"{lack[0].upper()}{lack[1:]} Raise maxUnavailable, or add a node."
    )


def _size(batch: PodBatch) -> str:
    amounts = ", ".join(f"{r} {human_amount(r, n)}" for r, n in batch.need if r != PODS)
    return f" ({amounts})" if amounts else ""


def _open_nodes(placement: Placement, batch: PodBatch) -> list[int]:
    """Return the batch's nodes, but for a DaemonSet only those that still lack its pod."""
    return [
        n for n in batch.nodes if not batch.each or placement.placed[batch].get(n, 0) < batch.each
    ]


def _tally(attempt: Attempt, placement: Placement, batch: PodBatch) -> str:
    index, demand = attempt.capacity.index, attempt.demands[batch]
    if demand.daemon:
        nodes = _open_nodes(placement, batch)
        names = some_of((index.nodes[node].name for node in nodes), most=3)
        shortfalls = ", ".join(_shortfalls(attempt, placement, batch, nodes))
        return f"Nodes without one ({names}): {shortfalls}."
    reasons, remaining = [], index.all & ~batch.mask
    for kind, mask, subject in index.barriers(demand.constraints):
        if count := (remaining & mask).bit_count():
            reasons.append(f"{count:,} {_BARRIERS[kind].format(subject)}")
            remaining &= ~mask
    reasons[:0] = _shortfalls(attempt, placement, batch, list(batch.nodes))
    listed = f": {some_of(reasons, most=8)}" if reasons else ""
    return f"0/{len(index.nodes):,} nodes available{listed}."


def _shortfalls(
    attempt: Attempt, placement: Placement, batch: PodBatch, nodes: list[int]
) -> Iterator[str]:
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
    reasons = Counter(_obstacle(attempt, conflict) for conflict in obstacles)
    yield from (f"{count:,} {reason}" for reason, count in sorted(reasons.items()))


def _obstacle(attempt: Attempt, conflict: Conflict | None) -> str:
    if conflict is None:
        return "barred by topology spread"
    if isinstance(cause := attempt.capacity.causes[conflict], Port):
        return f"with host port {cause.number} taken"
    if isinstance(cause, SoleClaim):
        return f"barred by the ReadWriteOncePod claim {cause.name}"
    return "barred by pod anti-affinity"


def _fix(attempt: Attempt, placement: Placement, batch: PodBatch) -> str:
    if not batch.nodes:
        return _misspelling(attempt, batch) or "Change its placement or tolerations, or add a node."
    nodes = _open_nodes(placement, batch)
    if any(placement.room(batch, node) or placement.obstacle(batch, node) for node in nodes):
        return "Add nodes, lower the replicas, or relax that rule."
    if batch.each or not placement.placed[batch]:
        return "Lower its requests, or make more room on a node."
    return _ADD_NODES


def _misspelling(attempt: Attempt, batch: PodBatch) -> str | None:
    index, constraints = attempt.capacity.index, attempt.demands[batch].constraints
    terms = (rule for term in constraints.node_terms or () for rule in term.labels)
    for key, operator, accepted in (*constraints.node_selector, *terms):
        values = {value for value in index.values(key) if value is not None}
        if operator == "In" and values.isdisjoint(accepted):
            keys = sorted({name for node in index.nodes for name in node.labels})
            meant = closest(accepted[0], sorted(values)) if values else closest(key, keys, 0.8)
            advice = f"Did you mean {meant}?" if meant else "Label a node, or change the selector."
            return f"No node has {key}={accepted[0]}. {advice}"
    return None
