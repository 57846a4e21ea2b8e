"""Nodes and pools. test_recorded has the scheduler's own answers."""

import pytest

from podsize import PodsizeError

from support.builders import container, hpa, manifest, message, planned, pod_set, policy, write_yaml
from support.fit import (
    HOST,
    ZONE,
    apart,
    app,
    as_kind,
    node,
    pods_of,
    problems,
    quota,
    running,
    spread,
    verdicts,
)

TAINT = [{"key": "gpu", "value": "a100", "effect": "NoSchedule"}]


def declared(*objects, **options):
    return verdicts(planned(*objects, **options), "nodes")[1]


def zoned(*cpus):
    return [node(f"n{i}", cpu, labels={ZONE: f"z{i}"}) for i, cpu in enumerate(cpus)]


def test_it_counts_the_nodes_by_reason():
    nodes = [node("a", memory="1Gi"), node("b", memory="2Gi"), node("c", taints=TAINT)]
    plan = planned(app(memory="3Gi"), *nodes, node("d", unschedulable=True), node("e", pods="0"))
    assert problems(plan) == ["nodes-exceeded"]
    assert (
        "0/5 nodes available: 2 short of memory (at most 2Gi free), 1 out of pod slots, "
        "1 cordoned, 1 tainted gpu=a100."
    ) in message(plan, "nodes-exceeded")


def test_a_misspelt_selector_gets_a_suggestion():
    plan = planned(
        app(pod={"nodeSelector": {"pool": "bacth"}}), node("a", labels={"pool": "batch"})
    )
    assert "No node has pool=bacth. Did you mean batch?" in message(plan, "nodes-exceeded")


def test_a_shared_shortage_is_one_finding():
    plan = planned(*(app("1", 2, name=f"w{i}", rolling=()) for i in range(5)), node("a"), node("b"))
    assert problems(plan) == ["nodes-exceeded"]
    assert "need cpu 10, with 8 free on the 2 nodes" in message(plan, "nodes-exceeded")


def test_running_pods_hold_room_until_they_finish():
    leaving = {"deletionTimestamp": "2030-01-01T00:00:00Z"}
    cases = [({}, "n"), ({"metadata": leaving}, "n"), ({"phase": "Succeeded"}, "y")]
    for options, expected in [*cases, ({"on": None, "phase": "Pending"}, "y")]:
        other = running("db", "3", **{"on": "a", **options})
        assert declared(app("2"), existing=[node("a"), other]) == expected
    assert declared(app("4"), existing=[node("a"), *pods_of("web", "a", "4")]) == "y"
    assert declared(app("2"), existing=[node("a"), app("3", name="db")]) == "n"


def test_node_name_bypasses_the_scheduler_but_not_the_kubelet():
    pinned = app("2", 2, pod={"nodeName": "a"})
    assert declared(pinned, node("a", unschedulable=True, taints=TAINT)) == "y"
    assert declared(pinned, node("a", taints=[{"key": "k", "effect": "NoExecute"}])) == "n"
    assert declared(pinned, node("a", "3"), node("b")) == "n"
    assert declared(pinned, node("b")) == "n"


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        ({}, {}, "n"),
        ({}, {"protocol": "UDP"}, "y"),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}, "y"),
        ({"hostIP": "10.0.0.1"}, {}, "n"),
        ({}, {"hostIP": "10.0.0.1"}, "n"),
    ],
)
def test_host_ports(theirs, ours, expected):
    def listening(port):
        return {
            "containers": [container(ports=[{"containerPort": 80, **port}])],
            "hostNetwork": True,
        }

    other = running("ingress", on="a", **listening(theirs))
    assert declared(app(pod=listening(ours)), existing=[node("a"), other]) == expected
    both = app(pod=listening(ours)), app(name="other", pod=listening(theirs))
    assert declared(*both, node("a")) == expected


def test_anti_affinity_works_both_ways_with_running_pods():
    assert declared(app(pod=apart("db")), existing=[node("a"), *pods_of("db", "a")]) == "n"
    shy = pods_of("db", "a", **apart("web"))
    assert declared(app(), existing=[node("a"), *shy]) == "n"
    assert declared(app(namespace="shop"), existing=[node("a"), *shy]) == "y"


@pytest.mark.parametrize(
    ("rule", "cpus", "replicas", "expected"),
    [
        ({}, ("9", "1"), 3, "y"),
        ({}, ("9", "1"), 4, "n"),
        ({"skew": 2}, ("9", "1"), 4, "y"),
        ({"minDomains": 3}, ("9", "9"), 3, "n"),
        ({"whenUnsatisfiable": "ScheduleAnyway"}, ("9", "1"), 10, "y"),
    ],
)
def test_topology_spread(rule, cpus, replicas, expected):
    assert declared(app("1", replicas, pod=spread(ZONE, **rule)), *zoned(*cpus)) == expected


def test_a_tainted_zone_still_counts_as_empty_unless_taints_are_honoured():
    nodes = [*zoned("9"), node("t", labels={ZONE: "other"}, taints=TAINT)]
    assert declared(app("1", 2, pod=spread(ZONE)), *nodes) == "n"
    assert declared(app("1", 2, pod=spread(ZONE, nodeTaintsPolicy="Honor")), *nodes) == "y"


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        ({"resourceClaims": [{"name": "gpu"}]}, "resource claims"),
        (apart(namespaceSelector={"matchLabels": {"team": "a"}}), "picks namespaces"),
        (
            {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]},
            "PersistentVolumeClaim data",
        ),
    ],
)
def test_what_is_not_modelled_is_unknown_unless_there_is_a_proof(pod, reason):
    plan = planned(app(pod=pod), app(name="db"), node("a"))
    assert (verdicts(plan, "nodes"), problems(plan)) == ("????", ["nodes-unknown"])
    assert reason in message(plan, "nodes-unknown")
    assert declared(app("5", pod=pod), node("a")) == "n"


def test_preemption_makes_room():
    def result(cpu, **fields):
        urgent = manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10, **fields)
        existing = [node("a"), urgent, running("batch", "4", "a")]
        return declared(app(cpu, pod={"priorityClassName": "urgent"}), existing=existing)

    assert (result("1"), result("5"), result("1", preemptionPolicy="Never")) == ("y", "n", "n")


def test_a_node_of_unknown_size_proves_nothing():
    assert declared(app(), manifest("v1", "Node", "a")) == "?"
    assert declared(app(), manifest("v1", "Node", "a"), existing=[node("a")]) == "y"


def test_a_daemon_set_needs_room_on_each_of_its_nodes():
    daemon = as_kind("DaemonSet", app("2", name="agent"))
    plan = planned(daemon, node("a"), node("b", "1", unschedulable=True), node("c", taints=TAINT))
    assert pod_set(plan)["count"]["declared"] == 2
    said = "Nodes without one (b): 1 short of cpu (at most 1 free). Lower its requests"
    assert said in message(plan, "nodes-exceeded")
    assert declared(app("3"), node("new"), existing=[daemon]) == "n"


def test_anti_affinity_stalls_a_rollout_on_as_many_nodes_as_replicas():
    def result(rolling=(), **term):
        given = app("1", 3, pod=apart(**term), rolling=rolling)
        existing = [*map(node, "abc"), *pods_of("web", "abc", **apart(**term))]
        alone = problems(planned(given, *map(node, "abc")))
        assert problems(planned(given, existing=existing)) == alone
        return alone

    assert result() == ["rollout-stalls"]
    assert result((1, 1)) == ["nodes-exceeded-in-rollout"]
    assert result(matchLabelKeys=["pod-template-hash"]) == []


def test_old_pods_stay_where_they_are_during_a_rollout():
    given, nodes = app("3", 2, rolling=(1, 0)), [node("a", "4"), node("b", "4")]
    assert "rollout-stalls" in problems(
        planned(given, existing=[*nodes, *pods_of("web", "ab", "2")])
    )
    roomy = [*nodes, node("c", "2"), *pods_of("web", "ab", "2")]
    assert verdicts(planned(given, existing=roomy), "nodes") == "yyyn"
    # Old pods that never found a node hold no room.
    pending = pods_of("web", [None, None], "64", phase="Pending")
    assert problems(planned(given, existing=[*nodes, *pending])) == []


def test_gangs():
    def result(least, *around):
        plan = planned(app("2", 4, annotations={"podsize.dev/gang": least}), *around)
        return plan["fit"]["gangs"][0]["verdict"], problems(plan)

    assert result("all", node("a", "8")) == ("fits", [])
    assert result("2", node("a")) == ("fits", ["nodes-exceeded"])
    assert result("3", node("a")) == ("does-not-fit", ["gang-cannot-start"])
    assert result("3", quota({"pods": "2"})) == ("does-not-fit", ["quota-exceeded"])


@pytest.mark.parametrize("pod", [{}, apart(), spread(HOST)])
def test_work_does_not_grow_with_replicas(pod):
    many = app("1m", 2_000_000_000, pod=pod, rolling=())
    assert verdicts(planned(many, node("a"), quota({"pods": "9"})), "nodes") == "nnnn"
    assert verdicts(planned(many, policy=pools()), "nodes") == "nnnn"
    if not pod:
        assert verdicts(planned(many, node("a", "1G", pods="1T")), "nodes") == "yyyy"


def test_a_search_that_runs_out_is_unknown_and_repeats():
    # Even sizes can never fill an odd node, which no counting argument here sees.
    # Nor does the rehearsal speak for another scheduler.
    apps = [app(f"{200 + 14 * i}m", name=f"w{i}", pod={"schedulerName": "own"}) for i in range(40)]
    total = sum(200 + 14 * i for i in range(40))
    nodes = [node(f"n{i}", f"{total // 8 + (2 * i - 7) * 20}m") for i in range(8)]
    plan = planned(*apps, *nodes)
    assert verdicts(plan, "nodes") == "????"
    assert "neither a placement nor a proof" in message(plan, "nodes-unknown")


def test_explain_shows_the_placement(cli, tmp_path):
    write_yaml(tmp_path / "all.yaml", app("3", 2), node("a"), node("b"))
    lines = [
        " ".join(line.split()) for line in cli("plan", "all.yaml", "--explain").out.split("\n")
    ]
    assert lines[lines.index("b 3/4 0/16Gi 1/110") + 1] == "1 × Deployment default/web"


def pools(*more, **fields):
    general = {"name": "general", "allocatable": {"cpu": "4", "memory": "16Gi"}, **fields}
    return policy(nodePools=[general, *more])


def needed(plan):
    return {pool["name"]: list(pool["needed"].values()) for pool in plan["fit"]["pools"]}


def test_pools_say_how_many_nodes_each_scenario_needs():
    web = app("1", 7, rolling=())
    objects = [web, hpa(least=2, most=12), as_kind("DaemonSet", app(name="agent"))]
    plan = planned(*objects, policy=pools())
    assert (needed(plan), verdicts(plan, "nodes")) == ({"general": [1, 3, 4, 5]}, "yyyy")
    plan = planned(*objects, policy=pools(min=1, max=3))
    assert (needed(plan), verdicts(plan, "nodes")) == ({"general": [1, 3, 4, 5]}, "yynn")
    assert "Pool general needs 4 nodes and has at most 3" in message(plan, "nodes-exceeded-at-max")


def test_pools_have_labels_and_taints_and_follow_real_nodes():
    size = {"cpu": "8", "memory": "64Gi"}
    both = pools({"name": "gpu", "allocatable": size, "labels": {"gpu": "a100"}, "taints": TAINT})
    placement = {"nodeSelector": {"gpu": "a100"}, "tolerations": [{"operator": "Exists"}]}
    objects = app("1", 3, pod=apart()), app("4", 3, name="train", pod=placement)
    assert needed(planned(*objects, policy=both)) == {"general": [3] * 4, "gpu": [2] * 4}
    assert needed(planned(app("1", 8, pod=spread(HOST)), policy=pools())) == {"general": [2] * 4}
    assert declared(app("5"), policy=pools()) == "n"
    assert declared(app("5"), node("big", "8"), policy=pools()) == "y"


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"count": 1, "max": 2}, "cannot be combined"),
        ({"min": 3, "max": 2}, "min is above max"),
        ({"allocatable": {"cpu": 1}}, "needs cpu and memory"),
        ({"count": 10**6}, "from 0 to 5000"),
    ],
)
def test_a_faulty_pool_is_an_error(fields, said):
    with pytest.raises(PodsizeError, match=said):
        pools(**fields)
