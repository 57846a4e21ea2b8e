"""A run imports only what it uses, as imports are most of a short run."""

import subprocess
import sys

from support.builders import deployment, write_yaml


def test_a_plan_of_a_plain_file_imports_nothing_that_only_other_runs_need(tmp_path):
    write_yaml(tmp_path / "web.yaml", deployment())
    command = [sys.executable, "-X", "importtime", "-m", "podsize", "plan", "web.yaml"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    names = {line.rpartition("|")[2].strip().removeprefix("podsize.") for line in log.split("\n")}
    assert "_engine.planning" in names
    assert not names & {"difflib", "json", "subprocess", "tarfile", "tempfile"}
    assert not names & {"_fit", "_write", "_kinds.packaged", "_policy.sizing.deciding"}
