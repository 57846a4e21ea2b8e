"""Releases, leaks, hot pods and brief jobs, and what must not be taken for them."""

import math

import pytest

from support.builders import container, deployment
from support.usage import HOUR, START, Advised, cron_job, measured, runs

ROOMY = {"cpu": "2", "memory": "4Gi"}
APP = container(requests=ROOMY, limits={"memory": "4Gi"})
WEB = deployment(APP)
HOURS = 14 * 24


def pod(name, first, last=HOURS, **usage):
    return measured(hours=HOURS, pod=name, **usage).between(
        START + first * HOUR - 1, START + last * HOUR
    )


@pytest.mark.parametrize("strategy", ["default", "vpa"])
def test_new_pods_are_covered_though_their_usage_varies(strategy):
    new = pod("new", HOURS - 5, cpu=lambda hour: 1 if hour % 2 else 0.1)
    advised = Advised([WEB], [pod("old", 0, HOURS - 5), new], strategy=strategy)
    assert advised.advice.recommendations[0].recommended.requests["cpu"] >= 1000


def test_a_canary_is_not_the_release():
    pods = [pod(f"old-{n}", 0) for n in range(3)]
    size = Advised([WEB], [*pods, pod("new", HOURS - 5, cpu=1)]).size
    assert size["requests"]["cpu"] == "105m"


@pytest.mark.parametrize(
    ("is_busy", "cpu"),
    [(lambda hour: hour >= HOURS - 4, "1025m"), (lambda hour: hour % 168 >= 163, "205m")],
)
def test_a_pod_that_keeps_its_name_is_covered_unless_the_rise_recurs(is_busy, cpu):
    history = measured(lambda hour: 1 if is_busy(hour) else 0.1, hours=HOURS)
    assert Advised([WEB], [history]).size["requests"]["cpu"] == cpu


@pytest.mark.parametrize(
    ("memory", "grows"),
    [
        (lambda hour: 200 + hour, True),
        (lambda hour: 200 + 5 * (hour % 110), True),
        (lambda hour: 200 + 8 * max(hour - HOURS + 80, 0), True),
        (lambda hour: 200 + 20 * (hour % 24), False),
        (lambda hour: 900 - 700 * math.exp(-hour / 30), False),
        (lambda hour: 500 + 200 * math.sin(hour * math.pi / 12), False),
        (lambda hour: 500 + hour / 50, False),
    ],
)
def test_only_memory_that_keeps_growing_is_held(memory, grows):
    advised = Advised([WEB], [measured(memory=memory, hours=HOURS)])
    assert ("memory-growing" in advised.codes, advised.size["requests"]["memory"] == "4Gi") == (
        grows,
    ) * 2


def test_a_hot_pods_cost_is_priced():
    pods = [measured(0.995 if n == 2 else 0.095, pod=f"web-{n}") for n in range(3)]
    reasons = Advised([WEB], pods, prices={"cpu": 10}).reasons
    assert "One pod of 3, web-2," in reasons
    assert "1800m, or 18.00 USD a month," in reasons
    assert "One pod" not in Advised([WEB], [measured(pod=f"web-{n}") for n in range(3)]).reasons


@pytest.mark.parametrize(("samples", "memory"), [(2, "4Gi"), (12, "106Mi")])
@pytest.mark.parametrize("same_name", [False, True])
def test_a_job_seen_in_a_few_samples_keeps_its_memory(samples, memory, same_name):
    advised = Advised([cron_job(APP)], runs(14, samples, same_name=same_name))
    assert advised.size["requests"] == {"cpu": "105m", "memory": memory}
    assert ("runs-too-brief" in advised.codes) == (samples == 2)


def test_a_rare_job_is_told_to_look_further_back():
    (finding,) = Advised([cron_job(APP)], runs(2, 6, every=7 * 24)).json["findings"]
    assert "longer --history" in finding["message"]


@pytest.mark.parametrize(
    ("memory", "is_growing"),
    [(lambda hour: 200 + 40 * hour, True), (lambda hour: min(200 + 100 * hour, 700), False)],
)
def test_a_release_that_leaks_is_seen_though_older_pods_used_more(memory, is_growing):
    released = HOURS - 16
    new = pod("new", released, memory=lambda hour: memory(hour - released))
    usage = [pod("old", 0, released, memory=900), new]
    advised = Advised([deployment(container(limits={"memory": "2Gi"}))], usage)
    assert ("memory-growing" in advised.codes) == is_growing
    assert advised.size["requests"]["memory"] == ("2Gi" if is_growing else "960Mi")
