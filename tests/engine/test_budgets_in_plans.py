"""`budget-blocks-eviction` beyond the cases that tests/live holds against real evictions."""

from support.builders import codes, hpa, manifest, message, planned
from support.fit import app, as_kind, up


def budget(name="web", **spec):
    spec.setdefault("selector", {"matchLabels": {"app": "web"}})
    return manifest("policy/v1", "PodDisruptionBudget", name, spec)


def said(*objects, **options):
    return message(planned(*objects, **options), "budget-blocks-eviction")


def test_an_autoscalers_minimum_counts():
    assert "1 pod at the autoscaler's minimum" in said(app("1", 3), hpa(), budget(minAvailable=1))
    assert not said(app(), hpa(least=2), budget(minAvailable=1))


def test_the_clusters_budgets_and_pods_count():
    assert "minAvailable: 1 needs every pod to stay, as the budget covers only 1 pod." in said(
        app(), existing=[budget(minAvailable=1)]
    )
    assert "covers only 2 pods" in said(budget(minAvailable=2), existing=up(app("1", 2), "a", "a"))
    other = budget("all", selector={}, maxUnavailable=1)
    assert "also under PodDisruptionBudget all" in said(
        app("1", 2), budget(maxUnavailable=1), existing=[other]
    )


def test_pods_that_no_drain_waits_for_get_no_warning():
    assert not said(as_kind("DaemonSet", app()), budget(maxUnavailable=1))
    assert not said(app("1", 0), budget(minAvailable=1))
    assert not said(app(namespace="other"), budget(minAvailable=1))


def test_a_budget_that_the_api_server_refuses_is_an_error():
    assert codes(planned(app("1", 3), budget(minAvailable=1, maxUnavailable=1)), "error") == [
        "invalid-field"
    ]
