"""Inputs whose right answer was read in the operator's source."""

from pathlib import Path

import pytest

import podsize

from support.builders import codes, container, message, planned, policy, sizes, template
from support.operator_fixtures import FIXTURES, function, training_job


def case(name):
    return podsize.plan(podsize.load(Path(__file__).parent / "cases" / f"{name}.yaml")).to_dict()


@pytest.mark.parametrize(
    ("name", "pods", "found"),
    [
        ("argo-dynamic-stable", (10, 10, 18), "quota-exceeded-in-rollout"),
        ("argo-set-scale", (10, 10, 25), "quota-exceeded-in-rollout"),
        ("argo-workloadref-scaledown", (4, 4, 8), "quota-exceeded-in-rollout"),
        ("cnpg-quota", (3, 3, 3), "quota-exceeded"),
        ("config-reloader-unsized", (2, 2, 3), "quota-must-specify"),
        ("deployer-pod", (2, 2, 4), "quota-must-specify"),
        ("flux-node-affinity", (2, 2, 2), "nodes-exceeded"),
        ("keda-scaledjob", (0, 30, 30), "quota-exceeded-at-max"),
        ("mpijob-v1-init", (2, 2, 2), "quota-exceeded"),
        ("rayservice-suspend", (0, 0, 0), "count-assumed"),
    ],
)
def test_pods_and_findings(name, pods, found):
    plan = case(name)
    assert tuple(plan["totals"][s]["pods"] for s in ("declared", "max", "rollout")) == pods
    assert found in codes(plan)


@pytest.mark.parametrize("name", ["argo-workloadref-scaledown", "rayservice-suspend"])
def test_what_would_work_is_no_error(name):
    assert not codes(case(name), "error")


def test_a_volcano_gang_needs_only_its_least_partitions():
    plan = case("volcano-partitions")
    assert plan["workloads"][0]["gang"]["minMember"] == 2
    assert [gang["verdict"] for gang in plan["fit"]["gangs"]] == ["fits"]


def test_the_operators_flags_size_the_config_reloader():
    plan = case("config-reloader-unsized")
    assert sizes(plan, "config-reloader") == ({}, {})
    assert "setting-assumed" not in codes(plan)


def test_a_function_has_no_field_for_a_priority_class():
    rules = policy(classes=[{"name": "urgent", "default": True, "priorityClassName": "high"}])
    assert "no field" in message(planned(function(), policy=rules), "placement-conflict")
    assert podsize.render(podsize.plan([function()], policy=rules)) == [function()]


def test_ray_workers_wait_in_an_init_container():
    values = {"cpu": "200m", "memory": "256Mi"}
    assert sizes(planned(FIXTURES["RayCluster"]), "wait-gcs-ready") == (values, values)


def test_pytorchs_own_init_container_is_counted_and_not_blamed():
    role = {"template": template(container("pytorch", limits={"cpu": 1, "memory": "1Gi"}))}
    plan = planned(training_job({"Master": role, "Worker": role}))
    assert (sizes(plan, "init-pytorch")[0], codes(plan)) == ({"cpu": "50m", "memory": "10Mi"}, [])


def test_nothing_deploys_if_the_deployer_is_refused():
    plan = case("deployer-pod")
    assert codes(plan, "error") == ["quota-must-specify"]
    assert plan["fit"]["quota"]["declared"] == "does-not-fit"
    assert plan["fit"]["rehearsal"]["outcome"] == "stalls"
