"""What the planned workloads arrive among: existing objects, quotas and nodes.

Most runs have none of these, so `_fit` is imported only where it is needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from podsize._admission.rules import AdmissionRules
from podsize._cluster.coverage import NODE, POD, PRIORITY_CLASS, QUOTA, RUNTIME_CLASS, Gaps
from podsize._kinds.registry import kinds_with
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.objects.pod import Pod
from podsize._model.objects.snapshot import is_coverage, read_coverage
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedWorkload
from podsize._model.results.fit import Fit
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario

if TYPE_CHECKING:
    from podsize._fit.nodes.fleets import Cluster, Pools
    from podsize._fit.quota.suggestion import Suggestion
    from podsize._fit.scene import Scene


class Surroundings:
    def __init__(
        self, given: Sequence[Manifest], existing: Sequence[Manifest], policy: PolicySpec
    ) -> None:
        self._given, self._policy, self._existing = given, policy, _by_key(existing)
        self._gaps = Gaps([read_coverage(m.document) for m in existing if is_coverage(m.data)])
        self._findings: list[Finding] = []
        replaced = {manifest.key for manifest in given if manifest.named}
        places = {"", *(manifest.key.namespace for manifest in given)}
        staying = (
            manifest
            for key, manifest in self._existing.items()
            if key.namespace in places and key[:2] != POD and key not in replaced
        )
        self.manifests = [*given, *staying]
        """What will exist around the input once it is applied, running pods apart."""
        classes = (RUNTIME_CLASS, PRIORITY_CLASS) if existing else ()
        fully_known = (kind[1] for kind in classes if not self._gaps.missing(kind))
        self.rules = AdmissionRules(self.manifests, fully_known)

    @cached_property
    def _fleet(self) -> Cluster | Pools | None:
        manifests, pools = [m for m in self.manifests if m.key[:2] == NODE], self._policy.node_pools
        if not (manifests or pools):
            return None
        from podsize._cluster.nodes import read_node
        from podsize._fit.nodes.fleets import Cluster, Pools

        nodes = []
        for manifest in manifests:
            root, running = manifest.root(), self._existing.get(manifest.key)
            nodes.append(read_node(manifest.key.name, root, running.root() if running else None))
            self._findings += root.reporter.findings
        return Cluster(nodes) if nodes else Pools(pools)

    def daemon_nodes(self, pod: Pod) -> int | None:
        """On how many nodes a DaemonSet runs this pod. None if no nodes are known."""
        if self._fleet is None:
            return None
        from podsize._cluster.constraints import quiet_constraints

        return self._fleet.daemon_nodes(quiet_constraints(pod, "", daemon=True))

    def scene(self, workloads: Sequence[PlannedWorkload]) -> Scene:
        from podsize._fit.scene import Scene, World

        kinds = kinds_with(self._policy.kinds)
        world = World(self._given, self._existing, self.rules, kinds, self._gaps, self.daemon_nodes)
        return Scene(world, workloads)

    def check_fit(self, workloads: Sequence[PlannedWorkload]) -> tuple[Fit, list[Finding]]:
        has_quotas = any(manifest.key[:2] == QUOTA for manifest in self.manifests)
        if not (self._fleet or has_quotas or self._existing):
            return Fit(), []
        from podsize._fit.check import check_fit
        from podsize._fit.nodes.fleets import Cluster

        gaps, scene = self._gaps, self.scene(workloads)
        fleet = self._fleet or (Cluster(()) if gaps.missing(NODE) else None)
        fit, findings = check_fit(scene, self.manifests, fleet)
        # Sizes and counts rest on these too, even where there is no verdict to give.
        for namespace in scene.claims_by_namespace:
            scene.doubts(namespace)
        if all(self._is_running(manifest) for manifest in self._given):
            gaps.meet_all()
        return fit, [*self._findings, *findings, *gaps.findings()]

    def _is_running(self, manifest: Manifest) -> bool:
        running = self._existing.get(manifest.key)
        return running is not None and running.document is manifest.document


def _by_key(manifests: Iterable[Manifest]) -> dict[Key, Manifest]:
    found = {}
    for number, manifest in enumerate(manifests):
        key = manifest.key
        found[key if manifest.named else key._replace(name=f"{key.name}#{number}")] = manifest
    return found


def running_workloads(
    existing: Sequence[Document], policy: PolicySpec | None, namespace: str
) -> list[Manifest]:
    """What is running in its own right: not the ReplicaSets, Jobs and Pods that others own."""
    from podsize._cluster.owners import outermost

    kinds = kinds_with(policy.kinds if policy else ())
    found = outermost(_by_key(identify(document, namespace) for document in existing), kinds)
    # A snapshot of one namespace holds the others' pods, but not what they belong to.
    gaps = Gaps([read_coverage(document) for document in existing if is_coverage(document.data)])
    return [manifest for manifest in found if gaps.covers(manifest.key.namespace)]


def suggest_quotas(
    analysis: Analysis,
    scenario: Scenario,
    existing: Sequence[Document],
    policy: PolicySpec | None,
    namespace: str,
) -> list[Suggestion]:
    from podsize._fit.quota.suggestion import suggest

    given = list(_by_key(analysis.manifests).values())
    running = [identify(document, namespace) for document in existing]
    surroundings = Surroundings(given, running, policy or PolicySpec())
    return suggest(surroundings.scene(analysis.workloads), surroundings.manifests, scenario)
