"""Which workload a running object belongs to, even where the objects between were not listed."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

from podsize._cluster.coverage import DEPLOYMENT, POD
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.selectors import Selector, matches, read_selector
from podsize._model.values.keys import Key

_REVISION_LABELS = {
    "pod-template-hash": DEPLOYMENT,
    "rollouts-pod-template-hash": ("argoproj.io", "Rollout"),
}
# What a controller makes is named after it, with one more dash and a suffix.
_NAMED_AFTER = {
    ("batch", "Job"): ("batch", "CronJob"),
    ("", "ReplicationController"): ("apps.openshift.io", "DeploymentConfig"),
}
_BUILT_IN_GROUPS = {
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "apps"),
    **dict.fromkeys(("CronJob", "Job"), "batch"),
}
_REPLICA_SET = ("apps", "ReplicaSet")
_STATEFUL_SET = ("apps", "StatefulSet")
_ADOPTING = (DEPLOYMENT, _REPLICA_SET, _STATEFUL_SET, ("apps", "DaemonSet"))


def labels_of(data: Json) -> Mapping[str, str]:
    labels = dig(data, ("metadata", "labels"))
    if not isinstance(labels, dict):
        return {}
    return {key: value for key, value in labels.items() if isinstance(value, str)}


def controller_reference(metadata: Any) -> Json | None:
    references = metadata.get("ownerReferences") if isinstance(metadata, dict) else None
    if not isinstance(references, list):
        return None
    if len(references) == 1 and isinstance(references[0], dict):
        return references[0]
    found = [each for each in references if isinstance(each, dict)]
    return next((each for each in found if each.get("controller")), found[0] if found else None)


def controller_of(manifest: Manifest) -> Key | None:
    reference = controller_reference(manifest.data.get("metadata"))
    if reference is None:
        return None
    group, kind = group_of(str(reference.get("apiVersion", ""))), str(reference.get("kind"))
    # A reference that was written by hand may lack the group, or have a neighbour's.
    if "." not in group:
        group = _BUILT_IN_GROUPS.get(kind, group)
    return Key(group, kind, manifest.key.namespace, str(reference.get("name")))


def has_ended(manifest: Manifest) -> bool:
    status = manifest.data.get("status")
    if not isinstance(status, dict):
        return False
    if manifest.key.kind == "Pod":
        return status.get("phase") in ("Succeeded", "Failed")
    conditions = status.get("conditions")
    return (
        manifest.key.kind.endswith("Job")
        and isinstance(conditions, list)
        and any(map(is_final_condition, conditions))
    )


def is_final_condition(condition: Any) -> bool:
    ends = dig(condition, ("type",)) in ("Complete", "Succeeded", "Failed")
    return ends and condition.get("status") == "True"


def is_terminating(manifest: Manifest) -> bool:
    metadata = manifest.data.get("metadata")
    return isinstance(metadata, dict) and bool(metadata.get("deletionTimestamp"))


class Owners:
    def __init__(self, existing: Mapping[Key, Manifest], given: Iterable[Manifest] = ()) -> None:
        self._existing = existing
        self._known = {**{m.key: m for m in given}, **existing}

    def above(self, manifest: Manifest) -> tuple[Key, ...]:
        """Its owner, that one's owner, and so on."""
        labels, chain = labels_of(manifest.data), [manifest.key]
        owner = controller_of(manifest)
        if owner is None and manifest.key[:2] == POD:
            owner = self._adopter(manifest.key, labels)
        while owner and owner not in chain:
            chain.append(owner)
            listed = self._existing.get(owner)
            owner = controller_of(listed) if listed else self._inferred(owner, labels)
        return tuple(chain[1:])

    def _inferred(self, absent: Key, labels: Mapping[str, str]) -> Key | None:
        """The owner of an object that was not listed, going by its name and its pod's labels."""
        stem, _, suffix = absent.name.rpartition("-")
        if absent in self._known:
            return None
        if absent[:2] == _REPLICA_SET:
            for label, kind in _REVISION_LABELS.items():
                if labels.get(label) == suffix:
                    return Key(*kind, absent.namespace, stem)
            namesake = Key(*DEPLOYMENT, absent.namespace, stem)
            if namesake in self._known and (not labels or self._selects(namesake, labels)):
                return namesake
            return self._selecting(absent.namespace, labels)
        if absent[:2] in _NAMED_AFTER and suffix.isdigit():
            owner = Key(*_NAMED_AFTER[absent[:2]], absent.namespace, stem)
            return owner if owner in self._known else None
        return None

    def _adopter(self, pod: Key, labels: Mapping[str, str]) -> Key | None:
        """For a pod that names no owner."""
        if _REVISION_LABELS.keys() & labels.keys():
            return self._selecting(pod.namespace, labels)
        stem = pod.name
        while stem := stem.rpartition("-")[0]:
            for namesake in (Key(*kind, pod.namespace, stem) for kind in _ADOPTING):
                if self._selects(namesake, labels) and self._adopts(namesake, pod):
                    return namesake
        return None

    def _adopts(self, workload: Key, pod: Key) -> bool:
        if workload[:2] == _STATEFUL_SET:
            return pod.name.removeprefix(f"{workload.name}-").isdigit()
        if workload[:2] == DEPLOYMENT:
            # It leaves a pod without its hash alone. But a file may omit every hash and owner.
            return workload in self._existing and not self._names_owners
        return True

    @cached_property
    def _names_owners(self) -> bool:
        return any(map(controller_of, self._existing.values()))

    def _selects(self, workload: Key, labels: Mapping[str, str]) -> bool:
        selector = _selector_of(self._known[workload]) if workload in self._known else None
        return matches(selector, labels) if selector else False

    def _selecting(self, namespace: str, labels: Mapping[str, str]) -> Key | None:
        candidates = self._revisioned.get(namespace, ())
        return next((key for key, selector in candidates if matches(selector, labels)), None)

    @cached_property
    def _revisioned(self) -> dict[str, list[tuple[Key, Selector]]]:
        """By namespace, the workloads that own ReplicaSets."""
        found: dict[str, list[tuple[Key, Selector]]] = {}
        for key in sorted(key for key in self._known if key[:2] in _REVISION_LABELS.values()):
            if selector := _selector_of(self._known[key]):
                found.setdefault(key.namespace, []).append((key, selector))
        return found


def _selector_of(workload: Manifest) -> Selector | None:
    return read_selector(Field.root(Document(workload.data))["spec"]["selector"])


def outermost(
    existing: Mapping[Key, Manifest], kinds: Collection[tuple[str, str]]
) -> list[Manifest]:
    """The workloads that are running in their own right, in order."""
    owners = Owners(existing)
    workloads = {key: manifest for key, manifest in existing.items() if key[:2] in kinds}
    found = (
        manifest
        for manifest in workloads.values()
        if not any(owner in workloads for owner in owners.above(manifest))
        and not (has_ended(manifest) or is_terminating(manifest))
    )
    return sorted(found, key=lambda m: (m.key.namespace, m.key.name, m.key))
