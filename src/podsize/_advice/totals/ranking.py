"""Adding up the recommendations, and putting first what should be done first."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import get_args

from podsize._advice.strategies.backtest import total_score
from podsize._advice.totals.savings import saved_by_review
from podsize._advice.usage.history import ContainerHistory, span
from podsize._engine.planning import finding_order
from podsize._model.findings.finding import Finding, distinct
from podsize._model.results.fit import Fit
from podsize._model.results.recommendation import (
    Advice,
    Recommendation,
    Savings,
    StrategyName,
    Urgency,
)


def advice_of(
    strategy: StrategyName,
    histories: Sequence[ContainerHistory],
    recommendations: Sequence[Recommendation],
    savings: Savings | None,
    findings: Iterable[Finding],
) -> Advice:
    start, end = span(histories) or (0, 0)
    tested = [(each.backtest, each.pods) for each in recommendations if each.backtest]
    return Advice(
        strategy=strategy,
        start=math.floor(start),
        end=math.ceil(end),
        recommendations=ranked(recommendations),
        current_score=total_score((test, test.current, pods) for test, pods in tested),
        recommended_score=total_score((test, test.recommended, pods) for test, pods in tested),
        savings=savings,
        review_savings=saved_by_review(recommendations),
        current_fit=Fit(),
        recommended_fit=Fit(),
        findings=tuple(sorted(distinct(findings), key=finding_order)),
    )


def ranked(recommendations: Iterable[Recommendation]) -> tuple[Recommendation, ...]:
    """Sort by risk, and then by saving. Among equal risks, containers without advice come last."""

    def rank(each: Recommendation) -> tuple[int, bool, Fraction]:
        worth = each.saving.worth if each.saving else Fraction(0)
        return get_args(Urgency).index(each.risk), each.recommended is None, -worth

    return tuple(sorted(recommendations, key=rank))
