"""Each workload's pods through the injectors, with what is running as evidence.

Most inputs trigger none, so `_injection` proper is imported on first use.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._cluster.coverage import NAMESPACE
from podsize._cluster.state import ClusterState
from podsize._injection.triggers import may_trigger
from podsize._kinds.kind import Lookup
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.policy.injectors import Injector
from podsize._model.values.keys import Key, namespace_key

if TYPE_CHECKING:
    from podsize._engine.mutation.observing import Observations
    from podsize._injection.injecting import Injectors, Observed
    from podsize._injection.selection import Candidate, Namespace

_METADATA = ("labels", "annotations")


def _without_assumed(pod_set: PodSet) -> PodSet:
    """Without what an operator adds by its installation's settings."""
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
            observed = self._observed(workload, pod_set, runners) if self.observations else None
            if observed or self._may_trigger(workload, pod_set, root):
                errors = root.reporter.errors
                pod_sets = list((changed or workload).pod_sets)
                pod_sets[index] = self._injected(workload, pod_set, root, observed)
                valid = (changed or workload).valid and root.reporter.errors == errors
                changed = replace(workload, pod_sets=tuple(pod_sets), valid=valid)
        return changed or workload

    def _may_trigger(self, workload: Workload, pod_set: PodSet, root: Field) -> bool:
        path = pod_set.metadata_path
        return (
            may_trigger(pod_set.pod.labels)
            or (path is not None and may_trigger(dig(root.value, (*path, "annotations"))))
            or may_trigger(dig(root.value, ("metadata", "annotations")))
            or workload.key.namespace in self._triggering
            or bool(self._own)
        )

    def _injected(
        self, workload: Workload, pod_set: PodSet, root: Field, observed: Observed | None
    ) -> PodSet:
        key, injectors = workload.key, self._injectors()
        kind = self._cluster.kinds[key[:2]]
        between = {child.group for child in kind.pods.through}
        candidate = self._candidate(pod_set, root, key.namespace)
        if kind.served and may_trigger(outer := dig(root.value, ("metadata", "annotations"))):
            injectors.check_misplaced(
                candidate, Field(outer, ("metadata", "annotations"), root.reporter)
            )
        result = injectors.inject(
            candidate,
            observed,
            self._cluster.rules.of(key.namespace),
            by_operator=not (kind.served or between & {"apps", "batch", ""}),
        )
        pod = result.pod
        if self._skips_assumed:
            own = {container.name: container for container in pod_set.pod.containers}
            kept = (own.get(c.name) if c.is_assumed else c for c in pod.containers)
            pod = replace(pod, containers=tuple(filter(None, kept)))
        return replace(pod_set, pod=pod, doubts=(*pod_set.doubts, *result.doubts))

    def _injectors(self) -> Injectors:
        if self._loaded is None:
            from podsize._injection.injecting import Injectors

            cluster = self._cluster
            known = (*cluster.existing.values(), *cluster.given)
            self._loaded = Injectors(self._own, known, cluster.version)
        return self._loaded

    def _observed(
        self, workload: Workload, pod_set: PodSet, runners: Sequence[Key]
    ) -> Observed | None:
        assert self.observations
        found = self.observations.added_containers(workload, pod_set, runners)
        if found is None:
            return None
        from podsize._injection.injecting import Observed

        pod, extra, template = found
        if template is None:
            return Observed(pod, extra, None)
        # The running template's faults are not the input's.
        root = Field.root(Document(template.data))
        old = self._candidate(template.pod_set, root, workload.key.namespace)
        return Observed(pod, extra, old)

    def _candidate(self, pod_set: PodSet, root: Field, namespace: str) -> Candidate:
        from podsize._injection.selection import Candidate, texts_in

        annotatable = pod_set.metadata_path is not None
        path = (
            pod_set.path
            if pod_set.metadata_path is None
            else (*pod_set.metadata_path, "annotations")
        )
        annotations = texts_in(dig(root.value, path)) if annotatable else {}
        place = Field(annotations, path, root.reporter)
        return Candidate(pod_set.pod, annotations, self._namespace(namespace), place, annotatable)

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
            self._namespaces[name] = Namespace(name, labels, annotations, place)
        return self._namespaces[name]

    def findings(self) -> Iterator[Finding]:
        """Those on Namespaces, and on the objects that size an injected container."""
        for namespace in self._namespaces.values():
            if namespace.place is not None:
                yield from namespace.place.reporter.findings
        if self._loaded:
            yield from self._loaded.objects.findings()
