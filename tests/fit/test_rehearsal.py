"""Playing a release: controllers, quotas, the scheduler and preemption."""

import pytest

from support.builders import codes, hpa, manifest, message, planned, policy
from support.fit import (
    HOST,
    REQUIRED,
    ZONE,
    apart,
    app,
    as_kind,
    case,
    changed,
    node,
    quota,
    rehearsed,
    running,
    spread,
    up,
    verdicts,
    zoned,
)

NODES = zoned(a="east", b="west")
WEB = app("3", 2, rolling=(1, 0))
FULL = [*NODES, *up(WEB, "a", "b")]
NO_CPU = "0/2 nodes are available: 2 Insufficient cpu."
STALLS, LATER = [("error", "rollout-stalls")], [("warning", "rollout-stalls")]
POOL = {"name": "general", "allocatable": {"cpu": "4", "memory": "16Gi"}}


def near(name, key=HOST, **term):
    term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": key, **term}
    return {"affinity": {"podAffinity": {REQUIRED: [term]}}}


def urgent(**fields):
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=100, **fields)
    return priority, app("3", 1, "urgent", {"priorityClassName": "high"})


def causes(rehearsal):
    return {each["name"]: each["cause"] for each in rehearsal.stuck}


def test_there_is_none_with_neither_nodes_nor_quotas():
    assert planned(WEB)["fit"]["rehearsal"] is None


def test_a_surge_without_room_stalls_and_both_fixes_work():
    found = rehearsed(changed(WEB), existing=FULL)
    assert (found.outcome, found.runs, found.completed) == ("stalls", 10, 0)
    assert (causes(found), found.problems) == ({"web": NO_CPU}, STALLS)
    assert found.fix == (
        "Set maxUnavailable: 1 on Deployment default/web. Or add one node like a in zone east."
    )
    assert rehearsed(changed(app("3", 2, rolling=(1, 1))), existing=FULL).outcome == "completes"
    assert rehearsed(changed(WEB), existing=[*FULL, *zoned(c="east")]).outcome == "completes"


@pytest.mark.parametrize(
    ("workload", "existing", "said"),
    [
        (WEB, FULL, "leaves its pods alone"),
        (WEB, NODES, "installs it"),
        (WEB, [node("a", unschedulable=True), node("b"), *up(WEB, "a", "b")], "leaves its pods"),
        (changed(WEB) | {"spec": changed(WEB)["spec"] | {"paused": True}}, FULL, "leaves its pods"),
    ],
)
def test_a_stall_that_only_a_later_change_meets_is_a_warning(workload, existing, said):
    found = rehearsed(workload, existing=existing)
    assert (found.outcome, found.problems) == ("completes", LATER)
    assert said in message(found.plan, "rollout-stalls")


def test_without_a_cluster_that_stall_stays_an_error():
    found = rehearsed(WEB, *NODES)
    assert found.problems == STALLS
    assert found.notes == ["with no cluster given, it is played as a first install"]


def test_a_rollout_is_assumed_where_the_running_template_is_not_given():
    found = rehearsed(WEB, existing=[*NODES, *up(WEB, "a", "b")[1:]])
    assert found.outcome == "stalls"
    assert "so it assumes a rollout" in message(found.plan, "rehearsal-assumed")


def test_a_rollout_that_gets_through_is_not_blamed_for_its_neighbour():
    small, large = app("1", 1, "small", rolling=(1, 0)), app("2", 1, "large", rolling=(1, 0))
    existing = [quota({"requests.cpu": "4"}), *up(small, "a"), *up(large, "a")]
    found = rehearsed(changed(small), app("3", 1, "large", rolling=(1, 0)), existing=existing)
    severities = {f["message"].split(":")[0]: f["severity"] for f in found.plan["findings"]}
    assert severities == {
        "Deployment default/large": "error",
        "Deployment default/small": "warning",
    }
    assert list(causes(found)) == ["large"]


def test_a_quota_refuses_in_its_own_words():
    found = rehearsed(changed(WEB), existing=[quota({"requests.cpu": "6"}), *up(WEB, "a", "b")])
    assert causes(found)["web"] == (
        "exceeded quota: compute, requested: requests.cpu=3, used: requests.cpu=6, "
        "limited: requests.cpu=6."
    )
    assert found.fix.startswith("Raise requests.cpu to 9 in ResourceQuota default/compute.")


def test_a_fix_may_need_both_nodes_and_quota():
    found = rehearsed(app("3", 3), existing=[*NODES, quota({"requests.cpu": "6"})])
    assert found.fix == (
        "Add one node like a in zone east, and raise requests.cpu to 9 in "
        "ResourceQuota default/compute."
    )


def test_a_cordoned_node_holds_a_spread_back():
    nodes = [node("a"), node("b", unschedulable=True)]
    found = rehearsed(app("100m", 12, pod=spread(HOST)), existing=nodes)
    assert (found.outcome, found.fix) == ("stalls", "Uncordon b.")


def test_no_fix_is_given_that_does_not_work():
    assert rehearsed(app("5"), existing=NODES).fix is None


def test_a_stall_that_depends_on_order_is_a_warning():
    small, large = app("1", 4, "small"), app("3", 1, "large")
    found = rehearsed(small, large, existing=NODES)
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("may-stall", "yyyy")
    assert (causes(found), found.problems) == (
        {"large": NO_CPU},
        [("warning", "release-may-stall")],
    )
    assert found.fix.startswith("Apply Deployment default/large first")
    assert rehearsed(small, large, existing=NODES).plan == found.plan


def test_a_daemons_pod_names_its_node():
    agent = as_kind("DaemonSet", app("2", name="agent"))
    found = rehearsed(agent, existing=[*NODES, running("other", "3", "a")])
    assert causes(found)["agent"].endswith("That pod is for node a.")


def test_an_autoscaled_workload_keeps_its_present_count():
    web = app("3", None, rolling=(1, 0))
    found = rehearsed(changed(web), hpa(most=2), existing=[*NODES, *up(web, "a", "b")])
    assert causes(found) == {"web": NO_CPU}


@pytest.mark.parametrize(
    ("replicas", "key", "outcome"),
    [(3, HOST, "completes"), (4, HOST, "stalls"), (7, "region", "completes")],
)
def test_required_pod_affinity(replicas, key, outcome):
    nodes = [node(name, labels={"region": "one"}) for name in "ab"]
    found = rehearsed(app("1", replicas, pod=near("db", key)), app("1", 1, "db"), existing=nodes)
    assert found.outcome == outcome
    assert (verdicts(found.plan, "nodes") == "yyyy") == (outcome == "completes")


def test_affinity_to_pods_that_may_not_have_been_given_is_unknown():
    web = app(pod=near("db"))
    assert rehearsed(web, *NODES).outcome == "unknown"
    assert rehearsed(web, existing=[*NODES, running("other", on="a")]).outcome == "stalls"


def test_affinity_that_picks_namespaces_by_label_is_unknown():
    web = app(pod=near("db", namespaceSelector={"matchLabels": {"team": "data"}}))
    found = rehearsed(web, existing=[*NODES, running("db", on="a", labels={"app": "db"})])
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("unknown", "????")


@pytest.mark.parametrize(("taken", "outcome"), [("3", "completes"), ("4", "stalls")])
def test_a_spread_over_another_workloads_pods(taken, outcome):
    others = [running(f"db-{i}", "100m", "a", labels={"app": "db"}) for i in range(2)]
    existing = [*NODES, *others, running("other", taken, "b")]
    assert rehearsed(app(pod=spread(ZONE, name="db")), existing=existing).outcome == outcome


@pytest.mark.parametrize(("domains", "outcome"), [(2, "completes"), (3, "stalls")])
def test_min_domains(domains, outcome):
    web = app("1", 3, pod=spread(ZONE, minDomains=domains))
    assert rehearsed(web, existing=NODES).outcome == outcome


@pytest.mark.parametrize(
    ("keys", "outcome"), [([], "stalls"), (["pod-template-hash"], "completes")]
)
def test_match_label_keys_leave_the_old_revision_out(keys, outcome):
    rule = apart(matchLabelKeys=keys)
    web = app("1", 2, pod=rule, rolling=(1, 0))
    assert rehearsed(changed(web), existing=[*NODES, *up(web, "a", "b")]).outcome == outcome


def test_preemption_names_whose_pods_go():
    found = rehearsed(*urgent(), existing=FULL)
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("completes", "yyyy")
    assert [(each["name"], each["pods"], each["runs"]) for each in found.evicted] == [
        ("web", 1, 10)
    ]
    assert "1 pod of Deployment default/web" in message(found.plan, "pods-evicted")
    polite = rehearsed(*urgent(preemptionPolicy="Never"), existing=FULL)
    assert (polite.outcome, polite.evicted) == ("stalls", [])


def test_preemption_does_not_wait_for_a_pool():
    found = rehearsed(*urgent(), existing=FULL, policy=policy(nodePools=[POOL]))
    assert (found.outcome, [each["name"] for each in found.evicted]) == ("completes", ["web"])


def test_nodes_that_only_the_rollout_needs_are_named():
    found = rehearsed(changed(WEB), existing=FULL, policy=policy(nodePools=[POOL]))
    assert (found.outcome, found.problems) == ("completes", [])
    assert found.notes == ["it is played with 1 more node from the pools"]


@pytest.mark.parametrize("name", ["lws", "jobset"])
def test_an_exclusive_topology_needs_a_domain_for_each_group(name):
    objects = case(f"exclusive-topology-{name}")
    found = rehearsed(*objects)
    assert (found.outcome, found.problems) == ("stalls", [("error", "release-stalls")])
    assert "y" not in verdicts(found.plan, "nodes")
    found = rehearsed(*objects, node("n3", labels={"rack": "b"}))
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("completes", "yyyy")


def test_an_infeasible_resize_holds_its_old_size():
    found = rehearsed(*case("resize-infeasible"), existing=case("resize-infeasible-running"))
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("completes", "yyyy")


def test_a_large_release_gets_fewer_runs_and_then_none(monkeypatch):
    monkeypatch.setattr("podsize._fit.rehearsal.runs._STEPS_FOR_ALL_RUNS", 0)
    found = rehearsed(app(), existing=NODES)
    assert (found.runs, found.notes) == (2, ["it is large, so it is played 2 times and not 10"])
    for name in ("_STEPS_PER_RUN", "_STEPS_PER_POD_SET", "_STEPS_PER_NODE"):
        monkeypatch.setattr(f"podsize._fit.rehearsal.runs.{name}", 0)
    found = rehearsed(app(), existing=NODES)
    assert (found.outcome, codes(found.plan)) == ("unknown", ["rehearsal-unknown"])


def test_many_stuck_workloads_share_one_error():
    apps = [app("3", 1, f"app-{i}", rolling=(1, 0)) for i in range(8)]
    cluster = [obj for i, each in enumerate(apps) for obj in (node(f"n{i}"), *up(each, f"n{i}"))]
    found = rehearsed(*map(changed, apps), existing=cluster)
    assert (len(found.stuck), found.problems) == (8, STALLS)
    assert "Others that get stuck: Deployment default/app-1" in message(
        found.plan, "rollout-stalls"
    )
