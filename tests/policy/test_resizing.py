from random import Random

import pytest

from podsize import Quantity, boundary_request, proportional_limit
from podsize._api.plain import as_documents
from podsize._engine.changes.rendering import rendered_objects
from podsize._engine.planning import analyse
from podsize._policy.overrides.flags import parse_flags
from podsize._reports.plan.json_output import plan_json

from live.generators import random_limit_item, random_pod_spec
from support.builders import (
    codes,
    container,
    deployment,
    limit_range,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    sizes,
)


def analysed(objects, requests, rules=None, memory=()):
    overrides = parse_flags(memory=memory, requests=requests)
    return analyse(as_documents(objects), policy=rules and rules._spec, overrides=overrides)


def resized(request, *objects, rules=None):
    return plan_json(analysed(objects, [request], rules))


def pair(resource, request, limit, name="app"):
    return container(name, request and {resource: request}, limit and {resource: limit})


@pytest.mark.parametrize(
    ("arguments", "default", "expected"),
    [
        (("cpu", "300m", 1, "100m"), None, "333m"),
        (("memory", "300Mi", "1Gi", "100Mi"), None, "357913941"),
        (("memory", "256Mi", None, "512Mi"), "1Gi", "2Gi"),
        (("memory", "256Mi", 0, "512Mi"), "1Gi", "2Gi"),
        (("memory", "1Gi", "2Gi", None), None, "2Gi"),
        (("cpu", None, 1, "100m"), None, "100m"),
        (("cpu", 0, 1, "100m"), None, "100m"),
        (("cpu", 1, 1, "100m"), None, "100m"),
        (("cpu", 1, None, 2), None, None),
        (("cpu", 1, 0, 2), None, None),
        (("memory", 1, "1Ei", "1Gi"), None, 2**63 - 1),
        (("cpu", "1m", "1P", "1M"), None, f"{2**63 - 1}m"),
    ],
)
def test_proportional_limit(arguments, default, expected):
    assert proportional_limit(*arguments, default_limit=default) == (
        expected and Quantity(expected)
    )


@pytest.mark.parametrize(
    ("arguments", "default", "expected"),
    [
        (("memory", "1Gi", "3Gi", "4Gi"), None, "1431655765"),
        (("cpu", "100m", None, 1), "300m", "333m"),
        (("cpu", None, 2, 1), None, "1"),
        (("cpu", 1, None, 1), None, None),
    ],
)
def test_boundary_request(arguments, default, expected):
    assert boundary_request(*arguments, default_limit=default) == (expected and Quantity(expected))


@pytest.mark.parametrize(
    ("old", "new", "bounds", "expected"),
    [
        (("300m", 1), "100m", None, ("100m", "340m")),
        (("100m", None), "1", None, ("1", None)),
        ((None, 1), "2", None, ("2", "2")),
        (("0", "0"), "2", None, ("2", None)),
        (("100m", "300m"), "500m", limit_range(max={"cpu": 1}), ("333m", "999m")),
        (("100m", "300m"), "400m", limit_range(max={"cpu": 1}), ("333m", "999m")),
        (("100m", "300m"), "10m", limit_range(min={"cpu": "50m"}), ("50m", "150m")),
        (("100m", None), "200m", limit_range(default={"cpu": "400m"}), ("200m", "800m")),
        (("100m", "900m"), "200m", limit_range(maxLimitRequestRatio={"cpu": 2}), ("200m", "400m")),
        (("100m", "200m"), "2", limit_range("Pod", max={"cpu": 1}), ("500m", "1")),
        (("500m", "1"), "100m", limit_range("Pod", min={"cpu": "250m"}), ("250m", "500m")),
    ],
)
def test_a_resize_stays_inside_every_bound(old, new, bounds, expected):
    plan = resized(f"cpu={new}", deployment(pair("cpu", *old)), *filter(None, [bounds]))
    assert tuple(side.get("cpu") for side in sizes(plan)) == expected
    assert pod_set(plan)["admitted"]
    assert ("clamped" in codes(plan)) == (expected[0] != new or "Ratio" in str(bounds))


@pytest.mark.parametrize(
    ("old", "new", "bounds", "expected"),
    [
        (("10Gi", "14Gi"), "12Gi", None, ("12Gi", "17204Mi")),
        (("1G", "1G"), "1500M", None, ("1500M", "1500M")),
        (("1G", "1500M"), "1G", None, ("1G", "1500M")),
        (("10Gi", "14Gi"), "12Gi", limit_range(max={"memory": "16Gi"}), ("11702Mi", "16Gi")),
        (("1Gi", "3Gi"), "2Gi", limit_range(max={"memory": "4G"}), ("1271Mi", "3814Mi")),
        (("1Gi", "3Gi"), "2Gi", limit_range("Pod", max={"memory": "4Gi"}), ("1365Mi", "4Gi")),
        (
            ("10Gi", "14Gi"),
            "12Gi",
            limit_range(maxLimitRequestRatio={"memory": "1.4"}),
            ("12Gi", "17203Mi"),
        ),
    ],
)
def test_derived_memory_is_whole_mi_and_still_admitted(old, new, bounds, expected):
    plan = resized(f"memory={new}", deployment(pair("memory", *old)), *filter(None, [bounds]))
    assert tuple(side["memory"] for side in sizes(plan)) == expected
    assert pod_set(plan)["admitted"]


def test_under_any_bound_derived_memory_is_whole_mi():
    rng, resizes = Random(2), 0
    for _ in range(400):
        requests = [rng.randint(50, 900) for _ in range(rng.randint(1, 3))]
        limits = [request + rng.randint(0, request // 2) for request in requests]
        most = {"memory": f"{sum(limits) + rng.randint(0, 2000)}Mi"}
        pairs = enumerate(zip(requests, limits, strict=True))
        containers = [pair("memory", f"{r}Mi", f"{n}Mi", f"c{i}") for i, (r, n) in pairs]
        level = rng.choice([{}, {}, {"resources": {"limits": most}}])
        ratio = {"memory": rng.choice(["1.5", "1.7", "3"])}
        bounds = limit_range(rng.choice(["Pod", "Container"]), max=most, maxLimitRequestRatio=ratio)
        objects = deployment(*containers, pod=level), bounds
        if codes(planned(*objects), "error"):
            continue
        plan = resized(f"memory={rng.randint(20, 3000)}Mi", *objects)
        assert pod_set(plan)["admitted"]
        assert not codes(plan, "error")
        amounts = [side["memory"] for each in containers for side in sizes(plan, each["name"])]
        assert all(amount.endswith(("Mi", "Gi", "M")) for amount in amounts), (objects, amounts)
        resizes += 1
    assert resizes > 200


def test_only_the_resized_container_yields_to_a_pod_bound():
    web = deployment(pair("cpu", "100m", "200m", "a"), pair("cpu", "100m", "400m", "b"))
    plan = resized("web/a:cpu=2", web, limit_range("Pod", max={"cpu": 1}))
    assert (sizes(plan, "a"), sizes(plan, "b")) == (
        ({"cpu": "300m"}, {"cpu": "600m"}),
        ({"cpu": "100m"}, {"cpu": "400m"}),
    )


def test_pod_level_resources_bound_a_resize():
    web = deployment(pair("cpu", "100m", None), pod={"resources": {"requests": {"cpu": 1}}})
    plan = resized("cpu=2", web)
    assert sizes(plan)[0] == {"cpu": "1"}
    assert "pod-level request of 1" in message(plan, "clamped")


@pytest.mark.parametrize(
    ("memory", "new", "expected"),
    [
        ({"max": "2Gi"}, "4Gi", ("1", "1Gi", "2Gi")),
        ({"min": "512Mi"}, "64Mi", ("250m", "256Mi", "512Mi")),
        ({"values": ["1Gi", "2Gi", "4Gi"]}, "600Mi", ("1", "1Gi", "2Gi")),
        ({"values": ["1Gi", "2Gi"]}, "8Gi", ("1", "1Gi", "2Gi")),
        ({"values": ["2Gi"]}, "1Mi", ("1", "1Gi", "2Gi")),
    ],
)
def test_memory_stays_in_its_class_and_cpu_follows(memory, new, expected):
    rules = policy(classes=[{"name": "c", "default": True, "cpuPerGi": 1, "memory": memory}])
    plan = resized(f"memory={new}", deployment(pair("memory", "512Mi", "1Gi")), rules=rules)
    requests, limits = sizes(plan)
    assert (requests["cpu"], requests["memory"], limits["memory"]) == expected
    assert codes(plan) == ["clamped"] * len(codes(plan)) != []


def test_overflow_is_capped_with_a_finding():
    plan = resized("memory=1Ti", deployment(pair("memory", "1Mi", "1Ei")))
    assert Quantity(sizes(plan)[1]["memory"]) == Quantity(2**63 - 1)
    assert codes(plan) == ["overflow"]


def random_decisions(rng):
    memory = rng.choice(
        [{}, {"min": "64Mi", "max": "4Gi"}, {"values": ["128Mi", "256Mi", "1Gi", "8Gi"]}]
    )
    memory = {**memory, "default": "256Mi", "requestRatio": rng.choice([None, 0.1, 0.5, 1])}
    rules = policy(
        classes=[
            {"name": "c", "default": True, "cpuPerGi": rng.choice([0.01, 1, 50]), "memory": memory}
        ]
    )
    target = rng.choice(["", "p/c0:"])
    request = target + rng.choice(
        ["cpu=1m", "cpu=333m", "cpu=40", "memory=1Mi", "memory=700M,cpu=2", "memory=99Gi"]
    )
    return (
        rng.choice([[], [request], [request]]),
        rng.choice([None, rules]),
        rng.choice([[], [], ["1Gi"]]),
    )


def test_no_decision_yields_a_refused_pod():
    rng, changed, clamped = Random(1), 0, 0
    for _ in range(1500):
        items = [
            random_limit_item(rng, kind)
            for kind in rng.choice([["Container"], ["Container", "Pod"], ["Pod"]])
        ]
        objects = [
            manifest("v1", "LimitRange", "r", {"limits": items}),
            manifest("v1", "Pod", "p", random_pod_spec(rng)),
        ]
        decisions = random_decisions(rng)
        before = planned(*objects)
        if codes(before, "error"):
            continue
        analysis = analysed(objects, *decisions)
        plan = plan_json(analysis)
        assert pod_set(plan)["admitted"], (objects, decisions)
        if codes(plan, "error"):
            assert pod_set(plan)["requests"] == pod_set(before)["requests"]
            continue
        written = pod_set(planned(*rendered_objects(analysis)))
        assert written["admitted"]
        assert [written[side] for side in ("requests", "limits")] == [
            pod_set(plan)[side] for side in ("requests", "limits")
        ], (objects, decisions)
        changed += written["requests"] != pod_set(before)["requests"]
        clamped += "clamped" in codes(plan)
    assert changed > 200
    assert clamped > 100
