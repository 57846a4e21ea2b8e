"""The gangs of Kubernetes' own scheduler."""

import pytest
import yaml

from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS

from support.builders import ROOT, codes, manifest, message, planned
from support.fit import app, as_kind, node, problems, running, verdicts

JOINS = {"schedulingGroup": {"podGroupName": "train"}}
ZONE = {"topology": [{"key": "topology.kubernetes.io/zone"}]}


def case(name):
    folder = ROOT / "tests/cases/kubernetes" / name
    given, cluster = (
        yaml.safe_load_all((folder / f).read_text()) for f in ("input.yaml", "cluster.yaml")
    )
    return planned(*given, existing=list(cluster), kube_version="1.37")


def group(least, **spec):
    policy = {"gang": {"minCount": least}} if least else {"basic": {}}
    return manifest(
        "scheduling.k8s.io/v1beta1", "PodGroup", "train", {"schedulingPolicy": policy, **spec}
    )


def job(pods, name="train", pod=JOINS, **spec):
    found = as_kind("Job", app(name=name, pod=pod), parallelism=pods, **spec)
    return found | {"apiVersion": "batch/v1"}


def on_node(*objects, existing=(), version="1.37"):
    stored = [trimmed(each, KINDS) for each in (node("a"), *existing)]
    return planned(*objects, existing=stored, kube_version=version)


def outcome(plan):
    return verdicts(plan, "nodes"), plan["fit"]["rehearsal"]["outcome"]


def test_too_few_pods_never_start():
    plan = case("podgroup-min-count")
    assert (outcome(plan), codes(plan)) == (("nnnn", "stalls"), ["gang-too-large"])
    assert codes(plan, "error")


def test_without_a_cluster_the_group_may_have_other_members():
    plan = planned(group(4), job(2), kube_version="1.37")
    assert codes(plan, "warning") == codes(plan) == ["gang-too-large"]
    assert outcome(planned(group(4), job(2), node("a"), kube_version="1.37")) == ("????", "unknown")


@pytest.mark.parametrize(
    ("given", "existing"),
    [
        ([group(2), job(2)], []),
        ([group(None), job(2)], []),
        ([job(2)], [group(2)]),
        ([group(3), job(2), job(1, "leader")], []),
        ([group(3), job(2)], [running("leader", on="a", **JOINS)]),
    ],
)
def test_a_complete_group_fits(given, existing):
    plan = on_node(*given, existing=existing)
    assert (outcome(plan), problems(plan)) == (("yyyy", "completes"), [])


@pytest.mark.parametrize(("least", "verdict"), [(4, "fits"), (5, "does-not-fit")])
def test_the_minimum_gets_a_verdict(least, verdict):
    for given in (
        [group(least), job(6)],
        [job(6, pod=None, scheduling={"schedulingPolicy": {"gang": {"minCount": least}}})],
    ):
        plan = on_node(*given)
        assert plan["workloads"][0]["gang"]["minResources"] == {"cpu": str(least)}
        assert [gang["verdict"] for gang in plan["fit"]["gangs"]] == [verdict]


def test_a_jobs_own_gang_is_all_its_pods_unless_it_says():
    plan = on_node(job(3, pod=None, scheduling={"schedulingPolicy": {"gang": {}}}))
    assert plan["workloads"][0]["gang"]["minMember"] == 3
    plan = on_node(job(3, pod=None, scheduling={"schedulingPolicy": {"gang": {"minCount": 4}}}))
    assert (outcome(plan), problems(plan)) == (("nnnn", "stalls"), ["gang-too-large"])


def test_a_gang_that_has_started_gets_no_error():
    member = running("last", on="a", **JOINS)
    plan = on_node(group(3), member, existing=[member])
    assert (verdicts(plan, "nodes"), codes(plan, "error")) == ("????", [])


def test_a_snapshot_keeps_a_jobs_gang():
    stored = trimmed(job(3, pod=None, scheduling={"schedulingPolicy": {"gang": {}}}), KINDS)
    assert planned(stored)["workloads"][0]["gang"]["minMember"] == 3


def test_a_group_that_was_not_given_is_unknown():
    plan = on_node(job(2))
    assert outcome(plan) == ("????", "unknown")
    assert "wait for PodGroup default/train" in message(plan, "release-stalls")


def test_a_stateful_set_in_order_never_reaches_its_minimum():
    database = as_kind("StatefulSet", app(pod=JOINS), replicas=3)
    plan = on_node(group(3), database)
    assert (outcome(plan), problems(plan)) == (("nnnn", "stalls"), ["gang-never-complete"])
    database["spec"]["podManagementPolicy"] = "Parallel"
    assert outcome(on_node(group(3), database)) == ("yyyy", "completes")


@pytest.mark.parametrize(
    ("entry", "keys", "expected"),
    [("workers", "aa", "yyyy"), ("workers", "ab", "nnnn"), ("absent", "aa", "????")],
)
def test_the_groups_of_135_are_entries_of_a_workload(entry, keys, expected):
    spec = {"podGroups": [{"name": "workers", "policy": {"gang": {"minCount": 2}}}]}
    workload = manifest("scheduling.k8s.io/v1alpha1", "Workload", "train", spec)
    references = ({"name": "train", "podGroup": entry, "podGroupReplicaKey": key} for key in keys)
    jobs = [job(1, f"j{i}", {"workloadRef": each}) for i, each in enumerate(references)]
    assert verdicts(on_node(workload, *jobs, version="1.35"), "nodes") == expected
    assert verdicts(on_node(*jobs, existing=[workload], version="1.35"), "nodes") == expected


def test_topology_is_not_modelled():
    own = {"schedulingPolicy": {"gang": {}}, "schedulingConstraints": ZONE}
    for plan in (
        case("podgroup-topology"),
        on_node(job(2), existing=[group(2, schedulingConstraints=ZONE)]),
        on_node(job(2, pod=None, scheduling=own)),
    ):
        assert outcome(plan) == ("????", "unknown")
        assert "schedulingConstraints.topology" in message(plan, "not-counted")


def test_the_topology_of_anothers_group_changes_nothing():
    plan = on_node(job(2, pod=None), existing=[group(2, schedulingConstraints=ZONE)])
    assert (outcome(plan), problems(plan)) == (("yyyy", "completes"), [])


def test_an_older_version_names_the_gate():
    own = job(2, "own", None, scheduling={"schedulingPolicy": {"gang": {}}})
    text = message(on_node(group(2), job(2), own, version="1.35"), "needs-newer-kubernetes")
    assert (
        "schedulingGroup needs Kubernetes 1.36 or later with the feature gate GenericWorkload"
        in text
    )
    assert "scheduling needs Kubernetes 1.37 or later with the feature gate WorkloadWithJob" in text


def test_a_member_gets_no_second_group():
    member = job(2)
    member["metadata"]["annotations"] = {"podsize.dev/gang": "all"}
    assert "gang-conflict" in codes(planned(group(2), member, kube_version="1.37"))
