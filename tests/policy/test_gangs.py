import pytest

import podsize
from podsize import PodsizeError, gang_minimum

from support.builders import (
    by_value,
    codes,
    container,
    deployment,
    manifest,
    message,
    planned,
    policy,
    template,
)
from support.operator_fixtures import FIXTURES, cpu_template, training_job

ALL = {"podsize.dev/gang": "all"}
HIGH = manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)


def roles(master=None, worker=None):
    return {
        "Worker": {"replicas": 4, "template": cpu_template(4, "8Gi", priorityClassName=worker)},
        "Master": {"replicas": 1, "template": cpu_template(1, "2Gi", priorityClassName=master)},
    }


def two(pod):
    return {"Worker": {"replicas": 2, "template": pod}}


LIMIT_ONLY = two(template(container("app", {"cpu": 1}, {"memory": "4Gi", "nvidia.com/gpu": 1})))
BIG_INIT = two(cpu_template(1, initContainers=[container("init", {"cpu": 4})]))


def gang(*objects, **options):
    return planned(*objects, **options)["workloads"][0]["gang"]


@pytest.mark.parametrize(
    ("given", "min_member", "expected"),
    [
        (roles(), 5, {"cpu": "17", "memory": "34Gi"}),
        (roles(), None, {"cpu": "17", "memory": "34Gi"}),
        (roles(master="high"), 3, {"cpu": "9", "memory": "18Gi"}),
        (roles(), 3, {"cpu": "9", "memory": "18Gi"}),
        (roles(worker="high"), 3, {"cpu": "12", "memory": "24Gi"}),
        (LIMIT_ONLY, None, {"cpu": "2", "memory": "8Gi", "nvidia.com/gpu": "2"}),
        (BIG_INIT, None, {"cpu": "8"}),
    ],
)
def test_worked_examples(given, min_member, expected):
    assert gang_minimum(given, min_member, priorities={"high": 10}) == by_value(expected)
    assert gang(training_job(given, minAvailable=min_member), HIGH)["minResources"] == expected


def test_more_members_than_pods():
    with pytest.raises(PodsizeError, match="only 5 pods"):
        gang_minimum(roles(), 9)
    with pytest.raises(PodsizeError, match=r"roles\.Master"):
        gang_minimum({"Master": None})
    assert codes(planned(training_job(minAvailable=9)), "error") == ["gang-too-large"]
    assert codes(planned(deployment(annotations={"podsize.dev/gang": "2"})), "error") == [
        "gang-too-large"
    ]


@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("Volcano Job", {}, (3, "21", 1)),
        ("Volcano Job", {"minAvailable": 5}, (5, "32", 1)),
        ("Volcano Job", {"minAvailable": 2}, (2, "2", 1)),
        ("JobSet", {}, (7, "7", 1)),
        ("LeaderWorkerSet", {}, (4, "8", 2)),
        ("LeaderWorkerSet", {"startupPolicy": "LeaderReady"}, (1, "2", 2)),
        ("RayCluster", {}, (3, "9500m", 1)),
        ("RayCluster", {"enableInTreeAutoscaling": False}, (7, "25", 1)),
        ("RayJob", {}, (3, "10", 1)),
        ("MPIJob v2beta1", {}, (1, "1", 1)),
    ],
)
def test_a_kinds_own_rule(name, spec, expected):
    found = gang(FIXTURES[name] | {"spec": FIXTURES[name]["spec"] | spec})
    assert (found["minMember"], found["minResources"]["cpu"], found["groups"]) == expected


def test_a_hand_set_minimum_wins_and_is_checked():
    plan = planned(training_job(minResources={"cpu": 10, "memory": "34Gi"}))
    assert plan["workloads"][0]["gang"]["minResources"]["cpu"] == "10"
    assert "less cpu than" in message(plan, "gang-resources-low")


@pytest.mark.parametrize(
    ("given", "value"), [(LIMIT_ONLY, "nvidia.com/gpu: 2"), (BIG_INIT, "{cpu: 8}"), (roles(), "")]
)
def test_where_the_operator_would_sum_differently(given, value):
    text = message(planned(training_job(given)), "gang-sum-differs")
    assert value in text
    assert bool(value) == bool(text)


def test_an_operator_gets_its_fields_set_and_no_second_group():
    (job,) = podsize.render(podsize.plan([training_job(BIG_INIT, annotations=ALL)]))
    assert job["spec"]["runPolicy"]["schedulingPolicy"] == {
        "minAvailable": 2,
        "minResources": {"cpu": "8"},
    }


def test_a_volcano_pod_group():
    web = deployment(
        container("app", {"cpu": 2}), annotations={"podsize.dev/gang": "2"}, spec={"replicas": 3}
    )
    edited, group = podsize.render(podsize.plan([web], policy=policy(gang={"queue": "ml"})))
    assert (group["apiVersion"], group["metadata"]["name"]) == (
        "scheduling.volcano.sh/v1beta1",
        "web",
    )
    assert group["spec"] == {"minMember": 2, "minResources": {"cpu": "4"}, "queue": "ml"}
    pods = edited["spec"]["template"]
    assert pods["metadata"]["annotations"] == {
        "scheduling.k8s.io/group-name": "web",
        "volcano.sh/task-spec": "main",
    }
    assert pods["spec"]["schedulerName"] == "volcano"


def test_a_scheduler_plugins_pod_group_replaces_volcanos():
    job_set = FIXTURES["JobSet"] | {"metadata": {"name": "x", "annotations": ALL}}
    with_volcano = podsize.render(podsize.plan([job_set], policy=policy()))
    rules = policy(gang={"scheduler": "scheduler-plugins", "timeoutSeconds": 30})
    edited, group = podsize.render(podsize.plan(with_volcano, policy=rules))
    assert group["spec"] == {
        "minMember": 7,
        "minResources": {"cpu": "7"},
        "scheduleTimeoutSeconds": 30,
    }
    for job in edited["spec"]["replicatedJobs"]:
        pods = job["template"]["spec"]["template"]
        assert pods["metadata"] == {"labels": {"scheduling.x-k8s.io/pod-group": "x"}}
        assert pods["spec"]["schedulerName"] == "scheduler-plugins-scheduler"
    assert podsize.render(podsize.plan([edited, group])) == [edited, group]


def test_pods_of_another_scheduler_cannot_join():
    assert codes(
        planned(deployment(annotations=ALL, pod={"schedulerName": "yunikorn"})), "error"
    ) == ["gang-conflict"]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"minMember": 4}, ["gang-too-large"]),
        ({"minMember": 3, "minResources": {"cpu": 5}}, ["gang-resources-low"]),
        ({"minMember": 2, "minResources": {"cpu": 4}}, []),
    ],
)
def test_a_hand_written_pod_group(spec, expected):
    web = deployment(
        container("app", {"cpu": 2}),
        sizing={"scheduling.k8s.io/group-name": "g"},
        spec={"replicas": 3},
    )
    assert (
        codes(planned(web, manifest("scheduling.volcano.sh/v1beta1", "PodGroup", "g", spec)))
        == expected
    )


def test_a_gang_that_may_never_be_complete():
    spec = {"replicas": 3, "template": cpu_template(1)}
    ordered = manifest("apps/v1", "StatefulSet", "x", spec, annotations=ALL)
    assert "Parallel" in message(planned(ordered), "gang-never-complete")
    assert not codes(planned(ordered | {"spec": spec | {"podManagementPolicy": "Parallel"}}))
    scaled = deployment(annotations=ALL | {"podsize.dev/max-replicas": "9"}, spec={"replicas": 3})
    assert "down to 1" in message(planned(scaled), "gang-never-complete")


def test_two_workloads_cannot_share_a_pod_groups_name():
    job = manifest("batch/v1", "Job", "web", {"template": cpu_template(1)}, annotations=ALL)
    assert codes(planned(deployment(annotations=ALL), job), "error") == ["gang-conflict"]


def test_the_policys_queue_reaches_an_operator():
    rules = policy(gang={"queue": "ml", "timeoutSeconds": 30})
    (job,) = podsize.render(
        podsize.plan([training_job(annotations=ALL, queue="own")], policy=rules)
    )
    expected = {"queue": "own", "minAvailable": 5, "scheduleTimeoutSeconds": 30}
    assert job["spec"]["runPolicy"]["schedulingPolicy"] == expected
