"""Kueue's answers as decisions about workloads, and as each queue's use."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec.structs import replace

from podsize._cluster.queues.kueue import Flavor
from podsize._cluster.queues.quotas import FlavorResource
from podsize._cluster.queues.reservations import PodSetAssignment
from podsize._cluster.state import ClusterState
from podsize._fit.queues.decisions import WORST_FIRST, QueueDecision, QueueDecisions, QueueGrant
from podsize._fit.queues.kueue.admitting import Admitter, KueueAnswer
from podsize._fit.queues.kueue.ledger import Ledger
from podsize._fit.queues.kueue.references import inactive_queues
from podsize._fit.queues.kueue.routing import QueueRouter
from podsize._fit.queues.kueue.submissions import (
    Part,
    Submission,
    SubmittedPodSet,
    charge_findings,
    submissions,
)
from podsize._fit.queues.uncounted import UncountedObjects
from podsize._fit.release import Release
from podsize._kinds.queueing import LOCAL_QUEUE
from podsize._model.findings.codes import Queues
from podsize._model.results.queues import QueuedWorkload, QueueUse
from podsize._model.values.amounts import add_into
from podsize._model.values.keys import Key
from podsize._model.values.phases import by_phase
from podsize._model.wording import counted


def decide_kueue(release: Release, uncounted: UncountedObjects) -> QueueDecisions:
    cluster = release.cluster
    every = submissions(cluster, release.in_input_order)
    # The hooks of one phase have ended before the next. Each phase comes after what stays.
    staying = [each for each in every if not each.first.planned.phases]
    phases = by_phase((each, each.first.planned.phases) for each in every) or [[]]
    admitters = [Admitter(cluster, [*staying, *hooks], uncounted) for hooks in phases]
    decisions, used = list[QueueDecision](), set[Key]()
    for each in every:
        own = (admitter for admitter in admitters if each in admitter.answers)
        worst = min(own, key=lambda one: WORST_FIRST.index(one.answers[each].ruling.outcome))
        decisions += _decisions(each, worst, cluster)
        used.add(Key(*LOCAL_QUEUE, each.namespace, each.queue))
        used |= {queue.key} if (queue := worst.answers[each].queue) else set()
    rows = zip(*(_uses(admitter, cluster, used) for admitter in admitters), strict=True)
    return QueueDecisions(
        decisions,
        [max(row, key=lambda use: use.admitted + use.waiting) for row in rows],
        frozenset(each for admitter in admitters for each in admitter.unlisted),
        list(inactive_queues(cluster, QueueRouter(cluster, uncounted), used)),
    )


def _decisions(
    submission: Submission, admitter: Admitter, cluster: ClusterState
) -> Iterator[QueueDecision]:
    answer = admitter.answers[submission]
    by_workload: dict[int, dict[int, SubmittedPodSet]] = {}
    for index, part in enumerate(submission.parts):
        for member in part.members:
            by_workload.setdefault(id(member.planned), {})[index] = member
    for members in by_workload.values():
        decision = _decision(submission, answer, members, cluster)
        grows = submission.queueing.by_replica and not submission.queueing.ends
        is_admitted = answer.ruling.outcome == "admitted"
        yield _with_growth(decision, submission, admitter) if grows and is_admitted else decision


def _with_growth(
    decision: QueueDecision, submission: Submission, admitter: Admitter
) -> QueueDecision:
    """The queue must also admit what an autoscaler or a rolling update adds."""
    copies, most = submission.copies, submission.most_copies
    planned, pod_set = submission.first
    rolling = planned.workload.scale.rolling_update if pod_set.source.scaled else None
    must_surge = bool(copies and rolling and not rolling.unavailable(copies))
    wanted = max(most - copies, must_surge)
    room = admitter.room_beyond(submission, wanted) if wanted else 0
    if room == wanted:
        return decision
    texts, blocks_rollout = [], must_surge and not room
    if copies + room < most:
        texts.append(f"its autoscaler gets only {copies + room:,} of {counted(most, 'replica')}")
    if blocks_rollout:
        texts.append("a rolling update stalls, as it may remove no old pod first")
    lead = (
        f"ClusterQueue {decision.entry.cluster_queue} has room for {counted(room, 'more replica')}"
    )
    fix = "Raise the quota, or " + (
        "set maxUnavailable to 1." if blocks_rollout else "ask for less."
    )
    reporter = decision.manifest.reporter()
    reporter.report(
        Queues.QUEUE_OUTGROWN, submission.path, f"{lead}, so {' and '.join(texts)}. {fix}"
    )
    findings = [*decision.findings, *reporter.findings]
    return replace(decision, findings=findings, blocks_rollout=blocks_rollout)


def _decision(
    submission: Submission,
    answer: KueueAnswer,
    members: dict[int, SubmittedPodSet],
    cluster: ClusterState,
) -> QueueDecision:
    """`members` are one workload's pod sets, by the index of their part."""
    planned, ruling = next(iter(members.values())).planned, answer.ruling
    manifest, grants = planned.workload.manifest, answer.trial.grants if answer.trial else {}
    is_admitted = ruling.outcome == "admitted"
    findings = [*submission.faults]
    if planned is submission.first.planned:
        findings += ruling.findings(manifest, submission.path)
    granted, flavors, pods, usage = {}, {}, 0, dict[str, int]()
    for index, member in members.items():
        part, name = submission.parts[index], member.pod_set.name
        findings += charge_findings(part, member)
        own = [grant[index] for grant in grants]
        for each, copies in zip(own, grants.values(), strict=True):
            pods += each.pods * copies // len(part.members)
            add_into(usage, {r: n // len(part.members) for r, n in each.usage}, copies)
        flavors[name] = dict(own[0].flavors) if own else {}
        granted[name] = given = _queue_grant(part, own, cluster.kueue.flavors)
        if given.pods is not None and is_admitted:
            metadata = manifest.root().at(submission.path[:-2])
            text = f"it is admitted with {given.pods:,} of its {counted(part.pods, 'pod')}."
            metadata.report(Queues.PARTLY_ADMITTED, text)
            findings += metadata.reporter.findings
    queue = answer.queue.key.name if answer.queue else None
    entry = QueuedWorkload(planned.key, submission.queue, ruling.outcome, ruling.reason, queue)
    if is_admitted:
        entry = replace(entry, count=pods, flavors=flavors, usage=usage)
    holds_back_pods, ends = submission.queueing.holds_back_pods, submission.queueing.ends
    return QueueDecision(manifest, planned, entry, findings, granted, holds_back_pods, ends)


def _queue_grant(
    part: Part, assignments: Sequence[PodSetAssignment], known: Mapping[str, Flavor]
) -> QueueGrant:
    fewer = next((each.pods for each in assignments if each.pods < part.pods), None)
    sets = [sorted({flavor for _, flavor in each.flavors}) for each in assignments]
    if not sets or not all(name in known and known[name].valid for each in sets for name in each):
        return QueueGrant(None, fewer)
    return QueueGrant([[known[name] for name in each] for each in sets], fewer)


def _uses(admitter: Admitter, cluster: ClusterState, used: Set[Key]) -> Iterator[QueueUse]:
    """Yield the usage of the queues that the input defines or uses."""
    admitted = {name: Counter[FlavorResource]() for name in admitter.nodes}
    waiting = {name: Counter[FlavorResource]() for name in admitter.nodes}
    for answer in admitter.answers.values():
        if answer.queue:
            name = answer.queue.key.name
            side = admitted if answer.ruling.outcome == "admitted" else waiting
            side[name].update(answer.trial.usage if answer.trial else {})
    for name, queue in cluster.kueue.queues.items():
        if queue.valid and (queue.key in used or cluster.queue_objects.is_given(queue.key)):
            for place, quota in queue.quotas.items():
                most = Ledger().free(admitter.nodes[name], place)
                others = admitter.holdings.others[name]
                figures = others[place], admitted[name][place], waiting[name][place]
                yield QueueUse(queue.key, *place, quota.nominal, most, *figures)
