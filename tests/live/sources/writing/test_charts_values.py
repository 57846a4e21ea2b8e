"""Finding a chart's values, and keeping each environment's apart."""

import shutil
from pathlib import Path

import pytest
import yaml

from support.argo import web_chart, write
from support.builders import ROOT, policy_data, write_yaml
from support.writing import helm_sizes, printed, refused, written

SERVICES = """{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}}
data:
  {{- range $key, $text := $service.secrets }}
  {{ $key }}: {{ $text | b64enc }}
  {{- end }}
---
apiVersion: v1
kind: Pod
metadata: {name: {{ $name }}}
spec:
  containers:
  - name: app
    image: {{ $service.image }}
    {{- with $service.resources }}
    resources: {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end }}
"""
JOB = """apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, resources: {{ toJson .Values.resources }}}]
"""


def case(name):
    shutil.copytree(ROOT / "tests/cases/writing" / name, ".", dirs_exist_ok=True)


def services(template):
    write("c/Chart.yaml", "apiVersion: v2\nname: big\nversion: 0.1.0\n")
    entries = (f"  s{i}: {{image: example.invalid/a, secrets: {{}}}}\n" for i in range(41))
    write("c/values.yaml", "services:\n" + "".join(entries))
    write("c/templates/all.yaml", template)


def test_many_values_that_break_alike_hide_no_other(cli):
    services(SERVICES)
    written(cli, "c", "--request", "cpu=300m")
    pods = [each for each in printed("helm", "template", "c") if each["kind"] == "Pod"]
    sizes = [pod["spec"]["containers"][0]["resources"] for pod in pods]
    assert sizes == [{"requests": {"cpu": "300m"}}] * 41


def test_probing_says_once_that_it_stopped(cli, monkeypatch):
    monkeypatch.setattr("podsize._sources.helm.probing.probes.MOST_RENDERS", 6)
    services(SERVICES.replace("$service.resources", "$service.size"))
    said = cli("write", "c", "--request", "cpu=300m").err
    assert (said.count("[probing-stopped]"), "no-helm-value" in said) == (1, False)


def test_an_init_container_follows_the_value_that_it_shares(cli):
    case("init-shares-value")
    flags = "web", "--values", "prod.yaml", "--release", "web", "--request", "web/app:cpu=300m"
    said = " ".join(cli("write", *flags, "--diff").err.split())
    assert "the value resources also sizes init container copy in Deployment" in said
    assert written(cli, *flags) == {"prod.yaml": ["+resources:", "+  requests:", "+    cpu: 300m"]}
    assert "must differ" in refused(cli, *flags[:-1], "web/app:cpu=1", "--request=web/copy:cpu=2")


def test_a_job_follows_unless_it_would_lose_memory(cli):
    web_chart()
    write("charts/web/templates/job.yaml", JOB)
    write("prod.yaml", "resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}\n")
    flags = "charts/web", "--values", "prod.yaml", "--release", "web", "--request"
    assert "must differ" in refused(cli, *flags, "web:memory=512Mi")
    assert "[value-shared]" in cli("write", *flags, "web:memory=2Gi").err
    assert helm_sizes("-f", "prod.yaml")["limits"] == {"memory": "2Gi"}


@pytest.mark.parametrize("web", [(), ("--request", "web:cpu=2")])
def test_a_job_that_falls_back_on_a_shared_value_gets_its_own(cli, web):
    web_chart()
    job = JOB.replace(
        "toJson .Values.resources", "toJson (.resources | default $.Values.resources)"
    )
    job = job.replace("{name: migrate}", "{name: web-{{ .name }}}")
    write("charts/web/templates/job.yaml", f"{{{{ range .Values.jobs }}}}\n---\n{job}{{{{ end }}}}")
    write("prod.yaml", "jobs:\n- name: first\n- name: second\n")
    flags = "charts/web", "--values", "prod.yaml", "--release", "web", *web
    written(cli, *flags, "--request", "web-second:cpu=300m")
    objects = printed("helm", "template", "web", "charts/web", "-f", "prod.yaml")
    pods = {each["metadata"]["name"]: each["spec"]["template"]["spec"] for each in objects}
    requests = {name: pod["containers"][0]["resources"]["requests"] for name, pod in pods.items()}
    assert requests.pop("web-second") == {"cpu": "300m", "memory": "128Mi"}
    assert {str(each["cpu"]) for each in requests.values()} == {"2" if web else "100m"}


def test_a_second_environment_gets_its_own_policy_values(cli):
    case("shared-values-layer")
    assert list(written(cli, "web", "--values", "web/values-prod.yaml")) == [
        "web/values.podsize.yaml"
    ]
    own = "web/values-dev.podsize.yaml"
    assert list(written(cli, "web", "--values", "web/values-dev.yaml")) == [own]
    prod = helm_sizes("-f", "web/values-prod.yaml", "-f", "web/values.podsize.yaml", chart="web")
    dev = helm_sizes("-f", "web/values-dev.yaml", "-f", own, chart="web")
    assert (prod["limits"]["memory"], dev["limits"]["memory"]) == ("4Gi", "256Mi")
    assert "add --values NAME.podsize.yaml" in refused(cli, "web")


def test_named_environments_each_get_theirs_in_one_run(cli):
    case("shared-values-layer")
    policy = yaml.safe_load(Path("podsize.yaml").read_text())
    policy["spec"]["environments"] = [
        {"name": name, "paths": ["web"], "values": f"web/values-{name}.yaml"}
        for name in ("prod", "dev")
    ]
    write_yaml(Path("podsize.yaml"), policy)
    assert set(written(cli)) == {"web/values-prod.podsize.yaml", "web/values-dev.podsize.yaml"}


@pytest.mark.parametrize("own", ["replicas: 2\n", "resources: {requests: {cpu: 2}}\n"])
def test_a_charts_defaults_change_only_if_every_other_environment_overrides_them(cli, own):
    web_chart()
    write("prod.yaml", own)
    dev = {"name": "dev", "paths": ["charts/web"]}
    environments = [dev, dev | {"name": "prod", "values": "prod.yaml"}]
    write_yaml(Path("podsize.yaml"), policy_data(environments=environments))
    flags = "--env", "dev", "--request", "cpu=300m"
    if "cpu" in own:
        assert list(written(cli, *flags)) == ["charts/web/values.yaml"]
    else:
        assert "would also move Deployment release-name in prod" in refused(cli, *flags)


def test_a_named_values_file_changes_and_the_environments_that_move_are_listed(cli):
    case("bare-chart-moves-staging")
    request = "--request", "web:cpu=750m", "--diff"
    deployed = cli("write", "apps", "--env", "production", *request)
    assert ("+++ chart/prod.yaml" in deployed.out, "staging" in deployed.err) == (True, False)
    bare = cli("write", "chart", "--values", "chart/sizes.yaml", *request)
    assert (bare.status, "+++ chart/sizes.yaml" in bare.out) == (0, True)
    assert ("production" in bare.err, "staging" in bare.err) == (True, True)


@pytest.mark.parametrize("text", ["colour: red\n", "{}\n---\na: b\n", "kind: ConfigMap\n"])
def test_a_file_of_the_users_that_is_named_like_podsizes_is_not_replaced(cli, text):
    case("shared-values-layer")
    write("mine.podsize.yaml", text)
    flags = "--values", "web/values-prod.yaml", "--values", "mine.podsize.yaml"
    assert "podsize did not write these values" in refused(cli, "web", *flags)
