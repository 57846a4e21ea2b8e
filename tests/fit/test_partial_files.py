"""What is running, as people write it by hand: owners, labels and statuses are left out."""

import pytest

from support.builders import message, planned
from support.fit import app, as_kind, node, owned, pods_of, quota, running, verdicts

WEB = {"app": "web"}


def cpu(hard, **fields):
    return quota({"requests.cpu": hard}, **fields)


def others(*objects, existing):
    plan = planned(*objects, existing=[cpu("100"), *existing])
    return plan["fit"]["quotas"][0]["keys"]["requests.cpu"]["others"]


@pytest.mark.parametrize(("replica_set", "stays"), [("web-5d8f", "0"), ("web-api-5d8f", "1")])
def test_a_pod_without_labels_is_traced_by_its_replica_sets_name(replica_set, stays):
    assert others(app(), existing=[owned(running("p"), "ReplicaSet", replica_set)]) == stays


@pytest.mark.parametrize(
    ("version", "stays"), [("", "0"), ("v1", "0"), ("batch/v1", "0"), ("apps.kruise.io/v1", "1")]
)
def test_an_owners_group_matters_only_if_it_is_a_custom_one(version, stays):
    reference = {"apiVersion": version, "kind": "StatefulSet", "name": "web"}
    pod = running("p", metadata={"ownerReferences": [reference]})
    assert others(as_kind("StatefulSet", app()), existing=[pod]) == stays


def test_of_two_deployments_that_select_a_pod_its_namesake_has_it():
    canary = app(name="web-canary")
    canary["spec"]["selector"]["matchLabels"] = WEB
    pod = owned(running("p", "3", labels=WEB), "ReplicaSet", "web-canary-5d8f")
    assert others(app(), existing=[canary, pod]) == "3"


@pytest.mark.parametrize(
    ("kind", "name", "labels", "stays"),
    [
        ("StatefulSet", "web-0", WEB, "0"),
        ("StatefulSet", "web-debug", WEB, "1"),
        ("StatefulSet", "web-0", {}, "1"),
        ("DaemonSet", "web-x7k2p", WEB, "0"),
        ("Deployment", "web-5d8f-x7k2p", WEB, "1"),
    ],
)
def test_which_pods_without_an_owner_are_adopted(kind, name, labels, stays):
    assert others(as_kind(kind, app()), existing=[running(name, labels=labels)]) == stays


def test_a_deployment_and_its_pods_count_once_where_no_owners_are_named():
    listed = [app("1", 2), *(running(f"web-{i}", labels=WEB) for i in range(2))]
    assert others(app(name="new"), existing=listed) == "2"
    assert others(app(), existing=listed) == "0"
    assert others(app(), existing=[*listed, *pods_of("web", "a")]) == "2"


@pytest.mark.parametrize(
    ("status", "counted"),
    [({"readyReplicas": 3}, "3"), ({"replicas": 2}, "2"), ({"observedGeneration": 1}, "0")],
)
def test_only_a_controllers_status_means_zero_by_leaving_out_the_count(status, counted):
    assert others(app(), existing=[app("1", 3, "db") | {"status": status}]) == counted


def test_a_running_workload_counts_though_it_is_not_valid():
    db = app("1", 3, "db", rolling=(0, 0))
    del db["spec"]["selector"]
    assert others(app(), existing=[db]) == "3"


@pytest.mark.parametrize("faulty", [running("db", "lots", "a"), app("lots", name="db")])
def test_an_unreadable_running_size_leaves_only_a_proof(faulty):
    for size, expected in (("1", "????"), ("5", "nnnn")):
        plan = planned(app(size), existing=[cpu("4"), node("a"), faulty])
        assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == (expected, expected)


def test_an_unreadable_quota_or_node_is_unknown():
    plan = planned(app(), cpu("lots"), node("a", "lots"))
    assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == ("????", "????")


@pytest.mark.parametrize(
    ("ready", "taint"), [("True", None), ("False", "not-ready"), ("Unknown", "unreachable")]
)
def test_a_node_that_is_not_ready_is_tainted(ready, taint):
    only = node("a")
    only["status"]["conditions"] = [{"type": "Ready", "status": ready}]
    plan = planned(app(), only)
    assert verdicts(plan, "nodes") == ("nnnn" if taint else "yyyy")
    assert not taint or f"1 tainted node.kubernetes.io/{taint}." in message(plan, "nodes-exceeded")
    tolerant = app(pod={"tolerations": [{"operator": "Exists"}]})
    assert verdicts(planned(tolerant, only), "nodes") == "yyyy"


def test_what_only_the_quota_has_counted_is_named_as_a_consumer():
    plan = planned(app(), existing=[cpu("3", used={"requests.cpu": "3"})])
    assert "requests.cpu: other pods in status.used 3, " in message(plan, "quota-exceeded")
