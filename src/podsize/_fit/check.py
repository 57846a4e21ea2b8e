"""Quotas, nodes and gangs together."""

from collections.abc import Iterator, Mapping, Sequence

from podsize._fit.nodes.check import NodeCheck
from podsize._fit.nodes.fleets import Cluster, Pools
from podsize._fit.quota.check import NamespaceCheck, check_quotas
from podsize._fit.scene import Scene
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.results.fit import Fit, GangStart, worst
from podsize._model.values.scenarios import SCENARIOS


def check_fit(
    scene: Scene, manifests: Sequence[Manifest], fleet: Cluster | Pools | None
) -> tuple[Fit, list[Finding]]:
    namespaces = check_quotas(scene, manifests)
    nodes = NodeCheck(scene, fleet) if fleet else None
    gangs = tuple(_gangs(scene, namespaces, nodes))
    by_namespace = {name: check.verdicts for name, check in namespaces.items()}
    quota = {s: worst(verdicts[s] for verdicts in by_namespace.values()) for s in SCENARIOS}
    fit = Fit(
        quota if namespaces else None,
        nodes.verdicts if nodes else None,
        by_namespace,
        tuple(fit for check in namespaces.values() for fit in check.fits),
        nodes.node_uses if nodes else (),
        nodes.pools if nodes else (),
        gangs,
    )
    findings = [finding for check in namespaces.values() for finding in check.findings()]
    stalled = {(finding.code, finding.key) for finding in findings}
    findings += (f for f in nodes.findings() if (f.code, f.key) not in stalled) if nodes else ()
    return fit, [*scene.findings, *findings]


def _gangs(
    scene: Scene, namespaces: Mapping[str, NamespaceCheck], nodes: NodeCheck | None
) -> Iterator[GangStart]:
    claims = {id(claim.pod_set): claim for claim in scene.claims}
    for workload in scene.workloads:
        gang, quotas = workload.gang, namespaces.get(workload.key.namespace)
        if gang is None or not gang.groups or not (quotas or nodes):
            continue
        counts = ((claims[id(s)], gang.pods.get(s.name, 0)) for s in workload.pod_sets)
        members = [(claim, pods) for claim, pods in counts if pods]
        verdicts = [quotas.gang_verdict(members)] if quotas else []
        verdicts += [nodes.gang_verdict(members, gang.min_member)] if nodes and members else []
        yield GangStart(workload.key, gang.min_member, worst(verdicts))
