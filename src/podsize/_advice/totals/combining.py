"""The advice for several environments, as one whole."""

from collections.abc import Sequence

from msgspec.structs import replace

from podsize._advice.totals.ranking import advice_of
from podsize._advice.totals.savings import summed
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import Check, Fit, harm, worst
from podsize._model.results.recommendation import Advice


def in_environment(advice: Advice, analysis: Analysis) -> Advice:
    name = analysis.environment
    return replace(
        advice,
        environment=name,
        uncounted=analysis.uncounted,
        recommendations=tuple(replace(each, environment=name) for each in advice.recommendations),
        findings=tuple(replace(each, environment=name) for each in advice.findings),
    )


def combined(parts: Sequence[Advice]) -> Advice:
    """Lists are joined, totals summed, and each verdict is the worst."""
    if len(parts) == 1:
        return parts[0]
    recommendations = [each for part in parts for each in part.recommendations]
    savings = summed([part.savings for part in parts if part.savings])
    return replace(
        advice_of(parts[0].strategy, (), recommendations, savings, ()),
        start=min((part.start for part in parts if part.end), default=0),
        end=max(part.end for part in parts),
        current_fit=_worst_fit([part.current_fit for part in parts]),
        recommended_fit=_worst_fit([part.recommended_fit for part in parts]),
        findings=tuple(finding for part in parts for finding in part.findings),
        replicas=tuple(each for part in parts for each in part.replicas),
        uncounted=tuple(entry for part in parts for entry in part.uncounted),
    )


def _worst_fit(fits: Sequence[Fit]) -> Fit:
    by_name: dict[str, list[Check]] = {}
    for check in (check for fit in fits for check in fit.checks):
        by_name.setdefault(check.name, []).append(check)
    return Fit(tuple(map(_worst_check, by_name.values())))


def _worst_check(checks: Sequence[Check]) -> Check:
    """Join checks into one with the worst verdicts, and the figures behind the worst answer."""

    def worst_answer(check: Check) -> int:
        return max((harm(each.outcome) for each in check.judgements()), default=0)

    shown = max(checks, key=worst_answer)
    verdicts = {s: worst(each.verdicts.get(s, "fits") for each in checks) for s in shown.verdicts}
    return replace(shown, verdicts=verdicts)
