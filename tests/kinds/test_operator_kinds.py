import json
from random import Random

import pytest
import yaml

import podsize
from podsize import PodsizeError

from support.builders import (
    SHARED,
    codes,
    container,
    deployment,
    hpa,
    manifest,
    message,
    needs_shared,
    planned,
    pod_set,
    policy,
    sizes,
    template,
)
from support.operator_fixtures import CUSTOM_KIND, FIXTURES, cpu_template, function, mini_cluster
from support.packaged_fixtures import BESIDE, OBJECTS


def counts(plan):
    sets = plan["workloads"][0]["podSets"]
    return {s["name"]: tuple(s["count"].values()) for s in sets}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MiniCluster", {"main": (4, 4, 8, 8), "services": (1,) * 4}),
        ("Function", {"main": (1, 2, 5, 5)}),
        ("Source", {"main": (2,) * 4}),
        ("Sink", {"main": (2,) * 4}),
        ("FunctionMesh", {"count": (1, 1, 3, 3), "read": (2,) * 4}),
        *(
            (kind, {"Master": (1,) * 4, "Worker": (4,) * 4})
            for kind in ("KubeCluster", "PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob")
        ),
        ("MPIJob v1", {"Launcher": (1,) * 4, "Worker": (1,) * 4}),
        ("MPIJob v2beta1", {"Launcher": (1,) * 4, "Worker": (0,) * 4}),
        ("Volcano Job", {"ps": (2,) * 4, "worker": (4,) * 4}),
        ("JobSet", {"driver": (1,) * 4, "workers": (6,) * 4}),
        ("LeaderWorkerSet", {"leader": (2, 2, 2, 3), "worker": (6, 6, 6, 9)}),
        ("RayCluster", {"gpu": (2, 6, 10, 10), "head": (1,) * 4}),
        ("RayJob", {"gpu": (2, 6, 10, 10), "head": (1,) * 4, "submitter": (1,) * 4}),
        ("RayService", {"gpu": (2, 6, 10, 20), "head": (1, 1, 1, 2)}),
        ("Rollout", {"main": (4, 4, 4, 5)}),
        ("DeploymentConfig", {"main": (4, 4, 4, 6), "deployer": (0, 0, 0, 1)}),
        ("Prometheus", {"main": (6,) * 4}),
        ("Alertmanager", {"main": (3,) * 4}),
        ("Custom", {"api": (2,) * 4, "fast": (1, 3, 9, 9), "slow": (1,) * 4}),
    ],
)
def test_counts(name, expected):
    plan = planned(FIXTURES[name], policy=policy(kinds=[CUSTOM_KIND]))
    assert counts(plan) == expected
    assert not codes(plan, "error")


@pytest.mark.parametrize("name", FIXTURES)
def test_edits_land_where_the_kind_reads_them(name):
    default = {
        "name": "c",
        "default": True,
        "cpuPerGi": 1,
        "memory": {"default": "1Gi"},
        "nodeSelector": {"pool": "a"},
    }
    plan = podsize.plan([FIXTURES[name]], policy=policy(kinds=[CUSTOM_KIND], classes=[default]))
    (rendered,) = podsize.render(plan)
    assert rendered != FIXTURES[name]
    del rendered["metadata"]["annotations"]
    assert (
        planned(rendered, policy=policy(kinds=[CUSTOM_KIND]))["totals"] == plan.to_dict()["totals"]
    )


def paths_in(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for step, child in children:
        yield (*path, step)
        yield from paths_in(child, (*path, step))


def replaced(value, path, new):
    holder = copy = json.loads(json.dumps(value))
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = new
    return copy


@pytest.mark.parametrize("name", [*FIXTURES, *OBJECTS])
def test_a_wrong_type_anywhere_is_at_worst_a_finding(name):
    rules = policy(
        kinds=[CUSTOM_KIND],
        classes=[
            {"name": "c", "default": True, "memory": {"default": "1Gi"}, "nodeSelector": {"a": "b"}}
        ],
    )
    obj, errors = (
        replaced(
            (FIXTURES | OBJECTS)[name], ("metadata", "annotations"), {"podsize.dev/gang": "all"}
        ),
        0,
    )
    for path in paths_in(obj):
        for wrong in (
            (None, -1, "3", True, [None], {"a": []})
            if path[0] not in ("apiVersion", "kind")
            else ()
        ):
            plan = podsize.plan(
                [replaced(obj, path, wrong), *BESIDE.get(name, ()), deployment(name="other")],
                policy=rules,
            )
            assert plan.to_dict()["workloads"][-1]["podSets"][0]["admitted"]
            if codes(plan.to_dict(), "error"):
                errors += 1
            else:
                assert podsize.render(plan)
    assert errors > 20


@pytest.mark.parametrize(
    ("path", "wrong"),
    [
        (("Worker",), None),
        (("Worker", "template"), None),
        (("Worker", "replicas"), -1),
        (("Worker", "replicas"), "4"),
    ],
)
def test_a_bad_role_is_a_finding_on_that_field(tmp_path, path, wrong):
    text = yaml.safe_dump(
        replaced(FIXTURES["PyTorchJob"], ("spec", "pytorchReplicaSpecs", *path), wrong)
    )
    (tmp_path / "job.yaml").write_text(text)
    (error,) = [f for f in podsize.plan(podsize.load(tmp_path)).findings if f.severity == "error"]
    assert ".".join(path) in error.message
    assert path[-1] in text.splitlines()[error.line - 1]


def shuffled(value, rng):
    if isinstance(value, dict):
        return {k: shuffled(v, rng) for k, v in rng.sample(list(value.items()), len(value))}
    if isinstance(value, list):
        items = [shuffled(item, rng) for item in value]
        return rng.sample(items, len(items))
    return value


def test_the_order_of_roles_and_documents_never_matters():
    def summary(objects):
        plan = planned(*objects, policy=policy(kinds=[CUSTOM_KIND]))
        return (
            {(w["apiVersion"], w["kind"]): w for w in plan["workloads"]},
            plan["totals"],
            sorted(codes(plan)),
        )

    objects = [*FIXTURES.values(), hpa("x", kind="Rollout", api_version="argoproj.io/v1alpha1")]
    for seed in range(5):
        assert summary(shuffled(objects, Random(seed))) == summary(objects)


def test_flux_worked_example():
    totals = planned(FIXTURES["MiniCluster"])["totals"]
    assert (totals["declared"]["requests"]["cpu"], totals["max"]["requests"]["cpu"]) == ("13", "25")


def test_flux_view_decides_the_qos():
    main = [{"resources": {"limits": {"cpu": 4, "memory": "500M"}}}]
    plan = planned(mini_cluster(containers=main))
    assert (pod_set(plan)["qos"], codes(plan)) == ("Burstable", ["init-breaks-qos"])
    view = {"container": {"disable": True, "resources": {"limits": {"cpu": 1, "memory": "200M"}}}}
    assert pod_set(planned(mini_cluster(containers=main, flux=view)))["qos"] == "Guaranteed"


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        ("1GB", ["invalid-quantity"]),
        ("", ["invalid-quantity"]),
        (4294967296, []),
        ("500m", ["suspicious-unit"]),
        (-1, ["invalid-resources"]),
    ],
)
def test_flux_takes_kubernetes_quantities(memory, expected):
    assert (
        codes(
            planned(
                mini_cluster(
                    containers=[{"resources": {"requests": {"cpu": 0.5, "memory": memory}}}]
                )
            )
        )
        == expected
    )


def test_flux_pod_resources_are_overhead():
    cluster = mini_cluster(
        containers=[container("a", {"cpu": 1})], pod={"resources": {"cpu": "250m"}}
    )
    assert codes(planned(cluster), "error") == ["overhead-mismatch"]
    cluster["spec"]["pod"]["runtimeClassName"] = "vm"
    plan = planned(
        cluster,
        manifest("node.k8s.io/v1", "RuntimeClass", "vm", overhead={"podFixed": {"cpu": 0.25}}),
    )
    assert (codes(plan), pod_set(plan)["requests"]) == ([], {"cpu": "1250m"})


def test_an_hpa_cannot_grow_a_mini_cluster_past_its_max_size():
    scaler = hpa("x", 2, 50, "MiniCluster", "flux-framework.org/v1alpha2")
    assert counts(planned(FIXTURES["MiniCluster"], scaler))["main"] == (2, 4, 8, 8)


def targets(plan):
    metrics = plan["workloads"][0]["autoscaler"]["metrics"]
    return [(m["resource"]["name"], m["resource"]["target"]["averageUtilization"]) for m in metrics]


CUSTOM_METRIC = {
    "type": "Pods",
    "pods": {"metric": {"name": "lag"}, "target": {"type": "AverageValue", "averageValue": 1}},
}


@pytest.mark.parametrize(
    ("rule", "resource", "request_", "limit", "percent"),
    [
        (None, "cpu", "200m", 1, 400),
        ("CPUPercent80", "cpu", "300m", 1, 266),
        ("MemoryPercent50", "memory", "1Gi", "1536Mi", 75),
        ("CPUPercent50", "cpu", "100m", "230m", 115),
        ("CPUPercent20", "cpu", "100m", None, 20),
    ],
)
def test_function_mesh_worked_examples(rule, resource, request_, limit, percent):
    resources = {"requests": {resource: request_}, "limits": {resource: limit} if limit else {}}
    pod = (
        {"builtinAutoscaler": [f"AverageUtilization{rule}"], "autoScalingMetrics": [CUSTOM_METRIC]}
        if rule
        else {}
    )
    plan = planned(function(maxReplicas=5, resources=resources, pod=pod))
    assert targets(plan) == [(resource, percent)]
    assert ("autoScalingMetrics" in message(plan, "operator-ignores")) == bool(rule)


def test_function_mesh_custom_metrics_and_dropped_rules():
    plan = planned(function(maxReplicas=5, pod={"autoScalingMetrics": [CUSTOM_METRIC]}))
    assert plan["workloads"][0]["autoscaler"]["metrics"] == [CUSTOM_METRIC]
    plan = planned(
        function(maxReplicas=5, pod={"builtinAutoscaler": ["AverageUtilizationCPUPercent90"]})
    )
    assert targets(plan) == [("cpu", 80)]
    assert "not a known rule" in message(plan, "operator-ignores")
    assert planned(function())["workloads"][0]["autoscaler"] is None


@pytest.mark.parametrize(
    "spec",
    [
        {"replicas": 6, "maxReplicas": 5},
        {"maxReplicas": 5, "pod": {"vpa": {}}},
        {"resources": {"requests": {"cpu": 1}}},
    ],
)
def test_what_function_mesh_refuses(spec):
    assert "operator-refuses" in codes(planned(function(**spec)))


def test_ray_adds_its_autoscaler_and_submitter():
    plan = planned(FIXTURES["RayJob"])
    assert sizes(plan, "autoscaler")[0] == {"cpu": "500m", "memory": "512Mi"}
    assert pod_set(plan, "submitter")["requests"] == {"cpu": "500m", "memory": "200Mi"}


@pytest.mark.parametrize(
    ("strategy", "peak"),
    [
        ({"blueGreen": {}}, 8),
        ({"canary": {"maxSurge": 2}}, 6),
        ({"canary": {"trafficRouting": {"nginx": {}}}}, 8),
    ],
)
def test_argo_strategies(strategy, peak):
    assert (
        counts(planned(replaced(FIXTURES["Rollout"], ("spec", "strategy"), strategy)))["main"][-1]
        == peak
    )


def test_a_rollout_can_run_a_deployments_template():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    rollout = manifest(
        "argoproj.io/v1alpha1", "Rollout", "x", {"replicas": 5, "workloadRef": reference}
    )
    plan = planned(rollout, deployment(container("app", {"cpu": 2}), spec={"replicas": 0}))
    assert plan["totals"]["declared"]["requests"] == {"cpu": "10"}
    assert codes(planned(rollout)) == ["template-not-found"]


def test_prometheus_merges_containers_by_name():
    patches = [
        container("prometheus", {"cpu": 3}),
        container("config-reloader"),
        container("oauth", {"cpu": 1}),
    ]
    plan = planned(replaced(FIXTURES["Prometheus"], ("spec", "containers"), patches))
    assert pod_set(plan)["requests"] == {"cpu": "4010m", "memory": "450Mi"}


def test_an_unknown_kind_comes_with_policy_lines_that_work():
    thing = manifest(
        "example.com/v1", "Thing", "x", {"pools": [{"replicas": 3, "template": cpu_template(2)}]}
    )
    lines = message(planned(thing), "unknown-kind").partition("spec: ")[2]
    plan = planned(thing, policy=policy(**yaml.safe_load(lines)))
    assert (plan["totals"]["declared"]["requests"], codes(plan)) == ({"cpu": "6"}, [])


def test_schemas_and_config_maps_are_not_workloads():
    crd = manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "x", {"default": template()}
    )
    assert not codes(planned(crd, manifest("v1", "ConfigMap", "x", data=template())))


@pytest.mark.parametrize(
    "role", [{}, {"template": "a", "resources": "b"}, {"template": "spec..a"}, {"template": "a[*]"}]
)
def test_a_bad_custom_kind_is_refused(role):
    with pytest.raises(PodsizeError, match=r"kinds\[0\].roles\[0\]"):
        policy(kinds=[{"group": "example.com", "kind": "X", "roles": [role]}])


@needs_shared
def test_every_known_kind_in_public_manifests_is_planned():
    known = {(f["apiVersion"].split("/")[0], f["kind"]) for f in FIXTURES.values()}
    seen, errors = 0, set()
    for path in sorted((SHARED / "manifests").rglob("*.yaml")):
        documents = podsize.load(path)
        plan = podsize.plan(documents).to_dict()
        lines = {workload["line"] for workload in plan["workloads"]}
        for document in documents:
            if (document.data["apiVersion"].split("/")[0], document.data["kind"]) in known:
                assert document.line in lines, path
                seen += 1
        assert not {"suspicious-unit", "misspelt-field", "fractional-bytes"} & set(codes(plan)), (
            path
        )
        errors.update(path.name for _ in codes(plan, "error"))
    assert seen > 200
    assert errors == {
        "duplicatedTaskName-webhook-deny.yaml",
        "minAvailable-webhook-deny.yaml",
        "sample-leaderworkerset-tas.yaml",
    }
