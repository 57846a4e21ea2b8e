"""The Prometheus Operator's Prometheus and Alertmanager."""

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.pods import (
    assemble_pod,
    container_from,
    injected,
    read_containers,
    read_init_containers,
)
from podsize._model.amounts import CPU, GI, MEMORY
from podsize._model.fields import Field
from podsize._model.manifest import Manifest
from podsize._model.pod import Container
from podsize._model.workload import Counts, PodSet, Scale, Workload

_POD_FIELDS = frozenset(
    ("nodeSelector", "affinity", "tolerations", "priorityClassName", "topologySpreadConstraints")
)
# The operator's defaults, which its own flags can change.
_RELOADER = {CPU: 10, MEMORY: 50 * GI // 1024}
_ALERTMANAGER_MEMORY = 200 * GI // 1024


def prometheus(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    own = [container_from(spec["resources"], "prometheus")]
    if spec["thanos"]:
        own.append(container_from(spec["thanos"]["resources"], "thanos-sidecar"))
    # The scale subresource drives the shards, not the replicas.
    shards, replicas = spec["shards"], Counts.fixed(spec["replicas"].count(1))
    scale = Scale(max(shards.count(1), 1), shards.path if shards else None, autoscalable=True)
    return Workload(manifest, (_pod_set(spec, own, replicas),), scale)


def alertmanager(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    main = container_from(spec["resources"], "alertmanager")
    main = main.sized({MEMORY: _ALERTMANAGER_MEMORY, **main.requests}, main.limits)
    replicas = spec["replicas"]
    scale = Scale(replicas.count(1), replicas.path if replicas else None, autoscalable=True)
    return Workload(manifest, (_pod_set(spec, [main], Counts.fixed(1)),), scale)


def _pod_set(spec: Field, own: list[Container], counts: Counts) -> PodSet:
    init = injected("init-config-reloader", spec.path, "init", _RELOADER, _RELOADER)
    reloader = injected("config-reloader", spec.path, "app", _RELOADER, _RELOADER)
    containers = [
        *_patched([init], read_init_containers(spec["initContainers"])),
        *_patched([own[0], reloader, *own[1:]], read_containers(spec["containers"])),
    ]
    metadata = spec["podMetadata"]
    pod = assemble_pod(spec, containers, metadata["labels"].texts(), only=_POD_FIELDS)
    return PodSet(MAIN, pod, spec.path, spec.path, metadata.path, counts, spec_fields=_POD_FIELDS)


def _patched(generated: list[Container], patches: list[Container]) -> list[Container]:
    """An entry with the name of a generated container is merged into it. Others are added."""
    containers = list(generated)
    for patch in patches:
        index = next((i for i, c in enumerate(generated) if c.name == patch.name), None)
        if index is None:
            containers.append(patch)
        elif patch.requests or patch.limits:
            old = generated[index]
            merged = patch.sized({**old.requests, **patch.requests}, {**old.limits, **patch.limits})
            containers[index] = replace(merged, role=old.role)
    return containers
