"""The version of Kubernetes: where it comes from, and the rules that it selects."""

import pytest
import yaml

import podsize
from podsize._model.objects.snapshot import Coverage

from support.builders import (
    codes,
    container,
    hpa,
    limit_range,
    message,
    planned,
    pod_set,
    policy,
    sizes,
    write_yaml,
)
from support.fit import app, node, problems, running, verdicts
from support.injection import CASES, ISTIO, SMALL, layout, namespace, web
from support.webhook import GENERAL, Server, pod

QUEUE = {"metric": {"name": "waiting"}, "target": {"type": "AverageValue", "averageValue": "5"}}
EXTERNAL = [{"type": "External", "external": QUEUE}]


def case(name):
    return list(yaml.safe_load_all((CASES / name / "in.yaml").read_text()))


def snapshot(version):
    return Coverage(1, kube_version=version).as_object()


def test_an_older_server_drops_pod_level_resources(cli):
    path = CASES / "pod-level-133/in.yaml"
    assert verdicts(cli("plan", path, "-o", "json").json, "quota") == "yyyy"
    plan = cli("plan", path, "--kube-version", "1.33", "-o", "json").json
    assert (verdicts(plan, "quota"), pod_set(plan)["qos"]) == ("nnnn", "BestEffort")
    assert {"quota-must-specify", "needs-newer-kubernetes"} <= set(codes(plan))


def test_the_snapshots_version_counts_unless_one_is_given():
    objects, existing = case("pod-level-133"), [snapshot("v1.33.4-eks-3abbec1")]
    assert pod_set(planned(*objects, existing=existing))["qos"] == "BestEffort"
    assert pod_set(planned(*objects, existing=existing, kube_version="1.35"))["qos"] == "Guaranteed"
    assert pod_set(planned(*objects, existing=[snapshot(None)]))["qos"] == "Guaranteed"


def test_a_snapshot_with_an_unreadable_version_is_refused(cli, tmp_path):
    broken = snapshot(None)
    broken["spec"]["kubeVersion"] = "latest"
    files = write_yaml(tmp_path / "in.yaml", web()), write_yaml(tmp_path / "old.yaml", broken)
    result = cli("plan", files[0], "--existing", files[1])
    assert result.status == 2
    assert "old.yaml" in result.err
    assert "not a Kubernetes version" in result.err


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        (
            "1.36",
            [("Burstable", "2", "500m"), ("BestEffort", "500m", None), ("Guaranteed", "2", "2")],
        ),
        (
            "1.37",
            [("Guaranteed", "2", "2"), ("Burstable", "500m", None), ("Burstable", "100m", "2")],
        ),
    ],
)
def test_pod_level_gaps_are_filled_last_from_1_37(version, expected):
    workloads = planned(*case("pod-level-137"), kube_version=version)["workloads"]
    pods = [workload["podSets"][0] for workload in workloads]
    assert [(p["qos"], p["requests"]["cpu"], p["limits"].get("cpu")) for p in pods] == expected


def test_1_37_fills_a_limit_only_if_every_container_has_one():
    containers = [container("app", SMALL, SMALL), container("helper", limits={"cpu": "1"})]
    workload = web(containers=containers, pod={"resources": {"requests": {"cpu": "1250m"}}})
    assert pod_set(planned(workload, kube_version="1.37"))["limits"]["cpu"] == "1250m"
    assert pod_set(planned(workload, kube_version="1.37"))["qos"] == "Burstable"
    ranged = limit_range(default={"memory": "1Gi"})
    assert pod_set(planned(workload, ranged, kube_version="1.37"))["qos"] == "Guaranteed"


def test_a_sidecar_overflows_pod_level_requests_that_were_filled_before_it():
    objects = namespace(ISTIO), web(pod={"resources": {"limits": {"cpu": "4", "memory": "4Gi"}}})
    assert not pod_set(planned(*objects))["admitted"]
    assert pod_set(planned(*objects, kube_version="1.37"))["admitted"]


def test_istio_is_native_from_1_33():
    assert "istio-proxy:app" in layout(planned(namespace(ISTIO), web(), kube_version="1.32"))
    assert "istio-proxy:sidecar" in layout(planned(namespace(ISTIO), web(), kube_version="1.33"))


@pytest.mark.parametrize("version", ["1.33", "1.34", "1.37"])
@pytest.mark.parametrize("level", [{}, {"requests": {"cpu": "2"}}])
def test_the_webhook_follows_the_servers_version(version, level):
    declared = pod(resources=level)
    answer = Server(GENERAL, cluster=[], version=version).review(declared)
    plan = planned(declared, policy=policy(classes=[GENERAL]), kube_version=version)
    assert answer.resources().get("requests", {}) == sizes(plan)[0]
    assert bool(sizes(plan)[0]) == (version == "1.33" or not level)


def test_an_hpa_that_scales_to_zero():
    objects = case("hpa-scale-to-zero")
    plan = planned(*objects)
    assert pod_set(plan)["count"] == {"min": 0, "declared": 2, "max": 20, "rollout": 25}
    assert (verdicts(plan, "quota"), codes(plan, "error")) == ("yynn", [])
    assert "needs-newer-kubernetes" in codes(plan)
    assert "needs-newer-kubernetes" not in codes(planned(*objects, kube_version="1.37"))
    for given in (objects, objects[::2]):
        in_cluster = planned(*given, existing=[objects[1]])
        assert pod_set(in_cluster)["count"]["max"] == 20
        assert "needs-newer-kubernetes" not in codes(in_cluster)


def test_it_wakes_a_workload_at_zero_and_needs_a_metric_that_can():
    asleep = planned(app(replicas=0), hpa(least=0, metrics=EXTERNAL), kube_version="1.37")
    assert pod_set(asleep)["count"]["max"] == 5
    assert codes(planned(app(), hpa(least=0), kube_version="1.37"), "error") == ["invalid-field"]


def test_a_version_newer_than_known_is_warned_of():
    assert problems(planned(web(), kube_version="1.37")) == []
    assert problems(planned(web(), existing=[snapshot("v1.38.0")])) == ["unknown-kube-version"]


def test_the_policys_version_counts_unless_one_is_given():
    objects, rules = podsize.load(CASES / "pod-level-133"), policy(kubeVersion="1.33")
    assert "needs-newer-kubernetes" in codes(planned(*objects, policy=rules))
    assert not codes(planned(*objects, policy=rules, kube_version="1.34"))


@pytest.mark.parametrize(
    ("name", "gate"),
    [
        ("statefulset-recreate", "StatefulSetRecreateStrategy"),
        ("toleration-gt", "TaintTolerationComparisonOperators"),
    ],
)
def test_a_value_behind_a_feature_gate_names_it(cli, name, gate):
    plan = cli("plan", *(CASES.parent / "kubernetes" / name).iterdir(), "-o", "json").json
    assert codes(plan, "error") == ["invalid-field"]
    assert gate in message(plan, "invalid-field")


@pytest.mark.parametrize(
    ("operator", "taint", "expected"),
    [("Gt", "950", "yyyy"), ("Gt", "900", "nnnn"), ("Lt", "-1", "yyyy"), ("Gt", "0950", "nnnn")],
)
def test_a_running_pod_shows_that_tolerations_may_compare(operator, taint, expected):
    pod = {"tolerations": [{"key": "sla", "operator": operator, "value": "900"}]}
    tainted = node("a", taints=[{"key": "sla", "value": taint, "effect": "NoSchedule"}])
    plan = planned(app(pod=pod), existing=[tainted, running("other", on="a", **pod)])
    assert verdicts(plan, "nodes") == expected
    assert "invalid-field" not in codes(plan)
