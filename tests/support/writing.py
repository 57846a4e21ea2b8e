"""Writing in the working directory, with the laws that every write must keep."""

import difflib
import json
import subprocess
from pathlib import Path

import yaml

from support.argo import URL
from support.builders import program


def git(*args):
    who = "-c", "user.name=t", "-c", "user.email=t@example.com"
    subprocess.run(["git", *who, *args], check=True, capture_output=True)


def commit_all(url=URL):
    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", url)
    git("add", "-A")
    git("commit", "-qm", "before")


def moved_since_commit(cli, *args):
    """Every change that `diff --base` shows, as environment, workload, field and new value."""
    result = cli("diff", "--base", "HEAD", *args, "-o", "json")
    assert result.status == 0, result.err
    assert {each["status"] for each in result.json["workloads"]} <= {"changed"}
    return [
        (each.get("environment"), each["name"], change["field"], change["new"])
        for each in result.json["workloads"]
        for change in each["changes"]
    ]


def files():
    paths = (path for path in Path().rglob("*") if not path.parts[0].startswith("."))
    return {str(path): path.read_bytes() for path in paths if path.is_file()}


def written(cli, *args):
    """Write, and return the lines that went and came in each file.

    A second write must find nothing to do, and so the plan after it has the written values.
    """
    before = files()
    result = cli("write", *args)
    assert result.status == 0, result.err
    after, again = files(), cli("write", "--diff", *args)
    assert (again.status, "Nothing to change." in again.err) == (0, True), again.err
    return {
        name: _changed_lines(before.get(name, b""), content)
        for name, content in after.items()
        if content != before.get(name)
    }


def _changed_lines(old, new):
    lines = difflib.diff_bytes(difflib.unified_diff, old.split(b"\n"), new.split(b"\n"), n=0)
    return [line.decode() for line in list(lines)[2:] if not line.startswith(b"@@")]


def refused(cli, *args):
    before, result = files(), cli("write", *args)
    assert (result.status, files()) == (2, before), result.err
    return " ".join(result.err.split())


def printed(*command, given=None):
    """The objects that a real program prints."""
    done = subprocess.run(
        [program(command[0]), *command[1:]], input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def sizes_in(objects, name=None):
    """The `resources` of the first container of the one Deployment, or of the named one."""
    found = (each for each in objects if each["kind"] == "Deployment")
    [deployment] = (each for each in found if name in (None, each["metadata"]["name"]))
    return deployment["spec"]["template"]["spec"]["containers"][0].get("resources")


def helm_sizes(*flags, values=(), chart="charts/web"):
    """`values` are mappings or texts, laid over the files among the flags."""
    layers = []
    for index, each in enumerate(values):
        Path(f".values-{index}").write_text(each if isinstance(each, str) else json.dumps(each))
        layers.append(f"--values=.values-{index}")
    return sizes_in(printed("helm", "template", "web", chart, *flags, *layers))
