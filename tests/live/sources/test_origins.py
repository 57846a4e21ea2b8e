"""`--explain` names the line that sets each size. The real Helm and Kustomize render."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.builders import ROOT, container, deployment, program, write_yaml

CASES = ROOT / "tests/cases/output"
TEMPLATE = "chart/charts/edge/templates/d.yaml"
BLOCK = "{{- toYaml .Values.resources | nindent 12 }}"
REMOVES = "overrides it, and `cpu: null` removes it"
PROD = "chart", "--values", "prod.yaml"


def copy(case):
    shutil.copytree(CASES / case, ".", dirs_exist_ok=True)


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


@pytest.fixture
def origins(cli, monkeypatch):
    """It gives what is said of each declared value of the last container."""
    monkeypatch.setenv("COLUMNS", "400")

    def explained(*args):
        lines = cli("plan", *args, "--explain").out.splitlines()
        parts = (line.partition("  declared: ") for line in lines)
        return {start.split()[0]: how for start, _, how in parts if how}

    return explained


@pytest.fixture
def edge(origins):
    copy("default-cpu-limit-stays")
    return origins


def test_a_plain_manifest(origins):
    write_yaml(Path("web.yaml"), deployment(container("app", {"cpu": "250m"})))
    line = Path("web.yaml").read_text().partition("250m")[0].count("\n") + 1
    assert origins("web.yaml") == {"requests.cpu": f"as written in web.yaml:{line}"}


def test_a_subcharts_default_is_told_from_the_users_equal_value(edge):
    assert edge(*PROD) == {
        "requests.cpu": "as written in prod.yaml:4",
        "limits.cpu": "the chart's default in chart/charts/edge/values.yaml:6; "
        f"edge.resources.limits.cpu {REMOVES}",
        "requests.memory": "as written in prod.yaml:5",
        "limits.memory": "as written in prod.yaml:7",
    }
    assert "limits.cpu" not in edge("chart", "--values", "fixed/prod.yaml")


def test_an_archived_subchart_under_an_alias(edge):
    package = [program("helm"), "package", "chart/charts/edge", "-d", "chart/charts"]
    subprocess.run(package, check=True, capture_output=True)
    shutil.rmtree("chart/charts/edge")
    edit("chart/Chart.yaml", "- name: edge", "- name: edge\n  alias: gate")
    assert edge("chart")["limits.cpu"] == (
        "the chart's default in chart/charts/edge-1.0.0.tgz/values.yaml:6; "
        f"gate.resources.limits.cpu {REMOVES}"
    )


def test_a_dependency_in_another_folder(edge):
    shutil.move("chart/charts/edge", "edge")
    edit("chart/Chart.yaml", "- name: edge", "- name: edge\n  repository: file://../edge")
    assert "default in edge/values.yaml:6; edge.resources" in edge(*PROD)["limits.cpu"]


def test_the_parents_default_beats_the_subcharts(edge):
    Path("chart/values.yaml").write_text("edge:\n  resources: {limits: {cpu: 400m}}\n")
    assert "default in chart/values.yaml:2; edge.resources" in edge(*PROD)["limits.cpu"]


def test_a_flag(edge):
    found = edge(*PROD, "--set", "a=b,edge.resources.limits.cpu=400m")
    assert found["limits.cpu"] == "set by --set edge.resources.limits.cpu"


def test_a_value_of_another_name_which_null_does_not_remove(edge):
    edit(TEMPLATE, BLOCK, 'limits: {cpu: {{ .Values.most | default "2" }} }')
    Path("chart/charts/edge/values.yaml").write_text("unread: 400m\nmost: 400m\n")
    assert edge(*PROD) == {
        "limits.cpu": "the chart's default in chart/charts/edge/values.yaml:2; "
        "edge.most overrides it"
    }


def test_a_size_in_the_template_is_not_put_down_to_an_equal_value(edge):
    edit(TEMPLATE, BLOCK, "requests: {cpu: 400m}")
    assert edge(*PROD) == {"requests.cpu": f"set by the chart's template in {TEMPLATE}:17"}


def test_a_template_of_two_objects_with_equal_sizes(edge):
    edit(TEMPLATE, BLOCK, "requests: {cpu: 400m}")
    text = Path(TEMPLATE).read_text()
    Path(TEMPLATE).write_text(f"{text}---\n{text.replace('edge', 'edge-two')}")
    assert edge(*PROD) == {"requests.cpu": f"set by the chart's template in {TEMPLATE}:35"}


def test_a_helmfile(edge):
    Path("helmfile.yaml").write_text(
        "releases:\n- name: r\n  chart: ./chart\n  values: [prod.yaml]\n"
        "  set:\n  - {name: edge.resources.limits.memory, value: 2Gi}\n"
    )
    found = edge(".", "--helmfile")
    assert found["requests.cpu"] == "as written in prod.yaml:4"
    assert found["limits.memory"] == "as written in helmfile.yaml:6"
    assert found["limits.cpu"].endswith(f"values.yaml:6; edge.resources.limits.cpu {REMOVES}")


def test_a_chart_in_a_kustomization_with_a_prefix(edge):
    Path("kustomization.yaml").write_text(
        "namePrefix: a-\nhelmGlobals: {chartHome: .}\n"
        "helmCharts:\n- {name: chart, releaseName: r, valuesFile: prod.yaml}\n"
    )
    found = edge(".")
    assert found["requests.cpu"] == "as written in prod.yaml:4"
    assert "default in chart/charts/edge/values.yaml:6" in found["limits.cpu"]


def test_a_plain_plan_probes_nothing(edge, cli, monkeypatch):
    monkeypatch.setattr("podsize._sources.helm.probing.origins.SizeOrigins", None)
    assert "invalid-resources" in cli("plan", *PROD, "--set=edge.resources.requests.cpu=9").out


def test_a_variable_that_reaches_helm_is_named(cli):
    copy("variable-before-helm")
    status, _, said = cli("plan", "chart", "--values", "values.yaml")
    assert status == 2
    assert "guard needs at least one replica" in said
    assert 'values.yaml:1: this value is the Flux variable "GUARD_PODS"' in said


def test_variables_in_a_helm_release(origins):
    copy("variable-before-helm/fixed")
    sizes = "    resources:\n      requests:\n        cpu: ${CPU}\n        memory: ${MEM:=1Gi}\n"
    edit("apps/guard.yaml", "  values:\n", f"  values:\n{sizes}")
    edit("clusters/prod/apps.yaml", "CLUSTER: prod", "CPU: 300m")
    assert origins("clusters/prod") == {
        "requests.cpu": "as written in clusters/prod/apps.yaml:15, through ${CPU}",
        "requests.memory": "as written in apps/guard.yaml:19, through ${MEM}",
    }
