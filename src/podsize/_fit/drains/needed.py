"""The given nodes that a release and the other pods need."""

from collections.abc import Sequence

from podsize._cluster.scheduling.nodes import HOSTNAME, Node, NodeIndex
from podsize._fit.drains.questions import Questions
from podsize._fit.drains.removing import orders
from podsize._fit.nodes.check import NodeFit
from podsize._fit.rehearsal.state import OutOfStepsError
from podsize._fit.release import Release

_MOST_FAILURES = 500


def needed_nodes(release: Release, index: NodeIndex) -> Sequence[Node]:
    """Take nodes away, evenly from the zones, while their pods find room. Return those left.

    Budgets and losses are left out, as they say how nodes can go and not how many are needed.
    """
    try:
        questions = Questions(release, (), NodeFit(release), index, most_runs=1)
    except OutOfStepsError:
        return index.nodes
    if not questions.is_deployed:
        return index.nodes
    # A node that is gone is no longer a domain of a spread over nodes.
    questions.runs[0].state.placement.skip_closed(HOSTNAME)
    left: list[Node] = []
    for node in next(orders(index, range(len(index.nodes)), questions.requested())):
        if len(left) >= _MOST_FAILURES or not questions.take_away([node], "packing"):
            left.append(index.nodes[node])
    return left
