"""From usage to advice: strategies, the policy, safety and the backtest."""

import numpy as np
import pytest
from msgspec.structs import replace

from podsize import PodsizeError
from podsize._advice.usage.history import Kill, Series

from support.builders import container, deployment, limit_range, manifest, template
from support.usage import HOUR, MI, START, Advised, measured

ROOMY = {"cpu": "1", "memory": "2Gi"}
PROPORTIONAL = [{"memoryLimit": "proportional"}]
KILLED = (Kill(START + HOUR, 256 * MI * 1000),)


def web(requests=ROOMY, limits=None, **fields):
    return deployment(container(requests=requests, limits=limits, **fields))


def requests(histories, *objects, **options):
    return Advised(objects or [web()], histories, **options).size["requests"]


@pytest.mark.parametrize(
    ("strategy", "cpu", "memory", "expected"),
    [
        ("default", 0.5, 1024, {"cpu": "510m", "memory": "1088Mi"}),
        ("default", 0, 0, {"cpu": "10m", "memory": "16Mi"}),
        ("default", 4, 10240, {"cpu": "4050m", "memory": "10752Mi"}),
        ("krr", 0.5, 1000, {"cpu": "500m", "memory": "1150Mi"}),
        ("krr", 0.001, 10, {"cpu": "10m", "memory": "100Mi"}),
        ("vpa", 0.5, 1024, {"cpu": "587m", "memory": "1238659775"}),
        ("vpa", 0.001, 10, {"cpu": "25m", "memory": "250Mi"}),
    ],
)
def test_steady_usage(strategy, cpu, memory, expected):
    assert requests([measured(cpu, memory)], strategy=strategy) == expected


def test_the_vpas_minimum_is_split_among_a_pods_containers():
    pair = deployment(container(), container("proxy"))
    assert requests([measured(0, 1)], pair, strategy="vpa") == {"cpu": "12m", "memory": "125Mi"}


def test_the_vpa_forgets_and_the_default_does_not():
    histories = [measured(memory=lambda hour: 4000 if hour == 0 else 1024, hours=24 * 8)]
    assert requests(histories, strategy="vpa")["memory"] == "1238659775"
    assert requests(histories)["memory"] == "4224Mi"


def test_a_busy_leader_is_not_averaged_away():
    histories = [measured(0.8 if index == 0 else 0.01, pod=f"web-{index}") for index in range(40)]
    assert requests(histories)["cpu"] == "810m"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"risk": "low"}, {"cpu": "105m", "memory": "116Mi"}),
        ({"risk": "high"}, {"cpu": "105m", "memory": "100Mi"}),
        ({"min": {"cpu": "200m"}, "max": {"memory": "104Mi"}}, {"cpu": "200m", "memory": "104Mi"}),
        ({"resources": ["memory"]}, {"cpu": "1", "memory": "106Mi"}),
        ({"minChange": {"cpu": "900m"}}, {"cpu": "1", "memory": "106Mi"}),
        ({"minChange": {"percent": 95}}, ROOMY),
        ({"target": "other", "resources": []}, {"cpu": "105m", "memory": "106Mi"}),
        (
            {"target": "w*/main/app", "namespace": "def*", "resources": ["cpu"]},
            ROOMY | {"cpu": "105m"},
        ),
    ],
)
def test_rules(rule, expected):
    assert requests([measured()], recommend=[rule]) == expected


def test_a_later_rule_replaces_only_the_keys_that_it_gives():
    rules = [{"risk": "low", "min": {"cpu": "1"}}, {"target": "web/app", "min": {"cpu": "300m"}}]
    assert requests([measured()], recommend=rules) == {"cpu": "300m", "memory": "116Mi"}


@pytest.mark.parametrize(
    "rule", [{"min": {"cpu": 2}, "max": {"cpu": 1}}, {"target": "a//b"}, {"risk": "none"}]
)
def test_bad_rules_are_refused(rule):
    with pytest.raises(PodsizeError, match=r"recommend\[0\]"):
        Advised([web()], [], recommend=[rule])


def test_limits_stay_unless_they_are_to_be_proportional():
    objects = [web(limits={"cpu": "3", "memory": "4Gi"})]
    assert Advised(objects, [measured()]).size["limits"] == {"cpu": "3", "memory": "4Gi"}
    scaled = Advised(objects, [measured()], recommend=PROPORTIONAL)
    assert scaled.size["limits"] == {"cpu": "3", "memory": "392Mi"}
    kept = Advised(objects, [measured(memory=5000)], recommend=[{"requestsOnly": True}])
    assert kept.size == {
        "requests": {"cpu": "105m", "memory": "4Gi"},
        "limits": {"cpu": "3", "memory": "4Gi"},
    }
    assert set(kept.codes) == {"clamped", "limit-too-low", "backtest-failed"}


def test_a_small_change_is_skipped_unless_memory_has_passed_the_request():
    close = {"cpu": "110m", "memory": "1150Mi"}
    assert requests([measured(memory=1000)], web(close)) == close
    rules = [{"minChange": {"percent": 500}}]
    assert requests([measured()], web({"memory": "99Mi"}), recommend=rules)["memory"] == "106Mi"


@pytest.mark.parametrize(
    ("histories", "cause"),
    [([], "no usage was found"), ([measured(hours=5)], "4.0 hours of the 24 needed")],
)
def test_too_little_history(histories, cause):
    advised = Advised([web()], histories)
    assert (advised.size, advised.first["backtest"]) == (None, None)
    assert cause in advised.reasons
    assert advised.codes == ["too-little-history"]
    assert Advised([web()], histories, ignore=["too-little-history"]).codes == []


def test_an_outage_is_no_history_but_the_pauses_between_runs_are():
    def seen(is_measured):
        return measured(hours=200).series["cpu"].times[[is_measured(h) for h in range(200)]]

    def advised(times):
        series = {r: Series(times, np.full(len(times), 1.0)) for r in ("cpu", "memory")}
        return Advised([web()], [replace(measured(), series=series)])

    assert "23.0 hours of the 24" in advised(seen(lambda hour: not 12 <= hour < 188)).reasons
    assert advised(seen(lambda hour: hour % 24 < 3)).size


def test_a_few_samples_far_apart_are_too_little():
    advised = Advised([web()], [measured(hours=5)], recommend=[{"minHistoryHours": 1}])
    assert "5 of the 24 samples" in advised.reasons


@pytest.mark.parametrize("strategy", ["default", "krr", "vpa"])
def test_every_strategy_goes_above_a_fatal_limit(strategy):
    advised = Advised(
        [web({"memory": "128Mi"}, {"memory": "256Mi"})], [measured(kills=KILLED)], strategy=strategy
    )
    assert advised.size["requests"]["memory"] == "356Mi"
    assert advised.size["limits"] == {"memory": "356Mi"}


UNRECORDED = (Kill(START + HOUR, None),)


@pytest.mark.parametrize("strategy", ["default", "krr", "vpa"])
@pytest.mark.parametrize("peak", [20, 180, 255, 400])
@pytest.mark.parametrize("asked", ["64Mi", "256Mi"])
def test_an_unrecorded_fatal_limit_is_left_behind_once(strategy, peak, asked):
    histories = [measured(memory=peak, kills=UNRECORDED)]
    first = Advised([web({"memory": asked}, {"memory": "256Mi"})], histories, strategy=strategy)
    assert first.advice.recommendations[0].recommended.requests["memory"] >= 356 * MI * 1000
    assert Advised(first.applied, histories, strategy=strategy).size == first.size


def test_a_limit_far_above_the_usage_before_a_kill_is_neither_blamed_nor_lowered():
    histories = [measured(memory=lambda hour: 180 if hour < 9 else 600, kills=UNRECORDED)]
    advised = Advised([web({"memory": "1Gi"}, {"memory": "1Gi"})], histories)
    assert advised.size["requests"]["memory"] == advised.size["limits"]["memory"] == "1Gi"
    assert "raise it by hand" in advised.reasons


def test_a_request_that_follows_its_limit_past_the_max_stays_there():
    objects = [web({"memory": "256Mi"}, {"memory": "256Mi"})]
    histories = [measured(memory=240, kills=UNRECORDED)]
    rules = [{"max": {"memory": "400Mi"}}, *PROPORTIONAL]
    first = Advised(objects, histories, recommend=rules)
    assert first.size["requests"]["memory"] == first.size["limits"]["memory"] == "496Mi"
    assert Advised(first.applied, histories, recommend=rules).size == first.size


def test_a_bound_below_the_fatal_limit_is_reported():
    objects = [web(None, {"memory": "256Mi"}), limit_range(max={"memory": "256Mi"})]
    advised = Advised(objects, [measured(kills=KILLED)])
    assert advised.size["limits"] == {"memory": "256Mi"}
    assert {"oom-killed", "limit-too-low", "clamped"} == set(advised.codes)


def test_a_throttled_containers_limit_may_rise():
    throttled = Series(np.array([START + 1.0]), np.array([0.5]))
    advised = Advised([web({"cpu": "100m"}, {"cpu": "200m"})], [measured(0.2, throttled=throttled)])
    assert advised.size["limits"] == {"cpu": "410m"}
    assert advised.codes == ["cpu-throttled"]


@pytest.mark.parametrize(
    "fields",
    [
        {"args": ["-Xms64m", "-Xmx1g"]},
        {"command": ["sh", "-c", "exec java -XX:MaxHeapSize=1073741824 -jar a.jar"]},
        {"env": [{"name": "JAVA_TOOL_OPTIONS", "value": "-Dx=1 -Xmx1024M"}]},
        {"env": [{"name": "O", "valueFrom": {"configMapKeyRef": {"name": "jvm", "key": "O"}}}]},
        {"envFrom": [{"configMapRef": {"name": "jvm"}}]},
        {"args": ["-Xmx$(HEAP)"], "env": [{"name": "HEAP", "value": "1g"}]},
        {"args": ["-c", "java -Xmx${MB}m"], "env": [{"name": "MB", "value": "1024"}]},
    ],
)
def test_a_memory_limit_stays_above_the_heap(fields):
    settings = manifest("v1", "ConfigMap", "jvm", data={"O": "-Xmx1G"})
    objects = [web(limits={"memory": "4Gi"}, **fields), settings]
    size = Advised(objects, [measured()], recommend=PROPORTIONAL).size
    assert (size["requests"]["memory"], size["limits"]["memory"]) == ("196Mi", "1280Mi")


def test_a_limit_below_the_heap_is_reported_and_not_raised():
    advised = Advised(
        [web(ROOMY | {"memory": "106Mi"}, {"memory": "512Mi"}, args=["-Xmx1g"])], [measured()]
    )
    assert (advised.size["limits"], advised.codes) == ({"memory": "512Mi"}, ["limit-too-low"])


def test_a_classs_cpu_does_not_drift_when_only_memory_is_advised():
    classes = [{"name": "c", "default": True, "cpuPerGi": "500m"}]
    options = {"classes": classes, "recommend": [{"resources": ["memory"]}]}
    assert requests([measured()], web({"memory": "2Gi"}), **options) == {
        "cpu": "1",
        "memory": "106Mi",
    }


def test_advice_that_no_longer_fits_is_an_error():
    quota = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.cpu": "2"}})
    advised = Advised([web(), quota], [measured(3)])
    verdicts = [fit["quota"]["declared"] for fit in advised.json["fit"].values()]
    assert verdicts == ["fits", "does-not-fit"]
    found = {f["code"]: f["severity"] for f in advised.json["findings"]}
    assert found["advice-does-not-fit"] == "error"


def test_contradictory_bounds_give_no_advice():
    bounds = [limit_range(min={"cpu": "2"}, name="a"), limit_range(max={"cpu": "1"}, name="b")]
    advised = Advised([web(limits={"cpu": "1"}), *bounds], [measured()])
    assert advised.size is None
    assert "cannot-size" in advised.codes


def test_pod_sets_that_share_a_template_get_one_size():
    spec = {
        "leaderWorkerTemplate": {"size": 2, "workerTemplate": template(container(requests=ROOMY))}
    }
    group = manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "web", spec)
    advised = Advised([group], [measured(pod="web-0"), measured(0.5, pod="web-0-1")])
    assert [each["recommended"]["requests"]["cpu"] for each in advised.all] == ["510m", "510m"]
    assert advised.codes == []


def test_a_rollouts_usage_sizes_the_template_that_it_borrows():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    rollout = manifest("argoproj.io/v1alpha1", "Rollout", "web", {"workloadRef": reference})
    advised = Advised([rollout, web()], [measured(pod="web-6d4cf56db6-x7k2p")])
    assert [each["recommended"]["requests"]["cpu"] for each in advised.all] == ["105m", "105m"]


def test_the_backtest_sizes_from_the_first_half_alone():
    grown = measured(
        lambda hour: 0.1 if hour <= 48 else 0.21, lambda hour: 300 if hour == 60 else 100, hours=97
    )
    assert Advised([web()], [grown]).first["backtest"] == {
        "split": "2026-01-03T00:00:00Z",
        "days": 2,
        "needed": {"cpu": "210m", "memory": "300Mi"},
        "current": {"requests": ROOMY, "cpuAboveRequest": 0, "memoryOverrunDays": 0},
        "recommended": {
            "requests": {"cpu": "105m", "memory": "106Mi"},
            "cpuAboveRequest": 0.5,
            "memoryOverrunDays": 1,
        },
        "daysAboveLimit": None,
    }


def test_totals_go_by_count_and_by_size():
    big = measured(memory=lambda hour: 900 if hour == 40 else 100, workload="big")
    total = Advised([web(), deployment(name="big")], [measured(), big]).json["backtest"][
        "recommended"
    ]
    assert (total["memoryOverrunByCount"], total["memoryOverrunBySize"]) == (0.5, 0.9)
    assert total["memoryReserved"] == 0.212


def test_savings_count_every_pod_and_are_priced():
    objects = [deployment(container(requests=ROOMY), spec={"replicas": 4})]
    savings = Advised(objects, [measured(0.495, 1024)], prices={"cpu": 10, "memory": 0}).json[
        "savings"
    ]
    assert savings["saved"] == {"cpu": "2", "memory": "3840Mi"}
    assert (savings["monthly"], savings["currency"]) == (20, "USD")


def test_the_chart_is_short_and_keeps_a_lone_peak():
    spiky = measured(memory=lambda hour: 900 if hour == 777 else 100, hours=2000)
    points = Advised([web()], [spiky]).advice.recommendations[0].chart.points["memory"]
    assert len(points) <= 120
    assert sorted(set(points)) == [100 * MI * 1000, 900 * MI * 1000]
