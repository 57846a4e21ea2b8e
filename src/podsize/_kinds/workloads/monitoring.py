"""The Prometheus Operator's Prometheus and Alertmanager."""

from podsize._kinds.kind import Child, Kind, Lookup, Pods, labelled
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_containers,
    read_init_containers,
)
from podsize._kinds.shapes import CONTAINER, keep, whole
from podsize._kinds.workloads.builtin import MAIN
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Container
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.values.amounts import GI, MEMORY
from podsize._model.values.scenarios import Counts

_POD_FIELDS = frozenset(
    ("nodeSelector", "affinity", "tolerations", "priorityClassName", "topologySpreadConstraints")
)
_RELOADERS = ("config-reloader", "init-config-reloader")
_ALERTMANAGER_MEMORY = 200 * GI // 1024


def prometheus(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    own = [container_from(spec["resources"], "prometheus")]
    if spec["thanos"]:
        own.append(container_from(spec["thanos"]["resources"], "thanos-sidecar"))
    # The scale subresource drives the shards, not the replicas.
    shards, replicas = spec["shards"], Counts.fixed(spec["replicas"].count(1))
    scale = Scale(max(shards.count(1), 1), shards.path if shards else None, autoscalable=True)
    return Workload(manifest, (_pod_set(spec, own, replicas),), scale)


def alertmanager(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    main = container_from(spec["resources"], "alertmanager")
    main = main.sized({MEMORY: _ALERTMANAGER_MEMORY, **main.requests}, main.limits)
    replicas = spec["replicas"]
    scale = Scale(replicas.count(1), replicas.path if replicas else None, autoscalable=True)
    return Workload(manifest, (_pod_set(spec, [main], Counts.fixed(1)),), scale)


def _pod_set(spec: Field, own: list[Container], counts: Counts) -> PodSet:
    containers = [
        *_patched([], read_init_containers(spec["initContainers"])),
        *_patched(own, read_containers(spec["containers"])),
    ]
    if all(container.name != _RELOADERS[0] for container in containers):
        spec.report(
            Reading.COUNT_ASSUMED,
            "the config-reloader sidecar is not counted, as the operator's flags size it "
            "(10m and 50Mi by default). To count it, give it resources under spec.containers.",
        )
    metadata = spec["podMetadata"]
    pod = assemble_pod(spec, containers, metadata["labels"].texts(), only=_POD_FIELDS)
    return PodSet(MAIN, pod, spec.path, spec.path, metadata.path, counts, spec_fields=_POD_FIELDS)


def _patched(generated: list[Container], patches: list[Container]) -> list[Container]:
    """An entry with the name of a generated container is merged into it. Others are added."""
    containers = list(generated)
    for patch in patches:
        index = next((i for i, c in enumerate(generated) if c.name == patch.name), None)
        sized = patch.requests or patch.limits
        if index is None and (sized or patch.name not in _RELOADERS):
            containers.append(patch)
        elif index is not None and sized:
            old = generated[index]
            requests, limits = {**old.requests, **patch.requests}, {**old.limits, **patch.limits}
            containers[index] = patch.sized(requests, limits)
    return containers


def _pods(prefix: str) -> Pods:
    proof = labelled({"app.kubernetes.io/managed-by": "prometheus-operator"})
    return Pods(
        (Child("apps", "StatefulSet", "(-shard-[0-9]+)?", prefix, proof=proof),), prefix=prefix
    )


_GROUP = "monitoring.coreos.com"
_SIZED = keep(resources=whole)
_FIELDS = keep(
    spec=keep(
        "replicas",
        "shards",
        thanos=_SIZED,
        containers=CONTAINER,
        initContainers=CONTAINER,
        **_SIZED,
    )
)

KINDS = (
    Kind(_GROUP, "Prometheus", prometheus, _FIELDS, _pods("prometheus-")),
    Kind(_GROUP, "Alertmanager", alertmanager, _FIELDS, _pods("alertmanager-")),
)
PODS = {
    (_GROUP, "PrometheusAgent"): _pods("prom-agent-"),
    (_GROUP, "ThanosRuler"): _pods("thanos-ruler-"),
}
"""Of the operator's other kinds, for a policy that describes them."""
