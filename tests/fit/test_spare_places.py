"""A rollout that plainly has a spare place gets no placement of its own."""

from random import Random

import pytest

from podsize._fit.nodes import check

from support.builders import codes, planned
from support.fit import HOST, ZONE, apart, app, changed, node, spread, up

RULES = (
    lambda name: {},
    apart,
    lambda name: apart(name, ZONE),
    lambda name: spread(ZONE, name=name),
    lambda name: spread(HOST, name=name),
)


def small_cluster(seed):
    """Return a release that changes sizes and rules, and the nearly full cluster before it."""
    random = Random(seed)
    names = [f"n{number}" for number in range(random.randint(2, 4))]
    existing = [node(name, "6", labels={ZONE: f"z{i % 3}"}) for i, name in enumerate(names)]
    release = []
    for name in ("a", "b", "c")[: random.randint(1, 3)]:
        replicas, rule = random.randint(1, 2), random.choice(RULES)
        new_rule = rule if random.random() < 0.7 else random.choice(RULES)
        old, new = (
            app(str(random.randint(1, 3)), replicas, name, each(name), rolling=(1, 0))
            for each in (rule, new_rule)
        )
        existing += up(old, *random.sample(names, replicas))
        release.append(changed(new))
    return release, existing


def test_a_spare_place_hides_no_stall(monkeypatch):
    cases = [small_cluster(seed) for seed in range(100)]
    plans = [planned(*release, existing=existing) for release, existing in cases]
    monkeypatch.setattr(check, "_has_spare_place", lambda *_: False)
    assert sum("rollout-stalls" in codes(plan) for plan in plans) > 10
    for seed, (release, existing) in enumerate(cases):
        assert planned(*release, existing=existing) == plans[seed], seed


def test_the_anti_affinity_of_old_pods_leaves_no_spare_place():
    existing = [*map(node, "ab"), *up(app("1", 2, pod=apart(), rolling=(1, 0)), "a", "b")]
    plan = planned(app("2", 2, rolling=(1, 0)), existing=existing)
    assert plan["fit"]["nodes"]["rollout"] == "does-not-fit"


@pytest.mark.parametrize(("cpu", "pod"), [("500m", {}), ("1", apart()), ("2", spread(HOST))])
def test_smaller_and_constrained_pods_have_spare_places_too(monkeypatch, cpu, pod):
    monkeypatch.delattr(check.NodeFit, "_stall")
    existing = [*map(node, "abc"), *up(app("1", 2, pod=pod, rolling=(1, 0)), "a", "b")]
    plan = planned(changed(app(cpu, 2, pod=pod, rolling=(1, 0))), existing=existing)
    assert plan["fit"]["nodes"]["rollout"] == "fits"
