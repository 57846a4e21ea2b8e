"""`recommend --write` through the real Helm and Kustomize."""

import subprocess

import pytest

from podsize._model.objects.metrics import utilization

from support.builders import container, deployment, hpa, write_yaml
from support.usage import rows, write_usage


@pytest.fixture
def written(cli, tmp_path):
    """Write the advice twice. Return the first run, and the requests and target that result."""
    write_usage(tmp_path / "u.csv", rows(name="web"))

    def write(*source):
        first, second = (cli("recommend", *source, "--usage", "u.csv", "--write") for _ in range(2))
        assert (first.status, second.status) == (0, 0)
        assert "Nothing to change" in second.err
        workloads = cli("plan", *source, "-o", "json").json["workloads"]
        (web,) = (each for each in workloads if each["kind"] == "Deployment")
        return first, web["podSets"][0]["requests"], web["autoscaler"]["thresholds"][0]["percent"]

    return write


@pytest.fixture
def chart(tmp_path):
    subprocess.run(["helm", "create", tmp_path / "web"], check=True, capture_output=True)
    values = tmp_path / "web" / "values.yaml"
    text = values.read_text().replace(
        "resources: {}", "resources:\n  requests: {cpu: 1, memory: 2Gi}"
    )
    text = text.replace("CPUUtilizationPercentage: 80", "CPUUtilizationPercentage: 50")
    values.write_text(
        text.replace("autoscaling:\n  enabled: false", "autoscaling:\n  enabled: true")
    )
    return tmp_path / "web"


def test_a_charts_values_take_the_request_and_the_target(written, chart):
    assert written(chart, "--release", "web")[1:] == ({"cpu": "625m", "memory": "106Mi"}, 80)


def test_the_request_is_held_if_no_value_reaches_the_target(written, chart):
    scaler = chart / "templates" / "hpa.yaml"
    value = "{{ .Values.autoscaling.targetCPUUtilizationPercentage }}"
    scaler.write_text(scaler.read_text().replace(value, "45"))
    result, requests, target = written(chart, "--release", "web")
    assert (requests, target) == ({"cpu": "1", "memory": "106Mi"}, 45)
    assert "request-held" in result.out


def test_an_overlay_takes_the_advice_and_its_base_stays(written, tmp_path):
    web = deployment(container("web", {"cpu": "1", "memory": "2Gi"}))
    base = write_yaml(tmp_path / "base" / "web.yaml", web, hpa(metrics=[utilization("cpu", 50)]))
    before = base.read_text()
    write_yaml(tmp_path / "base" / "kustomization.yaml", {"resources": ["web.yaml"]})
    write_yaml(tmp_path / "prod" / "kustomization.yaml", {"resources": ["../base"]})
    assert written("prod")[1:] == ({"cpu": "625m", "memory": "106Mi"}, 80)
    assert base.read_text() == before
