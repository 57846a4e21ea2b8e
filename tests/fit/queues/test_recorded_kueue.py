"""Answers recorded from the controller of Kueue v0.19.2, and other inputs with known answers."""

import pytest

import podsize

from support.builders import ROOT, SHARED, by_value, codes, message, needs_shared, planned, recorded
from support.queues import outcomes

CASES = ROOT / "tests" / "cases" / "queues"


def test_no_answer_is_wrong_and_few_are_unknown():
    jobs = unknown = 0
    for case in recorded("kueue"):
        plan = planned(*case["objects"])
        entries = {entry["name"]: entry for entry in plan["fit"]["queues"]}
        assert list(entries) == list(case["expect"]), case["id"]
        assert "invalid-queue" not in codes(plan), case["id"]
        assert codes(plan).count("never-admitted") == outcomes(plan).count("never")
        for name, expect in case["expect"].items():
            entry, jobs = entries[name], jobs + 1
            outcome = "admitted" if expect["admitted"] else "waits" if expect["alone"] else "never"
            assert entry["outcome"] in (outcome, "unknown"), (case["id"], name)
            unknown += entry["outcome"] == "unknown"
            if entry["outcome"] == "admitted":
                for key in ("clusterQueue", "count", "flavors"):
                    assert entry[key] == expect[key], (case["id"], name)
                assert by_value(entry["usage"]) == by_value(expect["usage"]), (case["id"], name)
    assert (jobs, unknown) == (425, 6)


@pytest.fixture
def run(cli):
    def run(path):
        result = cli("plan", str(path), "-o", "json")
        return result.status, result.json

    return run


@pytest.mark.parametrize(
    ("name", "answers", "errors", "said"),
    [
        ("kueue-flavor-toleration", ["admitted"], [], ""),
        (
            "kueue-job",
            ["never"],
            ["never-admitted", "quota-exceeded"],
            "cpu needs 12 and flavor std has at most 8, 4 short",
        ),
        ("kueue-never-admitted", ["never"] * 2, ["never-admitted"] * 2, "Did you mean main?"),
        ("kueue-queued-jobs-summed", ["admitted", "waits", "waits"], [], ""),
        (
            "kueue-suspended-counts-nothing",
            ["never"],
            ["never-admitted", "quota-exceeded"],
            "nvidia.com/gpu needs 16 and flavor gpu has at most 4, 12 short",
        ),
        (
            "volcano-capability",
            ["never"],
            ["never-admitted"],
            "cpu needs 16 and Queue small has at most 4",
        ),
    ],
)
def test_case(run, name, answers, errors, said):
    status, plan = run(CASES / name / "in.yaml")
    assert (status, outcomes(plan), sorted(codes(plan, "error"))) == (bool(errors), answers, errors)
    assert said in message(plan, "never-admitted")
    assert not codes(plan, "warning")
    assert "count-assumed" not in codes(plan)
    for verdicts in filter(None, (plan["fit"]["quota"], plan["fit"]["nodes"])):
        assert verdicts["declared"] == ("does-not-fit" if errors else "fits")
        assert plan["fit"]["rehearsal"]["outcome"] == ("stalls" if errors else "completes")


@needs_shared
@pytest.mark.parametrize("project", ["kueue", "volcano"])
def test_the_projects_own_examples_have_no_queue_errors(project):
    files = sorted((SHARED / "manifests" / project).rglob("*.yaml"))
    folders = {file.parent for file in files} - {SHARED / "manifests" / project}
    plans = [podsize.plan(podsize.load(path)).to_dict() for path in (*files, *folders)]
    assert "admitted" in {outcome for plan in plans for outcome in outcomes(plan)}
    errors = {code for plan in plans for code in codes(plan, "error")}
    assert not errors & {"invalid-queue", "never-admitted"}
