"""What each release stored opens whole. tests/stored/README.md says how each file was made."""

import json
import shutil
from pathlib import Path

import pytest

import podsize

from support.builders import ROOT, codes, container, deployment, manifest, planned, sizes
from support.webhook import Server, pod

STORED = ROOT / "tests/stored"
RELEASES = "2c2efcc", "1be8ee5", "0.2.0"


def guaranteed_memory(cpu, memory):
    return {"cpu": cpu, "memory": memory}, {"memory": memory}


def by_container(plan):
    return {
        f"{workload['name']}/{each['name']}": (each["requests"], each["limits"])
        for workload in plan["workloads"]
        for pod_set in workload["podSets"]
        for each in pod_set["containers"]
    }


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("2c2efcc", ({"cpu": "175m", "memory": "512Mi"}, {"memory": "1Gi"})),
        ("1be8ee5", ({"cpu": "125m", "memory": "256Mi"}, {"memory": "256Mi"})),
        ("0.2.0", ({}, {})),
    ],
)
def test_a_policy_that_init_wrote_sizes_as_it_did(release, expected):
    rules = podsize.Policy.from_file(STORED / release / "policy-init.yaml")
    assert sizes(planned(deployment(container()), policy=rules)) == expected


def test_a_stored_policy_that_uses_every_key_still_opens():
    plan = planned(
        deployment(container()), policy=podsize.Policy.from_file(STORED / "policy-v1.yaml")
    )
    assert sizes(plan) == ({"cpu": "63m", "memory": "256Mi"}, {"memory": "512Mi"})
    assert plan["fit"]["nodes"]["declared"] == "fits"
    assert not codes(plan)


def test_a_stored_policy_with_environments_injectors_and_operators_still_opens():
    rules = podsize.Policy.from_file(STORED / "policy-v1-environments.yaml")
    spec = {"modes": [{"name": "serving"}], "replicas": 2, "shards": 2}
    broker = manifest("example.com/v1", "Broker", "bus", spec)
    database = manifest("acid.zalan.do/v1", "postgresql", "db", {"numberOfInstances": 1})
    logged = deployment(container(), sizing={"example.com/logs": "on"})
    plan = planned(broker, database, logged, policy=rules)
    assert sizes(plan, "broker") == ({"cpu": "500m", "memory": "1Gi"}, {"memory": "1Gi"})
    assert sizes(plan, "postgres") == ({"cpu": "100m", "memory": "300Mi"}, {"memory": "500Mi"})
    assert sizes(plan, "shipper") == ({"cpu": "20m", "memory": "32Mi"}, {"memory": "64Mi"})
    assert plan["totals"]["declared"]["pods"] == 6


def test_a_policy_with_the_keys_that_0_2_0_added_opens():
    rules = podsize.Policy.from_file(STORED / "0.2.0/policy.yaml")
    spec = {"replicas": 2, "shared": {"requests": {"cpu": "500m"}}}
    notes = {"example.com/logs": "on", "example.com/templates": "light"}
    objects = manifest("example.com/v1", "Broker", "bus", spec), deployment(sizing=notes)
    plan = planned(*objects, policy=rules)
    assert (sizes(plan, "broker")[0], sizes(plan, "light-shipper")[0]) == (
        {"cpu": "500m"},
        {"cpu": "20m"},
    )


@pytest.mark.parametrize("release", RELEASES[:2])
def test_annotations_receipts_and_generated_objects_are_kept_and_renewed(cli, release):
    shutil.copytree(STORED / release / "annotations", ".", dirs_exist_ok=True)
    manifests, policy = Path("k8s.yaml"), Path("podsize.yaml")
    written, rules = manifests.read_text(), policy.read_text()
    plan = cli("plan", manifests, "-o", "json").json
    expected = {
        "web/app": guaranteed_memory("500m", "1Gi"),
        "web/proxy": guaranteed_memory("63m", "256Mi"),
        "train/main": guaranteed_memory("32m", "128Mi"),
    }
    if release == "1be8ee5":
        expected["api/istio-proxy"] = (
            {"cpu": "50m", "memory": "128Mi"},
            {"cpu": "1", "memory": "1Gi"},
        )
        expected["db/postgres"] = guaranteed_memory("250m", "512Mi")
    assert {name: by_container(plan)[name] for name in expected} == expected
    web, train, *_ = plan["workloads"]
    assert (web["podSets"][0]["count"]["max"], train["gang"]["minMember"]) == (5, 3)
    assert (cli("write", manifests).status, manifests.read_text()) == (0, written)

    policy.write_text(rules.replace("cpuPerGi: 250m", "cpuPerGi: 1"))
    assert cli("write", manifests).status == 0
    renewed = written.replace("63m", "250m").replace("32m", "125m").replace("96m", "375m")
    assert manifests.read_text() == renewed


def test_a_receipt_gives_back_what_an_annotation_displaced(cli):
    file, written = Path("web.yaml"), (STORED / "2c2efcc/receipt-annotation.yaml").read_text()
    file.write_text(written)
    assert (cli("write", file).status, file.read_text()) == (0, written)
    file.write_text(written.replace("      annotations: {podsize.dev/memory: 2Gi}\n", ""))
    assert cli("write", file).status == 0
    assert "resources: {requests: {cpu: 500m, memory: 1Gi}}" in file.read_text()
    assert "podsize.dev" not in file.read_text()


@pytest.mark.parametrize("release", RELEASES)
def test_a_snapshot_gives_its_nodes_quota_defaults_and_pods(release):
    existing = podsize.load(STORED / release / "snapshot.json")
    large = deployment(container(requests={"cpu": "2100m"}), name="large")
    plan = planned(deployment(name="api"), existing=existing, namespace="shop")
    use = plan["fit"]["quotas"][0]["keys"]["requests.cpu"]
    assert (sizes(plan)[0], use["hard"], use["others"]) == ({"cpu": "100m"}, "3", "1")
    assert (plan["fit"]["nodes"]["declared"], codes(plan, "warning")) == ("fits", [])
    assert planned(large, existing=existing)["fit"]["nodes"]["declared"] == "does-not-fit"


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_snapshot_gives_its_queues(release):
    pods = {"spec": {"restartPolicy": "Never", "containers": [container("run", {"cpu": "1500m"})]}}
    job = manifest("batch/v1", "Job", "report", {"template": pods})
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "main"}
    plan = planned(job, existing=podsize.load(STORED / release / "snapshot.json"), namespace="shop")
    (queued,) = plan["fit"]["queues"]
    assert (queued["clusterQueue"], queued["outcome"]) == ("batch", "never")


@pytest.mark.parametrize("release", RELEASES[1:])
@pytest.mark.parametrize(("tag", "outcome"), [(1, "completes"), (2, "stalls")])
def test_a_snapshot_tells_whether_a_template_is_unchanged(release, tag, outcome):
    """The quota has no room for a rollout, so only a release that starts none completes."""
    app = container("app", {"cpu": "500m", "memory": "1Gi"}) | {"image": f"example.com/app:{tag}"}
    full = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.cpu": "1"}})
    existing = podsize.load(STORED / release / "snapshot.json")
    plan = planned(deployment(app, spec={"replicas": 2}), full, existing=existing, namespace="shop")
    assert plan["fit"]["rehearsal"]["outcome"] == outcome


@pytest.mark.parametrize(
    ("release", "outcome"), list(zip(RELEASES, ("unknown", "unknown", "stalls"), strict=True))
)
def test_only_a_snapshot_with_budgets_judges_a_drain(cli, release, outcome):
    answer = cli("nodes", "--existing", STORED / release / "snapshot.json", "-o", "json").json
    assert [node["drain"] for node in answer["nodes"]] == [outcome] * 2


@pytest.mark.parametrize(
    ("release", "applied"),
    [("2c2efcc", ["web", "db"]), ("1be8ee5", ["web", "db"]), ("0.2.0", ["web"])],
)
def test_the_webhook_applies_stored_advice_unless_it_is_for_review(release, applied):
    entries = json.loads((STORED / release / "recommendations.json").read_text())["recommendations"]
    assert {each["workload"] for each in entries} == {"web", "db"}
    for entry in entries:
        name, current = entry["workload"], entry["current"]
        owner = {"kind": "ReplicaSet", "name": f"{name}-7", "controller": True}
        metadata = {"ownerReferences": [owner], "labels": {"pod-template-hash": "7"}}
        arrived = pod(container("app", current["requests"], current["limits"]), metadata=metadata)
        assert entry["recommended"] != current
        expected = entry["recommended"] if name in applied else current
        assert Server(advice=entries).review(arrived).resources() == expected
