"""The cluster as every run finds it, on one set of nodes."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.nodes import Node, NodeIndex
from podsize._fit.nodes.attempts import Batches
from podsize._fit.nodes.capacity import NodeCapacity
from podsize._fit.nodes.check import NodeFit
from podsize._fit.nodes.demands import PodSetDemand
from podsize._fit.quota.usage import QuotaLimit
from podsize._fit.rehearsal.pods import (
    AlikePods,
    PodSetPods,
    movable_pods,
    pod_set_pods,
    running_pods,
)
from podsize._fit.rehearsal.rules import SchedulingRules
from podsize._fit.release import Release
from podsize._fit.solver.placement import Placement
from podsize._model.objects.pod import Pod
from podsize._model.values.amounts import CPU, MEMORY, WHOLE

SCORED = (CPU, MEMORY)
# What the scheduler's scores take a container without a request to ask for.
_SCORED_AS = {CPU: 100, MEMORY: 200 * 2**20 * WHOLE}
_ANYWHERE = NodeIndex([Node("", {}, {}, ())])


class StartingState:
    def __init__(
        self,
        release: Release,
        limits: Sequence[QuotaLimit],
        nodes: tuple[NodeFit, NodeIndex] | None,
        *,
        moves_all: bool = False,
    ) -> None:
        """Without `nodes`, every pod that is created runs.

        With `moves_all`, a run may take any running pod off its node and schedule it again.
        """
        self.limits, self.has_nodes, self._moves_all = limits, nodes is not None, moves_all
        cluster = release.cluster
        position = {id(manifest): number for number, manifest in enumerate(cluster.given)}
        named = {manifest.key: number for number, manifest in enumerate(cluster.given)}
        known = nodes[0].planned if nodes else {}
        planned = {r: known.get(r) or PodSetDemand(r, cluster) for r in release.rollouts}
        in_order = sorted(
            planned,
            key=lambda r: position.get(id(r.workload.workload.manifest), named.get(r.key, 0)),
        )
        self.pod_sets = [pod_set_pods(planned[rollout]) for rollout in in_order]
        self.refused = {rollout for rollout, each in planned.items() if each.refused}
        own = [pods for each in self.pod_sets for pods in (*each.fresh(), *each.old)]
        self.others: list[AlikePods] = []
        """Other workloads' pods that may be evicted, or that were not listed and need a node."""
        self.capacity = NodeCapacity(_ANYWHERE, ())
        if nodes:
            self._add_others(release, *nodes, own)
        self.index = self.capacity.index
        self.pods = [*own, *self.others]
        self._link(Batches(self.capacity, [pods.demand for pods in self.pods]))
        self._charge()
        self.padding = {pods: _padding(pods.admission.pod) for pods in self.pods}
        self.staying_padding = self._staying_padding()

    def _add_others(
        self, release: Release, fit: NodeFit, index: NodeIndex, own: Sequence[AlikePods]
    ) -> None:
        self.capacity = fit.placer.capacity_of()(index)
        residents = self.capacity.residents
        unlisted = {demand.key for demand in fit.placer.unlisted}
        self.others += (
            running_pods(pods)
            for pods in release.others
            if pods.pod_set and pods.owners[0] in unlisted
        )
        if self._moves_all:
            self.others += (p for pods in residents for p in movable_pods(pods, release.cluster))
            self.capacity, residents, own = NodeCapacity(index, ()), (), [*own, *self.others]
        priorities = [pods.admission.priority for pods in residents]
        priorities += (pods.demand.priority for pods in (*own, *self.others))
        lowest = min(priorities, default=0)
        for pods in own:
            may = release.cluster.may_preempt(pods.admission.pod)
            pods.preempts = (
                may and pods.demand.priority > lowest and not pods.demand.constraints.node_name
            )
        highest = max((p.demand.priority for p in own if p.preempts), default=lowest)
        if evictable := [pods for pods in residents if pods.admission.priority < highest]:
            self.others += map(running_pods, evictable)
            self.capacity = fit.placer.capacity_of(highest)(index)

    def _link(self, batches: Batches) -> None:
        self.demands = dict(batches.demands)
        self.relaxed = batches.relaxed
        for pods, batch in zip(self.pods, batches.demands, strict=True):
            pods.batch = batch
        rules = SchedulingRules(batches, self.pods)
        for pods, pod_set, is_scheduled in self._scheduled() if self.has_nodes else ():
            rules.add_filters(pods)
            if is_scheduled:
                rules.add_scores(pods, pod_set)
        if self.has_nodes:
            rules.add_scores_from_others(self.pods)
        self.unmatched = rules.unmatched
        for pods in (p for each in self.pod_sets if each.replaces_pods for p in each.old):
            pods.terminating = replace(pods, batch=replace(pods.batch, spreads=[]))
        ending = (pods.terminating.batch for pods in self.pods if pods.terminating)
        problem = batches.problem()
        free = {resource: self.capacity.free(resource) for resource in SCORED} | dict(problem.free)
        every = [*problem.batches, *rules.staying, *ending]
        self.placement = Placement(replace(problem, batches=every, free=free))
        for batch, places in rules.staying.items():
            for node, count in places:
                self.placement.put(batch, node, count)

    def _scheduled(self) -> Iterator[tuple[AlikePods, PodSetPods | None, bool]]:
        """Yield the pods that have rules, and whether their scores are worth preparing."""
        for each in self.pod_sets:
            running = [pods for pods in each.old if pods.running]
            is_bound = all(self._is_bound(pods.running) for pods in running if pods.running)
            is_idle = is_bound and sum(each.rollout.nodes.values()) >= each.target
            is_idle &= not self._moves_all
            yield from ((pods, each, each.replaces_pods or not is_idle) for pods in each.fresh())
            yield from ((pods, each, not is_idle) for pods in running)
        for pods in self.others:
            is_made_up = pods.running and pods.running.pod_set
            may_move = not pods.demand.daemon if self._moves_all else is_made_up
            if may_move:
                yield pods, None, True

    def _is_bound(self, pods: RunningPods) -> bool:
        return pods.nodes.keys() <= self.index.position.keys()

    def _charge(self) -> None:
        numbers: dict[str, list[int]] = {}
        for number, limit in enumerate(self.limits):
            for namespace in limit.namespaces:
                numbers.setdefault(namespace, []).append(number)
        for pods in self.pods:
            for number in numbers.get(pods.namespace, ()):
                if amount := self.limits[number].usage.charge(pods.admission):
                    pods.charges.append((number, amount))

    def _staying_padding(self) -> list[list[int]]:
        found, position = [[0] * len(self.index.nodes) for _ in SCORED], self.index.position
        for pods in self.capacity.residents:
            for amounts, extra in zip(found, _padding(pods.admission.pod), strict=True):
                for name, count in pods.nodes.items() if extra else ():
                    if name in position:
                        amounts[position[name]] += extra * count
        return found


def _padding(pod: Pod) -> list[int]:
    """Return what the scores assume for containers that do not request CPU or memory."""
    lasting = [container for container in pod.containers if container.role != "init"]
    whole = pod.pod_level.requests if pod.pod_level else {}
    return [
        0 if r in whole else _SCORED_AS[r] * sum(r not in each.requests for each in lasting)
        for r in SCORED
    ]
