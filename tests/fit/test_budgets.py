"""Budgets, as the disruption controller counts them and the eviction API applies them."""

import pytest

from podsize._cluster.budgets import Budgets, Selected, read_budget, refusal
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import identify


def budget(name="b", api="policy/v1", **spec):
    data = {"apiVersion": api, "kind": "PodDisruptionBudget", "metadata": {"name": name}}
    manifest = identify(Document(data | {"spec": spec}), "shop")
    return read_budget(manifest, manifest.root())


@pytest.mark.parametrize(
    ("spec", "selected", "health", "expected"),
    [
        ({"minAvailable": 2}, (3, 3, None), "ready", None),
        ({"minAvailable": 3}, (3, 3, 3), "ready", "too-few-healthy"),
        ({"minAvailable": "67%"}, (3, 3, 3), "ready", "too-few-healthy"),
        ({"minAvailable": "66%"}, (3, 3, 3), "ready", None),
        ({"maxUnavailable": "1%"}, (3, 3, 3), "ready", None),
        ({"maxUnavailable": 0}, (3, 3, 3), "ready", "too-few-healthy"),
        ({"maxUnavailable": 1}, (3, 2, 3), "ready", "too-few-healthy"),
        ({"maxUnavailable": 1}, (3, 2, 3), "unready", None),
        ({"maxUnavailable": 1}, (3, 1, 3), "unready", "too-few-healthy"),
        ({"maxUnavailable": 1}, (1, 0, 1), "unready", "too-few-healthy"),
        ({"maxUnavailable": 0}, (3, 0, 3), "pending", None),
        ({"maxUnavailable": 1}, (3, 3, None), "ready", "no-scale"),
        ({"maxUnavailable": 1}, (3, 3, 0), "ready", "expects-no-pods"),
        ({}, (3, 3, 3), "ready", "expects-no-pods"),
        ({"unhealthyPodEvictionPolicy": "AlwaysAllow"}, (3, 0, 3), "unready", None),
    ],
)
def test_refusal(spec, selected, health, expected):
    assert refusal([budget(**spec)], lambda _: Selected(*selected), health) == expected


def test_two_budgets_refuse_all_but_a_pending_pod():
    both = [budget(minAvailable=0), budget("c", minAvailable=0)]
    assert refusal(both, lambda _: Selected.all_ready(3)) == "several-budgets"
    assert refusal(both, lambda _: Selected.all_ready(3), "pending") is None


@pytest.mark.parametrize(
    ("spec", "fewest"),
    [
        ({"minAvailable": 500}, 501),
        ({"minAvailable": "80%"}, 5),
        ({"minAvailable": "99%"}, 100),
        ({"minAvailable": "100%"}, None),
        ({"maxUnavailable": "10%"}, 1),
        ({"maxUnavailable": 0}, None),
    ],
)
def test_fewest_replicas(spec, fewest):
    assert budget(**spec).fewest_replicas() == fewest


def test_an_empty_selector_takes_every_pod_and_an_absent_one_none():
    budgets = Budgets(
        [
            budget("absent"),
            budget("empty", selector={}),
            budget("old-empty", "policy/v1beta1", selector={}),
            budget("web", selector={"matchLabels": {"app": "web"}}),
            budget("other", selector={"matchLabels": {"app": "web", "tier": "db"}}),
        ]
    )
    assert [b.key.name for b in budgets.selecting("shop", {"app": "web"})] == ["empty", "web"]
    assert budgets.selecting("elsewhere", {"app": "web"}) == []
