"""Which workload a running object belongs to, even where the objects between were not listed."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from podsize._cluster.group_kinds import DEPLOYMENT, POD, STATEFUL_SET
from podsize._kinds.kind import Kinds
from podsize._kinds.owners.references import controller_of, labels_of
from podsize._kinds.owners.resolver import Resolver
from podsize._kinds.registry import KINDS
from podsize._model.objects.document import dig, mappings_at
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import Selector, SelectorIndex, matches, read_selector
from podsize._model.values.keys import Key


def has_ended(manifest: Manifest) -> bool:
    if manifest.key.kind == "Pod":
        return dig(manifest.data, ("status", "phase")) in ("Succeeded", "Failed")
    conditions = mappings_at(manifest.data, "status", "conditions")
    return manifest.key.kind.endswith("Job") and any(map(is_final_condition, conditions))


def is_final_condition(condition: Any) -> bool:
    ends = dig(condition, ("type",)) in ("Complete", "Succeeded", "Failed")
    return ends and condition.get("status") == "True"


def is_terminating(manifest: Manifest) -> bool:
    return bool(dig(manifest.data, ("metadata", "deletionTimestamp")))


class Owners:
    def __init__(
        self, existing: Mapping[Key, Manifest], given: Iterable[Manifest] = (), kinds: Kinds = KINDS
    ) -> None:
        self._existing = existing
        self._known = {**{m.key: m for m in given}, **existing}
        kinds = kinds.among(self._known)
        self._kinds, self._resolver = kinds, Resolver(kinds)
        self._hash_labels = {k.key: k.pods.hash_label for k in kinds.values() if k.pods.hash_label}
        self._adopting = [kind.key for kind in kinds.values() if kind.pods.adopted]
        self._has_unowned = any(c.unowned for kind in kinds.values() for c in kind.pods.through)

    def above(self, manifest: Manifest) -> tuple[Key, ...]:
        """Return the object's owner, that owner's owner, and so on."""
        labels, chain = labels_of(manifest.data), [manifest.key]
        owner = self._owner(manifest)
        if owner is None and manifest.key[:2] == POD:
            owner = self._adopter(manifest.key, labels)
        while owner and owner not in chain:
            chain.append(owner)
            listed = self._existing.get(owner)
            owner = self._owner(listed) if listed else self._inferred(owner, labels)
        return tuple(chain[1:])

    def _owner(self, manifest: Manifest) -> Key | None:
        owner = controller_of(manifest)
        if owner or not self._has_unowned:
            return owner
        group, kind, namespace, name = manifest.key
        makers = (a for a in self._resolver.ancestors(group, kind, name, None) if a.through.unowned)
        keys = (Key(*each.kind.key, namespace, each.name) for each in makers)
        return next((key for key in keys if key in self._known), None)

    def _inferred(self, absent: Key, labels: Mapping[str, str]) -> Key | None:
        """Infer the owner of an unlisted object from its name and its pod's labels."""
        if absent in self._known:
            return None
        group, kind, namespace, name = absent
        ancestors = self._resolver.ancestors(group, kind, name, labels or None)
        for each in (each for each in ancestors if not each.through.assumed):
            key = Key(*each.kind.key, namespace, each.name)
            if each.proved and each.through.hash_label:
                return key
            if key in self._known and (each.proved or not self._rejects(key, labels)):
                return key
        if kind == "ReplicaSet":
            return self._selecting(namespace, labels)
        return None if absent[:2] in self._kinds else self._namesake(absent)

    def _rejects(self, workload: Key, labels: Mapping[str, str]) -> bool:
        """A file written by hand may lack a controller's labels, so only a selector can tell."""
        selector = _selector_of(self._known[workload]) if labels else None
        return not matches(selector or (), labels)

    def _namesake(self, absent: Key) -> Key | None:
        """An operator names the objects of its own kinds after the workload that they are for."""
        domain, stem = absent.group.split(".")[-2:], absent.name
        kinds = [k for k in self._kinds if "." in k[0] and k[0].split(".")[-2:] == domain]
        while kinds and stem:
            for key in (Key(*kind, absent.namespace, stem) for kind in kinds):
                if key in self._existing:
                    return key
            stem = stem.rpartition("-")[0]
        return None

    def _adopter(self, pod: Key, labels: Mapping[str, str]) -> Key | None:
        """Find the workload whose selector would adopt a pod that names no owner."""
        if not labels.keys().isdisjoint(self._hash_labels.values()):
            return self._selecting(pod.namespace, labels)
        stem = pod.name
        while stem := stem.rpartition("-")[0]:
            for namesake in (Key(*kind, pod.namespace, stem) for kind in self._adopting):
                if self._selects(namesake, labels) and self._adopts(namesake, pod):
                    return namesake
        return None

    def _adopts(self, workload: Key, pod: Key) -> bool:
        if workload[:2] == STATEFUL_SET:
            return pod.name.removeprefix(f"{workload.name}-").isdigit()
        if workload[:2] == DEPLOYMENT:
            # A Deployment adopts no pod that lacks its hash. But a file that was written by
            # hand may omit every hash and owner.
            return workload in self._existing and not self._names_owners
        return True

    @cached_property
    def _names_owners(self) -> bool:
        return any(map(controller_of, self._existing.values()))

    def _selects(self, workload: Key, labels: Mapping[str, str]) -> bool:
        selector = _selector_of(self._known[workload]) if workload in self._known else None
        return matches(selector, labels) if selector else False

    def _selecting(self, namespace: str, labels: Mapping[str, str]) -> Key | None:
        return next(iter(self._revisioned.find(namespace, labels)), None)

    @cached_property
    def _revisioned(self) -> SelectorIndex[Key]:
        """The workloads that own ReplicaSets."""
        keys = sorted(key for key in self._known if key[:2] in self._hash_labels)
        selectors = ((key, _selector_of(self._known[key])) for key in keys)
        return SelectorIndex((key.namespace, each, key) for key, each in selectors if each)


def _selector_of(workload: Manifest) -> Selector | None:
    return read_selector(Field.quiet(workload.data)["spec"]["selector"])


def outermost(existing: Mapping[Key, Manifest], kinds: Kinds) -> list[Manifest]:
    """Return the running workloads that no other workload owns, by namespace and name."""
    owners = Owners(existing, (), kinds)
    workloads = {key: manifest for key, manifest in existing.items() if key[:2] in kinds}
    found = (
        manifest
        for manifest in workloads.values()
        if not any(owner in workloads for owner in owners.above(manifest))
        and not (has_ended(manifest) or is_terminating(manifest))
    )
    return sorted(found, key=lambda m: (m.key.namespace, m.key.name, m.key))
