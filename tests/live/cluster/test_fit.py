"""Verdicts against the real controller manager and scheduler."""

import json
import time

import pytest
import yaml

import podsize

from live.control_plane import enforce, eventually
from support.builders import SHARED, needs_shared, planned, policy
from support.fit import HOST, ZONE, apart, app, as_kind, node, problems, quota, spread, verdicts


def pods(cluster, namespace):
    return cluster.list("v1", "Pod", namespace)


def refusals(cluster, namespace):
    replica_sets = cluster.list("apps/v1", "ReplicaSet", namespace)
    return [c["message"] for each in replica_sets for c in each["status"].get("conditions", ())]


def make_ready(cluster, namespace):
    """Do a kubelet's part."""
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for pod in pods(cluster, namespace):
        path = f"{cluster.path('v1', 'Pod', namespace)}/{pod['metadata']['name']}"
        if pod["metadata"].get("deletionTimestamp"):
            cluster.http.delete(path, params={"gracePeriodSeconds": 0})
        elif pod["status"]["phase"] != "Running":
            headers = {"Content-Type": "application/merge-patch+json"}
            cluster.http.patch(f"{path}/status", json={"status": ready}, headers=headers)


def start(cluster, namespace, workload):
    cluster.create(workload, namespace)
    eventually(lambda: len(pods(cluster, namespace)) == workload["spec"]["replicas"])


def with_next_image(workload):
    changed = json.loads(json.dumps(workload))
    changed["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/next"
    return changed


def roll(cluster, namespace, workload):
    make_ready(cluster, namespace)
    changed = json.dumps(with_next_image(workload))
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=changed)


def new_pods(cluster, namespace):
    return [p for p in pods(cluster, namespace) if "next" in p["spec"]["containers"][0]["image"]]


@pytest.mark.parametrize(
    ("replicas", "new_size", "hard", "stalls"),
    [
        (3, "1", "3", True),
        (3, "100m", "3", True),
        (3, "100m", "3100m", False),
        (4, "1", "4", False),
    ],
)
def test_a_rollout_under_a_quota(cluster, live, replicas, new_size, hard, stalls):
    namespace, new = cluster.new_namespace(), app(new_size, replicas, rolling=())
    enforce(cluster, namespace, quota({"requests.cpu": hard}))
    start(cluster, namespace, app("1", replicas, rolling=()))
    result = live(namespace, with_next_image(new))
    assert ("rollout-stalls" in problems(result.json), result.status) == (stalls, int(stalls))
    roll(cluster, namespace, new)
    if stalls:
        assert "exceeded quota" in eventually(lambda: refusals(cluster, namespace))[0]
        time.sleep(2)
        assert (len(pods(cluster, namespace)), new_pods(cluster, namespace)) == (replicas, [])
    else:
        eventually(
            lambda: make_ready(cluster, namespace) or len(new_pods(cluster, namespace)) == replicas
        )


@pytest.mark.parametrize("short", [False, True])
def test_a_suggested_quota_is_exactly_enough(cluster, live, short):
    namespace, web = cluster.new_namespace(), app("333m", 3, memory="100Mi", rolling=())
    start(cluster, namespace, app("170m", 1, name="db", memory="1Gi"))
    suggested = yaml.safe_load(live(namespace, web, flags=["--suggest-quota"]).out)
    hard = suggested["spec"]["hard"]
    assert hard == {"pods": "5", "requests.cpu": "1502m", "requests.memory": "1424Mi"}
    hard["requests.cpu"] = "1501m" if short else "1502m"
    enforce(cluster, namespace, suggested)
    assert verdicts(live(namespace, web).json, "quota") == ("yyyn" if short else "yyyy")
    cluster.create(web, namespace)
    eventually(lambda: len(pods(cluster, namespace)) == 4)
    roll(cluster, namespace, web)
    if short:
        assert "exceeded quota" in eventually(lambda: refusals(cluster, namespace))[0]
    else:
        eventually(lambda: new_pods(cluster, namespace))
    assert len(pods(cluster, namespace)) == (4 if short else 5)


@needs_shared
def test_online_boutique_starts_11_of_12_until_it_has_a_default_class(cluster):
    documents = podsize.load(SHARED / "manifests" / "online-boutique")
    general = {"name": "g", "default": True, "cpuPerGi": "250m", "memory": {"default": "64Mi"}}
    roomy = quota({"requests.cpu": "100"})
    for rules, started in ((None, 11), (policy(classes=[general]), 12)):
        namespace = cluster.new_namespace()
        verdict = verdicts(planned(*documents, roomy, policy=rules), "quota")
        assert verdict == ("yyyy" if started == 12 else "nnnn")
        enforce(cluster, namespace, roomy)
        for each in podsize.render(podsize.plan(documents, policy=rules)):
            if each["kind"] == "Deployment":
                cluster.create(each, namespace)
        eventually(lambda n=namespace, count=started: len(pods(cluster, n)) == count)
        if started == 11:
            assert "frontend-check" in eventually(lambda n=namespace: refusals(cluster, n))[0]


def own_nodes(cluster, namespace, *cpus, **spec):
    """Nodes for this test's pods alone. The taint keeps earlier tests' pending pods off."""
    taint = {"key": namespace, "effect": "NoSchedule"}
    for i, cpu in enumerate(cpus):
        labels = {"test": namespace, ZONE: f"z{i}"}
        cluster.create(node(f"{namespace}-{i}", cpu, labels=labels, taints=[taint], **spec))
    time.sleep(0.5)
    return {"nodeSelector": {"test": namespace}, "tolerations": [taint]}


def settled(cluster, namespace, count):
    """How many pods are bound, once the scheduler has tried them all."""

    def tried():
        found = pods(cluster, namespace)
        done = all("nodeName" in p["spec"] or "Unschedulable" in str(p["status"]) for p in found)
        return found if done and len(found) == count else None

    eventually(tried)
    time.sleep(1)
    return sum("nodeName" in pod["spec"] for pod in eventually(tried))


@pytest.mark.parametrize("own_revision_only", [False, True])
def test_anti_affinity_stalls_a_rollout(cluster, live, own_revision_only):
    namespace = cluster.new_namespace()
    term = {"matchLabelKeys": ["pod-template-hash"]} if own_revision_only else {}
    web = app("1", 2, pod=own_nodes(cluster, namespace, "4", "4") | apart(**term), rolling=())
    start(cluster, namespace, web)
    assert settled(cluster, namespace, 2) == 2
    assert problems(live(namespace, web).json) == ([] if own_revision_only else ["rollout-stalls"])
    roll(cluster, namespace, web)
    assert settled(cluster, namespace, 3) == (3 if own_revision_only else 2)


@pytest.mark.parametrize(
    ("rule", "replicas"),
    [
        (spread(ZONE), 3),
        (spread(ZONE), 4),
        (spread(HOST, ZONE, skew=2), 4),
        (spread(ZONE, minDomains=3), 3),
        (spread(ZONE, nodeAffinityPolicy="Ignore"), 3),
        (spread("no-such-label"), 1),
    ],
)
def test_topology_spread(cluster, live, rule, replicas):
    namespace = cluster.new_namespace()
    cluster.create(node(f"{namespace}-elsewhere", labels={ZONE: "elsewhere"}))
    web = app("1", replicas, pod=own_nodes(cluster, namespace, "9", "1") | rule)
    verdict = verdicts(live(namespace, web).json, "nodes")[1]
    cluster.create(web, namespace)
    assert verdict == ("y" if settled(cluster, namespace, replicas) == replicas else "n")


def test_a_surging_daemon_set_needs_room_twice_on_each_node(cluster, live):
    namespace = cluster.new_namespace()
    template = app("1", pod=own_nodes(cluster, namespace, "1", unschedulable=True))
    surge = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    agent = as_kind("DaemonSet", template, updateStrategy=surge)
    cluster.create(agent, namespace)
    assert settled(cluster, namespace, 1) == 1
    plan = live(namespace, agent).json
    assert (verdicts(plan, "nodes"), problems(plan)) == ("yyyn", ["rollout-stalls"])
    roll(cluster, namespace, agent)
    assert settled(cluster, namespace, 2) == 1
