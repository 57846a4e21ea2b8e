"""The limits that go with advised requests, and room for autoscalers under them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from podsize._advice.rounding import tidy
from podsize._advice.usage.history import NO_SAMPLES, Kill, Series
from podsize._model.objects.metrics import utilization

from support.builders import container, deployment, hpa, limit_range, manifest
from support.usage import MI, START, Advised, measured

ROOMY = {"cpu": "2", "memory": "2Gi"}
GUARANTEED = deployment(container(requests=ROOMY, limits=ROOMY))
PROPORTIONAL = [{"memoryLimit": "proportional"}]
SPIKY = measured(lambda hour: 1 if hour == 3 else 0.1)


def cpu(advised):
    return advised.size["requests"]["cpu"], advised.size["limits"].get("cpu")


def memory(advised):
    return advised.size["requests"]["memory"], advised.size["limits"].get("memory")


@pytest.mark.parametrize(
    ("rule", "expected", "codes"),
    [
        ({}, ("125m", "2"), ["qos-changed"]),
        ({"keepQos": True}, ("2", "2"), []),
        ({"cpuLimit": "none"}, ("125m", None), ["qos-changed"]),
        ({"cpuLimit": "none", "keepQos": True}, ("2", "2"), []),
        ({"cpuLimit": "proportional"}, ("125m", "1250m"), ["limit-raised", "qos-changed"]),
        ({"cpuLimit": "proportional", "keepQos": True}, ("1250m", "1250m"), ["limit-raised"]),
    ],
)
def test_the_policy_chooses_the_cpu_limit(rule, expected, codes):
    advised = Advised([GUARANTEED], [SPIKY], recommend=[rule | {"min": {"cpu": "125m"}}])
    assert (cpu(advised), sorted(advised.codes)) == (expected, codes)


@pytest.mark.parametrize(
    "rule", [{"default": {"cpu": "200m"}}, {"maxLimitRequestRatio": {"cpu": 4}}]
)
def test_a_limit_that_a_limit_range_calls_for_is_not_removed(rule):
    advised = Advised([GUARANTEED, limit_range(**rule)], [SPIKY], recommend=[{"cpuLimit": "none"}])
    assert (cpu(advised)[1], "cannot-size" in advised.codes) == ("2", False)


def test_a_memory_limit_below_an_old_peak_is_raised():
    history = measured(memory=lambda hour: 1800 if hour == 0 else 100, hours=24 * 9)
    advised = Advised(
        [GUARANTEED],
        [history],
        strategy="vpa",
        recommend=[{"resources": ["memory"]}, *PROPORTIONAL],
    )
    assert memory(advised) == ("2Gi", "2Gi")
    assert "limit-raised" in advised.codes
    assert "would have been killed" in advised.first["held"][0]["reason"]


def test_a_cpu_limit_that_a_bound_holds_below_the_peak_is_reported():
    web = deployment(container(requests={"cpu": "100m"}, limits={"cpu": "500m"}))
    assert "limit-too-low" in Advised([web, limit_range(max={"cpu": "500m"})], [SPIKY]).codes


@pytest.mark.parametrize(
    ("limits", "limit"),
    [(None, "8960Mi"), ({"memory": "2Gi"}, "8960Mi"), ({"memory": "32Gi"}, "32Gi")],
)
def test_burstable_always_gives_a_limit_and_lowers_none(limits, limit):
    web = deployment(container(requests=ROOMY, limits=limits))
    advised = Advised([web], [measured(memory=4000)], strategy="burstable")
    assert memory(advised) == ("4160Mi", limit)
    assert advised.first["backtest"]["daysAboveLimit"] == 0


def test_a_bound_on_burstables_limit_leaves_its_request_alone():
    objects = [GUARANTEED, limit_range(max={"memory": "5Gi"})]
    advised = Advised(objects, [measured(memory=4000)], strategy="burstable")
    assert memory(advised) == ("4160Mi", "5Gi")


def test_burstable_fails_its_backtest_only_above_the_limit():
    def codes(later):
        history = measured(memory=lambda hour: later if hour == 40 else 1000)
        return Advised([GUARANTEED], [history], strategy="burstable").codes

    assert ("backtest-failed" in codes(1500), "backtest-failed" in codes(3000)) == (False, True)


def java(percent, *flags):
    args = [f"-XX:MaxRAMPercentage={percent}", *flags]
    return [deployment(container(requests=ROOMY, limits={"memory": "2Gi"}, args=args))]


@pytest.mark.parametrize(
    ("percent", "used", "limit"), [(90, 1950, "2Gi"), (50, 400, "2Gi"), (25, 1950, "2400Mi")]
)
def test_a_heap_that_is_a_share_of_the_limit(percent, used, limit):
    for rules in ([], PROPORTIONAL):
        assert memory(Advised(java(percent), [measured(memory=used)], recommend=rules))[1] == limit


def test_a_pre_touched_heap_that_was_killed_still_gets_more():
    objects = java(90, "-XX:InitialRAMPercentage=90", "-XX:+AlwaysPreTouch")
    killed = measured(memory=1950, kills=(Kill(START, 2048 * MI * 1000),))
    assert memory(Advised(objects, [killed])) == ("2458Mi", "2458Mi")


def test_what_the_usage_cannot_show_is_said_once():
    objects = [GUARANTEED, deployment(container(requests=ROOMY, limits=ROOMY), name="db")]
    blind = [measured(workload=w, shows_kills=False, throttled=NO_SAMPLES) for w in ("web", "db")]
    found = {f["code"]: f for f in Advised(objects, blind, recommend=PROPORTIONAL).json["findings"]}
    assert "default/web/app, default/db/app" in found["kills-not-seen"]["message"]
    assert found["throttling-not-seen"]["severity"] == "info"
    assert "kills-not-seen" not in Advised(objects, blind).codes


def test_the_policy_sets_the_highest_target():
    objects = [GUARANTEED, hpa(metrics=[utilization("cpu", 30)])]
    advised = Advised(objects, [measured()], recommend=[{"maxTarget": 60}])
    assert (cpu(advised)[0], advised.first["targets"][0]["recommended"]) == ("1", 60)


@pytest.mark.parametrize(
    ("percent", "behavior"), [(95, {}), (80, {"scaleUp": {"tolerance": "250m"}})]
)
def test_an_hpa_that_cannot_act_below_the_limit_gets_room(percent, behavior):
    objects = [GUARANTEED, hpa(metrics=[utilization("memory", percent)], behavior=behavior)]
    advised = Advised(objects, [measured()])
    assert advised.codes.count("hpa-cannot-scale") == 1
    again = Advised(advised.applied, [measured()])
    assert ("hpa-cannot-scale" in again.codes, again.size) == (False, advised.size)


def test_the_container_that_grows_keeps_room_for_the_whole_pods_threshold():
    sizes = {"requests": {"memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    web = deployment(container(**sizes), container("proxy", {"memory": "1Gi"}))
    usage = [measured(memory=200), measured(memory=20, name="proxy")]
    advised = Advised(
        [web, hpa(metrics=[utilization("memory", 50)])], usage, recommend=PROPORTIONAL
    )
    assert int(memory(advised)[1].removesuffix("Mi")) * 0.9 >= 1024 * 1.1 - 20


@pytest.mark.parametrize(("pods", "request_"), [(5, "688m"), (2, "527m")])
def test_a_cpu_threshold_below_idle_is_mended_once_more_pods_cannot_help(pods, request_):
    web = deployment(container(requests={"cpu": "200m"}))
    usage = [measured(0.5, pod=f"web-{n}") for n in range(pods)]
    advised = Advised([web, hpa(metrics=[utilization("cpu", 50)])], usage)
    assert (cpu(advised)[0], advised.codes) == (request_, ["hpa-always-scales"])


def test_cuts_come_in_steps_and_rises_do_not():
    advised = Advised([GUARANTEED], [measured(3)], recommend=[{"maxStep": 5}])
    assert (cpu(advised)[0], memory(advised)) == ("3050m", ("1984Mi", "2Gi"))


@given(st.integers(1, 10**6))
def test_tidy_values_are_at_most_two_percent_higher(units):
    for resource, amount in (("cpu", units), ("memory", units * MI * 1000)):
        assert amount <= tidy(resource, amount) <= amount * 1.02


def test_a_throttled_request_stays_under_a_limit_that_rises_for_its_hpa():
    throttled = Series(np.array([float(START)]), np.array([0.5]))
    objects = [GUARANTEED, hpa(metrics=[utilization("cpu", 95)])]
    advised = Advised(objects, usage := [measured(throttled=throttled)])
    assert cpu(advised) == ("2", "2323m")
    assert Advised(advised.applied, usage).size == advised.size


@pytest.mark.parametrize("options", ["-Xms1g", "-XX:InitialHeapSize=1g"])
def test_a_memory_limit_stays_above_the_initial_heap(options):
    jvm = container(limits={"memory": "4Gi"}) | {"args": options.split()}
    advised = Advised([deployment(jvm)], [measured()], recommend=PROPORTIONAL)
    assert advised.size["limits"]["memory"] == "1280Mi"
    assert "the JVM's -Xms of 1Gi" in advised.reasons


@pytest.mark.parametrize(("args", "limit"), [([], "4Gi"), (["-Xmx2g"], "2688Mi")])
def test_elasticsearchs_own_heap_does_not_ratchet_down(args, limit):
    search = container("elasticsearch", limits={"memory": "4Gi"}) | {"args": args}
    advised = Advised(
        [deployment(search)], [measured(memory=2200, name="elasticsearch")], recommend=PROPORTIONAL
    )
    assert advised.size["limits"]["memory"] == limit


@pytest.mark.parametrize(
    ("request_", "limit", "expected"),
    [
        ("4Gi", None, ("1056Mi", None)),
        ("4Gi", "4Gi", ("1056Mi", "4Gi")),
        ("500Mi", "1200Mi", ("1056Mi", "1200Mi")),
        ("500Mi", "1100Mi", ("1056Mi", "1312Mi")),
        ("1200Mi", "1200Mi", ("1200Mi", "1200Mi")),
        ("1100Mi", "1100Mi", ("1312Mi", "1312Mi")),
    ],
)
def test_the_headroom_is_in_the_limit_where_that_leaves_room(request_, limit, expected):
    web = deployment(container(requests={"memory": request_}, limits=limit and {"memory": limit}))
    advised = Advised([web], usage := [measured(memory=1000)])
    assert memory(advised) == expected
    assert Advised(advised.applied, usage).size == advised.size


def test_high_risk_sizes_for_the_recurring_peak():
    usage = [measured(memory=lambda hour: 1600 if hour == 7 else 400, hours=300)]
    assert memory(Advised([GUARANTEED], usage, recommend=[{"risk": "high"}])) == ("1120Mi", "2Gi")


@pytest.mark.parametrize("bounds", [{}, {"default": {"memory": "2Gi"}}])
def test_under_a_largest_ratio_the_request_keeps_the_limit_up(bounds):
    web = deployment(container(requests={"memory": "2Gi"}, limits=None if bounds else ROOMY))
    objects = [web, limit_range(maxLimitRequestRatio={"memory": 4}, **bounds)]
    assert memory(Advised(objects, [measured()])) == ("512Mi", "2Gi")


def test_no_margin_passes_what_a_node_holds():
    node = manifest(
        "v1", "Node", "a", status={"allocatable": {"cpu": "2500m", "memory": "2200Mi", "pods": "9"}}
    )
    throttled = Series(np.array([float(START)]), np.array([0.5]))
    usage = measured(1.9, 2000, throttled=throttled, kills=(Kill(START, 2048 * MI * 1000),))
    advised = Advised([GUARANTEED], [usage], existing=[node])
    assert advised.size["limits"] == {"cpu": "2500m", "memory": "2200Mi"}
    assert "No node holds more than 2200Mi of memory" in advised.reasons


def test_a_limit_that_rises_to_its_classs_next_value_leaves_the_request_alone():
    classes = [{"name": "c", "default": True, "memory": {"values": ["2Gi", "4Gi"]}}]
    web = deployment(container(requests={"memory": "500Mi"}, limits={"memory": "2Gi"}))
    advised = Advised([web], usage := [measured(memory=1850)], classes=classes)
    assert memory(advised) == ("1952Mi", "4Gi")
    assert Advised(advised.applied, usage, classes=classes).size == advised.size


@pytest.mark.parametrize(("used", "is_too_low"), [(1900, False), (2100, True)])
@pytest.mark.parametrize("by_pod", [True, False])
def test_a_limit_stays_if_its_pod_has_no_room_for_more(by_pod, used, is_too_low):
    app = container(requests={"cpu": "1", "memory": "1Gi"}, limits=ROOMY)
    objects = [deployment(app), limit_range("Pod", max=ROOMY)]
    if by_pod:
        objects = [deployment(app, pod={"resources": {"limits": ROOMY}})]
    advised = Advised(objects, [measured(memory=used)])
    assert cpu(advised) == ("105m", "2")
    assert memory(advised) == ("2Gi" if is_too_low else "2016Mi", "2Gi")
    assert ("cannot-size" in advised.codes, "limit-too-low" in advised.codes) == (False, is_too_low)


def test_a_request_from_which_an_operator_derives_the_limit_is_not_cut():
    spec = {"driver": {"memory": "4g"}, "executor": {"instances": 1}}
    spark = manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "web", spec)
    advised = Advised(
        [spark], [measured(pod="web-driver", name="spark-kubernetes-driver", owners=())]
    )
    assert advised.size["limits"] == advised.first["current"]["limits"]
    assert "tied to its limit" in advised.reasons


def test_a_virtual_machines_guest_keeps_its_memory():
    spec = {"template": {"spec": {"domain": {"memory": {"guest": "4Gi"}}}}}
    machine = manifest("kubevirt.io/v1", "VirtualMachine", "web", spec)
    advised = Advised([machine], [measured(name="compute")])
    assert memory(advised)[0] == advised.first["current"]["requests"]["memory"]
    assert "its guest" in advised.reasons
