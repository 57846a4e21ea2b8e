"""One workload through decide, admit and count."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.remarks import (
    report_admission,
    report_sound_containers,
    report_unmet_demand,
)
from podsize._admission.runtimes import config_maps_in, report_heaps
from podsize._cluster.state import ClusterState
from podsize._engine.counting import count_pods, count_replicas
from podsize._engine.hooks import hook_phases
from podsize._engine.translating import Translated
from podsize._engine.versions import without_pod_level
from podsize._kinds.autoscalers import HPA, Horizontal, Vertical, read_autoscalers
from podsize._kinds.reading.defaults import overlaid
from podsize._model.findings.codes import Reading, Sizing
from podsize._model.objects.edits import Edit
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Pod
from podsize._model.objects.resources import read_resources
from podsize._model.objects.workload import Autoscaler, PodSet, Scale, Workload
from podsize._model.policy.spec import ComputeClass, PolicySpec
from podsize._model.results.analysis import (
    Holder,
    PlannedAutoscaler,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key, Path
from podsize._model.values.phases import NO_PHASES
from podsize._model.values.scenarios import Counts
from podsize._model.wording import counted
from podsize._policy.annotations import check_annotations
from podsize._policy.autoscaling import thresholds
from podsize._policy.autoscaling.choosing import choose_autoscaler, given_autoscaler
from podsize._policy.catalog import Catalog, catalog_for
from podsize._policy.gangs.members import plan_gang
from podsize._policy.gangs.membership import pod_groups_among
from podsize._policy.gangs.pod_groups import Grouped, group_pods
from podsize._policy.overrides.containers import container_overrides
from podsize._policy.overrides.flags import Overrides
from podsize._policy.overrides.stored_flags import annotation_edits
from podsize._policy.sizing.pod_set import Sized, size, unsized

_NO_PODS = Counts.fixed(0)
_SizedWithEdits = tuple[Sequence[Sized], list[Edit]]


class WorkloadPlanner:
    def __init__(
        self,
        cluster: ClusterState,
        policy: PolicySpec | None,
        classes: Sequence[ComputeClass],
        overrides: Overrides,
        node_count: int | None,
        holders: Mapping[Key, Translated],
    ) -> None:
        self._cluster = cluster
        self._policy = policy
        self._classes = classes
        self._overrides = overrides
        self._node_count = node_count
        self._holders = holders
        self._holder_sizes: dict[Key, _SizedWithEdits] = {}
        self._catalogs: dict[str, Catalog] = {}
        self._config_maps = config_maps_in(cluster.manifests)
        self.pod_groups = pod_groups_among(cluster.manifests)
        self._claimed_groups: set[Key] = set()
        self.autoscalers = read_autoscalers(cluster.manifests)
        self._hpa_names = {a.manifest.key for a in self.autoscalers if a.manifest.key[:2] == HPA}
        self._by_target: dict[tuple[str, ...], list[Horizontal | Vertical]] = {}
        for each in self.autoscalers:
            self._by_target.setdefault(each.target.place, []).append(each)

    def plan(self, translated: Translated, *, live: bool) -> PlannedWorkload:
        workload, root = translated.workload, translated.root
        key = workload.key
        catalog = self._catalog(key.namespace)
        holders: tuple[Holder, ...] = ()
        if self._holders:
            workload, (sizes, edits), holders = self._size_in_holders(translated)
        else:
            sizes, edits = self._size(workload, root, catalog)
        scalers = [a for a in self._by_target.get(key[1:], ()) if a.target.names(key)]
        horizontal = [each for each in scalers if isinstance(each, Horizontal)]
        is_spared = self._overrides.spares(key)
        if is_spared:
            driven = given_autoscaler(workload, horizontal)
        else:
            driven = choose_autoscaler(workload, root, horizontal, catalog, self._hpa_names)
        if driven.generated:
            self._hpa_names.add(key._replace(group=HPA[0], kind=HPA[1]))
        scale = self._scale(workload, sizes, root)
        replicas = count_replicas(scale, driven.autoscaler, root)
        # One that is read back from a cluster is running, whatever started it.
        phases = NO_PHASES if live else hook_phases(workload, root)
        if phases is None:
            replicas = _NO_PODS
        pod_sets = tuple(
            PlannedPodSet(
                source,
                sized.admission,
                sized.containers,
                workload.valid and not sized.admission.violations,
                _NO_PODS if phases is None else count_pods(source, replicas),
                sized.placement,
            )
            for source, sized in zip(workload.pod_sets, sizes, strict=True)
        )
        verticals = [each for each in scalers if isinstance(each, Vertical)]
        autoscalers = tuple(
            self._autoscalers(workload, pod_sets, driven.autoscaler, verticals, root)
        )
        gang, gang_edits = (
            plan_gang(workload, pod_sets, replicas, root) if workload.valid else (None, [])
        )
        grouped = Grouped(gang)
        if not is_spared:
            grouped = group_pods(
                workload, pod_sets, gang, root, catalog, self.pod_groups, self._claimed_groups
            )
            edits = [*edits, *gang_edits, *grouped.edits]
        return PlannedWorkload(
            workload,
            pod_sets,
            replicas,
            root.value,
            tuple(edits),
            autoscalers,
            grouped.gang,
            driven.generated + grouped.generated,
            driven.superseded + grouped.superseded,
            translated.kept_receipt,
            holders,
            phases=phases or NO_PHASES,
            has_guessed_count=scale.is_guess,
            sized_by_vpa={
                (container.declared.name, resource): vertical.manifest.key.name
                for vertical in verticals
                for pod_set in pod_sets
                for container in pod_set.containers
                for resource in (CPU, MEMORY)
                if container.declared.role != "init"
                and vertical.changes(container.declared.name, resource)
            },
        )

    def _catalog(self, namespace: str) -> Catalog:
        if namespace not in self._catalogs:
            self._catalogs[namespace] = catalog_for(namespace, self._policy, self._classes)
        return self._catalogs[namespace]

    def _size_once(self, holder: Translated) -> _SizedWithEdits:
        """Size the pod sets that an object holds only once, however many workloads run them."""
        key = holder.workload.key
        if self._holders.get(key) is not holder:
            return self._size(holder.own(), holder.root, self._catalog(key.namespace))
        if key not in self._holder_sizes:
            catalog = self._catalog(key.namespace)
            self._holder_sizes[key] = self._size(holder.own(), holder.root, catalog)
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

    def _size(self, workload: Workload, root: Field, catalog: Catalog) -> _SizedWithEdits:
        rules, reporter = self._cluster.rules.of(workload.key.namespace), root.reporter
        if not rules.version.keeps_pod_level:
            workload = without_pod_level(workload, rules.version, reporter)
        if not workload.valid:
            sizes = [unsized(pod_set, rules) for pod_set in workload.pod_sets]
            for pod_set, sized in zip(workload.pod_sets, sizes, strict=True):
                report_sound_containers(pod_set, sized.admission, reporter)
            return sizes, []
        if self._overrides.spares(workload.key):
            sizes = [unsized(pod_set, rules) for pod_set in workload.pod_sets]
            for pod_set, sized in zip(workload.pod_sets, sizes, strict=True):
                report_admission(pod_set, sized.admission, reporter)
            return sizes, []
        check_annotations(workload, root)
        asked = [
            (s, container_overrides(workload.key, s, root, self._overrides))
            for s in workload.pod_sets
        ]
        misasked = reporter.errors
        sizes = [size(pod_set, asks, catalog, rules, reporter) for pod_set, asks in asked]
        if misasked:  # Sizing still ran, for its findings.
            sizes = [unsized(pod_set, rules) for pod_set in workload.pod_sets]
        edits = _joined_edits(workload, sizes, root)
        if self._overrides and not reporter.errors:
            edits += annotation_edits(root.value, asked)
        config_maps = self._config_maps.get(workload.key.namespace, {})
        for pod_set, sized in zip(workload.pod_sets, sizes, strict=True):
            report_admission(pod_set, sized.admission, reporter)
            report_heaps(sized.admission.pod, config_maps, reporter)
            if pod_set.needs_memory:
                report_unmet_demand(pod_set, sized.containers, reporter)
        return sizes, edits

    def _scale(self, workload: Workload, sizes: Sequence[Sized], root: Field) -> Scale:
        if replicas := self._overrides.replicas.get(workload.key):
            return replace(workload.scale, replicas=replicas)
        if not workload.scale.per_node:
            return workload.scale
        nodes = self._cluster.daemon_nodes(sizes[0].admission.pod)
        if nodes is None:
            nodes = 1 if self._node_count is None else self._node_count
            text = f"no nodes are known, so it counts {counted(nodes, 'pod')}."
            root.report(Reading.COUNT_ASSUMED, text + " Give the nodes, or --node-count.")
            return replace(workload.scale, replicas=nodes, is_guess=self._node_count is None)
        return replace(workload.scale, replicas=nodes)

    def _autoscalers(
        self,
        workload: Workload,
        pod_sets: Sequence[PlannedPodSet],
        outer: Autoscaler | None,
        verticals: Sequence[Vertical],
        root: Field,
    ) -> Iterator[PlannedAutoscaler]:
        for pod_set, autoscaler, earlier in thresholds.measured_pod_sets(pod_sets, outer):
            rules = self._cluster.rules.of(workload.key.namespace)
            holder = self._holders.get(pod_set.source.holder or workload.key)
            place = (holder.workload, holder.root) if holder else (workload, root)
            before = earlier, admit(_as_written(pod_set.source.pod, *place), rules).pod
            if self._overrides.resizes:  # Advice moves the targets too, and reports that itself.
                before = autoscaler, pod_set.admission.pod
            planned = thresholds.plan_autoscaler(autoscaler, pod_set, before, root.reporter)
            thresholds.check_verticals(planned, pod_set.admission.pod, verticals)
            yield planned


def _as_written(pod: Pod, workload: Workload, root: Field) -> Pod:
    """Return the pod with the sizes that podsize wrote earlier. In `root` those are undone."""
    if root.value is workload.manifest.data:
        return pod
    current, containers = workload.manifest.root(), []
    for container in pod.containers:
        values = (
            read_resources(current.at(container.resources_path))
            if container.resources_path
            else container
        )
        if container.operator:
            values = overlaid(container, values)
        containers.append(container.sized(values.requests, values.limits))
    return replace(pod, containers=tuple(containers))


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
