"""Writing a chart's values, with a stand-in for Helm that renders one fixed chart."""

import sys
from pathlib import Path

import pytest
import yaml

from podsize._app.environment import Environment
from podsize._app.planning import plan_environment
from podsize._environments.reading import read_paths
from podsize._environments.render_pool import Reader
from podsize._policy.overrides.flags import parse_flags
from podsize._write.plan import unwritable
from podsize._write.request import WriteRequest

from support.builders import write_yaml

# Pods a and b take their resources from one value. Pod c has its own in the template.
HELM = """
import base64, json, pathlib, sys, yaml

def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: merged(old.get(key), value) for key, value in new.items()}}

chart, values = pathlib.Path(sys.argv[-1]), {}
files = [arg.partition("=")[2].strip('"') for arg in sys.argv if arg.startswith("--values=")]
for file in (chart / "values.yaml", *files):
    values = merged(values, yaml.safe_load(pathlib.Path(file).read_text()))
objects = []
for name in "abc":
    resources = {"requests": {"cpu": "1"}} if name == "c" else values["resources"]
    metadata = {"name": name, "annotations": values["notes"].get(name, {})}
    spec = {"containers": [{"name": "app", "resources": resources}]}
    objects.append({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
if (chart / "templates/podsize-values.yaml").exists():
    text = base64.b64encode(json.dumps(values).encode()).decode()
    objects.append({"apiVersion": "v1", "kind": "PodsizeValues", "json": text})
print(yaml.safe_dump_all(objects))
"""
VALUES = Path("chart/values.yaml")


@pytest.fixture(autouse=True)
def chart(cli, tmp_path, monkeypatch):
    helm = tmp_path / "helm"
    helm.write_text(f"#!{sys.executable}{HELM}")
    helm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    write_yaml(Path("chart/Chart.yaml"), {"name": "chart"})
    write_yaml(VALUES, {"resources": {"requests": {"cpu": "1"}}, "notes": {}})


def files():
    return {path: path.read_bytes() for path in Path("chart").iterdir()}


def test_a_shared_value_is_written_if_all_that_it_feeds_change_alike(cli):
    assert cli("write", "chart", "--request", "a:cpu=2", "--request", "b:cpu=2").status == 0
    assert yaml.safe_load(VALUES.read_text())["resources"] == {"requests": {"cpu": "2"}}


def test_a_resize_that_would_move_another_container_is_refused(cli):
    before = files()
    result = cli("write", "chart", "--request", "a:cpu=2")
    assert (result.status, files()) == (2, before)
    assert "the value resources.requests.cpu sets both" in result.err


def test_a_derived_size_that_would_move_another_container_is_refused(cli):
    notes = {"a": {"podsize.dev/memory": "1Gi"}}
    write_yaml(VALUES, {"resources": {"requests": {"cpu": "1"}}, "notes": notes})
    before = files()
    result = cli("write", "chart")
    assert (result.status, files()) == (2, before)
    assert "sets both" in result.err


def test_a_chart_names_the_fields_that_no_value_reaches():
    contents = read_paths(["chart"])
    plan = plan_environment(Environment(contents, "shop"), None, parse_flags((), (), ["cpu=2"]))
    (field,) = unwritable(WriteRequest(contents, plan.analysis, None, Reader()))
    assert (field.key.namespace, field.key.name) == ("shop", "c")
    assert field.path == ("spec", "containers", 0, "resources", "requests", "cpu")
