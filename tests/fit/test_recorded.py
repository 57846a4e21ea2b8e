"""Verdicts recorded from a real Kubernetes 1.34.3 controller manager and scheduler."""

from collections import Counter

import pytest

from support.builders import codes, planned, recorded


@pytest.mark.parametrize("case", recorded("quota"), ids=lambda case: case["id"])
def test_quota(case):
    plan, expect = planned(*case["objects"]), case["expect"]
    assert plan["fit"]["quota"]["declared"] == ("fits" if expect["fits"] else "does-not-fit")
    assert plan["totals"]["declared"]["pods"] == expect["wanted"]
    assert plan["fit"]["rehearsal"]["outcome"] == ("completes" if expect["fits"] else "stalls")


@pytest.mark.parametrize("case", recorded("nodes"), ids=lambda case: case["id"])
def test_nodes(case):
    plan, expect = planned(*case["objects"]), case["expect"]
    assert plan["fit"]["nodes"]["declared"] == ("fits" if expect["fits"] else "does-not-fit")
    assert plan["totals"]["declared"]["pods"] == expect["wanted"]
    assert planned(*reversed(case["objects"]))["fit"]["nodes"] == plan["fit"]["nodes"]
    # A run that completes is a placement.
    assert expect["fits"] or plan["fit"]["rehearsal"]["outcome"] == "stalls"


def score(name):
    """How often each real outcome met each rehearsed one, and an error."""
    counts = Counter()
    for case in recorded(name):
        plan, real = planned(*case["objects"], existing=case["existing"]), case["expect"]["outcome"]
        outcome = plan["fit"]["rehearsal"]["outcome"]
        counts.update([real, outcome, (real, outcome)])
        counts[real, "error"] += bool(codes(plan, "error"))
    return counts


def test_releases():
    counts = score("releases")
    assert (counts["always"], counts["sometimes"], counts["never"]) == (79, 2, 55)
    assert counts["never", "completes"] <= 1
    assert counts["always", "error"] <= 1
    assert counts["always", "may-stall"] <= 10
    assert counts["unknown"] <= 3


def test_releases_that_nothing_was_tuned_on():
    counts = score("releases-fresh")
    assert (counts["always"], counts["sometimes"], counts["never"]) == (40, 1, 19)
    assert counts["never", "completes"] <= 1
    assert counts["always", "error"] == 0
    assert counts["always", "may-stall"] <= 6
    assert counts["unknown"] == 0
