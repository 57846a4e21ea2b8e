"""Taking nodes away from a cluster, with a plan deployed on top of it or without."""

from collections.abc import Sequence
from fractions import Fraction

from podsize._cluster.group_kinds import NODE
from podsize._cluster.pools.described import members_of
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._engine.fitting import release_of
from podsize._fit.drains.needed import needed_nodes
from podsize._fit.drains.survey import Surveyor
from podsize._model.errors import PodsizeError, did_you_mean, shown
from podsize._model.objects.document import Document
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.drains import NodeSurvey


def survey_nodes(
    analysis: Analysis,
    existing: Sequence[Document],
    policy: PolicySpec | None,
    namespace: str,
    without: Sequence[str],
) -> NodeSurvey:
    """`without` has the names of nodes, or `LABEL=VALUE`."""
    release = release_of(analysis, existing, policy, namespace)
    if not (index := release.cluster.nodes):
        if release.cluster.listing.missing(NODE):
            raise PodsizeError("listing nodes is forbidden. Grant the verb list on nodes.")
        raise PodsizeError("no Node was given. Use --cluster, or --existing with a snapshot.")
    names = sorted({name for text in without for name in _named(index, text)})
    return Surveyor(release, index).survey(names)


def _named(index: NodeIndex, text: str) -> list[str]:
    label, is_label, value = text.partition("=")
    if not is_label:
        if text not in index.position:
            hint = did_you_mean(text, index.position)
            raise PodsizeError(f"--without: there is no node {shown(text)}.{hint}")
        return [text]
    if not (names := [node.name for node in index.nodes if node.labels.get(label) == value]):
        known = {f"{key}={each}" for node in index.nodes for key, each in node.labels.items()}
        hint = did_you_mean(text, sorted(known))
        raise PodsizeError(f"--without: no node has the label {shown(text)}.{hint}")
    return names


def prices_of_needed(
    analysis: Analysis, existing: Sequence[Document], policy: PolicySpec, namespace: str
) -> list[Fraction | None]:
    """Return a price, or None, for each given node that the plan and the other pods need."""
    release = release_of(analysis, existing, policy, namespace)
    nodes = needed_nodes(release, index) if (index := release.cluster.nodes) else ()
    members = members_of(policy.node_pools, nodes)
    prices = {node.name: pool.price for pool in policy.node_pools for node in members[pool.name]}
    return [prices.get(node.name) for node in nodes]
