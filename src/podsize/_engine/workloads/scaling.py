"""The autoscalers of a plan: which one drives each workload, and what it makes of the sizes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._cluster.state import ClusterState
from podsize._engine.workloads.translating import Translated
from podsize._kinds.autoscalers import HPA, Horizontal, Vertical, read_autoscalers
from podsize._kinds.reading.defaults import overlaid
from podsize._model.findings.codes import Scaling
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Pod
from podsize._model.objects.resources import read_resources
from podsize._model.objects.workload import Autoscaler, Workload
from podsize._model.results.analysis import (
    PlannedAutoscaler,
    PlannedPodSet,
)
from podsize._model.results.uncounted import Uncounted, reach_of
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Key
from podsize._policy.autoscaling import thresholds
from podsize._policy.autoscaling.choosing import (
    AutoscalerChoice,
    choose_autoscaler,
    given_autoscaler,
)
from podsize._policy.catalog import Catalog
from podsize._policy.overrides.flags import Overrides

A = TypeVar("A", Horizontal, Vertical)


class Autoscalers:
    def __init__(
        self, cluster: ClusterState, overrides: Overrides, holders: Mapping[Key, Translated]
    ) -> None:
        self._cluster, self._overrides, self._holders = cluster, overrides, holders
        self.all = read_autoscalers(cluster.manifests)
        self._hpa_keys = {each.manifest.key for each in self.all if each.manifest.key[:2] == HPA}
        self._horizontal: dict[tuple[str, ...], list[Horizontal]] = {}
        self._vertical: dict[tuple[str, ...], list[Vertical]] = {}
        for each in self.all:
            if isinstance(each, Horizontal):
                self._horizontal.setdefault(each.target.place, []).append(each)
            else:
                self._vertical.setdefault(each.target.place, []).append(each)

    def choose(self, workload: Workload, root: Field, catalog: Catalog) -> AutoscalerChoice:
        key = workload.key
        given = _aimed_at(key, self._horizontal)
        if self._overrides.spares(key):
            return given_autoscaler(workload, given)
        choice = choose_autoscaler(workload, root, given, catalog, self._hpa_keys)
        if choice.generated:
            self._hpa_keys.add(key._replace(group=HPA[0], kind=HPA[1]))
        return choice

    def verticals_of(self, key: Key) -> list[Vertical]:
        return _aimed_at(key, self._vertical)

    def planned(
        self,
        workload: Workload,
        pod_sets: Sequence[PlannedPodSet],
        outer: Autoscaler | None,
        root: Field,
    ) -> Iterator[PlannedAutoscaler]:
        """`outer` scales the whole workload. An operator may scale single pod sets too."""
        for pod_set, autoscaler, earlier in thresholds.measured_pod_sets(pod_sets, outer):
            rules = self._cluster.rules.of(workload.key.namespace)
            holder = self._holders.get(pod_set.source.holder or workload.key)
            place = (holder.workload, holder.root) if holder else (workload, root)
            before = earlier, admit(_as_written(pod_set.source.pod, *place), rules).pod
            if self._overrides.resizes:  # Advice moves the targets too, and reports that itself.
                before = autoscaler, pod_set.admission.pod
            planned = thresholds.plan_autoscaler(autoscaler, pod_set, before, root.reporter)
            verticals = self.verticals_of(workload.key)
            thresholds.check_verticals(planned, pod_set.admission.pod, verticals)
            yield planned

    def findings(self, uncounted: Sequence[Uncounted]) -> Iterator[Finding]:
        """Yield the findings on autoscalers that are in the input, or whose target is."""
        if not self.all:
            return
        given = {manifest.key[1:] for manifest in self._cluster.given}
        known: dict[tuple[str, ...], list[Key]] = {}
        for manifest in self._cluster.manifests:
            known.setdefault(manifest.key[1:], []).append(manifest.key)
        may_hide_targets = reach_of(uncounted)
        for each in self.all:
            target, place = each.target, each.target.place
            if each.manifest.key[1:] not in given and place not in given:
                continue
            if (
                isinstance(each, Horizontal)
                and all(place)
                and not any(map(target.names, known.get(place, ())))
                and not may_hide_targets(target.namespace)
            ):
                text = f"its target, {Key('', *place)}, is not among the objects given."
                fix = "Check its apiVersion, kind and name."
                target.field.report(Scaling.MISSING_SCALE_TARGET, f"{text} {fix}")
            yield from target.field.reporter.findings


def _aimed_at(key: Key, by_place: Mapping[tuple[str, ...], list[A]]) -> list[A]:
    nearby = by_place.get(key[1:])
    return [each for each in nearby if each.target.names(key)] if nearby else []


def sized_by_vpa(
    verticals: Sequence[Vertical], pod_sets: Sequence[PlannedPodSet]
) -> dict[tuple[str, str], str]:
    return {
        (container.declared.name, resource): vertical.manifest.key.name
        for vertical in verticals
        for pod_set in pod_sets
        for container in pod_set.containers
        for resource in (CPU, MEMORY)
        if container.declared.role != "init" and vertical.changes(container.declared.name, resource)
    }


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
