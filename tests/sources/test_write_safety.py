"""Refusals and faults: every file is wholly old or wholly new."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from podsize._app.commands import writing
from podsize._system import atomic_write as replacing

from support.builders import ROOT, container, deployment, limit_range, run_podsize, write_yaml

WRITE = "write", "k8s", "--request", "cpu=2"
KILLED_AT = """
import os, signal, sys
from podsize._cli.main import run
name, count, real = sys.argv[1], int(sys.argv[2]), getattr(os, sys.argv[1])
def dying(*args):
    global count
    count -= 1
    return real(*args) if count else os.kill(os.getpid(), signal.SIGKILL)
setattr(os, name, dying)
run(sys.argv[3:])
"""


def contents():
    return {path.name: path.read_bytes() for path in Path("k8s").iterdir()}


@pytest.fixture
def old(cli):
    for name in "abc":
        write_yaml(
            Path("k8s", f"{name}.yaml"), deployment(container(requests={"cpu": "1"}), name=name)
        )
    return contents()


def resized(files):
    return {name: text.replace(b"cpu: '1'", b"cpu: '2'") for name, text in files.items()}


def test_check_and_diff_change_nothing(cli, old):
    assert (cli(*WRITE, "--check").status, cli(*WRITE, "--diff").status) == (1, 0)
    assert contents() == old
    result = cli(*WRITE)
    assert (result.status, result.out, contents()) == (0, "", resized(old))
    assert "changed k8s/a.yaml" in result.err
    assert cli(*WRITE, "--check").status == 0


def test_the_diff_is_a_unified_diff(cli):
    text = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  containers:\n  - name: app"
    Path("pod.yaml").write_text(f"{text}\n---\n{text.replace('name: a', 'name: b', 1)}")
    block = "+    resources:\n+      requests:\n+        cpu: 5m\n"
    head, unended = "   name: {}\n spec:\n   containers:\n", "\\ No newline at end of file\n"
    assert cli("write", "pod.yaml", "--request", "cpu=5m", "--diff").out == (
        "--- pod.yaml\n+++ pod.yaml\n@@ -5,6 +5,9 @@\n spec:\n   containers:\n   - name: app\n"
        f"{block} ---\n apiVersion: v1\n kind: Pod\n"
        f"@@ -12,4 +15,7 @@\n{head.format('b')}"
        f"-  - name: app\n{unended}+  - name: app\n{block}{unended}"
    )


def test_an_error_finding_changes_no_file(cli, old):
    write_yaml(Path("limits.yaml"), limit_range(max={"memory": "1Gi"}))
    result = cli(*WRITE, "limits.yaml", "--memory", "c:2Gi")
    assert (result.status, contents()) == (1, old)
    assert "No file was changed" in result.err


def test_a_read_only_file_stops_all(cli, old):
    Path("k8s/c.yaml").chmod(0o444)
    result = cli(*WRITE)
    assert (result.status, contents()) == (2, old)
    assert "k8s/c.yaml: it is read-only" in result.err


def test_a_file_that_changed_meanwhile_stops_all(cli, old, monkeypatch):
    def meddling(*args, real=writing.propose):
        Path("k8s/c.yaml").write_bytes(old["c.yaml"] + b"# mine\n")
        return real(*args)

    monkeypatch.setattr(writing, "propose", meddling)
    result = cli(*WRITE)
    assert (result.status, contents()) == (2, {**old, "c.yaml": old["c.yaml"] + b"# mine\n"})
    assert "k8s/c.yaml: it changed while" in result.err


def test_a_link_is_followed_and_the_mode_stays(cli, old):
    Path("k8s/a.yaml").rename("real")
    Path("real").chmod(0o640)
    Path("k8s/a.yaml").symlink_to("../real")
    assert (cli(*WRITE).status, contents()) == (0, resized(old))
    assert Path("k8s/a.yaml").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o640


def test_an_unchanged_file_is_not_touched(cli, old):
    before = Path("k8s/b.yaml").stat()
    assert cli("write", "k8s", "--request", "a:cpu=2").status == 0
    after = Path("k8s/b.yaml").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_standard_input_cannot_be_written(cli):
    result = cli("write", "-")
    assert result.status == 2 and "podsize render" in result.err


@pytest.mark.parametrize(("call", "count", "done"), [("fsync", 2, ""), ("replace", 2, "a")])
def test_running_again_after_a_kill_finishes_the_job(cli, old, call, count, done):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, call, str(count), *WRITE])
    assert killed.returncode == -signal.SIGKILL
    for name, text in old.items():
        assert contents()[name] == (resized(old)[name] if name[0] in done else text)
    assert (cli(*WRITE).status, contents()) == (0, resized(old))


def test_a_write_that_the_system_cuts_short_changes_no_file(cli, old):
    Path("k8s/c.yaml").write_bytes(old["c.yaml"] + b"#" * 5000)
    old = contents()
    result = run_podsize(
        *WRITE,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (result.returncode, contents()) == (2, old)
    assert "k8s/c.yaml: could not write: file too large. No file was changed." in result.stderr
    assert (cli(*WRITE).status, contents()) == (0, resized(old))


def test_a_full_disk_that_shows_only_on_sync_changes_no_file(cli, old, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    result = cli(*WRITE)
    assert (result.status, contents()) == (2, old)
    assert "no space left on device" in result.err


@pytest.mark.parametrize(
    ("marker", "named"),
    [("Chart.yaml", "helm is not"), ("kustomization.yaml", "kustomize nor kubectl")],
)
def test_a_missing_program_is_named(cli, old, monkeypatch, marker, named):
    Path("k8s", marker).write_text("name: a\n")
    monkeypatch.setenv("PATH", "")
    result = cli("plan", "k8s")
    assert result.status == 2 and named in result.err


def test_plain_folders_load_nothing_that_runs_programs(cli, old):
    script = "import podsize, sys; podsize.load('k8s'); sys.exit('subprocess' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_init_on_a_full_disk_leaves_nothing(cli):
    app = ROOT / "tests/cases/writing/init-full-disk/app.yaml"
    result = run_podsize(
        *("init", app),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    assert (result.returncode, os.listdir()) == (2, [])
    assert "podsize.yaml: could not write: file too large" in result.stderr
    assert (cli("init", app).status, os.listdir()) == (0, ["podsize.yaml"])


def test_init_can_be_run_again_after_a_kill(cli, old):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, "fsync", "1", "init"])
    assert (killed.returncode, os.path.exists("podsize.yaml")) == (-signal.SIGKILL, False)
    assert (cli("init").status, sorted(os.listdir())) == (0, ["k8s", "podsize.yaml"])


def meanwhile(monkeypatch, module, name, *command):
    """Have another run start and end just before the next such call."""

    def after_the_other(*args, real=getattr(module, name)):  # noqa: B008
        monkeypatch.setattr(module, name, real)
        assert run_podsize(*command).returncode == 0
        return real(*args)

    monkeypatch.setattr(module, name, after_the_other)


def test_two_runs_in_one_folder_both_succeed(cli, old, monkeypatch):
    meanwhile(monkeypatch, os, "fsync", "write", "k8s/b.yaml", "k8s/c.yaml", "--request", "cpu=2")
    assert (cli("write", "k8s/a.yaml", "--request", "cpu=2").status, contents()) == (
        0,
        resized(old),
    )


def test_the_later_of_two_runs_on_one_file_loses_nothing(cli, old, monkeypatch):
    meanwhile(monkeypatch, replacing, "_move", *WRITE)
    result = cli("write", "k8s/a.yaml", "--request", "memory=1Gi")
    assert (result.status, contents()) == (2, resized(old))
    assert "k8s/a.yaml: it changed while" in result.err


def test_init_never_replaces_a_policy_that_appeared_meanwhile(cli, old, monkeypatch):
    meanwhile(monkeypatch, replacing, "_move", "init", "k8s", "--exclude", "theirs")
    assert cli("init", "k8s").status == 2
    assert "theirs" in Path("podsize.yaml").read_text()


def test_more_folders_than_a_run_may_open_files(cli):
    for number in range(120):
        write_yaml(Path(f"k8s/{number}/a.yaml"), deployment(container(), name=f"w{number}"))
    result = run_podsize(
        *WRITE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    )
    assert (result.returncode, cli(*WRITE, "--check").status) == (0, 0)
