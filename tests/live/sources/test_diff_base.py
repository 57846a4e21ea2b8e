"""What `diff --base` copies and renders, with the real git, Helm and Kustomize."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import flux
from support.builders import manifest, policy_data
from support.flux import put, text

URL = "https://example.invalid/shop.git"


def git(*args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *args], text=True).strip()


def commit(*unneeded):
    """Git loses the content of the unneeded files, so copying one fails."""
    for name in unneeded:
        text(name, f"# {name}\n")
    git("init", "--quiet")
    git("config", "remote.origin.url", URL)
    git("add", "--all")
    git("commit", "--message", "State")
    for digest in (git("rev-parse", f"HEAD:{name}") for name in unneeded):
        Path(".git/objects", digest[:2], digest[2:]).unlink()


@pytest.fixture
def diff(cli, calls):
    """Gives the workloads that changed, and how often each program ran."""

    def run(*args):
        calls.taken()
        result = cli("diff", *args, "--base", "HEAD", "-o", "json", "--no-cache")
        assert (result.status, result.err) == (0, "")
        assert not result.json["uncounted"]
        changed = {each["name"]: each["status"] for each in result.json["workloads"]}
        return changed, calls.taken()

    return run


def application(name, path="charts/web", **helm):
    source = {"repoURL": URL, "path": path, "helm": helm}
    spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
    return manifest("argoproj.io/v1alpha1", "Application", name, spec)


def test_only_a_changed_application_is_rendered_twice(diff):
    flux.chart()
    put("apps/all.yaml", *(application(name, valueFiles=[f"/sizes/{name}.yaml"]) for name in "abc"))
    for name in "abc":
        put(f"sizes/{name}.yaml", {"replicas": 1})
    commit("src/main.go")
    assert diff("apps") == ({}, {"helm": 3})
    put("sizes/b.yaml", {"replicas": 2})
    assert diff("apps") == ({"b": "changed"}, {"helm": 4})


def test_only_a_changed_kustomization_and_release_are_rendered_twice(diff):
    flux.chart()
    put("cluster/all.yaml", *(flux.kustomization(f"./apps/{name}", name) for name in "abc"))
    for name in "abc":
        put(f"apps/{name}/release.yaml", flux.release(name))
    commit("src/main.go")
    put("apps/b/release.yaml", flux.release("b", values={"replicas": 2}))
    assert diff("cluster") == ({"b": "changed"}, {"helm": 4, "kustomize": 4})


def test_only_a_changed_overlay_is_built_twice(diff):
    for name in "ab":
        text(f"bases/{name}/web.txt", flux.web(name))
        put(f"bases/{name}/kustomization.yaml", {"resources": ["web.txt"]})
        put(f"apps/{name}/kustomization.yaml", {"resources": [f"../../bases/{name}"]})
    commit("bases/c/web.yaml")
    assert diff("apps") == ({}, {"kustomize": 2})
    text("bases/b/web.txt", flux.web("b", replicas=2))
    assert diff("apps") == ({"b": "changed"}, {"kustomize": 3})


@pytest.mark.parametrize("file", ["charts/web/count", "charts/common/templates/_a.tpl", "linked"])
def test_every_file_that_a_chart_reads_counts(diff, file):
    flux.chart(dependencies=[{"name": "c", "version": "1.0.0", "repository": "file://../common"}])
    put("charts/common/Chart.yaml", {"apiVersion": "v2", "name": "c", "version": "1.0.0"})
    count = '{{ add (.Files.Get "count") (.Files.Get "link") (include "n" .) }}'
    text("charts/web/templates/web.yaml", flux.TEMPLATE.replace("{{ .Values.replicas }}", count))
    text("charts/common/templates/_a.tpl", '{{ define "n" }}1{{ end }}')
    put("charts/web/values.yaml", {"resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}})
    text("charts/web/count", "1")
    text("linked", "1")
    Path("charts/web/link").symlink_to("../../linked")
    commit("charts/other/values.yaml")
    assert diff("charts/web") == ({}, {"helm": 1})
    text(file, Path(file).read_text().replace("1", "2"))
    assert diff("charts/web") == ({"release-name": "changed"}, {"helm": 2})


def test_random_values_are_no_change(diff):
    flux.chart()
    name = "{{ randAlpha 8 | lower }}"
    text("charts/web/templates/web.yaml", flux.TEMPLATE.replace("{{ .Release.Name }}", name))
    commit()
    assert diff("charts/web")[0] == {}


def test_what_only_the_revision_deploys_is_found(diff):
    flux.chart()
    put("apps/web.yaml", application("web"))
    commit()
    text("apps/web.yaml", flux.web("api"))
    assert diff("apps")[0] == {"api": "added", "web": "removed"}


def test_a_file_that_the_first_copy_lacks_is_fetched(diff):
    flux.chart()
    put("apps/web.yaml", application("web", valueFiles=["/sizes/production"]))
    put("sizes/production", {"replicas": 1})
    commit()
    put("sizes/production", {"replicas": 2})
    assert diff("apps")[0] == {"web": "changed"}


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_stand_in_outside_git_serves_both_sides(diff, monkeypatch, is_committed):
    flux.chart("vendor")
    Path("repo").mkdir()
    monkeypatch.chdir("repo")
    registry = flux.source("OCIRepository", "web", url="oci://example.invalid/web")
    reference = {"kind": "OCIRepository", "name": "web"}
    put("apps/web.yaml", registry, flux.release(chartRef=reference))
    put("policy", policy_data(charts={"oci://example.invalid/web": "../vendor"}))
    if is_committed:
        shutil.copy("policy", "podsize.yaml")
    commit()
    shutil.copy("policy", "podsize.yaml")
    put("apps/web.yaml", registry, flux.release(chartRef=reference, values={"replicas": 2}))
    assert diff("apps", "--allow-path", "../vendor") == ({"web": "changed"}, {"helm": 2})


def test_a_changed_values_file_that_was_not_passed_is_shown(cli, diff):
    flux.chart()
    put("charts/web/values-prod.yaml", {"resources": {"limits": {"memory": "1Gi"}}})
    put("charts/web/values-test.yaml", {"replicas": 1})
    commit()
    assert cli("diff", "charts/web", "--base", "HEAD").out == "No changes.\n"
    put("charts/web/values-prod.yaml", {"resources": {"limits": {"memory": "2Gi"}}})
    out = cli("diff", "charts/web", "--base", "HEAD").out
    assert "charts/web/values-prod.yaml\n      resources.limits.memory 1Gi → 2Gi" in out
    assert out.startswith("What was counted is the same; 1 not counted, of which 1 changed.\n")
    other = cli("diff", "charts", "--base", "HEAD", "--values", "charts/web/values-test.yaml")
    assert "charts/web/values-prod.yaml\n      resources.limits.memory 1Gi → 2Gi" in other.out


def test_a_link_is_read_as_the_revision_has_it(diff):
    for name in ("web", "api"):
        text(f"sizes/{name}/app.yaml", flux.web(name))
    Path("apps").mkdir()
    Path("apps/current").symlink_to("../sizes/web")
    commit()
    Path("apps/current").unlink()
    text("apps/current/app.yaml", flux.web("api"))
    assert diff("apps")[0] == {"api": "added", "web": "removed"}


def test_the_revision_goes_through_the_filters_of_git(diff):
    git("init", "--quiet")
    for direction in ("clean", "smudge"):
        git("config", f"filter.turned.{direction}", "tr a-zA-Z n-za-mN-ZA-M")
    text(".gitattributes", "*.yaml filter=turned\n")
    text("apps/web.yaml", flux.web())
    commit()
    text("apps/web.yaml", flux.web(replicas=2))
    assert diff("apps")[0] == {"web": "changed"}


def test_a_path_that_git_ignores_is_new(diff):
    text(".gitignore", "out/\n")
    commit()
    text("out/web.yaml", flux.web())
    assert diff("out")[0] == {"web": "added"}


@pytest.mark.parametrize("ignored", ["", "charts/web/charts/\n"])
def test_a_downloaded_subchart_is_lent_only_if_the_revision_lists_it(diff, ignored):
    text(".gitignore", ignored)
    flux.chart()
    commit()
    flux.chart(dependencies=[{"name": "db", "version": "1.0.0"}])
    put("charts/web/charts/db/Chart.yaml", {"apiVersion": "v2", "name": "db", "version": "1.0.0"})
    text("charts/web/charts/db/templates/db.yaml", flux.web("db"))
    assert diff("charts/web")[0] == {"db": "added"}
    git("commit", "--all", "--message", "List it")
    assert diff("charts/web")[0] == {}


def test_an_application_that_cannot_be_opened_names_its_inputs(cli):
    flux.chart()
    put("apps/web.yaml", application("web", valueFiles=["/sizes/missing.yaml"]))
    commit()
    [source] = [each for each in flux.read("apps").sources if each.uncounted]
    wanted = {os.path.realpath(each) for each in ("sizes/missing.yaml", "charts/web/values.yaml")}
    assert wanted <= set(source.ref.inputs())


def test_a_file_that_the_clone_lacks_matters_only_if_it_is_read(cli, diff):
    flux.chart()
    commit("docs/picture.png", "charts/web/count")
    Path("docs/picture.png").unlink()
    assert diff("charts/web")[0] == {}
    text("charts/web/count", "2")
    result = cli("diff", "charts/web", "--base", "HEAD")
    assert (result.status, "charts/web/count" in result.err) == (2, True)
