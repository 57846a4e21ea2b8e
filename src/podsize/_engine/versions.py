"""What to say of the version of Kubernetes that a plan is for."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._kinds.autoscalers import HPA, Horizontal, Vertical
from podsize._model.findings.codes import Versions
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Reporter
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.versions import (
    NEWEST_KNOWN,
    KubeVersion,
)

_MIN_REPLICAS = ("spec", "minReplicas")


def without_pod_level(workload: Workload, version: KubeVersion, reporter: Reporter) -> Workload:
    """Drop pod-level resources as an older server does, so that classes fill the gaps."""

    def dropped(pod_set: PodSet) -> PodSet:
        if pod_set.pod.has_pod_level_values:
            text = (
                f"Kubernetes {version} drops pod-level resources, so only the containers' count. "
                "Set them there, or use 1.34 or later."
            )
            path = (*(pod_set.spec_path or pod_set.path), "resources")
            reporter.report(Versions.NEEDS_NEWER_KUBERNETES, path, text)
        return replace(pod_set, pod=replace(pod_set.pod, pod_level=None))

    return replace(workload, pod_sets=tuple(map(dropped, workload.pod_sets)))


def version_findings(
    cluster: ClusterState, autoscalers: Sequence[Horizontal | Vertical]
) -> Iterator[Finding]:
    version = cluster.version
    if version > NEWEST_KNOWN:
        code = Versions.UNKNOWN_KUBE_VERSION
        text = (
            f"Kubernetes {version} is newer than podsize knows, so the rules of {NEWEST_KNOWN} "
            "are used. Upgrade podsize."
        )
        yield Finding(code.slug, code.severity, text)
    if not version.scales_to_zero:
        yield from _scaling_to_zero(cluster, autoscalers)


def _scaling_to_zero(
    cluster: ClusterState, autoscalers: Sequence[Horizontal | Vertical]
) -> Iterator[Finding]:
    valid = (
        each.manifest for each in autoscalers if isinstance(each, Horizontal) and each.autoscaler
    )
    given = [m for m in valid if m.key[:2] == HPA and dig(m.data, _MIN_REPLICAS) == 0]
    stored = (m for key, m in cluster.existing.items() if key[:2] == HPA)
    # One that the cluster already holds shows that it has the feature gate.
    if given and not any(dig(manifest.data, _MIN_REPLICAS) == 0 for manifest in stored):
        text = (
            f"Kubernetes {cluster.version} refuses minReplicas: 0 unless the feature gate "
            "HPAScaleToZero is on, as it is from 1.37. Check the cluster, or give --kube-version."
        )
        for manifest in given:
            reporter = manifest.reporter()
            reporter.report(Versions.NEEDS_NEWER_KUBERNETES, _MIN_REPLICAS, text, cause="HPA")
            yield from reporter.findings
