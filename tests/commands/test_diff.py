import shutil
import subprocess

import pytest

from support.builders import (
    ROOT,
    container,
    deployment,
    hpa,
    limit_range,
    manifest,
    policy_data,
    write_yaml,
)
from support.operator_fixtures import training_job

APP = container("app", {"cpu": "500m", "memory": "1Gi"})


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *args], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "State")


def classed(size):
    return policy_data(classes=[{"name": "c", "default": True, "memory": {"default": size}}])


def changes(result):
    return [
        (c["field"], c["old"], c["new"]) for w in result.json["workloads"] for c in w["changes"]
    ]


def test_two_paths_in_resources_and_money(cli, tmp_path):
    write_yaml(tmp_path / "podsize.yaml", policy_data(prices={"cpu": 20, "memory": 4}))
    write_yaml(
        tmp_path / "old.yaml", deployment(APP, spec={"replicas": 2}), deployment(APP, name="gone")
    )
    bigger = container("app", {"cpu": 1, "memory": "1Gi"})
    write_yaml(
        tmp_path / "new.yaml",
        deployment(bigger, spec={"replicas": 2}),
        deployment(APP, name="fresh", namespace="b"),
    )
    result = cli("diff", "old.yaml", "new.yaml", "-o", "json")
    assert [(w["name"], w["status"]) for w in result.json["workloads"]] == [
        ("fresh", "added"),
        ("gone", "removed"),
        ("web", "changed"),
    ]
    assert changes(result) == [("requests.cpu", "500m", "1")]
    assert result.json["totals"]["monthly"]["declared"] == {"old": 42, "new": 62}
    assert result.json["namespaces"]["default"]["new"]["declared"]["requests"] == {
        "cpu": "2",
        "memory": "2Gi",
    }
    assert (
        "app requests.cpu 500m → 1\n  as declared: cpu +1 core, +20.00 USD a month"
        in cli("diff", "old.yaml", "new.yaml").out
    )
    assert cli("diff", "old.yaml", "old.yaml").out == "No changes.\n"


def test_each_folder_has_its_own_policy(cli, tmp_path):
    for name, size in (("a", "1Gi"), ("b", "2Gi")):
        write_yaml(tmp_path / name / "web.yaml", deployment())
        write_yaml(tmp_path / name / "podsize.yaml", classed(size))
    assert ("limits.memory", "1Gi", "2Gi") in changes(cli("diff", "a", "b", "-o", "json"))
    assert not changes(cli("diff", "a", "b", "--policy", "a/podsize.yaml", "-o", "json"))


def test_only_new_errors_fail(cli, tmp_path):
    def side(name, *cpus):
        containers = [container(f"c{i}", None, {"cpu": cpu}) for i, cpu in enumerate(cpus)]
        return write_yaml(tmp_path / name, deployment(*containers), limit_range(max={"cpu": 1}))

    def outcome(*cpus):
        result = cli("diff", side("old.yaml", 2, 1), side("new.yaml", *cpus), "-o", "json")
        return result.status, *(len(result.json["findings"][key]) for key in ("new", "fixed"))

    assert outcome(3, 1) == (0, 0, 0)
    assert outcome(1, 1) == (0, 1, 2), "the lowered limit is a note"
    assert outcome(1, 2) == (1, 3, 2)


def test_against_a_revision_without_touching_the_checkout(cli, tmp_path, monkeypatch):
    write_yaml(tmp_path / "app/k8s/web.yaml", deployment())
    write_yaml(tmp_path / "app/podsize.yaml", classed("1Gi"))
    (tmp_path / ".gitattributes").write_text("app export-ignore\n")
    commit_all(tmp_path)
    write_yaml(tmp_path / "app/podsize.yaml", classed("2Gi"))
    git(tmp_path, "add", "--all")
    before = (tmp_path / ".git/index").read_bytes(), sorted(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path / "app")
    for path in ("k8s", tmp_path / "app/k8s", "../app/k8s/web.yaml", "."):
        assert ("limits.memory", "1Gi", "2Gi") in changes(
            cli("diff", path, "--base", "HEAD", "-o", "json")
        )
    assert ((tmp_path / ".git/index").read_bytes(), sorted(tmp_path.rglob("*"))) == before


def test_new_and_deleted_paths(cli, tmp_path):
    write_yaml(tmp_path / "old/web.yaml", deployment(APP))
    commit_all(tmp_path)
    shutil.rmtree(tmp_path / "old")
    write_yaml(tmp_path / "new/api.yaml", deployment(APP, name="api"))
    write_yaml(tmp_path / "podsize.yaml", policy_data())
    result = cli("diff", "old", "new", "--base", "HEAD", "-o", "json")
    assert [(w["name"], w["status"]) for w in result.json["workloads"]] == [
        ("api", "added"),
        ("web", "removed"),
    ]
    assert "never: no such file" in cli("diff", "never", "--base", "HEAD").err


@pytest.mark.skipif(not shutil.which("git"), reason="git is absent")
def test_git_problems_are_named_with_their_fix(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    write_yaml(tmp_path / "repo/web.yaml", deployment(APP))
    assert "not in a git repository" in cli("diff", "repo", "--base", "HEAD").err
    commit_all(tmp_path / "repo")
    commit_all(tmp_path / "repo")
    for revision in ("mian", "--output=x"):
        assert f"no revision {revision}" in cli("diff", "repo", f"--base={revision}").err
    git(tmp_path, "clone", "--quiet", "--depth=1", (tmp_path / "repo").as_uri(), "shallow")
    result = cli("diff", "shallow", "--base", "HEAD~1")
    assert result.status == 2
    assert "git fetch --unshallow" in result.err


def test_a_raised_maximum_gives_a_short_comment(cli, tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True)
    commit_all(tmp_path)
    web = tmp_path / "k8s/web.yaml"
    web.write_text(web.read_text().replace('max-replicas: "8"', 'max-replicas: "14"'))
    result = cli("diff", "k8s", "--base", "HEAD", "-o", "markdown")
    assert result.status == 0
    assert result.out.startswith("### podsize: 1 workload changed; new: 1 warning")
    assert "| Deployment shop/web | pods at max 8 → 14 |" in result.out
    assert "fits → does-not-fit" in result.out
    assert "Fixed" not in result.out
    assert len(result.out.splitlines()) < 20
    assert cli("diff", "k8s", "--base", "HEAD", "--fail-on", "warning").status == 1


@pytest.mark.parametrize("paths", [["a"], ["a", "b", "c"], []])
def test_usage(cli, paths):
    assert "OLD and NEW" in cli("diff", *paths).err


def test_a_changed_quota_alone_is_a_change(cli, tmp_path):
    for name, cpu in (("old.yaml", 2), ("new.yaml", "100m")):
        write_yaml(
            tmp_path / name,
            deployment(APP),
            manifest("v1", "ResourceQuota", "q", {"hard": {"cpu": cpu}}),
        )
    result = cli("diff", "old.yaml", "new.yaml", "-o", "json")
    assert (result.status, result.json["workloads"], len(result.json["verdicts"])) == (1, [], 5)


def test_placement_targets_and_gangs_are_changes_too(cli, tmp_path):
    for name, value in (("a", "1"), ("b", "2")):
        target = {"type": "AverageValue", "averageValue": value}
        scaler = hpa(metrics=[{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
        write_yaml(
            tmp_path / name / "in.yaml",
            deployment(APP),
            scaler,
            training_job(minResources={"cpu": value}),
        )
        placing = {"name": "c", "default": True, "namespace": "default", "priorityClassName": name}
        write_yaml(tmp_path / name / "podsize.yaml", policy_data(classes=[placing]))
    fields = {field for field, _, _ in changes(cli("diff", "a", "b", "-o", "json"))}
    assert fields == {"priorityClassName", "target.cpu", "gang.minResources.cpu"}


def forget(folder, name):
    """A file whose content git has lost cannot be copied."""
    digest = git(folder, "rev-parse", f"HEAD:{name}").strip()
    (folder / ".git/objects" / digest[:2] / digest[2:]).unlink()


def test_only_what_the_paths_need_is_copied(cli, tmp_path):
    write_yaml(tmp_path / "k8s/web.yaml", deployment(APP))
    write_yaml(tmp_path / "shared/api.yaml", deployment(APP, name="api"))
    write_yaml(tmp_path / "k8s-old/db.yaml", deployment(APP, name="db"))
    (tmp_path / "k8s/more").symlink_to("../shared")
    (tmp_path / "k8s/film.mp4").write_text("long")
    commit_all(tmp_path)
    forget(tmp_path, "k8s-old/db.yaml")
    forget(tmp_path, "k8s/film.mp4")
    bigger = container("app", {"cpu": 1, "memory": "1Gi"})
    write_yaml(tmp_path / "shared/api.yaml", deployment(bigger, name="api"))
    for path in ("k8s", "k8s/more/api.yaml"):
        result = cli("diff", path, "--base", "HEAD", "-o", "json")
        assert changes(result) == [("requests.cpu", "500m", "1")]


def test_a_policy_outside_the_repository_is_used_for_both_sides(cli, tmp_path):
    write_yaml(tmp_path / "repo/k8s/web.yaml", deployment(APP))
    commit_all(tmp_path / "repo")
    write_yaml(tmp_path / "repo/k8s/web.yaml", deployment(APP, spec={"replicas": 2}))
    write_yaml(
        tmp_path / "p.yaml", policy_data(environments=[{"name": "a", "paths": ["repo/k8s"]}])
    )
    result = cli("diff", "--policy", "p.yaml", "--base", "HEAD", "-o", "json")
    assert ("count.declared", "1", "2") in changes(result)


def test_git_has_a_deadline(cli, tmp_path, monkeypatch):
    write_yaml(tmp_path / "web.yaml", deployment(APP))
    (tmp_path / "git").write_text(f"#!/bin/sh\nexec {shutil.which('sleep')} 60\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("podsize._system.programs.DEADLINE_SECONDS", 0.1)
    result = cli("diff", "web.yaml", "--base", "HEAD")
    assert (result.status, "git rev-parse was stopped at the limit" in result.err) == (2, True)
