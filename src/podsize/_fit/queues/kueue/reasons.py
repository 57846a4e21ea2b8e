"""Why a workload gets no flavor, and why the answer may be another in the real cluster."""

from collections.abc import Iterator

from podsize._cluster.group_kinds import LIMIT_RANGE
from podsize._cluster.queues.kueue import ClusterQueue
from podsize._cluster.queues.names import ADMISSION_CHECK, TOPOLOGY_REQUESTS
from podsize._cluster.state import ClusterState
from podsize._fit.queues.kueue.flavors import Assigner, FlavorShortage, Miss, Trial
from podsize._fit.queues.kueue.submissions import Submission
from podsize._model.findings.codes import Refusal
from podsize._model.objects.document import dig
from podsize._model.values.amounts import human_amount
from podsize._model.wording import counted, some_of


def why_missed(assigner: Assigner, trial: Trial, *, for_ever: bool) -> str:
    submission, key, miss = assigner.submission, assigner.queue.key, trial.miss
    assert miss is not None
    role = f" of {miss.part.name}" if len(submission.parts) > 1 else ""
    if miss.uncovered:
        lack = f"{key} does not cover {' and '.join(miss.uncovered)}"
        return f"{lack}, which the pods{role} request. Add it to coveredResources."
    shortfalls = (_shortfall(each, for_ever) for each in miss.shortfalls)
    causes = some_of([*shortfalls, *miss.barred], "; ")
    if placed := sum(trial.grants.values()):
        replicas = counted(submission.copies, "replica")
        lead = f"{key} has room for {placed:,} of its {replicas}. For the next"
    else:
        even = "even " if miss.pods < miss.part.pods else ""
        lead = f"in {key}, {even}for {counted(miss.pods, 'pod')}{role}"
    fix = " Raise the quota, or ask for less." if for_ever and miss.shortfalls else ""
    return f"{lead}, {causes}.{fix}"


def may_borrow(queue: ClusterQueue, miss: Miss) -> bool:
    """Whether its borrowing limits let some flavor make up what it lacks."""
    capped = set()
    for flavor, resource, needed, _ in miss.shortfalls:
        nominal, limit, _lending = queue.quotas[flavor, resource]
        if limit is not None and needed > nominal + limit:
            capped.add(flavor)
    return bool(queue.cohort) and any(each.flavor not in capped for each in miss.shortfalls)


def derived_resources(queue: ClusterQueue, miss: Miss) -> list[str]:
    """Kueue may transform an uncovered resource into a covered one of the same vendor."""
    covered = (resource for group in queue.groups for resource in group.resources)
    spare = [(r.partition("/")[0], r) for r in covered if "/" in r and r not in miss.part.charge]
    vendors = {resource.partition("/")[0] for resource in miss.uncovered}
    return [r for vendor, r in spare if vendor in vendors] if vendors <= dict(spare).keys() else []


def _shortfall(short: FlavorShortage, for_ever: bool) -> str:
    amounts = short.needed, short.free, short.needed - short.free
    needed, free, lack = (human_amount(short.resource, amount) for amount in amounts)
    has = f"at most {free}" if for_ever else f"{free} free"
    return f"{short.resource} needs {needed} and flavor {short.flavor} has {has}, {lack} short"


def size_doubts(submission: Submission, cluster: ClusterState) -> Iterator[str]:
    """Say why Kueue may charge more than podsize knows."""
    yield from submission.doubts
    if cluster.listing.missing(LIMIT_RANGE, submission.namespace):
        yield "its LimitRanges could not be listed"
    for planned, pod_set in submission.members:
        if not (planned.workload.valid and planned.workload.complete):
            yield "it has faults, or pods that could not be counted"
        if submission.queueing.by_pod:
            yield from pod_set.source.doubts
        if any(each.code is Refusal.MISSING_RUNTIME_CLASS for each in pod_set.admission.doubts):
            yield "its RuntimeClass may add overhead, and was not given"
        if pod_set.admission.pod.spec.get("resourceClaims"):
            yield "what Kueue charges for resource claims is in its configuration"


def admission_doubts(assigner: Assigner, trial: Trial, cluster: ClusterState) -> Iterator[str]:
    """Say what may hold back a workload that has its quota."""
    queue, flavors = assigner.queue, cluster.kueue.flavors
    chosen = {flavor for flavor, _ in trial.usage}
    known = cluster.queue_objects.names(ADMISSION_CHECK)
    for name, only in queue.checks.items():
        if not only or chosen.intersection(only) or name not in known:
            yield f"it has quota, and admission check {name} decides the rest"
    for name in sorted(name for name in chosen if name in flavors and flavors[name].has_topology):
        yield f"it has quota, but flavor {name} also places it by topology"
    for planned, pod_set in assigner.submission.members:
        path = *(pod_set.source.metadata_path or ()), "annotations"
        if any(dig(planned.base, (*path, request)) for request in TOPOLOGY_REQUESTS):
            yield "its pods ask for a topology"
    if queue.admits_concurrently:
        yield f"{queue.key} tries several flavors at once"
