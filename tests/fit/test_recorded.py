"""Verdicts recorded from a real Kubernetes 1.34.3 controller manager and scheduler."""

import pytest

from support.builders import planned, recorded


@pytest.mark.parametrize("case", recorded("quota"), ids=lambda case: case["id"])
def test_quota(case):
    plan, expect = planned(*case["objects"]), case["expect"]
    assert plan["fit"]["quota"]["declared"] == ("fits" if expect["fits"] else "does-not-fit")
    assert plan["totals"]["declared"]["pods"] == expect["wanted"]


@pytest.mark.parametrize("case", recorded("nodes"), ids=lambda case: case["id"])
def test_nodes(case):
    plan, expect = planned(*case["objects"]), case["expect"]
    assert plan["fit"]["nodes"]["declared"] == ("fits" if expect["fits"] else "does-not-fit")
    assert plan["totals"]["declared"]["pods"] == expect["wanted"]
    assert planned(*reversed(case["objects"]))["fit"]["nodes"] == plan["fit"]["nodes"]
