"""Enqueueing the gangs one after another. None ends before the next comes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._cluster.coverage import Unlisted
from podsize._cluster.group_kinds import NODE
from podsize._cluster.queues.names import VOLCANO_QUEUE
from podsize._cluster.queues.volcano import ROOT, VolcanoQueue
from podsize._cluster.running.pods import UNBOUND
from podsize._fit.queues.decisions import (
    QueueDecision,
    QueueDecisions,
    Ruling,
    invalid,
    missing,
    not_given,
)
from podsize._fit.queues.uncounted import UncountedObjects
from podsize._fit.queues.volcano.gangs import QueuedGang, queued_gangs
from podsize._fit.release import Release
from podsize._kinds.queueing import DEFAULT_QUEUE
from podsize._model.errors import did_you_mean
from podsize._model.results.fit import PODS
from podsize._model.results.queues import QueuedWorkload, QueueUse
from podsize._model.values.amounts import WHOLE, Amounts, human_amount, weighted_sum
from podsize._model.wording import some_of


class _Ceiling(NamedTuple):
    amount: int
    cause: str


class _Account:
    """The room in one Queue, and what takes it. A parent's includes its children's."""

    def __init__(
        self, queue: VolcanoQueue, ceilings: dict[str, _Ceiling], unsure: set[str]
    ) -> None:
        self.queue, self.ceilings = queue, ceilings
        self.unsure = unsure
        """Other queues are guaranteed an unknown share of these resources."""
        self.others = Counter(queue.allocated)
        self.least, self.whole = Counter[str](), Counter[str]()
        """What the input's gangs take for certain, and what they may take."""
        self.admitted, self.waiting = Counter[str](), Counter[str]()

    def lacks(self, need: Amounts, taken: Amounts | None = None) -> Iterator[str]:
        for resource, (most, cause) in self.ceilings.items():
            room = max(most - (taken.get(resource, 0) if taken else 0), 0)
            if (amount := need.get(resource, 0)) > room:
                needed, has, short = (
                    human_amount(resource, n) for n in (amount, room, amount - room)
                )
                figure = f"at most {has} {cause}" if taken is None else f"{has} free"
                yield f"{resource} needs {needed} and {self.queue.key} has {figure}, {short} short"


def decide_volcano(release: Release, uncounted: UncountedObjects) -> QueueDecisions:
    return _Enqueuer(release, uncounted).decisions()


class _Enqueuer:
    def __init__(self, release: Release, uncounted: UncountedObjects) -> None:
        self._release, self._cluster, self._uncounted = release, release.cluster, uncounted
        self._volcano, self._objects = release.cluster.volcano, release.cluster.queue_objects
        self._accounts: dict[str, _Account] = {}
        self._gangs = queued_gangs(release.cluster, release.in_input_order)

    def decisions(self) -> QueueDecisions:
        held = [self._free(gang) for gang in self._gangs]
        # Those that run already keep their room.
        order = sorted(range(len(held)), key=lambda index: not held[index])
        each = [d for index in order for d in self._decide(self._gangs[index], held[index])]
        for name, queue in self._volcano.queues.items():
            if self._objects.is_given(queue.key):
                self._lineage(name)
        is_hidden = self._gangs and self._objects.is_hidden(VOLCANO_QUEUE)
        unlisted = frozenset([Unlisted(VOLCANO_QUEUE, "")] if is_hidden else ())
        return QueueDecisions(each, list(self._uses()), unlisted)

    def _lineage(self, name: str) -> list[_Account]:
        """Return a queue's account, and then those of its ancestors."""
        queue = self._volcano.queues.get(name)
        if queue is None or not queue.valid:
            return []
        accounts: list[_Account] = []
        for each in reversed(list(self._volcano.lineage(queue))):
            if each.key.name not in self._accounts:
                self._accounts[each.key.name] = self._open(each, accounts[-1] if accounts else None)
            accounts.append(self._accounts[each.key.name])
        return accounts[::-1]

    def _open(self, queue: VolcanoQueue, parent: _Account | None) -> _Account:
        siblings = (q for q in self._volcano.children.get(queue.parent, ()) if q.key != queue.key)
        promised = weighted_sum((each.guarantee, 1) for each in siblings)
        ceilings = dict(parent.ceilings if parent else {})
        unsure = set(parent.unsure if parent else ())
        total = self._total() if any(promised.values()) else None
        for resource, amount in (each for each in promised.items() if each[1]):
            tops = [ceilings[resource].amount] if resource in ceilings else []
            tops += [total.get(resource, 0)] if total is not None else []
            if tops:
                left = max(min(tops) - amount, min(queue.guarantee.get(resource, 0), *tops))
                cause = f"beside the {human_amount(resource, amount)} guaranteed to other queues"
                ceilings[resource] = _Ceiling(left, cause)
            else:
                unsure.add(resource)
        name = queue.key.name
        cause = (
            f"by the capability of {name}"
            if name in self._volcano.children
            else "by its capability"
        )
        for resource, amount in queue.capability.items():
            if resource not in ceilings or amount <= ceilings[resource].amount:
                ceilings[resource] = _Ceiling(amount, cause)
        return _Account(queue, dict(sorted(ceilings.items())), unsure)

    def _total(self) -> Amounts | None:
        """Return the cluster's size, if it is known and fixed."""
        cluster = self._cluster
        if not cluster.nodes or cluster.growing_pools or cluster.listing.missing(NODE):
            return None
        sizes = [node.allocatable for node in cluster.nodes.nodes]
        return weighted_sum((size, 1) for size in sizes) if all(sizes) else None

    def _free(self, gang: QueuedGang) -> bool:
        """Subtract the gang's running pods from the queues. Return whether it is admitted."""
        running = (p for m in gang.members for p in self._release.replaced.get(m.key, ()))
        held = weighted_sum(
            (
                {**pods.admission.requests, PODS: WHOLE},
                pods.count - (0 if pods.pod_set else pods.nodes.get(UNBOUND, 0)),
            )
            for pods in running
            if pods.state == "live"
        )
        accounts = self._lineage(gang.queue)
        is_counted = bool(held and accounts and +accounts[0].others)
        for account in accounts:
            account.others -= Counter(held)
        return is_counted and all(held.get(r, 0) >= amount for r, amount in gang.least.items())

    def _obstacle(self, gang: QueuedGang) -> Ruling | None:
        name, queues = gang.queue, self._volcano.queues
        if name == ROOT or name in self._volcano.children:
            below = some_of(sorted(each.key.name for each in self._volcano.children.get(name, ())))
            fix = f" Its children: {below}." if below else ""
            return Ruling("never", f"Queue {name} is not a leaf, and only a leaf takes jobs.{fix}")
        if name not in queues:
            if name == DEFAULT_QUEUE:
                # Volcano makes it with no limits, and few change that.
                return not_given(f"Queue {name}")._replace(is_told=False)
            if not self._objects.is_complete(VOLCANO_QUEUE):
                return not_given(f"Queue {name}")
            is_listed = self._objects.is_listed(VOLCANO_QUEUE)
            hint = did_you_mean(name, queues.keys() - self._volcano.children.keys() - {ROOT})
            return missing(f"Queue {name}", hint, self._uncounted.holder(), is_listed=is_listed)
        if faulty := next((q for q in self._volcano.lineage(queues[name]) if not q.valid), None):
            return invalid(faulty.key)
        if queues[name].state != "Open":
            return Ruling(
                "never", f"Queue {name} is {queues[name].state}. Open it, or name another."
            )
        return None

    def _ruling(self, gang: QueuedGang, accounts: Sequence[_Account]) -> Ruling:
        if obstacle := self._obstacle(gang):
            return obstacle
        own, lead = accounts[0], "for its gang's minimum, "
        if lacks := some_of(own.lacks(gang.least), "; "):
            return Ruling("never", f"{lead}{lacks}. Raise the queue's room, or ask for less.")
        if lacks := some_of(
            (t for a in accounts for t in a.lacks(gang.least, a.others + a.least)), "; "
        ):
            return Ruling("waits", f"{lead}{lacks}.")
        if any(any(a.lacks(gang.least, a.others + a.whole)) for a in accounts):
            return Ruling(
                "unknown", "it only has room if the gangs before it stay below their full size."
            )
        need = own.least + Counter(gang.least)
        if vague := sorted(r for r in own.unsure if need[r] > own.queue.guarantee.get(r, 0)):
            reason = f"other queues have a guarantee of {' and '.join(vague)}, and the cluster's"
            reason += " size is not known. Add its Nodes, or use --cluster."
            return Ruling("unknown", reason, "info", is_shared=True)
        top = accounts[-1].queue
        if top.parent not in ("", ROOT):
            return not_given(f"Queue {top.parent}, the parent of {top.key.name},")
        return Ruling("admitted")

    def _decide(self, gang: QueuedGang, is_running: bool) -> Iterator[QueueDecision]:
        accounts = self._lineage(gang.queue)
        ruling = Ruling("admitted") if is_running else self._ruling(gang, accounts)
        is_whole = not any(any(a.lacks(gang.whole, a.others + a.whole)) for a in accounts)
        usage = gang.whole if is_whole else gang.least
        has_room, is_counted = ruling.outcome == "admitted", ruling.outcome == "unknown"
        is_bounded = any(gang.least.get(r) for each in accounts for r in each.ceilings)
        if has_room and is_bounded and not is_running and (user := self._uncounted.volcano_user()):
            reason = f"{user} may take the room in Queue {gang.queue}."
            ruling = Ruling("unknown", reason, is_shared=True)
        for account in accounts:
            account.least.update(gang.least if has_room else {})
            if ruling.outcome == "admitted":
                account.admitted.update(usage)
            else:
                account.waiting.update(gang.whole)
            if ruling.outcome in ("admitted", "unknown"):
                account.whole.update(gang.whole)
        findings = [*gang.faults, *ruling.findings(gang.manifest, gang.path)]
        entry = QueuedWorkload(gang.manifest.key, gang.queue, ruling.outcome, ruling.reason)
        if ruling.outcome == "admitted":
            amounts = {resource: amount for resource, amount in usage.items() if resource != PODS}
            entry = replace(entry, count=usage.get(PODS, 0) // WHOLE, usage=amounts)
        if not gang.members:
            yield QueueDecision(gang.manifest, None, entry, findings)
        for planned in gang.members:
            own = replace(entry, workload=planned.key)
            if own.count and len(gang.members) > 1:
                own = replace(own, count=sum(s.counts.declared for s in planned.pod_sets))
            decision = QueueDecision(planned.workload.manifest, planned, own, findings)
            yield replace(decision, holds_back_pods=gang.holds_back_pods, is_counted=is_counted)

    def _uses(self) -> Iterator[QueueUse]:
        for _, each in sorted(self._accounts.items()):
            for r, (most, _) in each.ceilings.items():
                figures = each.others[r], each.admitted[r], each.waiting[r]
                yield QueueUse(each.queue.key, None, r, most, most, *figures)
