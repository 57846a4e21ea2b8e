"""GitHub refuses a SARIF log in which any result has no location."""

import json
import shutil
from pathlib import Path

import pytest

from support.builders import ROOT, container, deployment, manifest, run_podsize, write_yaml

CASE = ROOT / "tests/cases/writing/sarif-no-location/in.yaml"
SIZED = container(requests={"cpu": "500m", "memory": "1Gi"})
UNKNOWN = manifest("example.com/v1", "Store", "db", {"resources": SIZED["resources"]})
QUOTA = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.cpu": "2"}})
ROOM = {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}}


def places(log):
    found = {}
    for result in log["runs"][0]["results"]:
        [place] = (each["physicalLocation"] for each in result["locations"])
        found[result["ruleId"]] = place["artifactLocation"]["uri"], place["region"]["startLine"]
    return found


def test_a_scaled_job_under_a_quota(cli):
    shutil.copy(CASE, "in.yaml")
    assert set(places(cli("plan", "in.yaml", "-o", "sarif").json).values()) == {("in.yaml", 24)}


@pytest.mark.parametrize("command", [["plan"], ["diff", "old.yaml"]])
def test_an_unknown_verdict_is_put_at_the_nearest_object(cli, command):
    write_yaml(Path("old.yaml"), deployment(SIZED))
    write_yaml(Path("k8s/app.yaml"), deployment(SIZED), UNKNOWN)
    write_yaml(Path("k8s/quota.yaml"), QUOTA)
    write_yaml(Path("nodes.yaml"), manifest("v1", "Node", "a", status=ROOM))
    found = places(cli(*command, "k8s", "--existing", "nodes.yaml", "-o", "sarif").json)
    assert found["quota-unknown"] == ("k8s/quota.yaml", 1)
    assert found["nodes-unknown"] == ("k8s/app.yaml", 1)


def test_standard_input_goes_by_its_name(tmp_path):
    done = run_podsize("plan", "-", "-o", "sarif", stdin=CASE.read_text(), cwd=tmp_path)
    assert set(places(json.loads(done.stdout)).values()) == {("stdin", 24)}
