"""`init` changes no answer."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from support.builders import container, deployment, policy_data, write_yaml
from support.writing import files

SIZING = {"memory": {"default": "256Mi"}, "classes": [{"name": "big", "cpuPerGi": 2}]}


def spec():
    return yaml.safe_load(Path("podsize.yaml").read_text())["spec"]


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([None, {"cpu": "100m"}, {"memory": "1Gi"}, {"memory": "900Gi"}]),
            st.sampled_from([None, {"podsize.dev/class": "big"}, {"podsize.dev/memory": "1Gi"}]),
            st.sampled_from([None, {"podsize.dev/gang": "all"}, {"podsize.dev/max-replicas": "3"}]),
        ),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_init_then_plan_equals_plan(cli, workloads, was_written):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for index, (requests, sizing, own) in enumerate(workloads):
            app = container(requests=requests)
            item = deployment(app, name=f"w{index}", sizing=sizing, annotations=own)
            write_yaml(Path(f"k8s/w{index}.yaml"), item)
        if was_written:
            write_yaml(Path("kept-elsewhere.yaml"), policy_data(**SIZING))
            cli("write", "k8s", "--policy", "kept-elsewhere.yaml")
        commands = ("plan", "k8s", "-o", "json"), ("write", "k8s", "--diff")
        before = [cli(*command) for command in commands]
        assert cli("init", "k8s").status == 0
        assert [cli(*command) for command in commands] == before
        assert spec() == {"exclude": []}


@pytest.mark.parametrize(
    ("keys", "is_undone"), [({"exclude": []}, False), ({}, True), ({"classes": []}, True)]
)
def test_only_an_empty_or_deciding_policy_undoes_what_another_wrote(cli, keys, is_undone):
    write_yaml(Path("k8s/web.yaml"), deployment())
    before = files()["k8s/web.yaml"]
    for each in (SIZING, keys):
        write_yaml(Path("podsize.yaml"), policy_data(**each))
        assert cli("write", "k8s").status == 0
    assert (files()["k8s/web.yaml"] == before) == is_undone


@pytest.mark.parametrize("policy", ["podsize.yaml", "config/podsize.yaml"])
@pytest.mark.parametrize("name", ["web.yaml", "k8s/[old] #1.yaml"])
def test_a_broken_file_is_excluded_and_no_other(cli, name, policy):
    write_yaml(Path("k8s/web.yaml"), deployment())
    Path(name).write_text("apiVersion: v1\nkind: Pod\nmetadata: [\n")
    os.mkdir("config")
    before = cli("plan", ".", "-o", "json")
    result = cli("init", "--policy", policy)
    assert (result.status, f"{name} is excluded" in result.err) == (0, True)
    after = cli("plan", ".", "--policy", policy, "-o", "json")
    assert (before.status, after.status) == (2, 0)
    assert after.json["workloads"] == before.json["workloads"] != []


def test_a_mistyped_path_is_not_excluded(cli):
    write_yaml(Path("k8s/web.yaml"), deployment())
    assert (cli("init", "k8s", "k9s").status, os.listdir()) == (2, ["k8s"])
