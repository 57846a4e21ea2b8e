"""A run that is told to stop leaves no temporary file, folder or program behind."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.builders import container, deployment, write_yaml

# The pipe stays open for as long as the script, or the program below it, lives.
HANGING = "#!/bin/sh\nexec 3>{pipe}\nsleep 60 &\necho >&3\nwait\n"
STOPPED_IN_SYNC = """
import os, signal
from podsize._cli.main import main
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGTERM)
main()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_programs_and_scratch_folders_go(cli, tmp_path, number):
    for name in ("a", "b"):
        settings = {"resources": ["web.yaml"], "transformers": ["podsize-policy.yaml"]}
        write_yaml(Path(name, "kustomization.yaml"), settings)
        write_yaml(Path(name, "web.yaml"), deployment(container(), name=name))
    program, scratch = tmp_path / "bin/kustomize", tmp_path / "scratch"
    for folder in (program.parent, scratch):
        folder.mkdir()
    program.write_text(HANGING.format(pipe=tmp_path / "alive"))
    program.chmod(0o755)
    os.mkfifo("alive")
    variables = {"PATH": f"{program.parent}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-m", "podsize", "plan", "a", "b", "--jobs", "2"],
        env=os.environ | variables,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as run:
        with open("alive", "rb", buffering=0) as alive:
            assert alive.read(1) + alive.read(1) == b"\n\n"
            assert os.listdir(scratch)
            run.send_signal(number)
            assert (run.wait(30), run.stderr.read()) == (128 + number, b"")
            assert select.select([alive], [], [], 30)[0] and alive.read(1) == b""
        assert os.listdir(scratch) == []


@pytest.mark.parametrize("command", [("write", ".", "--request", "cpu=2"), ("init",)])
def test_a_file_that_was_being_written_goes(cli, command):
    text = write_yaml(Path("web.yaml"), deployment(container())).read_text()
    done = subprocess.run([sys.executable, "-c", STOPPED_IN_SYNC, *command])
    assert (done.returncode, os.listdir(), Path("web.yaml").read_text()) == (
        143,
        ["web.yaml"],
        text,
    )
