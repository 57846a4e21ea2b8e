"""Volcano's Queues. The rules were read in its source."""

import pytest

from support.builders import codes, manifest, message, planned, policy
from support.fit import app, node, owned, quota, running
from support.queues import outcomes, pods, volcano_job, volcano_queue

SMALL = volcano_queue(capability={"cpu": 4})


def promised(name, cpu, **spec):
    return volcano_queue(name, guarantee={"resource": {"cpu": cpu}}, deserved={"cpu": cpu}, **spec)


@pytest.mark.parametrize(
    ("objects", "outcome", "said"),
    [
        ([SMALL], "admitted", ""),
        ([volcano_queue(capability={"cpu": 0})], "admitted", ""),
        ([volcano_queue(capability={"pods": 3})], "never", "pods needs 4"),
        ([], "unknown", "Queue small was not given"),
        ([volcano_queue("smal")], "never", "Did you mean smal?"),
        ([volcano_queue(status={"state": "Closed"})], "never", "is Closed"),
        ([SMALL, volcano_queue("kid", parent="small")], "never", "not a leaf"),
        (
            [volcano_queue(parent="top"), volcano_queue("top", capability={"cpu": 3})],
            "never",
            "capability of top",
        ),
        ([SMALL, promised("other", 6), node("n", 8)], "never", "at most 2 beside the 6 guaranteed"),
        ([SMALL, promised("other", 4), node("n", 8)], "admitted", ""),
        ([SMALL, promised("other", 6)], "unknown", "the cluster's size is not known"),
        ([promised("small", 4), promised("other", 6)], "admitted", ""),
    ],
)
def test_a_gang_of_four(objects, outcome, said):
    plan = planned(*objects, volcano_job(count=4))
    assert outcomes(plan) == [outcome]
    assert said in plan["fit"]["queues"][0].get("reason", "")
    assert codes(plan, "error") == ["never-admitted"] * (outcome == "never")


def test_only_the_minimum_must_fit_and_later_gangs_wait():
    assert planned(SMALL, volcano_job(count=9, minAvailable=2))["fit"]["queues"][0]["count"] == 2
    plan = planned(SMALL, quota({"requests.cpu": 4}), volcano_job("a", 3), volcano_job("b", 3))
    assert (outcomes(plan), codes(plan, "error")) == (["admitted", "waits"], [])


def test_the_default_queue_is_volcanos_own():
    plan = planned(SMALL, volcano_job(queue=None))
    assert (outcomes(plan), codes(plan)) == (["unknown"], [])


def test_what_the_cluster_has_allocated_is_taken():
    busy = volcano_queue(capability={"cpu": 4}, status={"allocated": {"cpu": 3}})
    assert outcomes(planned(volcano_job(cpu=3), existing=[busy])) == ["waits"]
    pod = owned(running("a-w-0", "3", on="n"), "Job", "a")
    pod["metadata"]["ownerReferences"][0]["apiVersion"] = "batch.volcano.sh/v1alpha1"
    plan = planned(volcano_job("b", cpu=2), volcano_job(cpu=3), existing=[busy, pod])
    assert outcomes(plan) == ["waits", "admitted"]


def test_every_way_into_a_queue():
    group = manifest(
        "scheduling.volcano.sh/v1beta1", "PodGroup", "g", {"queue": "small", "minMember": 5}
    )
    member = app(replicas=5, pod={"schedulerName": "volcano"})
    member["spec"]["template"]["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": "g"}
    named = {"scheduling.volcano.sh/queue-name": "small"}
    plain = app(5, pod={"schedulerName": "volcano"}, annotations=named)
    ray = manifest("ray.io/v1", "RayCluster", "r", {"headGroupSpec": {"template": pods(5)}})
    ray["metadata"]["labels"] = {"volcano.sh/queue-name": "small"}
    training = {
        "runPolicy": {"schedulingPolicy": {"queue": "small"}},
        "tfReplicaSpecs": {"Worker": {"template": pods(5)}},
    }
    bare = {**group, "spec": {"queue": "small", "minResources": {"cpu": 5}}}
    for objects in (
        [group, member],
        [bare],
        [plain],
        [ray],
        [manifest("kubeflow.org/v1", "TFJob", "t", training)],
    ):
        assert outcomes(planned(SMALL, *objects)) == ["never"]
    generated = app(replicas=5, annotations={"podsize.dev/gang": "all"})
    assert outcomes(planned(SMALL, generated, policy=policy(gang={"queue": "small"}))) == ["never"]


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([volcano_queue(capability={"cpu": -1})], "capability.cpu must not be negative"),
        ([volcano_queue(capability={"cpu": 1}, deserved={"cpu": 2})], "deserved.cpu is above"),
        (
            [volcano_queue(guarantee={"resource": {"cpu": 2}}, deserved={"cpu": 1})],
            "deserved.cpu is below",
        ),
        ([volcano_queue(parent="small")], "spec.parent makes a cycle"),
        (
            [
                volcano_queue(parent="top", capability={"cpu": 2}),
                volcano_queue("top", capability={"cpu": 1}),
            ],
            "above the 1 of Queue top",
        ),
        ([promised("small", 2, parent="top"), promised("top", 1)], "its children's sum, 2"),
    ],
)
def test_a_queue_that_volcano_refuses(objects, said):
    plan = planned(*objects, volcano_job())
    assert said in message(plan, "invalid-queue")
    assert (set(codes(plan, "error")), outcomes(plan)) == ({"invalid-queue"}, ["unknown"])


def test_a_share_of_a_device_or_a_number_for_a_name_is_refused():
    half = volcano_queue(capability={"example.com/gpu": "500m"})
    assert "must be a whole number" in message(planned(half), "invalid-queue")
    assert "spec.queue must be text" in message(planned(volcano_job(queue=7)), "invalid-field")
