import pytest

from podsize import PodsizeError, Quantity, pod_resources

from support.builders import (
    SHARED,
    codes,
    container,
    deployment,
    hpa,
    limit_range,
    manifest,
    message,
    needs_shared,
    planned,
    pod_set,
    sizes,
    template,
)

APP = container("app", {"cpu": "100m", "memory": "64Mi"})


def counts(*objects):
    return tuple(pod_set(planned(*objects))["count"].values())


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


@pytest.mark.parametrize(
    ("replicas", "strategy", "peak"),
    [
        (1, {}, 2), (3, {}, 4), (4, {}, 5), (5, {}, 7), (10, {}, 13), (0, {}, 0), (3.0, {}, 4),
        (3, rolling(10, 0), 6), (3, rolling(0, 1), 3), (3, {"type": "Recreate"}, 3),
        (2_000_000_000, {}, 2_500_000_000),
    ],
)  # fmt: skip
def test_deployment_rollout(replicas, strategy, peak):
    web = deployment(APP, spec={"replicas": replicas, "strategy": strategy})
    assert counts(web) == (replicas, replicas, replicas, peak)


@pytest.mark.parametrize(
    ("spec", "pods"),
    [
        ({}, 1),
        ({"parallelism": 4}, 4),
        ({"parallelism": 4, "completions": 2}, 2),
        ({"completions": 5}, 1),
        ({"suspend": True}, 0),
    ],
)
def test_jobs(spec, pods):
    spec = {**spec, "template": template(APP)}
    assert counts(manifest("batch/v1", "Job", "j", spec)) == (pods,) * 4
    cron = manifest("batch/v1", "CronJob", "j", {"jobTemplate": {"spec": spec}})
    assert counts(cron) == (pods,) * 4
    assert "one run" in message(planned(cron), "count-assumed")


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("apps/v1", "StatefulSet"), ("apps/v1", "ReplicaSet"), ("v1", "ReplicationController")],
)
def test_kinds_without_surge(api_version, kind):
    assert (
        counts(manifest(api_version, kind, "x", {"replicas": 3, "template": template(APP)}))
        == (3,) * 4
    )


def test_dispatch_is_on_group_and_kind():
    plan = planned(manifest("example.com/v1", "Deployment", "x", {"template": template(APP)}))
    assert (plan["workloads"], codes(plan)) == ([], ["unknown-kind"])
    plan = planned(manifest("extensions/v1beta1", "Deployment", "x", {"template": template(APP)}))
    assert "Deployment of apps/v1" in message(plan, "unknown-kind")


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("apps/v1", "DEPLOYMENT"),
        ("v1", "Limitrange"),
        ("v1", "ResourceQuotas"),
        ("v1", "HorizontalPodAutoscaler"),
    ],
)
def test_a_misspelt_built_in_kind_is_an_error(api_version, kind):
    assert codes(planned(manifest(api_version, kind, "x", {})), "error") == ["unknown-kind"]


def test_an_hpa_sets_the_counts():
    assert counts(deployment(APP, spec={"replicas": 3}), hpa(least=2, most=10)) == (2, 3, 10, 13)
    assert counts(deployment(APP, spec={"replicas": 30}), hpa(least=2, most=10)) == (2, 10, 10, 13)
    assert counts(deployment(APP), hpa(least=2, most=4) | {"apiVersion": "autoscaling/v1"}) == (
        2,
        2,
        4,
        5,
    )
    assert counts(deployment(APP, spec={"replicas": 0}), hpa()) == (0, 0, 0, 0)
    assert counts(deployment(APP, namespace="other"), hpa()) == (1, 1, 1, 2)


def test_totals_per_namespace_and_overall():
    plan = planned(
        deployment(APP, spec={"replicas": 2}), deployment(APP, namespace="b"), namespace="a"
    )
    assert plan["totals"]["declared"] == {
        "pods": 3,
        "requests": {"cpu": "300m", "memory": "192Mi"},
        "limits": {},
    }
    assert {name: n["totals"]["rollout"]["pods"] for name, n in plan["namespaces"].items()} == {
        "a": 3,
        "b": 2,
    }


def test_origins():
    defaults = limit_range(default={"memory": "1Gi", "cpu": 2}, defaultRequest={"cpu": 1})
    plan = planned(defaults, deployment(container("app", None, {"cpu": "500m"})))
    assert pod_set(plan)["containers"][0]["origins"] == {
        "requests.cpu": "limit",
        "limits.cpu": "declared",
        "requests.memory": "limit-range",
        "limits.memory": "limit-range",
    }


def test_a_refused_pod_still_counts():
    plan = planned(limit_range(max={"cpu": "50m"}), deployment(APP))
    assert not pod_set(plan)["admitted"]
    assert plan["totals"]["declared"]["requests"]["cpu"] == "100m"
    assert "LimitRange's default" in message(plan, "invalid-resources")


def test_two_limit_ranges_with_different_defaults():
    ranges = [limit_range(name=name, default={"cpu": cpu}) for name, cpu in (("b", 2), ("a", 1))]
    plan = planned(*ranges, deployment())
    assert "ambiguous-default" in codes(plan, "warning")
    assert sizes(plan)[1] == {"cpu": "1"}


def test_pod_level_requests_are_summed_before_they_are_rounded():
    halves = [container(name, {"cpu": "100.4m"}) for name in "ab"]
    plan = planned(deployment(*halves, pod={"resources": {"limits": {"cpu": 1}}}))
    assert "202m, above the pod-level request of 201m" in message(plan, "invalid-resources")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("system-node-critical", []),
        ("system-cluster-critical", []),
        ("gold", ["missing-priority-class"]),
    ],
)
def test_priority_classes(name, expected):
    plan = planned(deployment(APP, pod={"priorityClassName": name}))
    assert codes(plan, "warning") == codes(plan) == expected


@pytest.mark.parametrize(
    ("resources", "code", "fix"),
    [
        ({"requests": {"memory": "512m"}}, "suspicious-unit", "512Mi"),
        ({"requests": {"memory": 512}}, "suspicious-unit", "512Mi"),
        ({"requests": {"cpu": "500M"}}, "suspicious-unit", "500m"),
        ({"requests": {"cpu": 500}}, "suspicious-unit", "500m"),
        ({"requests": {"cpu": 100, "memory": "128Mi"}}, "suspicious-unit", "100m"),
        ({"requests": {"memory": "1GB"}}, "invalid-quantity", "1Gi"),
        ({"requests": {"cpu": "0,5"}}, "invalid-quantity", "0.5"),
        ({"requests": {"memory": "0.1Gi"}}, "fractional-bytes", "103Mi"),
        ({"requests": {"cpu": 1, "Memory": "1Gi"}}, "invalid-resources", "Write memory"),
        ({"request": {"cpu": 1}}, "misspelt-field", "Write requests"),
        ({"cpu": 1}, "invalid-field", "under requests"),
        ({}, "no-requests", "resources.requests"),
    ],
)
def test_likely_mistakes_come_with_their_fix(resources, code, fix):
    plan = planned(deployment(container(resources=resources)))
    assert codes(plan) == [code]
    assert fix in message(plan, code)


@pytest.mark.parametrize(
    "requests", [{"cpu": 100, "memory": "200G"}, {"cpu": 128}, {"cpu": 64}, {"memory": "1.5Gi"}]
)
def test_large_but_plausible_values_pass(requests):
    assert not codes(planned(deployment(container("app", requests))))


def test_many_cores_are_plausible_beside_a_large_memory_limit():
    assert not codes(planned(deployment(container("app", {"cpu": 125}, {"memory": "1124Gi"}))))


@pytest.mark.parametrize("key", ["Resources", "resource", "ressources", "limits"])
def test_misspelt_or_misplaced_resources(key):
    plan = planned(deployment(container() | {key: {"cpu": 1}}))
    assert codes(plan) == ["misspelt-field"]
    assert not pod_set(plan)["admitted"]


def test_an_init_container_that_alone_costs_guaranteed():
    equal, init = container("app", None, {"cpu": 4, "memory": "500M"}), [container("setup")]
    plan = planned(deployment(equal, pod={"initContainers": init}))
    assert "setup" in message(plan, "init-breaks-qos")
    assert "cpu: 4 and memory: 500M" in message(plan, "init-breaks-qos")
    assert not codes(planned(deployment(APP, pod={"initContainers": init})))


@pytest.mark.parametrize(
    ("broken", "path"),
    [
        (deployment(APP, spec={"replicas": "3"}), "spec.replicas"),
        (deployment(APP, spec={"replicas": -1}), "spec.replicas"),
        (deployment(APP, spec={"replicas": 2**31}), "spec.replicas"),
        (deployment(APP, spec={"strategy": rolling(0, 0)}), "spec.strategy.rollingUpdate"),
        (deployment(APP, pod={"nodeSelector": {"gpu": True}}), "nodeSelector.gpu"),
        (deployment(APP, annotations={"podsize.dev/max-replicas": 5}), "max-replicas"),
        (deployment(APP, spec={"template": None}), "spec.template"),
        (deployment(APP, APP), "two containers"),
    ],
)
def test_a_bad_field_is_a_finding_and_the_rest_is_planned(broken, path):
    plan = planned(broken, deployment(APP, name="other"))
    assert path in message(plan, "invalid-field")
    assert [w["podSets"][0]["admitted"] for w in plan["workloads"]] == [False, True]


def test_pod_resources():
    sidecar = container("proxy", {"cpu": 1}, restartPolicy="Always")
    spec = template(
        container("app", None, {"cpu": 2, "nvidia.com/gpu": 1}), overhead={"cpu": "100m"}
    )["spec"]
    result = pod_resources({**spec, "initContainers": [sidecar, container("init", {"cpu": 4})]})
    assert result.requests == {"cpu": Quantity("5100m"), "nvidia.com/gpu": Quantity(1)}
    assert (result.limits["cpu"], result.qos) == (Quantity("2100m"), "Burstable")
    with pytest.raises(PodsizeError, match=r"containers\[0\].resources.requests.memory"):
        pod_resources({"containers": [container("app", {"memory": "1GB"})]})


@needs_shared
def test_online_boutique_is_counted_as_a_real_cluster_counts_it(cli):
    result = cli("plan", SHARED / "manifests/online-boutique", "-o", "json")
    assert result.json["totals"]["declared"] == {
        "pods": 12,
        "requests": {"cpu": "1570m", "memory": "1368Mi"},
        "limits": {"cpu": "2825m", "memory": "2542Mi"},
    }
    assert result.status == 0


@pytest.mark.parametrize(
    "obj",
    [
        manifest("batch/v1", "Job", "j", {"paralelism": 8, "template": template(APP)}),
        deployment(APP, spec={"strategy": {"rollingUpdate": {"maxsurge": 1}}}),
        deployment(APP, pod={"replicas": 3}),
        hpa(minReplica=2),
        manifest("v1", "LimitRange", "r", {"limit": []}),
        limit_range(max={"mem": "2Gi"}),
        limit_range(default={"nvidia.com/gpu": 2}, defaultRequest={"nvidia.com/gpu": 1}),
    ],
)
def test_a_slip_that_would_change_the_result_is_an_error(obj):
    assert len(codes(planned(obj), "error")) == 1


def test_what_a_given_workload_owns_is_not_counted_again():
    def owned(obj, kind, name):
        obj["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": kind, "name": name}]
        return obj

    replica_set = manifest("apps/v1", "ReplicaSet", "web-1", {"template": template(APP)})
    pods = [manifest("v1", "Pod", name, template(APP)["spec"]) for name in ("web-1-a", "stray")]
    objects = (
        owned(replica_set, "Deployment", "web"),
        owned(pods[0], "ReplicaSet", "web-1"),
        owned(pods[1], "ReplicaSet", "gone"),
    )
    assert [w["name"] for w in planned(deployment(APP), *objects)["workloads"]] == ["web", "stray"]
