"""Sizes in values, patches and variables that reach no container."""

import shutil
import subprocess

import pytest

from podsize._sources.helm import rendering

from support.builders import ROOT, manifest
from support.flux import TEMPLATE, chart, holding, kustomization, put, release, text, web

SIZES = {"requests": {"cpu": "20m", "memory": "300Mi"}}
WORKER = TEMPLATE.replace("{{ .Release.Name }}", "worker").replace(".Values.", ".Values.worker.")


def unused(cli, *args):
    result = cli("plan", *args, "-o", "json")
    assert result.json["workloads"], result.err
    found = (each for each in result.json["findings"] if each["code"] == "value-unused")
    return [(each["file"], each["line"], each["message"]) for each in found]


def with_values(cli, *layers):
    for number, values in enumerate(layers):
        put(f"{number}.yaml", values)
    return unused(cli, "charts/web", *(f"--values={n}.yaml" for n in range(len(layers))))


@pytest.fixture
def renders(monkeypatch):
    calls, real = [], rendering.run_program
    monkeypatch.setattr(rendering, "run_program", lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


@pytest.mark.parametrize("more", [(), ("limitrange.yaml",)])
def test_sizes_under_a_subcharts_switch_name_the_key_that_it_reads(cli, more):
    shutil.copytree(ROOT / "tests/cases/output/subchart-wrong-key", ".", dirs_exist_ok=True)
    [(file, line, message)] = unused(cli, "chart", *more, "--values", "prod.yaml")
    assert (file, line) == ("prod.yaml", 2)
    assert message.startswith("stateExporter.resources reaches no container")
    assert "reads state-exporter.resources" in message
    assert unused(cli, "chart", *more, "--values", "fixed/prod.yaml") == []


def test_sizes_for_a_subchart_do_not_count_at_the_top_or_while_it_is_off(cli):
    shutil.copytree(ROOT / "tests/cases/output/subchart-wrong-key", ".", dirs_exist_ok=True)
    put("top.yaml", {"resources": SIZES})
    assert "reads state-exporter.resources" in unused(cli, "chart", "--values=top.yaml")[0][2]
    text("chart/templates/web.yaml", web())
    put("off.yaml", {"stateExporter": {"enabled": False}, "state-exporter": {"resource": SIZES}})
    assert unused(cli, "chart", "--values=off.yaml") == []


@pytest.mark.parametrize(
    ("values", "wrong", "right"),
    [
        ({"replicaCount": 3}, "replicaCount", "replicas"),
        ({"resource": SIZES}, "resource", "resources"),
        ({"web": {"resources": SIZES}}, "web.resources", "resources"),
    ],
)
def test_a_wrong_key_gets_the_right_one(cli, values, wrong, right):
    chart()
    [(_, _, message)] = with_values(cli, values)
    assert message.startswith(f"{wrong} reaches") and f"reads {right}:" in message


def test_a_flag_is_named(cli):
    chart()
    [(_, _, message)] = unused(cli, "charts/web", "--set", "replicaCount=3")
    assert message.startswith("--set replicaCount reaches")


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("", {"resources": SIZES, "replicas": 4}),
        ("", {"old": {"enabled": False, "resources": SIZES}}),
        (
            f'{{{{ if eq .Values.mode "split" }}}}\n{WORKER}{{{{ end }}}}',
            {"mode": "one", "worker": {"resources": SIZES, "replicas": 5}},
        ),
        (
            WORKER.replace("  replicas:", "  # {{ if not .Values.hpa }}").replace(
                "  selector:", "  # {{ end }}\n  selector:"
            ),
            {"hpa": True, "worker": {"replicas": 5}},
        ),
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
            "data: {all: {{ toJson .Values.jobs | quote }} }",
            {"jobs": {"a": {"resources": SIZES}}},
        ),
    ],
    ids=["used", "disabled", "other mode", "autoscaled", "in a ConfigMap"],
)
def test_what_is_or_could_be_read_costs_no_render(cli, renders, template, values):
    chart()
    text("charts/web/templates/more.yaml", template)
    assert (with_values(cli, values), len(renders)) == ([], 1)


def test_a_render_clears_a_key_that_a_template_computes(cli):
    chart()
    count = '{{ mul 2 (index .Values (print "repl" "icaCount")) }}'
    text("charts/web/templates/more.yaml", web("more", count))
    [(_, _, message)] = with_values(cli, {"replicaCount": 3, "resource": SIZES})
    assert message.startswith("resource reaches")


def test_a_later_layer_takes_a_value_away(cli):
    chart()
    assert with_values(cli, {"resources": SIZES}, {"resources": {"requests": {"cpu": 1}}}) == []
    assert with_values(cli, {"web": {"resources": SIZES}}, {"web": None}) == []


def test_a_file_that_another_release_reads_is_in_use(cli, renders):
    chart()
    chart("charts/worker")
    text("charts/worker/templates/web.yaml", WORKER)
    put("both.yaml", {"worker": {"resources": SIZES, "replicas": 5}})
    assert len(unused(cli, "charts/web", "--values=both.yaml")) == 2
    renders.clear()
    assert unused(cli, "charts/web", "charts/worker", "--values=both.yaml", "--no-cache") == []
    assert len(renders) == 2


def test_a_helm_release_is_told_without_what_a_secret_holds(cli):
    chart()
    secret = holding("Secret", "s", **{"values.yaml": "hunter2: {replicas: 77}"})
    put("apps/secret.yaml", secret)
    sources = [{"kind": "Secret", "name": "s"}]
    put("apps/web.yaml", release(values={"resource": SIZES}, valuesFrom=sources))
    put("clusters/one/apps.yaml", kustomization("./apps"))
    [(file, _, message)] = unused(cli, ".")
    assert (file, "reads resources:" in message) == ("apps/web.yaml", True)


def test_a_patch_whose_target_matches_nothing(cli):
    text("base/web.yaml", web())
    put("base/kustomization.yaml", {"resources": ["web.yaml"], "namePrefix": "shop-"})
    put("prod/more.yaml", [{"op": "replace", "path": "/spec/replicas", "value": 3}])

    def aimed_at(name):
        patch = {"path": "more.yaml", "target": {"kind": "Deployment", "name": name}}
        put("prod/kustomization.yaml", {"resources": ["../base"], "patches": [patch]})
        return unused(cli, "prod")

    [(file, line, message)] = aimed_at("shop-wbe")
    assert (file, line, "has Deployment/shop-web" in message) == ("prod/more.yaml", 1, True)
    assert aimed_at("web") == aimed_at("shop-web") == aimed_at("sh.*") == []


def test_a_patch_for_an_object_that_is_deleted_is_no_finding(cli):
    text("prod/all.yaml", f"{web()}---\n{web('queue')}")
    put("prod/more.yaml", [{"op": "replace", "path": "/spec/replicas", "value": 3}])
    put("prod/gone.yaml", manifest("apps/v1", "Deployment", "queue") | {"$patch": "delete"})
    patches = [{"path": "more.yaml", "target": {"name": "queue"}}, {"path": "gone.yaml"}]
    put("prod/kustomization.yaml", {"resources": ["all.yaml"], "patches": patches})
    assert unused(cli, "prod") == []


def test_a_variable_that_no_manifest_reads(cli):
    text("apps/web.yaml", web(replicas="${REPLICAS}", memory="${WEB_MEMORY:=1Gi}"))
    variables = {"REPLICAS": "2", "WEBB_MEMORY": "2Gi", "PORT": "80"}
    put("clusters/one/apps.yaml", kustomization("./apps", postBuild={"substitute": variables}))
    [(file, _, message)] = unused(cli, ".")
    assert (file, "reads WEB_MEMORY" in message) == ("clusters/one/apps.yaml", True)


def test_the_key_beside_it_is_suggested_after_one_more_render(cli, renders):
    chart()
    [(_, _, message)] = with_values(cli, {"appResources": SIZES})
    assert ("reads resources:" in message, len(renders)) == (True, 4)


def test_a_diff_tells_of_it_only_in_the_change_that_brings_it(cli):
    def commit():
        for command in ("init", "-q"), ("add", "."), ("commit", "-qm", "A step"):
            identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
            subprocess.run(["git", *identity, *command], check=True)

    def told():
        result = cli("diff", "charts/web", "--values=prod.yaml", "--base=HEAD")
        assert result.status == 0, result.err
        return "value-unused" in result.out + result.err

    chart()
    put("prod.yaml", {"replicas": 2})
    commit()
    put("prod.yaml", {"replicas": 2, "resource": SIZES})
    assert told()
    commit()
    put("prod.yaml", {"replicas": 3, "resource": SIZES})
    assert not told()
