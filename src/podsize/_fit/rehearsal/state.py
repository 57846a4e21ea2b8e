"""The cluster during one run: which pods exist, where they are, and what the quotas hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import NamedTuple

from podsize._fit.rehearsal.pods import AlikePods, DomainCounter
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.solver.placement import add_count
from podsize._fit.solver.search import Effort


class OutOfStepsError(Exception):
    pass


class Pending(NamedTuple):
    pods: AlikePods
    node: int | None = None
    """The one node that a DaemonSet's pod is for."""


class QuotaRefusal(NamedTuple):
    limit: int
    amount: int
    """What one pod asks for."""
    pods: int


class RunState:
    def __init__(
        self, start: StartingState, random: Random, effort: Effort, raised: Mapping[int, int]
    ) -> None:
        """`raised` adds to the quota limits with those numbers."""
        self.start, self.random, self.effort = start, random, effort
        self.placement = start.placement.copy()
        self.padding = [list(amounts) for amounts in start.staying_padding]
        self.on_node: defaultdict[int, dict[AlikePods, None]] = defaultdict(dict)
        self.pending: dict[Pending, int] = {}
        self.bound: Counter[AlikePods] = Counter()
        self.waiting: Counter[AlikePods] = Counter()
        self.used = [limit.usage.others for limit in start.limits]
        self.hard = [limit.hard + raised.get(n, 0) for n, limit in enumerate(start.limits)]
        self.refusals: dict[AlikePods, QuotaRefusal] = {}
        self.forbidden: set[AlikePods] = set()
        """Pods that the API server refuses, whatever room there is."""
        self.evicted: Counter[AlikePods] = Counter()
        self.terminating: list[tuple[AlikePods, int, int]] = []
        self.binds = self.unbinds = 0
        """The scheduler tries a pending pod again only once these counts have changed."""
        self.checks_quotas = True
        self.ends_slowly = False
        self.attaches_once = False
        """Whether a `ReadWriteOnce` volume is refused to a second node."""
        self.journal: list[tuple[AlikePods | None, int, int]] | None = None
        """A drain sets this to a list, which records each `put` and `toggle` for `undo`."""
        self._counts: dict[DomainCounter, Counter[object]] = {}
        self._attached: dict[tuple[str, str], int] = {}

    def spend(self, steps: int) -> None:
        if not self.effort.spend(steps):
            raise OutOfStepsError

    def counts(self, counter: DomainCounter) -> Counter[object]:
        if counter not in self._counts:
            self._counts[counter] = counter.staying.copy()
        return self._counts[counter]

    def nodes_of(self, pods: AlikePods) -> Mapping[int, int]:
        return self.placement.placed[pods.batch]

    def existing(self, pods: AlikePods) -> int:
        return self.bound[pods] + self.waiting[pods]

    def ready(self, pods: AlikePods) -> int:
        if not (self.attaches_once and pods.attached and self.bound[pods]):
            return self.bound[pods]
        nodes = {self._attachment(pods, claim) for claim in pods.attached}
        return self.nodes_of(pods).get(nodes.pop(), 0) if len(nodes) == 1 else 0

    def _attachment(self, pods: AlikePods, claim: str) -> int:
        """A volume stays attached to a node until the last pod that mounts it there has gone."""
        node = self._attached[pods.namespace, claim]
        if not any(
            claim in p.attached and p.namespace == pods.namespace for p in self.on_node[node]
        ):
            node = self._attached[pods.namespace, claim] = next(iter(self.nodes_of(pods)))
        return node

    def put(self, pods: AlikePods, node: int, count: int) -> None:
        """Put pods on a node and change nothing else. A negative count takes them off."""
        self.placement.put(pods.batch, node, count)
        self.bound[pods] += count
        if self.journal is not None:
            self.journal.append((pods, node, count))
        if node in self.nodes_of(pods):
            self.on_node[node][pods] = None
        else:
            del self.on_node[node][pods]
        for counter in pods.counted_in:
            if (domain := counter.domains[node]) is not None:
                add_count(self.counts(counter), domain, count)
        for amounts, extra in zip(self.padding, self.start.padding.get(pods, ()), strict=False):
            amounts[node] += extra * count
        for claim in pods.attached:
            self._attached.setdefault((pods.namespace, claim), node)

    def toggle(self, node: int) -> None:
        """Close a node to the scheduler, or open it again."""
        self.placement.toggle(node, [pods.batch for pods in self.on_node[node]])
        self.unbinds += 1
        if self.journal is not None:
            self.journal.append((None, node, 0))

    def undo(self, length: int) -> None:
        """Go back to when the journal had this length, and no pod was pending."""
        journal, self.journal = self.journal or [], None
        while len(journal) > length:
            pods, node, count = journal.pop()
            if pods:
                self.put(pods, node, -count)
            else:
                self.toggle(node)
        self.journal = journal
        self.pending.clear()
        self.waiting.clear()
        self.unbinds += 1

    def charge(self, pods: AlikePods, count: int) -> None:
        for limit, amount in pods.charges:
            self.used[limit] += amount * count

    def enqueue(self, pending: Pending, count: int) -> None:
        """A negative number takes pods out of the scheduler's queue."""
        self.waiting[pending.pods] += count
        add_count(self.pending, pending, count)

    def create(self, pods: AlikePods, count: int, node: int | None = None) -> int:
        """Create pods, and return how many the quotas admitted."""
        if count <= 0 or pods in self.forbidden:
            return 0
        wanted = count
        self.refusals.pop(pods, None)
        for limit, amount in pods.charges if self.checks_quotas else ():
            if (room := max(self.hard[limit] - self.used[limit], 0) // amount) < count:
                count, self.refusals[pods] = room, QuotaRefusal(limit, amount, wanted - room)
        if count:
            self.charge(pods, count)
            self.enqueue(Pending(pods, node), count)
        return count

    def bind(self, pending: Pending, node: int, count: int) -> None:
        self.enqueue(pending, -count)
        self.put(pending.pods, node, count)
        self.binds += 1

    def remove(self, pods: AlikePods, node: int, count: int, *, lingers: bool = False) -> None:
        self.put(pods, node, -count)
        self.unbinds += 1
        if lingers and self.ends_slowly and pods.terminating:
            self.put(pods.terminating, node, count)
            self.terminating.append((pods.terminating, node, count))
        else:
            self.charge(pods, -count)

    def end_terminating(self) -> bool:
        ending, self.terminating = self.terminating, []
        for pods, node, count in ending:
            self.remove(pods, node, count)
        return bool(ending)

    def evict(self, pods: AlikePods, node: int, count: int) -> None:
        """Evict pods. Their controller, if they have one, makes them again at once."""
        self.remove(pods, node, count)
        running = pods.running
        if running and running.state == "live":
            self.evicted[pods] += count
        if pods.demand.rollout or (running and running.state == "live" and _is_owned(pods)):
            is_daemon = pods.demand.key.kind == "DaemonSet"
            self.charge(pods, count)
            self.enqueue(Pending(pods, node if is_daemon else None), count)

    def delete_pending(self, pending: Pending, most: int) -> int:
        if count := min(self.pending.get(pending, 0), most):
            self.enqueue(pending, -count)
            self.charge(pending.pods, -count)
        return count

    def delete(
        self,
        groups: Sequence[AlikePods],
        count: int,
        related: Iterable[AlikePods] = (),
        *,
        lingers: bool = False,
    ) -> None:
        """Delete as a ReplicaSet does: pending pods first, then pods on the most crowded nodes."""
        for pods in groups:
            count -= self.delete_pending(Pending(pods), count)
        if count <= 0:
            return
        crowds: Counter[int] = Counter()
        for pods in (*groups, *related):
            crowds.update(self.nodes_of(pods))
        places = [
            (pods, node, here) for pods in groups for node, here in self.nodes_of(pods).items()
        ]
        self.spend(len(places))
        self.random.shuffle(places)
        for pods, node, here in sorted(places, key=lambda place: -crowds[place[1]]):
            if gone := min(here, count):
                self.remove(pods, node, gone, lingers=lingers)
                count -= gone


def _is_owned(pods: AlikePods) -> bool:
    return pods.demand.key.kind != "Pod"
