"""Environments that are found among real overlays and charts."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import podsize

from support import flux
from support.builders import ROOT, codes, container, deployment, manifest, write_yaml

WEB = deployment(container(requests={"memory": "1Gi"}))


def copy_case(name):
    shutil.copytree(ROOT / "tests/cases/repositories" / name, ".", dirs_exist_ok=True)


def commit():
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for args in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Start")):
        subprocess.run(["git", *args], check=True)


def chart(folder, item):
    write_yaml(Path(folder, "Chart.yaml"), {"apiVersion": "v2", "name": "c", "version": "1.0.0"})
    write_yaml(Path(folder, "templates/web.yaml"), item)


def test_staging_does_not_mask_production(cli):
    copy_case("diff-masks-prod")
    commit()
    file = Path("overlays/production/kustomization.yaml")
    file.write_text(file.read_text().replace("count: 2", "count: 20"))
    result = cli("diff", ".", "--base", "HEAD", "--fail-on", "warning", "-o", "json")
    changes = {(v["environment"], v["old"], v["new"]) for v in result.json["verdicts"]}
    outcomes = ("fits", "does-not-fit"), ("completes", "stalls")
    assert (result.status, changes) == (1, {("overlays/production", *each) for each in outcomes})


def test_a_second_overlay_is_an_added_environment(cli):
    copy_case("two-environments")
    shutil.rmtree("staging")
    commit()
    copy_case("two-environments")
    diff = cli("diff", ".", "--base", "HEAD", "-o", "json").json
    statuses = {each["name"]: each["status"] for each in diff["environments"]}
    assert statuses == {"prod": "unchanged", "staging": "added"}


def test_each_overlay_gets_a_plan_and_a_patch(cli):
    copy_case("two-environments")
    plan = cli("plan", ".", "-o", "json").json
    pods = {e["name"]: e["totals"]["declared"]["pods"] for e in plan["environments"]}
    assert (pods, codes(plan)) == ({"prod": 9, "staging": 1}, [])
    loaded = podsize.plan(podsize.load("."))
    assert loaded.to_dict() == plan
    assert podsize.render(loaded, environment="prod")[0]["spec"]["replicas"] == 9
    with pytest.raises(podsize.PodsizeError, match="prod, staging"):
        podsize.render(loaded)
    result = cli("write", ".", "--request", "web:cpu=300m", "--check")
    assert all(f"would change {name}/kustomization.yaml" in result.err for name in pods)


def test_a_folder_below_a_kustomization_is_counted_or_named(cli):
    copy_case("subfolder-never-read")
    assert cli("plan", ".", "-o", "json").json["fit"]["quota"]["declared"] == "does-not-fit"
    write_yaml(Path("apps/kustomization.yaml"), {"resources": ["quota.yaml"]})
    plan = cli("plan", ".", "-o", "json").json
    assert "apps/web/app/web.yaml" in [entry["file"] for entry in plan["uncounted"]]
    assert plan["fit"]["quota"]["declared"] == "unknown"


def test_one_app_as_files_an_overlay_and_a_chart(cli):
    for file in ("plain/web.yaml", "overlay/web.yaml", "overlay/patch.yaml"):
        write_yaml(Path(file), WEB)
    settings = {"resources": ["web.yaml"], "patches": [{"path": "patch.yaml"}]}
    write_yaml(Path("overlay/kustomization.yaml"), settings)
    chart("chart", WEB)
    plan = cli("plan", ".", "-o", "json").json
    assert [w["environment"] for w in plan["workloads"]] == ["chart", "overlay", "plain"]
    assert not codes(plan)


def test_both_sides_of_a_diff_know_the_repositorys_address(cli):
    chart("chart", WEB)
    source = {"repoURL": "https://example.com/org/repo", "path": "chart"}
    spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
    write_yaml(Path("apps/web.yaml"), manifest("argoproj.io/v1alpha1", "Application", "web", spec))
    commit()
    subprocess.run(["git", "remote", "add", "origin", "git@example.com:org/repo.git"], check=True)
    assert cli("diff", "apps", "--base", "HEAD").out == "No changes.\n"
    subprocess.run(["git", "remote", "set-url", "origin", "git@example.com:org/b.git"], check=True)
    diff = cli("diff", "apps", "--base", "HEAD", "-o", "json").json
    assert (diff["workloads"], len(diff["uncounted"])) == ([], 1)


def test_charts_are_rendered_side_by_side(cli, monkeypatch):
    for name in "ab":
        chart(name, deployment(name=name))
    # Each render waits for the other to start.
    wrapper = Path(".bin/helm").absolute()
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = template ] || exec {shutil.which("helm")} "$@"\necho >> .started\n'
        'for _ in $(seq 100); do\n  [ "$(wc -l < .started)" -ge 2 ] && '
        f'exec {shutil.which("helm")} "$@"\n  sleep 0.1\ndone\nexit 1\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    plan = cli("plan", ".", "--jobs", "2", "-o", "json").json
    assert [workload["name"] for workload in plan["workloads"]] == ["a", "b"]


def test_what_no_cluster_deploys_joins_no_cluster(cli):
    for name in ("dev", "prod"):
        own = flux.kustomization(f"./clusters/{name}", "flux-system")
        flux.put(f"clusters/{name}/all.yaml", own, flux.kustomization("./apps/web"))
    flux.text("apps/web/web.yaml", flux.web())
    flux.text("apps/retired/dev/old.yaml", flux.web("old"))
    flux.put("apps/retired/quota.yaml", flux.budget())
    plan = cli("plan", ".", "-o", "json").json
    assert [(each["environment"], each["name"]) for each in plan["workloads"]] == [
        ("apps/retired/dev", "old"),
        ("clusters/dev", "web"),
        ("clusters/prod", "web"),
    ]
    assert [each["fit"]["quota"] for each in plan["environments"][1:]] == [None, None]


def test_a_refusal_for_want_of_a_charts_values_is_no_error(cli):
    source = {"repoURL": "https://example.com/charts", "chart": "web", "targetRevision": "VERSION"}
    spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
    text = json.dumps(manifest("argoproj.io/v1alpha1", "Application", "web", spec))
    chart("apps", WEB)
    Path("apps/templates/app.yaml").write_text(text.replace("VERSION", "{{ .Values.version }}"))
    for flags, status in ((), 0), (("--set", "other=1"), 1):
        result = cli("plan", "apps", *flags, "-o", "json")
        assert (result.status, "operator-refuses" in codes(result.json)) == (status, True)


@pytest.mark.parametrize(
    ("lower", "names"),
    [("prod", ["prod", "staging"]), ("east", ["east", "east", "staging"]), ("common", ["staging"])],
)
def test_an_environment_that_a_sibling_builds_on_is_still_deployed(cli, lower, names):
    write_yaml(Path(f"web/overlays/{lower}/web.yaml"), WEB)
    write_yaml(Path(f"web/overlays/{lower}/kustomization.yaml"), {"resources": ["web.yaml"]})
    write_yaml(Path("web/overlays/staging/kustomization.yaml"), {"resources": [f"../{lower}"]})
    if lower == "east":
        write_yaml(Path("api/overlays/east/api.yaml"), deployment(name="api"))
        write_yaml(Path("api/overlays/east/kustomization.yaml"), {"resources": ["api.yaml"]})
    found = [each["environment"] for each in cli("plan", ".", "-o", "json").json["workloads"]]
    assert sorted((name or "staging").rpartition("/")[2] for name in found) == names
