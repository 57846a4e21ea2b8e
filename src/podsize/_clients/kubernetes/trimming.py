"""Cutting an object down to the fields that podsize uses. What is not named here is dropped."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

from podsize._cluster.budgets import says_not_ready
from podsize._cluster.drain_marks import EMPTY_DIR, KEEPING, has_empty_dir
from podsize._cluster.group_kinds import NAMESPACE, NODE, POD, VOLUME
from podsize._cluster.queues.names import (
    JOB_METADATA,
    QUEUE_ANNOTATIONS,
    QUEUE_LABELS,
    QUEUE_SHAPES,
)
from podsize._cluster.running.applied import APPLIED_REPLICAS, applied_replicas
from podsize._cluster.running.owners import is_final_condition
from podsize._cluster.running.pods import POD_FIELDS
from podsize._cluster.running.resizes import resize_status
from podsize._cluster.running.templates import DIGEST, template_digest
from podsize._cluster.running.troubles import kept_troubles
from podsize._cluster.scheduling.nodes import is_unready
from podsize._cluster.scheduling.volumes import DEFAULT_CLASS, TOPOLOGY_LABELS
from podsize._injection.snapshots import InjectorFields, injector_fields
from podsize._kinds.autoscalers import AUTOSCALER_SPECS, VPA
from podsize._kinds.builtin import STATUS
from podsize._kinds.kind import Kind, Kinds
from podsize._kinds.not_modelled import model_scopes
from podsize._kinds.owners.references import controller_reference
from podsize._kinds.packaged.batch.sets import EXCLUSIVE_GROUPS, EXCLUSIVE_JOBS
from podsize._kinds.registry import KINDS, RUNTIMES, translate
from podsize._kinds.shapes import CLAIM_SPEC, CONTAINER, Shape, keep, merged, shaped, under, whole
from podsize._model.objects.document import Document, Json, dig, mappings_at
from podsize._model.objects.manifest import (
    ANNOTATION_PREFIX,
    AUTOPILOT_ADJUSTMENT,
    HELM_HOOK,
    MANAGED_BY,
    group_of,
    identify,
)
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.keys import GroupKind

_USED_ANNOTATIONS = (
    "autoscaling.keda.sh/paused-replicas",
    *KEEPING,
    *QUEUE_ANNOTATIONS,
    DEFAULT_CLASS,
    EXCLUSIVE_GROUPS,
    EXCLUSIVE_JOBS,
    HELM_HOOK[-1],
    AUTOPILOT_ADJUSTMENT[-1],
)
_TARGETS = keep(containerRecommendations=keep("containerName", target=whole))
_STATUSES = {VPA: keep(status=keep(recommendation=_TARGETS))}
_POD_SPEC = (*POD_FIELDS, "nodeName", "runtimeClassName")
_PACKAGED = injector_fields()
_PORT = ("containerPort", "hostIP", "hostPort", "protocol")
_SHAPES: Mapping[str, Shape] = {
    "ClusterResourceQuota": keep(
        spec=whole, status=keep(total=keep(used=whole), namespaces=keep("namespace"))
    ),
    "DeviceClass": keep(spec=keep("extendedResourceName")),
    "LimitRange": keep(spec=whole),
    "Node": keep(
        spec=keep("unschedulable", taints=keep("key", "value", "effect")),
        status=keep(allocatable=whole, capacity=keep("cpu", "memory")),
    ),
    "NodePool": keep(
        spec=keep(
            "replicas",
            "weight",
            limits=whole,
            template=keep(
                metadata=keep(labels=whole),
                spec=keep(nodeClassRef=keep("group"), requirements=whole, taints=whole),
            ),
        ),
        status=keep(resources=whole),
    ),
    "PersistentVolume": keep(
        spec=keep(
            "accessModes",
            "storageClassName",
            claimRef=keep("namespace", "name"),
            nodeAffinity=whole,
        ),
        status=keep("phase"),
    ),
    "PersistentVolumeClaim": keep(spec=CLAIM_SPEC, status=keep(allocatedResources=whole)),
    "PodDisruptionBudget": keep(
        spec=whole, status=keep("expectedPods", conditions=keep("type", "reason"))
    ),
    "PodGroup": keep(
        spec=keep(
            "minMember",
            "parentCompositePodGroupName",
            "priorityClassName",
            "queue",
            minResources=whole,
            resourceClaims=keep("name"),
            schedulingConstraints=whole,
            schedulingPolicy=whole,
        )
    ),
    "PriorityClass": keep("value", "globalDefault", "preemptionPolicy"),
    "ResourceQuota": keep(spec=whole, status=keep(used=whole)),
    "RuntimeClass": keep(overhead=whole, scheduling=whole),
    "Service": keep(spec=keep("type", "allocateLoadBalancerNodePorts", ports=keep("nodePort"))),
    "StorageClass": keep("provisioner", allowedTopologies=whole),
    "Workload": keep(spec=keep(podGroups=keep("name", policy=whole))),
}


def trimmed(data: Json, kinds: Kinds, injected: InjectorFields = _PACKAGED) -> Json:
    """Keep only the fields that podsize reads. An unknown kind keeps its name and its owner."""
    kind = group_of(data["apiVersion"]), data["kind"]
    given = data.get("metadata") or {}
    is_owned = bool(controller_reference(given))
    # A controller's pods have their template's annotations, so those are kept only there.
    is_injectable = kind == NAMESPACE or (kind == POD and not is_owned)
    annotations = injected.annotations if is_injectable else ()
    metadata = _metadata(given, _labels(kind, given.get("labels") or {}, kinds), annotations)
    if kind == POD:
        body = _pod(data)
    elif kind == NODE:
        body = _node(data)
    elif kind in kinds:
        manifest = identify(Document(data), "")
        workload = translate(manifest, manifest.root(), kinds[kind])
        body = _workload(data, kinds[kind], workload, injected)
        # A uid shows that a workload was read back from a cluster.
        metadata |= _picked(given, ("uid",))
        if not is_owned:
            metadata[DIGEST] = given.get(DIGEST) or template_digest(data, workload)
            if applied := applied_replicas(workload):
                metadata[APPLIED_REPLICAS] = applied
    else:
        body = shaped(data, _shape_of(kind, injected))
    for key, read in (body.pop("metadata", None) or {}).items():
        if read and isinstance(read, dict):
            metadata[key] = metadata.get(key, {}) | read
        elif read and key == "ownerReferences":
            metadata[key] = read
    return {"apiVersion": data["apiVersion"], "kind": kind[1], "metadata": metadata, **body}


def _shape_of(kind: GroupKind, injected: InjectorFields) -> Shape:
    if kind == NAMESPACE:
        return {}
    if kind in RUNTIMES:
        return KINDS[RUNTIMES[kind]].reads[kind]
    if kind in QUEUE_SHAPES:
        return QUEUE_SHAPES[kind]
    if kind in AUTOSCALER_SPECS:
        return keep(spec=AUTOSCALER_SPECS[kind], **_STATUSES.get(kind, {}))
    return injected.sources.get(kind) or _SHAPES.get(kind[1], {})


def _labels(kind: GroupKind, labels: Json, kinds: Kinds) -> Json:
    """A selector may ask for any label of a pod, a node or a namespace, so those keep all."""
    if kind in (POD, NODE, NAMESPACE):
        return labels
    topology = TOPOLOGY_LABELS if kind == VOLUME else ()
    return _picked(labels, (MANAGED_BY, *QUEUE_LABELS, *kinds.owner_labels, *topology))


def _picked(values: Json, names: tuple[str, ...]) -> Json:
    return {name: values[name] for name in names if name in values}


def _metadata(metadata: Json, labels: Json, annotations: Collection[str]) -> Json:
    owner = controller_reference(metadata)
    optional = {
        "labels": labels,
        "annotations": _own_annotations(metadata.get("annotations"), annotations),
        "ownerReferences": owner and [_picked(owner, ("apiVersion", "kind", "name", "controller"))],
    }
    kept = _picked(metadata, ("name", "namespace", "deletionTimestamp"))
    return kept | {key: value for key, value in optional.items() if value}


def _own_annotations(annotations: Any, also: Collection[str]) -> Json:
    return {
        key: value
        for key, value in (annotations.items() if isinstance(annotations, dict) else ())
        if key.startswith(ANNOTATION_PREFIX) or key in _USED_ANNOTATIONS or key in also
    }


def _pod(data: Json) -> Json:
    spec = data.get("spec") or {}
    kept, status = _picked(spec, _POD_SPEC), _picked(data.get("status") or {}, ("phase",))
    if claims := _claims(spec.get("volumes")):
        kept["volumes"] = claims
    if has_empty_dir(spec):
        kept["volumes"] = [*claims, {EMPTY_DIR: {}}]
    if status.get("phase") == "Running":
        status |= _conditions(data.get("status"), says_not_ready)
    for name in (name for name in ("initContainers", "containers") if name in spec):
        kept[name] = [_picked(c, ("name", "resources", "restartPolicy")) for c in spec[name]]
        for container, given in zip(kept[name], spec[name], strict=True):
            if ports := _host_ports(given.get("ports"), bool(spec.get("hostNetwork"))):
                container["ports"] = ports
    resize = resize_status(data)
    status |= resize | kept_troubles(data)
    if resizing := resize.get("containerStatuses"):
        troubled = {each.get("name"): each for each in status.get("containerStatuses", ())}
        sized = [troubled.pop(each["name"], {}) | each for each in resizing]
        status["containerStatuses"] = [*sized, *troubled.values()]
    return {"spec": kept, "status": status}


def _node(data: Json) -> Json:
    kept: dict[str, Any] = shaped(data, _SHAPES["Node"])
    if unready := _conditions(data.get("status"), is_unready):
        kept["status"] |= unready
    return kept


def _conditions(status: Any, wanted: Callable[[Any], bool]) -> Json:
    found = filter(wanted, mappings_at(status, "conditions"))
    kept = [_picked(condition, ("type", "status")) for condition in found]
    return {"conditions": kept} if kept else {}


def _host_ports(ports: Any, host_network: bool) -> list[Json]:
    found = mappings_at(ports)
    return [_picked(port, _PORT) for port in found if host_network or port.get("hostPort")]


def _claims(volumes: Any) -> list[Json]:
    """A PersistentVolumeClaim may tie a pod to a zone. Other volumes say nothing of placement."""
    claim = keep("name", persistentVolumeClaim=keep("claimName"))
    found = mappings_at(volumes)
    return [shaped(each, claim) for each in found if dig(each, ("persistentVolumeClaim",))]


def _workload(data: Json, kind: Kind, workload: Workload, injected: InjectorFields) -> Json:
    parts = (shape for s in workload.pod_sets for shape in _pod_set_fields(s, injected))
    source = injected.sources.get(kind.key, {})
    if kind.queueing and kind.queueing.job:
        source = merged(source, under(kind.queueing.job, JOB_METADATA))
    scope = model_scopes().get(kind.key)
    used = scope.kept(workload.manifest) if scope else ()
    selector = keep(spec=keep(selector=whole))
    body: Json = shaped(data, merged(*used, kind.fields, source, selector, *parts))
    status = data.get("status")
    if isinstance(status, dict) and status:
        # An empty status would say that no controller has seen the object.
        counts = (shaped(status, STATUS) or {"active": None}) if kind.running else {}
        body["status"] = body.get("status", {}) | counts | _conditions(status, is_final_condition)
    return body


def _pod_set_fields(pod_set: PodSet, injected: InjectorFields) -> Iterator[Shape]:
    """Yield the fields to keep of a pod set. Its paths say which they are, whatever the kind."""
    spec = pod_set.pod.spec
    if pod_set.spec_path is not None:
        placement: dict[str, Shape] = {key: whole for key in _POD_SPEC if key in spec}
        if pod_set.spec_fields is None:
            placement["volumes"] = lambda volumes: _claims(volumes) or None
        yield under(pod_set.spec_path, placement)
    if pod_set.metadata_path is not None:
        yield under(pod_set.metadata_path, keep(labels=whole))
    annotations = partial(_own_annotations, also=injected.annotations)
    yield from (under(path, annotations) for path in pod_set.pod_annotation_paths)
    ports = partial(_host_ports, host_network=bool(spec.get("hostNetwork")))
    for container in pod_set.pod.containers:
        if container.resources_path is not None:
            yield under(container.resources_path, keep(requests=whole, limits=whole, claims=whole))
        if container.fields:
            yield under(container.path, keep(**CONTAINER, ports=lambda given: ports(given) or None))
