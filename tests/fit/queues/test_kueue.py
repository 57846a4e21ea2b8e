"""The rules that were read in Kueue's source, and what is unknown."""

import pytest

from support.builders import (
    codes,
    container,
    hpa,
    limit_range,
    manifest,
    message,
    planned,
    template,
)
from support.fit import app, as_kind, changed, node, up
from support.queues import (
    KUEUE,
    LABEL,
    cluster_queue,
    flavor,
    groups,
    job,
    kueue,
    local_queue,
    outcomes,
    pods,
    queued,
    queues,
)

TWO = flavor("f1"), flavor("f2"), local_queue()
HIGH = kueue("WorkloadPriorityClass", "high", value=10)


def urgent(obj, queue="main"):
    return queued(obj, queue, **{f"{KUEUE}/priority-class": "high"})


def entry(plan):
    return plan["fit"]["queues"][-1]


def operator(version, kind, **spec):
    return queued(manifest(version, kind, "a", spec))


def roles(*names, **spec):
    return {name: {"replicas": 2, "template": pods(**spec)} for name in names}


def replicated(*counts):
    specs = ({"parallelism": count, "template": pods()} for count in counts)
    return [{"name": "zyx"[i], "template": {"spec": spec}} for i, spec in enumerate(specs)]


RAY = {
    "headGroupSpec": {"template": pods("100m")},
    "workerGroupSpecs": [{"groupName": "w", "replicas": 2, "template": pods("100m")}],
}
SPARK = {"cores": 1, "memory": "1g"}
SUSPENDED = [
    (
        operator(
            "jobset.x-k8s.io/v1alpha2", "JobSet", suspend=True, replicatedJobs=replicated(1, 2)
        ),
        3,
        "3",
    ),
    (
        operator(
            "kubeflow.org/v1",
            "PyTorchJob",
            runPolicy={"suspend": True},
            pytorchReplicaSpecs=roles("Master", "Worker"),
        ),
        4,
        "4",
    ),
    (
        operator(
            "kubeflow.org/v2beta1",
            "MPIJob",
            runPolicy={"suspend": True},
            mpiReplicaSpecs=roles("Worker"),
        ),
        2,
        "2",
    ),
    (operator("ray.io/v1", "RayCluster", suspend=True, **RAY), 3, "300m"),
    (operator("ray.io/v1", "RayService", rayClusterConfig={"suspend": True, **RAY}), 3, "300m"),
    (
        operator(
            "ray.io/v1",
            "RayJob",
            suspend=True,
            shutdownAfterJobFinishes=True,
            rayClusterSpec=RAY,
            submitterPodTemplate=pods(),
        ),
        4,
        "1300m",
    ),
    (
        operator(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            replicas=2,
            leaderWorkerTemplate={"size": 2, "workerTemplate": pods()},
        ),
        4,
        "4",
    ),
    (manifest("batch/v1", "CronJob", "a", {"jobTemplate": job(count=2, suspend=True)}), 2, "2"),
    (queued(app(replicas=3)), 3, "3"),
    (queued(as_kind("StatefulSet", app(), replicas=3)), 3, "3"),
    (queued(manifest("v1", "Pod", "a", pods()["spec"])), 1, "1"),
    (
        manifest(
            "apps/v1", "ReplicaSet", "a", {"replicas": 2, "template": pods(labels={LABEL: "main"})}
        ),
        2,
        "2",
    ),
]


@pytest.mark.parametrize(
    ("workload", "count", "cpu"), SUSPENDED, ids=lambda v: v["kind"] if isinstance(v, dict) else ""
)
def test_each_kind_is_counted_and_charged(workload, count, cpu):
    plan = planned(*queues(), workload)
    assert (entry(plan)["count"], entry(plan)["usage"]) == (count, {"cpu": cpu})
    assert plan["totals"]["declared"]["pods"] == count
    assert outcomes(planned(*queues("50m"), workload)) == ["never"]


def test_a_spark_application_is_resumed():
    spec = {"suspend": True, "driver": SPARK, "executor": SPARK | {"instances": 2}}
    plan = planned(*queues(), operator("sparkoperator.k8s.io/v1beta2", "SparkApplication", **spec))
    assert plan["totals"]["declared"]["pods"] == 3
    assert "does not cover memory" in message(plan, "never-admitted")


def test_what_kueue_leaves_alone():
    paused = manifest("batch/v1", "CronJob", "c", {"suspend": True, "jobTemplate": job()})
    guest = operator("ray.io/v1", "RayJob", clusterSelector={"ray.io/cluster": "x"})
    held = local_queue("default", stopPolicy="Hold")
    plan = planned(*queues(), held, paused, guest, job(queue=None, suspend=True))
    assert (outcomes(plan), plan["totals"]["declared"]["pods"]) == ([], 1)


def test_pod_sets_take_flavors_in_their_written_order():
    both = operator("jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=replicated(2, 1))
    plan = planned(*TWO, cluster_queue({"f1": 2, "f2": 1}), both)
    assert entry(plan)["podSetFlavors"] == {"z": {"cpu": "f1"}, "y": {"cpu": "f2"}}
    assert outcomes(planned(*TWO, cluster_queue({"f1": 2, "f2": 0}), both)) == ["never"]


def test_a_deployment_is_admitted_pod_by_pod_and_a_stateful_set_whole():
    setup = *TWO, cluster_queue({"f1": 2, "f2": 2})
    plan = planned(*setup, queued(app(replicas=3)))
    assert [use["admitted"] for use in plan["fit"]["queueUsage"]] == ["2", "1"]
    assert outcomes(planned(*setup, queued(as_kind("StatefulSet", app(), replicas=3)))) == ["never"]
    assert "room for 4 of its 5 replicas" in message(
        planned(*setup, queued(app(replicas=5))), "never-admitted"
    )


def test_a_group_of_pods_is_admitted_together():
    size = {f"{KUEUE}/pod-group-total-count": "3"}
    alone = (manifest("v1", "Pod", name, pods()["spec"], annotations=size) for name in "abc")
    group = [queued(pod, **{f"{KUEUE}/pod-group-name": "g"}) for pod in alone]
    assert outcomes(planned(*queues(3), *group)) == ["admitted"] * 3
    assert outcomes(planned(*queues(2), *group)) == ["never"] * 3
    assert outcomes(planned(*queues(3), *group[:2])) == ["unknown"] * 2


def test_the_largest_counts_take_no_longer():
    most, least = 2**31 - 1, {f"{KUEUE}/job-min-parallelism": "1"}
    assert entry(planned(*queues(10**9), job(count=most, annotations=least)))["count"] == 10**9
    assert entry(planned(*queues(most), queued(app(replicas=most))))["count"] == most


def test_v1beta1_borrows_through_its_own_field():
    own, other = (cluster_queue(2, name, "v1beta1", cohort="org") for name in ("cq", "other"))
    assert outcomes(planned(flavor(), own, other, local_queue(), job(count=4))) == ["admitted"]


def test_the_charge_that_differs_is_told():
    only_limit = job(template=template(container(limits={"cpu": 3})))
    plan = planned(*queues(), limit_range(defaultRequest={"cpu": "500m"}), only_limit)
    assert "charges each pod 500m of cpu, but each will request 3" in message(
        plan, "queue-charge-differs"
    )


def test_an_injected_sidecar_is_not_charged_to_a_job():
    plan = planned(*queues(), job(pod={"labels": {"sidecar.istio.io/inject": "true"}}))
    assert entry(plan)["usage"] == {"cpu": "1"}
    assert "istio-proxy" in message(plan, "queue-charge-differs")


@pytest.mark.parametrize(
    ("objects", "outcome"),
    [
        ([], "unknown"),
        ([local_queue()], "unknown"),
        ([local_queue(), cluster_queue()], "unknown"),
        ([local_queue(), cluster_queue(0)], "never"),
        ([local_queue("mian")], "never"),
        ([local_queue(), cluster_queue(name="other")], "never"),
        ([local_queue(), cluster_queue(), flavor("other")], "never"),
        (queues(namespaceSelector={"matchLabels": {"team": "a"}}), "unknown"),
        (queues(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "b"}}), "never"),
        (queues(0, cohortName="org"), "unknown"),
        (queues({"std": {"nominalQuota": 0, "borrowingLimit": 0}}, cohortName="org"), "never"),
    ],
)
def test_what_was_not_given_is_unknown_unless_the_rest_shows_it(objects, outcome):
    plan = planned(*objects, job())
    assert (outcomes(plan), bool(codes(plan, "error"))) == ([outcome], outcome == "never")


def test_preemption_only_casts_doubt_where_it_can_act():
    setup = *queues(preemption={"withinClusterQueue": "LowerPriority"}), HIGH
    assert outcomes(planned(*setup, job("a", 4), job("b", 4))) == ["admitted", "waits"]
    assert outcomes(planned(*setup, job("a", 2), urgent(job("b", 2)))) == ["admitted"] * 2
    assert outcomes(planned(*setup, job("a", 4), urgent(job("b", 4)))) == ["unknown"] * 2
    assert outcomes(planned(*setup, job("a", 4), urgent(job("b", 5)))) == ["admitted", "never"]


def test_an_owner_may_reclaim_from_a_borrower():
    owner = queues(cohortName="org", preemption={"reclaimWithinCohort": "Any"})
    guest = cluster_queue(0, "guest", cohortName="org"), local_queue("side", "guest")
    assert (
        outcomes(planned(*owner, *guest, job("a", 3, queue="side"), job("b", 3))) == ["unknown"] * 2
    )


def test_a_higher_priority_passes_a_strict_head():
    plan = planned(
        *queues(queueingStrategy="StrictFIFO"), HIGH, job("a", 5), job("b"), urgent(job("c"))
    )
    assert outcomes(plan) == ["never", "waits", "admitted"]
    assert "Job default/a waits before it for ever" in message(plan, "waits-in-queue")


@pytest.mark.parametrize(
    ("objects", "answers"),
    [
        (queues(admissionChecksStrategy={"admissionChecks": [{"name": "x"}]}), ["unknown"] * 2),
        (queues(version="v1beta1", admissionChecks=["x"]), ["unknown"] * 2),
        ([flavor(topologyName="t", nodeLabels={"a": "b"}), *queues()[1:]], ["unknown"] * 2),
        (queues(fairSharing={"weight": 2}), ["admitted", "unknown"]),
    ],
)
def test_what_is_not_modelled_leaves_never_standing(objects, answers):
    assert outcomes(planned(*objects, job("a", 3), job("b", 3), job("c", 5))) == [*answers, "never"]


def limited(**entry):
    return {"std": {"nominalQuota": 1, **entry}}


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (cluster_queue(limited(borrowingLimit=1)), "borrowingLimit needs spec.cohortName"),
        (cluster_queue(limited(lendingLimit=2), cohortName="o"), "lendingLimit is above"),
        (cluster_queue(limited(name="memory")), "resources[0].name does not follow"),
        (cluster_queue(-1), "nominalQuota must not be negative"),
        (cluster_queue("lots"), "nominalQuota"),
        (
            cluster_queue(resourceGroups=groups(1) * 2),
            "resourceGroups[1].coveredResources[0] repeats",
        ),
        (cluster_queue(resourceGroups="all"), "resourceGroups must be a list"),
        (cluster_queue(cohort="org"), "cohort is not a field in v1beta2. Write cohortName"),
        (cluster_queue(queueingStrategy="FIFO"), "queueingStrategy must be"),
        (
            cluster_queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
            "policy needs",
        ),
        (flavor(nodeLabels={"gpu": True}), "nodeLabels.gpu must be text"),
        (flavor(tolerations=[{"value": "x"}]), "tolerations[0] has no key"),
        (local_queue(to=7), "clusterQueue must be text"),
    ],
)
def test_a_bad_queue_is_a_finding_and_the_rest_is_planned(bad, field):
    others = [each for each in queues() if each["kind"] != bad["kind"]]
    good = flavor("f"), cluster_queue({"f": 1}, "good"), local_queue("side", "good")
    plan = planned(bad, *others, *good, job(), job("b", queue="side"))
    assert any(field in f["message"] for f in plan["findings"] if f["severity"] == "error")
    assert outcomes(plan) == ["unknown", "admitted"]


def test_a_cycle_of_cohorts():
    cycle = (kueue("Cohort", a, {"parentName": b}) for a, b in ("ab", "ba", "ca"))
    plan = planned(*cycle, *queues(cohortName="c"), job())
    assert "Cohort a: spec.parentName makes a cycle: a → b → a" in message(plan, "invalid-queue")
    assert (codes(plan).count("invalid-queue"), outcomes(plan)) == (2, ["never"])


def test_a_long_chain_of_cohorts():
    chain = [kueue("Cohort", f"c{i}", {"parentName": f"c{i + 1}"}) for i in range(1500)]
    top = kueue("Cohort", "c1500", {"resourceGroups": groups(2)})
    assert outcomes(planned(*chain, top, *queues(0, cohortName="c0"), job())) == ["admitted"]


@pytest.mark.parametrize("least", ["0", "4", "few"])
def test_a_minimum_that_kueue_refuses(least):
    plan = planned(*queues(), job(count=4, annotations={f"{KUEUE}/job-min-parallelism": least}))
    assert (codes(plan), outcomes(plan)) == (["invalid-queue"], ["never"])


SCALING = {**RAY, "enableInTreeAutoscaling": True}


@pytest.mark.parametrize(
    ("workload", "field"),
    [
        (operator("ray.io/v1", "RayJob", rayClusterSpec=RAY), "spec.shutdownAfterJobFinishes"),
        (operator("ray.io/v1", "RayCluster", **SCALING), "spec.enableInTreeAutoscaling"),
        (operator("ray.io/v1", "RayService", rayClusterConfig=SCALING), "Config.enableInTree"),
        (
            operator(
                "sparkoperator.k8s.io/v1beta2",
                "SparkApplication",
                driver=SPARK,
                executor=SPARK,
                dynamicAllocation={"enabled": True, "maxExecutors": 2},
            ),
            "spec.dynamicAllocation.enabled",
        ),
    ],
)
def test_a_workload_that_kueues_webhook_refuses(workload, field):
    plan = planned(workload)
    assert (outcomes(plan), codes(plan, "error")) == (["never"], ["invalid-queue"])
    assert field in message(plan, "invalid-queue")
    for metadata in ({"name": "a"}, {**workload["metadata"], "uid": "1"}):
        assert not codes(planned({**workload, "metadata": metadata}), "error")


def test_an_elastic_workload_may_autoscale():
    ray = operator("ray.io/v1", "RayCluster", **SCALING)
    ray["metadata"]["annotations"] = {f"{KUEUE}/elastic-job": "true"}
    assert not codes(planned(ray), "error")


def test_the_default_queue_takes_the_pods_of_any_new_workload():
    setup = *queues()[:2], local_queue("default")
    assert outcomes(planned(*setup, as_kind("DaemonSet", app("8")))) == ["never"]
    older = app("8")
    older["metadata"]["uid"] = "1"
    assert outcomes(planned(*setup, older)) == []


def test_hooks_of_different_phases_do_not_wait_for_each_other():
    def hook(name, event):
        return job(name, 3, annotations={"helm.sh/hook": event})

    plan = planned(*queues(), hook("a", "pre-install"), hook("b", "post-install"), job("c"))
    assert (outcomes(plan), plan["fit"]["queueUsage"][0]["admitted"]) == (["admitted"] * 3, "4")
    together = planned(*queues(), hook("a", "pre-install"), hook("b", "pre-install"))
    assert outcomes(together) == ["admitted", "waits"]


def test_waiting_for_a_workload_that_does_not_end_is_a_warning():
    plan = planned(*queues(), queued(app(replicas=3)), job("b"), job("c"), job("d", 2))
    assert outcomes(plan) == ["admitted", "admitted", "waits", "waits"]
    [warning] = (each["message"] for each in plan["findings"] if each["severity"] == "warning")
    assert warning.startswith("Job default/d") and warning.endswith("the rest do not end.")


def test_a_queue_must_have_room_for_an_autoscaler():
    web = queued(app(replicas=None))
    assert "only 4 of 9 replicas" in message(planned(*queues(), web, hpa(most=9)), "queue-outgrown")
    assert not codes(planned(*queues(), web, hpa(most=4), job(count=3)))


@pytest.mark.parametrize(
    ("cpu", "rolling", "stalls"), [(4, (1, 0), 1), (5, (1, 0), 0), (4, (1, 1), 0)]
)
def test_a_queue_must_have_room_for_a_rolling_update(cpu, rolling, stalls):
    web = queued(app(replicas=4, rolling=rolling))
    plan = planned(changed(web), existing=[*queues(cpu), node("n", 16), *up(web, *"nnnn")])
    assert codes(plan, "warning") == ["queue-outgrown"] * stalls
    assert plan["fit"]["rehearsal"]["outcome"] == ("unknown" if stalls else "completes")


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([flavor(), cluster_queue(name="team"), local_queue(to="taem")], "Did you mean team?"),
        ([flavor("stdd"), cluster_queue(), local_queue()], "Did you mean stdd?"),
    ],
)
def test_a_missing_object_is_told_once_with_or_without_workloads(objects, said):
    assert said in message(planned(*objects), "inactive-queue")
    assert codes(planned(*objects, job())) == ["never-admitted"]
    assert not codes(planned(objects[-1]))


@pytest.mark.parametrize("spec", [{"cohortName": "Team A"}, {"fairSharing": {"weight": -1}}])
def test_a_name_or_weight_that_kueue_refuses(spec):
    plan = planned(*queues(**spec), job())
    assert (codes(plan, "error"), outcomes(plan)) == (["invalid-queue"], ["unknown"])


def test_a_sidecar_of_unknown_size_matters_only_where_kueue_reads_the_pods():
    inject = {"sidecar.opentelemetry.io/inject": "true"}
    plan = planned(*queues(), job(pod={"annotations": inject}), queued(app(sizing=inject)))
    assert outcomes(plan) == ["admitted", "unknown"]
