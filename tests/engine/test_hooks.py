"""Hooks run in phases, and only the worst one counts."""

import pytest

from support.builders import (
    codes,
    container,
    deployment,
    manifest,
    message,
    planned,
    template,
    write_yaml,
)
from support.fit import app, node, problems, quota, verdicts
from support.injection import CASES

HELM, ARGO = "helm.sh/hook", "argocd.argoproj.io/hook"
WEIGHT, WAVE = "helm.sh/hook-weight", "argocd.argoproj.io/sync-wave"


def job(name, annotations, cpu="1", memory="1Gi", namespace=None, **pod):
    pods = template(container("run", {"cpu": cpu, "memory": memory}), restartPolicy="Never", **pod)
    spec = {"template": pods}
    return manifest("batch/v1", "Job", name, spec, annotations=annotations, namespace=namespace)


def test_presync_and_postsync_do_not_add_up(cli):
    result = cli("plan", CASES / "hooks-in-min", "-o", "json")
    assert (result.status, verdicts(result.json, "quota")) == (0, "yyyy")
    assert result.json["totals"]["min"]["requests"]["memory"] == "1536Mi"


def test_a_delete_hook_is_no_part_of_a_deploy(cli):
    result = cli("plan", CASES / "helm-delete-hook/chart/templates", "-o", "json")
    assert (result.status, verdicts(result.json, "quota")) == (0, "yyyy")
    assert result.json["totals"]["declared"]["requests"]["cpu"] == "500m"


@pytest.mark.parametrize(
    ("first", "second", "pods"),
    [
        ({HELM: "pre-install"}, {HELM: "pre-install, pre-upgrade"}, 2),
        ({HELM: "pre-install"}, {HELM: "pre-upgrade"}, 1),
        ({HELM: "Pre-Upgrade"}, {HELM: "post-upgrade"}, 1),
        ({HELM: "pre-upgrade", WEIGHT: "-5"}, {HELM: "pre-upgrade"}, 1),
        ({HELM: "pre-upgrade"}, {ARGO: "PreSync"}, 2),
        ({ARGO: "PreSync", WAVE: "1"}, {ARGO: "PreSync", WAVE: "2"}, 1),
        ({ARGO: "Sync"}, {ARGO: "PostSync", HELM: "pre-install"}, 1),
        ({ARGO: "PreSync"}, {}, 2),
        ({ARGO: "SyncFail"}, {ARGO: "PostDelete"}, 0),
        ({HELM: "pre-rollback,post-delete"}, {HELM: "test"}, 0),
        ({HELM: "pre-rollback,pre-upgrade"}, {ARGO: "Skip"}, 1),
    ],
)
def test_which_hooks_run_together(first, second, pods):
    room = quota({"requests.cpu": "1"}), node("a", cpu="1")
    plan = planned(job("first", first), job("second", second), *room)
    assert plan["totals"]["declared"]["pods"] == pods
    assert verdicts(plan, "quota") == verdicts(plan, "nodes") == ("nnnn" if pods > 1 else "yyyy")


def test_a_hook_that_never_ends_is_there_in_every_phase():
    database = app(name="database", annotations={HELM: "pre-install"})
    assert planned(database, job("a", {HELM: "post-install"}))["totals"]["max"]["pods"] == 2


def test_each_resource_has_its_own_worst_phase():
    hooks = job("a", {ARGO: "PreSync"}, "3", "1Gi"), job("b", {ARGO: "PostSync"}, "1", "4Gi")
    assert planned(*hooks)["totals"]["max"]["requests"] == {"cpu": "3", "memory": "4Gi"}
    for cpu, memory, expected in (("3", "4Gi", "yyyy"), ("3", "3Gi", "nnnn"), ("2", "4Gi", "nnnn")):
        plan = planned(*hooks, quota({"cpu": cpu, "memory": memory}), node("a", cpu, memory))
        assert verdicts(plan, "quota") == verdicts(plan, "nodes") == expected


def test_a_hook_without_a_limit_makes_the_total_limit_partial():
    limited = deployment(container(limits={"cpu": "1", "memory": "1Gi"}))
    plan = planned(limited, job("migrate", {HELM: "pre-install"}))
    assert plan["partialLimits"]["declared"] == ["cpu", "memory"]


def test_a_small_hook_with_no_node_is_not_hidden_by_a_larger_phase():
    lost = job("b", {ARGO: "PostSync"}, "100m", nodeSelector={"disk": "ssd"})
    assert verdicts(planned(job("a", {ARGO: "PreSync"}), lost, node("a")), "nodes") == "nnnn"


def test_namespaces_may_deploy_at_the_same_time():
    hooks = job("a", {ARGO: "PreSync"}), job("b", {ARGO: "PostSync"}, namespace="other")
    plan = planned(*hooks, node("a", cpu="1"))
    assert (plan["totals"]["min"]["pods"], verdicts(plan, "nodes")) == (2, "nnnn")


@pytest.mark.parametrize("room", [quota({"requests.cpu": "2"}), node("a", cpu="2")])
@pytest.mark.parametrize("hook", ["pre-upgrade", "post-upgrade"])
def test_a_hook_does_not_stall_the_rollout_that_it_comes_before_or_after(room, hook):
    plan = planned(app(rolling=(1, 0)), job("a", {HELM: hook}), room)
    assert codes(plan, "error") == []


def test_hooks_outside_a_deploy_get_one_note():
    plan = planned(*(job(f"clean{n}", {HELM: "post-delete"}) for n in range(3)))
    assert codes(plan) == ["count-assumed"]


@pytest.mark.parametrize(
    ("annotations", "said", "pods"),
    [
        ({HELM: "pre-instal,pre-upgrade"}, "Helm skips the whole object. Did you mean pre-i", 0),
        ({ARGO: "presync"}, "Did you mean PreSync", 0),
        ({WEIGHT: "first", HELM: "pre-install"}, "counts as 0", 1),
    ],
)
def test_a_misspelt_hook(cli, tmp_path, annotations, said, pods):
    path = write_yaml(tmp_path / "in.yaml", job("a", annotations))
    plan = cli("plan", path, "-o", "json").json
    assert said in message(plan, "operator-ignores")
    assert next(iter(annotations)) in path.read_text().splitlines()[plan["findings"][0]["line"] - 1]
    assert plan["totals"]["declared"]["pods"] == pods


def test_a_hook_of_the_wrong_type():
    assert problems(planned(job("a", {HELM: ["pre-install"]}))) == ["invalid-field"]


@pytest.mark.parametrize(
    ("hook", "expected"),
    [({HELM: "test"}, "yyyy"), ({ARGO: "SyncFail"}, "yyyy"), ({HELM: "pre-install"}, "????")],
)
def test_the_objects_of_a_hook_outside_a_deploy_take_no_quota(hook, expected):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "annotations": hook}}
    assert verdicts(planned(secret, quota({"secrets": "0"})), "quota") == expected
