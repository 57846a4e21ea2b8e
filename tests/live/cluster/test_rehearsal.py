"""The rehearsal of a cluster as the API server serves it, defaults and all."""

import json

import pytest

from live.control_plane import eventually
from support.builders import container, deployment, write_yaml
from support.fit import apart, case, changed, node

PROBE = {"httpGet": {"port": 80}}
FIELD = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}


@pytest.fixture
def nodes(cluster):
    made = []

    def add(obj):
        cluster.create(obj)
        made.append(obj["metadata"]["name"])

    yield add
    cluster.kubectl("delete", "node", *made)


def test_only_a_changed_template_rolls_and_stalls_as_the_scheduler_says(
    cli, cluster, live, nodes, tmp_path
):
    namespace = cluster.new_namespace()
    nodes(node(f"only-{namespace}", labels={"test": namespace}))
    main = container(requests={"cpu": "0.5"}, readinessProbe=PROBE, env=[FIELD])
    main["ports"] = [{"containerPort": 80}]
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    web = deployment(main, pod={"nodeSelector": {"test": namespace}, "volumes": volumes, **apart()})

    def pods():
        return cluster.list("v1", "Pod", namespace)

    cluster.create(web, namespace)
    eventually(lambda: any(pod["spec"].get("nodeName") for pod in pods()))
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(cli("snapshot", "--kubeconfig", cluster.kubeconfig).out)
    for workload, outcome in ((web, "completes"), (changed(web), "stalls")):
        rehearsal = live(namespace, workload).json["fit"]["rehearsal"]
        path = write_yaml(tmp_path / "web.yaml", workload)
        stored = cli("plan", path, "--existing", snapshot, "-n", namespace, "-o", "json")
        assert rehearsal["outcome"] == outcome
        assert stored.json["fit"]["rehearsal"] == rehearsal

    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=json.dumps(changed(web)))
    [said] = eventually(
        lambda: [
            each["message"]
            for pod in pods()
            for each in pod["status"].get("conditions", ())
            if each.get("reason") == "Unschedulable"
        ]
    )
    assert said.startswith(rehearsal["stuck"][0]["cause"])


def test_an_infeasible_resize_holds_its_old_size(cluster, live, nodes):
    namespace = cluster.new_namespace()
    machine, resizing = (each.data for each in case("resize-infeasible-running"))
    [new] = (each.data | {"metadata": {"name": "new"}} for each in case("resize-infeasible"))
    nodes(machine)
    cluster.create(resizing | {"metadata": {"name": "db"}}, namespace)
    status = json.dumps({"status": resizing["status"]})
    patch = "patch", "pod", "db", "--subresource=status", "--type=merge", "-p", status
    cluster.kubectl(*patch, "-n", namespace)
    fit = live(namespace, new).json["fit"]
    assert (fit["rehearsal"]["outcome"], fit["nodes"]["declared"]) == ("completes", "fits")
