"""What a plan needs from a live cluster, in the same form as a snapshot holds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import quote

from podsize._clients.kubernetes.api import Api, ForbiddenError, Resource
from podsize._clients.kubernetes.credentials import Credentials
from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._clients.kubernetes.trimming import trimmed
from podsize._cluster.group_kinds import CLUSTER_QUOTA, DEVICE_CLASS, NODE_POOL
from podsize._cluster.queues.names import QUEUE_SHAPES
from podsize._injection.snapshots import injector_fields
from podsize._kinds.autoscalers import SCALED_OBJECT, VPA
from podsize._kinds.owners.references import controller_reference, referenced
from podsize._kinds.registry import KINDS, RUNTIMES, Kinds, kinds_with
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import group_of
from podsize._model.objects.snapshot import VERSION, Coverage, Forbidden, qualified
from podsize._model.policy.spec import PolicySpec
from podsize._model.values.keys import GroupKind
from podsize._policy.gangs.membership import GROUP_KINDS

_Trim = Callable[[Json], Json]

NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)
BUILT_IN = (
    NAMESPACES,
    Resource("v1", "Node", "nodes", namespaced=False),
    Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False),
    Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False),
    Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False),
    Resource("v1", "PersistentVolume", "persistentvolumes", namespaced=False),
    Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    Resource("v1", "LimitRange", "limitranges"),
    Resource("v1", "ResourceQuota", "resourcequotas"),
    Resource("v1", "Service", "services"),
    Resource("v1", "ServiceAccount", "serviceaccounts"),
    Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    Resource("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    *(
        Resource(kind.served, kind.name, kind.plural)
        for kind in KINDS.loaded.values()
        if kind.served
    ),
)


class ClusterObjects(NamedTuple):
    objects: list[Json]
    """The first is the coverage."""
    coverage: Coverage


def read_cluster(
    connection: Connection,
    policy: PolicySpec | None,
    fallback: Callable[[], Iterable[str]],
    only: str | None = None,
    credentials: Credentials | None = None,
) -> ClusterObjects:
    """`fallback` names the namespaces to try where a list across all of them is forbidden."""
    kinds = kinds_with(policy.kinds if policy else ())
    injected = injector_fields(policy.injectors if policy else ())
    trim = partial(trimmed, kinds=kinds, injected=injected)
    namespaces = cache(lambda: [only] if only else sorted(set(fallback())))
    objects: list[Json] = []
    forbidden = []
    wanted = {*kinds, SCALED_OBJECT, VPA, *GROUP_KINDS}
    wanted |= {*injected.sources, *RUNTIMES, CLUSTER_QUOTA, DEVICE_CLASS, NODE_POOL, *QUEUE_SHAPES}
    asked = {resource.group_kind for resource in BUILT_IN}
    with closing(Api(connection, credentials)) as api:
        resources = [*BUILT_IN, *sorted(custom_resources(api, wanted - asked, connection))]
        asked |= wanted
        version, apis = api.server_version(), api.api_versions()
        while resources:
            for resource in resources:
                # Every namespace's pods take room on the nodes.
                place = only if resource.namespaced and resource.kind != "Pod" else None
                try:
                    objects += _list(api, resource, place, trim)
                except ForbiddenError:
                    is_split = resource is NAMESPACES or (resource.namespaced and not place)
                    retried = namespaces() if is_split else ()
                    listed = tuple(_list_each(api, resource, retried, trim, objects))
                    forbidden.append(Forbidden(*resource.group_kind, resource.plural, listed))
            between = _owner_kinds(objects, kinds) - asked
            asked |= between
            found = custom_resources(api, between, connection) if between else ()
            resources = sorted(resource for resource in found if resource.namespaced)
    looked_for = tuple(sorted(qualified(kind) for kind in asked if kind not in kinds))
    coverage = Coverage(
        VERSION, (only,) if only else None, tuple(forbidden), looked_for, version, apis
    )
    return ClusterObjects([coverage.as_object(), *objects], coverage)


def _owner_kinds(objects: Sequence[Json], kinds: Kinds) -> set[GroupKind]:
    """Return the custom kinds that may stand between an operator's workload and its pods."""
    operators = kinds.keys() - {kind.key for kind in kinds.loaded.values() if kind.served}
    places = {
        each["metadata"].get("namespace")
        for each in objects
        if (group_of(each["apiVersion"]), each["kind"]) in operators
    }
    nearby = (each["metadata"] for each in objects if each["metadata"].get("namespace") in places)
    owners = (referenced(found, "") for found in map(controller_reference, nearby) if found)
    return {(owner.group, owner.kind) for owner in owners if "." in owner.group}


def _list(api: Api, resource: Resource, namespace: str | None, trim: _Trim) -> list[Json]:
    identity = {"apiVersion": resource.api_version, "kind": resource.kind}

    def keep(item: Json) -> Json | None:
        return None if _is_history(resource, item) else trim(item | identity)

    if resource is NAMESPACES and namespace:
        # A Role in a namespace can grant reading that one.
        found = api.get(resource.path(namespace).rpartition("/")[0])
        return [trim(found | identity)] if found else []
    return api.items(resource.path(namespace), keep)


def _is_history(resource: Resource, item: Json) -> bool:
    """Whether this is a ReplicaSet of an earlier revision, which has no pods."""
    return (
        resource.kind == "ReplicaSet"
        and bool(dig(item, ("metadata", "ownerReferences")))
        and not (dig(item, ("spec", "replicas")) or dig(item, ("status", "replicas")))
    )


def _list_each(
    api: Api, resource: Resource, namespaces: Sequence[str], trim: _Trim, objects: list[Json]
) -> Iterator[str]:
    """Add to `objects`, and yield each namespace that could be listed."""
    for namespace in namespaces:
        with suppress(ForbiddenError):
            objects += _list(api, resource, namespace, trim)
            yield namespace


def custom_resources(api: Api, kinds: set[GroupKind], connection: Connection) -> Iterator[Resource]:
    """Yield a resource for each of the `kinds` that this server serves."""
    wanted = set(kinds)
    with suppress(ForbiddenError):
        groups = dig(api.get("/apis"), ("groups",))
        if not isinstance(groups, list):
            server = connection.config.context_name
            raise PodsizeError(f"the server of context {server} is not a Kubernetes API server.")
        for group in groups:
            name = dig(group, ("name",))
            # The versions come in the order of preference.
            for version in dig(group, ("versions",)) or ():
                if any(name == each for each, _ in wanted):
                    yield from _served(api, str(dig(version, ("groupVersion",))), wanted)


def _served(api: Api, api_version: str, wanted: set[GroupKind]) -> Iterator[Resource]:
    for entry in dig(api.get(f"/apis/{quote(api_version)}"), ("resources",)) or ():
        kind, plural = (group_of(api_version), str(entry.get("kind"))), str(entry.get("name"))
        if kind in wanted and "/" not in plural:
            wanted.remove(kind)
            yield Resource(api_version, kind[1], plural, bool(entry.get("namespaced")))
