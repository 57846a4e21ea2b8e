"""Holding planned workloads against the cluster.

Most runs have no quotas, nodes or existing objects, so `_fit` is imported only where it is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from podsize._cluster.coverage import Listing
from podsize._cluster.queues.membership import involves_queues
from podsize._cluster.state import ClusterState, by_key
from podsize._kinds.registry import kinds_with
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.objects.snapshot import is_coverage, read_coverage
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedWorkload
from podsize._model.results.fit import Fit
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.scenarios import Scenario

if TYPE_CHECKING:
    from podsize._fit.quota.suggestion import Suggestion
    from podsize._fit.release import Release


def check_fit(
    cluster: ClusterState, workloads: Sequence[PlannedWorkload], uncounted: Sequence[Uncounted]
) -> tuple[Fit, list[Finding]]:
    if cluster.is_empty and not involves_queues(cluster, workloads):
        return Fit(), []
    from podsize._fit.checks import run_checks

    return run_checks(_release(cluster, workloads, uncounted))


def _release(
    cluster: ClusterState, workloads: Sequence[PlannedWorkload], uncounted: Sequence[Uncounted]
) -> Release:
    from podsize._fit.release import Release

    return Release(cluster, workloads, uncounted)


def running_workloads(
    existing: Sequence[Document], policy: PolicySpec | None, namespace: str
) -> list[Manifest]:
    """What is running in its own right: not the ReplicaSets, Jobs and Pods that others own."""
    from podsize._cluster.running.owners import outermost

    kinds = kinds_with(policy.kinds if policy else ())
    found = outermost(by_key(identify(document, namespace) for document in existing), kinds)
    # A snapshot of one namespace holds the others' pods, but not what they belong to.
    listing = Listing(
        [read_coverage(document) for document in existing if is_coverage(document.data)]
    )
    return [manifest for manifest in found if listing.covers(manifest.key.namespace)]


def cluster_of(
    analysis: Analysis, existing: Sequence[Document], policy: PolicySpec | None, namespace: str
) -> ClusterState:
    given = list(by_key(analysis.manifests).values())
    running = [identify(document, namespace) for document in existing]
    return ClusterState(given, running, policy or PolicySpec(), analysis.kube_version)


def suggest_quotas(
    analysis: Analysis,
    scenario: Scenario,
    existing: Sequence[Document],
    policy: PolicySpec | None,
    namespace: str,
) -> list[Suggestion]:
    from podsize._fit.quota.suggestion import suggest

    return suggest(release_of(analysis, existing, policy, namespace), scenario)


def release_of(
    analysis: Analysis,
    existing: Sequence[Document],
    policy: PolicySpec | None,
    namespace: str,
) -> Release:
    """Set a finished plan beside what runs. In an empty one, every running pod stays as it is."""
    cluster = cluster_of(analysis, existing, policy, namespace)
    return _release(cluster, analysis.workloads, analysis.uncounted)
