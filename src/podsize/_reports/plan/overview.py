"""The answer in brief: a line for a plan, and a row for each environment."""

import re
from collections.abc import Sequence

from podsize._model.findings.finding import Finding
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import Check, RehearsalCheck
from podsize._model.results.totals import totals_of
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.scenarios import SCENARIOS
from podsize._model.wording import counted
from podsize._reports import phrases
from podsize._reports.environments import across_environments, not_counted_phrase
from podsize._reports.findings_text import tally

HEADER = ("Environment", "Workloads", "Pods", "CPU", "Memory", "Fit")
NUMBERS = range(1, 5)
MOST_CAUSES = 3
"""The screen names this many causes of what is not counted."""
_ON_ONE_SCREEN = 8
_PRODUCTION = r"(?i)(?<![a-z])(?<!non.)(?<!pre.)(prod|production|prd|live)(?![a-z])"
_MOST_PRODUCTION_FIRST = 3


def summary(analyses: Sequence[Analysis]) -> str:
    workloads = [workload for analysis in analyses for workload in analysis.workloads]
    uncounted = [entry for analysis in analyses for entry in analysis.uncounted]
    findings = across_environments(each for analysis in analyses for each in analysis.findings)
    pods = sum(totals_of(analysis.workloads)["declared"].pods for analysis in analyses)
    size = f"{counted(len(workloads), 'workload')}, {counted(pods, 'pod')}"
    start = f"{len(analyses):,} environments, " if len(analyses) > 1 else ""
    if not (workloads or uncounted):
        return f"{start}{size}: no workload was found" + (
            f"; {tally(findings)}." if findings else "."
        )
    end = f": {tally(findings)}." if findings or not uncounted else "."
    return f"{start}{size}{not_counted_phrase(uncounted)}{end}"


def is_partial(analyses: Sequence[Analysis]) -> bool:
    """Whether a format that lists only findings or containers must add the summary."""
    return any(each.uncounted for each in analyses) or not any(each.workloads for each in analyses)


def headline(analyses: Sequence[Analysis]) -> str:
    """Return the headline of the environment that is worst off."""
    worst = max(analyses, key=_harm)
    text = _headline(worst)
    alike = sum(_headline(each) == text for each in analyses)
    if alike == len(analyses):
        return text
    return f"{text} in {worst.environment}" + f" and {alike - 1:,} more" * (alike > 1)


def _headline(analysis: Analysis) -> str:
    is_judged = any(check.verdicts for check in analysis.fit.checks)
    verdicts = {scenario: analysis.fit.verdict(scenario) for scenario in SCENARIOS}
    if any(not s.admitted for workload in analysis.workloads for s in workload.pod_sets):
        return "Kubernetes will refuse some pods"
    if verdicts["declared"] == "does-not-fit":
        return "Does not fit as declared"
    outcome = rehearsal.outcome if (rehearsal := analysis.fit.find(RehearsalCheck)) else None
    if outcome == "stalls":
        return "The release will stall"
    if any(finding.severity == "error" for finding in analysis.findings):
        return "There are errors to fix"
    if outcome == "may-stall":
        return "The release may stall"
    if "unknown" in (verdicts["declared"], outcome):
        return "Not known to fit"
    if not (analysis.workloads or analysis.uncounted):
        return "No workload was found"
    for scenario in SCENARIOS[2:]:
        if verdicts[scenario] != "fits":
            when = "at autoscaler maximum" if scenario == "max" else "in a full rollout"
            doubt = "not" if verdicts[scenario] == "does-not-fit" else "perhaps not"
            return f"Fits as declared, but {doubt} {when}"
    if analysis.uncounted:
        return "Not everything is counted"
    return "Everything fits" if is_judged else "Every pod is admitted"


def in_order(analyses: Sequence[Analysis]) -> Sequence[Analysis]:
    """Keep the environments' order, but put the worst first if they do not fit on one screen."""
    return (
        analyses if len(analyses) <= _ON_ONE_SCREEN else sorted(analyses, key=_harm, reverse=True)
    )


def by_interest(analyses: Sequence[Analysis]) -> list[Analysis]:
    """Put a few environments that are named as production first, and then the worst."""
    worst = sorted(analyses, key=_harm, reverse=True)
    named = [
        id(each) for each in worst if each.environment and re.search(_PRODUCTION, each.environment)
    ]
    return sorted(worst, key=lambda each: id(each) not in named[:_MOST_PRODUCTION_FIRST])


def cells(analysis: Analysis) -> list[str]:
    total = totals_of(analysis.workloads)["declared"]
    amounts = (phrases.total_or_dash(total.requests, resource) for resource in (CPU, MEMORY))
    numbers = f"{len(analysis.workloads):,}", f"{total.pods:,}"
    return [analysis.environment or "", *numbers, *amounts, _fit(analysis.fit.checks)]


def remark(analysis: Analysis) -> str:
    """Count the findings and what is not counted. The text is empty if all is well."""
    findings, uncounted = analysis.findings, analysis.uncounted
    return counts(findings, uncounted) if findings or uncounted else ""


def counts(findings: Sequence[Finding], uncounted: Sequence[Uncounted]) -> str:
    if uncounted and not findings:
        return not_counted_phrase(uncounted).removeprefix(", ")
    return tally(findings) + not_counted_phrase(uncounted)


def _fit(checks: Sequence[Check]) -> str:
    if not any(check.verdicts for check in checks):
        return "-"
    found = {pair for check in checks for pair in check.verdicts.items()}
    # The rehearsal has no verdicts, but it may doubt a release that the other checks let pass.
    rehearsals = (check for check in checks if isinstance(check, RehearsalCheck))
    found |= {(each.scenario, each.verdict) for check in rehearsals for each in check.judgements()}
    for verdict in ("does-not-fit", "unknown"):
        for scenario in SCENARIOS[1:]:
            if (scenario, verdict) in found:
                return verdict if scenario == "declared" else f"{verdict} at {scenario}"
    return "fits"


def _harm(analysis: Analysis) -> tuple[int, ...]:
    severities = {finding.severity for finding in analysis.findings}
    verdicts = [analysis.fit.verdict(scenario) for scenario in SCENARIOS]
    return (
        verdicts[1] == "does-not-fit",
        "error" in severities,
        "does-not-fit" in verdicts,
        "unknown" in verdicts or bool(analysis.uncounted),
        "warning" in severities,
        len(analysis.workloads) + len(analysis.uncounted),
    )
