"""Each workload's pods through the injectors, with what is running as evidence.

Most inputs trigger none, so `_injection` proper is imported on first use.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._cluster.group_kinds import NAMESPACE
from podsize._cluster.state import ClusterState
from podsize._injection.triggers import may_trigger
from podsize._kinds.kind import Lookup
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.policy.injectors import Injector
from podsize._model.values.keys import Key, namespace_key

if TYPE_CHECKING:
    from podsize._engine.mutation.observing import AddedContainers, Observations
    from podsize._injection.injecting import Injectors
    from podsize._injection.observed import Neighbours, Observed
    from podsize._injection.selection import Namespace, ShownPod

_METADATA = ("labels", "annotations")
_OWN_METADATA = tuple(("metadata", part) for part in _METADATA)


def _without_assumed(pod_set: PodSet) -> PodSet:
    """Leave out the containers that an operator adds by its installation's settings."""
    kept = (c for c in pod_set.pod.containers if not (c.operator and c.operator.assumed))
    return replace(pod_set, pod=replace(pod_set.pod, containers=tuple(kept)))


class InjectionStep:
    def __init__(
        self, cluster: ClusterState, own: Sequence[Injector], *, skips_assumed: bool = False
    ) -> None:
        """With `skips_assumed`, a container whose size is an assumption is left out."""
        self._cluster, self._own, self._skips_assumed = cluster, own, skips_assumed
        self._given = {m.key.name: m for m in cluster.given if m.key[:2] == NAMESPACE}
        self._triggering = {
            manifest.key.name
            for manifest in cluster.objects(NAMESPACE)
            for each in (manifest, cluster.existing.get(manifest.key))
            if each and any(may_trigger(dig(each.data, ("metadata", k))) for k in _METADATA)
        }
        self._namespaces: dict[str, Namespace] = {}
        self._around: dict[str, Neighbours] = {}
        self._loaded: Injectors | None = None

    @cached_property
    def observations(self) -> Observations | None:
        if not self._cluster.existing:
            return None
        from podsize._engine.mutation.observing import Observations

        return Observations(self._cluster)

    @property
    def has_acted(self) -> bool:
        return self._loaded is not None

    def inject(
        self, workload: Workload, own_root: Field, lookup: Lookup, runners: Sequence[Key]
    ) -> Workload:
        """`runners` are other workloads that run its template."""
        changed = None
        if self._skips_assumed:
            workload = replace(workload, pod_sets=tuple(map(_without_assumed, workload.pod_sets)))
        for index, pod_set in enumerate(workload.pod_sets):
            root = (pod_set.holder and lookup(pod_set.holder)) or own_root
            observed, is_new, has_evidence = None, True, False
            if observations := self.observations:
                namespace = workload.key.namespace
                if found := observations.added_containers(workload, pod_set, runners):
                    observed = self._evidence(found, namespace)
                is_new = not observations.pods_of(workload, pod_set, runners)
                has_evidence = bool(found or (is_new and observations.in_namespace(namespace)[0]))
            if has_evidence or self._may_trigger(workload, pod_set, root):
                errors = root.reporter.errors
                pod_sets = list((changed or workload).pod_sets)
                pod_sets[index] = self._injected(workload, pod_set, root, observed, is_new=is_new)
                valid = (changed or workload).valid and root.reporter.errors == errors
                changed = replace(workload, pod_sets=tuple(pod_sets), valid=valid)
        return changed or workload

    def _may_trigger(self, workload: Workload, pod_set: PodSet, root: Field) -> bool:
        if self._own or workload.key.namespace in self._triggering:
            return True
        written = [dig(root.value, path) for path in pod_set.pod_annotation_paths + _OWN_METADATA]
        return any(map(may_trigger, [pod_set.pod.labels, pod_set.foreign_annotations, *written]))

    def _injected(
        self,
        workload: Workload,
        pod_set: PodSet,
        root: Field,
        observed: Observed | None,
        *,
        is_new: bool,
    ) -> PodSet:
        key, injectors = workload.key, self._injectors()
        kind = self._cluster.kinds[key[:2]]
        between = {child.group for child in kind.pods.through}
        candidate = self._candidate(pod_set, root, key.namespace)
        neighbours = self._neighbours(key.namespace)
        if kind.served:
            injectors.misplaced.check(candidate, root["metadata"])
        result = injectors.inject(
            candidate,
            observed,
            neighbours,
            self._cluster.rules.of(key.namespace),
            by_operator=not (kind.served or between & {"apps", "batch", ""}),
        )
        doubts = [*pod_set.doubts, *result.doubts]
        if is_new:
            doubts += injectors.doubts_of_new(candidate, result.pod, neighbours)
        pod = result.pod
        if self._skips_assumed:
            own = {container.name: container for container in pod_set.pod.containers}
            kept = (own.get(c.name) if c.is_assumed else c for c in pod.containers)
            pod = replace(pod, containers=tuple(filter(None, kept)))
        return replace(pod_set, pod=pod, doubts=tuple(doubts))

    def _injectors(self) -> Injectors:
        if self._loaded is None:
            from podsize._injection.injecting import Injectors

            cluster = self._cluster
            known = (*cluster.existing.values(), *cluster.given)
            self._loaded = Injectors(self._own, known, cluster.version)
        return self._loaded

    def _neighbours(self, namespace: str) -> Neighbours:
        from podsize._injection.observed import Neighbours

        if namespace not in self._around:
            observations = self.observations
            found, running = observations.in_namespace(namespace) if observations else ([], 0)
            observed = (self._evidence(each, namespace) for each in found)
            self._around[namespace] = Neighbours(observed, running)
        return self._around[namespace]

    def _evidence(self, found: AddedContainers, namespace: str) -> Observed:
        from podsize._injection.observed import Observed

        pod, extra, template = found
        if template is None:
            return Observed(pod, extra, None)
        # The running template's faults are not the input's.
        root = Field.quiet(template.data)
        return Observed(pod, extra, self._candidate(template.pod_set, root, namespace))

    def _candidate(self, pod_set: PodSet, root: Field, namespace: str) -> ShownPod:
        from podsize._injection.selection import ShownPod, texts_in

        paths = pod_set.pod_annotation_paths
        parts = [Field(texts_in(dig(root.value, path)), path, root.reporter) for path in paths]
        place = parts[-1] if parts else Field({}, pod_set.path, root.reporter)
        annotations = {key: value for part in parts for key, value in part.value.items()}
        inherited = {k: part[k] for part in parts[:-1] for k in part.value if k not in place.value}
        annotations = {**pod_set.foreign_annotations, **annotations}
        around = self._namespace(namespace)
        return ShownPod(pod_set.pod, annotations, around, place, bool(parts), inherited)

    def _namespace(self, name: str) -> Namespace:
        """Applying a Namespace keeps the labels and annotations that others gave it."""
        from podsize._injection.selection import Namespace, texts_in

        if name not in self._namespaces:
            given, running = self._given.get(name), self._cluster.existing.get(namespace_key(name))
            labels, annotations = (
                {
                    key: value
                    for each in filter(None, (running, given))
                    for key, value in texts_in(dig(each.data, ("metadata", part))).items()
                }
                for part in _METADATA
            )
            place = None
            if given:
                metadata = given.root()["metadata"]
                metadata["labels"].texts()
                place = metadata["annotations"]
                place.texts()
            known = bool(given or running) or self._cluster.lists(NAMESPACE)
            self._namespaces[name] = Namespace(name, labels, annotations, place, known)
        return self._namespaces[name]

    def findings(self) -> Iterator[Finding]:
        """Yield the findings on Namespaces, and on objects that size an injected container."""
        for namespace in self._namespaces.values():
            if namespace.place is not None:
                yield from namespace.place.reporter.findings
        if self._loaded:
            yield from self._loaded.objects.findings()
