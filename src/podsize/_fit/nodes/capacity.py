"""The nodes as the planned pods find them: the room that is left, and what is in the way."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.constraints import (
    ANY_ADDRESS,
    AffinityTerm,
    Constraints,
    Port,
    SoleClaim,
    quiet_constraints,
)
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.solver.problem import Conflict, Domains
from podsize._model.objects.selectors import LabelIndex
from podsize._model.results.analysis import Admission
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import WHOLE, Amounts


def need_of(admission: Admission) -> Amounts:
    """Return what one pod takes of a node, which includes one of the node's `pods`."""
    return {**{r: amount for r, amount in admission.requests.items() if amount > 0}, PODS: WHOLE}


class NodeCapacity:
    def __init__(self, index: NodeIndex, residents: Sequence[RunningPods]) -> None:
        self.index = index
        self.residents = residents
        self.held: list[dict[str, int]] = [{} for _ in index.nodes]
        for pods in residents:
            demand = need_of(pods.admission).items()
            for name, count in pods.nodes.items():
                if name in index.position:
                    held = self.held[index.position[name]]
                    for resource, amount in demand:
                        held[resource] = held.get(resource, 0) + amount * count
        self._free: dict[str, list[int]] = {}
        self.causes: dict[Conflict, Port | AffinityTerm | SoleClaim] = {}
        """What each conflict stands for."""
        self._ports: dict[tuple[int, str, str | None], Conflict] = {}
        self._claims: dict[SoleClaim, Conflict] = {}
        self._anti_affinities: dict[AffinityTerm, tuple[Conflict, Conflict]] = {}

    def free(self, resource: str) -> list[int]:
        if resource not in self._free:
            self._free[resource] = [
                node.allocatable.get(resource, 0) - held.get(resource, 0)
                for node, held in zip(self.index.nodes, self.held, strict=True)
            ]
        return self._free[resource]

    @cached_property
    def labels(self) -> LabelIndex[RunningPods]:
        return LabelIndex((p.namespace, p.admission.pod.labels, p) for p in self.residents)

    @cached_property
    def constrained(self) -> list[tuple[RunningPods, Constraints]]:
        return [
            (pods, quiet_constraints(pods.admission.pod, pods.namespace))
            for pods in self.residents
            if _may_affect_others(pods.admission)
        ]

    @cached_property
    def by_anti_affinity(self) -> dict[AffinityTerm, list[RunningPods]]:
        found: dict[AffinityTerm, list[RunningPods]] = {}
        for pods, constraints in self.constrained:
            for term in constraints.anti_affinities:
                found.setdefault(term, []).append(pods)
        return found

    @cached_property
    def _by_host_port(self) -> dict[tuple[int, str], list[tuple[str, RunningPods]]]:
        found: dict[tuple[int, str], list[tuple[str, RunningPods]]] = {}
        for pods, constraints in self.constrained:
            for number, protocol, address in constraints.ports:
                found.setdefault((number, protocol), []).append((address, pods))
        return found

    def port_conflicts(self, port: Port) -> tuple[list[Conflict], list[Conflict]]:
        """Return the conflicts that a pod with this host port leaves, and those that it avoids."""
        own, somewhere = self._port(port, port.address), self._port(port, None)
        if port.address == ANY_ADDRESS:
            return [own, somewhere], [somewhere]
        return [own, somewhere], [own, self._port(port, ANY_ADDRESS)]

    def _port(self, port: Port, address: str | None) -> Conflict:
        key = port.number, port.protocol, address
        if key not in self._ports:
            users = (
                p for used, p in self._by_host_port.get(key[:2], ()) if address in (None, used)
            )
            self._ports[key] = self._conflict(port, range(len(self.held)), users)
        return self._ports[key]

    def anti_affinity_conflicts(self, term: AffinityTerm) -> tuple[Conflict, Conflict]:
        """Return the conflict of the pods that have this term, and of those that it selects."""
        if term not in self._anti_affinities:
            domains = self.index.values(term.topology_key)
            self._anti_affinities[term] = (
                self._conflict(term, domains, self.by_anti_affinity.get(term, ())),
                self._conflict(term, domains, self.labels.find(term.namespaces, term.selector)),
            )
        return self._anti_affinities[term]

    def claim_conflict(self, claim: SoleClaim) -> Conflict:
        """The conflict has one domain, the whole cluster, as only one pod may use the claim."""
        if claim not in self._claims:
            nearby = self.labels.find([claim.namespace], ())
            users = (pods for pods in nearby if claim.name in pods.claims)
            self._claims[claim] = self._conflict(claim, [0] * len(self.held), users)
        return self._claims[claim]

    def _conflict(
        self,
        cause: Port | AffinityTerm | SoleClaim,
        domains: Domains,
        holders: Iterable[RunningPods],
    ) -> Conflict:
        position = self.index.position
        occupied = (domains[position[n]] for pods in holders for n in pods.nodes if n in position)
        conflict = Conflict(domains, frozenset(occupied))
        self.causes[conflict] = cause
        return conflict


def _may_affect_others(admission: Admission) -> bool:
    pod = admission.pod
    affinity = pod.spec.get("affinity")
    has_terms = isinstance(affinity, dict) and affinity.keys() - {"nodeAffinity"}
    return bool(has_terms) or any(container.fields.get("ports") for container in pod.containers)
