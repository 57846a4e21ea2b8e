"""What could not be rendered neither passes unseen nor fails a change that did not break it."""

import os
import shutil
from pathlib import Path

import pytest

import podsize

from live.control_plane import program
from live.sources.test_diff_base import application, commit
from support import flux
from support.builders import policy_data
from support.flux import put, text

CASES = Path(__file__).parents[2] / "cases" / "defaults"
BAD_TEMPLATE = '{{ template "missing" . }}\n'


@pytest.fixture(autouse=True)
def programs(cli, monkeypatch):
    folder = os.path.dirname(program("helm"))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def case(name):
    shutil.copytree(CASES / name, ".", dirs_exist_ok=True)


def overlay(folder="apps"):
    text(f"{folder}/web.yaml", flux.web())
    put(f"{folder}/kustomization.yaml", {"resources": ["web.yaml"]})
    return f"{folder}/kustomization.yaml", "resources: [typo.yaml]\n"


def chart():
    flux.chart()
    return "charts/web/templates/web.yaml", BAD_TEMPLATE


def plain_file():
    text("k8s/web.yaml", flux.web())
    return "k8s/web.yaml", flux.web() + "  broken: [\n"


def kustomization():
    put("k8s/apps.yaml", flux.kustomization("./apps"))
    return overlay()


def nested_kustomization():
    """When the outer one breaks, nothing is seen to deploy the inner overlay."""
    overlay()
    put("k8s/infra.yaml", flux.kustomization("./infra", "infra"))
    put("infra/apps.yaml", flux.kustomization("./apps", targetNamespace="shop"), flux.budget())
    put("infra/kustomization.yaml", {"resources": ["apps.yaml"]})
    return "infra/kustomization.yaml", "resources: [apps.yaml, typo.yaml]\n"


def kustomization_above_its_overlays():
    """When it breaks, the overlay below it looks unused."""
    overlay("apps/web")
    put("k8s/infra.yaml", flux.kustomization("./apps", "infra"))
    put("apps/web.yaml", flux.kustomization("./apps/web"))
    put("apps/kustomization.yaml", {"resources": ["web.yaml"]})
    return "apps/kustomization.yaml", "resources: [web.yaml, typo.yaml]\n"


def helm_release():
    put("k8s/web.yaml", flux.release())
    return chart()


def release_with_a_secret():
    values = flux.holding("Secret", "web", **{"values.yaml": "password: hunter2hunter2"})
    put("k8s/web.yaml", flux.release(valuesFrom=[{"kind": "Secret", "name": "web"}]), values)
    return chart()


def argo_application():
    put("k8s/web.yaml", application("web"))
    return chart()


def helmfile_release():
    program("helmfile")
    put("helmfile.yaml", {"releases": [{"name": "web", "chart": "./charts/web"}]})
    return chart()


def whole_helmfile():
    helmfile_release()
    return "helmfile.yaml", "releases: [\n"


PATHS = [plain_file, overlay, chart, whole_helmfile]
DEPLOYED = [
    kustomization,
    nested_kustomization,
    kustomization_above_its_overlays,
    helm_release,
    release_with_a_secret,
    argo_application,
    helmfile_release,
]


@pytest.fixture(params=PATHS + DEPLOYED)
def breakage(request):
    """A source beside a sound workload, with a file and the content that breaks it."""
    text("k8s/other.yaml", flux.web("other"))
    return request.param()


def diff(cli, *args, output="json"):
    return cli("diff", ".", "--base", "HEAD", "--helmfile", "-o", output, *args)


def changed(result):
    return {each["name"]: each["status"] for each in result.json["workloads"]}


def test_breaking_a_source_is_one_new_error_and_removes_nothing(cli, breakage):
    commit()
    text(*breakage)
    result = diff(cli)
    assert result.status in (1, 2)
    assert (changed(result), result.json["quotas"]) == ({}, [])
    assert result.out.count("this change breaks") == 1
    assert "apps/web" not in [each["file"] for each in result.json["uncounted"]]


def test_mending_a_source_passes_and_adds_nothing(cli, breakage):
    sound = Path(breakage[0]).read_text()
    text(*breakage)
    commit()
    text(breakage[0], sound)
    result = diff(cli)
    assert (result.status, changed(result)) == (0, {})
    assert result.err.count("broken on the old side") == 1


def test_what_was_broken_before_is_one_note(cli, breakage):
    text(*breakage)
    commit()
    text("k8s/other.yaml", flux.web("other", replicas=2))
    result = diff(cli, "--fail-on", "warning")
    assert (result.status, changed(result)) == (0, {"other": "changed"})
    assert (result.err.count("broken on both sides"), "error:" in result.err) == (1, False)
    assert diff(cli, "--fail-on", "not-counted", "--fail-on", "warning").status == 1


@pytest.mark.parametrize("output", ["table", "json", "markdown", "sarif", "github"])
def test_a_broken_build_is_an_error_in_every_format(cli, output):
    case("diff-passes-broken-build/repo")
    commit()
    text("apps/kustomization.yaml", "resources: [typo.yaml]\n")
    result = diff(cli, output=output)
    assert result.status == 1
    assert all(word in result.out for word in ("error", "this change breaks", "typo.yaml"))
    assert "removed" not in result.out


def test_a_real_removal_shows_beside_a_broken_environment(cli):
    for name in ("prod", "staging"):
        overlay(f"apps/{name}")
        put(f"clusters/{name}/apps.yaml", flux.kustomization(f"./apps/{name}"))
    commit()
    text("apps/prod/kustomization.yaml", "resources: [typo.yaml]\n")
    text("apps/staging/web.yaml", flux.web("api"))
    result = diff(cli)
    found = {(w["environment"], w["name"], w["status"]) for w in result.json["workloads"]}
    assert found == {("clusters/staging", "web", "removed"), ("clusters/staging", "api", "added")}
    assert result.status == 1


def test_an_unchanged_broken_folder_does_not_fail(cli):
    case("unchanged-broken-folder-fails-diff/old")
    commit()
    case("unchanged-broken-folder-fails-diff/new")
    result = diff(cli)
    assert (result.status, changed(result)) == (0, {"web": "changed"})
    assert len(result.err.splitlines()) == 1
    assert cli("diff", "skeleton", "--base", "HEAD").status == 2


def test_an_old_fault_beside_remote_charts_does_not_fail(cli):
    case("render-and-check-ignore-gaps/repo/remote")
    text(*kustomization())
    commit()
    assert (diff(cli).status, cli("plan", ".").status) == (0, 2)


def test_a_missing_program_fails_though_both_sides_lack_it(cli, monkeypatch, tmp_path_factory):
    text("k8s/other.yaml", flux.web("other"))
    chart()
    commit()
    folder = tmp_path_factory.mktemp("programs")
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    result = diff(cli)
    assert (result.status, "helm is not on PATH" in result.err) == (2, True)


@pytest.mark.parametrize("in_policy", [False, True])
def test_the_snapshot_comes_from_the_working_folder(cli, in_policy):
    case("diff-base-loses-snapshot")
    text(".gitignore", "cluster.yaml\n")
    if in_policy:
        named = {"name": "prod", "paths": ["k8s"], "existing": "cluster.yaml"}
        put("podsize.yaml", policy_data(environments=[named]))
    commit()
    result = cli("diff", "k8s", "--base", "HEAD", *["--existing=cluster.yaml"] * (not in_policy))
    assert (result.status, result.err, result.out.splitlines()[-1]) == (0, "", "No changes.")


def test_render_prints_nothing_partial(cli):
    case("render-and-check-ignore-gaps/repo")
    for path, word in (("c", "DB_PASSWORD"), ("c", "Deployment default/api"), ("remote", "remote")):
        result = cli("render", path)
        assert (result.status, result.out, word in result.err) == (2, "", True)
    with pytest.raises(podsize.PodsizeError, match="not safe to apply"):
        podsize.render(podsize.plan(podsize.load("remote")))


def test_render_refuses_a_stand_in_that_a_chart_encodes(cli):
    flux.chart()
    secret = (
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: {{ b64enc .Values.a }} }}"
    )
    text("charts/web/templates/secret.yaml", secret)
    missing = {"kind": "Secret", "name": "db", "valuesKey": "a", "targetPath": "a"}
    put("k8s/web.yaml", flux.release(valuesFrom=[missing]))
    put("podsize.yaml", policy_data(ignore=["value-assumed"]))
    result = cli("render", "k8s")
    assert (result.status, result.out, "stand-in" in result.err) == (2, "", True)


def test_render_takes_an_overlay_beside_files_that_it_does_not_use(cli):
    overlay()
    text("apps/old/api.yaml", flux.web("api"))
    assert cli("plan", "apps", "--fail-on", "not-counted").status == 1
    result = cli("render", "apps", "-o", "json")
    assert [each["metadata"]["name"] for each in result.json["items"]] == ["web"]


def test_a_check_does_not_pass_over_what_it_never_read(cli):
    case("render-and-check-ignore-gaps/repo")
    result = cli("write", "remote", "--check")
    assert (result.status, "Nothing to change" in result.err) == (2, False)
    assert "HelmRelease shop/web: not checked" in result.err
    put("podsize.yaml", policy_data(ignore=["not-counted"]))
    assert cli("write", "remote", "--check").status == 0


def test_advice_is_not_checked_for_what_was_never_read(cli):
    case("render-and-check-ignore-gaps/repo/remote")
    text("web.yaml", flux.web("unmeasured"))
    usage = ["-n", "demo", "--usage", CASES.parent / "advice" / "leak" / "usage.csv.gz"]
    assert cli("recommend", "web.yaml", *usage, "--check").status == 0
    result = cli("recommend", ".", *usage, "--check")
    assert (result.status, "shop/web: not checked" in result.err) == (2, True)
    assert cli("recommend", ".", *usage, "--fail-on=not-counted").status == 1


@pytest.mark.parametrize("command", [["plan"], ["plan", "--suggest-quota=max"], ["write"]])
def test_counting_nothing_because_all_failed_does_not_pass(cli, command):
    text(*kustomization())
    result = cli(*command, "k8s")
    assert (result.status, "nothing was counted" in result.err) == (2, True)


def test_fail_on_not_counted_is_apart_from_warnings(cli):
    case("render-and-check-ignore-gaps/repo")
    put("podsize.yaml", policy_data(ignore=["not-counted"]))
    text("k8s/web.yaml", flux.web())
    assert cli("plan", "remote", "--fail-on=warning").status == 0
    assert cli("plan", "remote", "--fail-on=not-counted", "--fail-on=warning").status == 1
    assert cli("plan", "k8s", "--fail-on=not-counted").status == 0
