"""Deciding and admitting a workload's pod sets, also those that another object holds."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from podsize._admission.remarks import (
    report_admission,
    report_sound_containers,
    report_unmet_demand,
)
from podsize._admission.rules import Rules
from podsize._admission.runtimes import config_maps_in, report_heaps
from podsize._cluster.state import ClusterState
from podsize._engine.versions import without_pod_level
from podsize._engine.workloads.translating import Translated
from podsize._model.findings.codes import Sizing
from podsize._model.objects.edits import Edit
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.results.analysis import (
    Holder,
    PlannedContainer,
)
from podsize._model.values.keys import Key, Path
from podsize._policy.annotations import check_annotations
from podsize._policy.catalog import Catalogs
from podsize._policy.overrides.containers import container_overrides
from podsize._policy.overrides.flags import Overrides
from podsize._policy.overrides.stored_flags import annotation_edits
from podsize._policy.sizing.pod_set import Sized, needs_deciding, unsized

_SizedWithEdits = tuple[list[Sized], list[Edit]]


class WorkloadSizer:
    def __init__(
        self,
        cluster: ClusterState,
        catalogs: Catalogs,
        overrides: Overrides,
        holders: Mapping[Key, Translated],
    ) -> None:
        self._cluster, self._catalogs = cluster, catalogs
        self._overrides, self._holders = overrides, holders
        self._holder_sizes: dict[Key, _SizedWithEdits] = {}
        self._config_maps = config_maps_in(cluster.manifests)

    def size(self, translated: Translated) -> tuple[Workload, _SizedWithEdits, tuple[Holder, ...]]:
        """Return the workload, each pod set's sizes, the edits, and the other objects edited."""
        if self._holders:
            return self._size_in_holders(translated)
        return translated.workload, self._size(translated.workload, translated.root), ()

    def _size_once(self, holder: Translated) -> _SizedWithEdits:
        """Size the pod sets that an object holds only once, however many workloads run them."""
        key = holder.workload.key
        if self._holders.get(key) is not holder:
            return self._size(holder.own(), holder.root)
        if key not in self._holder_sizes:
            self._holder_sizes[key] = self._size(holder.own(), holder.root)
        return self._holder_sizes[key]

    def _size_in_holders(
        self, translated: Translated
    ) -> tuple[Workload, _SizedWithEdits, tuple[Holder, ...]]:
        own_sizes, own_edits = self._size_once(translated)
        own, edits = iter(own_sizes), list(own_edits)
        pod_sets, sizes, others = [], [], {}
        for pod_set in translated.workload.pod_sets:
            if pod_set.holder is None:
                pod_sets.append(pod_set)
                sizes.append(next(own))
                continue
            holder = self._holders[pod_set.holder]
            held, held_edits = self._size_once(holder)
            sizes.append(held[[s.path for s in holder.own().pod_sets].index(pod_set.path)])
            # Others may run the template too, so this workload's gang leaves it alone.
            pod_sets.append(replace(pod_set, spec_path=None, metadata_path=None))
            if not holder.runs and pod_set.holder not in others:
                manifest = holder.workload.manifest
                others[manifest.key] = Holder(manifest, holder.root.value, holder.kept_receipt)
                edits += (replace(edit, key=manifest.key) for edit in held_edits)
        workload = replace(translated.workload, pod_sets=tuple(pod_sets))
        return workload, (sizes, edits), tuple(others.values())

    def _size(self, workload: Workload, root: Field) -> _SizedWithEdits:
        key, reporter = workload.key, root.reporter
        rules = self._cluster.rules.of(key.namespace)
        if not rules.version.keeps_pod_level:
            workload = without_pod_level(workload, rules.version, reporter)
        sizes, edits = list[Sized](), list[Edit]()
        if workload.valid and not self._overrides.spares(key):
            sizes, edits = self._decide(workload, root, rules)
        sizes = sizes or [unsized(pod_set, rules) for pod_set in workload.pod_sets]
        config_maps = self._config_maps.get(key.namespace, {})
        for pod_set, sized in zip(workload.pod_sets, sizes, strict=True):
            if not workload.valid:
                report_sound_containers(pod_set, sized.admission, reporter)
                continue
            report_admission(pod_set, sized.admission, reporter)
            report_heaps(sized.admission.pod, config_maps, reporter)
            if pod_set.needs_memory:
                report_unmet_demand(pod_set, sized.containers, reporter)
        return sizes, edits

    def _decide(self, workload: Workload, root: Field, rules: Rules) -> _SizedWithEdits:
        """Return no sizes if the pod sets stay as they are declared."""
        key, reporter = workload.key, root.reporter
        catalog = self._catalogs[key.namespace]
        check_annotations(workload, root)
        asked = [(s, container_overrides(key, s, root, self._overrides)) for s in workload.pod_sets]
        if not any(needs_deciding(asks, catalog) for _, asks in asked):
            return [], []
        # Most plans have no policy and ask for nothing, so they never import this.
        from podsize._policy.sizing.deciding import size

        has_bad_annotations = reporter.errors
        sizes = [size(pod_set, asks, catalog, rules, reporter) for pod_set, asks in asked]
        if has_bad_annotations:  # Sizing still ran, for its findings.
            return [], []
        edits = _joined_edits(workload, sizes, root)
        if self._overrides and not reporter.errors:
            edits += annotation_edits(root.value, asked)
        return sizes, edits


def _joined_edits(workload: Workload, sizes: Sequence[Sized], root: Field) -> list[Edit]:
    """Pod sets that share a template, or single fields, must agree on what those hold."""
    if len(sizes) == 1:
        return list(sizes[0].edits)
    sharers: dict[Path, list[tuple[PodSet, Sized]]] = {}
    for pod_set, sized in zip(workload.pod_sets, sizes, strict=True):
        sharers.setdefault(pod_set.spec_path or pod_set.path, []).append((pod_set, sized))
    pairs = (pair for group in sharers.values() for pair in combinations(group, 2))
    for (first, one), (second, other) in pairs:
        values = {edit.path: edit.value for edit in one.edits}
        clash = any(values.get(edit.path, edit.value) != edit.value for edit in other.edits)
        if clash or (first.path == second.path and one.edits != other.edits):
            text = f"{first.name} and {second.name} share their fields, and cannot be sized apart."
            root.at(second.path).report(Sizing.CANNOT_SIZE, text + " Size them alike.")
    _check_shared_containers(sizes, root)
    return list({edit.path: edit for sized in sizes for edit in sized.edits}.values())


def _check_shared_containers(sizes: Sequence[Sized], root: Field) -> None:
    """An operator may size a container of several pod sets by one field."""
    seen: dict[Path, PlannedContainer] = {}
    for container in (each for sized in sizes for each in sized.containers):
        path = container.declared.resources_path
        if (
            path
            and container.declared.operator
            and seen.setdefault(path, container).decided() != container.decided()
        ):
            text = f"one field sizes {container.declared} in several pod sets. Size them alike."
            root.at(path).report(Sizing.CANNOT_SIZE, text)
