"""Storage and count quotas, against the real API server and controller manager."""

import json
import time

import pytest

import podsize

from live.control_plane import enforce, eventually
from support.builders import manifest
from support.fit import (
    app,
    claim,
    problems,
    quota,
    service,
    storage_class,
    verdicts,
    with_claims,
    with_scratch,
)

GOLD = "gold.storageclass.storage.k8s.io/"
QUIET = service("c", "LoadBalancer", 3, allocateLoadBalancerNodePorts=False)
SERVICES = [service("a", "NodePort", 2), service("b", "LoadBalancer", selector={"a": "b"}), QUIET]
RELEASE = [
    claim("plain", "1Gi", ""),
    with_claims(3, claim(size="5Gi")),
    with_scratch(2, "2Gi"),
    *SERVICES,
    manifest("v1", "ConfigMap", "settings"),
    manifest("v1", "Secret", "key"),
]
NEEDS = {
    "requests.storage": "20Gi",
    "persistentvolumeclaims": "6",
    f"{GOLD}requests.storage": "19Gi",
    f"{GOLD}persistentvolumeclaims": "5",
    "services": "3",
    "services.nodeports": "3",
    "services.loadbalancers": "2",
    "count/endpoints": "1",
    "count/endpointslices.discovery.k8s.io": "1",
    "count/deployments.apps": "1",
    "count/replicasets.apps": "1",
    "count/controllerrevisions.apps": "1",
    "count/serviceaccounts": "1",
    "configmaps": "2",
    "secrets": "1",
}


@pytest.fixture(scope="module", autouse=True)
def default_class(cluster):
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(storage_class("gold", default=True)))


def used(cluster, namespace):
    return cluster.list("v1", "ResourceQuota", namespace)[0]["status"]["used"]


def namespace_with(cluster, hard):
    namespace = cluster.new_namespace()
    eventually(
        lambda: all(cluster.list("v1", k, namespace) for k in ("ConfigMap", "ServiceAccount"))
    )
    enforce(cluster, namespace, quota(hard))
    eventually(lambda: used(cluster, namespace).keys() == hard.keys())
    return namespace


def apply(cluster, namespace, objects):
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=json.dumps(listed))


def test_every_key_is_charged_as_planned_and_applying_again_is_no_error(cluster, live):
    namespace = namespace_with(cluster, NEEDS)
    plan = live(namespace, *RELEASE, storage_class("gold", default=True)).json
    totals = {
        key: podsize.Quantity(use["others"]).value
        + podsize.Quantity(use["needed"]["declared"]).value
        for key, use in plan["fit"]["quotas"][0]["keys"].items()
    }
    assert totals == {key: podsize.Quantity(amount).value for key, amount in NEEDS.items()}
    assert verdicts(plan, "quota")[1] == "y"
    apply(cluster, namespace, RELEASE)
    eventually(lambda: used(cluster, namespace) == NEEDS)
    again = live(namespace, *RELEASE)
    assert (again.status, verdicts(again.json, "quota")[1]) == (0, "?")
    apply(cluster, namespace, RELEASE)
    for extra in (service("d"), claim("more")):
        assert "quota-exceeded" in problems(live(namespace, *RELEASE, extra).json)
        assert "exceeded quota" in cluster.post(extra, namespace).text


@pytest.mark.parametrize(
    ("hard", "workload", "pods"),
    [
        ({"requests.storage": "29Gi"}, with_claims(3, claim()), 2),
        ({"requests.storage": "30Gi"}, with_claims(3, claim()), 3),
        ({"count/replicasets.apps": "0"}, app(), 0),
        ({"count/controllerrevisions.apps": "0"}, with_claims(1, claim()), 0),
    ],
)
def test_a_controller_is_refused(cluster, live, hard, workload, pods):
    namespace = namespace_with(cluster, hard)
    verdict = verdicts(live(namespace, workload).json, "quota")[1]
    cluster.create(workload, namespace)
    eventually(lambda: len(cluster.list("v1", "Pod", namespace)) == pods)
    time.sleep(1.5)
    assert len(cluster.list("v1", "Pod", namespace)) == pods
    assert verdict == ("y" if pods == workload["spec"]["replicas"] else "n")
