"""Input that grows without end is refused with the limit's name, under a cap on memory."""

import json
import resource
import subprocess
import sys

import pytest

from support.growing import APPLICATION, REPOSITORIES, WEB, chart, self_deploying, substituted


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # This only ends a run that has no limit.


def planned(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    command = [sys.executable, "-m", "podsize", "plan", "c", "--jobs", "2"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap)
    return result.returncode, " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("name", REPOSITORIES)
def test_the_limit_is_named(tmp_path, name):
    files, words = REPOSITORIES[name]
    status, said = planned(tmp_path, files())
    assert words in said
    assert status == 2


def test_a_chart_may_deploy_itself_a_few_times(tmp_path):
    status, said = planned(tmp_path, self_deploying(2, longest_name=3))
    assert status == 0
    assert "4 workloads" in said


def test_a_long_chain_of_different_charts_is_no_repetition(tmp_path):
    def deploying(level):
        return json.dumps(APPLICATION).replace("NAME", f"a{level}").replace("/web", f"/c{level}")

    files = {"c/a.yaml": deploying(0)} | chart(WEB.replace("NAME", "web"), "c8")
    for level in range(8):
        files |= chart(deploying(level + 1), f"c{level}")
    status, said = planned(tmp_path, files)
    assert status == 0
    assert "1 workload" in said


def test_a_certificate_may_be_filled_into_a_thousand_objects(tmp_path):
    status, said = planned(tmp_path, substituted("x" * 4000, "${A}", 1000))
    assert status == 0
    assert "1,000 workloads" in said
