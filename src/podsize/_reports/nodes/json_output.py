"""A survey of nodes as JSON."""

from collections.abc import Iterable, Sequence, Set
from typing import TypedDict

from podsize._model.results.drains import Hindrance, NodeSurvey, SurveyedNode
from podsize._model.results.fit import RehearsalOutcome
from podsize._model.values.amounts import format_amounts
from podsize._reports.json_parts import (
    AnyScopeJson,
    Quantities,
    VersionedJson,
    any_scope_json,
    in_cents,
)
from podsize._reports.nodes.pools import by_pool, pool_totals


class HindranceJson(AnyScopeJson):
    """A budget that refuses an eviction, a workload whose pod does not come back, or an object that
    keeps a node.
    """

    cause: str
    """How it is in the way."""


class SurveyedNodeJson(TypedDict):
    """One node."""

    name: str
    zone: str | None
    pool: str | None
    allocatable: Quantities
    """What it offers."""
    requested: Quantities
    """What its pods request."""
    drain: RehearsalOutcome
    """How draining it ends."""
    loss: RehearsalOutcome
    """How losing it ends."""
    blockedBy: list[HindranceJson]
    """What stops the drain."""
    stuck: list[HindranceJson]
    """What does not come back after the loss."""
    keptBy: list[HindranceJson]
    """What rules out its removal."""
    deletesEmptyDir: bool
    """Whether a drain deletes an `emptyDir`."""
    unknownBecause: list[str]


class ZoneLossJson(TypedDict):
    """The loss of all nodes in one zone."""

    name: str
    loss: RehearsalOutcome
    """How the loss ends."""
    stuck: list[HindranceJson]
    """What does not come back after the loss."""
    unknownBecause: list[str]


class SurveyedPoolJson(TypedDict):
    """The nodes of one pool."""

    name: str | None
    """The pool's name in the policy, or in a label of Karpenter, EKS, GKE or AKS, or in the label
    `pool`. It is null for the nodes of no pool.
    """
    nodes: int
    """The number of nodes."""
    allocatable: Quantities
    """What they offer together."""
    requested: Quantities
    """What their pods request."""
    removable: int
    """How many of them can go."""


class WithoutJson(TypedDict):
    """The drain of several nodes together."""

    nodes: list[str]
    drain: RehearsalOutcome
    """How the drain ends."""
    blockedBy: list[HindranceJson]
    """What stops the drain."""
    unknownBecause: list[str]


class NodesJson(VersionedJson):
    """The output of `podsize nodes -o json`, which covers one cluster."""

    pools: list[SurveyedPoolJson]
    nodes: list[SurveyedNodeJson]
    zones: list[ZoneLossJson]
    removable: list[str]
    """The nodes that can go, in the order in which to drain them."""
    monthlySaving: float | None
    """What removing them saves, or null unless each has a price."""
    currency: str
    without: WithoutJson | None
    """The answer to `--without`, or null without that flag."""
    runs: int
    """The most runs for one question."""
    played: int
    """The number of nodes that were played. The others are mostly `unknown`."""
    notes: list[str]
    """What was assumed or left out."""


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
        "pools": [_pool(name, nodes, removable) for name, nodes in by_pool(survey).items()],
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
        "monthlySaving": None if saving is None else in_cents(saving),
        "currency": survey.currency,
        "without": without,
        "runs": survey.runs,
        "played": survey.played,
        "notes": list(survey.notes),
    }


def _pool(name: str | None, nodes: Sequence[SurveyedNode], removable: Set[str]) -> SurveyedPoolJson:
    allocatable, requested = pool_totals(nodes)
    return {
        "name": name,
        "nodes": len(nodes),
        "allocatable": format_amounts(allocatable),
        "requested": format_amounts(requested),
        "removable": sum(node.name in removable for node in nodes),
    }


def _node(node: SurveyedNode) -> SurveyedNodeJson:
    return {
        "name": node.name,
        "zone": node.zone,
        "pool": node.pool,
        "allocatable": format_amounts(node.allocatable),
        "requested": format_amounts(node.requested),
        "drain": node.drain.outcome,
        "loss": node.loss.outcome,
        "blockedBy": _hindrances(node.drain.hindrances),
        "stuck": _hindrances(node.loss.hindrances),
        "keptBy": _hindrances(node.kept_by),
        "deletesEmptyDir": node.deletes_data,
        "unknownBecause": list(dict.fromkeys((*node.drain.doubts, *node.loss.doubts))),
    }


def _hindrances(found: Iterable[Hindrance]) -> list[HindranceJson]:
    return [{**any_scope_json(key), "cause": cause} for key, cause in found]
