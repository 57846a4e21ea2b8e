"""Which pods count toward each pod's spreads and affinities."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.constraints import (
    AffinityTerm,
    Preferences,
    SpreadRule,
    read_preferences,
)
from podsize._cluster.scheduling.nodes import CORDON_TAINT, HOSTNAME, ZONE
from podsize._fit.nodes.attempts import Batches
from podsize._fit.rehearsal.pods import AlikePods, DomainCounter, PodSetPods
from podsize._fit.solver.problem import Domains, PodBatch, Spread
from podsize._model.objects.selectors import LabelIndex, Selector, matches
from podsize._model.values.keys import Key

_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_SPREAD_BY_DEFAULT = ("ReplicaSet", "ReplicationController", "StatefulSet")
_REQUIRED_AFFINITY_WEIGHT = 1


class SchedulingRules:
    """Fills in the rules of `AlikePods`. "Staying" pods are those that no run touches."""

    def __init__(self, batches: Batches, every: Sequence[AlikePods]) -> None:
        self._batches = batches
        self._capacity, self._index = batches.capacity, batches.capacity.index
        self._labels = LabelIndex((p.namespace, p.demand.labels, p) for p in every)
        self._owned: dict[Key | None, list[AlikePods]] = {}
        for pods in every:
            if pods.running and pods.running.state == "live":
                self._owned.setdefault(pods.running.owners[0], []).append(pods)
        self._spreads: dict[tuple[str, SpreadRule, int], Spread] = {}
        self._counters: dict[object, DomainCounter] = {}
        self._preferences: dict[AlikePods, Preferences] = {}
        self.staying: dict[PodBatch, list[tuple[int, int]]] = {}
        """For each spread, an empty batch stands in for the staying pods that it counts."""
        self.unmatched: set[AlikePods] = set()
        """The required pod affinity of these pods matches no known pod."""

    def add_filters(self, pods: AlikePods) -> None:
        constraints = pods.demand.constraints
        if constraints.node_name:
            return
        for rule in () if pods.demand.daemon else dict.fromkeys(constraints.spreads):
            # The scheduler counts no pods for an empty selector.
            if rule.selector:
                mask = self._index.counted(constraints, rule, constraints.spreads)
                slack = not matches(rule.selector, pods.demand.labels)
                # A pod that tolerates a cordon still counts the cordoned node.
                skips = rule.honours_taints and not constraints.tolerates(CORDON_TAINT)
                skewed = rule._replace(max_skew=rule.max_skew + slack, honours_taints=skips)
                pods.obeys.append(self._spread(pods.namespace, skewed, mask))
        if terms := constraints.affinities:
            moving, staying = self._matching(terms)
            pods.affinities += (self._term_counter(term.topology_key, terms) for term in terms)
            if not (moving or staying):
                self.unmatched.add(pods)

    def _spread(self, namespace: str, rule: SpreadRule, mask: int) -> Spread:
        if (namespace, rule, mask) not in self._spreads:
            spread = self._spreads[namespace, rule, mask] = self._batches.spread(rule, mask, 0)
            moving, staying = self._selected(namespace, rule.selector or ())
            for pods in moving:
                pods.batch.spreads.append(spread)
            self.staying[PodBatch(0, (), 0, (), {}, spreads=[spread])] = list(self._places(staying))
        return self._spreads[namespace, rule, mask]

    def _selected(
        self, namespace: str, selector: Selector
    ) -> tuple[list[AlikePods], list[RunningPods]]:
        """Return the pods that a spread counts. It leaves out those that are terminating."""
        moving = self._labels.find([namespace], selector)
        staying = self._capacity.labels.find([namespace], selector)
        return (
            [pods for pods in moving if not pods.running or pods.running.state == "live"],
            [pods for pods in staying if pods.state == "live"],
        )

    def _matching(self, terms: Sequence[AffinityTerm]) -> tuple[list[AlikePods], list[RunningPods]]:
        moving = self._labels.find(terms[0].namespaces, terms[0].selector)
        staying = self._capacity.labels.find(terms[0].namespaces, terms[0].selector)
        rest = terms[1:]
        return (
            [p for p in moving if all(t.selects(p.namespace, p.demand.labels) for t in rest)],
            [
                p
                for p in staying
                if all(t.selects(p.namespace, p.admission.pod.labels) for t in rest)
            ],
        )

    def _places(self, groups: Iterable[RunningPods]) -> Iterator[tuple[int, int]]:
        position = self._index.position
        return ((position[n], k) for pods in groups for n, k in pods.nodes.items() if n in position)

    def _counter(
        self, domains: Domains, moving: Iterable[AlikePods], staying: Iterable[RunningPods] = ()
    ) -> DomainCounter:
        counter = DomainCounter(domains)
        for pods in moving:
            pods.counted_in.append(counter)
        for node, count in self._places(staying):
            if domains[node] is not None:
                counter.staying[domains[node]] += count
        return counter

    def _term_counter(self, key: str, terms: tuple[AffinityTerm, ...]) -> DomainCounter:
        if (key, terms) not in self._counters:
            counter = self._counter(self._index.values(key), *self._matching(terms))
            self._counters[key, terms] = counter
        return self._counters[key, terms]

    def add_scores(self, pods: AlikePods, pod_set: PodSetPods | None) -> None:
        index, constraints, scoring = self._index, pods.demand.constraints, pods.scoring
        preferred = self._preferences_of(pods)
        scoring.nodes += ((weight, index.in_any([term])) for weight, term in preferred.nodes)
        scoring.taints += index.discouraged(constraints)
        scoring.pods += ((w, self._term_counter(t.topology_key, (t,))) for w, t in preferred.pods)
        for rule in preferred.spreads:
            domains, _ = index.domains(
                rule.topology_key, index.counted(constraints, rule, preferred.spreads)
            )
            members = self._selected(pods.namespace, rule.selector) if rule.selector else ([], [])
            scoring.spreads.append((rule.max_skew, self._counter(domains, *members)))
        has_own = preferred.spreads or constraints.spreads
        has_replica_sets = pod_set and pod_set.rollout.kind.pods.hash_label
        owner = pods.running.owners[0] if pods.running else pods.demand.key
        if not has_own and (has_replica_sets or owner.kind in _SPREAD_BY_DEFAULT):
            scoring.needs_every_label = False
            for key, skew in _DEFAULT_SKEWS.items():
                scoring.spreads.append((skew, self._siblings(key, pods, pod_set)))

    def _siblings(self, key: str, pods: AlikePods, pod_set: PodSetPods | None) -> DomainCounter:
        """Count the pods of the same ReplicaSet or StatefulSet."""
        if pod_set is None or (pods.running and pod_set.replaces_pods):
            owner = pods.running.owners[0] if pods.running else None
            if (key, owner or pods) not in self._counters:
                counter = self._counter(self._index.values(key), self._owned.get(owner, [pods]))
                self._counters[key, owner or pods] = counter
            return self._counters[key, owner or pods]
        if (key, pod_set) not in self._counters:
            is_one_set = (
                pod_set.rollout.workload.workload.scale.ordinals or not pod_set.replaces_pods
            )
            members = [*pod_set.fresh(), *(pod_set.old if is_one_set else ())]
            self._counters[key, pod_set] = self._counter(self._index.values(key), members)
        return self._counters[key, pod_set]

    def _preferences_of(self, pods: AlikePods) -> Preferences:
        if pods not in self._preferences:
            pod = replace(pods.admission.pod, labels=pods.demand.labels)
            self._preferences[pods] = read_preferences(pod, pods.namespace)
        return self._preferences[pods]

    def add_scores_from_others(self, every: Iterable[AlikePods]) -> None:
        """A bound pod's affinity also draws in, or keeps off, the pods that it selects."""
        holders: dict[tuple[int, AffinityTerm], tuple[list[AlikePods], list[RunningPods]]] = {}
        for pods in (pods for pods in every if pods.admission.pod.spec.get("affinity")):
            required = pods.demand.constraints.affinities
            for weighted_term in _weighted(self._preferences_of(pods), required):
                holders.setdefault(weighted_term, ([], []))[0].append(pods)
        for staying, constraints in self._capacity.constrained:
            preferred = read_preferences(staying.admission.pod, staying.namespace)
            for weighted_term in _weighted(preferred, constraints.affinities):
                holders.setdefault(weighted_term, ([], []))[1].append(staying)
        for (weight, term), members in holders.items():
            if selected := list(self._labels.find(term.namespaces, term.selector)):
                counter = self._counter(self._index.values(term.topology_key), *members)
                for pods in selected:
                    pods.scoring.pods.append((weight, counter))


def _weighted(
    preferred: Preferences, required: Iterable[AffinityTerm]
) -> list[tuple[int, AffinityTerm]]:
    return [*preferred.pods, *((_REQUIRED_AFFINITY_WEIGHT, term) for term in required)]
