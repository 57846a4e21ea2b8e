"""Submitting the workloads one after another. None ends before the next comes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from podsize._cluster.coverage import Unlisted
from podsize._cluster.queues.kueue import ClusterQueue
from podsize._cluster.queues.names import CLUSTER_QUEUE, COHORT, FLAVOR, KUEUE_WORKLOAD
from podsize._cluster.running.owners import has_ended
from podsize._cluster.state import ClusterState
from podsize._fit.queues.decisions import Ruling
from podsize._fit.queues.kueue.charges import refusals
from podsize._fit.queues.kueue.flavors import Assigner, Trial
from podsize._fit.queues.kueue.holdings import Holding, Holdings, held_trial
from podsize._fit.queues.kueue.ledger import Ledger, QueueNode, queue_nodes
from podsize._fit.queues.kueue.reasons import (
    admission_doubts,
    derived_resources,
    may_borrow,
    size_doubts,
    why_missed,
)
from podsize._fit.queues.kueue.routing import QueueRouter
from podsize._fit.queues.kueue.submissions import Submission
from podsize._fit.queues.uncounted import UncountedObjects
from podsize._kinds.queueing import LOCAL_QUEUE
from podsize._model.objects.document import dig
from podsize._model.results.fit import QueueOutcome
from podsize._model.values.keys import Key
from podsize._model.wording import some_of

_ADMITTED = Ruling("admitted")


class KueueAnswer(NamedTuple):
    ruling: Ruling
    queue: ClusterQueue | None = None
    trial: Trial | None = None
    """What it gets, or would get in its turn. None if its flavors are not known."""


class _Head(NamedTuple):
    """A workload that waits in a StrictFIFO queue."""

    priority: int
    key: Key
    outcome: QueueOutcome

    def ruling(self, queue: ClusterQueue) -> Ruling:
        """Rule on a workload that stands behind this one in the queue."""
        reason = f"{queue.key} is StrictFIFO, and {self.key} waits before it"
        if self.outcome == "never":
            return Ruling("waits", f"{reason} for ever.", "warning")
        return Ruling("waits", f"{reason}.")


class Admitter:
    def __init__(
        self, cluster: ClusterState, submissions: Sequence[Submission], uncounted: UncountedObjects
    ) -> None:
        self._cluster, self._kueue, self._uncounted = cluster, cluster.kueue, uncounted
        self._router = QueueRouter(cluster, uncounted)
        self.nodes = queue_nodes(self._kueue)
        self.holdings = Holdings(cluster, self.nodes, submissions)
        self.unlisted: set[Unlisted] = set()
        self._heads: dict[Key, dict[QueueOutcome, _Head]] = {}
        self.answers: dict[Submission, KueueAnswer] = {}
        for each in submissions:
            self._keep_running(each)
        self.holdings.enter_others()
        self._enter_pending()
        for each in submissions:
            if each not in self.answers:
                self.answers[each] = self._submit(each)

    def room_beyond(self, submission: Submission, copies: int) -> int:
        """Return how many of these further copies may be admitted once the jobs have ended."""
        queue = self.answers[submission].queue
        assert queue is not None
        assigner = self._assigner(replace(submission, copies=copies), queue)
        trial = assigner.trial(self.holdings.lasting)
        may_preempt = queue.preemption.within_queue or queue.preemption.reclaim != "Never"
        if not trial.miss or may_preempt:
            return copies
        if may_borrow(queue, trial.miss) and self._may_have_lenders(assigner):
            return copies
        return sum(trial.grants.values())

    def _assigner(self, submission: Submission, queue: ClusterQueue) -> Assigner:
        return Assigner(submission, queue, self.nodes[queue.key.name], self._kueue.flavors)

    def _priority(self, submission: Submission) -> int:
        of_pods = submission.first.pod_set.admission.priority
        return self._kueue.priorities.get(submission.priority_class, of_pods)

    def _keep_running(self, submission: Submission) -> None:
        """An admitted workload keeps its quota, unless the input changes its size."""
        queue, own = self._router.queue_of(submission), self.holdings.own.get(submission, ())
        if queue is None:
            return
        if own and all(each.cluster_queue == queue.key.name for each in own):
            trial = held_trial(submission, own)
        elif not own and self._runs_unlisted(submission, queue):
            trial = self._assigner(submission, queue).trial(Ledger())
            self.holdings.explain(queue.key.name, trial.usage)
        else:
            return
        if trial and not trial.miss:
            self.answers[submission] = KueueAnswer(_ADMITTED, queue, trial)
            node, priority = self.nodes[queue.key.name], self._priority(submission)
            self.holdings.enter(Holding(node, trial.usage, priority, submission))

    def _runs_unlisted(self, submission: Submission, queue: ClusterQueue) -> bool:
        """Whether its running self is part of what only the queue's status tells."""
        old = self._cluster.existing.get(submission.key)
        suspend = submission.queueing.suspend
        if old is None or has_ended(old) or (suspend and dig(old.data, suspend)):
            return False
        is_listed = self._cluster.queue_objects.is_listed(KUEUE_WORKLOAD, submission.namespace)
        is_unexplained = not is_listed and self.holdings.is_unexplained(queue.key.name)
        return is_unexplained and not self._router.obstacle(submission)

    def _enter_pending(self) -> None:
        for each in self.holdings.pending:
            local = self._kueue.local_queues.get((each.key.namespace, each.local_queue))
            queue = (
                self._kueue.queues.get(local.cluster_queue) if local and not local.held else None
            )
            if queue and self._router.selects(queue, each.key.namespace):
                self._block(queue, _Head(each.priority, next(iter(each.owners), each.key), "waits"))

    def _block(self, queue: ClusterQueue, head: _Head) -> None:
        if queue.strict:
            heads = self._heads.setdefault(queue.key, {})
            if head.outcome not in heads or head.priority > heads[head.outcome].priority:
                heads[head.outcome] = head

    def _submit(self, submission: Submission) -> KueueAnswer:
        queue, objects = self._router.queue_of(submission), self._cluster.queue_objects
        needed = (LOCAL_QUEUE, submission.namespace), (CLUSTER_QUEUE, ""), (FLAVOR, "")
        self.unlisted.update(Unlisted(*each) for each in needed if objects.is_hidden(*each))
        obstacle = self._router.obstacle(submission)
        if submission.faults:
            reason = f"Kueue refuses it, because {submission.faults[0].text}"
            obstacle = Ruling("never", reason, is_told=False)
        if not (queue and queue.valid):
            assert obstacle is not None
            return KueueAnswer(obstacle, queue)
        assigner = self._assigner(submission, queue)
        alone = assigner.trial(Ledger())
        wanted = assigner.first_choice() if alone.miss or not alone.grants else alone
        if obstacle and obstacle.outcome == "never":
            return KueueAnswer(obstacle, queue, wanted)
        if ruling := self._never_admitted(assigner, alone):
            answer = KueueAnswer(ruling, queue, wanted)
        else:
            answer = self._contend(assigner, wanted, obstacle)
        if answer.ruling.outcome != "admitted":
            outcome = "unknown" if obstacle else answer.ruling.outcome
            self._block(queue, _Head(self._priority(submission), submission.key, outcome))
        return answer

    def _never_admitted(self, assigner: Assigner, alone: Trial) -> Ruling | None:
        """Rule on a workload that is not admitted even with every queue empty."""
        submission, cohort = assigner.submission, assigner.queue.cohort
        bounds = self._cluster.rules.of(submission.namespace).bounds
        for refusal in (each for part in submission.parts for each in refusals(part.pod, bounds)):
            lead = "with the LimitRange's defaults as Kueue fills them in, " if bounds else ""
            return Ruling("never", f"{lead}{refusal}. Change its requests or limits.")
        # Pods that are admitted one by one, and that end, all get their turn.
        if not alone.miss or (alone.grants and submission.queueing.ends):
            return None
        reason = why_missed(assigner, alone, for_ever=True)
        if may_borrow(assigner.queue, alone.miss) and self._may_have_lenders(assigner):
            lead = f"it must borrow, and not all of cohort {cohort} is known"
            return Ruling("unknown", f"{lead}: {reason}")
        if derived := derived_resources(assigner.queue, alone.miss):
            lead = f"Kueue's configuration may turn its requests into {' and '.join(derived)}"
            return Ruling("unknown", f"{lead}. Otherwise, {reason}")
        return Ruling("never", reason)

    def _may_have_lenders(self, assigner: Assigner) -> bool:
        """If the files show a cohort with only one queue, they probably omit its other queues."""
        is_alone = len(assigner.node.root.members) == 2
        is_alone = is_alone and assigner.queue.cohort not in self._kueue.cohorts
        is_listed = self._cluster.queue_objects.is_listed(CLUSTER_QUEUE)
        return bool(self._cohort_doubts(assigner)) or (is_alone and not is_listed)

    def _cohort_doubts(self, assigner: Assigner) -> list[str]:
        if not assigner.queue.cohort:
            return []
        hidden = [k for k in (CLUSTER_QUEUE, COHORT) if self._cluster.queue_objects.is_hidden(k)]
        self.unlisted.update(Unlisted(kind, "") for kind in hidden)
        invalid = (f"{m.key} is invalid" for m in assigner.node.root.members if not m.valid)
        doubts = [*invalid, *(f"the {kind[1]}s could not be listed" for kind in hidden)]
        if holder := self._uncounted.holder():
            doubts.append(f"{holder} may add a queue to cohort {assigner.queue.cohort}")
        return doubts

    @cached_property
    def _uncounted_users(self) -> dict[QueueNode, str]:
        """Name an uncounted object that may use each tree of queues. The key is the root."""
        namespaces: dict[QueueNode, set[str]] = {}
        for (namespace, _), local in self._kueue.local_queues.items():
            if node := self.nodes.get(local.cluster_queue):
                namespaces.setdefault(node.root, set()).add(namespace)
        return {root: self._uncounted.kueue_user(each) for root, each in namespaces.items()}

    def _contend(self, assigner: Assigner, wanted: Trial, obstacle: Ruling | None) -> KueueAnswer:
        """Compete for quota. An `obstacle` may hold the workload back even if there is room."""
        submission, queue, holdings = assigner.submission, assigner.queue, self.holdings
        priority = self._priority(submission)
        heads = {o: h for o, h in self._heads.get(queue.key, {}).items() if h.priority >= priority}
        if head := heads.get("never") or heads.get("waits"):
            return KueueAnswer(obstacle or head.ruling(queue), queue, wanted)
        best = assigner.trial(holdings.certain)
        doubts = self._preemption_doubts(assigner, best, priority)
        if not doubts and best.grants != assigner.trial(holdings.possible).grants:
            doubts.append("it depends on what the workloads before it take, which is not certain")
        is_settled, most = not doubts, assigner.most_usage()
        if best.miss:
            doubts += self._waiting_doubts(assigner)
        else:
            doubts += self._start_doubts(assigner, best, heads.get("unknown"))
        trial = best if best.grants and not best.miss else wanted
        if doubts or obstacle:
            holdings.possible.add(
                assigner.node, best.usage if is_settled and not best.miss else most
            )
            ruling = obstacle or Ruling("unknown", f"{some_of(doubts, '; ', 3)}.", is_shared=True)
            return KueueAnswer(ruling, queue, trial if is_settled or most == trial.usage else None)
        holdings.enter(Holding(assigner.node, best.usage, priority, submission))
        if not best.miss:
            return KueueAnswer(_ADMITTED, queue, trial)
        if queue.strict and queue.cohort:
            # At the head of its queue it may reserve the cohort's capacity in every cycle.
            holdings.possible.add(assigner.node, most)
        reason, ends = why_missed(assigner, best, for_ever=False), submission.queueing.ends
        later = None if best.grants else assigner.trial(holdings.lasting)
        if waits_for_ever := later and not later.grants:
            reason += " The workloads that hold the rest do not end."
        ruling = Ruling("waits", reason, None if ends and not waits_for_ever else "warning")
        return KueueAnswer(ruling, queue, trial)

    def _waiting_doubts(self, assigner: Assigner) -> list[str]:
        fair = (each.key for each in assigner.node.root.members if each.shares_fairly)
        doubts = (f"it finds no room, but fair sharing in {key} may put it first" for key in fair)
        return [*self._cohort_doubts(assigner), *doubts]

    def _start_doubts(self, assigner: Assigner, trial: Trial, head: _Head | None) -> list[str]:
        cluster, queue, node = self._cluster, assigner.queue, assigner.node
        doubts = [
            *size_doubts(assigner.submission, cluster),
            *admission_doubts(assigner, trial, cluster),
        ]
        if any(self.holdings.certain.borrowing(node, at, n) for at, n in trial.usage.items()):
            doubts += self._cohort_doubts(assigner)
        if head:
            doubts.append(f"{queue.key} is StrictFIFO, and {head.key} may wait before it")
        if trial.usage and (user := self._uncounted_users[node.root]):
            doubts.append(f"{user} may take the room in {queue.key}")
        objects = cluster.queue_objects
        if queue.reserved is None and objects.is_hidden(KUEUE_WORKLOAD):
            self.unlisted.add(Unlisted(KUEUE_WORKLOAD, ""))
            doubts.append(f"what {queue.key} has admitted could not be listed")
        if (
            queue.strict
            and queue.pending
            and not (objects.is_listed(KUEUE_WORKLOAD) or cluster.reservations)
        ):
            doubts.append(f"{queue.key} is StrictFIFO, and others wait in it")
        return doubts

    def _preemption_doubts(self, assigner: Assigner, trial: Trial, priority: int) -> list[str]:
        """If a workload would gain by preempting, its possible victims are in doubt too."""
        queue, holdings, submission = assigner.queue, self.holdings, assigner.submission
        is_whole = all(
            a.pods == p.pods for g in trial.grants for a, p in zip(g, submission.parts, strict=True)
        )
        if not (trial.miss or queue.preemption.before_next_flavor or not is_whole):
            return []
        if not (victims := list(holdings.victims(queue, priority, assigner.most_usage()))):
            return []
        emptied = holdings.certain.copy()
        for victim in victims:
            emptied.add(victim.node, victim.usage, -1)
        if assigner.trial(emptied).grants == trial.grants:
            return []
        for victim in victims:
            holdings.doubt(victim)
            if victim.submission:
                ruling = Ruling("unknown", f"{submission.key} may preempt it.")
                self.answers[victim.submission] = self.answers[victim.submission]._replace(
                    ruling=ruling
                )
        return [f"it may preempt others, as {queue.key} allows"]
