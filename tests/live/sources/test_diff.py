"""`podsize diff` over charts and overlays, with the real git, Helm and Kustomize."""

import shutil
import subprocess
from pathlib import Path

import pytest

from live.control_plane import program
from support.builders import container, deployment, policy_data, write_yaml

CPU = "requests.cpu"
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }}}
spec:
  containers:
  - name: app
    resources: {{ toJson .Values.resources }}
"""


def run(name, *args):
    done = subprocess.run([program(name), *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def commit():
    run("git", "init", "--quiet")
    run("git", "add", "--all")
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "State")


def values(path, cpu):
    write_yaml(Path(path), {"resources": {"requests": {"cpu": cpu}}})


def chart(folder, cpu, name="web", version="1.0.0", **fields):
    about = {"apiVersion": "v2", "name": name, "version": version, **fields}
    write_yaml(Path(folder, "Chart.yaml"), about)
    values(f"{folder}/values.yaml", cpu)
    Path(folder, "templates").mkdir(exist_ok=True)
    Path(folder, "templates/pod.yaml").write_text(POD)


def chart_with_download(version):
    Path(".gitignore").write_text("*.tgz\n")
    chart("db", "2", "db", version)
    chart("web", "1", dependencies=[{"name": "db", "version": version}])
    for archive in Path("web/charts").glob("*.tgz"):
        archive.unlink()
    run("helm", "package", "db", "--destination", "web/charts")


def base(cpu):
    write_yaml(Path("base/web.yaml"), deployment(container("app", {"cpu": cpu})))
    write_yaml(Path("base/kustomization.yaml"), {"resources": ["web.yaml"]})


def overlay(name):
    write_yaml(Path("envs", name, "kustomization.yaml"), {"resources": ["../../base"]})


def default_memory(size):
    classes = [{"name": "general", "default": True, "memory": {"default": size}}]
    write_yaml(Path("podsize.yaml"), policy_data(classes=classes))


@pytest.fixture
def diff(cli):
    def changes(*args):
        result = cli("diff", *args, "-o", "json")
        assert result.status == 0, result.err
        return {
            each["name"]: [(c["field"], c["old"], c["new"]) for c in each["changes"]]
            if each["status"] == "changed"
            else each["status"]
            for each in result.json["workloads"]
        }

    return changes


def test_each_revision_has_its_own_values_files(diff):
    chart("web", "1")
    values("prod.yaml", "2")
    commit()
    values("prod.yaml", "3")
    values("new.yaml", "4")
    flags = "web", "--base", "HEAD", "--release", "shop"
    assert diff(*flags) == {}
    assert diff(*flags, "--values", "prod.yaml") == {"shop-web": [(CPU, "2", "3")]}
    assert diff(*flags, "--values", "new.yaml") == {"shop-web": [(CPU, "1", "4")]}
    assert diff(*flags, "--values", "prod.yaml", "--set", "resources.requests.cpu=5") == {}


def test_two_charts(diff):
    chart("old", "1")
    chart("new", "2")
    assert diff("old", "new", "--release", "shop") == {"shop-web": [(CPU, "1", "2")]}


def test_plain_files_that_became_a_chart(diff):
    write_yaml(Path("web/web.yaml"), deployment())
    commit()
    shutil.move("web", "plain")
    chart("web", "1")
    expected = {"shop-web": "added", "web": "removed"}
    assert diff("web", "--base", "HEAD", "--release", "shop") == expected
    assert diff("plain", "web", "--release", "shop") == expected


@pytest.mark.parametrize("sides", [("web.yaml", "web.yaml"), ("web.yaml", "--base", "HEAD")])
def test_helms_options_need_a_chart(cli, sides):
    write_yaml(Path("web.yaml"), deployment())
    commit()
    result = cli("diff", *sides, "--set", "a=b")
    assert (result.status, "need a folder with a Chart.yaml" in result.err) == (2, True)


@pytest.mark.parametrize("has_committed_subchart", [False, True])
def test_downloaded_subcharts_come_from_the_working_tree(diff, has_committed_subchart):
    chart_with_download("1.0.0")
    if has_committed_subchart:
        chart("web/charts/cache", "1", "cache")
    commit()
    assert diff("web", "--base", "HEAD") == {}


def test_a_new_dependency_is_added(diff):
    chart("web", "1", dependencies=[])
    commit()
    chart_with_download("1.0.0")
    assert diff("web", "--base", "HEAD") == {"release-name-db": "added"}


def test_an_earlier_download_that_is_gone_is_named(cli):
    chart_with_download("1.0.0")
    commit()
    assert not cli("diff", "web", "--base", "HEAD").err
    chart_with_download("2.0.0")
    assert "db 1.0.0 is not in git" in cli("diff", "web", "--base", "HEAD").err


def test_mending_a_chart_passes_with_a_note(cli):
    chart("web", "1")
    Path("web/templates/pod.yaml").write_text('{{ fail "broken" }}')
    commit()
    chart("web", "1")
    result = cli("diff", "web", "--base", "HEAD")
    assert (result.status, result.err.count("broken on the old side")) == (0, 1)


def test_a_change_in_the_base_shows_in_its_overlay(diff, monkeypatch):
    base("1")
    overlay("prod")
    commit()
    base("2")
    expected = {"web": [(CPU, "1", "2")]}
    assert diff("envs/prod", "--base", "HEAD") == diff(".", "--base", "HEAD") == expected
    monkeypatch.chdir("envs/prod")
    assert diff(".", "--base", "HEAD") == expected


def test_two_overlays(cli, diff):
    base("1")
    overlay("staging")
    overlay("prod")
    assert cli("write", "envs/prod", "--request", "cpu=3").status == 0
    assert diff("envs/staging", "envs/prod") == {"web": [(CPU, "1", "3")]}


@pytest.mark.parametrize("path", ["envs/prod", "web"])
def test_a_new_policy_shows_whether_or_not_it_was_written(cli, diff, path):
    base("1")
    overlay("prod")
    chart("web", "1")
    default_memory("1Gi")
    assert cli("write", path).status == 0
    commit()
    default_memory("2Gi")
    [unwritten] = diff(path, "--base", "HEAD").values()
    assert ("limits.memory", "1Gi", "2Gi") in unwritten
    assert cli("write", path).status == 0
    assert list(diff(path, "--base", "HEAD").values()) == [unwritten]
