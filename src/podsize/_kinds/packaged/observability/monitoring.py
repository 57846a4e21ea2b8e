"""The Prometheus Operator's kinds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import Child, Kind, Lookup, Pods, labelled
from podsize._kinds.reading.defaults import added, assume, overlaid, sizes, slots, with_defaults
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_containers,
    read_init_containers,
)
from podsize._kinds.shapes import CONTAINER, keep, whole
from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Container, OperatorSizes, Resources
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.policy.custom_kinds import Defaults
from podsize._model.values.amounts import parse_amount
from podsize._model.values.scenarios import Counts

_POD_FIELDS = frozenset(
    ("nodeSelector", "affinity", "tolerations", "priorityClassName", "topologySpreadConstraints")
)
_RELOADER, _INIT_RELOADER = "config-reloader", "init-config-reloader"
_FLAG = "--?config-reloader-(cpu|memory)-(request|limit)[= ]([^ ]+)"


def prometheus(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    """Translate a Prometheus or a PrometheusAgent."""
    spec = root["spec"]
    own = [container_from(spec["resources"], "prometheus")]
    if spec["thanos"]:
        own.append(container_from(spec["thanos"]["resources"], "thanos-sidecar"))
    pod_set = _pod_set(spec, own, lookup)
    if spec["mode"].text() == "DaemonSet":
        return Workload(manifest, (pod_set,), Scale(per_node=True))
    # The scale subresource drives the shards, not the replicas.
    shards, replicas = spec["shards"], Counts.fixed(spec["replicas"].count(1))
    scale = Scale(max(shards.count(1), 1), shards.path if shards else None, autoscalable=True)
    return Workload(manifest, (replace(pod_set, counts=replicas),), scale)


def replicated(name: str, manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    """Translate an Alertmanager or a ThanosRuler. `name` is its main container."""
    spec = root["spec"]
    block, replicas = spec["resources"], spec["replicas"]
    main = with_defaults(container_from(block, name), Defaults(sizes(memory="200Mi")), block)
    scale = Scale(replicas.count(1), replicas.path if replicas else None, autoscalable=True)
    return Workload(manifest, (_pod_set(spec, [main], lookup),), scale)


def _pod_set(spec: Field, own: list[Container], lookup: Lookup) -> PodSet:
    flags = [flag for each in lookup.every("apps", "Deployment") for flag in _flags(each)]
    if not flags:
        assume(spec, "that the Prometheus Operator's flags leave config-reloader at 10m and 50Mi")
    reloader = partial(added, field=spec, values=_reloader_sizes(flags), assumed=not flags)
    init = [reloader(_INIT_RELOADER, init=True)] * (own[0].name != "thanos-ruler")
    containers = [
        *_patched(init, read_init_containers(spec["initContainers"])),
        *_patched([*own, reloader(_RELOADER)], read_containers(spec["containers"])),
    ]
    metadata = spec["podMetadata"]
    copied = {*_POD_FIELDS, "hostNetwork", "schedulerName"}
    pod = assemble_pod(spec, containers, metadata["labels"].texts(), only=copied)
    return PodSet(MAIN, pod, spec.path, spec.path, metadata.path, spec_fields=_POD_FIELDS)


def _reloader_sizes(flags: list[tuple[str, str, str]]) -> Resources:
    """Read the reloader's sizes from the operator's flags, where 0 means no value."""
    values = {side: dict[str, int](sizes(cpu="10m", memory="50Mi")) for side in SIDES}
    for resource, side, text in flags:
        with suppress(InvalidValueError):  # The operator does not start with such a flag.
            values["requests" if side == "request" else "limits"][resource] = parse_amount(text)
    return Resources(*({r: n for r, n in values[side].items() if n} for side in SIDES))


def _flags(deployment: Manifest) -> Iterator[tuple[str, str, str]]:
    containers = dig(deployment.data, ("spec", "template", "spec", "containers"))
    for container in containers if isinstance(containers, list) else ():
        if isinstance(arguments := dig(container, ("args",)), list):
            yield from re.findall(
                _FLAG, " ".join(each for each in arguments if isinstance(each, str))
            )


def _patched(generated: list[Container], patches: list[Container]) -> list[Container]:
    """An entry with the name of a generated container is merged into it. Others are added."""
    containers = list(generated)
    for patch in patches:
        index = next((i for i, c in enumerate(generated) if c.name == patch.name), None)
        if index is None:
            containers.append(patch)
        elif slots(patch):
            old = generated[index]
            values = overlaid(old, patch)
            kept = OperatorSizes(old.operator.defaulted - slots(patch)) if old.operator else None
            containers[index] = replace(patch.sized(values.requests, values.limits), operator=kept)
    return containers


def _pods(prefix: str) -> Pods:
    proof = labelled({"app.kubernetes.io/managed-by": "prometheus-operator"})
    sharded = Child("apps", "StatefulSet", "(-shard-[0-9]+)?", prefix, proof=proof)
    return Pods((sharded, Child("apps", "DaemonSet", "", prefix, proof=proof)), prefix=prefix)


_GROUP = "monitoring.coreos.com"
_SIZED = keep(resources=whole)
_FIELDS = keep(
    spec=keep(
        "replicas",
        "shards",
        "mode",
        thanos=_SIZED,
        containers=CONTAINER,
        initContainers=CONTAINER,
        **_SIZED,
    )
)

_ALERTMANAGER, _RULER = partial(replicated, "alertmanager"), partial(replicated, "thanos-ruler")

KINDS = (
    Kind(_GROUP, "Prometheus", prometheus, _FIELDS, _pods("prometheus-")),
    Kind(_GROUP, "PrometheusAgent", prometheus, _FIELDS, _pods("prom-agent-")),
    Kind(_GROUP, "Alertmanager", _ALERTMANAGER, _FIELDS, _pods("alertmanager-")),
    Kind(_GROUP, "ThanosRuler", _RULER, _FIELDS, _pods("thanos-ruler-")),
)
