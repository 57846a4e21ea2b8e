"""Charts, rendered by the real Helm."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from podsize._app.environment import EnvironmentSpec
from podsize._app.run import Run
from podsize._cli.output import Terminal
from podsize._cli.writing import write_changes
from podsize._model.objects.edits import Edit
from podsize._model.values.keys import Key
from podsize._policy.overrides.flags import Overrides

from live.control_plane import program
from support.builders import ROOT, policy_data, write_yaml

GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
SIZED = {"requests": {"cpu": 1, "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
LAYER = "chart/values.podsize.yaml"


def helm(*args, **options):
    done = subprocess.run([program("helm"), *args], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pod(name, resources, notes="{}"):
    head = f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n  annotations: {notes}\n"
    return f"{head}spec:\n  containers:\n  - name: app\n    resources: {resources}\n---\n"


def chart(values, *pods, folder="chart"):
    Path(folder, "templates").mkdir(parents=True)
    name = os.path.basename(folder)
    Path(folder, "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
    Path(folder, "values.yaml").write_text(values)
    Path(folder, "templates/pods.yaml").write_text("".join(pods))


def pod_specs(*flags):
    objects = yaml.safe_load_all(helm("template", "--skip-tests", "chart", *flags))
    workloads = (o for o in objects if o and o["kind"] in ("Pod", "Deployment"))
    return {o["metadata"]["name"]: o["spec"].get("template", o)["spec"] for o in workloads}


def resources(*flags):
    return {
        name: spec["containers"][0].get("resources") for name, spec in pod_specs(*flags).items()
    }


def set_policy(**spec):
    write_yaml(Path("podsize.yaml"), policy_data(**spec))


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def write(cli):
    def twice(*flags):
        templates = {p: p.read_bytes() for p in Path("chart/templates").glob("*.yaml")}
        result = cli("write", "chart", *flags)
        assert result.status == 0, result.err
        assert cli("write", "chart", "--check", *flags).status == 0
        assert all(path.read_bytes() == content for path, content in templates.items())
        return " ".join(result.err.split())

    return twice


def test_flags_reach_helm_and_test_hooks_are_not_counted(cli):
    helm("create", "chart")
    flags = "--release", "shop", "--set", "replicaCount=3", "-n", "prod"
    plan = cli("plan", ".", *flags, "-o", "json").json
    [workload] = plan["workloads"]
    assert (workload["namespace"], workload["name"]) == ("prod", "shop-chart")
    assert (workload["file"], workload["line"]) == ("chart/templates/deployment.yaml", None)
    assert plan["totals"]["declared"]["pods"] == 3


def test_a_resize_is_spliced_into_the_charts_values(write):
    helm("create", "chart")
    before = Path("chart/values.yaml").read_text()
    write("--request", "cpu=300m")
    block = "\nresources:\n  requests:\n    cpu: 300m\n"
    assert Path("chart/values.yaml").read_text() == before.replace("\nresources: {}\n", block)
    assert not Path(LAYER).exists()


@pytest.mark.parametrize("text", ["", "# none", "{}\n", "null\n", "---\n~", "replicaCount: 2\r\n"])
def test_a_resize_goes_to_the_last_values_file(write, text):
    helm("create", "chart")
    Path("common.yaml").write_text("resources: {requests: {cpu: 1}, limits: {cpu: 2}}\n")
    Path("a,b.yaml").write_bytes(text.encode())
    before = everything()
    write("--values", "common.yaml", "--values", "a,b.yaml", "--request", "cpu=300m")
    assert {path for path, content in everything().items() if content != before[path]} == {
        Path("a,b.yaml")
    }
    wanted = {"requests": {"cpu": "300m"}, "limits": {"cpu": "600m"}}
    assert yaml.safe_load(Path("a,b.yaml").read_text())["resources"] == wanted


def test_a_policy_goes_into_its_own_file_and_is_recomputed(cli, write):
    helm("create", "chart")
    values = Path("chart/values.yaml").read_text()
    placement = {"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "a", "operator": "Exists"}]}
    set_policy(classes=[{**GENERAL, **placement}])
    assert f"--values {LAYER}" in write()
    [spec] = pod_specs("--values", LAYER).values()
    assert spec["containers"][0]["resources"] == SIZED
    assert {field: spec[field] for field in placement} == placement
    assert Path("chart/values.yaml").read_text() == values
    assert "podsize.dev/written" not in Path(LAYER).read_text()
    Path("podsize.yaml").unlink()
    assert cli("write", "chart", "--check").status == 0
    set_policy(classes=[GENERAL])
    write("--values", LAYER, "--request", "memory=2Gi")
    assert yaml.safe_load(Path(LAYER).read_text()) == {"resources": {"requests": {"cpu": 2}}}
    set_policy()
    write()
    assert yaml.safe_load(Path(LAYER).read_text()) == {}


def test_a_memory_flag_is_stored_as_a_pod_annotation(cli, write):
    helm("create", "chart")
    write("--memory", "2Gi")
    values = yaml.safe_load(Path("chart/values.yaml").read_text())
    assert values["podAnnotations"] == {"podsize.dev/memory": "2Gi"}
    assert yaml.safe_load(Path(LAYER).read_text())["resources"]["limits"] == {"memory": "2Gi"}
    assert cli("write", "chart", "--check").status == 0


def test_values_are_found_whatever_they_are_called(write):
    workers = pod("{{ .name }}", "{{ toJson .resources }}")
    chart(
        "size: {}\npodAnnotations: {}\nb: {cores: 100m}\nc: {}\nasks: {}\n"
        "workers:\n- name: e\n  resources: {}\n- name: f\n  resources: {}\n",
        pod("a", "{{ toJson .Values.size }}", "{{ toJson .Values.podAnnotations }}"),
        pod("b", "{requests: {cpu: {{ .Values.b.cores }} }}"),
        pod("c", "{{ toJson .Values.c.resources }}"),
        pod("d", "{requests: {{ toJson .Values.asks }} }"),
        f"{{{{ range .Values.workers }}}}\n{workers}{{{{ end }}}}\n",
        pod(
            "preset",
            '{{ .Values.resources | default (dict "limits" (dict "memory" "1Gi")) | toJson }}',
        ),
    )
    chart("resources: {}\n", pod("g", "{{ toJson .Values.resources }}"), folder="chart/charts/db")
    Path("prod.yaml").write_text("")
    assert "no-helm-value" not in write("--values", "prod.yaml", "--request", "cpu=300m")
    wanted = {"requests": {"cpu": "300m"}}
    preset = {**wanted, "limits": {"memory": "1Gi"}}
    assert resources("--values", "prod.yaml") == {
        **dict.fromkeys("abcdefg", wanted),
        "preset": preset,
    }


def test_what_no_value_reaches_is_a_warning(write):
    scaled = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: c\n  annotations: "
    scaled += (
        '{podsize.dev/max-replicas: "3"}\nspec:\n  selector: {matchLabels: {a: b}}\n  template:\n'
    )
    scaled += "    metadata: {labels: {a: b}}\n    spec: {containers: [{name: app}]}\n"
    chart("resources: {}\n", pod("a", "{{ toJson .Values.resources }}"), pod("b", "{}"), scaled)
    said = write("--request", "cpu=2")
    assert "Pod default/b: no value of the chart reaches requests.cpu of container app" in said
    assert "[not-in-chart] Deployment default/c: its HorizontalPodAutoscaler" in said
    assert resources() == {"a": {"requests": {"cpu": 2}}, "b": {}, "c": None}
    assert "--set beats" in write("--set", "resources.requests.cpu=1", "--request", "a:cpu=3")


def test_a_value_that_another_container_shares_is_refused(cli, write):
    chart("resources: {}\n", *(pod(name, "{{ toJson .Values.resources }}") for name in "ab"))
    before = everything()
    for more in ((), ("--request", "b:cpu=3")):
        result = cli("write", "chart", "--request", "a:cpu=2", *more)
        assert (result.status, everything()) == (2, before)
        assert "the value resources.requests.cpu sets both" in result.err
    write("--request", "cpu=2")


def test_a_chart_that_takes_no_sizes_is_told_of_once(write):
    chart("", *(pod(name, "{requests: {cpu: 1, memory: 1Gi}}") for name in "abcd"))
    said = write("--request", "cpu=2")
    assert (said.count("[no-helm-value]"), "And 3 more like it" in said) == (1, True)
    assert write("--request", "cpu=2", "--all").count("[no-helm-value]") == 4


def test_the_policy_can_say_where_the_values_are(cli, write):
    chart("", pod("a", '{{ dig "x" "y" "z" dict .Values.AsMap | toJson }}'))
    assert "no-helm-value" in write("--request", "cpu=2")
    set_policy(helm={"resources": {"a/*": "x.wrong"}})
    assert "does not come out as planned" in cli("write", "chart", "--request", "cpu=2").err
    set_policy(helm={"resources": {"a/*": "x.y.z"}})
    write("--request", "cpu=2")
    assert resources() == {"a": {"requests": {"cpu": 2}}}


def test_an_hpa_target_is_written_with_a_resize(cli):
    helm("create", "chart")
    run = Run(EnvironmentSpec(paths=("chart",), settings=("autoscaling.enabled=true",)), Terminal())
    key = Key("autoscaling", "HorizontalPodAutoscaler", "default", "release-name-chart")
    edit = Edit(("spec", "metrics", 0, "resource", "target", "averageUtilization"), 65)
    plan = run.plan(run.only_environment, Overrides(edits={key: [edit]}))
    assert write_changes(run, [plan]) == 0
    assert "  targetCPUUtilizationPercentage: 65\n" in Path("chart/values.yaml").read_text()


def test_helms_error_is_passed_on(cli):
    chart("", '{{ required "give a colour" .Values.colour }}')
    result = cli("plan", "chart")
    assert result.status == 2
    assert "helm template failed" in result.err and "give a colour" in result.err


def test_the_plugin_post_renders(cli, tmp_path):
    helm("create", "chart")
    set_policy(classes=[{**GENERAL, "namespace": "shop"}])
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    env = {**os.environ, "HELM_DATA_HOME": str(tmp_path / "helm"), "PATH": path}
    helm("plugin", "install", ROOT / "deploy" / "helm-plugin", env=env)
    arguments = (f"--post-renderer-args={word}" for word in ("-n", "shop", "--report", "plan.json"))
    text = helm("template", "chart", "--post-renderer", "podsize", *arguments, env=env)
    objects = {data["kind"]: data for data in yaml.safe_load_all(text) if data}
    resources = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["resources"]
    assert resources == SIZED | {"requests": {"cpu": "1", "memory": "1Gi"}}
    assert "resources" not in objects["Pod"]["spec"]["containers"][0]
    assert json.loads(Path("plan.json").read_text())["totals"]["declared"]["pods"] == 1


def test_a_schema_that_refuses_some_probes_hides_no_value(write):
    chart("resources: {}\nlocked: {resources: {}}\n", pod("a", "{{ toJson .Values.resources }}"))
    closed = {"properties": {"resources": {"additionalProperties": False}}}
    Path("chart/values.schema.json").write_text(json.dumps({"properties": {"locked": closed}}))
    write("--request", "cpu=2")
    assert resources() == {"a": {"requests": {"cpu": 2}}}


def test_each_environment_can_name_its_own_policy_values(write):
    helm("create", "chart")
    set_policy(classes=[GENERAL])
    Path("dev.yaml").write_text("")
    Path("prod.yaml").write_text("resources: {limits: {memory: 4Gi}}\n")
    write("--values", "dev.yaml")
    write("--values", "prod.yaml", "--values", "prod.podsize.yaml")
    assert yaml.safe_load(Path("values.podsize.yaml").read_text()) == {"resources": SIZED}
    prod = yaml.safe_load(Path("prod.podsize.yaml").read_text())
    assert prod == {"resources": {"requests": {"cpu": 4}}}
    assert "Nothing to change" in write("--values", "prod.yaml")


FROM_VALUES = "{{ toJson .Values.resources }}"


def test_an_empty_json_values_file_stays_json(write):
    chart("resources: {}\n", pod("web", FROM_VALUES))
    Path("prod.json").write_text("{}\n")
    write("--values", "prod.json", "--request", "cpu=300m")
    assert json.loads(Path("prod.json").read_text()) == {"resources": {"requests": {"cpu": "300m"}}}


def test_what_helm_ignores_need_not_be_readable(cli):
    chart("resources: {}\n", pod("web", FROM_VALUES))
    Path("chart/.helmignore").write_text("pipe\n")
    os.mkfifo("chart/pipe")
    assert cli("write", "chart/Chart.yaml", "--request", "cpu=300m").status == 0
    assert resources() == {"web": {"requests": {"cpu": "300m"}}}


def test_values_cannot_come_from_standard_input(cli):
    chart("resources: {}\n", pod("web", FROM_VALUES))
    result = cli("plan", "chart", "--values", "-")
    assert (result.status, "--values cannot be standard input" in result.err) == (2, True)


@pytest.mark.parametrize("flags", [(), ("--request", "web:cpu=300m")])
def test_no_policy_keeps_the_values_that_this_render_hides(write, flags):
    worker = pod("worker", "{{ toJson .Values.worker.resources }}")
    values = "resources: {requests: {cpu: 1}}\nworker: {enabled: true, resources: {}}\n"
    chart(values, pod("web", FROM_VALUES), "{{ if .Values.worker.enabled }}\n", worker, "{{ end }}")
    set_policy(classes=[GENERAL])
    write()
    before = Path(LAYER).read_text()
    Path("podsize.yaml").unlink()
    write("--set", "worker.enabled=false", *flags)
    assert "worker" in before
    assert Path(LAYER).read_text() == before


def test_no_policy_still_lets_a_resize_take_a_value_over(write):
    chart("resources: {}\n", pod("web", FROM_VALUES))
    set_policy(classes=[GENERAL])
    write()
    Path("podsize.yaml").unlink()
    write("--request", "cpu=300m")
    assert resources("--values", LAYER)["web"] == SIZED | {
        "requests": {"cpu": "300m", "memory": "1Gi"}
    }
