import pytest

import podsize
from podsize import PodsizeError, build_hpa

from support.builders import (
    codes,
    container,
    deployment,
    hpa,
    limit_range,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    template,
    write_yaml,
)
from support.operator_fixtures import FIXTURES

APP = container("app", {"cpu": "500m", "memory": "1Gi"})
QUEUE = {
    "type": "External",
    "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "30"}},
}
BEHAVIOR = {"scaleDown": {"stabilizationWindowSeconds": 60}}


def utilization(resource, percent):
    return {
        "type": "Resource",
        "resource": {
            "name": resource,
            "target": {"type": "Utilization", "averageUtilization": percent},
        },
    }


def asking(*containers, spec=None, **values):
    annotations = {f"podsize.dev/{key.replace('_', '-')}": value for key, value in values.items()}
    return deployment(*containers or [APP], annotations=annotations, spec=spec)


def scaled_object(*triggers, **spec):
    return manifest(
        "keda.sh/v1alpha1",
        "ScaledObject",
        "keda",
        {"scaleTargetRef": {"name": "web"}, "triggers": list(triggers), **spec},
    )


def autoscaler(plan):
    return plan["workloads"][0]["autoscaler"]


@pytest.mark.parametrize(
    ("scale_on", "metrics", "warnings"),
    [
        ("", [utilization("cpu", 80)], []),
        (
            "cpu:60, AverageUtilizationMemoryPercent50",
            [utilization("cpu", 60), utilization("memory", 50)],
            [],
        ),
        ("cpu:60,cpu:90", [utilization("cpu", 60)], ["ignored-scale-rule"]),
        ("queue,memory:150", [QUEUE, utilization("memory", 150)], []),
    ],
)
def test_an_hpa_from_annotations(scale_on, metrics, warnings):
    rules = policy(scalers={"queue": {"metrics": [QUEUE], "behavior": BEHAVIOR}})
    plan = podsize.plan(
        [asking(min_replicas="2", max_replicas="9", scale_on=scale_on)], policy=rules
    )
    assert codes(plan.to_dict()) == warnings
    assert pod_set(plan.to_dict())["count"] == {"min": 2, "declared": 2, "max": 9, "rollout": 12}
    _, generated = podsize.render(plan)
    assert generated["metadata"] == {
        "name": "web",
        "labels": {"app.kubernetes.io/managed-by": "podsize"},
    }
    assert generated["spec"]["metrics"] == autoscaler(plan.to_dict())["metrics"] == metrics
    assert generated["spec"].get("behavior") == (BEHAVIOR if "queue" in scale_on else None)


@pytest.mark.parametrize(
    ("objects", "code", "severity"),
    [
        ([asking(max_replicas="5", scale_on="cpu:0")], "unknown-scaler", "error"),
        ([asking(max_replicas="5", scale_on="queue")], "unknown-scaler", "error"),
        ([asking(max_replicas="many")], "invalid-annotation", "error"),
        ([asking(max_replicas="2", min_replicas="0")], "invalid-annotation", "error"),
        ([asking(max_replicas="2", min_replicas="3")], "invalid-autoscaler", "error"),
        ([asking(min_replicas="3")], "ignored-annotation", "warning"),
        ([asking(max_replicas="5"), hpa()], "autoscaler-exists", "warning"),
        ([asking(max_replicas="5", spec={"replicas": 2})], "replicas-fight-hpa", "warning"),
        ([asking(), hpa(least=6)], "invalid-autoscaler", "error"),
        ([asking(), hpa(least=0)], "invalid-field", "error"),
        ([asking(), hpa(metrics=[{"type": "resource"}])], "invalid-autoscaler", "error"),
        ([asking(), hpa("wbe")], "missing-scale-target", "warning"),
        ([asking(), hpa(api_version="example.com/v1")], "missing-scale-target", "warning"),
        ([asking(), hpa(), scaled_object({"type": "kafka"})], "two-autoscalers", "error"),
        (
            [
                manifest(
                    "batch/v1",
                    "Job",
                    "j",
                    {"template": template(APP)},
                    annotations={"podsize.dev/max-replicas": "3"},
                )
            ],
            "not-scalable",
            "error",
        ),
        (
            [
                manifest("batch/v1", "Job", "j", {"template": template(APP)}),
                hpa("j", kind="Job", api_version="batch/v1"),
            ],
            "not-scalable",
            "error",
        ),
    ],
)
def test_findings(objects, code, severity):
    plan = planned(*objects)
    assert codes(plan) == codes(plan, severity) == [code]


def test_an_operators_hpa_is_reported_and_not_emitted():
    obj = FIXTURES["Function"] | {
        "metadata": {"name": "x", "annotations": {"podsize.dev/max-replicas": "9"}}
    }
    plan = podsize.plan([obj])
    assert podsize.render(plan) == [obj]
    assert autoscaler(plan.to_dict())["maxReplicas"] == 5


def test_utilization_needs_a_request_on_containers_and_sidecars_only():
    def missing(*objects, **pod):
        return message(planned(deployment(APP, pod=pod), *objects), "utilization-needs-request")

    sidecar = [container("proxy", restartPolicy="Always")]
    assert "sidecar proxy" in missing(hpa(), initContainers=sidecar)
    assert not missing(hpa(), initContainers=[container("setup")])
    assert not missing(hpa(), limit_range(defaultRequest={"cpu": "10m"}), initContainers=sidecar)
    assert not missing(hpa(), initContainers=sidecar, resources={"requests": {"cpu": 1}})
    one = {
        "type": "ContainerResource",
        "containerResource": {**utilization("cpu", 50)["resource"], "container": "app"},
    }
    assert not missing(hpa(metrics=[one]), initContainers=sidecar)


def test_the_threshold_and_its_change(cli, tmp_path):
    write_yaml(tmp_path / "in.yaml", deployment(APP), hpa(metrics=[utilization("cpu", 70)]))
    assert "cpu 70% = 350m\n" in cli("plan", "in.yaml").out
    assert "cpu 70% = 140m (was 350m)" in cli("plan", "in.yaml", "--request", "cpu=200m").out
    plan = cli("plan", "in.yaml", "--request", "cpu=200m", "-o", "json").json
    assert codes(plan) == ["threshold-moved"]
    assert [(t["value"], t["before"]) for t in autoscaler(plan)["thresholds"]] == [("140m", "350m")]


@pytest.mark.parametrize(
    ("keda", "expected"),
    [
        (scaled_object({"type": "kafka"}), (0, 1, 100, 125)),
        (
            scaled_object(
                {"type": "kafka"}, minReplicaCount=3, idleReplicaCount=0, maxReplicaCount=4
            ),
            (0, 1, 4, 5),
        ),
        (
            scaled_object({"type": "cpu", "metadata": {"value": "60"}}, maxReplicaCount=4),
            (1, 1, 4, 5),
        ),
    ],
)
def test_keda(keda, expected):
    assert tuple(pod_set(planned(deployment(APP), keda))["count"].values()) == expected


@pytest.mark.parametrize(
    ("spec", "conflicts"),
    [
        ({}, True),
        ({"updatePolicy": {"updateMode": "Off"}}, False),
        (
            {
                "resourcePolicy": {
                    "containerPolicies": [{"containerName": "*", "controlledResources": ["memory"]}]
                }
            },
            False,
        ),
        (
            {
                "resourcePolicy": {
                    "containerPolicies": [
                        {"containerName": "*", "mode": "Off"},
                        {"containerName": "app"},
                    ]
                }
            },
            True,
        ),
    ],
)
def test_a_vpa_on_the_scaled_resource(spec, conflicts):
    target = {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    vpa = manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "v", target | spec)
    assert codes(planned(deployment(APP), hpa(), vpa)) == ["vpa-conflict"] * conflicts


def test_build_hpa():
    built = build_hpa(
        deployment(namespace="shop"),
        max_replicas=5,
        rules=["memory:50"],
        metrics=[QUEUE],
        behavior=BEHAVIOR,
    )
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    metrics = [utilization("memory", 50), QUEUE]
    assert built["spec"] == {
        "scaleTargetRef": reference,
        "minReplicas": 1,
        "maxReplicas": 5,
        "metrics": metrics,
        "behavior": BEHAVIOR,
    }
    assert built["metadata"]["namespace"] == "shop"
    assert build_hpa(reference, max_replicas=1)["spec"]["metrics"] == [utilization("cpu", 80)]
    for wrong in (
        {"min_replicas": 9},
        {"min_replicas": 0},
        {"rules": ["gpu:50"]},
        {"metrics": [{}]},
    ):
        with pytest.raises(PodsizeError):
            build_hpa(reference, max_replicas=5, **wrong)


@pytest.mark.parametrize(
    "behavior",
    [
        {"scaleDwn": {}},
        {"scaleDown": {"stabilizationWindowSeconds": 7200}},
        {"scaleUp": {"policies": [{"type": "Pods"}]}},
    ],
)
def test_a_behavior_that_the_server_refuses(behavior):
    with pytest.raises(PodsizeError, match=r"behavior\.scale"):
        policy(scalers={"x": {"behavior": behavior}})
    with pytest.raises(PodsizeError, match=r"behavior\.scale"):
        build_hpa(deployment(), max_replicas=2, behavior=behavior)
