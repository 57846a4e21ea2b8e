"""Demands and the nodes' capacity, put as a problem for the solver."""

from collections.abc import Mapping, Sequence

from msgspec.structs import astuple

from podsize._cluster.scheduling.constraints import AffinityTerm, SpreadRule
from podsize._cluster.scheduling.nodes import mask_of
from podsize._fit.nodes.capacity import NodeCapacity
from podsize._fit.nodes.demands import Demand
from podsize._fit.solver.packing import PackingStyle
from podsize._fit.solver.problem import PodBatch, Problem, Spread
from podsize._fit.solver.search import Effort
from podsize._fit.solver.solving import Solution, solve
from podsize._model.objects.selectors import LabelIndex


class Attempt(Solution, frozen=True, kw_only=True):
    """The solver's answer, with what its numbers stand for."""

    capacity: NodeCapacity
    demands: Mapping[PodBatch, Demand]
    relaxed: Sequence[tuple[Demand, str]]
    """The solver ignored these constraints, so only its `does-not-fit` can be trusted."""

    @property
    def hopeless_demands(self) -> list[Demand]:
        return [self.demands[batch] for batch in self.hopeless]


def attempt_placement(
    capacity: NodeCapacity, demands: Sequence[Demand], effort: Effort, style: PackingStyle = "next"
) -> Attempt:
    batches = Batches(capacity, demands)
    batches.add_rules_of_the_end_state()
    solution = solve(batches.problem(), effort, style)
    return Attempt(
        *astuple(solution), capacity=capacity, demands=batches.demands, relaxed=batches.relaxed
    )


class Batches:
    """A batch for each demand, with its constraints as the solver's rules."""

    def __init__(self, capacity: NodeCapacity, demands: Sequence[Demand]) -> None:
        self.capacity = capacity
        self.demands = {self._batch(demand): demand for demand in demands}
        self.relaxed: list[tuple[Demand, str]] = []
        self._labels = LabelIndex((d.key.namespace, d.labels, b) for b, d in self.demands.items())
        self._add_ports_and_claims()
        self._add_anti_affinities()
        self.relaxed += (
            (demand, "pod affinity that picks namespaces by their labels")
            for demand in demands
            if demand.rollout and not all(term.exact for term in demand.constraints.affinities)
        )
        for batch in self.demands:
            if batch.fixed:
                batch.avoids = []
            batch.alone = [conflict for conflict in batch.avoids if conflict in batch.leaves]

    def problem(self) -> Problem:
        resources = {resource for demand in self.demands.values() for resource in demand.need}
        free = {resource: self.capacity.free(resource) for resource in resources}
        return Problem(list(self.demands), free, self.capacity.index)

    def add_rules_of_the_end_state(self) -> None:
        """Add the spreads. Set aside the rules that depend on order, which a rehearsal plays."""
        self._add_spreads()
        for demand in self.demands.values():
            if demand.constraints.affinities and not demand.is_old:
                self.relaxed.append((demand, "required pod affinity"))
            if demand.rollout and demand.rollout.pod_set.source.exclusive:
                self.relaxed.append((demand, "an exclusive topology"))

    def _batch(self, demand: Demand) -> PodBatch:
        index, constraints = self.capacity.index, demand.constraints
        mask = index.eligible(constraints, daemon=demand.daemon)
        position, count, fixed, each = index.position, demand.count, False, 0
        now = {position[name]: n for name, n in sorted(demand.nodes.items()) if name in position}
        if demand.daemon:
            each, count = count, count * mask.bit_count()
        elif demand.is_old and sum(now.values()) >= count and not constraints.spreads:
            mask, fixed = mask_of(now), sum(now.values()) == count
        elif demand.is_old:
            mask |= mask_of(now)
        elif constraints.node_name:
            each = count
        need = tuple(sorted(demand.need.items()))
        return PodBatch(count, need, mask, index.members(mask), now, fixed, each, demand.daemon)

    def _add_ports_and_claims(self) -> None:
        for batch in self.demands:
            for port in self.demands[batch].constraints.ports:
                leaves, avoids = self.capacity.port_conflicts(port)
                batch.leaves += leaves
                batch.avoids += avoids
            for claim in self.demands[batch].constraints.sole_claims:
                batch.leaves.append(self.capacity.claim_conflict(claim))
                batch.avoids.append(batch.leaves[-1])

    def _add_anti_affinities(self) -> None:
        holders: dict[AffinityTerm, list[PodBatch]] = {
            term: [] for term in self.capacity.by_anti_affinity
        }
        for batch in self.demands:
            for term in self.demands[batch].constraints.anti_affinities:
                holders.setdefault(term, []).append(batch)
        for term, having in holders.items():
            selected = list(self._labels.find(term.namespaces, term.selector))
            if not term.exact:
                reason = "pod anti-affinity that picks namespaces by their labels"
                self.relaxed += ((self.demands[batch], reason) for batch in having or selected)
            elif having or selected:
                held, matched = self.capacity.anti_affinity_conflicts(term)
                for batches, own, other in ((having, held, matched), (selected, matched, held)):
                    for batch in batches:
                        batch.leaves.append(own)
                        batch.avoids += [] if self.demands[batch].constraints.node_name else [other]

    def _add_spreads(self) -> None:
        obeying: dict[tuple[str, SpreadRule, int], list[PodBatch]] = {}
        for batch in self.demands:
            constraints = self.demands[batch].constraints
            for rule in () if batch.each else dict.fromkeys(constraints.spreads):
                mask = self.capacity.index.counted(constraints, rule, constraints.spreads)
                key = self.demands[batch].key.namespace, rule, mask
                obeying.setdefault(key, []).append(batch)
        for (namespace, rule, mask), batches in obeying.items():
            # The scheduler counts no pods for an empty selector.
            if not rule.selector:
                continue
            counted = set(self._labels.find([namespace], rule.selector))
            running = self.capacity.labels.find([namespace], rule.selector)
            counts_others = counted and counted != set(batches)
            if counts_others or any(pods.state == "live" for pods in running):
                reason = "a topology spread that counts other workloads' pods"
                self.relaxed += ((self.demands[batch], reason) for batch in batches)
            elif counted and mask:
                spread = self.spread(rule, mask, sum(batch.count for batch in batches))
                for batch in batches:
                    batch.spreads.append(spread)

    def spread(self, rule: SpreadRule, mask: int, pods: int) -> Spread:
        domains, names = self.capacity.index.domains(rule.topology_key, mask)
        key, skew = rule.topology_key, rule.max_skew
        return Spread(key, domains, names, skew, pods, rule.min_domains, rule.honours_taints)
