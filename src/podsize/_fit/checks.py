"""The list of checks, and running them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from podsize._cluster.coverage import Unlisted
from podsize._cluster.queues.membership import involves_queues
from podsize._fit.nodes.check import check_nodes
from podsize._fit.phases import in_each_phase
from podsize._fit.quota.check import check_quotas
from podsize._fit.rehearsal.check import with_rehearsal
from podsize._fit.release import Release
from podsize._fit.result import CheckResult
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import Fit, GangStart, worst

CHECKS: Sequence[Callable[[Release], CheckResult | None]] = (
    check_quotas,
    partial(in_each_phase, check_nodes),
)
"""In the order of every report. One with nothing to check against returns None.

The rehearsal goes on from their results and revises them, so it runs last and is put first.
"""


def run_checks(release: Release) -> tuple[Fit, list[Finding]]:
    if involves_queues(release.cluster, release.workloads):
        release, results = _with_queues(release)
    else:
        results = _results(release)
    cluster, findings = release.cluster, list[Finding]()
    for result in results:
        # A rollout that stalls in two checks is reported by the first.
        told = {(finding.code, finding.key) for finding in findings}
        findings += (f for f in result.findings if (f.code, f.key) not in told)
    fit = Fit(tuple(result.check for result in results), tuple(_gang_starts(release, results)))
    not_listed = cluster.listing.findings(set(_unlisted(release, results)))
    return fit, [*cluster.findings, *findings, *not_listed]


def _results(release: Release) -> list[CheckResult]:
    return with_rehearsal(release, [result for check in CHECKS if (result := check(release))])


def _with_queues(release: Release) -> tuple[Release, list[CheckResult]]:
    """The queues decide first, and the other checks see what they let in."""
    from podsize._fit.queues.check import check_queues
    from podsize._fit.queues.waiting_workloads import WaitingWorkloads

    if not (queues := check_queues(release)):
        return release, _results(release)
    turns = WaitingWorkloads(queues, CHECKS)
    found = {check: result for check in CHECKS if (result := check(turns.release))}
    if not found:
        return queues.release, [queues]
    rehearsal, *others = with_rehearsal(turns.release, list(found.values()))
    others = list(map(turns.amended, others, found))
    return queues.release, [turns.rehearsed(rehearsal), queues, *others]


def _gang_starts(release: Release, results: Sequence[CheckResult]) -> Iterator[GangStart]:
    for gang in release.gangs:
        if verdicts := [result.gangs[gang] for result in results if gang in result.gangs]:
            yield GangStart(gang.key, gang.min_member, worst(verdicts))


def _unlisted(release: Release, results: Sequence[CheckResult]) -> Iterator[Unlisted]:
    for result in results:
        yield from result.unlisted
    # Sizes and counts rest on these too, even where there is no verdict to give.
    for namespace in release.rollouts_by_namespace:
        yield from release.doubts(namespace).unlisted
    if release.cluster.is_input_running:
        yield from release.cluster.listing.forbidden_everywhere()
