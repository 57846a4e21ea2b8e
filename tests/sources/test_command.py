"""An environment whose manifests a command of the repository prints."""

import json
import sys
from pathlib import Path

import pytest

from support.builders import container, deployment, policy_data, write_yaml
from support.writing import commit_all

SCRIPT = f"""#!{sys.executable}
import json, pathlib, sys
here = pathlib.Path(__file__).resolve().parent
pathlib.Path(sys.argv[1]).touch()
cpu = json.loads((here / "../lib/sizes.json").read_text())["cpu"]
print({json.dumps(deployment(container("app", {"cpu": "CPU"})))!r}.replace("CPU", cpu))
"""
ALLOW = "--allow-commands"


@pytest.fixture(autouse=True)
def ran(cli, tmp_path_factory):
    mark = tmp_path_factory.mktemp("outside") / "ran; $HOME"
    for name, text in (("bin/render", SCRIPT), ("lib/sizes.json", '{"cpu": "250m"}')):
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    Path("bin/render").chmod(0o755)
    describe(command=["bin/render", str(mark)])
    return mark


def describe(**environment):
    write_yaml(Path("podsize.yaml"), policy_data(environments=[{"name": "edge", **environment}]))


def test_it_runs_only_if_it_is_allowed(cli, ran):
    result = cli("plan")
    assert (result.status, ran.exists(), ALLOW in result.out) == (0, False, True)
    for paths in ((), (".",)):
        (workload,) = cli("plan", *paths, ALLOW, "-o", "json").json["workloads"]
        assert (workload["name"], workload["environment"]) == ("web", "edge")
    assert ran.exists()


def test_it_counts_beside_the_paths_of_its_environment(cli, ran):
    write_yaml(Path("k8s/api.yaml"), deployment(name="api"))
    describe(command=["bin/render", str(ran)], paths=["k8s"])
    names = [each["name"] for each in cli("plan", ALLOW, "-o", "json").json["workloads"]]
    assert sorted(names) == ["api", "web"]


@pytest.mark.parametrize("script", [SCRIPT, SCRIPT + "# changed\n"])
def test_a_diff_runs_it_on_the_files_of_each_side(cli, script):
    commit_all()
    Path("lib/sizes.json").write_text('{"cpu": "750m"}')
    Path("bin/render").write_text(script)
    out = cli("diff", "--base", "HEAD", ALLOW).out
    assert ("requests.cpu 250m → 750m" in out, "not counted" in out) == (True, False)
    assert "lib/sizes.json\n      cpu 250m → 750m" in cli("diff", "--base", "HEAD").out


def test_a_change_that_breaks_it_fails_the_diff(cli):
    commit_all()
    Path("lib/sizes.json").write_text("{")
    result = cli("diff", "--base", "HEAD", ALLOW)
    assert (result.status, "this change breaks" in result.out) == (1, True)
    assert "removed" not in result.out


def test_a_missing_program_is_named(cli):
    describe(command=["no-such-renderer"])
    result = cli("plan", ALLOW)
    assert (result.status, "no-such-renderer" in result.out) == (2, True)


def test_what_it_prints_cannot_be_written(cli):
    result = cli("write", ALLOW, "--request", "web:cpu=1")
    assert (result.status, "a command prints" in result.err) == (2, True)


def test_an_environment_needs_paths_or_a_command(cli):
    describe()
    result = cli("plan")
    assert (result.status, "paths or a command" in result.err) == (2, True)
