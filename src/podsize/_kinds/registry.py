"""The kinds that podsize knows, and translating an object of one."""

from functools import lru_cache

from msgspec.structs import replace

from podsize._kinds.custom import custom_kind
from podsize._kinds.kind import Kind, Kinds, Lookup
from podsize._kinds.workloads import (
    argo_rollouts,
    builtin,
    flux_framework,
    function_mesh,
    kubeflow,
    monitoring,
    openshift,
    ray,
    sets,
    volcano,
)
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import CustomKind

__all__ = ["BUILT_IN", "KINDS", "Kinds", "kinds_with", "translate"]

BUILT_IN = {kind.name: kind for kind in builtin.KINDS}
KINDS: Kinds = {
    kind.key: kind
    for kind in (
        *builtin.KINDS,
        *argo_rollouts.KINDS,
        *flux_framework.KINDS,
        *function_mesh.KINDS,
        *kubeflow.KINDS,
        *monitoring.KINDS,
        *openshift.KINDS,
        *ray.KINDS,
        *sets.KINDS,
        *volcano.KINDS,
    )
}


@lru_cache(maxsize=8)
def kinds_with(custom: tuple[CustomKind, ...]) -> Kinds:
    """The policy's kinds may also replace the translations of podsize's own."""
    kinds = dict(KINDS)
    for described in custom:
        key = described.group, described.kind
        kind = custom_kind(described, KINDS[key].pods if key in KINDS else monitoring.PODS.get(key))
        known = KINDS.get(key, kind)
        kinds[key] = replace(kind, plural=known.plural, running=known.running)
    return kinds


def translate(
    manifest: Manifest, root: Field, kind: Kind, lookup: Lookup = lambda _: None
) -> Workload:
    """Translate `root`, the manifest's content. Its faults go to `root`'s reporter."""
    errors_before = root.reporter.errors
    _check_identity(manifest, root, kind.served)
    workload = kind.translation(manifest, root, lookup)
    return workload if root.reporter.errors == errors_before else replace(workload, valid=False)


def _check_identity(manifest: Manifest, root: Field, served: str | None) -> None:
    metadata = root["metadata"]
    if not metadata["name"].text() and not metadata["generateName"].text():
        metadata["name"].required()
    metadata["namespace"].text()
    for key in metadata.mapping().keys() & ("labels", "annotations"):
        metadata[key].texts()
    if served and manifest.api_version != served:
        root["apiVersion"].invalid(f"{manifest.api_version} is not served. Write {served}.")
