"""A survey of nodes as JSON. The types below are the contract, and its schema is made from them."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from podsize._model.results.drains import Hindrance, NodeSurvey, SurveyedNode
from podsize._model.results.fit import RehearsalOutcome
from podsize._model.values.amounts import Amounts, format_amount, weighted_sum


class HindranceJson(TypedDict):
    kind: str
    namespace: str | None
    name: str
    cause: str


class SurveyedNodeJson(TypedDict):
    name: str
    zone: str | None
    pool: str | None
    allocatable: dict[str, str]
    requested: dict[str, str]
    drain: RehearsalOutcome
    loss: RehearsalOutcome
    blockedBy: list[HindranceJson]
    stuck: list[HindranceJson]
    keptBy: list[HindranceJson]
    deletesEmptyDir: bool
    unknownBecause: list[str]


class ZoneLossJson(TypedDict):
    name: str
    loss: RehearsalOutcome
    stuck: list[HindranceJson]
    unknownBecause: list[str]


class SurveyedPoolJson(TypedDict):
    name: str | None
    nodes: int
    allocatable: dict[str, str]
    requested: dict[str, str]
    removable: int


class WithoutJson(TypedDict):
    nodes: list[str]
    drain: RehearsalOutcome
    blockedBy: list[HindranceJson]
    unknownBecause: list[str]


class NodesJson(TypedDict):
    schemaVersion: Literal[1]
    pools: list[SurveyedPoolJson]
    nodes: list[SurveyedNodeJson]
    zones: list[ZoneLossJson]
    removable: list[str]
    monthlySaving: float | None
    currency: str
    without: WithoutJson | None
    runs: int
    played: int
    notes: list[str]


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


def nodes_json(survey: NodeSurvey) -> NodesJson:
    saving, removable, without = survey.monthly_saving, set(survey.removable), None
    if survey.without:
        names, drain = survey.without
        without = WithoutJson(
            nodes=list(names),
            drain=drain.outcome,
            blockedBy=_hindrances(drain.hindrances),
            unknownBecause=list(drain.doubts),
        )
    return {
        "schemaVersion": 1,
        "pools": [
            {
                "name": name,
                "nodes": len(nodes),
                "allocatable": _spelt((totals := pool_totals(nodes))[0]),
                "requested": _spelt(totals[1]),
                "removable": sum(node.name in removable for node in nodes),
            }
            for name, nodes in by_pool(survey).items()
        ],
        "nodes": list(map(_node, survey.nodes)),
        "zones": [
            {
                "name": name,
                "loss": loss.outcome,
                "stuck": _hindrances(loss.hindrances),
                "unknownBecause": list(loss.doubts),
            }
            for name, loss in survey.zones
        ],
        "removable": list(survey.removable),
        "monthlySaving": None if saving is None else round(float(saving), 2),
        "currency": survey.currency,
        "without": without,
        "runs": survey.runs,
        "played": survey.played,
        "notes": list(survey.notes),
    }


def _node(node: SurveyedNode) -> SurveyedNodeJson:
    return {
        "name": node.name,
        "zone": node.zone,
        "pool": node.pool,
        "allocatable": _spelt(node.allocatable),
        "requested": _spelt(node.requested),
        "drain": node.drain.outcome,
        "loss": node.loss.outcome,
        "blockedBy": _hindrances(node.drain.hindrances),
        "stuck": _hindrances(node.loss.hindrances),
        "keptBy": _hindrances(node.kept_by),
        "deletesEmptyDir": node.deletes_data,
        "unknownBecause": list(dict.fromkeys((*node.drain.doubts, *node.loss.doubts))),
    }


def _hindrances(found: Iterable[Hindrance]) -> list[HindranceJson]:
    return [
        {"kind": key.kind, "namespace": key.namespace or None, "name": key.name, "cause": cause}
        for key, cause in found
    ]


def _spelt(amounts: Amounts) -> dict[str, str]:
    return {resource: format_amount(resource, amounts[resource]) for resource in sorted(amounts)}
