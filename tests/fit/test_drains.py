"""`podsize nodes`: drains, losses, and the nodes that can go."""

from collections import Counter

import pytest

from podsize import Document
from podsize._clients.kubernetes.trimming import trimmed
from podsize._engine.fitting import release_of
from podsize._engine.planning import analyse
from podsize._fit.drains import survey as surveying
from podsize._fit.nodes.check import NodeFit
from podsize._kinds.registry import KINDS
from podsize._model.objects.fields import Field
from podsize._model.policy.spec import PolicySpec
from podsize._policy.loading.parsing import parse_section

from support.builders import ROOT, manifest, policy_data, write_yaml
from support.fit import (
    HOST,
    ZONE,
    apart,
    app,
    as_kind,
    claim,
    mounts,
    node,
    owned,
    quota,
    running,
    spread,
    up,
    with_claims,
    zoned,
)

CASES = ROOT / "tests/cases/cluster"
THREE = [node(name) for name in "abc"]
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


@pytest.fixture
def nodes(cli, tmp_path):
    def survey(*objects, flags=(), **policy):
        if policy:
            write_yaml(tmp_path / "podsize.yaml", policy_data(**policy))
        existing = write_yaml(tmp_path / "cluster.yaml", *objects)
        return cli("nodes", "--existing", existing, "-o", "json", *flags).json

    return survey


def budget(name="web", selects="web", status=None, **spec):
    body = {"selector": {"matchLabels": {"app": selects}}, **spec}
    return manifest("policy/v1", "PodDisruptionBudget", name, body, status=status or {})


def web(*hosts, cpu="1", **pod):
    return up(app(cpu, len(hosts), pod=pod), *hosts)


def outcomes(survey, what="drain"):
    """One letter for each node: completes, may-stall, stalls or unknown."""
    return "".join(each[what][0] for each in survey["nodes"])


def blockers(survey, key="blockedBy"):
    return {f"{b['kind']}/{b['name']}" for each in survey["nodes"] for b in each[key]}


def coverage(**spec):
    return manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1, **spec})


def test_a_budget_that_needs_every_pod_blocks_the_drain_and_not_the_loss(cli):
    existing = "--existing", CASES / "drain-ignores-pdb/cluster.yaml"
    survey = cli("nodes", *existing, "-o", "json").json
    assert (outcomes(survey), outcomes(survey, "loss"), survey["removable"]) == ("sss", "ccc", [])
    assert survey["nodes"][0]["blockedBy"] == [
        {
            "kind": "PodDisruptionBudget",
            "namespace": "shop",
            "name": "ledger",
            "cause": "minAvailable: 3 allows no eviction, with 3 healthy pods.",
        }
    ]
    asked = cli("nodes", *existing, "--without", "a")
    assert (asked.status, asked.out.splitlines()[0]) == (1, "Draining a: stalls")


def test_a_budget_in_the_paths_counts_and_an_older_snapshot_leaves_the_rest_unknown(cli):
    folder = CASES / "budget-blocks-drain"

    def node_b(path):
        found = cli("nodes", folder / path, "--existing", folder / "cluster.json", "-o", "json")
        return next(each for each in found.json["nodes"] if each["name"] == "node-b")

    assert (node_b("k8s")["drain"], node_b("k8s")["blockedBy"][0]["name"]) == ("stalls", "charts")
    assert (node_b("fixed/k8s")["drain"], node_b("fixed/k8s")["blockedBy"]) == ("unknown", [])


def test_a_zone_that_is_down_still_counts_for_a_spread(cli):
    found = cli(
        "nodes", "--existing", CASES / "zone-loss-completes/cluster.yaml", "-o", "json"
    ).json
    assert [zone["loss"] for zone in found["zones"]] == ["stalls"] * 3
    assert [each["name"] for each in found["zones"][0]["stuck"]] == ["cart", "gateway", "ledger"]
    assert found["removable"] == []


@pytest.mark.parametrize(("file", "needed"), [("app.yaml", 3), ("app-no-spread.yaml", 1)])
def test_the_nodes_needed_fall_with_a_zone_spread_too(cli, file, needed):
    folder = CASES / "nodes-needed-never-falls"
    inputs = folder / file, "--usage", folder / "usage.csv.gz", "--existing", folder / "nodes.yaml"
    savings = cli("recommend", *inputs, "-o", "json").json["savings"]
    assert savings["nodes"] == {"current": 12, "recommended": needed}


@pytest.mark.parametrize(
    ("budgets", "expected"),
    [
        ([], "ccc"),
        ([budget(maxUnavailable=1)], "ccc"),
        ([budget(minAvailable="66%")], "ccc"),
        ([budget(minAvailable="67%")], "ssc"),
        ([budget(maxUnavailable=0)], "ssc"),
        ([budget()], "ssc"),
        ([budget(minAvailable=0), budget("again", minAvailable=0)], "ssc"),
        ([budget(selects="other", maxUnavailable=0)], "ccc"),
    ],
)
def test_budgets(nodes, budgets, expected):
    assert outcomes(nodes(*THREE, *web("a", "a", "b"), *budgets)) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"maxUnavailable": 1}, "csc"),
        ({"maxUnavailable": 0}, "ssc"),
        ({"maxUnavailable": 0, "unhealthyPodEvictionPolicy": "AlwaysAllow"}, "csc"),
    ],
)
def test_a_pod_that_is_not_ready(nodes, spec, expected):
    workload, sick, well = web("a", "b")
    survey = nodes(*THREE, workload, sick | {"status": UNREADY}, well, budget(**spec))
    assert outcomes(survey) == expected


def test_a_drain_may_stall_if_it_needs_an_unready_pod_to_recover(nodes):
    workload, sick, well = web("a", "a")
    survey = nodes(*THREE, workload, sick | {"status": UNREADY}, well, budget(maxUnavailable=1))
    assert outcomes(survey) == "mcc"


def test_an_ordered_stateful_set_waits_for_its_earlier_pods(nodes):
    def drains(policy):
        stateful = as_kind("StatefulSet", app(), replicas=2, podManagementPolicy=policy)
        workload, first, second = up(stateful, "a", "b")
        return outcomes(nodes(*THREE, workload, first | {"status": UNREADY}, second))

    assert (drains("OrderedReady"), drains("Parallel")) == ("csc", "ccc")


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        ("Job", None, "s"),
        ("Flock", None, "u"),
        ("Flock", {"expectedPods": 1}, "c"),
        ("Flock", {"conditions": [{"reason": "SyncFailed"}]}, "s"),
    ],
)
def test_a_budget_that_needs_its_controllers_scale(nodes, kind, status, expected):
    pod = owned(running("web-x", on="a", labels={"app": "web"}), kind, "web")
    assert outcomes(nodes(*THREE, pod, budget(maxUnavailable=1, status=status)))[0] == expected


def test_a_pod_with_no_controller_never_comes_back_and_daemons_stay(nodes):
    daemon, static = (owned(running(k, "4", "b"), k, "agent") for k in ("DaemonSet", "Node"))
    ended = running("done", on="c", phase="Succeeded")
    survey = nodes(*THREE, running("debug", on="a"), daemon, static, ended)
    assert (outcomes(survey), outcomes(survey, "loss")) == ("scc", "scc")
    assert blockers(survey) == {"Pod/debug"}


def test_a_pod_that_tolerates_everything_outstays_a_loss(nodes):
    survey = nodes(*THREE, *web("a", tolerations=[{"operator": "Exists"}]))
    assert (outcomes(survey), outcomes(survey, "loss")) == ("ccc", "scc")


@pytest.mark.parametrize(("key", "expected"), [(HOST, "scc"), (ZONE, "ccc")])
def test_a_volume_holds_its_pod(nodes, key, expected):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": ["a"]}]}
    affinity = {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    storage = manifest("v1", "PersistentVolume", "disk", affinity), claim(volumeName="disk")
    survey = nodes(*zoned(a="a", b="a", c="c"), *web("a", **mounts()), *storage)
    assert outcomes(survey) == expected
    assert [zone["loss"] for zone in survey["zones"]] == ["stalls", "completes"]


@pytest.mark.parametrize(("policy", "expected"), [("Ignore", "sss"), ("Honor", "ccc")])
@pytest.mark.parametrize("key", [HOST, ZONE])
def test_a_closed_node_counts_for_a_spread_unless_it_honours_taints(nodes, key, policy, expected):
    pods = web("a", "b", "c", **spread(key, nodeTaintsPolicy=policy))
    survey = nodes(*zoned(a="1", b="2", c="3"), *pods)
    assert (outcomes(survey), outcomes(survey, "loss")) == (expected, expected)


def test_too_few_domains_are_left_for_min_domains(nodes):
    pods = web("a", "b", "c", **spread(ZONE, nodeTaintsPolicy="Honor", minDomains=3))
    assert outcomes(nodes(*zoned(a="1", b="2", c="3"), *pods)) == "sss"


def test_a_replacement_that_preempts_strands_its_victim(nodes):
    low = up(app("3", name="batch"), "b")
    survey = nodes(*THREE[:2], *web("a", cpu="3", priority=1000), *low)
    assert [b["name"] for b in survey["nodes"][0]["blockedBy"]] == ["batch"]


@pytest.mark.parametrize(
    "objects",
    [
        [*web("a", schedulerName="volcano")],
        [*web("a", **mounts())],
        [*web("a"), quota({"pods": "1"}, used={"pods": "2"})],
    ],
)
def test_what_is_not_modelled_is_unknown_only_where_it_runs(nodes, objects):
    survey = nodes(*THREE, *objects)
    assert outcomes(survey) == "ucc"
    assert "a" not in survey["removable"]


@pytest.mark.parametrize(
    "snapshot",
    [
        coverage(),
        coverage(
            kinds=["PodDisruptionBudget.policy"],
            forbidden=[
                {
                    "group": "policy",
                    "kind": "PodDisruptionBudget",
                    "resource": "poddisruptionbudgets",
                }
            ],
        ),
    ],
)
def test_without_the_budgets_drains_are_unknown(nodes, snapshot):
    survey = nodes(snapshot, *THREE, *web("a", "b"))
    assert (outcomes(survey), outcomes(survey, "loss"), survey["removable"]) == ("uuu", "ccc", [])


def test_a_workload_whose_pods_were_not_given_leaves_all_unknown(nodes):
    survey = nodes(*THREE, app())
    assert (outcomes(survey), survey["removable"]) == ("uuu", [])


def test_a_pool_that_may_grow_makes_a_lack_of_room_unknown(nodes):
    def drains(most):
        pool = {"name": "main", "allocatable": {"cpu": "4", "memory": "16Gi"}, "max": most}
        return outcomes(nodes(*THREE, *web(*"abc", cpu="3"), nodePools=[pool]))

    assert (drains(3), drains(4)) == ("sss", "uuu")


def test_removal_keeps_room_for_the_losses_that_are_survived_today(nodes):
    six = zoned(a="1", b="2", c="3", d="1", e="2", f="3")
    assert len(nodes(*six, *web(*"abcdef"))["removable"]) == 3
    # Twelve cores need three nodes once a zone is lost.
    assert len(nodes(*six, *web(*"abcdef", cpu="2"))["removable"]) == 1
    assert len(nodes(*THREE, *web("a", "b", **apart()))["removable"]) == 0


def test_removal_empties_no_zone_and_keeps_a_pools_min(nodes):
    six = zoned(a="1", b="1", c="1", d="1", e="1", f="2")
    pool = {"name": "main", "allocatable": {"cpu": "4", "memory": "16Gi"}, "price": 100}
    survey = nodes(*six, nodePools=[pool])
    assert (survey["removable"], survey["monthlySaving"]) == (list("abcd"), 400)
    assert survey["pools"][0] | {"allocatable": {}} == {
        "name": "main",
        "nodes": 6,
        "allocatable": {},
        "requested": {},
        "removable": 4,
    }
    assert len(nodes(*six, nodePools=[pool | {"min": 5}])["removable"]) == 1


@pytest.mark.parametrize(
    ("holder", "mark"),
    [
        (1, {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}),
        (1, {"karpenter.sh/do-not-disrupt": "true"}),
        (0, {"karpenter.sh/do-not-disrupt": "true"}),
        (0, {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}),
    ],
)
def test_a_mark_keeps_a_node_that_can_be_drained(nodes, holder, mark):
    workload, pod = web("a")
    marked = [node("a"), pod]
    marked[holder]["metadata"]["annotations"] = mark
    survey = nodes(*marked, *THREE[1:], workload)
    assert (outcomes(survey), len(blockers(survey, "keptBy"))) == ("ccc", 1)
    assert survey["removable"] == ["b"]


def test_the_paths_are_deployed_on_top(cli, tmp_path):
    existing = write_yaml(tmp_path / "cluster.yaml", *THREE, *web(*"abc", cpu="3"))
    smaller = write_yaml(tmp_path / "web.yaml", app("1", 3))

    def survey(*args):
        found = cli("nodes", *args, "--existing", existing, "-o", "json").json
        return outcomes(found), len(found["removable"])

    assert survey() == ("sss", 0)
    assert survey(smaller) == survey("--request", "cpu=1") == ("ccc", 1)


def test_a_volume_that_is_yet_to_be_made_leaves_its_pods_move_unknown(cli, tmp_path):
    existing = write_yaml(tmp_path / "cluster.yaml", *zoned(a="1", b="2"))
    stateful = write_yaml(tmp_path / "db.yaml", with_claims(2, claim()))
    survey = cli("nodes", stateful, "--existing", existing, "-o", "json").json
    assert [zone["loss"] for zone in survey["zones"]] == ["unknown", "unknown"]


def test_a_faulty_budget_is_named(nodes):
    [first, *_] = nodes(*THREE, *web("a"), budget(minAvailable="half"))["nodes"]
    assert first["drain"] == "unknown"
    assert "spec.minAvailable must be a whole number" in first["unknownBecause"][0]


def test_a_snapshot_keeps_what_a_drain_needs(nodes):
    workload, sick, marked = web("a", "b", volumes=[{"name": "tmp", "emptyDir": {}}])
    marked["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    objects = *THREE, workload, sick | {"status": UNREADY}, marked, budget(maxUnavailable=1)
    survey = nodes(*objects)
    assert nodes(*(trimmed(each, KINDS) for each in objects)) == survey
    assert (outcomes(survey), blockers(survey, "keptBy")) == ("csc", {"Deployment/web"})
    assert [each["deletesEmptyDir"] for each in survey["nodes"]] == [True, True, False]


def test_new_nodes_are_added_evenly_over_the_zones():
    pool = {"name": "main", "allocatable": {"cpu": "4", "memory": "16Gi"}, "max": 30}
    pods = app("4", 9, pod=spread(ZONE, skew=9))
    documents = [Document(each) for each in (pods, *zoned(a="1", b="2", c="3"))]
    settings = parse_section(Field.root(Document({"nodePools": [pool]})), PolicySpec)
    fit = NodeFit(release_of(analyse(documents, policy=settings), (), settings, "default"))
    assert Counter(fit.node_sets()[0].values(ZONE)) == {"1": 3, "2": 3, "3": 3}


def test_without_drains_nodes_together(cli, tmp_path):
    objects = *zoned(a="1", b="1", c="2"), *web(*"abc", cpu="2")
    existing = "--existing", write_yaml(tmp_path / "cluster.yaml", *objects)
    assert cli("nodes", *existing, "--without", "a").status == 0
    both = cli("nodes", *existing, "--without", f"{ZONE}=1", "-o", "json")
    assert (both.status, both.json["without"]["nodes"]) == (1, ["a", "b"])
    for text, words in (("d", "there is no node"), (f"{ZONE}=3", "no node has the label")):
        refused = cli("nodes", *existing, "--without", text)
        assert (refused.status, words in refused.err) == (2, True)


def test_it_needs_nodes(cli, tmp_path):
    assert "Give --cluster" in cli("nodes").err
    assert "no Node was given" in cli("nodes", write_yaml(tmp_path / "web.yaml", app())).err


def test_past_the_bound_it_samples_and_says_so(nodes, monkeypatch):
    monkeypatch.setattr(surveying, "MOST_PLAYED", 2)
    survey = nodes(*THREE, *web("a", "a", "b"))
    assert (outcomes(survey), survey["played"]) == ("cuc", 2)
    assert "a sample of 2" in survey["notes"][0]


def test_many_nodes_go_in_batches(nodes):
    many = zoned(**{f"n{number:02}": str(number % 3) for number in range(30)})
    names = [each["metadata"]["name"] for each in many]
    # 60 cores need 15 nodes once a zone is lost, so 8, 8 and 7 must stay.
    assert len(nodes(*many, *web(*names, *names))["removable"]) == 7


def test_the_table_gives_the_verdict_first(cli, tmp_path):
    scratch = {"volumes": [{"name": "tmp", "emptyDir": {}}]}
    objects = *THREE, *web(*"abc", **scratch), budget(maxUnavailable=1)
    assert cli("nodes", "--existing", write_yaml(tmp_path / "c.yaml", *objects)).out == (
        "1 of 3 nodes can go\n"
        "\n"
        "Drain of a node: 3 complete\n"
        "Loss of a node: 3 complete\n"
        "\n"
        "NODES    CPU REQUESTED  MEMORY REQUESTED  CAN GO\n"
        "    3  25% of 12 cores        0% of 48Gi       1\n"
        "\n"
        "Next: run kubectl drain --ignore-daemonsets --delete-emptydir-data in this\n"
        "  order: a.\n"
    )


def test_a_stored_snapshot_with_budgets_still_opens(cli):
    stored = ROOT / "tests/stored/snapshot-v1-budgets.json"
    survey = cli("nodes", "--existing", stored, "-o", "json").json
    assert (outcomes(survey), blockers(survey)) == ("csc", {"PodDisruptionBudget/web"})
    assert blockers(survey, "keptBy") == {"Deployment/web"}
