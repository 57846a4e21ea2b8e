"""Nodes, and which of them a pod may use. A set of nodes is an integer with a bit for each."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._cluster.scheduling.constraints import CORDON, Constraints, NodeTerm, SpreadRule, Taint
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.selectors import Requirement, Selector
from podsize._model.policy.node_pools import NodePool
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import WHOLE, Amounts

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
FARGATE = Requirement("eks.amazonaws.com/compute-type", "In", ("fargate",))

_KUBELET_PODS = {PODS: 110 * WHOLE}
CORDON_TAINT = Taint(CORDON, "", "NoSchedule")
UNREADY_TAINTS = {
    "False": "node.kubernetes.io/not-ready",
    "Unknown": "node.kubernetes.io/unreachable",
}


class Node(Struct, frozen=True, gc=False):
    name: str
    labels: Mapping[str, str]
    allocatable: Amounts
    """It is empty if the node's size is not known."""
    taints: tuple[Taint, ...]
    cordoned: bool = False
    is_new: bool = True
    """Whether it has yet to get its DaemonSets' pods."""
    pool: str | None = None
    """For a node that podsize makes up, this names its group within a pool."""
    capacity: Amounts = {}
    """What a pool's limits count, if it is known."""

    @property
    def down_taint(self) -> str:
        """Return the key of the taint that says the node is not ready, or "" if it is ready."""
        return next((t.key for t in reversed(self.taints) if t.key in UNREADY_TAINTS.values()), "")

    def holds(self, need: Amounts) -> bool:
        """Whether the node has room for this much while it is empty."""
        return all(self.allocatable.get(resource, 0) >= amount for resource, amount in need.items())


class Barrier(NamedTuple):
    """One reason that keeps a pod off some nodes, whatever runs there."""

    kind: Literal["name", "cordon", "taint", "selector", "volume", "label"]
    mask: int
    subject: Taint | str = ""


def read_node(name: str, root: Field, running: Field | None) -> Node:
    """A Node's status belongs to its kubelet, so one in the input may leave it to `running`."""
    statuses = [root["status"], *([running["status"]] if running is not None else [])]
    taints = [
        Taint(taint["key"].text(), taint["value"].text(), taint["effect"].text())
        for taint in root["spec"]["taints"].items()
    ]
    return Node(
        name,
        {HOSTNAME: name, **root["metadata"]["labels"].texts()},
        _allocatable(statuses),
        (*taints, *_readiness_taints(statuses[-1])),
        root["spec"]["unschedulable"].flag(),
        running is None,
        capacity=statuses[-1]["capacity"].amounts(),
    )


def _allocatable(statuses: Iterable[Field]) -> Amounts:
    for field in (status[key] for status in statuses for key in ("allocatable", "capacity")):
        errors = field.reporter.errors
        size = field.amounts()
        if field.reporter.errors > errors:
            break
        if size:
            return {**_KUBELET_PODS, **size}
    return {}


def _readiness_taints(status: Field) -> Iterator[Taint]:
    """Kubernetes taints a node that is not ready, but a hand-written Node may lack that."""
    for condition in status["conditions"].items():
        if is_unready(condition.value):
            yield Taint(UNREADY_TAINTS[str(condition["status"].value)], "", "NoSchedule")


def is_unready(condition: object) -> bool:
    is_readiness = dig(condition, ("type",)) == "Ready"
    return is_readiness and str(dig(condition, ("status",))) in UNREADY_TAINTS


def pool_node(pool: NodePool, number: int) -> Node:
    name = f"{pool.name}/{number}"
    return Node(
        name,
        {"kubernetes.io/os": "linux", **pool.labels, HOSTNAME: name},
        {**_KUBELET_PODS, **{resource: int(size) for resource, size in pool.allocatable.items()}},
        tuple(Taint(taint.key, taint.value, taint.effect) for taint in pool.taints),
        pool=pool.name,
    )


def mask_of(positions: Iterable[int]) -> int:
    return sum(1 << position for position in set(positions))


def _untolerated(tainted: Mapping[Taint, int], constraints: Constraints) -> dict[Taint, int]:
    return {taint: mask for taint, mask in tainted.items() if not constraints.tolerates(taint)}


class NodeIndex:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.position = {node.name: position for position, node in enumerate(nodes)}
        self.all = (1 << len(nodes)) - 1
        self._cordoned = mask_of(i for i, node in enumerate(nodes) if node.cordoned)
        self._tainted: dict[Taint, int] = {}
        self._softly_tainted: dict[Taint, int] = {}
        for position, node in enumerate(nodes):
            for taint in node.taints:
                masks = self._tainted if taint.is_hard else self._softly_tainted
                masks[taint] = masks.get(taint, 0) | 1 << position
        self._values: dict[str, list[str | None]] = {}
        self._by_value: dict[str, dict[str | None, int]] = {}
        self._by_rule: dict[Requirement, int] = {}
        self._members: dict[int, list[int]] = {}
        self._domains: dict[tuple[str, int], tuple[list[str | None], frozenset[str]]] = {}
        self._groups: dict[tuple[str, int], list[list[int]]] = {}

    def members(self, mask: int) -> list[int]:
        if mask not in self._members:
            self._members[mask] = [bit.start() for bit in re.finditer("1", bin(mask)[::-1])]
        return self._members[mask]

    def values(self, key: str) -> list[str | None]:
        """Return each node's value for a label."""
        if key not in self._values:
            self._values[key] = [node.labels.get(key) for node in self.nodes]
        return self._values[key]

    def domains(self, key: str, mask: int) -> tuple[list[str | None], frozenset[str]]:
        """Return each node's value for a label (None outside the set), and all those values."""
        if (key, mask) not in self._domains:
            inside = set(self.members(mask))
            values = [value if i in inside else None for i, value in enumerate(self.values(key))]
            self._domains[key, mask] = values, frozenset(v for v in values if v is not None)
        return self._domains[key, mask]

    def grouped(self, key: str, mask: int) -> list[list[int]]:
        """Group a set's nodes by their value for a label."""
        if (key, mask) not in self._groups:
            groups: dict[str | None, list[int]] = {}
            for node in self.members(mask):
                groups.setdefault(self.values(key)[node], []).append(node)
            self._groups[key, mask] = list(groups.values())
        return self._groups[key, mask]

    def selected(self, constraints: Constraints) -> int:
        mask = self._matching(constraints.node_selector)
        if constraints.node_terms is None:
            return mask
        return mask & self.in_any(constraints.node_terms)

    def in_any(self, terms: Iterable[NodeTerm]) -> int:
        return reduce(or_, map(self._in_term, terms), 0)

    def _in_term(self, term: NodeTerm) -> int:
        mask = self._matching(term.labels)
        for rule in term.fields:
            named = self.named(rule.values)
            mask &= named if rule.operator == "In" else ~named
        return mask

    def named(self, names: Iterable[str]) -> int:
        return mask_of(self.position[name] for name in names if name in self.position)

    def _matching(self, selector: Selector) -> int:
        for rule in selector:
            if rule not in self._by_rule:
                masks = self._masks(rule.key)
                # There may be a rule for each node, so an `In` must not look at every value.
                values = rule.values if rule.operator == "In" else filter(rule.accepts, masks)
                self._by_rule[rule] = reduce(or_, (masks.get(value, 0) for value in values), 0)
        return reduce(and_, map(self._by_rule.__getitem__, selector), self.all)

    def _masks(self, key: str) -> Mapping[str | None, int]:
        """Return the nodes that have each value of a label. None stands for those without it."""
        if key not in self._by_value:
            masks = self._by_value[key] = {}
            for position, value in enumerate(self.values(key)):
                masks[value] = masks.get(value, 0) | 1 << position
        return self._by_value[key]

    @property
    def fargate(self) -> int:
        """The Fargate nodes. Each was made for one pod, and runs no DaemonSet."""
        return self._matching((FARGATE,))

    def labelled(self, keys: Iterable[str]) -> int:
        return self._matching(tuple(Requirement(key, "Exists") for key in keys))

    def untolerated(self, constraints: Constraints) -> dict[Taint, int]:
        return _untolerated(self._tainted, constraints)

    def discouraged(self, constraints: Constraints) -> Iterable[int]:
        """Return the nodes of each `PreferNoSchedule` taint that the pod does not tolerate."""
        return _untolerated(self._softly_tainted, constraints).values()

    def barriers(self, constraints: Constraints, *, daemon: bool = False) -> list[Barrier]:
        """List what keeps a pod off nodes, in the order of the scheduler's filters."""
        taints, found = sorted(self.untolerated(constraints).items()), []
        if name := constraints.node_name:
            # Only the kubelet looks at such a pod.
            found.append(Barrier("name", ~self.named([name]), name))
            taints = [(taint, mask) for taint, mask in taints if taint.effect == "NoExecute"]
        elif not constraints.tolerates(CORDON_TAINT):
            found.append(Barrier("cordon", self._cordoned))
        found += (Barrier("taint", mask, taint) for taint, mask in taints)
        found.append(Barrier("selector", ~self.selected(constraints)))
        found += [Barrier("selector", self.fargate)] if daemon else []
        found += (Barrier("volume", ~self.in_any(terms)) for terms in constraints.volume_terms)
        for rule in () if daemon or name else constraints.spreads:
            key = rule.topology_key
            found.append(Barrier("label", ~self.labelled([key]), key))
        return found

    def eligible(self, constraints: Constraints, *, daemon: bool = False) -> int:
        barred = (barrier.mask for barrier in self.barriers(constraints, daemon=daemon))
        return self.all & ~reduce(or_, barred)

    def counted(
        self, constraints: Constraints, rule: SpreadRule, rules: Iterable[SpreadRule]
    ) -> int:
        """Return the nodes whose pods count toward one of a pod's spread rules."""
        mask = self.labelled(each.topology_key for each in rules)
        if rule.honours_affinity:
            mask &= self.selected(constraints)
        if rule.honours_taints:
            mask &= ~reduce(or_, self.untolerated(constraints).values(), 0)
        return mask
