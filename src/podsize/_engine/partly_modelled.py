"""The objects that do something to pods which podsize does not model."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from podsize._cluster.group_kinds import NAMESPACE
from podsize._cluster.state import ClusterState
from podsize._kinds.catalog import DEPLOYERS, MUTATING_POLICIES
from podsize._kinds.gateways import GATEWAY, gateway_namespaces
from podsize._kinds.kind import Lookup
from podsize._model.objects.document import dig, place_of
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.injectors import OBSERVED
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.uncounted import Uncounted, not_counted
from podsize._policy.gangs.membership import names_native_group, native_group

_JOB_SCHEDULING = ("spec", "scheduling"), ("spec", "jobTemplate", "spec", "scheduling")
_WAY_OUT = "Verdicts that it could change are unknown, so leave room for it."


def partly_modelled(
    cluster: ClusterState,
    workloads: Sequence[PlannedWorkload],
    policy: PolicySpec,
    uncounted: Iterable[Uncounted],
) -> Iterator[Uncounted]:
    """An object that is `uncounted` anyway gets no second entry."""
    left_out = {entry.key for entry in uncounted}
    described = policy.templates | {(kind.group, kind.kind) for kind in policy.kinds if kind.roles}
    planned = {workload.key: workload for workload in workloads}
    lookup = Lookup(around=cluster.manifests)
    for manifest in cluster.given:
        key = manifest.key
        if "." not in key.group or key[:2] in described or key in left_out:
            continue
        if key[:2] == GATEWAY:
            if namespaces := gateway_namespaces(manifest, lookup):
                cause = "the controller of a Gateway makes pods for it"
                yield not_counted(manifest, cause, _WAY_OUT, namespaces=namespaces)
        # RBAC and the like are in most inputs, which need not load the lists.
        elif key in planned or not key.group.endswith(".k8s.io"):
            yield from _unmodelled_fields(manifest, planned.get(key))
    for manifest in _native_gangs(cluster, workloads):
        yield from _unmodelled_fields(manifest, None)
    mutating = MUTATING_POLICIES - described
    if policies := [each for each in cluster.manifests if each.key[:2] in mutating]:
        yield from _mutating(policies, cluster, workloads, lookup)


def _native_gangs(
    cluster: ClusterState, workloads: Sequence[PlannedWorkload]
) -> Iterator[Manifest]:
    """Yield the objects that say how Kubernetes' own scheduler places a group of planned pods."""
    joined = set()
    for planned in workloads:
        workload = planned.workload
        is_job = planned.key.group == "batch"
        if is_job and any(dig(workload.manifest.data, path) for path in _JOB_SCHEDULING):
            yield workload.manifest
        for pod_set in workload.pod_sets:
            spec = pod_set.pod.spec
            if names_native_group(spec) and (group := native_group(spec, planned.key.namespace)):
                joined.add(group.key)
    if joined:
        yield from (each for each in cluster.manifests if each.key in joined)


def _mutating(
    policies: Sequence[Manifest],
    cluster: ClusterState,
    workloads: Sequence[PlannedWorkload],
    lookup: Lookup,
) -> Iterator[Uncounted]:
    from podsize._injection.mutating.policies import MatchedPods, resized_namespaces

    namespaces: dict[str, dict[str, str]] = {}
    # Applying a Namespace keeps the labels that others gave it.
    for each in (*cluster.existing.values(), *cluster.given):
        if each.key[:2] == NAMESPACE:
            labels = Field.quiet(each.data)["metadata"]["labels"].texts()
            namespaces.setdefault(each.key.name, {}).update(labels)
    matched: dict[str, list[MatchedPods]] = {}
    for workload in workloads:
        key, kind = workload.key, cluster.kinds[workload.key[:2]]
        made = ("Pod", "Namespace", key.kind, *(child.kind for child in kind.pods.through))
        for pod_set in workload.pod_sets:
            # An operator may give its pods labels that podsize does not know.
            own = pod_set.source.pod.labels if kind.served else None
            kinds = frozenset(map(str.lower, made))
            pods = MatchedPods(kinds, key.namespace, namespaces.get(key.namespace), own)
            matched.setdefault(key.namespace, []).append(pods)
    cause = "podsize does not evaluate admission policies, and this can change containers or sizes"
    way_out = "Verdicts on the pods that it matches are unknown."
    for policy in policies:
        if reached := resized_namespaces(policy, lookup, matched):
            yield replace(not_counted(policy, cause, way_out, namespaces=reached), is_partial=True)


def _unmodelled_fields(manifest: Manifest, planned: PlannedWorkload | None) -> Iterator[Uncounted]:
    from podsize._kinds.not_modelled import model_scopes

    key = manifest.key
    if not (scope := model_scopes().get(key[:2])):
        return
    namespace = scope.target_namespace(manifest) if key[:2] in DEPLOYERS else key.namespace
    is_anywhere = not namespace or (planned is None and key.kind.startswith("Cluster"))
    for field, path in scope.used_by(manifest):
        if planned and any(fnmatchcase(name, field.adds) for name in _observed(planned)):
            continue
        file, line = place_of(manifest.document, path)
        yield Uncounted(
            key=key,
            file=file,
            line=line,
            cause=f"podsize does not model {field.named(path)}, which {field.effect}",
            way_out=_WAY_OUT,
            namespaces=None if is_anywhere else (str(namespace),),
            is_partial=True,
        )


def _observed(planned: PlannedWorkload) -> Iterator[str]:
    """Name the containers that are counted because running pods have them."""
    containers = (each for pod_set in planned.pod_sets for each in pod_set.source.pod.containers)
    return (each.name for each in containers if each.injection and each.injection.by == OBSERVED)
