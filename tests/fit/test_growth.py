"""Clusters that add nodes."""

import pytest

from podsize._clients.kubernetes.trimming import trimmed
from podsize._fit.solver.placement import Placement
from podsize._kinds.registry import KINDS

from support.builders import container, deployment, manifest, message, planned, policy
from support.crowded import POOLS, crowd
from support.fit import (
    ZONE,
    apart,
    app,
    as_kind,
    case,
    node,
    pods_of,
    problems,
    running,
    spread,
    verdicts,
)

POOL, CPUS = "karpenter.sh/nodepool", "karpenter.k8s.aws/instance-cpu"
TYPE = "node.kubernetes.io/instance-type"
GENERAL = {"name": "general", "allocatable": {"cpu": "4", "memory": "16Gi"}}
REHEARSED = {"y": "completes", "n": "stalls", "?": "unknown"}
TAINT = {"key": "gpu", "effect": "NoSchedule"}


def outcome(*objects, existing=(), pools=None):
    """The verdict as declared, and how many nodes that adds."""
    plan = planned(*objects, existing=list(existing), policy=pools and policy(nodePools=pools))
    verdict = verdicts(plan, "nodes")[1]
    assert any(f["severity"] == "error" for f in plan["findings"]) == (verdict == "n")
    assert plan["fit"]["rehearsal"]["outcome"] == REHEARSED[verdict]
    added = sum(pool["needed"]["declared"] for pool in plan["fit"].get("pools", ()))
    return f"y+{added}" if verdict == "y" else verdict


def node_pool(*rules, limits=None, taints=(), name="main", **spec):
    requirements = [
        {"key": key, "operator": op, "values": list(values)} for key, op, *values in rules
    ]
    template = {"spec": {"requirements": requirements, "taints": list(taints)}}
    return manifest(
        "karpenter.sh/v1", "NodePool", name, {"template": template, "limits": limits, **spec}
    )


def member(name="a", cpu="3920m", **labels):
    return node(name, cpu, labels={POOL: "main", TYPE: "m5.xlarge", CPUS: "4", **labels})


def test_a_pool_extends_the_given_nodes_up_to_its_max():
    nodes, pools = [node("a"), node("b")], [{**GENERAL, "max": 3}]
    found = [outcome(app("4", n), existing=nodes, pools=pools) for n in (2, 3, 4)]
    assert found == ["y+0", "y+1", "n"]
    assert outcome(app("5"), existing=nodes, pools=pools) == "n"
    plan = planned(app("4", 3), *nodes, policy=policy(nodePools=pools))
    assert message(plan, "nodes-added") == "the declared pods add 1 node to general."
    plan = planned(app("4", 4), *nodes, policy=policy(nodePools=pools))
    assert "Pool general needs 4 nodes and has at most 3" in message(plan, "nodes-exceeded")


def test_given_nodes_still_take_the_place_of_a_fixed_pool():
    assert outcome(app("4", 2), node("a"), pools=[{**GENERAL, "count": 3}]) == "n"


def test_what_runs_stays_and_daemons_follow_onto_new_nodes():
    agent = as_kind("DaemonSet", app("1", name="agent"))
    existing = [node("a"), running("db", "3", "a"), agent]
    assert outcome(app("1", 6), existing=existing, pools=[GENERAL]) == "y+2"


def test_new_nodes_come_in_the_zones_of_their_pool():
    nodes = [node(f"n{z}", labels={ZONE: f"z{z}"}) for z in range(2)]
    even, pinned = app("4", 4, pod=spread(ZONE)), app("4", 3, pod={"nodeSelector": {ZONE: "z1"}})
    for workload in (even, pinned):
        assert outcome(workload, existing=nodes, pools=[{**GENERAL, "max": 4}]) == "y+2"
        assert outcome(workload, existing=nodes, pools=[{**GENERAL, "max": 3}]) == "n"


def test_a_rollout_that_gets_a_new_node_does_not_stall():
    existing = [node("a"), node("b"), *pods_of("web", "ab", **apart())]
    web = app("2", 2, pod=apart(), rolling=())
    assert "rollout-stalls" in problems(planned(web, existing=existing))
    assert problems(planned(web, existing=existing, policy=policy(nodePools=[GENERAL]))) == []


def test_a_pod_that_is_larger_than_a_node_pools_machines():
    plan = planned(*case("karpenter-silent"))
    assert (verdicts(plan, "nodes"), problems(plan)) == ("nnnn", ["nodes-exceeded"])
    assert "NodePool small have too little cpu" in message(plan, "nodes-exceeded")


@pytest.mark.parametrize(
    ("pool", "workload", "expected"),
    [
        (node_pool((CPUS, "In", "4")), app("1", 6), "y+2"),
        (node_pool((CPUS, "In", "4")), app("4"), "n"),
        (node_pool((CPUS, "In", "4")), app("3950m"), "?"),
        (node_pool((CPUS, "Lt", "9")), app("7", 2), "y+2"),
        (node_pool((CPUS, "Lte", "8")), app("8"), "n"),
        (node_pool((TYPE, "In", "m5.xlarge")), app("1", memory="14162Mi"), "y+1"),
        (node_pool((TYPE, "In", "g5.xlarge")), app("1"), "?"),
        (node_pool((TYPE, "In", "g5.xlarge")), app("5"), "n"),
        (node_pool((CPUS, "In", "4"), limits={"cpu": 16}), app("2", 4), "y+4"),
        (node_pool((CPUS, "In", "4"), limits={"cpu": 16}), app("2", 5), "n"),
        (node_pool((CPUS, "In", "4"), replicas=1), app("3", 2), "n"),
        (
            node_pool((CPUS, "In", "4"), (ZONE, "In", "a", "b")),
            app("1", 2, pod=apart(key=ZONE)),
            "y+2",
        ),
        (node_pool(), app("1"), "?"),
        (node_pool(limits={"cpu": 16}), app("1", 17), "n"),
        (node_pool(taints=[TAINT]), app("1"), "?"),
        (node_pool(taints=[TAINT]), app("1", pod={"nodeSelector": {POOL: "main"}}), "n"),
    ],
)
def test_machines_from_requirements(pool, workload, expected):
    assert outcome(pool, workload) == expected


@pytest.mark.parametrize(
    ("pool", "workload", "expected"),
    [
        (node_pool(), app("3", 3), "y+2"),
        (node_pool(), app("9"), "?"),
        (node_pool(limits={"cpu": 8}), app("3", 2), "y+1"),
        (node_pool(limits={"cpu": 8}), app("3", 3), "n"),
        (node_pool(taints=[TAINT]), app("3", 2), "n"),
        (node_pool(), app(pod={"nodeSelector": {"team": "a"}}), "n"),
        (node_pool(("team", "Exists")), app(pod={"nodeSelector": {"team": "a"}}), "?"),
        (node_pool(), app(pod={"nodeSelector": {"kubernetes.io/arch": "arm64"}}), "?"),
    ],
)
def test_machines_from_nodes_also_in_a_snapshot(pool, workload, expected):
    existing = [pool, member()]
    assert outcome(workload, existing=existing) == expected
    assert outcome(workload, existing=[trimmed(each, KINDS) for each in existing]) == expected


def test_a_limit_counts_all_pods_and_an_open_pool_excuses_only_its_own():
    existing = [node_pool(limits={"cpu": 12}), member()]
    plan = planned(app("7"), app("7", name="db"), existing=existing)
    assert "the limits of NodePool main leave at most cpu 11920m" in message(plan, "nodes-exceeded")
    stray = app(name="stray", pod={"nodeSelector": {"team": "a"}})
    plan = planned(app("9"), stray, existing=[node_pool(), member()])
    assert problems(plan) == ["nodes-exceeded"]
    assert "default/stray" in message(plan, "nodes-exceeded")


def test_a_node_pool_that_was_not_given_may_add_nodes():
    assert outcome(app("3", 2), existing=[member()]) == "?"
    described = [{**GENERAL, "labels": {POOL: "main"}, "max": 2}]
    assert [outcome(app("3", n), existing=[member()], pools=described) for n in (2, 3)] == [
        "y+1",
        "n",
    ]


@pytest.mark.parametrize(
    ("pool", "said"),
    [
        (node_pool(limits={"cpu": "many"}), "spec.limits.cpu"),
        (node_pool((CPUS, "Gt", "four")), "no whole number"),
        (node_pool((CPUS, "In", 4)), "Put it in quotes"),
        (node_pool((CPUS, "Within", "4")), "operator must be"),
        (node_pool(template=[]), "spec.template must be a mapping"),
    ],
)
def test_a_faulty_node_pool_is_named(pool, said):
    plan = planned(pool, app())
    assert verdicts(plan, "nodes") == "????"
    assert said in "".join(f["message"] for f in plan["findings"] if f["severity"] == "error")


def test_fargate_makes_a_node_for_each_pod():
    nodes = case("fargate-nodes")
    assert outcome(*case("fargate"), existing=nodes) == "?"
    assert outcome(app("17"), existing=nodes) == "n"
    existing = [*nodes, *pods_of("web", ["fargate-0"], "250m")]
    agent = as_kind("DaemonSet", app(name="agent", pod={"tolerations": [{"operator": "Exists"}]}))
    assert outcome(app("2", 3, rolling=()), agent, existing=existing) == "y+3"
    assert outcome(app("5"), existing=[*nodes, node("a"), running("db", on="a")]) == "n"


def test_autopilot_adds_what_the_pods_need():
    existing = [node("gk3-shop-pool-1-abcd")]
    assert [outcome(app(cpu, 2), existing=existing) for cpu in ("3", "20")] == ["y+1", "?"]


def test_a_device_class_may_serve_an_extended_resource():
    objects = case("dra-extended-resource")
    assert (outcome(*objects), outcome(*objects[1:])) == ("?", "n")
    large = deployment(container(requests={"cpu": "9"}, limits={"example.com/gpu": 1}))
    assert outcome(*objects[:-1], large) == "n"


@pytest.fixture
def no_rehearsal(monkeypatch):
    monkeypatch.setattr("podsize._fit.checks.rehearse", lambda *_: None)


def test_a_cluster_that_is_95_percent_full_is_decided(no_rehearsal):
    apps, nodes = crowd(2000, 0.95)
    assert verdicts(planned(*apps, *nodes), "nodes") == "yyyy"


def test_the_steps_on_pools_grow_with_the_pods(monkeypatch, no_rehearsal):
    def steps(count):
        taken, has_room = [], Placement.has_room
        with monkeypatch.context() as patch:
            patch.setattr(Placement, "has_room", lambda *args: taken.append(1) or has_room(*args))
            patch.setattr("podsize._fit.nodes.supply._SHRINKING_EFFORT", 0)
            plan = planned(*crowd(count, 0.9)[0], policy=policy(nodePools=POOLS))
        assert verdicts(plan, "nodes") == "yyyy"
        return len(taken)

    # Looking at every node for every Deployment would take 16 times as many.
    assert steps(1000) < 8 * steps(250)
