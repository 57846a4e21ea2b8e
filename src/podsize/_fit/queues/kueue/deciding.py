"""Kueue's answers as decisions about workloads, and as each queue's use."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.queues.kueue import Flavor
from podsize._cluster.queues.quotas import FlavorResource
from podsize._cluster.queues.reservations import Assignment
from podsize._cluster.state import ClusterState
from podsize._fit.queues.decisions import Decision, Decisions, Seat
from podsize._fit.queues.kueue.admitting import Admitter, Answer
from podsize._fit.queues.kueue.ledger import Ledger
from podsize._fit.queues.kueue.submissions import (
    Member,
    Part,
    Submission,
    charge_findings,
    submissions,
)
from podsize._fit.wording import counted
from podsize._model.findings.codes import Queues
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.queues import QueuedWorkload, QueueUse
from podsize._model.values.amounts import add_into


def decide_kueue(cluster: ClusterState, workloads: Sequence[PlannedWorkload]) -> Decisions:
    admitter = Admitter(cluster, submissions(cluster, workloads))
    answers = admitter.answers.items()
    return Decisions(
        [
            each
            for submission, answer in answers
            for each in _decisions(submission, answer, cluster)
        ],
        list(_uses(admitter, cluster)),
        frozenset(admitter.unlisted),
    )


def _decisions(submission: Submission, answer: Answer, cluster: ClusterState) -> Iterator[Decision]:
    by_workload: dict[int, dict[int, Member]] = {}
    for index, part in enumerate(submission.parts):
        for member in part.members:
            by_workload.setdefault(id(member.planned), {})[index] = member
    for members in by_workload.values():
        yield _decision(submission, answer, members, cluster)


def _decision(
    submission: Submission, answer: Answer, members: dict[int, Member], cluster: ClusterState
) -> Decision:
    """`members` are one workload's pod sets, by the index of their part."""
    planned, ruling = next(iter(members.values())).planned, answer.ruling
    manifest, grants = planned.workload.manifest, answer.trial.grants if answer.trial else {}
    is_admitted = ruling.outcome == "admitted"
    findings = [*submission.faults]
    if planned is submission.first.planned:
        findings += ruling.findings(manifest, submission.path)
    seats, flavors, pods, usage = {}, {}, 0, dict[str, int]()
    for index, member in members.items():
        part, name = submission.parts[index], member.pod_set.name
        findings += charge_findings(part, member)
        own = [grant[index] for grant in grants]
        for each, copies in zip(own, grants.values(), strict=True):
            pods += each.pods * copies // len(part.members)
            add_into(usage, {r: n // len(part.members) for r, n in each.usage}, copies)
        flavors[name] = dict(own[0].flavors) if own else {}
        seats[name] = seat = _seat(part, own, cluster.kueue.flavors)
        if seat.pods is not None and is_admitted:
            metadata = manifest.root().at(submission.path[:-2])
            text = f"it is admitted with {seat.pods:,} of its {counted(part.pods, 'pod')}."
            metadata.report(Queues.PARTLY_ADMITTED, text)
            findings += metadata.reporter.findings
    queue = answer.queue.key.name if answer.queue else None
    entry = QueuedWorkload(planned.key, submission.queue, ruling.outcome, ruling.reason, queue)
    if is_admitted:
        entry = replace(entry, count=pods, flavors=flavors, usage=usage)
    holds_back_pods, ends = submission.queueing.holds_back_pods, submission.queueing.ends
    return Decision(manifest, planned, entry, findings, seats, holds_back_pods, ends)


def _seat(part: Part, assignments: Sequence[Assignment], known: Mapping[str, Flavor]) -> Seat:
    fewer = next((each.pods for each in assignments if each.pods < part.pods), None)
    sets = [sorted({flavor for _, flavor in each.flavors}) for each in assignments]
    if not sets or not all(name in known and known[name].valid for each in sets for name in each):
        return Seat(None, fewer)
    return Seat([[known[name] for name in each] for each in sets], fewer)


def _uses(admitter: Admitter, cluster: ClusterState) -> Iterator[QueueUse]:
    """Of the queues that are in the input, or that it uses."""
    admitted = {name: Counter[FlavorResource]() for name in admitter.nodes}
    waiting, used = {name: Counter[FlavorResource]() for name in admitter.nodes}, set()
    for answer in admitter.answers.values():
        if answer.queue:
            name = answer.queue.key.name
            used.add(name)
            side = admitted if answer.ruling.outcome == "admitted" else waiting
            side[name].update(answer.trial.usage if answer.trial else {})
    for name, queue in cluster.kueue.queues.items():
        if queue.valid and (name in used or cluster.queue_objects.is_given(queue.key)):
            for place, quota in queue.quotas.items():
                most, others = (
                    Ledger().free(admitter.nodes[name], place),
                    admitter.holdings.others[name],
                )
                figures = others[place], admitted[name][place], waiting[name][place]
                yield QueueUse(queue.key, *place, quota.nominal, most, *figures)
