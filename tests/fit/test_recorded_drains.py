"""Drains, zone losses and consolidations recorded from a real Kubernetes 1.34.3 control plane."""

from collections import Counter

import pytest

import podsize
from podsize._engine.draining import survey_nodes
from podsize._engine.planning import analyse

from support.builders import recorded


def score(clusters):
    """Count how often each real outcome met each answer, and the nodes that were freed."""
    counts = Counter()
    for cluster in clusters:
        existing = [podsize.Document(each) for each in cluster["existing"]]
        one, two = cluster["drains"]
        survey = survey_nodes(analyse([]), existing, None, "default", two["nodes"])
        nodes = {node.name: node for node in survey.nodes}
        answers = [
            (one, nodes[one["nodes"][0]].drain),
            (two, survey.without[1]),
            (cluster["loss"], dict(survey.zones)[cluster["loss"]["zone"]]),
        ]
        counts.update(("completed" if r["completes"] else "stalled", a.outcome) for r, a in answers)
        if search := cluster.get("consolidation"):
            # The search began by losing each zone, and each node of a zone whose loss stalled.
            losses = [(zone in search["zones"], loss) for zone, loss in survey.zones]
            others = (node for node in survey.nodes if node.zone not in search["zones"])
            losses += ((node.name in search["nodes"], node.loss) for node in others)
            counts.update(("survived" if real else "lost", loss.outcome) for real, loss in losses)
            counts["freed"] += len(search["freed"])
            counts["removable"] += len(survey.removable)
    return counts


@pytest.mark.parametrize(
    ("part", "completed", "stalled", "freed"),
    [(slice(32), 37, 59, 27), (slice(32, None), 22, 26, 15)],
    ids=["worked against", "scored once"],
)
def test_recorded_drains(part, completed, stalled, freed):
    counts = score(recorded("drains")[part])
    assert counts["completed", "completes"] == completed
    assert counts["stalled", "stalls"] == stalled
    assert counts["lost", "completes"] == counts["survived", "stalls"] == 0
    assert counts["lost", "unknown"] == counts["survived", "unknown"] == 0
    assert counts["freed"] == freed
    assert counts["removable"] >= 0.9 * freed
