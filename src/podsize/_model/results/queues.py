"""What the queues of Kueue and Volcano do with the workloads. Amounts are in thousandths."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from podsize._model.results.fit import Check, JudgedScope, Judgement, QueueOutcome, Verdict
from podsize._model.values.amounts import Amounts
from podsize._model.values.keys import Key

VERDICTS: Mapping[QueueOutcome, Verdict] = {
    "admitted": "fits",
    "waits": "fits",
    "never": "does-not-fit",
    "unknown": "unknown",
}


class QueuedWorkload(Struct, frozen=True):
    workload: Key
    queue: str
    """The LocalQueue, or Volcano's Queue."""
    outcome: QueueOutcome
    reason: str = ""
    """Why it is not admitted, or not known to be."""
    cluster_queue: str | None = None
    count: int = 0
    """The pods that are admitted."""
    flavors: Mapping[str, Mapping[str, str]] = {}
    """By pod set, the flavor of each resource."""
    usage: Amounts = {}

    @property
    def first_flavors(self) -> dict[str, str]:
        """For each resource, the flavor of the first pod set that uses it."""
        pairs = (pair for each in reversed(list(self.flavors.values())) for pair in each.items())
        return dict(sorted(dict(pairs).items()))


class QueueUse(Struct, frozen=True):
    """One resource of one flavor in one queue."""

    queue: Key
    flavor: str | None
    """Volcano has no flavors, so there this is None."""
    resource: str
    quota: int
    """Kueue's nominal quota, or the most that Volcano allows."""
    most: int
    """This is the quota with all that the queue may borrow."""
    others: int
    """What is taken by what the input does not replace."""
    admitted: int
    waiting: int

    @property
    def place(self) -> tuple[Key, str, str]:
        return self.queue, self.flavor or "", self.resource


class QueueCheck(Check, frozen=True):
    """It judges the workloads as declared."""

    name = "queues"
    title = "Queues"
    room = "the queue"

    workloads: tuple[QueuedWorkload, ...]
    """These are in the input's order."""
    uses: tuple[QueueUse, ...]

    def judgements(self) -> Iterator[Judgement]:
        for each in self.workloads:
            scope = JudgedScope(each.workload.namespace, each.workload)
            yield Judgement(scope, "declared", VERDICTS[each.outcome], each.outcome)
