"""Inputs whose right answer was read in the operator's source."""

from pathlib import Path

import pytest

import podsize

from support.builders import (
    codes,
    container,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    sizes,
    template,
)
from support.fit import node, problems, verdicts
from support.operator_fixtures import FIXTURES, function, training_job


def case(name):
    return podsize.plan(podsize.load(Path(__file__).parent / "cases" / f"{name}.yaml")).to_dict()


@pytest.mark.parametrize(
    ("name", "pods", "found"),
    [
        ("argo-dynamic-stable", (10, 10, 18), "quota-exceeded-in-rollout"),
        ("argo-set-scale", (10, 10, 25), "quota-exceeded-in-rollout"),
        ("argo-workloadref-scaledown", (4, 4, 8), "quota-exceeded-in-rollout"),
        ("cnpg-quota", (3, 3, 3), "quota-exceeded"),
        ("config-reloader-unsized", (2, 2, 3), "quota-must-specify"),
        ("deployer-pod", (2, 2, 4), "quota-must-specify"),
        ("flux-node-affinity", (2, 2, 2), "nodes-exceeded"),
        ("keda-scaledjob", (0, 30, 30), "quota-exceeded-at-max"),
        ("mpijob-v1-init", (2, 2, 2), "quota-exceeded"),
        ("rayservice-suspend", (0, 0, 0), "count-assumed"),
    ],
)
def test_pods_and_findings(name, pods, found):
    plan = case(name)
    assert tuple(plan["totals"][s]["pods"] for s in ("declared", "max", "rollout")) == pods
    assert found in codes(plan)


@pytest.mark.parametrize("name", ["argo-workloadref-scaledown", "rayservice-suspend"])
def test_what_would_work_is_no_error(name):
    assert not codes(case(name), "error")


def test_a_volcano_gang_needs_only_its_least_partitions():
    plan = case("volcano-partitions")
    assert plan["workloads"][0]["gang"]["minMember"] == 2
    assert [gang["verdict"] for gang in plan["fit"]["gangs"]] == ["fits"]


def test_the_operators_flags_size_the_config_reloader():
    plan = case("config-reloader-unsized")
    assert sizes(plan, "config-reloader") == ({}, {})
    assert "setting-assumed" not in codes(plan)


def test_a_function_has_no_field_for_a_priority_class():
    rules = policy(classes=[{"name": "urgent", "default": True, "priorityClassName": "high"}])
    assert "no field" in message(planned(function(), policy=rules), "placement-conflict")
    assert podsize.render(podsize.plan([function()], policy=rules)) == [function()]


def test_ray_workers_wait_in_an_init_container():
    values = {"cpu": "200m", "memory": "256Mi"}
    assert sizes(planned(FIXTURES["RayCluster"]), "wait-gcs-ready") == (values, values)


def test_pytorchs_own_init_container_is_counted_and_not_blamed():
    role = {"template": template(container("pytorch", limits={"cpu": 1, "memory": "1Gi"}))}
    plan = planned(training_job({"Master": role, "Worker": role}))
    assert (sizes(plan, "init-pytorch")[0], codes(plan)) == ({"cpu": "50m", "memory": "10Mi"}, [])


def test_nothing_deploys_if_the_deployer_is_refused():
    plan = case("deployer-pod")
    assert codes(plan, "error") == ["quota-must-specify"]
    assert plan["fit"]["quota"]["declared"] == "does-not-fit"
    assert plan["fit"]["rehearsal"]["outcome"] == "stalls"


@pytest.mark.parametrize(
    ("name", "pods", "requests", "found"),
    [
        ("cnpg-pooler-init", 1, {"cpu": "500m", "memory": "256Mi"}, []),
        ("eck-stack-monitoring", 1, {"cpu": "1"}, ["quota-must-specify"]),
        ("knative-queue-storage", 3, {"ephemeral-storage": "3Gi"}, []),
        ("knative-traffic-split", 3, {}, ["not-counted"]),
        ("kserve-canary", 3, {"cpu": "3"}, []),
        ("kserve-modelcar", 1, {"cpu": "1010m", "memory": "2063Mi"}, ["quota-exceeded"]),
        ("kserve-storage-uri-env", 1, {"cpu": "100m", "memory": "100Mi"}, []),
        ("kserve-transformer-merge", 1, {"cpu": "1500m", "memory": "1536Mi"}, []),
        ("ray-cron-job", 2, {"cpu": "1"}, []),
        ("strimzi-pool-inherits-annotations", 3, {"cpu": "3300m", "memory": "6528Mi"}, []),
        ("strimzi-template-merge", 3, {"cpu": "9"}, ["nodes-exceeded"]),
        ("strimzi-v1-resources", 3, {"cpu": None}, ["operator-ignores", "no-requests"]),
    ],
)
def test_declared_totals(name, pods, requests, found):
    plan = case(name)
    total = plan["totals"]["declared"]
    assert (total["pods"], {key: total["requests"].get(key) for key in requests}) == (
        pods,
        requests,
    )
    assert problems(plan) == found


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("cnpg-plugin", "not-counted", ["spec.plugins"]),
        ("eck-autoscaler", "unknown-kind", ["It may scale logs"]),
        ("istio-gateway-api", "not-counted", ["Gateway shop/edge"]),
        ("k8s-mutating-admission-policy", "not-counted", ["MutatingAdmissionPolicy log-shipper"]),
        ("silent-pod-kinds", "unknown-kind", ["Search", "Maps", "Registry", "InferenceGraph"]),
        ("unknown-kind-with-replicas", "unknown-kind", ["ZookeeperCluster", "spec.replicas"]),
    ],
)
def test_what_is_not_modelled_is_named(name, code, words):
    plan = case(name)
    assert verdicts(plan, "quota") == "????"
    assert all(word in message(plan, code) for word in words)


def test_a_pool_gets_its_kafkas_annotations_and_rack():
    pod = {"metadata": {"annotations": {"linkerd.io/inject": "enabled"}}}
    spec = {"kafka": {"rack": {"topologyKey": "rack"}, "template": {"pod": pod}}}
    kafka = manifest("kafka.strimzi.io/v1", "Kafka", "bus", spec)
    pool = manifest("kafka.strimzi.io/v1", "KafkaNodePool", "a", {"roles": ["broker"]})
    pool["metadata"]["labels"] = {"strimzi.io/cluster": "bus"}
    plan = planned(kafka, pool, existing=[node("n", labels={"rack": "1"})])
    assert "linkerd-proxy" in [each["name"] for each in pod_set(plan)["containers"]]
    assert verdicts(plan, "nodes") == "yyyy"
    assert verdicts(planned(kafka, pool, existing=[node("n")]), "nodes") == "nnnn"


def test_a_model_is_placed_as_its_runtime_says():
    spec = {"containers": [container("kserve-container")], "nodeSelector": {"gpu": "yes"}}
    runtime = manifest("serving.kserve.io/v1alpha1", "ServingRuntime", "r", spec)
    spec = {"predictor": {"model": {"runtime": "r"}, "maxReplicas": 1}}
    service = manifest("serving.kserve.io/v1beta1", "InferenceService", "m", spec)
    nodes = node("n"), node("n", labels={"gpu": "yes"})
    found = [verdicts(planned(runtime, service, existing=[each]), "nodes") for each in nodes]
    assert found == ["nnnn", "yyyy"]


def test_a_kube_cluster_gets_the_init_container_of_its_type():
    data = FIXTURES["KubeCluster"]
    plan = planned(data | {"spec": data["spec"] | {"clusterType": "slurm"}})
    assert sizes(plan, "init-slurm")[0] == {"cpu": "50m", "memory": "10Mi"}
