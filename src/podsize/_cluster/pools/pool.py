"""Something that adds nodes: the machines that it is known to have, and bounds on the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from podsize._cluster.scheduling.constraints import Constraints, NodeTerm, Taint
from podsize._cluster.scheduling.nodes import HOSTNAME, Node
from podsize._model.objects.pod import EMPTY
from podsize._model.objects.selectors import Requirement, Selector
from podsize._model.values.amounts import CPU, WHOLE, Amounts

NODES = "nodes"
"""The resource of a pool's limits of which each node takes one whole."""
ONE_NODE: Amounts = {NODES: WHOLE}
INSTANCE_TYPE = "node.kubernetes.io/instance-type"

_PASSING_TAINTS = ("node.kubernetes.io/", "karpenter.sh/", "ToBeDeletedByClusterAutoscaler")


class Machine(NamedTuple):
    """A node that a pool can add."""

    name: str
    """This names the size. Machines of one name differ only in labels, such as the zone."""
    node: Node
    capacity: Amounts
    """What it takes from the pool's limits."""
    is_estimate: bool = False
    """It is True if no given node has this size."""


class SizeBound(NamedTuple):
    """The least and the most that some of a pool's machines may have."""

    least_capacity: Amounts = ONE_NODE
    most_allocatable: Amounts = {}
    has_others: bool = True
    """Whether they may have any amount of a resource that is not named."""


class Pool(Struct, frozen=True, eq=False):
    name: str
    title: str
    machines: Sequence[Machine] = ()
    """The pool's preferred machines come first."""
    is_exact: bool = False
    """Whether it has no other machines."""
    left: Amounts = {}
    """What its limits leave for new nodes."""
    bounds: Sequence[SizeBound] = (SizeBound(),)
    """Each of its machines, known or not, is within one of these."""
    taints: tuple[Taint, ...] = ()
    requirements: Selector = ()
    may_set: Callable[[str], bool] = lambda _: False
    """Whether its nodes may have a label that `requirements` do not name."""
    not_for: frozenset[str] = frozenset()
    """Namespaces that it does not serve."""
    doubt: str = "its machines are not all known"
    given: int = 0
    """How many of the given Nodes are its own."""
    least: int = 0
    most: int | None = None
    """`least` and `most` are the policy's bounds on the pool's number of nodes."""
    price: Fraction | None = None
    sized_by: str = ""
    """The setting that says how large its machines are."""
    limits: Amounts = {}
    """A NodePool's limits, as they are written."""

    def room(self, capacity: Amounts, taken: Amounts = EMPTY) -> int | None:
        """Return how many nodes of one capacity the limits allow, or None for any number."""
        limited = (r for r in self.left if capacity.get(r))
        counts = (max(self.left[r] - taken.get(r, 0), 0) // capacity[r] for r in limited)
        return min(counts, default=None)

    def admits(self, constraints: Constraints, namespace: str) -> bool:
        """Whether some node that it may add suits a pod's tolerations and selectors."""
        blocking = (taint for taint in self.taints if taint.is_hard)
        tolerated = all(map(constraints.tolerates, blocking))
        if not tolerated or constraints.node_name or namespace in self.not_for:
            return False
        own = (NodeTerm((), ()),) if constraints.node_terms is None else constraints.node_terms
        return all(
            any(self._allows(term, constraints.node_selector) for term in terms)
            for terms in (own, *constraints.volume_terms)
        )

    def _allows(self, term: NodeTerm, selector: Selector) -> bool:
        rules = (*selector, *term.labels)
        if any(rule.operator == "In" for rule in term.fields):
            return False
        for key in {rule.key for rule in rules}:
            own = [rule for rule in self.requirements if rule.key == key]
            both = [*own, *(rule for rule in rules if rule.key == key)]
            is_free = own or (key != HOSTNAME and self.may_set(key))
            values = _candidates(both) if is_free else [None]
            if not any(all(rule.accepts(value) for rule in both) for value in values):
                return False
        return True

    def most_pods(self, need: Amounts) -> int | None:
        """Return the most pods of one size that new nodes can hold, or None for any number."""
        most = [self._most_within(bound, need) for bound in self.bounds]
        in_all = self.room(need)
        by_size = None if None in most else max(filter(None, most), default=0)
        return min((n for n in (in_all, by_size) if n is not None), default=None)

    def _most_within(self, bound: SizeBound, need: Amounts) -> int | None:
        capacity, size, has_others = bound
        bounded = (r for r in need if r in size or not has_others)
        each = min((size.get(r, 0) // need[r] for r in bounded), default=None)
        if each == 0 or self.room(capacity) == 0:
            return 0
        # What whole nodes of this size leave over may go to smaller ones.
        limited = [r for r in self.left if capacity.get(r)] if each else []
        return min(((each or 0) * self.left[r] // capacity[r] for r in limited), default=None)

    def most_of(self, resource: str) -> int | None:
        """Return the most of a resource that new nodes can offer, or None for any amount."""
        amounts = [self.left.get(resource)]
        if NODES in self.left and all(resource in b.most_allocatable for b in self.bounds):
            largest = max((b.most_allocatable[resource] for b in self.bounds), default=0)
            amounts.append(largest * (self.left[NODES] // WHOLE))
        return min((amount for amount in amounts if amount is not None), default=None)


def _candidates(rules: Iterable[Requirement]) -> list[str | None]:
    """Return values to try. If any value meets the rules, one of these does."""
    values: list[str | None] = [None, "\0"]
    for rule in rules:
        values += rule.values
        if rule.operator in ("Gt", "Lt") and (number := whole_number(rule.values[0])) is not None:
            values += (str(number + step) for step in (-1, 1))
    return values


def whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else None


def lasting_taints(node: Node) -> tuple[Taint, ...]:
    """Return a node's taints, except those that only report its present state."""
    blocking = (taint for taint in node.taints if taint.is_hard)
    return tuple(taint for taint in blocking if not taint.key.startswith(_PASSING_TAINTS))


def relabelled(machine: Machine, labels: Mapping[str, str]) -> Machine:
    return machine._replace(node=replace(machine.node, labels={**machine.node.labels, **labels}))


def machines_like(nodes: Iterable[Node], capacity: Callable[[Node], Amounts]) -> list[Machine]:
    """Return one machine for each size and set of labels, the largest first."""
    found: dict[object, Machine] = {}
    for node in (node for node in nodes if node.allocatable):
        labels = {key: value for key, value in node.labels.items() if node.name not in value}
        name = labels.get(INSTANCE_TYPE, f"like {node.name}")
        fresh = Node(node.name, labels, node.allocatable, lasting_taints(node))
        size = tuple(sorted(node.allocatable.items()))
        found.setdefault((size, *sorted(labels.items())), Machine(name, fresh, capacity(node)))
    return sorted(found.values(), key=lambda each: -each.node.allocatable.get(CPU, 0))
