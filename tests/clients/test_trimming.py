"""A snapshot keeps all that changes a plan, and nothing private."""

import json
from copy import deepcopy

import pytest

from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import kinds_with

from support.builders import (
    container,
    hpa,
    limit_range,
    manifest,
    planned,
    policy,
    policy_data,
    write_yaml,
)
from support.fit import apart, app, node, pods_of, problems, quota, running, spread, verdicts
from support.kind_pods import OBJECTS
from support.operator_fixtures import CUSTOM_KIND, cpu_template
from support.packaged_fixtures import BESIDE

SECRET = "hunter2"
KINDS = kinds_with(policy(kinds=[CUSTOM_KIND])._spec.kinds)
PRIVATE = {
    "env": [{"name": "KEY", "value": SECRET}],
    "command": [SECRET],
    "args": [SECRET],
    "image": SECRET,
}
VOLUMES = [
    {"name": "keys", "secret": {"secretName": SECRET}},
    {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
]
SIZED = {"resources": {"requests": {"cpu": "200m"}}}
PLACED = {"nodeSelector": {"disk": "ssd"}, "tolerations": [{"key": "a", "operator": "Exists"}]}

# Fields that change a plan, and that the plain objects lack.
VARIANTS = [
    ("Deployment", {"strategy": {"type": "Recreate"}}),
    ("Deployment", {"template": cpu_template(1, volumes=VOLUMES, **PLACED)}),
    ("Deployment", {"template": cpu_template(1, resources={"limits": {"cpu": 3}}, **apart())}),
    (
        "Deployment",
        {
            "template": cpu_template(
                1, initContainers=[container("s", {"cpu": 1}, restartPolicy="Always")]
            )
        },
    ),
    (
        "Deployment",
        {
            "template": {
                "spec": {"containers": [container(ports=[{"containerPort": 1, "hostPort": 1}])]}
            }
        },
    ),
    (
        "Deployment",
        {
            "template": {
                "spec": {
                    "hostNetwork": True,
                    "containers": [container(ports=[{"containerPort": 1}])],
                }
            }
        },
    ),
    *((name, {"suspend": True}) for name in ("Job", "CronJob", "JobSet", "RayCluster", "RayJob")),
    ("MiniCluster", {"pod": {"resources": {"cpu": "1"}, **PLACED}, "minSize": 9}),
    ("MiniCluster", {"containers": [{"name": "a", "runFlux": True}, {"name": "b", **SIZED}]}),
    (
        "Function",
        {"logTopicAgent": "sidecar", "pod": {"vpa": {"a": 1}, "sidecars": [container("s")]}},
    ),
    ("Function", {"pod": {"autoScalingBehavior": {"scaleUp": {"selectPolicy": "Min"}}}}),
    ("PyTorchJob", {"runPolicy": {"suspend": True}}),
    (
        "PyTorchJob",
        {"elasticPolicy": {"minReplicas": 2, "maxReplicas": 7, "metrics": [{"type": "Pods"}]}},
    ),
    ("Volcano Job", {"minAvailable": 5, "priorityClassName": "absent"}),
    ("LeaderWorkerSet", {"startupPolicy": "LeaderReady"}),
    ("RayCluster", {"autoscalerOptions": SIZED}),
    ("RayJob", {"submissionMode": "SidecarMode"}),
    ("RayJob", {"clusterSelector": {"a": "b"}, "submitterPodTemplate": cpu_template(2)}),
    ("RayService", {"upgradeStrategy": {"type": "None"}}),
    ("Rollout", {"strategy": {"blueGreen": {"activeService": "a"}}}),
    ("Rollout", {"strategy": {"canary": {"trafficRouting": {"nginx": {}}}}}),
    (
        "Rollout",
        {"strategy": {"canary": {"trafficRouting": {}, "dynamicStableScale": True, "maxSurge": 3}}},
    ),
    ("Rollout", {"workloadRef": {"kind": "Deployment", "name": "absent"}}),
    ("DeploymentConfig", {"strategy": {"type": "Recreate"}}),
    (
        "Prometheus",
        {
            "thanos": {"version": "1"},
            "containers": [container("config-reloader")],
            **spread("rack"),
        },
    ),
    ("Alertmanager", {"containers": [container("alertmanager", {"cpu": 1})], **PLACED}),
    ("Custom", {"stages": [{"name": "a", "size": 2, "pod": cpu_template(1)}]}),
]


def chatty(value, key=""):
    """With private fields in every mapping that could take them."""
    if isinstance(value, list):
        return [chatty(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    found = {name: chatty(item, name) for name, item in value.items()}
    if key in ("metadata", "podMetadata"):
        found["annotations"] = {**found.get("annotations", {}), "example.com/note": SECRET}
    places = (
        "spec",
        "containers",
        "initContainers",
        "sidecars",
        "services",
        "container",
        "functions",
        "thanos",
        "api",
    )
    return found | PRIVATE if key in places else found


def read_back(data):
    found = deepcopy(data)
    found["metadata"] |= {"uid": "1f0c", "namespace": "default"}
    return found


@pytest.fixture
def plan_of(cli, tmp_path):
    def run(objects, *paths):
        write_yaml(tmp_path / "podsize.yaml", policy_data(kinds=[CUSTOM_KIND]))
        # On one line, so that no finding's place depends on what was dropped.
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        (tmp_path / "now.json").write_text(json.dumps(listed))
        return cli("plan", *paths, "--existing", "now.json", "-o", "json").json

    return run


@pytest.fixture
def same_plan(plan_of):
    def check(objects, *paths):
        kept = [trimmed(each, KINDS) for each in objects]
        assert SECRET not in json.dumps(kept)
        plan = plan_of(objects, *paths)
        assert plan_of(kept, *paths) == plan
        return plan

    return check


@pytest.mark.parametrize(("name", "fields"), [*((name, {}) for name in OBJECTS), *VARIANTS])
def test_a_trimmed_workload_gives_the_same_plan(same_plan, name, fields):
    data = OBJECTS[name] | {"spec": OBJECTS[name]["spec"] | fields}
    scaler = hpa(data["metadata"]["name"], 1, 6, data["kind"], data["apiVersion"])
    around = [
        node("a", "64"),
        quota({"requests.cpu": "9"}),
        limit_range(defaultRequest={"cpu": "50m"}),
    ]
    for others in (around, [*around, scaler]):
        assert same_plan([*map(read_back, (chatty(data), *BESIDE.get(name, ()))), *others])[
            "workloads"
        ]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("Deployment", {"observedGeneration": 1}),
        ("Deployment", {"replicas": 5}),
        ("Deployment", {"readyReplicas": 1}),
        ("DaemonSet", {"currentNumberScheduled": 4}),
        ("Job", {"active": 1}),
        ("Job", {"startTime": "2026-01-01T00:00:00Z"}),
        ("Job", {"conditions": [{"type": "Complete", "status": "True", "message": SECRET}]}),
        ("CronJob", {"active": [{"name": "a"}, {"name": "b"}]}),
        ("CronJob", {"lastScheduleTime": "2026-01-01T00:00:00Z"}),
    ],
)
def test_a_trimmed_status_counts_the_same_pods(same_plan, tmp_path, name, status):
    write_yaml(tmp_path / "web.yaml", app())
    same_plan([read_back(OBJECTS[name]) | {"status": status}, quota({"pods": "99"})], "web.yaml")


def test_trimmed_autoscalers_give_the_same_plan(same_plan):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    triggers = [
        {
            "type": "cpu",
            "metricType": "Utilization",
            "metadata": {"value": "60", "containerName": "app"},
        },
        {"type": "redis", "metadata": {"value": SECRET}},
    ]
    keda = {
        "scaleTargetRef": target,
        "minReplicaCount": 2,
        "maxReplicaCount": 7,
        "idleReplicaCount": 0,
        "triggers": triggers,
    }
    policies = {"containerPolicies": [{"containerName": "*", "controlledResources": ["cpu"]}]}
    objects = [
        read_back(app()),
        manifest("keda.sh/v1alpha1", "ScaledObject", "web", keda),
        manifest(
            "autoscaling.k8s.io/v1",
            "VerticalPodAutoscaler",
            "web",
            {"targetRef": target, "resourcePolicy": policies},
        ),
    ]
    assert problems(same_plan(objects)) == ["vpa-conflict"]


def test_a_pod_stays_on_its_node(same_plan, tmp_path):
    write_yaml(tmp_path / "web.yaml", app("3"))
    pods = [chatty(running(name, "2", on=name)) for name in "ab"]
    assert verdicts(same_plan([*pods, node("a"), node("b")], "web.yaml"), "nodes") == "nnnn"
    assert trimmed(pods[0], KINDS)["spec"]["nodeName"] == "a"


def test_a_pod_that_is_being_resized_holds_what_it_has(same_plan, tmp_path):
    write_yaml(tmp_path / "web.yaml", app("2"))
    pod = chatty(running("db", "1", on="a"))
    pod["status"]["containerStatuses"] = [
        {"name": "app", "image": SECRET, "resources": {"requests": {"cpu": "3"}}}
    ]
    assert verdicts(same_plan([pod, node("a")], "web.yaml"), "nodes") == "nnnn"


def test_a_live_deployment_does_not_fight_its_hpa(plan_of):
    objects = [read_back(app(replicas=2)), hpa(), *pods_of("web", "aa")]
    assert problems(plan_of([trimmed(each, KINDS) for each in objects])) == []
    # The first snapshots kept no uid.
    coverage = manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1})
    assert problems(plan_of([coverage, app(replicas=2), hpa()])) == []
    assert "replicas-fight-hpa" in problems(planned(app(replicas=2), hpa(), existing=[coverage]))


def test_an_owner_in_between_keeps_only_its_place_in_the_chain():
    data = manifest("example.com/v1", "StagePodSet", "x", {"pods": [chatty(running("a"))]})
    assert trimmed(read_back(data), KINDS).keys() == {"apiVersion", "kind", "metadata"}
