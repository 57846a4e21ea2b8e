"""The input's objects as workloads, and the other objects that their translations looked up."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from podsize._engine.mutation.injecting import InjectionStep
from podsize._kinds.kind import Kind, Kinds, Lookup
from podsize._kinds.queueing import LOCAL_QUEUE, namespaces_with_default
from podsize._kinds.registry import translate
from podsize._kinds.unknown import unknown_kind_finding
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.edits import Edit, Receipt, apply_edits
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.keys import Key, Path
from podsize._policy.receipts import restore


class Translated(Struct, frozen=True, gc=False):
    workload: Workload
    root: Field
    """The object without what podsize wrote earlier, and the reporter for its findings."""
    kept_receipt: Receipt | None
    runs: bool = True
    """False for an object that only holds templates for others."""

    def own(self) -> Workload:
        """Return the workload with only the pod sets that are written in its own object."""
        own = tuple(pod_set for pod_set in self.workload.pod_sets if pod_set.holder is None)
        return replace(self.workload, pod_sets=own)


class Translations:
    def __init__(
        self,
        given: Sequence[Manifest],
        kinds: Kinds,
        injection: InjectionStep,
        around: Sequence[Manifest],
        *,
        keep_policy: bool,
        is_spared: Callable[[Key], bool],
    ) -> None:
        """`around` is what will exist once `given` is applied. A spared object is not restored."""
        self._objects = Lookup(self._lookup, around)
        self._given, self._keep_policy, self._is_spared = given, keep_policy, is_spared
        self._by_key: dict[Key, Manifest] = {}
        self._restored: dict[int, tuple[Field, Receipt | None]] = {}
        self.workloads: list[Translated] = []
        unknown = []
        for manifest in _unowned(given, kinds):
            if kind := kinds.get(manifest.key[:2]):
                root, kept = self._restore(manifest)
                workload = translate(
                    manifest, self._resumed(manifest, root, kind), kind, self._objects
                )
                self.workloads.append(Translated(workload, root, kept))
            else:
                unknown.append(manifest)
        self._inject(injection)
        if self._by_key:
            self._scale_down()
        self.holders = self._holders() if self._by_key else {}
        """The objects that hold a template that another workload runs."""
        self._unknown = [manifest for manifest in unknown if manifest.key not in self.holders]

    def _restore(self, manifest: Manifest) -> tuple[Field, Receipt | None]:
        if id(manifest) not in self._restored:
            root = manifest.root()
            base, kept = manifest.data, None
            if not self._is_spared(manifest.key):
                base, kept = restore(root, keep_policy=self._keep_policy)
            self._restored[id(manifest)] = Field(base, (), root.reporter), kept
        return self._restored[id(manifest)]

    def _resumed(self, manifest: Manifest, root: Field, kind: Kind) -> Field:
        """Kueue resumes a job that it admits, whatever the job says."""
        queueing = kind.queueing
        if not (queueing and queueing.suspend and dig(root.value, queueing.suspend) is True):
            return root
        if not queueing.local_queue(manifest, self._with_default_queue):
            return root
        resumed = apply_edits(root.value, [Edit(queueing.suspend, False, "annotation")])
        return Field(resumed, (), root.reporter)

    @cached_property
    def _with_default_queue(self) -> frozenset[str]:
        return namespaces_with_default(self._objects.every(*LOCAL_QUEUE))

    def _lookup(self, key: Key) -> Field | None:
        self._by_key = self._by_key or {manifest.key: manifest for manifest in self._given}
        return self._restore(self._by_key[key])[0] if key in self._by_key else None

    def _inject(self, injection: InjectionStep) -> None:
        runners: dict[Key, list[Key]] = {}
        for each in self.workloads if self._by_key else ():
            for holder in filter(None, (pod_set.holder for pod_set in each.workload.pod_sets)):
                runners.setdefault(holder, []).append(each.workload.key)
        for index, each in enumerate(self.workloads):
            others = runners.get(each.workload.key, ()) if runners else ()
            workload = injection.inject(each.workload, each.root, self._objects, others)
            if workload is not each.workload:
                self.workloads[index] = replace(each, workload=workload)

    def _scale_down(self) -> None:
        keys = {each.workload.scales_down for each in self.workloads}
        for index, each in enumerate(self.workloads):
            if each.workload.key in keys:
                scale = replace(each.workload.scale, only_in_rollout=True)
                self.workloads[index] = replace(each, workload=replace(each.workload, scale=scale))

    def _holders(self) -> dict[Key, Translated]:
        held: dict[Key, dict[Path, PodSet]] = {}
        for pod_set in (s for each in self.workloads for s in each.workload.pod_sets):
            if pod_set.holder:
                held.setdefault(pod_set.holder, {})[pod_set.path] = replace(pod_set, holder=None)
        workloads = {each.workload.key: each for each in self.workloads}
        holders = {}
        for key, pod_sets in held.items():
            known = workloads.get(key)
            if known and pod_sets.keys() <= {s.path for s in known.own().pod_sets}:
                holders[key] = known
            else:
                root, kept = self._restore(self._by_key[key])
                workload = Workload(self._by_key[key], tuple(pod_sets.values()))
                # A workload that does not run this template itself is at fault, and is not sized.
                valid = not (known or root.reporter.errors)
                holders[key] = Translated(replace(workload, valid=valid), root, kept, bool(known))
        return holders

    def sizable(self) -> list[Workload]:
        """Return what flags and annotations can address: each template, in its own object."""
        if not self.holders:
            return [each.workload for each in self.workloads]
        others = (each for each in self.holders.values() if not each.runs)
        return [each.own() for each in (*self.workloads, *others)]

    def findings(self, templates: Collection[tuple[str, str]]) -> Iterator[Finding]:
        """Yield all findings on the objects so far. `templates` are kinds without pods."""
        unknown = (each for each in self._unknown if each.key[:2] not in templates)
        yield from filter(None, map(unknown_kind_finding, unknown))
        for root, _ in self._restored.values():
            yield from root.reporter.findings


def _unowned(manifests: Sequence[Manifest], kinds: Kinds) -> Sequence[Manifest]:
    """Drop what an owner already counts, such as the ReplicaSets and Pods of `kubectl get all`."""
    if not any(dig(manifest.data, ("metadata", "ownerReferences")) for manifest in manifests):
        return manifests
    from podsize._cluster.running.owners import Owners

    listed = {manifest.key: manifest for manifest in manifests}
    workloads = {key for key in listed if key[:2] in kinds}
    owners = Owners(listed, (), kinds)
    owned = {key for key in workloads if not workloads.isdisjoint(owners.above(listed[key]))}
    return [manifest for manifest in manifests if manifest.key not in owned]
