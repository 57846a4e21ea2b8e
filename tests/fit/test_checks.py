"""What all checks share: the cluster's state, their findings' fields, and their place in a diff."""

import json
import subprocess
import sys

import pytest

import podsize
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._cluster.state import ClusterState
from podsize._engine.comparing.plans import compare
from podsize._engine.fitting import check_fit
from podsize._engine.planning import analyse
from podsize._fit.nodes.check import NodeFit
from podsize._fit.rehearsal.rehearsing import Rehearsal
from podsize._fit.rehearsal.runs import Variation
from podsize._fit.release import Release
from podsize._model.objects.manifest import identify
from podsize._model.objects.snapshot import Coverage, Forbidden
from podsize._model.policy.spec import PolicySpec

from support.fit import app, node, quota


def analysed(*objects):
    return analyse([podsize.Document(data) for data in objects])


def test_a_plan_with_no_cluster_does_not_import_the_checks():
    script = (
        "import json, podsize, sys; podsize.plan(json.loads(sys.argv[1])).to_dict(); "
        "print('podsize._fit' in sys.modules)"
    )

    def imports_them(*objects):
        command = [sys.executable, "-c", script, json.dumps(objects)]
        return subprocess.check_output(command, text=True).strip()

    assert (imports_them(app()), imports_them(app(), node("a"))) == ("False", "True")


def test_a_rehearsal_plays_on_the_nodes_that_it_is_given():
    plan = analysed(app("3", 2), node("a"), node("b"))
    release = Release(ClusterState(plan.manifests, [], PolicySpec()), plan.workloads, ())
    fit, both = NodeFit(release), release.cluster.nodes.nodes

    def completes_on(nodes):
        return bool(Rehearsal(release, (), fit, [NodeIndex(nodes)], Variation()).completed)

    assert (completes_on(both), completes_on(both[:1])) == (True, False)


def test_one_question_leaves_no_trace_in_the_next():
    plan, coverage = analysed(app()), Coverage(1, None, (Forbidden("", "LimitRange", "limits"),))
    existing = [identify(podsize.Document(coverage.as_object()), "default")]
    cluster = ClusterState(plan.manifests, existing, PolicySpec())
    assert [finding.code for finding in check_fit(cluster, plan.workloads, ())[1]] == ["not-listed"]
    assert check_fit(cluster, [], ())[1] == []


@pytest.mark.parametrize(
    ("room", "replicas", "code", "scenario", "topic"),
    [
        (quota({"cpu": "2"}), 3, "quota-exceeded", "declared", ("cpu",)),
        (quota({"cpu": "2"}), 2, "rollout-stalls", "rollout", ("main",)),
        (node("a", "2"), 3, "nodes-exceeded", "declared", ("main",)),
        (node("a", "2"), 2, "rollout-stalls", "rollout", ("main",)),
    ],
)
def test_a_finding_names_its_scenario_and_topic(room, replicas, code, scenario, topic):
    findings = analysed(room, app("1", replicas, rolling=(1, 0))).findings
    assert [(f.scenario, f.topic) for f in findings if f.code == code] == [(scenario, topic)]


def test_a_shortfall_that_is_worded_differently_is_neither_new_nor_fixed():
    old, new = (analysed(node("a", "2"), each) for each in (app("1", 3), app("3", 1)))
    comparison = compare(old, new, None)
    assert "nodes-exceeded" in [finding.code for finding in new.findings]
    assert (comparison.new_findings, comparison.fixed_findings) == ((), ())


def test_a_diff_lists_checks_in_their_order_whichever_side_has_them():
    old, new = analysed(app(), node("a")), analysed(app(), quota({"cpu": "2"}))
    changes = [c for c in compare(old, new, None).verdicts if c.scenario == "declared"]
    assert [(c.check.name, c.scope.namespace, c.old, c.new) for c in changes] == [
        ("quota", "default", None, "fits"),
        ("nodes", None, "fits", None),
    ]
