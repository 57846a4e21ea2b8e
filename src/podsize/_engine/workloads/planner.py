"""One workload through decide, admit and count."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._engine.workloads.counting import count_pods, count_replicas
from podsize._engine.workloads.hooks import hook_phases
from podsize._engine.workloads.scaling import Autoscalers, sized_by_vpa
from podsize._engine.workloads.sizing import WorkloadSizer
from podsize._engine.workloads.translating import Translated
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import Scale, Workload
from podsize._model.results.analysis import (
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.values.keys import Key
from podsize._model.values.phases import NO_PHASES
from podsize._model.values.scenarios import Counts
from podsize._model.wording import counted
from podsize._policy.catalog import Catalogs
from podsize._policy.overrides.flags import Overrides
from podsize._policy.sizing.pod_set import Sized

_NO_PODS = Counts.fixed(0)


class WorkloadPlanner:
    def __init__(
        self,
        cluster: ClusterState,
        catalogs: Catalogs,
        overrides: Overrides,
        node_count: int | None,
        holders: Mapping[Key, Translated],
    ) -> None:
        self._cluster, self._catalogs = cluster, catalogs
        self._overrides, self._node_count = overrides, node_count
        self._sizer = WorkloadSizer(cluster, catalogs, overrides, holders)
        self.autoscalers = Autoscalers(cluster, overrides, holders)

    def plan(self, translated: Translated, *, live: bool) -> PlannedWorkload:
        """A workload is `live` if it was read back from a cluster."""
        workload, (sizes, edits), holders = self._sizer.size(translated)
        key, root = workload.key, translated.root
        choice = self.autoscalers.choose(workload, root, self._catalogs[key.namespace])
        scale = self._scale(workload, sizes, root)
        replicas = count_replicas(scale, choice.autoscaler, root)
        # One that is read back from a cluster is running, whatever started it.
        phases = NO_PHASES if live else hook_phases(workload, root)
        if phases is None:
            replicas = _NO_PODS
        pod_sets = [
            PlannedPodSet(
                source,
                sized.admission,
                sized.containers,
                workload.valid and not sized.admission.violations,
                _NO_PODS if phases is None else count_pods(source, replicas),
                sized.placement,
            )
            for source, sized in zip(workload.pod_sets, sizes, strict=True)
        ]
        return PlannedWorkload(
            workload,
            tuple(pod_sets),
            replicas,
            root.value,
            tuple(edits),
            tuple(self.autoscalers.planned(workload, pod_sets, choice.autoscaler, root)),
            generated=choice.generated,
            superseded=choice.superseded,
            kept_receipt=translated.kept_receipt,
            holders=holders,
            phases=phases or NO_PHASES,
            has_guessed_count=scale.is_guess,
            sized_by_vpa=sized_by_vpa(self.autoscalers.verticals_of(key), pod_sets),
        )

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
