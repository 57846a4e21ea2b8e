"""Sizing an injected container, which writes its injector's annotations."""

import pytest
import yaml

from support.builders import codes, limit_range, planned, policy, policy_data, sizes, write_yaml
from support.injection import ISTIO, PROXY, SMALL, namespace, web

LINKERD = {"linkerd.io/inject": "enabled"}


def written(cli, tmp_path, workload, *flags, others=()):
    """The pod annotations that `write` adds. The result must plan as the flags did."""
    path = write_yaml(tmp_path / "in.yaml", workload, *others)
    before = cli("plan", path, *flags, "-o", "json").json
    assert cli("write", path, *flags).status == 0
    text = path.read_text()
    assert cli("plan", path, "-o", "json").json["totals"] == before["totals"]
    assert (cli("write", path).status, path.read_text()) == (0, text)
    old, new = (
        each["spec"]["template"]["metadata"].get("annotations", {})
        for each in (workload, next(yaml.safe_load_all(text)))
    )
    assert old.keys() <= new.keys()
    return {key.partition("/")[2]: new[key] for key in new if new[key] != old.get(key)}


def test_one_istio_annotation_drops_all_defaults_so_all_four_are_written(cli, tmp_path):
    flag = "--request=web/istio-proxy:cpu=50m"
    workload = web({"podsize.dev/ignore-me": "x"})
    assert written(cli, tmp_path, workload, flag, others=[namespace(ISTIO)]) == {
        "proxyCPU": "50m",
        "proxyCPULimit": "1",
        "proxyMemory": "128Mi",
        "proxyMemoryLimit": "1Gi",
    }


@pytest.mark.parametrize(
    ("annotations", "flag", "expected"),
    [
        (LINKERD, "--request=web/linkerd-proxy:cpu=20m", {"proxy-cpu-request": "20m"}),
        (
            {"vault.hashicorp.com/agent-inject": "true"},
            "--request=*/vault-agent:memory=32Mi",
            {"agent-requests-mem": "32Mi", "agent-limits-mem": "64Mi"},
        ),
        (
            {"gke-gcsfuse/volumes": "true"},
            "--request=web/gke-gcsfuse-sidecar:cpu=1",
            {"cpu-request": "1", "cpu-limit": "0"},
        ),
    ],
)
def test_other_injectors_get_only_what_changes(cli, tmp_path, annotations, flag, expected):
    assert written(cli, tmp_path, web(annotations), flag) == expected


def test_a_resize_stays_inside_the_limit_range(cli, tmp_path):
    others = [namespace(ISTIO), limit_range(max={"cpu": "4"})]
    values = written(cli, tmp_path, web(), "--request=web/istio-proxy:cpu=1", others=others)
    assert (values["proxyCPU"], values["proxyCPULimit"]) == ("200m", "4")


@pytest.mark.parametrize("flag", ["--request=cpu=1", "--request=web:cpu=1", "--memory=2Gi"])
def test_a_size_for_the_whole_pod_leaves_the_sidecar_alone(cli, tmp_path, flag):
    values = written(cli, tmp_path, web(), flag, others=[namespace(ISTIO)])
    assert not [key for key in values if key.startswith("proxy")]


def test_what_no_annotation_can_say_is_refused(cli, tmp_path):
    path = write_yaml(tmp_path / "in.yaml", namespace(ISTIO), web())
    result = cli("write", path, "--request=web/istio-proxy:ephemeral-storage=1Gi")
    assert result.status
    assert "no annotation sets" in result.out + result.err
    assert "matches no container" in cli("plan", path, "--request=web/istio-init:cpu=1").err


def test_a_class_neither_bounds_a_sidecar_nor_is_required_of_it():
    small = {"name": "small", "memory": {"max": "512Mi"}}
    workload = web({"podsize.dev/class.app": "small"})
    settings = policy(classes=[small], requireClass=True, memory={"max": "512Mi"})
    plan = planned(namespace(ISTIO), workload, policy=settings)
    assert (codes(plan), sizes(plan, "istio-proxy")) == (["injector-assumed"], PROXY)


def test_a_default_fills_a_sidecars_gap_and_is_undone_with_the_policy(cli, tmp_path):
    write_yaml(tmp_path / "podsize.yaml", policy_data(memory={"default": "64Mi"}))
    values = written(cli, tmp_path, web(LINKERD))
    assert values == {"proxy-memory-request": "64Mi", "proxy-memory-limit": "64Mi"}
    assert sizes(cli("plan", "in.yaml", "-o", "json").json, "app") == (SMALL, SMALL)
    write_yaml(tmp_path / "podsize.yaml", policy_data())
    assert cli("write", "in.yaml").status == 0
    assert yaml.safe_load((tmp_path / "in.yaml").read_text()) == web(LINKERD)
