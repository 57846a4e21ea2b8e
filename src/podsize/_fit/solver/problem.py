"""Demands and the nodes' capacity, reduced to numbers: needs, sets of nodes, tokens and spreads."""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from operator import or_

from msgspec import Struct

from podsize._cluster.constraints import AntiAffinityTerm, SpreadRule
from podsize._cluster.nodes import mask_of
from podsize._fit.nodes.capacity import Domains, NodeCapacity, Token
from podsize._fit.nodes.demands import Demand
from podsize._model.objects.selectors import LabelIndex


class Spread(Struct, eq=False):
    """A hard topology spread that counts just the pods that obey it."""

    key: str
    domains: Domains
    names: frozenset[Hashable]
    max_skew: int
    too_few_domains: bool
    """Then the emptiest domain counts as having no pods."""
    pods: int

    @property
    def ceiling(self) -> int:
        return self.max_skew + (0 if self.too_few_domains else self.pods // len(self.names))


class PodBatch(Struct, eq=False):
    demand: Demand
    count: int
    need: tuple[tuple[str, int], ...]
    mask: int
    nodes: Sequence[int]
    now: Mapping[int, int]
    """Where such pods are now."""
    fixed: bool = False
    """Whether they stay there."""
    each: int = 0
    """Pods for every one of its nodes, where there is no choice."""
    leaves: list[Token] = []
    avoids: list[Token] = []
    alone: list[Token] = []
    """Those that it both leaves and avoids."""
    spreads: list[Spread] = []


class Problem:
    def __init__(self, node_capacity: NodeCapacity, demands: Sequence[Demand]) -> None:
        self.node_capacity = node_capacity
        self.batches = [self._batch(demand) for demand in demands]
        self.relaxed: list[tuple[Demand, str]] = []
        """Constraints that were left out. A proof still holds, but a placement does not."""
        self._labels = LabelIndex(
            (i.demand.key.namespace, i.demand.labels, i) for i in self.batches
        )
        self._add_ports()
        self._add_anti_affinities()
        self._add_spreads()
        for batch in self.batches:
            if batch.fixed:
                batch.avoids = []
            batch.alone = [token for token in batch.avoids if token in batch.leaves]

    def _batch(self, demand: Demand) -> PodBatch:
        index, constraints = self.node_capacity.index, demand.constraints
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
        return PodBatch(demand, count, need, mask, index.members(mask), now, fixed, each)

    def _add_ports(self) -> None:
        for batch in self.batches:
            for port in batch.demand.constraints.ports:
                leaves, avoids = self.node_capacity.port_tokens(port)
                batch.leaves += leaves
                batch.avoids += avoids

    def _add_anti_affinities(self) -> None:
        holders: dict[AntiAffinityTerm, list[PodBatch]] = {
            term: [] for term in self.node_capacity.repelling
        }
        for batch in self.batches:
            for term in batch.demand.constraints.anti_affinities:
                holders.setdefault(term, []).append(batch)
        for term, having in holders.items():
            selected = list(self._labels.find(term.namespaces, term.selector))
            if not term.exact:
                reason = "pod anti-affinity that picks namespaces by their labels"
                self.relaxed += ((batch.demand, reason) for batch in having or selected)
            elif having or selected:
                held, matched = self.node_capacity.anti_affinity_tokens(term)
                for batches, own, other in ((having, held, matched), (selected, matched, held)):
                    for batch in batches:
                        batch.leaves.append(own)
                        batch.avoids += [] if batch.demand.constraints.node_name else [other]

    def _add_spreads(self) -> None:
        obeying: dict[tuple[str, SpreadRule, int], list[PodBatch]] = {}
        for batch in self.batches:
            for rule in () if batch.each else dict.fromkeys(batch.demand.constraints.spreads):
                key = batch.demand.key.namespace, rule, self._counted_nodes(batch, rule)
                obeying.setdefault(key, []).append(batch)
        for (namespace, rule, mask), batches in obeying.items():
            # The scheduler counts no pods for an empty selector.
            if not rule.selector:
                continue
            counted = set(self._labels.find([namespace], rule.selector))
            running = self.node_capacity.labels.find([namespace], rule.selector)
            if any(pods.state == "live" for pods in running) or counted not in (
                set(),
                set(batches),
            ):
                reason = "a topology spread that counts other workloads' pods"
                self.relaxed += ((batch.demand, reason) for batch in batches)
            elif counted and mask:
                spread = self._spread(rule, mask, sum(batch.count for batch in batches))
                for batch in batches:
                    batch.spreads.append(spread)

    def _counted_nodes(self, batch: PodBatch, rule: SpreadRule) -> int:
        index, constraints = self.node_capacity.index, batch.demand.constraints
        mask = index.labelled(each.topology_key for each in constraints.spreads)
        if rule.honours_affinity:
            mask &= index.selected(constraints)
        if rule.honours_taints:
            mask &= ~reduce(or_, index.untolerated(constraints).values(), 0)
        return mask

    def _spread(self, rule: SpreadRule, mask: int, pods: int) -> Spread:
        domains, names = self.node_capacity.index.domains(rule.topology_key, mask)
        too_few = len(names) < rule.min_domains
        return Spread(rule.topology_key, domains, names, rule.max_skew, too_few, pods)
