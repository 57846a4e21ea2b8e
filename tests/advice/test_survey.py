"""Advice with no manifests, where the sizes come from the metrics."""

import pytest

from podsize._advice.survey import survey
from podsize._model.objects.pod import Resources
from podsize._model.policy.recommend_rules import RecommendRule
from podsize._model.policy.spec import PolicySpec
from podsize._model.values.amounts import format_amounts, parse_amount

from support.usage import measured


def advised(request, limit, *rules):
    size = Resources({"memory": parse_amount(request)}, {"memory": parse_amount(limit)})
    history = measured(memory=100, size=size)
    (each,) = survey([history], PolicySpec(recommend=rules), "default").recommendations
    sides = each.recommended.requests, each.recommended.limits
    return tuple(format_amounts(side)["memory"] for side in sides)


@pytest.mark.parametrize(
    ("request_now", "limit_now", "limit"),
    [("1Gi", "2Gi", "392Mi"), ("1Gi", "1Gi", "196Mi"), ("32Mi", "128Mi", "784Mi")],
)
def test_a_memory_limit_keeps_its_proportion(request_now, limit_now, limit):
    assert advised(request_now, limit_now) == ("196Mi", limit)


def test_with_requests_only_the_limit_stays_and_holds_the_request():
    assert advised("32Mi", "128Mi", RecommendRule(requests_only=True)) == ("128Mi", "128Mi")
