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
def test_a_memory_limit_stays_unless_it_is_to_be_proportional(request_now, limit_now, limit):
    assert advised(request_now, limit_now) == ("106Mi", limit_now)
    rule = RecommendRule(memory_limit="proportional")
    assert advised(request_now, limit_now, rule) == ("196Mi", limit)


def test_with_requests_only_the_limit_stays_and_holds_the_request():
    assert advised("32Mi", "102Mi", RecommendRule(requests_only=True)) == ("102Mi", "102Mi")


def test_where_no_size_is_known_the_request_holds_the_headroom():
    (each,) = survey([measured(memory=100)], PolicySpec(), "default").recommendations
    assert format_amounts(each.recommended.requests)["memory"] == "196Mi"


def test_a_database_is_known_by_its_containers_name():
    size = Resources({"memory": parse_amount("1Gi")}, {})
    usage = [measured(name=name, workload=name, size=size) for name in ("postgres", "app")]
    found = survey(usage, PolicySpec(), "default").recommendations
    assert {each.container: each.change for each in found} == {"postgres": "review", "app": "safe"}
