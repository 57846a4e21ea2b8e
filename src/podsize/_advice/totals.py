"""Adding up the recommendations."""

import math
from collections.abc import Iterable, Sequence

from podsize._advice.strategies.backtest import total_score
from podsize._advice.usage.history import ContainerHistory, span
from podsize._engine.planning import finding_order
from podsize._model.findings.finding import Finding, distinct
from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.fit import Fit
from podsize._model.results.recommendation import Advice, Recommendation, Savings, StrategyName
from podsize._model.values.amounts import CPU, MEMORY, Amounts


def advice_of(
    strategy: StrategyName,
    histories: Sequence[ContainerHistory],
    recommendations: Sequence[Recommendation],
    requested: tuple[Amounts, Amounts] | None,
    findings: Iterable[Finding],
    policy: PolicySpec,
) -> Advice:
    """`requested` are the total requests, now and as advised."""
    start, end = span(histories) or (0, 0)
    tested = [(each.backtest, each.pods) for each in recommendations if each.backtest]
    return Advice(
        strategy=strategy,
        start=math.floor(start),
        end=math.ceil(end),
        recommendations=tuple(recommendations),
        current_score=total_score((test, test.current, pods) for test, pods in tested),
        recommended_score=total_score((test, test.recommended, pods) for test, pods in tested),
        savings=_savings(*requested, policy.prices) if requested else None,
        current_fit=Fit(),
        recommended_fit=Fit(),
        findings=tuple(sorted(distinct(findings), key=finding_order)),
    )


def _savings(current: Amounts, recommended: Amounts, prices: Prices | None) -> Savings:
    old, new = ({r: total.get(r, 0) for r in (CPU, MEMORY)} for total in (current, recommended))
    if prices is None:
        return Savings(old, new, None, None)
    return Savings(old, new, prices.monthly(old) - prices.monthly(new), prices.currency)
