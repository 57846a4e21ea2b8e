"""What podsize renders or writes is applied, and the pods get exactly what was planned."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from live.control_plane import eventually, program
from support.builders import (
    ROOT,
    by_value,
    container,
    deployment,
    limit_range,
    policy_data,
    write_yaml,
)

GENERAL = {
    "name": "general",
    "default": True,
    "cpuPerGi": "300m",
    "memory": {"default": "700Mi", "requestRatio": 0.7},
    "nodeSelector": {"example.com/fast": "on"},
}
LIMITS = limit_range(default={"cpu": "2", "ephemeral-storage": "1Gi"})


@pytest.fixture
def namespace(cli, cluster):
    name = cluster.new_namespace()
    cluster.create(LIMITS, name)
    write_yaml(Path("limits.yaml"), LIMITS)
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL]))
    web = deployment(
        container(requests={"cpu": "100m"}, limits={"cpu": "300m"}),
        container("proxy", limits={"memory": "129e6"}),
        pod={"initContainers": [container("setup")]},
        annotations={"podsize.dev/max-replicas": "4"},
    )
    write_yaml(Path("base/web.yaml"), web)
    return name


def output(*command, **options):
    done = subprocess.run(
        [program(command[0]), *command[1:]], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def planned_for(cli, namespace, *args):
    plan = cli("plan", *args, "limits.yaml", "-n", namespace, "-o", "json").json
    containers = plan["workloads"][0]["podSets"][0]["containers"]
    return {c["name"]: (by_value(c["requests"]), by_value(c["limits"])) for c in containers}


def running(cluster, namespace):
    spec = eventually(lambda: cluster.list("v1", "Pod", namespace))[0]["spec"]
    assert spec["nodeSelector"] == GENERAL["nodeSelector"]
    return {
        c["name"]: (by_value(c["resources"]["requests"]), by_value(c["resources"]["limits"]))
        for c in (*spec.get("initContainers", ()), *spec["containers"])
    }


def apply(cluster, namespace, text):
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=text)


def hpa_targets(cluster, namespace):
    found = cluster.list("autoscaling/v2", "HorizontalPodAutoscaler", namespace)
    return [hpa["spec"]["scaleTargetRef"]["name"] for hpa in found]


@pytest.mark.parametrize("output_format", ["yaml", "json"])
def test_rendered(cli, cluster, namespace, output_format):
    args = "base", "--request", "web/app:cpu=250m"
    apply(cluster, namespace, cli("render", *args, "-o", output_format).out)
    assert running(cluster, namespace) == planned_for(cli, namespace, *args)
    assert hpa_targets(cluster, namespace) == ["web"]


@pytest.mark.parametrize("output_format", ["yaml", "json"])
def test_written(cli, cluster, namespace, output_format):
    file = f"web.{output_format}"
    Path(file).write_text(
        cluster.kubectl("create", "--dry-run=client", "-f", "base", "-o", output_format).replace(
            "default", namespace
        )
    )
    args = file, "--memory", "web/app:2Gi"
    wanted = planned_for(cli, namespace, *args)
    assert cli("write", *args).status == 0
    cluster.kubectl("apply", "-f", file)
    assert (running(cluster, namespace), hpa_targets(cluster, namespace)) == (wanted, ["web"])


def test_an_overlay(cli, cluster, namespace):
    Path("base/kustomization.yaml").write_text("resources: [web.yaml]\n")
    settings = {"resources": ["../base"], "namespace": namespace, "nameSuffix": "-a"}
    write_yaml(Path("prod/kustomization.yaml"), settings)
    args = "prod", "--request", "web-a/app:cpu=250m"
    wanted = planned_for(cli, namespace, *args)
    assert cli("write", *args).status == 0
    cluster.kubectl("apply", "-k", "prod")
    assert (running(cluster, namespace), hpa_targets(cluster, namespace)) == (wanted, ["web-a"])


def install(cluster, namespace, *flags, **options):
    place = "--kubeconfig", cluster.kubeconfig, "-n", namespace
    output("helm", "install", "release-name", "chart", *place, *flags, **options)


def test_a_chart_with_written_values(cli, cluster, namespace):
    output("helm", "create", "chart")
    args = "chart", "--request", "cpu=250m"
    wanted = planned_for(cli, namespace, *args)
    assert cli("write", *args, "limits.yaml", "-n", namespace).status == 0
    install(cluster, namespace, "--values", "chart/values.podsize.yaml")
    assert running(cluster, namespace) == wanted


def test_a_post_rendered_chart(cli, cluster, namespace, tmp_path):
    output("helm", "create", "chart")
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    env = {**os.environ, "HELM_DATA_HOME": str(tmp_path / "helm"), "PATH": path}
    output("helm", "plugin", "install", ROOT / "deploy" / "helm-plugin", env=env)
    flags = "--post-renderer=podsize", f"--post-renderer-args=--namespace={namespace}"
    install(cluster, namespace, *flags, env=env)
    assert running(cluster, namespace) == planned_for(cli, namespace, "chart")
