"""A kustomization's `helmCharts`, beside `kustomize build --enable-helm`."""

import subprocess
from pathlib import Path

import pytest
import yaml

from support import argo
from support.builders import policy_data
from support.flux import budget, chart, kustomization, put, read, text

REMOTE = {"name": "web", "repo": "https://charts.invalid", "version": "1.0.0", "releaseName": "a"}
FILE = {"valuesFile": "values.yaml"}
INLINE = {"valuesInline": {"replicas": 3, "resources": {"limits": {"memory": "4Gi"}}}}


@pytest.fixture(autouse=True)
def own_cache(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / ".cache"))


def overlay(entry, **settings):
    text("app/values.yaml", "replicas: 2\nresources:\n  requests:\n    memory: 1Gi\n")
    put("app/kustomization.yaml", {"helmCharts": [entry], **settings})


def built(folder):
    command = ["kustomize", "build", "--enable-helm", folder]
    return list(yaml.safe_load_all(subprocess.run(command, check=True, capture_output=True).stdout))


@pytest.mark.parametrize(
    "entry",
    [
        {},
        FILE | {"releaseName": "shop", "namespace": "own"},
        FILE | INLINE,
        FILE | INLINE | {"valuesMerge": "merge"},
        INLINE | {"valuesMerge": "merge"},
        FILE | INLINE | {"valuesMerge": "replace"},
        INLINE | {"additionalValuesFiles": ["values.yaml"], "includeCRDs": True},
        {"skipHooks": True, "nameTemplate": "plain"},
        REMOTE,
    ],
    ids=str,
)
def test_the_objects_are_those_that_kustomize_builds(entry):
    folder = "app/charts/web-1.0.0/web" if "repo" in entry else "app/charts/web"
    chart(folder)
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
    text(f"{folder}/crds/a.yaml", head + "definition\n")
    hook = "in-{{ .Release.Namespace }}\n  annotations: {helm.sh/hook: pre-install}\n"
    text(f"{folder}/templates/hook.yaml", head + hook)
    overlay({"name": "web", **entry})
    patch = {
        "target": {"kind": "Deployment"},
        "patch": "- {op: add, path: /spec/paused, value: true}",
    }
    settings = {"resources": ["../app"], "namespace": "shop", "namePrefix": "p-"}
    put("prod/kustomization.yaml", settings | {"patches": [patch]})
    for each in ("app", "prod"):
        assert [document.data for document in read(each).documents] == built(each)


GENERATOR = {
    "apiVersion": "builtin",
    "kind": "HelmChartInflationGenerator",
    "metadata": {"name": "web"},
    "name": "web",
    "releaseName": "web",
    "valuesInline": {"replicas": 3, "probe": {"path": "/healthy"}},
}
OTHER = {"apiVersion": "builtin", "kind": "ConfigMapGenerator", "metadata": {"name": "a"}}
OLDER = {"chartName": "web", "releaseName": "web", "values": "values.yaml", "chartHome": "vendor"}


@pytest.mark.parametrize(
    ("settings", "replicas"),
    [
        ({"generators": ["plugins/chart.yaml"]}, 3),
        ({"generators": ["plugins/chart.yaml"], "namespace": "shop"}, 3),
        ({"generators": [yaml.safe_dump(GENERATOR | {"chartHome": "vendor"})]}, 3),
        ({"generators": ["alone.yaml"], "helmGlobals": {"chartHome": "gone"}}, 3),
        ({"generators": ["plugins"]}, 5),
        ({"helmChartInflationGenerator": [OLDER]}, 2),
        ({"helmChartInflationGenerator": [OLDER | {"valuesLocal": {"replicas": 4}}]}, 4),
    ],
    ids=["file", "namespace", "inline", "alone", "patched", "older", "older-inline"],
)
def test_a_generator_gives_the_objects_that_kustomize_builds(settings, replicas):
    for home in ("charts", "vendor"):
        chart(f"app/{home}/web")
        where = "{apiVersion: v1, kind: ConfigMap, metadata: {name: in-{{ .Release.Namespace }}}}"
        text(f"app/{home}/web/templates/where.yaml", where)
    overlay({})
    put("app/plugins/chart.yaml", GENERATOR | FILE, OTHER | {"literals": ["a=b"]})
    put("app/alone.yaml", GENERATOR)
    patch = {
        "target": {"name": "web"},
        "patch": "- {op: add, path: /valuesInline/replicas, value: 5}",
    }
    put("app/plugins/kustomization.yaml", {"resources": ["chart.yaml"], "patches": [patch]})
    put("app/kustomization.yaml", settings)
    objects = [document.data for document in read("app").documents]
    assert objects == built("app")
    assert objects[-1]["spec"]["replicas"] == replicas


def test_a_value_leads_back_to_its_generator(cli):
    chart("app/charts/web")
    put("app/chart.yaml", GENERATOR | {"valuesInline": {"resources": {"limits": {"cpu": 2}}}})
    put("app/kustomization.yaml", {"generators": ["chart.yaml"]})
    assert "as written in app/chart.yaml:10" in cli("plan", ".", "--explain").out


def test_a_remote_chart_is_not_counted_until_it_is_mapped(cli):
    put("app/quota.yaml", budget())
    overlay(REMOTE | FILE, resources=["quota.yaml"], namespace="shop")
    plan = cli("plan", ".", "-o", "json").json
    (entry,) = plan["uncounted"]
    assert "a chart is remote (https://charts.invalid/web 1.0.0)" in entry["reason"]
    assert plan["fit"]["quota"]["declared"] == "unknown"
    assert not Path("app/charts").exists()

    chart("vendor/web")
    put(
        "podsize.yaml",
        policy_data() | {"spec": {"charts": {REMOTE["repo"] + "/web": "vendor/web"}}},
    )
    plan = cli("plan", ".", "-o", "json").json
    assert [(each["name"], each["file"]) for each in plan["workloads"]] == [
        ("a", "app/kustomization.yaml")
    ]
    assert (plan["totals"]["declared"]["pods"], plan["uncounted"]) == (2, [])


def test_a_finding_names_the_value(cli):
    chart("app/charts/web")
    overlay({"name": "web", **FILE})
    text("app/values.yaml", "replicas: 2\nresources:\n  requests:\n    memory: 512m\n")
    put("argocd/app.yaml", argo.application(argo.source("app")))
    findings = cli("plan", "argocd", "-o", "json").json["findings"]
    assert ("app/values.yaml", 4) in [(each["file"], each["line"]) for each in findings]


@pytest.mark.parametrize("path", ["app", "argocd"])
def test_a_size_is_written_as_a_patch(cli, path):
    chart("app/charts/web")
    overlay({"name": "web", "releaseName": "web"})
    put("argocd/app.yaml", argo.application(argo.source("app")))
    result = cli("write", path, "--request", "web/app:cpu=300m")
    assert result.status == 0, result.err
    (container,) = built("app")[0]["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["requests"]["cpu"] == "300m"
    assert cli("write", path, "--request", "web/app:cpu=300m", "--check").status == 0


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"name": "gone"}, "there is no chart at app/charts/gone"),
        ({"name": "../../../web"}, "leaves its repository"),
        ({"name": "web", "valuesFile": "../../values.yaml"}, "leaves its repository"),
        ({"name": "web", "valuesFile": "https://a.invalid/v.yaml"}, "a values file is remote"),
        ({"name": "web", "releaseName": "--help"}, "helm template failed"),
        ({"name": "web", "nameTemplate": "{{ randAlpha 4 }}"}, "nameTemplate is a template"),
        ({"name": "web", "version": 1.1}, "Expected str, got float - at version"),
    ],
)
def test_a_bad_entry_is_not_counted(entry, reason):
    chart("app/charts/web")
    overlay(entry)
    uncounted = read("app").uncounted[0]
    assert reason in uncounted.reason


def test_flux_refuses_the_field():
    chart("app/charts/web")
    overlay({"name": "web"})
    put("cluster/apps.yaml", kustomization("./app"))
    (uncounted,) = read("cluster").uncounted
    assert "Flux refuses that" in uncounted.reason


def test_a_plugin_over_a_kustomization_points_at_the_folder():
    chart("app/charts/web")
    overlay({"name": "web"})
    put("argocd/app.yaml", argo.application(argo.source("app", plugin={"name": "with-helm"})))
    (uncounted,) = read("argocd").uncounted
    assert "give the source's folder as PATH" in uncounted.way_out
    assert [each.data["kind"] for each in read("app").documents] == ["Deployment"]
