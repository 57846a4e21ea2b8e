"""An interrupted write, run again, gives the same files as a whole one."""

import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from support.builders import ROOT
from support.writing import commit_all, files, git

WRITE = "write", "o", "--request", "cpu=300m"
STOPPED_BETWEEN_RENAMES = """
import os, sys
from podsize._cli.main import main
number, real, renamed = int(sys.argv.pop(1)), os.replace, []
def replace(spare, target):
    renamed.append(target)
    if len(renamed) == 2:
        os.kill(os.getpid(), number)
    real(spare, target)
os.replace = replace
main()
"""


@pytest.fixture
def whole(cli, monkeypatch, tmp_path):
    """The files after one whole write. The request and its limit are in two of them."""
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / ".cache"))
    shutil.copytree(ROOT / "tests/cases/writing/interrupted-write/o", "o")
    old = files()
    new = {
        name: text.replace(b"400m", b"600m").replace(b"200m", b"300m") for name, text in old.items()
    }
    assert sum(new[name] != old[name] for name in old) == 2
    return new


def stop_with(number):
    command = sys.executable, "-c", STOPPED_BETWEEN_RENAMES, str(int(number)), *WRITE
    # A shell starts a background job with SIGINT ignored, and its children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.run(command, capture_output=True, preexec_fn=heed).returncode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_waits_for_the_last_rename(whole, number):
    assert (stop_with(number), files()) == (128 + number, whole)


@pytest.mark.parametrize("is_in_git", [True, False])
def test_the_run_after_a_kill_first_puts_the_files_back(cli, whole, is_in_git):
    if is_in_git:
        commit_all()
    assert stop_with(signal.SIGKILL) == -signal.SIGKILL
    half = files()

    dry = cli(*WRITE, "--diff")
    assert (dry.status, "was interrupted" in dry.err, files()) == (2, True, half)

    assert (cli(*WRITE).status, files()) == (0, whole)
    assert "interrupted" not in cli(*WRITE).err


def test_what_the_user_did_after_a_kill_stays(cli, whole):
    commit_all()
    stop_with(signal.SIGKILL)
    git("checkout", ".")
    Path("o/p.yaml").write_bytes(Path("o/p.yaml").read_bytes() + b"# mine\n")

    result = cli(*WRITE)

    assert (result.status, files()) == (0, whole | {"o/p.yaml": whole["o/p.yaml"] + b"# mine\n"})


def test_a_journal_that_came_with_the_checkout_does_nothing(cli, whole):
    stop_with(signal.SIGKILL)
    [journal] = Path(".cache/journals").iterdir()
    shutil.copyfile(journal, ".copy")
    Path(".copy").replace(journal)
    half = {name: text for name, text in files().items() if name in whole}

    result = cli("write", "o")

    assert (result.status, "interrupted" in result.err) == (0, False)
    assert half.items() <= files().items()
