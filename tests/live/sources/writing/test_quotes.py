"""Whole cores in values files and patches, through the real Helm and Kustomize."""

import json
from pathlib import Path

import pytest
import yaml

from support.builders import container, deployment, policy_data, write_yaml
from support.writing import written

PLAIN = "{{ toJson .Values.resources }}"
TEXT_ONLY = {"type": "string"}
for key in ("cpu", "requests", "resources"):
    TEXT_ONLY = {"properties": {key: TEXT_ONLY}}


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def chart(values, resources=PLAIN, schema=None):
    template = yaml.safe_dump(deployment({**container(), "resources": "HERE"}))
    put("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    put("web/templates/web.yaml", template.replace("HERE", resources))
    put("web/values.yaml", f"resources:\n  requests:\n    {values}\n")
    if schema:
        put("web/values.schema.json", json.dumps(schema))


@pytest.mark.parametrize(
    ("old", "resources", "schema", "new"),
    [
        ("500m", PLAIN, None, "1"),
        ("'500m'", PLAIN, None, "'1'"),
        ("500m", PLAIN, TEXT_ONLY, '"1"'),
        ("500m", "{requests: {cpu: {{ trim .Values.resources.requests.cpu }} }}", None, '"1"'),
    ],
)
def test_a_value_is_a_number_if_the_chart_takes_one(cli, old, resources, schema, new):
    chart(f"cpu: {old}", resources, schema)
    changes = written(cli, "web", "--request", "cpu=1")
    assert changes == {"web/values.yaml": [f"-    cpu: {old}", f"+    cpu: {new}"]}


def test_a_layer_has_numbers_but_is_not_written_again_for_its_quotes(cli):
    chart("memory: 1Gi")
    general = {"name": "general", "default": True, "cpuPerGi": 1}
    write_yaml(Path("podsize.yaml"), policy_data(classes=[general]))
    assert "+    cpu: 1" in written(cli, "web")["web/values.podsize.yaml"]
    layer = Path("web/values.podsize.yaml")
    layer.write_text(layer.read_text().replace("cpu: 1", 'cpu: "1"'))
    assert written(cli, "web") == {}


PATH = "/spec/template/spec/containers/0/resources/requests/cpu"


@pytest.mark.parametrize(
    ("value", "line"), [(None, "cpu: 1"), ("300m", "value: 1}"), ("'300m'", "value: '1'}")]
)
def test_patches_follow_the_same_rule(cli, value, line):
    put("base/web.yaml", yaml.safe_dump(deployment(container(requests={"cpu": "500m"}))))
    put("base/kustomization.yaml", "resources: [web.yaml]\n")
    put("dev/kustomization.yaml", "resources: [../base]\n")
    patches = "patches: [{path: size.yaml, target: {kind: Deployment}}]\n" if value else ""
    put("prod/kustomization.yaml", f"resources: [../base]\n{patches}")
    if value:
        put("prod/size.yaml", f"- {{op: replace, path: {PATH}, value: {value}}}\n")
    changes = written(cli, "prod", "--request", "cpu=1")
    assert any(each.endswith(line) for lines in changes.values() for each in lines), changes


def test_it_takes_one_render_to_learn_that_a_chart_takes_numbers(cli, calls):
    def runs(cpu):
        chart("cpu: 500m")
        calls.taken()
        assert cli("write", "web", "--no-cache", "--request", f"cpu={cpu}").status == 0
        return calls.taken()["helm"]

    assert runs("1") == runs("900m") + 1


def test_quotes_stay_if_another_field_needs_them(cli):
    chart("cpu: 500m", f"{PLAIN}\n        args: [{{{{ toJson .Values.resources.requests.cpu }}}}]")
    assert written(cli, "web", "--request", "cpu=1")["web/values.yaml"][-1] == '+    cpu: "1"'
