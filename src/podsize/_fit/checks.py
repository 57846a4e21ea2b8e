"""Runs the steps of a fit: the queues admit, the checks judge, and the rehearsal plays.

Last, `findings` puts the checks' evidence into words.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from podsize._cluster.coverage import Unlisted
from podsize._cluster.queues.membership import involves_queues
from podsize._fit.findings import worded
from podsize._fit.nodes.check import check_nodes
from podsize._fit.phases import in_each_phase
from podsize._fit.quota.check import check_quotas
from podsize._fit.rehearsal.check import rehearse
from podsize._fit.rehearsal.findings import rehearsal_findings
from podsize._fit.release import Release
from podsize._fit.result import CheckReport, CheckResult
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import CheckName, Fit, GangStart, worst

CHECKS: Mapping[CheckName, Callable[[Release], CheckResult | None]] = {
    "quota": check_quotas,
    "nodes": partial(in_each_phase, check_nodes),
}
"""Reports keep this order. A check returns None if there is nothing to check against."""


def run_checks(release: Release) -> tuple[Fit, list[Finding]]:
    release, reports = _reports(release)
    cluster, findings = release.cluster, list[Finding]()
    for report in reports:
        # A rollout that stalls in two checks is reported by the first.
        told = {(finding.code, finding.key) for finding in findings}
        findings += (f for f in report.findings if (f.code, f.key) not in told)
    fit = Fit(tuple(report.check for report in reports), tuple(_gang_starts(release, reports)))
    not_listed = cluster.listing.findings(set(_unlisted(release, reports)))
    return fit, [*cluster.findings, *findings, *not_listed]


def _reports(release: Release) -> tuple[Release, list[CheckReport]]:
    """Return the release as the queues would admit it, and what each step says of it."""
    if involves_queues(release.cluster, release.workloads):
        from podsize._fit.queues.check import admit_queues
        from podsize._fit.queues.waiting_workloads import WaitingWorkloads

        if queues := admit_queues(release):
            checkers = {name: partial(_unrehearsed, name) for name in CHECKS}
            waiting = WaitingWorkloads(queues, checkers)
            return queues.release, waiting.amended(_judged(waiting.release))
    return release, _judged(release)


def _judged(release: Release) -> list[CheckReport]:
    """Return the rehearsal's report, if there was one, and then each check's."""
    results = [result for check in CHECKS.values() if (result := check(release))]
    if not (rehearsed := rehearse(release, results)):
        return list(map(worded, results))
    own = CheckReport(rehearsed.check, list(rehearsal_findings(rehearsed)))
    return [own, *(worded(rehearsed.settled(result), rehearsed) for result in results)]


def _unrehearsed(name: CheckName, release: Release) -> CheckReport | None:
    return worded(result) if (result := CHECKS[name](release)) else None


def _gang_starts(release: Release, reports: Sequence[CheckReport]) -> Iterator[GangStart]:
    for gang in release.gangs:
        if verdicts := [report.gangs[gang] for report in reports if gang in report.gangs]:
            yield GangStart(gang.key, gang.min_member, worst(verdicts))


def _unlisted(release: Release, reports: Sequence[CheckReport]) -> Iterator[Unlisted]:
    for report in reports:
        yield from report.unlisted
    # Sizes and counts rest on these too, even where there is no verdict to give.
    for namespace in release.rollouts_by_namespace:
        yield from release.doubts(namespace).unlisted
    if release.cluster.is_input_running:
        yield from release.cluster.listing.forbidden_everywhere()
