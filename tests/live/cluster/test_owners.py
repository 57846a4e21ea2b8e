"""What `--cluster` lists and keeps, so that a running workload is recognised as itself."""

import pytest

from live.control_plane import ControlPlane, eventually
from support.builders import container, hpa, manifest, policy_data, write_yaml
from support.fit import app, problems, quota, verdicts

SIZE = {"requests": {"cpu": "2"}}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as control_plane:
        yield control_plane


def define(cluster, kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = f"{kind.lower()}s"
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    cluster.create(
        manifest(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.example.com", spec
        )
    )
    eventually(lambda: cluster.http.get(f"/apis/example.com/v1/{plural}").is_success)


def test_an_operators_pods_are_counted_once(cli, cluster, tmp_path):
    namespace = cluster.new_namespace()
    broker = manifest("example.com/v1", "Broker", "bus", {"resources": SIZE})
    # No name gives the owner away, so each kind in between has to be listed.
    chain = [
        manifest("example.com/v1", "Shard", "first", {"password": "hunter2"}),
        manifest("example.com/v1", "BrokerPodSet", "second"),
        manifest("v1", "Pod", "third", {"containers": [container("broker", SIZE["requests"])]}),
    ]
    for kind in ("Broker", "Shard", "BrokerPodSet"):
        define(cluster, kind)
    owner = cluster.create(broker, namespace)
    for each in chain:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        each["metadata"]["ownerReferences"] = [reference | {"controller": True}]
        owner = cluster.create(each, namespace)
    cluster.create(quota({"requests.cpu": "3"}), namespace)
    roles = [{"resources": "spec.resources", "container": "broker"}]
    write_yaml(
        tmp_path / "podsize.yaml",
        policy_data(kinds=[{"group": "example.com", "kind": "Broker", "roles": roles}]),
    )
    write_yaml(tmp_path / "broker.yaml", broker)
    access = "--kubeconfig", cluster.kubeconfig, "-n", namespace
    plan = cli("plan", "broker.yaml", "--cluster", *access, "-o", "json").json
    assert verdicts(plan, "quota") == "yyyy"
    assert "hunter2" not in cli("snapshot", *access).out


def test_a_live_deployment_does_not_fight_its_hpa(cli, cluster):
    namespace = cluster.new_namespace()
    for each in (app("100m"), hpa()):
        cluster.create(each, namespace)
    plan = cli(
        "plan", "--cluster", "--kubeconfig", cluster.kubeconfig, "-n", namespace, "-o", "json"
    ).json
    assert [each["name"] for each in plan["workloads"]] == ["web"]
    assert "replicas-fight-hpa" not in problems(plan)
