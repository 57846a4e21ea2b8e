"""A reader that cannot be built, is excluded or is not checked out is still a reader."""

import shutil
from pathlib import Path

import pytest

from support.builders import ROOT
from support.flux import text
from support.writing import commit_all, files, git, refused, written

CASES = ROOT / "tests/cases/writing"
ORIGIN = "https://example.com/org/deploy.git"
RESIZE = "--request", "web:cpu=750m"
STAGING = "apps/stg/kustomization.yaml"
KSOPS = """\
apiVersion: viaduct.ai/v1
kind: ksops
metadata:
  name: s
  annotations:
    config.kubernetes.io/function: "exec: {path: ksops}"
"""
ADDED = {
    "counted": {},
    "secret variable": {
        STAGING: "patches:\n- target: {kind: HelmRelease}\n  patch: |\n"
        '    - {op: add, path: /spec/values/replicas, value: "${REPLICAS}"}\n',
        "clusters/stg/a.yaml": "  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}\n",
    },
    "plugin": {STAGING: "generators: [ksops.yaml]\n", "apps/stg/ksops.yaml": KSOPS},
    "missing file": {STAGING: "patches: [{path: missing.yaml}]\n"},
    "excluded": {
        "podsize.yaml": "apiVersion: podsize.dev/v1\nkind: Policy\nspec: {exclude: [stg]}\n"
    },
    "not checked out": {},
}


def case(name, added=None):
    shutil.copytree(CASES / "uncounted-reader" / name, ".", dirs_exist_ok=True)
    for file, more in (added or {}).items():
        text(file, (Path(file).read_text() if Path(file).exists() else "") + more)
    commit_all(ORIGIN)


@pytest.mark.parametrize("staging", ADDED)
def test_a_release_that_staging_shares_stays_as_it_is(cli, staging):
    case("control", ADDED[staging])
    if staging == "not checked out":
        git("sparse-checkout", "set", "clusters/prod", "apps/prod", "apps/base", "charts")

    changed = written(cli, "clusters/prod", *RESIZE)

    assert {str(Path(name).parent) for name in changed} == {"apps/prod"}


@pytest.mark.parametrize("name", ["argo-url-values", "helmfile"])
def test_a_values_file_that_staging_shares_stays_as_it_is(cli, name):
    case(name)

    changed = written(cli, "clusters/prod", *RESIZE)

    assert "clusters/prod/a.yaml" in changed
    assert "values/common.yaml" not in changed


def test_a_values_file_in_the_chart_is_not_read_by_those_that_do_not_list_it(cli):
    case("argo-url-values")
    cluster = Path("clusters/prod/a.yaml")
    cluster.write_text(cluster.read_text().replace("/values/common.yaml", "prod.yaml"))
    shutil.copyfile("values/common.yaml", "charts/web/prod.yaml")

    assert list(written(cli, "clusters/prod", *RESIZE)) == ["charts/web/prod.yaml"]


def test_an_application_in_a_hub_with_pods_of_its_own_is_written(cli):
    case("argo-url-values")
    application = Path("clusters/prod/a.yaml").read_text()
    inline = application.replace("valueFiles: [/values/common.yaml]", "valuesObject: {replicas: 2}")
    text("hub/web.yaml", inline)
    text("hub/tool.yaml", (CASES / "interrupted-write/o/d.yaml").read_text().replace("web", "tool"))
    root = application.replace("web-prod", "root").replace("name: prod", "name: in-cluster")
    text("clusters/prod/a.yaml", root.partition("charts/web")[0] + "hub\n")

    assert list(written(cli, "clusters/prod", *RESIZE)) == ["hub/web.yaml"]


def test_the_written_clusters_are_not_taken_for_others(cli, monkeypatch):
    shutil.copytree(ROOT / "examples/argocd", "team")
    text("tools/d.yaml", (CASES / "interrupted-write/o/d.yaml").read_text())
    commit_all()
    monkeypatch.chdir("team")

    result = cli("write", ".", "--request", "cpu=333m")

    assert result.err.splitlines() == [
        f"changed values/{e}.yaml" for e in ("production", "staging")
    ]


def test_a_refusal_names_the_line_and_only_the_other_environment(cli):
    case("argo-url-values")
    for name in ("prod", "stg"):
        cluster = Path(f"clusters/{name}/a.yaml")
        cluster.write_text(cluster.read_text().partition("charts/web")[0] + "plain\n")
    text("plain/d.yaml", (CASES / "interrupted-write/o/d.yaml").read_text())

    message = refused(cli, "clusters/prod", *RESIZE)

    assert "plain/d.yaml:17: " in message
    assert "would also move Deployment shop/web in clusters/stg." in message
    assert "clusters/prod" not in message


def test_a_file_that_is_named_may_move_others_and_they_are_listed(cli):
    case("argo-url-values")

    result = cli("write", "charts/web", "--values", "values/common.yaml", "--request", "cpu=750m")

    assert (result.status, "750m" in Path("values/common.yaml").read_text()) == (0, True)
    assert "also sizes clusters/prod, clusters/stg." in result.err


def test_a_named_base_lists_its_overlays_and_a_named_overlay_its_clusters(cli):
    case("control")
    shutil.copyfile(CASES / "interrupted-write/o/d.yaml", "apps/base/web.yaml")
    both = "also sizes clusters/prod, clusters/stg."

    assert both in cli("write", "apps/base/web.yaml", *RESIZE, "--diff").err
    assert "also sizes" not in cli("write", "apps/prod", *RESIZE, "--diff").err
    shutil.copyfile("clusters/prod/a.yaml", "clusters/stg/a.yaml")
    shutil.rmtree("apps/stg")
    assert both in cli("write", "apps/prod", *RESIZE, "--diff").err


@pytest.mark.parametrize(
    ("name", "link", "target", "flags"),
    [
        ("values-link", "charts/web/values.podsize.yaml", "precious.yaml", ["charts/web"]),
        ("manifest-link", "k/l.yaml", "d.yaml", [".", "--request", "cpu=77m"]),
        ("policy-path", None, None, [".", "--request", "cpu=77m"]),
    ],
)
def test_no_write_leaves_the_checkout(cli, monkeypatch, tmp_path, name, link, target, flags):
    shutil.copytree(CASES / "outside-checkout", ".", dirs_exist_ok=True)
    if link:
        Path(name, link).parent.mkdir(parents=True, exist_ok=True)
        Path(name, link).symlink_to(tmp_path / "outside" / target)
    before = files()
    monkeypatch.chdir(name)
    commit_all()

    result = cli("write", *flags)

    monkeypatch.chdir(tmp_path)
    after = {file: content for file, content in files().items() if ".git" not in file}
    assert (result.status, after) == (2, before)
    assert "leaves its repository" in result.err
