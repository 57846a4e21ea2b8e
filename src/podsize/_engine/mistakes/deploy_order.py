"""A pod that needs an object which its deploy applies only after waiting for that pod."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from podsize._cluster.group_kinds import CLAIM, PRIORITY_CLASS, RUNTIME_CLASS, SERVICE_ACCOUNT
from podsize._cluster.state import ClusterState
from podsize._engine.workloads.hooks import DeployStep, deploy_step, has_argo_marks
from podsize._model.objects.applier import BY_HAND, Applier
from podsize._model.objects.document import Document, dig, mappings_at
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.results.analysis import Blocker, PlannedWorkload
from podsize._model.values.keys import GroupKind, Key, Path

_CONFIG_MAP, _SECRET = ("", "ConfigMap"), ("", "Secret")
_ADMISSION = (SERVICE_ACCOUNT, PRIORITY_CLASS, RUNTIME_CLASS)
"""Without one of these the API server refuses the pod. Without the others it does not start."""
_ARGO_WAITS_FOR = ("DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet")
_IN_VOLUME = (
    (_CONFIG_MAP, ("configMap",), "name"),
    (_SECRET, ("secret",), "secretName"),
    (_SECRET, ("secret",), "name"),
    (CLAIM, ("persistentVolumeClaim",), "claimName"),
)
_IN_ENV = (
    (_CONFIG_MAP, ("configMapRef",), "name"),
    (_SECRET, ("secretRef",), "name"),
    (_CONFIG_MAP, ("valueFrom", "configMapKeyRef"), "name"),
    (_SECRET, ("valueFrom", "secretKeyRef"), "name"),
)


class DeployOrder:
    def __init__(self, cluster: ClusterState, appliers: Mapping[Document, Applier]) -> None:
        self._cluster, self._appliers = cluster, appliers

    @cached_property
    def _given(self) -> dict[Key, Manifest]:
        return {manifest.key: manifest for manifest in self._cluster.given}

    @cached_property
    def _installed(self) -> set[Applier]:
        """The deploys of which some workload is in the cluster."""
        cluster = self._cluster
        running = cluster.running.pods if cluster.existing else ()
        there = {*cluster.existing, *(key for pods in running for key in pods.owners)}
        given = (m for m in cluster.given if m.key in there and m.key[:2] in cluster.kinds)
        return {self._appliers.get(manifest.document, BY_HAND) for manifest in given}

    def blocker(self, planned: PlannedWorkload) -> Blocker | None:
        manifest = planned.workload.manifest
        applier = self._appliers.get(manifest.document, BY_HAND)
        is_argo = applier.tool == "argocd" or (
            has_argo_marks(manifest) and not manifest.is_helm_hook
        )
        is_awaited = planned.phases or (is_argo and _has_health(planned))
        # Flux applies a Kustomization's objects together, whatever their annotations say.
        if not is_awaited or applier.tool == "flux":
            return None
        pods = (each.source.pod for each in planned.pod_sets if each.counts.declared)
        for key in dict.fromkeys(k for pod in pods for k in _needs(pod, planned.key.namespace)):
            needed = self._given.get(key)
            if needed is None or key in self._cluster.existing:
                continue
            if self._appliers.get(needed.document, BY_HAND) != applier:
                continue
            is_unseen = self._cluster.listing.missing(planned.key[:2], planned.key.namespace)
            is_upgrade = is_unseen or applier in self._installed
            own, other = (
                deploy_step(m, is_argo=is_argo, is_upgrade=is_upgrade) for m in (manifest, needed)
            )
            if own is None or (other is not None and other <= own):
                continue
            is_certain = not is_upgrade or self._cluster.lists(key[:2], key.namespace)
            # podsize never lists these, and an earlier deploy has most likely made them.
            if is_certain or (other and key[:2] not in (_CONFIG_MAP, _SECRET)):
                return _blocker(key, own, is_argo=is_argo, is_certain=is_certain)
        return None


def _has_health(planned: PlannedWorkload) -> bool:
    return planned.key.kind in _ARGO_WAITS_FOR or bool(planned.workload.scale.rolling_update)


def _blocker(key: Key, own: DeployStep, *, is_argo: bool, is_certain: bool) -> Blocker:
    effect = "the API server refuses its pod" if key[:2] in _ADMISSION else "its pod cannot start"
    tool, order = ("Argo CD", "sync-wave") if is_argo else ("Helm", "hook-weight")
    cause = (
        f"{effect} without {key.kind} {key.name}, which {tool} applies only after waiting for it"
    )
    fix = f"Apply the {key.kind} in the same phase, with a {order} below {own.weight}."
    return Blocker(cause, fix, is_certain)


def _needs(pod: Pod, namespace: str) -> Iterator[Key]:
    spec = pod.spec
    account = spec.get("serviceAccountName") or spec.get("serviceAccount")
    if isinstance(account, str) and account != "default":
        yield Key(*SERVICE_ACCOUNT, namespace, account)
    for kind, field in ((PRIORITY_CLASS, "priorityClassName"), (RUNTIME_CLASS, "runtimeClassName")):
        if isinstance(name := spec.get(field), str):
            yield Key(*kind, "", name)
    for volume in mappings_at(spec.get("volumes")):
        for entry in (volume, *mappings_at(volume, "projected", "sources")):
            yield from _named(entry, _IN_VOLUME, namespace)
    for container in pod.containers:
        for name in ("envFrom", "env"):
            for entry in mappings_at(container.fields.get(name)):
                yield from _named(entry, _IN_ENV, namespace)


def _named(
    entry: Any, places: tuple[tuple[GroupKind, Path, str], ...], namespace: str
) -> Iterator[Key]:
    for kind, path, field in places:
        name = dig(entry, (*path, field)) if path[0] in entry else None
        if isinstance(name, str) and not dig(entry, (*path, "optional")):
            yield Key(*kind, namespace, name)
