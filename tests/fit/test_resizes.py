"""What a running pod holds while it is resized in place."""

from pathlib import Path

import pytest
import yaml

from podsize._clients.kubernetes.trimming import trimmed
from podsize._engine.draining import survey_nodes
from podsize._engine.planning import analyse
from podsize._kinds.registry import KINDS
from podsize._model.objects.document import Document
from podsize._model.objects.snapshot import Coverage

from support.builders import ROOT, container, planned, write_yaml
from support.fit import app, node, quota, running, verdicts

INFEASIBLE = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}


def case(name, part):
    path = ROOT / "tests/cases/kubernetes" / name / f"{part}.yaml"
    return list(yaml.safe_load_all(path.read_text()))


def sizes(enacted=None, allocated=None):
    found = {"resources": {"requests": {"cpu": enacted}}} if enacted else {}
    return found | ({"allocatedResources": {"cpu": allocated}} if allocated else {})


def of_app(*states):
    return {"containerStatuses": [{"name": "app", **sizes(*states)}]}


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("pod-level-resize", "1.36", "nnnn"),
        ("pod-level-resize", "1.37", "nnnn"),
        ("resize-allocated", "1.34", "nnnn"),
        ("resize-allocated", "1.37", "nnnn"),
        ("resize-max-of-sums", "1.36", "nnnn"),
        ("resize-max-of-sums", "1.37", "yyyy"),
    ],
)
def test_a_resize_takes_room_on_its_node(name, version, expected):
    whole = case(name, "cluster")
    for existing in (whole, [trimmed(each, KINDS) for each in whole]):
        plan = planned(*case(name, "input"), existing=existing, kube_version=version)
        assert verdicts(plan, "nodes") == expected


@pytest.mark.parametrize(
    ("spec", "status", "up_to_136", "from_137"),
    [
        ({}, of_app("1", "1"), "2", "2"),
        ({}, of_app("1", "3"), "3", "3"),
        ({}, of_app(None, "3"), "2", "3"),
        ({}, of_app("500m", "1") | INFEASIBLE, "1", "1"),
        ({}, sizes("3", "4"), "2", "4"),
        ({"overhead": {"cpu": "1"}}, sizes("3", "4"), "3", "5"),
        ({"resources": {"requests": {"cpu": "5"}}}, sizes("3", "4"), "5", "5"),
        ({"resources": {"requests": {"cpu": "5"}}}, sizes("3", "4") | INFEASIBLE, "4", "4"),
        (
            {"initContainers": [container("setup", {"cpu": "1"})]},
            {"initContainerStatuses": [{"name": "setup", **sizes("3", "3")}]},
            "2",
            "3",
        ),
        ({}, {"containerStatuses": [7, {"name": [], "resources": 3}], "resources": []}, "2", "2"),
    ],
)
def test_a_pod_holds_the_highest_state(spec, status, up_to_136, from_137):
    pod = running("db", "2", **spec)
    pod["status"] |= status
    for version, expected in (("1.36", up_to_136), ("1.37", from_137)):
        for each in (pod, trimmed(pod, KINDS)):
            existing = [quota({"requests.cpu": "9"}), each]
            plan = planned(app(), existing=existing, kube_version=version)
            assert plan["fit"]["quotas"][0]["keys"]["requests.cpu"]["others"] == expected


@pytest.mark.parametrize(("version", "held"), [("v1.36.0", 2000), ("v1.37.0", 3000)])
def test_nodes_counts_a_resize_as_the_snapshots_version_does(version, held):
    pod = running("db", "2", "a")
    pod["status"] |= of_app(None, "3")
    existing = Coverage(1, kube_version=version).as_object(), node("a"), pod
    survey = survey_nodes(analyse([]), list(map(Document, existing)), None, "default", ())
    assert survey.nodes[0].requested["cpu"] == held


@pytest.mark.parametrize("paths", [[], ["app.yaml"]])
def test_nodes_counts_a_resize_as_the_given_version_does(cli, paths):
    pod = running("db", "2", "a")
    pod["status"] |= of_app(None, "3")
    write_yaml(Path("app.yaml"), quota({"requests.cpu": "9"}))

    def surveyed(reported, *flags):
        write_yaml(
            Path("live.yaml"), Coverage(1, kube_version=reported).as_object(), node("a"), pod
        )
        return cli("nodes", *paths, "--existing=live.yaml", "-o", "json", *flags).json["nodes"]

    assert surveyed("v1.36.0", "--kube-version=1.37") == surveyed("v1.37.0") != surveyed("v1.36.0")
