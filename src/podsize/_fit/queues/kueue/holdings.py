"""Who has quota. What is certain is in one ledger, and all that is possible in another."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from podsize._cluster.queues.kueue import ClusterQueue
from podsize._cluster.queues.quotas import FlavorResource, FlavorUsage
from podsize._cluster.queues.reservations import PodSetAssignment, Reservation
from podsize._cluster.state import ClusterState
from podsize._fit.queues.kueue.flavors import Grant, Trial, usage_of
from podsize._fit.queues.kueue.ledger import Ledger, QueueNode
from podsize._fit.queues.kueue.submissions import Submission
from podsize._model.results.fit import PODS
from podsize._model.values.keys import Key


class Holding(Struct, frozen=True, eq=False):
    node: QueueNode
    usage: FlavorUsage
    priority: int | None
    """It is None if the holding is known only from the queue's status."""
    submission: Submission | None = None
    """It is None for a workload that is not in the input."""

    @property
    def lasts(self) -> bool:
        return self.submission is not None and not self.submission.queueing.ends


class Holdings:
    def __init__(
        self,
        cluster: ClusterState,
        nodes: Mapping[str, QueueNode],
        submissions: Sequence[Submission],
    ) -> None:
        self.certain, self.possible = Ledger(), Ledger()
        self.lasting = Ledger()
        """This counts the input's workloads that are surely admitted and never end."""
        self._nodes = nodes
        self._by_root: dict[QueueNode, dict[Holding, None]] = {}
        self.others = {name: Counter[FlavorResource]() for name in nodes}
        """Workloads that the input does not replace use this much of each ClusterQueue."""
        self.own: dict[Submission, list[Reservation]] = {}
        """What the submissions' running selves have."""
        self.pending: list[Reservation] = []
        """These workloads are not in the input, and wait for quota."""
        manifests = ((m.planned.workload.manifest, s) for s in submissions for m in s.members)
        by_key: dict[Key, Submission] = {m.key: each for m, each in manifests if m.named}
        self._known: dict[str, list[Reservation]] = {name: [] for name in nodes}
        self._unexplained: dict[str, Counter[FlavorResource]] = {}
        for each in cluster.reservations:
            owner = next((by_key[key] for key in each.owners if key in by_key), None)
            if each.cluster_queue and owner:
                self.own.setdefault(owner, []).append(each)
            elif each.cluster_queue in nodes:
                self._known[each.cluster_queue].append(each)
            elif not (owner or each.cluster_queue):
                self.pending.append(each)
        for name, queue in cluster.kueue.queues.items():
            self._unexplained[name] = Counter(queue.reserved or {})
        for each in cluster.reservations:
            self.explain(each.cluster_queue, usage_of(each.assignments))

    def explain(self, queue: str, usage: FlavorUsage) -> None:
        """Note that `usage`, which the queue's status includes, has a known holder."""
        if queue in self._unexplained:
            self._unexplained[queue] -= Counter(usage)

    def is_unexplained(self, queue: str) -> bool:
        return bool(+self._unexplained[queue])

    def enter_others(self) -> None:
        for name, node in self._nodes.items():
            known = [Holding(node, usage_of(r.assignments), r.priority) for r in self._known[name]]
            for holding in (*known, Holding(node, +self._unexplained[name], None)):
                self.others[name].update(holding.usage)
                self.enter(holding)

    def enter(self, holding: Holding) -> None:
        self._by_root.setdefault(holding.node.root, {})[holding] = None
        self.certain.add(holding.node, holding.usage)
        self.possible.add(holding.node, holding.usage)
        if holding.lasts:
            self.lasting.add(holding.node, holding.usage)

    def doubt(self, holding: Holding) -> None:
        del self._by_root[holding.node.root][holding]
        self.certain.add(holding.node, holding.usage, -1)
        if holding.lasts:
            self.lasting.add(holding.node, holding.usage, -1)

    def victims(self, queue: ClusterQueue, priority: int, wanted: FlavorUsage) -> Iterator[Holding]:
        """Yield the holdings that a workload of this queue may preempt."""
        node, policy = self._nodes[queue.key.name], queue.preemption
        if not policy.within_queue and policy.reclaim == "Never":
            return
        for each in self._by_root.get(node.root, ()):
            is_lower = each.priority is None or each.priority < priority
            if each.node is node:
                may = policy.within_queue and is_lower
            else:
                may = policy.reclaim == "Any" or (policy.reclaim != "Never" and is_lower)
            places = (at for at, amount in each.usage.items() if amount and at in wanted)
            # Of another queue, only what it borrows can be taken back.
            if may and any(
                each.node is node or self.possible.borrowing(each.node, at, 0) for at in places
            ):
                yield each


def held_trial(submission: Submission, own: Sequence[Reservation]) -> Trial | None:
    """Turn a workload's reservations into grants, if they match its pods in the input."""
    grants = Counter(_as_grant(submission, each.assignments) for each in own)
    if None in grants or grants.total() != submission.copies:
        return None
    return Trial({grant: copies for grant, copies in grants.items() if grant is not None}, None)


def _as_grant(submission: Submission, held: Sequence[PodSetAssignment]) -> Grant | None:
    grant, left = [], list(held)
    for part in submission.parts:
        counts = range(submission.least or part.pods, part.pods + 1)
        alike = (
            each
            for each in sorted(left, key=lambda each: each.pod_set != part.name.lower())
            if each.pods in counts
            and all(
                n == part.charge[r] * each.pods
                for r, n in each.usage
                if r in part.charge and r != PODS
            )
        )
        found = next(alike, None)
        if found is None and part.pods:
            return None
        left = [each for each in left if each is not found]
        grant.append((found or PodSetAssignment(part.name, 0, (), ()))._replace(pod_set=part.name))
    return None if usage_of(left).total() else tuple(grant)
