"""The surveyed nodes by pool."""

from collections.abc import Sequence

from podsize._model.results.drains import NodeSurvey, SurveyedNode
from podsize._model.values.amounts import Amounts, weighted_sum


def by_pool(survey: NodeSurvey) -> dict[str | None, list[SurveyedNode]]:
    pools: dict[str | None, list[SurveyedNode]] = {}
    for node in sorted(survey.nodes, key=lambda node: (node.pool is None, node.pool or "")):
        pools.setdefault(node.pool, []).append(node)
    return pools


def pool_totals(nodes: Sequence[SurveyedNode]) -> tuple[Amounts, Amounts]:
    """Return what the nodes offer, and what is requested of them."""
    return (
        weighted_sum((node.allocatable, 1) for node in nodes),
        weighted_sum((node.requested, 1) for node in nodes),
    )
