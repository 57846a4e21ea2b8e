"""What `podsize nodes` says, beside real drains.

`PODSIZE_DRAINS=all` replays every recorded consolidation, and not only the first two.
"""

import os

import pytest

from live.control_plane import eventually
from live.drains.generator import thing, workload
from live.drains.recorder import still_survives
from live.drains.stage import Stage
from support.builders import recorded

BUDGET = "PodDisruptionBudget"
CONSOLIDATED = [each for each in recorded("drains") if "consolidation" in each]


@pytest.fixture(scope="module")
def stage(cluster):
    return Stage(cluster)


@pytest.fixture
def survey(cli, cluster):
    reach = "--cluster", "--kubeconfig", cluster.kubeconfig
    return lambda: cli("nodes", *reach, "-o", "json").json


@pytest.mark.parametrize(
    "case",
    CONSOLIDATED if os.environ.get("PODSIZE_DRAINS") == "all" else CONSOLIDATED[:2],
    ids=lambda case: case["id"],
)
def test_the_removable_nodes_drain_and_the_losses_are_still_survived(stage, survey, case):
    stage.rebuild(case["existing"])
    found = survey()
    assert found["removable"] or len(case["consolidation"]["freed"]) < 2
    for name in found["removable"]:
        assert stage.drain([name]), name
    assert stage.pending() == []
    zones, nodes = (
        [each["name"] for each in found[key] if each["loss"] == "completes"]
        for key in ("zones", "nodes")
    )
    assert not found["removable"] or still_survives(stage, zones, nodes)


def test_budgets_that_the_eviction_api_cannot_apply(stage, survey):
    """A budget whose pods include a DaemonSet's cannot count replicas, and so refuses all."""
    room = {"cpu": "4", "memory": "8Gi", "pods": "110"}
    nodes = [thing("v1", "Node", name, spec={}, status={"allocatable": room}) for name in "ab"]
    spec = {"containers": [{"name": "app", "image": "example.com/app"}]}
    both = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    web = workload("Deployment", "web", "odd", spec, replicas=1)
    stage.build("odd", [*nodes, web, workload("DaemonSet", "agent", "odd", spec)])
    bound = {"selector": both, "maxUnavailable": 2}
    stage.cluster.create(thing("policy/v1", BUDGET, "all", "odd", spec=bound))
    [pod] = stage.on("ab")
    [node] = (each for each in survey()["nodes"] if each["name"] == pod["spec"]["nodeName"])
    assert (node["drain"], node["blockedBy"][0]["name"]) == ("stalls", "all")
    eventually(lambda: "SyncFailed" in str(stage.cluster.list("policy/v1", BUDGET, "odd")))
    assert not stage.evict(pod)
