"""Quota and its use in a forest of cohorts, whose leaves are ClusterQueues."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter

from podsize._cluster.queues.kueue import Kueue, QuotaHolder
from podsize._cluster.queues.names import COHORT
from podsize._cluster.queues.quotas import FlavorQuota, FlavorResource, FlavorUsage
from podsize._model.values.keys import Key

_NO_QUOTA = FlavorQuota()


class QueueNode:
    """A ClusterQueue or a cohort."""

    def __init__(self, holder: QuotaHolder) -> None:
        self.holder = holder
        self.parent: QueueNode | None = None
        self.root = self
        self.height = 0
        self.members: list[QuotaHolder] = []
        """The root lists every queue and cohort of its tree here."""
        self.total = {place: quota.nominal for place, quota in holder.quotas.items()}
        """This is the node's own quota plus what its children lend."""

    def quota(self, place: FlavorResource) -> FlavorQuota:
        return self.holder.quotas.get(place, _NO_QUOTA)

    def kept(self, place: FlavorResource) -> int:
        """Return the part of its quota that it does not lend."""
        limit = self.quota(place).lending_limit
        return 0 if limit is None else max(self.total.get(place, 0) - limit, 0)

    def upward(self) -> Iterator["QueueNode"]:
        node: QueueNode | None = self
        while node:
            yield node
            node = node.parent


def queue_nodes(kueue: Kueue) -> Mapping[str, QueueNode]:
    """Map each ClusterQueue's name to its node. A queue in a cycle of cohorts stands alone."""
    holders = (*kueue.queues.values(), *kueue.cohorts.values())
    nodes = {holder.key: QueueNode(holder) for holder in holders}
    sorter = TopologicalSorter[QueueNode](dict.fromkeys(nodes.values(), ()))
    for holder in (h for h in holders if h.cohort and h.cohort not in kueue.cyclic):
        key, node = Key(*COHORT, "", holder.cohort), nodes[holder.key]
        node.parent = nodes.setdefault(key, QueueNode(QuotaHolder(key, "")))
        sorter.add(node.parent, node)
    children_first = list(sorter.static_order())
    for node in children_first:
        if parent := node.parent:
            parent.height = max(parent.height, node.height + 1)
            for place, total in node.total.items():
                parent.total[place] = parent.total.get(place, 0) + total - node.kept(place)
    for node in reversed(children_first):
        node.root = node.parent.root if node.parent else node
        node.root.members.append(node.holder)
    return {name: nodes[queue.key] for name, queue in kueue.queues.items()}


class Ledger:
    def __init__(self, used: Mapping[tuple[QueueNode, FlavorResource], int] | None = None) -> None:
        self._used = dict(used or {})

    def copy(self) -> "Ledger":
        return Ledger(self._used)

    def used(self, node: QueueNode, place: FlavorResource) -> int:
        return self._used.get((node, place), 0)

    def add(self, queue: QueueNode, usage: FlavorUsage, times: int = 1) -> None:
        for place, amount in usage.items():
            change = amount * times
            for node in queue.upward():
                before, kept = self.used(node, place), node.kept(place)
                self._used[node, place] = before + change
                change = max(before + change - kept, 0) - max(before - kept, 0)

    def _unused_kept(self, node: QueueNode, place: FlavorResource) -> int:
        return max(node.kept(place) - self.used(node, place), 0)

    def free(self, queue: QueueNode, place: FlavorResource) -> int:
        root, *below = reversed(list(queue.upward()))
        free = root.total.get(place, 0) - self.used(root, place)
        for node in below:
            free += self._unused_kept(node, place)
            if (limit := node.quota(place).borrowing_limit) is not None:
                free = min(free, node.total.get(place, 0) + limit - self.used(node, place))
        return max(free, 0)

    def borrowing(self, queue: QueueNode, place: FlavorResource, amount: int) -> int:
        """Return how many cohorts up the queue must go to find `amount`. 0 means that it has it."""
        for node in queue.upward():
            if self.used(node, place) + amount <= node.total.get(place, 0):
                return node.height
            amount -= self._unused_kept(node, place)
        return queue.root.height
