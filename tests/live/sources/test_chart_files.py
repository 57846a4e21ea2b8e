"""Which files Helm and helmfile are given: those of the checkout, with its changes."""

import os
from pathlib import Path

import pytest

from podsize._environments.reading import read_paths
from podsize._sources.helm.source import ChartRef
from podsize._sources.helmfile.source import HelmfileRef
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout, OutsideError

from support.argo import application, source
from support.builders import program
from support.flux import TEMPLATE, chart, put, release, text

CHART = "charts/web"


@pytest.fixture(autouse=True)
def repository(cli, monkeypatch, tmp_path):
    text("outside/canary", "canary-text")
    chart("outside/chart")
    text("repository/.git/config", "canary-text")
    monkeypatch.chdir("repository")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name}"))
    chart()


def options(checkout=None, **more):
    return RenderOptions(checkout=checkout or Checkout(["."]), **more)


def changed(changes):
    real = {os.path.realpath(name): content for name, content in changes.items()}
    return Checkout(["."]).with_changes(real)


def replicas(ref):
    return [each.data["spec"]["replicas"] for each in ref.read().documents]


def relative(paths):
    return set(map(os.path.relpath, paths))


@pytest.mark.parametrize("target", ["../../../outside/canary", "../../../outside", "../../.git"])
def test_a_link_out_of_the_checkout_is_refused_unless_helm_ignores_it(target):
    os.symlink(target, f"{CHART}/link")
    with pytest.raises(OutsideError, match="charts/web/link"):
        ChartRef(CHART, options()).read()
    assert f"{CHART}/templates/web.yaml" in relative(ChartRef(CHART, options()).inputs())
    text(f"{CHART}/.helmignore", "link\n")
    assert replicas(ChartRef(CHART, options())) == [1]


def test_a_dependency_outside_the_checkout_is_refused():
    address = "file://../../../outside/chart"
    chart(dependencies=[{"name": "web", "version": "1.0.0", "repository": address}])
    with pytest.raises(OutsideError):
        ChartRef(CHART, options()).read()
    assert replicas(ChartRef(CHART, options(Checkout([".", "../outside"])))) == [1, 1]


def test_a_chart_at_the_root_cannot_print_what_git_keeps():
    chart(".")
    text("templates/web.yaml", TEMPLATE + 'note: "{{ .Files.Get ".git/config" }}"\n')
    assert ChartRef(".", options()).read().documents[-1].data["note"] == ""


def test_a_file_parameter_cannot_name_what_git_keeps():
    helm = {"fileParameters": [{"name": "note", "path": "/.git/config"}]}
    put("apps/web.yaml", application(source(CHART, helm=helm)))
    [entry] = read_paths(["apps"], options()).uncounted
    assert "leaves its repository" in entry.reason


def test_a_values_file_at_a_url_needs_the_flag(cli):
    result = cli("plan", CHART, "--values", "http://127.0.0.1:9/values.yaml")
    assert (result.status, "Add --fetch" in result.err) == (2, True)


def test_helm_sees_the_changes_of_a_checkout():
    text("prod.yaml", "replicas: 2\n")
    text("shared/web.yaml", TEMPLATE)
    os.symlink("../../../shared/web.yaml", f"{CHART}/templates/linked.yaml")
    fixed = TEMPLATE.replace("{{ .Values.replicas }}", "7").encode()
    for changes, counts in (
        ({"prod.yaml": b"replicas: 3"}, [3, 3]),
        ({"shared/web.yaml": fixed}, [7, 2]),
        ({f"{CHART}/templates/web.yaml": None}, [2]),
    ):
        with changed(changes) as trial:
            assert replicas(ChartRef(CHART, options(trial, values=("prod.yaml",)))) == counts


def test_a_chart_that_only_a_changed_checkout_has_is_rendered():
    files = {str(p): p.read_bytes() for p in Path(CHART).rglob("*.yaml")}
    with changed({name.replace("web/", "new/"): each for name, each in files.items()}) as trial:
        assert replicas(ChartRef("charts/new", options(trial))) == [1]


HELMFILE = """environments:
  prod: {values: [../envs/prod.yaml], secrets: []}
---
releases:
- name: web
  chart: ../charts/web
  values: [../values/web.yaml.gotmpl]
"""


def helmfile():
    text("deploy/helmfile.yaml", HELMFILE)
    text("envs/prod.yaml", "count: 2\n")
    text("values/web.yaml.gotmpl", "replicas: {{ .Values.count }}\n")


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({"envs/prod.yaml": b"count: 3"}, 3),
        ({"values/web.yaml.gotmpl": b"replicas: 4"}, 4),
        ({"deploy/helmfile.yaml": HELMFILE.rpartition("  values")[0].encode()}, 1),
    ],
)
def test_helmfile_sees_the_changes_of_a_checkout(changes, count):
    program("helmfile")
    helmfile()
    with changed(changes) as trial:
        [deployed] = (
            HelmfileRef("deploy/helmfile.yaml", options(trial, enabled=frozenset({"helmfile"})))
            .read()
            .deployed
        )
        assert replicas(deployed.ref) == [count]
        assert relative(deployed.ref.inputs()) >= {*changes, f"{CHART}/values.yaml"}


def test_a_helmfile_that_is_not_run_names_its_inputs():
    helmfile()
    text("values/web.yaml.gotmpl", '{{ readFile "more.yaml" }}')
    os.remove("envs/prod.yaml")
    inputs = relative(HelmfileRef("deploy/helmfile.yaml", options()).inputs())
    assert inputs >= {"envs/prod.yaml", "values/more.yaml", f"{CHART}/templates/web.yaml"}


def test_an_application_that_lacks_a_values_file_names_all_of_them():
    text("prod.yaml", "{}")
    helm = {"valueFiles": ["/gone.yaml", "/prod.yaml"]}
    put("apps/web.yaml", application(source(CHART, helm=helm)))
    [failed] = (each for each in read_paths(["apps"], options()).sources if each.uncounted)
    assert relative(failed.release.inputs()) >= {"gone.yaml", "prod.yaml"}


def test_a_release_whose_values_are_faulty_names_its_chart():
    put("apps/web.yaml", release(values="none"))
    [failed] = (each for each in read_paths(["apps"], options()).sources if each.uncounted)
    assert f"{CHART}/values.yaml" in relative(failed.ref.inputs())


@pytest.mark.parametrize("way", ["bare", "application", "helmfile"])
@pytest.mark.parametrize(
    ("file", "line"),
    [("prod.yaml", 3), (f"{CHART}/values.yaml", 4), (f"{CHART}/templates/web.yaml", None)],
)
def test_a_finding_points_at_the_value_or_else_the_template(cli, way, file, line):
    faulty = "resources:\n  requests:\n    memory: 1GB\n"
    text("prod.yaml", faulty if line == 3 else "")
    text(f"{CHART}/values.yaml", "replicas: 1\n" + faulty * (line == 4))
    if line is None:
        text(file, TEMPLATE.replace("{{ toJson .Values.resources }}", "{requests: {memory: 1GB}}"))
    put("apps/web.yaml", application(source(CHART, helm={"valueFiles": ["/prod.yaml"]})))
    text("helmfile.yaml", f"releases: [{{name: web, chart: ./{CHART}, values: [prod.yaml]}}]")
    where = (CHART, "--values", "prod.yaml") if way == "bare" else ("apps",)
    if way == "helmfile" and program("helmfile"):
        where = "helmfile.yaml", "--helmfile"
    findings = cli("plan", *where, "-o", "json").json["findings"]
    [finding] = (each for each in findings if each["code"] == "invalid-quantity")
    assert (finding["file"], finding["line"]) == (file, line)
