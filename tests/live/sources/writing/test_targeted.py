"""A targeted write touches only its targets, whatever is pending or was written for the others."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.builders import ROOT, container, deployment, policy_data, write_yaml
from support.writing import files, printed

NAMES = ("web", "db", "jobs")
SCALED = {"podsize.dev/max-replicas": "3"}
GANG = {"podsize.dev/gang": "all"}
FLAGS = ("--request", "web:cpu=300m"), ("--class", "web:big"), ("--memory", "web:2Gi")
LAYER = "chart/values.podsize.yaml"
FLUX = {
    "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
    "kind": "Kustomization",
    "metadata": {"name": "apps", "namespace": "flux-system"},
    "spec": {"path": "./prod", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}},
}


def set_policy(default):
    classes = [{"name": "big", "cpuPerGi": 2}]
    write_yaml(Path("podsize.yaml"), policy_data(memory={"default": default}, classes=classes))


def lay_out(packaging, own=None, memory=None):
    """Return the path for podsize. `own` and `memory` are annotations of all but `web`."""
    for name in NAMES:
        sizing = {"podsize.dev/memory": memory} if memory and name != "web" else None
        item = deployment(name=name, sizing=sizing, annotations=None if name == "web" else own)
        if packaging == "chart":
            item["spec"]["template"]["spec"]["containers"][0]["resources"] = "SIZES"
            text = json.dumps(item).replace(
                '"SIZES"', f"{{{{ toJson .Values.{name}.resources }}}} "
            )
            Path("chart/templates").mkdir(parents=True, exist_ok=True)
            Path(f"chart/templates/{name}.yaml").write_text(text)
        else:
            write_yaml(Path(f"base/{name}.yaml"), item)
    if packaging == "chart":
        write_yaml(Path("chart/Chart.yaml"), {"apiVersion": "v2", "name": "c", "version": "1.0.0"})
        write_yaml(Path("chart/values.yaml"), {name: {"resources": {}} for name in NAMES})
    elif packaging != "base":
        write_yaml(Path("base/kustomization.yaml"), {"resources": [f"{n}.yaml" for n in NAMES]})
        write_yaml(Path("prod/kustomization.yaml"), {"resources": ["../base"]})
    if packaging == "cluster":
        write_yaml(Path("cluster/apps.yaml"), FLUX)
    return packaging


def deployed(packaging):
    """What the real program makes of the files, by kind and name."""
    if packaging == "chart":
        objects = printed("helm", "template", "chart", *["-f", LAYER] * Path(LAYER).exists())
    elif packaging == "base":
        objects = [each for f in Path("base").iterdir() for each in printed("cat", f)]
    else:
        objects = printed("kustomize", "build", "prod")
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def commit():
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for args in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Start")):
        subprocess.run(["git", *args], check=True)


def assert_only_web_changes(cli, path, flag):
    commit()
    before, result = deployed(path), cli("write", path, *flag)
    assert result.status == 0, result.err
    assert not re.search(r"db: container app had no memory limit", result.err)
    after = deployed(path)
    assert {key[1] for key in before | after if before.get(key) != after.get(key)} == {"web"}
    changes = cli("diff", path, "--base", "HEAD", "-o", "json").json["workloads"]
    # A chart takes no annotation, and `diff` recomputes its layer.
    is_hidden = path == "chart" and flag[0] != "--request"
    assert [each["name"] for each in changes] == ([] if is_hidden else ["web"])
    assert cli("write", path, *flag, "--check").status == 0


@pytest.mark.parametrize("packaging", ["base", "prod", "chart", "cluster"])
@settings(max_examples=5)
@given(
    flag=st.sampled_from(FLAGS),
    earlier=st.sampled_from([None, SCALED, GANG]),
    now=st.sampled_from([None, SCALED, GANG]),
    was_written=st.sampled_from([True, False]),
)
def test_diff_shows_only_the_targets(cli, packaging, flag, earlier, now, was_written):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        path = lay_out(packaging, earlier)
        set_policy("256Mi")
        assert not was_written or cli("write", path).status == 0
        if packaging != "base":
            _annotate_again(packaging, now)
        set_policy("512Mi")
        assert_only_web_changes(cli, path, flag)
        assert cli("write", path, "--check").status == 1


def _annotate_again(packaging, own=None, memory=None):
    """The workloads change, and the files that a write has changed stay."""
    kept = {name: text for name, text in files().items() if name.startswith("prod/")}
    lay_out(packaging, own, memory)
    for name, text in kept.items():
        Path(name).write_bytes(text)


@pytest.mark.parametrize("packaging", ["prod", "chart", "cluster"])
@pytest.mark.parametrize("flag", [FLAGS[0], FLAGS[2]])
def test_a_layer_from_annotations_keeps_what_it_has_for_the_others(cli, packaging, flag):
    path = lay_out(packaging, SCALED, "1Gi")
    assert cli("write", path).status == 0
    _annotate_again(packaging, None, "3Gi")
    assert_only_web_changes(cli, path, flag)


def test_what_the_policy_refuses_in_another_workload_stops_no_targeted_write(cli):
    write_yaml(Path("k8s/web.yaml"), deployment())
    write_yaml(Path("k8s/db.yaml"), deployment(container(limits={"memory": "9Gi"}), name="db"))
    write_yaml(Path("podsize.yaml"), policy_data(memory={"max": "4Gi"}))
    assert cli("write", "k8s").status == 1
    assert cli("write", "k8s", *FLAGS[0]).err == "changed k8s/web.yaml\n"


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        (("-l", "team=shop"), ["k8s/shop.yaml"]),
        (("-l", "team=shop", "--class", "general"), ["k8s/shop.yaml"]),
        (("-l", "team=idle"), []),
    ],
)
def test_advice_for_one_team_leaves_the_files_of_another(cli, flags, changed):
    case = ROOT / "tests/cases/defaults/selector-writes-other-team"
    shutil.copytree(case, ".", dirs_exist_ok=True)
    unmeasured = deployment(name="idle", namespace="shop")
    unmeasured["metadata"]["labels"] = {"team": "idle"}
    write_yaml(Path("k8s/idle.yaml"), unmeasured)
    general = {"name": "general", "default": True, "cpuPerGi": "500m", "memory": {"default": "2Gi"}}
    write_yaml(Path("podsize.yaml"), policy_data(classes=[general]))
    before = files()
    cli("recommend", "k8s", "--usage", "usage.csv.gz", *flags, "--write")
    assert [name for name, text in files().items() if text != before[name]] == changed
