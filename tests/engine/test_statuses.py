"""What the running pods say, and pods on nodes that are down."""

import json

import pytest

import podsize
from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS

from support.builders import (
    ROOT,
    codes,
    container,
    deployment,
    hpa,
    manifest,
    message,
    planned,
    write_yaml,
)
from support.fit import app, as_kind, node, owned, rehearsed, running, up

UNREACHABLE = "node.kubernetes.io/unreachable"
LOOPING = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off"}}


def web(limit="1Gi", request="256Mi", resource="memory"):
    return deployment(container("app", {resource: request}, limit and {resource: limit}))


def ended(reason="OOMKilled", code=137, restarts=3, ready=True, **entry):
    end = {"reason": reason, "exitCode": code, "finishedAt": "2026-01-05T10:00:00Z"}
    last = {"terminated": end | {"message": "password=hunter2"}}
    entry |= {"name": "app", "ready": ready, "restartCount": restarts, "lastState": last}
    return {"containerStatuses": [entry]}


def evicted(text):
    return {"phase": "Failed", "reason": "Evicted", "message": text}


@pytest.fixture(params=["whole", "snapshot"])
def plan_with(request):
    def plan(status, old, new=None):
        workload, *pods = up(old, "a", "a")
        pods = [pod | {"status": pod["status"] | status} for pod in pods]
        if request.param == "snapshot":
            pods = [trimmed(trimmed(pod, KINDS), KINDS) for pod in pods]
            assert "hunter2" not in json.dumps(pods)
        return planned(new or old, existing=[node("a"), workload, *pods])

    return plan


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (web(), web(), "and 1 other (6 restarts, last on 2026-01-05), at a limit of 1Gi, which st"),
        (web(), web("512Mi"), "at a limit of 1Gi, which falls to 512Mi"),
        (web(None), web(None), "It had no limit, so its node ran out"),
        (web(), web("2Gi"), None),
        (web(), web(None), None),
        (web(None), web(None, "1Gi"), None),
    ],
)
def test_a_kill_stands_until_the_release_gives_more(plan_with, old, new, said):
    text = message(plan_with(ended(), old, new), "oom-killed")
    assert said in text if said else not text


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (ended("Error", 1, state=LOOPING), "with exit code 1. Read its log"),
        (ended("Error", 137, 9, ready=False), "check its probes and limits (memory 1Gi)"),
        (ended("Error", 1, 9), None),
        (ended("Error", 1, 1, ready=False), None),
        ({"containerStatuses": [None, {"state": 3, "lastState": {"terminated": "x"}}]}, None),
    ],
)
def test_crash_loops(plan_with, status, said):
    plan = plan_with(status, web())
    assert codes(plan, "warning") == ["restarting"] * bool(said)
    assert (said or "") in message(plan, "restarting")


def test_evictions_stand_until_the_release_gives_more(plan_with):
    low = evicted("The node was low on resource: memory. Threshold quantity: 100Mi. ")
    assert "low on memory. It requests 256Mi" in message(plan_with(low, web()), "evicted")
    assert "evicted" not in codes(plan_with(low, web(), web(request="1Gi")))
    over = evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ")
    old, new = (web(limit, resource="ephemeral-storage") for limit in ("1Gi", "2Gi"))
    assert "ephemeral-storage limit, which is 1Gi" in message(plan_with(over, old), "evicted")
    assert "evicted" not in codes(plan_with(over, old, new))
    full = evicted('Usage of EmptyDir volume "cache" exceeds the limit "1Gi". ')
    assert "volume cache passed its sizeLimit" in message(plan_with(full, web()), "evicted")
    refused = evicted("Pod was rejected: The node had condition: [DiskPressure]. ")
    assert "evicted" not in codes(plan_with(refused, web()))


def test_a_snapshot_keeps_a_kill_beside_a_resize():
    pod = running("p", on="a")
    pod["status"] |= ended(resources={"requests": {"cpu": "2"}})
    [entry] = trimmed(pod, KINDS)["status"]["containerStatuses"]
    assert (entry["restartCount"], entry["resources"]) == (3, {"requests": {"cpu": "2"}})


def down(*keys):
    return node("a", taints=[{"key": key, "effect": "NoExecute"} for key in (UNREACHABLE, *keys)])


@pytest.mark.parametrize(
    ("toleration", "cpu", "outcome", "is_lost"),
    [
        ({"tolerationSeconds": 300}, "4", "completes", True),
        ({"tolerationSeconds": 300}, "1", "stalls", True),
        ({}, "4", "completes", False),
    ],
)
def test_a_pod_on_an_unreachable_node_is_replaced(toleration, cpu, outcome, is_lost):
    rule = {"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute", **toleration}
    lost = down()
    lost["spec"]["taints"].append({"key": UNREACHABLE, "effect": "NoSchedule"})
    workload = app("1", 2, pod={"tolerations": [rule]})
    result = rehearsed(workload, existing=[lost, node("b", cpu), *up(workload, "a", "b")])
    assert (result.outcome, "node-down" in codes(result.plan)) == (outcome, is_lost)


def test_a_stateful_pod_waits_until_its_node_is_out_of_service():
    workload = as_kind("StatefulSet", app("1"), replicas=2)
    existing = [node("b"), *up(workload, "a", "b")]
    result = rehearsed(workload, existing=[down(), *existing])
    assert result.outcome == "stalls"
    assert "pod web-0 is not replaced" in message(result.plan, "release-stalls")
    off = down("node.kubernetes.io/out-of-service")
    assert rehearsed(workload, existing=[off, *existing]).outcome == "completes"


def test_with_no_path_nothing_may_stall(cli, tmp_path):
    workloads = [app("1", 2, name="small"), app("2", 1, name="large")]
    nodes = [node("a", "2"), node("b", "2")]
    other = owned(running("x", "0", "a"), "ReplicaSet", "x")
    as_release = cli("plan", write_yaml(tmp_path / "in.yaml", *workloads, *nodes), "-o", "json")
    assert as_release.json["fit"]["rehearsal"]["outcome"] == "may-stall"
    listed = manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1})
    path = write_yaml(tmp_path / "cluster.yaml", listed, *workloads, *nodes, other)
    plan = cli("plan", "--existing", path, "-o", "json").json
    assert plan["fit"]["rehearsal"]["outcome"] == "unknown"
    assert "release-may-stall" not in codes(plan)
    assert "the order decides" in message(plan, "rehearsal-unknown")


def test_a_stored_snapshot_with_statuses_and_applied_replicas_opens():
    existing = podsize.load(ROOT / "tests" / "stored" / "snapshot-v1-statuses.json")
    api = app("10m", name="api")
    del api["spec"]["replicas"]
    plan = planned(app("10m", 2), api, hpa("api"), existing=existing, namespace="shop")
    assert sorted(codes(plan, "warning")) == ["evicted", "oom-killed", "replicas-reset"]
    assert "api: removing replicas takes 3 pods down to 1" in message(plan, "replicas-reset")
