"""A cached or spared run sees every file and value that Helm reads."""

import os

import pytest

from podsize._sources.helm.source import ChartRef
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

from support.argo import application, counts, source, web_chart, write
from support.flux import put

COUNT = '{{ (.Files.Get "count.yaml" | fromYaml).count }}'
DEFINED = f'{{{{ define "count" }}}}{COUNT}{{{{ end }}}}'
POD = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: other}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: other}}
  template:
    metadata: {labels: {app: other}}
    spec: {containers: [{name: app, image: example.invalid/web}]}
"""


@pytest.fixture(autouse=True)
def chart(cli):
    web_chart()


@pytest.mark.parametrize(
    ("name", "text", "replicas"),
    [
        ("files/count.tpl", COUNT, '{{ tpl (.Files.Get "files/count.tpl") . }}'),
        ("templates/HelmChart.yaml", DEFINED, '{{ include "count" . }}'),
        ("templates/_notes.md", DEFINED, '{{ include "count" . }}'),
        ("README.md", "", '{{ ((index . `Files`).Get "count.yaml" | fromYaml).count }}'),
    ],
)
def test_a_file_that_a_template_reads_in_any_way_is_part_of_the_render(cli, name, text, replicas):
    write(f"charts/web/{name}", text)
    write("charts/web/templates/other.yaml", POD.replace("REPLICAS", replicas))
    for count in 2, 3:
        write("charts/web/count.yaml", f"count: {count}\n")
        assert counts(cli("plan", "charts/web", "-o", "json").json)["default/other"] == count


def test_a_dependency_inside_the_charts_folder_is_among_its_inputs(cli):
    web_chart("charts/all/web")
    listed = [{"name": "web", "version": "1.0.0", "repository": "file://./web"}]
    own = {"apiVersion": "v2", "name": "all", "version": "1.0.0", "dependencies": listed}
    put("charts/all/Chart.yaml", own)
    inputs = ChartRef("charts/all", RenderOptions(checkout=Checkout(["."]))).inputs()
    for name in "Chart.yaml", "values.yaml", "templates/web.yaml":
        assert os.path.realpath(f"charts/all/web/{name}") in inputs


def test_a_parameter_can_make_a_chart_deploy_others(cli):
    child = application(source("charts/web"), name="child", destination={"name": "production"})
    put("charts/root/Chart.yaml", {"apiVersion": "v2", "name": "root", "version": "1.0.0"})
    put("charts/root/values.yaml", {"object": child | {"kind": "Unset"}})
    write("charts/root/templates/all.yaml", "{{ toYaml .Values.object }}")
    helm = {"parameters": [{"name": "object.kind", "value": "Application"}]}
    root = application(source("charts/root", helm=helm), destination={"name": "admin"})
    plain = application(source("charts/web"), name="plain", destination={"name": "production"})
    put("apps/root.yaml", root, plain)
    plan = cli("plan", "apps", "--env=production", "-o", "json").json
    assert counts(plan) == {"shop/child": 1, "shop/plain": 1}


def test_a_release_with_values_that_cannot_be_searched_is_not_spared():
    os.mkfifo("pipe")
    for values, is_plain in (
        ("charts/web/values.yaml", True),
        ("pipe", False),
        ("http://a/b", False),
    ):
        options = RenderOptions(values=(values,), checkout=Checkout(["."]))
        assert ChartRef("charts/web", options).stand_in().is_plain == is_plain
