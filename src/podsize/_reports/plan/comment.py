"""A plan as a pull-request comment."""

from collections.abc import Sequence
from typing import NamedTuple

from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.totals import totals_of
from podsize._reports import markdown, phrases
from podsize._reports.checks.views import view_of
from podsize._reports.environments import across_environments, uncounted_table
from podsize._reports.plan import overview

_MOST_IN_FULL = 20
"""A comment has no room for the figures of more environments."""


def plan_markdown(analyses: Sequence[Analysis], prices: Prices | None) -> str:
    findings = across_environments(f for analysis in analyses for f in analysis.findings)
    uncounted = [entry for analysis in analyses for entry in analysis.uncounted]
    counts = overview.counts(findings, uncounted)
    title = [f"### podsize: {markdown.escape(overview.headline(analyses))} ({counts})"]
    problems = markdown.titled("Findings", markdown.finding_items(findings))
    if analyses[0].environment is None:
        lead, figures, pods = _sections(analyses[0], prices)
        has_errors = any(finding.severity == "error" for finding in findings)
        body = [problems, *figures] if has_errors else [*figures, problems]
        return markdown.document(title, *lead, *body, uncounted_table(uncounted), pods)
    ordered = overview.in_order(analyses)
    rows = ([*overview.cells(each), overview.remark(each)] for each in ordered)
    details = []
    for each in ordered[:_MOST_IN_FULL]:
        lead, figures, pods = _sections(each, prices)
        details.append(markdown.under(str(each.environment), [*lead, *figures, pods]))
    brief = markdown.table((*overview.HEADER, "Findings"), rows, overview.NUMBERS)
    return markdown.document(title, brief, problems, uncounted_table(uncounted), *details)


class _EnvironmentSections(NamedTuple):
    lead: list[Sequence[str]]
    figures: list[Sequence[str]]
    pods: Sequence[str]


def _sections(analysis: Analysis, prices: Prices | None) -> _EnvironmentSections:
    checks = analysis.fit.checks
    columns = {check.title: check.verdicts for check in checks if check.verdicts}
    sums = totals_of(analysis.workloads)
    totals = (
        [
            scenario,
            str(total.pods),
            *phrases.total_cells(total),
            *([phrases.money(prices.monthly(total.requests), prices.currency)] if prices else []),
            *(values.get(scenario, "-") for values in columns.values()),
        ]
        for scenario, total in sums.items()
    )
    pod_sets = (
        [
            workload.key.namespace,
            phrases.pod_set_title(workload, pod_set),
            phrases.pod_range(pod_set.counts),
            *phrases.size_cells(pod_set.requests, pod_set.limits),
            phrases.state_of(pod_set),
        ]
        for workload in analysis.workloads
        for pod_set in workload.pod_sets
    )
    totals_header = (
        "Scenario",
        "Pods",
        *phrases.SIZE_HEADER,
        *(["A month"] if prices else []),
        *columns,
    )
    workloads = markdown.table(
        ("Namespace", "Workload", "Pods", *phrases.SIZE_HEADER, "QoS"), pod_sets, range(2, 7)
    )
    lead = [view_of(check).lead_markdown(check, analysis.findings) for check in checks]
    figures = [
        markdown.table(totals_header, totals, range(1, 7 if prices else 6)),
        phrases.partial_note(sums.values()),
        *(view_of(check).markdown(check) for check in checks),
    ]
    return _EnvironmentSections(lead, figures, markdown.titled("Each pod", workloads))
