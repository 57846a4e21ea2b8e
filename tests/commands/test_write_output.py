"""`write` prints its change and what bears on it."""

import shutil

import pytest

from support.builders import ROOT, container, deployment, hpa, manifest, write_yaml

CHANGE = "write", ".", "--request", "web/app:cpu=200m", "--diff"


@pytest.fixture(autouse=True)
def case(tmp_path):
    shutil.copytree(ROOT / "tests/cases/output/write-buries-its-diff", tmp_path, dirs_exist_ok=True)


def test_findings_on_other_workloads_are_left_to_plan(cli):
    result = cli(*CHANGE)
    assert "+          resources: {requests: {cpu: 200m, memory: 128Mi}}" in result.out
    assert result.err == "would change web.yaml\n1 file would change. Nothing was written.\n"
    assert cli(*CHANGE, "--all").err.count("[no-requests]") == 4


def test_a_warning_on_the_changed_workload_is_shown(cli, tmp_path):
    write_yaml(tmp_path / "api.yaml", deployment(container(), container("proxy"), name="api"))
    said = cli("write", ".", "--request", "api/app:cpu=200m", "--diff").err
    assert "container proxy has no requests" in said
    assert "other" not in said


def test_an_old_warning_on_an_unchanged_workload_is_not_taken_for_new(cli, tmp_path):
    java = container(limits={"memory": "1Gi"}, args=["-Xmx2g"])
    sized = deployment(name="api", sizing={"podsize.dev/memory": "1Gi"})
    write_yaml(tmp_path / "api.yaml", deployment(java, name="java"), sized)
    assert "[heap-over-limit]" in cli("plan", "api.yaml").out
    said = cli("write", "api.yaml", "--diff").err
    assert ("would change api.yaml" in said, "heap-over-limit" in said) == (True, False)


def test_a_warning_that_the_change_brings_about_elsewhere_is_shown(cli, tmp_path):
    api = deployment(container(requests={"cpu": "100m", "memory": "1Gi"}), name="api")
    scaler = hpa(maxReplicas=10)
    scaler["spec"]["scaleTargetRef"]["name"] = "api"
    quota = manifest("v1", "ResourceQuota", "team", {"hard": {"requests.cpu": "5"}})
    write_yaml(tmp_path / "api.yaml", api, scaler, quota)
    assert "ResourceQuota" not in cli(*CHANGE).err
    result = cli("write", ".", "--request", "api/app:cpu=600m", "--diff")
    assert (result.status, "ResourceQuota" in result.err) == (0, True)


def test_the_errors_that_stop_a_write_are_all_that_it_shows(cli, tmp_path):
    write_yaml(tmp_path / "bad.yaml", deployment(container(requests={"cpu": "lots"}), name="bad"))
    result = cli(*CHANGE)
    assert (result.status, result.out) == (1, "")
    assert "[invalid-quantity]" in result.err
    assert "warning" not in result.err


def test_many_changed_files_are_counted(cli, tmp_path):
    (tmp_path / "many").mkdir()
    for index in range(70):
        sized = container(requests={"cpu": "1", "memory": "1Gi"})
        write_yaml(tmp_path / f"many/{index}.yaml", deployment(sized, name=f"web-{index}"))
    change = "write", "many", "--request", "cpu=2"
    assert cli(*change, "--check", "--all").err.count("would change many/") == 70
    assert cli(*change, "--check").err.splitlines()[11:] == [
        "would change 59 more files. --all lists them.",
        "70 files would change. Nothing was written.",
    ]
    assert cli(*change).err.splitlines()[11:] == ["changed 59 more files"]
