"""Reported failures that only the running cluster, or the order of a deploy, shows."""

import shutil

import pytest

from support.builders import ROOT, codes, message

CASES = ROOT / "tests" / "cases" / "cluster"
NODES = CASES / "presync-needs-later-account" / "nodes.yaml"


@pytest.fixture
def run(cli, monkeypatch, tmp_path):
    def in_case(name, command):
        monkeypatch.chdir(shutil.copytree(CASES / name, tmp_path / str(len([*tmp_path.iterdir()]))))
        return cli(*command.split(), "-o", "json")

    return in_case


def outcome(result):
    return result.json["fit"]["rehearsal"]["outcome"]


def test_a_killed_pod_is_named_with_its_restarts_and_its_limit(run):
    result = run("oomkilled-pod-not-seen", "plan --existing cluster.yaml --fail-on warning")
    assert (result.status, codes(result.json)) == (1, ["oom-killed"])
    said = "pod indexer-6d4cf56db6-x7k2b (96 restarts), at a limit of 2944Mi, which stays"
    assert said in message(result.json, "oom-killed")


def test_a_patch_by_hand_is_drift(run):
    command = "diff app.yaml --live --existing cluster.yaml --fail-on warning"
    result = run("drift-is-silent", command)
    assert result.status == 1
    assert "cpu 2 where Git has 345m; app requests.memory 8Gi where Git has 1312Mi" in result.out


def test_a_hook_stalls_without_the_account_of_a_later_phase(run):
    result = run("presync-needs-later-account", "plan app.yaml nodes.yaml")
    assert (result.status, outcome(result)) == (1, "stalls")
    assert "without ServiceAccount register" in message(result.json, "release-stalls")
    result = run("presync-needs-later-account/fixed", "plan app.yaml " + str(NODES))
    assert (result.status, outcome(result)) == (0, "completes")


@pytest.mark.parametrize(
    "command", ["plan new --existing cluster.json", "diff old new --existing cluster.json"]
)
def test_removing_replicas_drops_eight_pods_to_one(run, command):
    said = run("replicas-removed-drops-to-one", command).out
    assert "replicas-reset" in said
    assert "takes 8 pods down to 1" in said


def test_the_advice_to_remove_replicas_has_the_safe_way(run):
    plan = run("replicas-removed-drops-to-one", "plan step --existing cluster.json").json
    assert codes(plan, "warning") == ["replicas-fight-hpa"]
    assert "--field-manager=handover" in message(plan, "replicas-fight-hpa")


def test_a_machine_that_is_too_small_is_named_with_the_shortfall(run):
    plan = run("karpenter-machine-too-small", "plan k8s --existing cluster.yaml").json
    said = message(plan, "nodes-unknown")
    assert "instance-family and instance-cpu" in said
    assert "about 29317Mi of memory, and the pod with the DaemonSets needs 29472Mi: 155Mi" in said
    plan = run("karpenter-machine-too-small", "plan fixed/k8s --existing cluster.yaml").json
    assert plan["fit"]["nodes"]["declared"] == "fits"


@pytest.mark.parametrize("cluster", ["cluster.json", "cluster-before-eviction.json"])
def test_a_vpa_is_capped_by_the_input(run, cluster):
    plan = run("vpa-outgrows-nodes", f"plan k8s --existing {cluster}").json
    assert "Give the VPA a maxAllowed for memory" in message(plan, "size-changed")
    fixed = run("vpa-outgrows-nodes", f"plan fixed/k8s --existing {cluster}")
    assert (fixed.status, outcome(fixed)) == (0, "completes")
    assert "requests 5Gi" in message(fixed.json, "size-changed")


@pytest.mark.parametrize("cluster", ["", "--existing cluster.json"])
def test_a_budget_that_needs_the_only_pod(run, cluster):
    plan = run("budget-blocks-drain", f"plan k8s {cluster}").json
    assert "maxUnavailable: 1, or run at least 2 pods" in message(plan, "budget-blocks-eviction")
    assert not codes(run("budget-blocks-drain", f"plan fixed/k8s {cluster}").json, "warning")


def test_the_pods_of_an_unreachable_zone_are_not_replaced(run):
    result = run("zone-loss-completes", "plan --existing cluster.yaml")
    stuck = result.json["fit"]["rehearsal"]["stuck"]
    assert (result.status, outcome(result)) == (1, "stalls")
    assert [each["name"] for each in stuck] == ["cart", "gateway", "ledger"]
    assert "node a is unreachable" in message(result.json, "node-down")
