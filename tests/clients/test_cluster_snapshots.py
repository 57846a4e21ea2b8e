"""The snapshot's content and format."""

import json

import pytest

import podsize
from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS
from podsize._model.objects.manifest import group_of

from support.builders import (
    ROOT,
    SHARED,
    manifest,
    message,
    needs_shared,
    planned,
    sizes,
    write_yaml,
)
from support.fit import (
    app,
    claim,
    node,
    owned,
    pods_of,
    problems,
    quota,
    running,
    service,
    verdicts,
)
from support.injection import PROXY, web

STORED = ROOT / "tests" / "stored" / "snapshot-v1.json"


def coverage(**spec):
    return manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1, **spec})


def forbidding(*kinds):
    plural = {"Pod": "pods", "Deployment": "deployments", "RuntimeClass": "runtimeclasses"}
    groups = {"Pod": "", "Deployment": "apps", "RuntimeClass": "node.k8s.io"}
    return coverage(
        forbidden=[{"group": groups[k], "kind": k, "resource": plural[k]} for k in kinds]
    )


def test_a_version_1_snapshot_opens(cli, tmp_path):
    write_yaml(tmp_path / "web.yaml", app("1", 3, namespace="shop", rolling=()))
    plan = cli("plan", "web.yaml", "--existing", STORED, "-o", "json").json
    use = plan["fit"]["quotas"][0]["keys"]["requests.cpu"]
    assert (use["others"], use["needed"]["max"]) == ("1500m", "4")
    assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == ("ynnn", "yyyy")
    running_now = cli("plan", "--existing", STORED, "-n", "shop", "-o", "json").json
    assert [w["name"] for w in running_now["workloads"]] == ["agent", "bare", "db", "once", "web"]
    assert "rayclusters.ray.io" in message(running_now, "not-listed")


def test_a_snapshot_of_a_mesh_with_claims_services_and_operators_opens():
    existing = podsize.load(STORED.with_name("snapshot-v1-mesh.json"))
    release = web(name="new"), claim("more", "7Gi"), service("more", "NodePort", 1)
    plan = planned(*release, existing=existing, namespace="shop")
    assert sizes(plan, "istio-proxy") == PROXY
    assert problems(plan) == ["quota-exceeded"]
    assert "requests.storage needs 7Gi with 6Gi" in message(plan, "quota-exceeded")
    keys = {each["name"]: each["keys"] for each in plan["fit"]["quotas"]}
    assert (keys["compute"]["services.nodeports"]["others"], keys["team"]["pods"]["others"]) == (
        "1",
        "2",
    )
    running_now = planned(*existing[1:], namespace="shop")
    assert sizes(running_now, "compute")[0]["cpu"] == "200m"


@pytest.mark.parametrize(
    ("spec", "said"), [({"version": 2}, "Upgrade podsize"), ({"forbidden": 1}, "is invalid")]
)
def test_a_snapshot_that_cannot_be_read(cli, tmp_path, spec, said):
    write_yaml(tmp_path / "snapshot.yaml", coverage(**spec))
    result = cli("plan", "--existing", "snapshot.yaml")
    assert result.status == 2
    assert "snapshot.yaml:1: " in result.err
    assert said in result.err


def test_a_namespace_that_a_snapshot_leaves_out_is_unknown():
    plan = planned(app(), existing=[coverage(namespaces=["shop"]), node("a")])
    assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == ("????", "????")
    assert problems(plan) == ["not-listed"]


def test_a_class_that_could_not_be_listed_is_not_an_error():
    plan = planned(
        app(pod={"runtimeClassName": "kata"}), existing=[forbidding("RuntimeClass"), node("a")]
    )
    assert verdicts(plan, "nodes") == "????"
    assert {finding["severity"] for finding in plan["findings"]} == {"warning"}


def test_a_count_that_may_include_the_input_proves_nothing():
    existing = [forbidding("Pod", "Deployment"), quota({"pods": "3"}, used={"pods": "2"})]
    found = [verdicts(planned(app("1", n), existing=existing), "quota") for n in (1, 2, 4)]
    assert found == ["yyyy", "????", "nnnn"]


def test_with_no_path_nothing_is_planned_twice(cli, tmp_path):
    done = {**app(name="done"), "apiVersion": "batch/v1", "kind": "Job"}
    done["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
    strays = owned(running("stray"), "Widget", "w"), running("ended", phase="Failed")
    write_yaml(tmp_path / "now.yaml", app("1", 2), *pods_of("web", "ab"), done, *strays)
    plan = cli("plan", "--existing", "now.yaml", "-o", "json").json
    assert [w["name"] for w in plan["workloads"]] == ["stray", "web"]


def test_a_fault_in_an_existing_pod_has_its_place(cli, tmp_path):
    write_yaml(tmp_path / "web.yaml", app())
    write_yaml(tmp_path / "now.yaml", running("db", "lots"), node("a"))
    findings = cli("plan", "web.yaml", "--existing", "now.yaml", "-o", "json").json["findings"]
    [found] = (each for each in findings if each["severity"] == "error")
    assert (found["code"], found["file"], found["line"]) == ("invalid-quantity", "now.yaml", 12)


def test_a_scaled_objects_connection_string_is_dropped():
    trigger = {"type": "postgresql", "metadata": {"connection": "postgres://u:hunter2@db"}}
    spec = {"scaleTargetRef": {"name": "web"}, "maxReplicaCount": 7, "triggers": [trigger]}
    scaler = manifest("keda.sh/v1alpha1", "ScaledObject", "web", spec)
    kept = trimmed(scaler, KINDS)
    assert "hunter2" not in json.dumps(kept)
    assert planned(app(), kept) == planned(app(), scaler)


def test_a_node_keeps_only_the_condition_that_bars_pods():
    ready, pressure = ({"type": name, "status": "False"} for name in ("Ready", "DiskPressure"))
    down = node("a")
    down["status"]["conditions"] = [pressure, {**ready, "message": "kubelet stopped"}]
    assert trimmed(down, KINDS)["status"]["conditions"] == [ready]


@needs_shared
def test_trimming_any_kind_keeps_its_plan_and_drops_the_rest():
    kinds = set()
    for path in sorted((SHARED / "manifests").rglob("*.yaml")):
        try:
            objects = [document.data for document in podsize.load(path)]
        except podsize.PodsizeError:
            continue
        for data in objects:
            if (group_of(data["apiVersion"]), data["kind"]) not in KINDS:
                continue
            plan = planned(data, node("a"))
            # A running workload's volumes are not kept: its pods show that they can be reached.
            skip = "invalid-field" in problems(plan) or "Volume" in message(plan, "nodes-unknown")
            if data["metadata"].get("name") and not skip:
                kept = trimmed(data, KINDS)
                assert planned(kept, node("a")) == plan, path
                assert not any(
                    f'"{key}":' in json.dumps(kept) for key in ("env", "command", "image")
                )
                kinds.add(data["kind"])
    assert len(kinds) > 15
