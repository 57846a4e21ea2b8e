"""Advice under an autoscaler, and that applied advice stays put."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import podsize
from podsize._advice.autoscaling.balancing import balance
from podsize._advice.usage.history import Kill, Series

from support.builders import container, deployment, hpa, limit_range, manifest
from support.usage import MI, START, Advised, measured

ROOMY = {"cpu": "1", "memory": "2Gi"}
WEB = deployment(container(requests=ROOMY))


def metric(percent, resource="cpu", name=None):
    source = {"name": resource, "target": {"type": "Utilization", "averageUtilization": percent}}
    if name:
        return {"type": "ContainerResource", "containerResource": source | {"container": name}}
    return {"type": "Resource", "resource": source}


def busy(peak):
    return measured(lambda hour: peak if hour % 2 else 0.01)


def threshold(objects):
    found = podsize.plan(objects).to_dict()["workloads"][0]["autoscaler"]["thresholds"][0]
    return found["percent"], found["value"]


@pytest.mark.parametrize(
    ("percent", "usage", "request_", "target"),
    [
        (45, 0.1, "563m", 80),
        (45, 0.745, "750m", 60),
        (50, 1.995, "2", 25),
        (90, 0.1, "1", 90),
        (200, 0.1, "1", 200),
        (200, 1.995, "2", 100),
    ],
)
def test_the_target_moves_with_the_request(percent, usage, request_, target):
    advised = Advised([WEB, hpa(metrics=[metric(percent)])], [busy(usage)])
    assert advised.size["requests"]["cpu"] == request_
    assert threshold(advised.applied) == (target, str(podsize.Quantity(f"{percent * 10}m")))
    assert advised.codes == []


def test_balancing_leaves_a_request_that_passed_the_max_to_equal_its_limit():
    size = {"memory": "512Mi"}
    objects = [
        deployment(container(requests=size, limits=size)),
        hpa(metrics=[metric(95, "memory")]),
    ]
    rules = [{"max": {"memory": "512Mi"}, "memoryLimit": "proportional"}]
    advised = Advised(objects, [measured(memory=50)], recommend=rules)
    assert advised.size["requests"]["memory"] == advised.size["limits"]["memory"] == "595Mi"


def scaled_by(rules):
    annotations = {"podsize.dev/max-replicas": "5"} | (
        {"podsize.dev/scale-on": rules} if rules else {}
    )
    return deployment(container(requests=ROOMY), annotations=annotations)


KEDA = {
    "scaleTargetRef": {"name": "web"},
    "triggers": [{"type": "cpu", "metadata": {"value": "80"}}],
}


@pytest.mark.parametrize(
    "objects",
    [
        [WEB, hpa()],
        [WEB, hpa() | {"apiVersion": "autoscaling/v1"}],
        [WEB, hpa(metrics=[metric(80, name="app")])],
        [WEB, manifest("keda.sh/v1alpha1", "ScaledObject", "web", KEDA)],
        [scaled_by("")],
        [scaled_by("AverageUtilizationCPUPercent80, memory:95")],
    ],
)
def test_every_way_to_write_a_target_is_edited(objects):
    assert threshold(Advised(objects, [busy(1.995)]).applied) == (40, "800m")


def test_utilization_is_over_containers_and_sidecars():
    sidecar = container("proxy", {"cpu": "200m"}, restartPolicy="Always")
    pod = {"initContainers": [container("setup", {"cpu": "9"}), sidecar]}
    objects = [deployment(container(requests=ROOMY), pod=pod), hpa(metrics=[metric(50)])]
    advised = Advised(objects, [busy(1.795), measured(0.195, name="proxy")])
    assert threshold(advised.applied) == (30, "600m")


def test_a_container_without_advice_takes_no_part_in_making_the_target_whole():
    pair = deployment(container(requests=ROOMY), container("proxy", {"cpu": "1"}))
    advised = Advised([pair, hpa(metrics=[metric(50)])], [busy(2.095)])
    assert (advised.size["requests"]["cpu"], advised.all[1]["recommended"]) == ("2125m", None)
    assert threshold(advised.applied) == (32, "1")


FUNCTION = {"maxReplicas": 5, "resources": {"requests": ROOMY, "limits": {"memory": "2Gi"}}}


@pytest.mark.parametrize(
    ("objects", "options", "cause"),
    [
        ([WEB], {"existing": [hpa()]}, "not in the input"),
        (
            [scaled_by("shared")],
            {"scalers": {"shared": {"metrics": [metric(50)]}}},
            "scaler shared",
        ),
        (
            [manifest("compute.functionmesh.io/v1alpha1", "Function", "web", FUNCTION)],
            {},
            "operator",
        ),
    ],
)
def test_a_request_is_held_where_the_target_cannot_be_edited(objects, options, cause):
    advised = Advised(objects, [measured(), measured(name="pulsar-function")], **options)
    assert advised.size["requests"] == {"cpu": "1", "memory": "106Mi"}
    assert cause in advised.reasons
    assert advised.codes == ["request-held"]


def test_a_held_request_still_gets_a_limit_above_the_fatal_one():
    objects = [deployment(container(requests={"memory": "128Mi"}, limits={"memory": "256Mi"}))]
    killed = measured(kills=(Kill(START, 256 * MI * 1000),))
    size = Advised(objects, [killed], existing=[hpa(metrics=[metric(80, "memory")])]).size
    assert (size["requests"]["memory"], size["limits"]["memory"]) == ("128Mi", "356Mi")


def test_a_target_in_cores_leaves_the_request_free():
    source = {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "500m"}}
    advised = Advised([WEB, hpa(metrics=[{"type": "Resource", "resource": source}])], [measured()])
    assert (advised.size["requests"]["cpu"], advised.first["targets"]) == ("105m", [])


_sizes = st.integers(1, 4000)


@given(
    st.lists(st.tuples(_sizes, _sizes), min_size=1, max_size=3),
    st.integers(1, 300),
    st.sampled_from([1, 16]),
)
@settings(max_examples=200)
def test_balancing_keeps_the_threshold_and_is_settled(pairs, percent, unit):
    current, wanted = [have for have, _ in pairs], [want * unit for _, want in pairs]
    assume(sum(current) * percent >= sum(wanted))
    requests, target = balance(current, wanted, percent, unit, 80)
    assert all(map(int.__ge__, requests, wanted))
    assert target <= max(percent, 80)
    assert abs(sum(requests) * target - sum(current) * percent) <= unit * target
    assert balance(requests, wanted, target, unit, 80) == (requests, target)


@st.composite
def containers(draw, name):
    cpu, memory, ratio = draw(_sizes), draw(st.integers(8, 4000)), draw(st.sampled_from([0, 1, 3]))
    limits = {"cpu": f"{cpu * ratio}m", "memory": f"{memory * ratio}Mi"} if ratio else None
    args = draw(st.sampled_from([[], [], ["-Xmx700m"]]))
    usage = measured(
        draw(_sizes) / 1000,
        draw(_sizes),
        name=name,
        kills=draw(st.sampled_from([(), (), (Kill(START, 900 * MI * 1000),)])),
        throttled=Series(np.array([float(START)]), np.array([draw(st.sampled_from([0, 0.5]))])),
    )
    return container(name, {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}, limits, args=args), usage


_metrics = st.builds(
    metric, st.integers(20, 150), st.sampled_from(["cpu", "memory"]), st.sampled_from([None, "app"])
)
_bounds = st.sampled_from(
    [
        [],
        [limit_range(min={"cpu": "100m", "memory": "200Mi"})],
        [limit_range(max={"cpu": "3", "memory": "3Gi"})],
        [limit_range(maxLimitRequestRatio={"cpu": 3, "memory": 3})],
        [limit_range("Pod", max={"cpu": "6", "memory": "6Gi"})],
    ]
)
_rules = st.sampled_from(
    [
        {},
        {"minChange": {"percent": 0}},
        {"requestsOnly": True},
        {"max": {"cpu": 2, "memory": "2Gi"}},
        {"keepQos": True},
        {"cpuLimit": "proportional"},
        {"cpuLimit": "none"},
        {"memoryLimit": "proportional"},
        {"risk": "high"},
    ]
)


@given(
    containers("app"),
    containers("proxy"),
    st.lists(_metrics, max_size=1),
    _bounds,
    _rules,
    st.sampled_from(["default", "burstable"]),
)
@settings(max_examples=80)
def test_applied_advice_is_admitted_and_does_not_move(app, proxy, metrics, bounds, rule, strategy):
    objects = [deployment(app[0], proxy[0]), *bounds, *([hpa(metrics=metrics)] if metrics else [])]
    assume(podsize.plan(objects).to_dict()["workloads"][0]["podSets"][0]["admitted"])
    first = Advised(objects, [app[1], proxy[1]], recommend=[rule], strategy=strategy)
    assume("cannot-size" not in first.codes)
    second = Advised(first.applied, [app[1], proxy[1]], recommend=[rule], strategy=strategy)
    assert [each["current"] for each in second.all] == [each["recommended"] for each in first.all]
    assert second.applied == first.applied
    for each in first.advice.recommendations:
        for resource, limit in each.current.limits.items():
            if f"{resource}Limit" not in rule:
                assert each.recommended.limits[resource] >= limit
