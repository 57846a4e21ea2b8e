"""The objects of a namespace that quotas count: the input's, their controllers' and the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from podsize._cluster.group_kinds import (
    CLAIM,
    CRON_JOB,
    DAEMON_SET,
    JOB,
    POD,
    REPLICA_SET,
    SERVICE,
    STATEFUL_SET,
    STORAGE_CLASS,
)
from podsize._cluster.quotas.object_keys import ObjectKey, QuotaObject, read_object
from podsize._cluster.scheduling.volumes import split_ordinal
from podsize._fit.release import PodSetRollout, Release
from podsize._kinds.kind import Kind
from podsize._kinds.owners.references import controller_of
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import ARGO_HOOK, HELM_HOOK, Manifest, identify
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.values.keys import GroupKind, Key
from podsize._model.values.phases import ARGO_EVENTS, HELM_EVENTS
from podsize._model.values.scenarios import ONE, Counts

_REVISIONS: Mapping[GroupKind, GroupKind] = {
    STATEFUL_SET: ("apps", "ControllerRevision"),
    DAEMON_SET: ("apps", "ControllerRevision"),
}
_REPLICATORS = (REPLICA_SET, ("", "ReplicationController"))
_ENDPOINTS = (("", "Endpoints"), ("discovery.k8s.io", "EndpointSlice"))
_IN_EVERY_NAMESPACE = (("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default"))
_NONE = Counts.fixed(0)


class PlannedObjects(NamedTuple):
    """Some alike objects that will exist because of one in the input."""

    source: Manifest
    subject: QuotaObject
    counts: Counts
    existing: int = 0
    """How many of them are known to exist."""
    may_exist: bool = False
    """Whether more may exist, in a list that was not given."""
    was: QuotaObject | None = None
    """What the one that exists is now, if that differs."""
    for_pods_of: PodSetRollout | None = None
    """If it is set, each pod of this pod set gets one such object."""


class NamespaceObjects:
    def __init__(self, objects: "ReleaseObjects", name: str, keys: Sequence[ObjectKey]) -> None:
        """Only objects that one of `keys` counts are read."""
        self._all, self._release, self.name, self._keys = objects, objects.release, name, keys
        self.faults: list[Finding] = []
        self.unreadable: list[tuple[Key, GroupKind]] = []
        """These objects have faults, so their charge for the kind beside each is not known."""
        existing = (m for m in objects.existing.get(name, ()) if self._counted(m.key[:2]))
        self.others = {
            m.key: self._read(m, m.key[:2], Field.quiet(m.data), stored=True) for m in existing
        }
        """What exists, and is not among `planned`."""
        for kind, own_name in _IN_EVERY_NAMESPACE:
            self.others.setdefault(Key("", kind, name, own_name), QuotaObject(("", kind)))
        self.workloads = objects.workloads.get(name, ())
        self.rollouts = self._release.rollouts_by_namespace.get(name, ())
        self._changed = {each.key for each in self.rollouts if each.change == "changed"}
        self.planned = [p for manifest in objects.given.get(name, ()) for p in self._own(manifest)]
        self.planned += (p for workload in self.workloads for p in self._made_for(workload))
        if self._counted(CLAIM):
            self.planned += (p for rollout in self.rollouts for p in self._claims_of(rollout))

    def _counted(self, kind: GroupKind) -> bool:
        return any(key.counts(kind) for key in self._keys)

    def is_listed(self, kind: GroupKind) -> bool:
        return self._release.cluster.lists(kind, self.name)

    def _read(
        self, source: Manifest, kind: GroupKind, field: Field, *, stored: bool = False
    ) -> QuotaObject:
        """A claim that is stored has been given its default class already."""
        errors = field.reporter.errors
        subject = read_object(kind, field, "" if stored else self._all.default_class)
        if field.reporter.errors > errors:
            self.unreadable.append((source.key, kind))
            running = self._release.cluster.existing.get(source.key)
            if not (stored or (running and running.document is source.document)):
                self.faults += field.reporter.findings
        return subject

    def _is_new(self, manifest: Manifest) -> bool:
        return not (manifest.named and manifest.key in self._release.cluster.existing)

    def _may_exist(self, manifest: Manifest) -> bool:
        return manifest.named and not self.is_listed(manifest.key[:2])

    def _own(self, manifest: Manifest) -> Iterator[PlannedObjects]:
        kind, unsure = manifest.key[:2], self._may_exist(manifest)
        if self._counted(kind):
            subject = self._read(manifest, kind, manifest.root())
            was = self.others.pop(manifest.key, None) if manifest.named else None
            if was:
                # A claim's class cannot change, nor can its volume shrink.
                storage = max(subject.storage, was.storage)
                subject = subject._replace(storage_class=was.storage_class, storage=storage)
            yield PlannedObjects(manifest, subject, ONE, int(bool(was)), unsure, was)
        if kind == SERVICE and self._is_new(manifest) and _has_endpoints(manifest):
            for made in _ENDPOINTS:
                yield PlannedObjects(manifest, QuotaObject(made), ONE, may_exist=unsure)

    def _made_for(self, workload: PlannedWorkload) -> Iterator[PlannedObjects]:
        manifest = workload.workload.manifest
        kind, new = manifest.key[:2], int(self._is_new(manifest))
        if revision := _revision_of(self._release.cluster.kinds[kind]):
            counts, unsure = Counts(new, new, new, new + 1), self._may_exist(manifest)
            if manifest.key in self._changed:
                # Going back to an earlier template takes up its revision again.
                counts, unsure = ONE, True
            yield PlannedObjects(manifest, QuotaObject(revision), counts, 0, unsure)
        elif kind == CRON_JOB and workload.replicas.declared and self._counted(JOB):
            runs = len(self._take_owned(manifest.key, JOB))
            most = 1 + _kept_runs(Field.quiet(manifest.data)["spec"])
            unsure = not self.is_listed(JOB)
            counts = Counts(max(runs, 1), max(runs, 1), max(runs, most), max(runs, most))
            yield PlannedObjects(manifest, QuotaObject(JOB), counts, runs, unsure)

    def _take_owned(self, owner: Key, kind: GroupKind) -> list[QuotaObject]:
        keys = self._all.owned.get((owner, kind), ())
        return [self.others.pop(key) for key in keys if key in self.others]

    def _claims_of(self, rollout: PodSetRollout) -> Iterator[PlannedObjects]:
        manifest, pod_set = rollout.workload.workload.manifest, rollout.pod_set
        root = manifest.root()
        if ordinals := rollout.workload.workload.scale.ordinals:
            for template in root["spec"]["volumeClaimTemplates"].items():
                yield from self._ordinal_claims(rollout, template, ordinals.start)
        # An ephemeral volume's claim comes and goes with its pod.
        for old in self._take_owned(manifest.key, CLAIM):
            yield PlannedObjects(manifest, old, _NONE, 1)
        path = (*(pod_set.source.spec_path or pod_set.source.path), "volumes")
        unsure = bool(rollout.nodes) and not self.is_listed(CLAIM)
        for volume in Field(pod_set.admission.pod.spec.get("volumes"), path, root.reporter).items():
            if dig(volume.value, ("ephemeral",)) is not None:
                subject = self._read(manifest, CLAIM, volume["ephemeral"]["volumeClaimTemplate"])
                yield PlannedObjects(manifest, subject, pod_set.counts, 0, unsure, None, rollout)

    def _ordinal_claims(
        self, rollout: PodSetRollout, template: Field, first: int
    ) -> Iterator[PlannedObjects]:
        """A StatefulSet only makes the claims that are missing, and leaves them when it shrinks."""
        manifest, counts = rollout.workload.workload.manifest, rollout.pod_set.counts
        subject = self._read(manifest, CLAIM, template)
        stem = f"{dig(template.value, ('metadata', 'name'))}-{manifest.key.name}"
        named = self._all.numbered_claims.get((self.name, stem), {})
        for key in named.values():
            if old := self.others.pop(key, None):
                yield PlannedObjects(manifest, old, ONE, 1)

        def missing(pods: int) -> int:
            return pods - sum(first <= ordinal < first + pods for ordinal in named)

        # A pod is only made once its claims exist.
        unsure = not self.is_listed(CLAIM)
        implied = missing(sum(rollout.nodes.values())) if unsure else 0
        needed = Counts(*(max(missing(pods), implied) for pods in counts))
        yield PlannedObjects(manifest, subject, needed, implied, unsure)


class ReleaseObjects:
    """Indexes that all namespaces share, each built when it is first needed."""

    def __init__(self, release: Release) -> None:
        self.release = release

    @cached_property
    def given(self) -> Mapping[str, Sequence[Manifest]]:
        """The input's objects and those that podsize generates, by namespace."""
        manifests, keys = list(self.release.cluster.given), self.release.cluster.given_keys
        for workload in self.release.workloads:
            place = workload.workload.manifest.document
            documents = (Document(data, place.file) for data in workload.generated)
            made = (identify(document, workload.key.namespace) for document in documents)
            manifests += (manifest for manifest in made if manifest.key not in keys)
        return _by_namespace(list(filter(_is_deployed, manifests)))

    @cached_property
    def existing(self) -> Mapping[str, Sequence[Manifest]]:
        return _by_namespace([m for k, m in self.release.cluster.existing.items() if k[:2] != POD])

    @cached_property
    def workloads(self) -> Mapping[str, Sequence[PlannedWorkload]]:
        found: dict[str, list[PlannedWorkload]] = {}
        for workload in self.release.workloads:
            found.setdefault(workload.key.namespace, []).append(workload)
        return found

    @cached_property
    def default_class(self) -> str | None:
        """A claim that names no StorageClass gets this. It is "" for none, and None if unknown."""
        cluster = self.release.cluster
        defaults = cluster.volumes.default_classes
        if not defaults and cluster.lists(STORAGE_CLASS):
            return ""
        # Of several the newest wins, and their ages are not known.
        return defaults[0] if len(defaults) == 1 else None

    @cached_property
    def owned(self) -> Mapping[tuple[Key, GroupKind], Sequence[Key]]:
        """By a workload and a kind, the Jobs and the pods' own claims that exist below it."""
        cluster = self.release.cluster
        found: dict[tuple[Key, GroupKind], list[Key]] = {}
        for key, manifest in cluster.existing.items():
            if key[:2] == JOB or (key[:2] == CLAIM and _is_ephemeral(manifest)):
                for owner in cluster.owners.above(manifest):
                    found.setdefault((owner, key[:2]), []).append(key)
        return found

    @cached_property
    def numbered_claims(self) -> Mapping[tuple[str, str], Mapping[int, Key]]:
        """The claims that exist or are given, by their namespace, name and final number."""
        found: dict[tuple[str, str], dict[int, Key]] = {}
        for key in (*self.release.cluster.existing, *self.release.cluster.given_keys):
            if key[:2] == CLAIM:
                stem, ordinal = split_ordinal(key.name)
                if ordinal is not None:
                    found.setdefault((key.namespace, stem), {})[ordinal] = key
        return found


def is_hook(manifest: Manifest) -> bool:
    """Whether the object is a hook, which may be deleted before the rest is applied."""
    return manifest.is_helm_hook or bool(dig(manifest.data, ARGO_HOOK))


def _is_deployed(manifest: Manifest) -> bool:
    """An object is not deployed if only a deletion, a rollback, a failure or a test makes it."""
    for path, known in ((ARGO_HOOK, ARGO_EVENTS), (HELM_HOOK, HELM_EVENTS)):
        if isinstance(text := dig(manifest.data, path), str) and text.strip():
            return any(known.get(word.strip(), True) for word in text.split(","))
    return True


def has_operator(rollout: PodSetRollout) -> bool:
    """Whether a program that podsize does not model makes the objects around its pods."""
    return not (rollout.kind.served or _revision_of(rollout.kind))


def _revision_of(kind: Kind) -> GroupKind | None:
    """Return the kind that a controller makes for each version of a template, and then keeps."""
    children = [(child.group, child.kind) for child in kind.pods.through if not child.assumed]
    if len(children) == 1 and children[0] in _REPLICATORS:
        return children[0]
    return _REVISIONS.get(kind.key)


def _by_namespace(manifests: Sequence[Manifest]) -> dict[str, list[Manifest]]:
    found: dict[str, list[Manifest]] = {}
    for manifest in sorted(manifests, key=lambda each: each.key):
        found.setdefault(manifest.key.namespace, []).append(manifest)
    return found


def _is_ephemeral(claim: Manifest) -> bool:
    owner = controller_of(claim)
    return owner is not None and owner[:2] == POD


def _has_endpoints(service: Manifest) -> bool:
    spec = Field.quiet(service.data)["spec"]
    return bool(spec["selector"].mapping()) and spec["type"].text() != "ExternalName"


def _kept_runs(spec: Field) -> int:
    expires = spec["jobTemplate"]["spec"]["ttlSecondsAfterFinished"]
    return 0 if expires else spec["successfulJobsHistoryLimit"].count(3)
