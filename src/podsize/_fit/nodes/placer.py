"""Placing demands among the pods that stay, and how far the result can be trusted."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from podsize._cluster.group_kinds import POD
from podsize._cluster.running.pods import UNBOUND, RunningPods
from podsize._cluster.scheduling.constraints import quiet_constraints
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.nodes.attempts import Attempt
from podsize._fit.nodes.capacity import NodeCapacity, need_of
from podsize._fit.nodes.demands import Demand, running_demand
from podsize._fit.nodes.growth import Growth
from podsize._fit.nodes.pool_causes import DaemonNeeds
from podsize._fit.nodes.supply import CapacityOf, FixedNodes, NodePools
from podsize._fit.release import Release
from podsize._fit.solver.reasons import NoArrangement
from podsize._fit.solver.search import Effort
from podsize._fit.solver.solving import FULL_EFFORT
from podsize._model.findings.codes import Refusal
from podsize._model.results.fit import Verdict

_ABOVE_ANY_PRIORITY = 2**31


class Answer(NamedTuple):
    verdict: Verdict
    attempt: Attempt
    reasons: Sequence[str] = ()
    """These say why the verdict is `unknown`."""
    limit: str | None = None
    """With `does-not-fit`, this says why the pools cannot add enough nodes."""


class Placer:
    def __init__(self, release: Release, supply: FixedNodes | NodePools) -> None:
        self._release, self._supply = release, supply
        self.growth = Growth(
            release.cluster, supply.groups if isinstance(supply, NodePools) else ()
        )
        has_nodes = supply.given is not None
        staying = [pods for pods in release.others if has_nodes and pods.state != "finished"]
        self._residents = [pods for pods in staying if pods.nodes.keys() != {UNBOUND}]
        pods_are_hidden = release.cluster.listing.missing(POD)
        by_template = [pods for pods in staying if pods.pod_set and not pods_are_hidden]
        self._without_pods = {pods.owners[0] for pods in by_template}
        self.unlisted = [
            running_demand(pods, pods.owners[0], pods.count)
            for pods in by_template
            if pods.owners[0].kind != "DaemonSet"
        ]
        self._capacities: dict[int | None, CapacityOf] = {}
        self.doubts: list[str] = []
        """With any of these, no verdict is `fits`."""
        if self.unlisted and self._solve((), None, Effort(FULL_EFFORT)).verdict != "fits":
            self.unlisted = []
            self.doubts.append("the pods of the running workloads were not given")

    def capacity_of(self, least_priority: int | None = None) -> CapacityOf:
        """With `least_priority`, the pods below it are left out, as if they had been preempted."""
        if least_priority not in self._capacities:
            build: CapacityOf = partial(self._node_capacity, least_priority)
            self._capacities[least_priority] = lru_cache(maxsize=8)(build)
        return self._capacities[least_priority]

    def _node_capacity(self, least_priority: int | None, index: NodeIndex) -> NodeCapacity:
        residents = [*self._residents, *self._arriving_daemons(index)]
        if least_priority is not None:
            residents = [pods for pods in residents if pods.admission.priority >= least_priority]
        return NodeCapacity(index, residents)

    @cached_property
    def _daemons(self) -> list[RunningPods]:
        found = self._release.staying_daemons()
        return [RunningPods((key,), admission, "live", {}) for key, admission in found]

    def daemon_needs(self, demands: Iterable[Demand]) -> DaemonNeeds:
        """Return what the planned and the staying DaemonSets take of each new node."""
        staying = (
            (quiet_constraints(d.admission.pod, d.namespace, daemon=True), need_of(d.admission))
            for d in self._daemons
        )
        return [*((d.constraints, d.need) for d in demands if d.daemon and not d.is_old), *staying]

    def _arriving_daemons(self, index: NodeIndex) -> Iterator[RunningPods]:
        """Yield running DaemonSets' pods that were not listed, or whose nodes are yet to come."""
        new = index.named(node.name for node in index.nodes if node.is_new)
        for daemon in self._daemons if new or self._without_pods else ():
            key, pod = daemon.owners[0], daemon.admission.pod
            mask = index.eligible(quiet_constraints(pod, key.namespace, daemon=True), daemon=True)
            mask &= index.all if key in self._without_pods else new
            mask &= ~index.named(n for p in self._residents if key in p.owners for n in p.nodes)
            names = (index.nodes[node].name for node in index.members(mask))
            yield RunningPods((key,), daemon.admission, "live", dict.fromkeys(names, 1))

    def _solve(self, demands: Sequence[Demand], priority: int | None, effort: Effort) -> Attempt:
        unlisted = (d for d in self.unlisted if priority is None or d.priority >= priority)
        return self._supply.place([*demands, *unlisted], self.capacity_of(priority), effort)

    def place(self, demands: Sequence[Demand], effort: Effort) -> Answer:
        attempt = self._solve(demands, None, effort)
        if attempt.verdict != "fits" and (answer := self._reconsidered(demands, attempt, effort)):
            return answer
        if attempt.verdict == "fits":
            relaxed = attempt.relaxed
            reasons = [
                f"{demand.key} has {what}, and no placement was found that honours it"
                for demand, what in relaxed
            ]
        elif attempt.verdict == "unknown":
            reasons = ["the search ended with neither a placement nor a proof that none exists"]
        else:
            reasons = list(self._doubts_of_proof(demands, attempt, effort))
        return Answer("unknown" if reasons else attempt.verdict, attempt, reasons)

    def _reconsidered(
        self, demands: Sequence[Demand], failed: Attempt, effort: Effort
    ) -> Answer | None:
        """Judge a failure again if pools or DRA may have more to give. Otherwise return None."""
        growth = self.growth
        daemons = self.daemon_needs(demands)
        nodes = {d: reason for d in demands if (reason := growth.other_node(d, daemons))}
        devices = {demand: reason for demand in demands if (reason := growth.other_devices(demand))}
        if not (nodes or devices):
            return None
        rest = [growth.without_devices(demand) for demand in demands if demand not in nodes]
        if (answer := self.place(rest, effort)).verdict == "does-not-fit":
            return answer
        given = self.capacity_of()(self._supply.given or NodeIndex(()))
        if limit := growth.limit_passed([d for d in demands if d not in devices], given):
            proof = failed
            if proof.verdict == "unknown":
                proof = replace(failed, verdict="does-not-fit", cause=NoArrangement())
            doubts = list(self._doubts_of_proof(demands, proof, effort))
            return Answer("unknown" if doubts else "does-not-fit", proof, doubts, limit)
        reasons = nodes | devices
        stuck = (failed.demands[batch] for batch in failed.placement.unplaced())
        told = [reasons[demand] for demand in stuck if demand in reasons]
        return Answer("unknown", failed, told or list(reasons.values()))

    def _doubts_of_proof(
        self, demands: Sequence[Demand], proof: Attempt, effort: Effort
    ) -> Iterator[str]:
        """Say how the pods might run although the solver proved that they have no room."""
        node_capacity = proof.capacity
        yield from (
            f"Node {node.name} has no readable status.allocatable"
            for node in node_capacity.index.nodes
            if not node.allocatable
        )
        # One pod set that cannot fit is enough, whatever the others may do.
        at_fault = proof.hopeless_demands
        others = [pods.admission.priority for pods in node_capacity.residents]
        lowest = min([*others, *(demand.priority for demand in self.unlisted)], default=None)
        if lowest is None:
            return
        able = [d for d in at_fault or demands if self._preempts(d, lowest)]
        if not able or len(able) < len(at_fault):
            return
        strongest = max(able, key=self._priority)
        if self._solve(demands, self._priority(strongest), effort).verdict != "does-not-fit":
            yield f"there is no free room, but {strongest.key} may preempt pods of lower priority"

    def _priority(self, demand: Demand) -> int:
        doubts = demand.rollout.pod_set.admission.doubts if demand.rollout else ()
        class_is_unknown = any(doubt.code is Refusal.MISSING_PRIORITY_CLASS for doubt in doubts)
        return _ABOVE_ANY_PRIORITY if class_is_unknown else demand.priority

    def _preempts(self, demand: Demand, lowest: int) -> bool:
        if demand.rollout is None or demand.constraints.node_name:
            return False
        pod = demand.rollout.pod_set.admission.pod
        return self._priority(demand) > lowest and self._release.cluster.may_preempt(pod)
