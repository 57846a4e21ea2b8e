"""The patches and the values layers that earlier releases wrote."""

import re
import shutil
from pathlib import Path

import pytest

from support.builders import ROOT, program, sizes

MEMORY = {"memory": "512Mi"}
CHART = "web", "--values", "prod.yaml"


def tree():
    return {str(path): path.read_text() for path in Path().rglob("*.yaml")}


@pytest.fixture
def stored(cli):
    def copy(name):
        shutil.copytree(ROOT / "tests/stored" / name, ".", dirs_exist_ok=True)
        return tree()

    return copy


def planned_sizes(cli, *source):
    workloads = cli("plan", *source, "-o", "json").json["workloads"]
    return {each["name"]: sizes({"workloads": [each]}, "app") for each in workloads}


def with_cpu(**requests):
    return {f"prod-{name}": ({"cpu": cpu, **MEMORY}, MEMORY) for name, cpu in requests.items()}


def test_an_overlay_opens_and_needs_no_change(cli, stored):
    stored("kustomize-v1")
    assert cli("write", "prod", "--check").status == 0
    Path("podsize.yaml").unlink()
    assert planned_sizes(cli, "prod") == with_cpu(api="250m", web="300m", worker="700m")
    assert cli("write", "prod", "--check").status == 0
    assert "prod/podsize-resized.yaml:23" in cli("plan", "prod", "--explain").out


def test_its_patches_are_taken_over_in_place(cli, stored):
    before = stored("kustomize-v1")
    flags = "--request", "prod-api:cpu=1", "--request", "prod-worker:cpu=2"
    assert cli("write", "prod", *flags).status == 0
    after, names = tree(), ("api-resources", "kustomization", "podsize-policy", "podsize-resized")
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    assert changed == [f"prod/{name}.yaml" for name in names]
    assert after[changed[-1]] == before[changed[-1]].replace("700m", "2")
    assert after["prod/podsize-policy.yaml"].count("PatchTransformer") == 1
    Path("podsize.yaml").unlink()
    assert planned_sizes(cli, "prod") == with_cpu(api="1", web="300m", worker="2")


def test_a_values_layer_opens_and_is_taken_over_in_place(cli, stored):
    before = stored("helm-v1")
    assert cli("write", *CHART, "--check").status == 0
    policy = Path("podsize.yaml")
    policy.unlink()
    assert planned_sizes(cli, *CHART) == {"web": ({"cpu": "300m", **MEMORY}, MEMORY)}
    policy.write_text(before["podsize.yaml"].replace("512Mi", "1Gi"))
    assert cli("write", *CHART).status == 0
    assert tree() == {name: text.replace("512Mi", "1Gi") for name, text in before.items()}


def test_a_helm_release_keeps_its_config_map_and_has_it_renewed_in_place(cli, stored):
    before = stored("helm-release-v1")
    assert cli("write", "cluster", "--check").status == 0
    policy = Path("podsize.yaml")
    policy.unlink()
    assert planned_sizes(cli, "cluster") == {"web": ({"cpu": "250m", **MEMORY}, MEMORY)}
    policy.write_text(before["podsize.yaml"].replace("512Mi", "1Gi"))
    assert cli("write", "cluster").status == 0
    doubled = (text.replace("512Mi", "1Gi").replace("250m", "500m") for text in before.values())
    assert tree() == dict(zip(before, doubled, strict=True))


def sizes_by_environment(cli, *source):
    workloads = cli("plan", *source, "-o", "json").json["workloads"]
    return {
        (Path(each["environment"]).name, each["name"]): sizes({"workloads": [each]}, "app")
        for each in workloads
    }


LAYERS = {("prod", "web"): "300m", ("staging", "web"): "100m"}
PATCHES = {("prod", "web"): "300m", ("prod", "api"): "400m", ("prod", "ray"): "700m"}
PATCHES |= {("staging", name): "250m" for name in ("web", "api", "ray")}
ENVIRONMENTS = {
    "1be8ee5/kustomize": (["."], PATCHES),
    "1be8ee5/helm": (["."], LAYERS),
    "1be8ee5/flux": (["clusters"], LAYERS),
    "1be8ee5/argocd": (["apps"], LAYERS),
    "1be8ee5/helmfile": ([".", "--helmfile"], LAYERS),
    "0.2.0/kustomize": (["."], PATCHES),
    "0.2.0/argocd": (["apps"], LAYERS),
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_each_environment_keeps_its_file_and_has_it_renewed_in_place(cli, stored, name):
    source, cpu = ENVIRONMENTS[name]
    if "--helmfile" in source:
        program("helmfile")
    before = stored(name)
    assert (cli("write", *source).status, tree()) == (0, before)

    policy, rules = Path("podsize.yaml"), before["podsize.yaml"]
    policy.write_text(re.sub(r"  classes:\n.*\n", "  exclude: []\n", rules))
    expected = {key: ({"cpu": each, **MEMORY}, MEMORY) for key, each in cpu.items()}
    assert sizes_by_environment(cli, *source) == expected

    policy.write_text(rules.replace("512Mi", "1Gi"))
    assert cli("write", *source).status == 0
    doubled = (text.replace("512Mi", "1Gi").replace("250m", "500m") for text in before.values())
    assert tree() == dict(zip(before, doubled, strict=True))


def test_a_transformer_for_several_workloads_is_changed_in_place(cli, stored):
    before = stored("1be8ee5/kustomize")
    flags = "--request", "web:cpu=350m", "--request", "ray:cpu=750m"
    assert cli("write", "--env", "prod", *flags).status == 0
    resized = before["prod/podsize-resized.yaml"].replace("300m", "350m").replace("700m", "750m")
    assert tree() == before | {"prod/podsize-resized.yaml": resized}
