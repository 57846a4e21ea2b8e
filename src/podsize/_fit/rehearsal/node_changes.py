"""Changes to the nodes that may give pending pods a place, the smallest first."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from podsize._cluster.scheduling.constraints import CORDON
from podsize._cluster.scheduling.nodes import HOSTNAME, ZONE, Node, NodeIndex
from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.runs import StuckPods
from podsize._fit.rehearsal.start import StartingState
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.wording import counted, some_of

_MOST_SAMPLES = 4
_MORE_NODES = (1, 2, 3, 4, 6, 8)


class _Sample(NamedTuple):
    """What an added node takes its labels and taints from, and what it takes its size from."""

    like: Node
    size_of: Node

    def copies(self, count: int) -> Iterator[Node]:
        for name in (f"{self.like.name}+{number}" for number in range(count)):
            labels, size = {**self.like.labels, HOSTNAME: name}, self.size_of.allocatable
            yield replace(
                self.like, name=name, labels=labels, allocatable=size, cordoned=False, is_new=True
            )

    def described(self, count: int) -> str:
        node, nodes = self.like, "one node" if count == 1 else counted(count, "node")
        if node.pool and self.size_of is node:
            return f"{nodes} to pool {node.pool}"
        zone = f" in zone {node.labels[ZONE]}" if ZONE in node.labels else ""
        size = "" if self.size_of is node else f" but as large as {self.size_of.name}"
        return f"{nodes} like {node.name}{zone}{size}"


def node_changes(
    start: StartingState, stalls: Sequence[StuckPods]
) -> Iterator[tuple[str, NodeIndex]]:
    """Yield changes to the nodes, each as advice and as the nodes that would result."""
    index, stalls = start.index, [stall for stall in stalls if stall.kind == "nodes"]
    samples = _samples(index, _wanting_nodes(start, stalls))
    choices = [[sample] for sample in samples] + [samples] * (len(samples) > 1)
    for count in _MORE_NODES:
        for chosen in choices:
            words = " and ".join(sample.described(count) for sample in chosen)
            added = (node for sample in chosen for node in sample.copies(count))
            yield f"Add {words}", NodeIndex([*index.nodes, *added])
        # An empty cordoned node holds a spread back, however many others there are.
        if count == 1 and stalls and (names := some_of(n.name for n in index.nodes if n.cordoned)):
            yield f"Uncordon {names}", NodeIndex([*map(_uncordoned, index.nodes)])


def _wanting_nodes(start: StartingState, stalls: Sequence[StuckPods]) -> list[AlikePods]:
    """Return the pending pods, and a StatefulSet's later pods, which may need other zones."""
    pending = {s.pending.pods: s.rollout for s in stalls if s.pending.node is None}
    stuck = set(pending.values())
    later = (
        p for each in start.pod_sets if each.rollout in stuck for p in each.by_ordinal.values()
    )
    return list(islice(dict.fromkeys((*pending, *later)), 2 * _MOST_SAMPLES))


def _samples(index: NodeIndex, pending: Sequence[AlikePods]) -> list[_Sample]:
    """In each zone, pick the largest node that a pending pod may use."""
    found: dict[str | None, _Sample] = {}
    given = sorted((node for node in index.nodes if not node.pool), key=_size, reverse=True)
    for pods in pending:
        need = pods.demand.need
        larger = next((node for node in given if node.holds(need)), None)
        for node in sorted((index.nodes[n] for n in pods.batch.nodes), key=_size, reverse=True):
            if size_of := (node if node.holds(need) else None if node.pool else larger):
                found.setdefault(node.labels.get(ZONE), _Sample(node, size_of))
    return sorted(found.values(), key=lambda sample: sample.like.name)[:_MOST_SAMPLES]


def _size(node: Node) -> tuple[int, int]:
    return node.allocatable.get(CPU, 0), node.allocatable.get(MEMORY, 0)


def _uncordoned(node: Node) -> Node:
    return replace(node, cordoned=False, taints=tuple(t for t in node.taints if t.key != CORDON))
