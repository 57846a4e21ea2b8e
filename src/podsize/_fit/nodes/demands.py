"""The pods that each scenario has to place."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from podsize._cluster.pools.managed import for_fargate, has_fargate_profile
from podsize._cluster.running.pods import UNBOUND, RunningPods, claim_names
from podsize._cluster.scheduling.constraints import (
    Constraints,
    SoleClaim,
    quiet_constraints,
    read_constraints,
)
from podsize._cluster.scheduling.volumes import Claim
from podsize._cluster.state import ClusterState
from podsize._fit.nodes.capacity import need_of
from podsize._fit.release import PodSetRollout
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Pod
from podsize._model.objects.selectors import matches
from podsize._model.values.amounts import CPU, MEMORY, Amounts
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario


class Demand(Struct, frozen=True, eq=False):
    """Some alike pods."""

    key: Key
    rollout: PodSetRollout | None
    """It is None for a running workload whose pods were not listed."""
    need: Amounts
    labels: Mapping[str, str]
    constraints: Constraints
    priority: int
    count: int = 0
    """For a DaemonSet, this counts the pods on each node."""
    daemon: bool = False
    nodes: Mapping[str, int] = {}
    """Where such pods are now."""
    is_old: bool = False


def running_demand(pods: RunningPods, key: Key, count: int) -> Demand:
    """Describe running pods that belong to no planned workload."""
    admission = pods.admission
    constraints = quiet_constraints(admission.pod, pods.namespace)
    need, labels = need_of(admission), admission.pod.labels
    return Demand(key, None, need, labels, constraints, admission.priority, count)


class PodSetDemand:
    """What one planned pod set asks of the nodes, at rest and during a rollout."""

    def __init__(self, rollout: PodSetRollout, cluster: ClusterState) -> None:
        self.rollout, self._cluster = rollout, cluster
        workload, admission = rollout.workload.workload, rollout.pod_set.admission
        pod, source = _labelled(rollout, "next"), rollout.pod_set.source
        spec = Field(dict(pod.spec), source.spec_path or source.path, workload.manifest.reporter())
        daemon = workload.scale.per_node and source.scaled
        namespace, has_gate = rollout.key.namespace, cluster.has_comparing_tolerations
        constraints = read_constraints(spec, pod, namespace, daemon=daemon, has_gate=has_gate)
        if cluster.nodes and not daemon and has_fargate_profile(cluster.nodes, pod, rollout.nodes):
            constraints = for_fargate(constraints)
        self.findings = tuple(spec.reporter.findings)
        self.refused = bool(spec.reporter.errors) or not rollout.pod_set.admitted
        self.claims = self.claims_named(claim_names(pod.spec))
        """Every pod of the set mounts these claims."""
        self.own_claims = dict(self._own_claims())
        """These claims of a StatefulSet exist already. The key is the pod's ordinal."""
        constraints = self.mounting(constraints, self.claims)
        self._without_own_claims = constraints
        constraints = self.mounting(constraints, self._new_claims())
        need, priority = need_of(admission), admission.priority
        self.new = Demand(
            rollout.key, rollout, need, pod.labels, constraints, priority, 0, daemon, rollout.nodes
        )
        self.by_ordinal = self._pinned()
        """The new pods whose volumes hold them to other nodes than `new`."""

    def claims_named(self, names: Iterable[str]) -> list[Claim]:
        """Look the claims up, unless podsize makes up all the nodes, which no volume names."""
        cluster, namespace = self._cluster, self.rollout.key.namespace
        return [cluster.volumes.claim(namespace, name) for name in names if cluster.nodes]

    def mounting(self, constraints: Constraints, claims: Sequence[Claim]) -> Constraints:
        """Add the constraints that come with mounting these claims."""
        if not claims:
            return constraints
        terms = tuple(claim.terms for claim in claims if claim.terms is not None)
        constraints = replace(constraints, volume_terms=constraints.volume_terms + terms)
        # A StatefulSet's own claims have one pod each anyway.
        sole = (c.name for c in claims if c.access == "pod" and c in self.claims)
        names = tuple(SoleClaim(self.rollout.key.namespace, name) for name in sole)
        return replace(constraints, sole_claims=constraints.sole_claims + names)

    def _new_claims(self) -> list[Claim]:
        ordinals, cluster = self.rollout.workload.workload.scale.ordinals, self._cluster
        templates = ordinals.claim_templates if ordinals and cluster.nodes else ()
        return [
            Claim(t.name, "any", cluster.volumes.class_terms(t.storage_class)) for t in templates
        ]

    def _own_claims(self) -> Iterator[tuple[int, list[Claim]]]:
        key, ordinals = self.rollout.key, self.rollout.workload.workload.scale.ordinals
        if not (ordinals and ordinals.claim_templates and self._cluster.nodes):
            return
        volumes, templates = self._cluster.volumes, ordinals.claim_templates
        now = {i: next(iter(pods.nodes)) for i, pods in self.rollout.live_by_ordinal.items()}
        for i in sorted(set(now).union(*(volumes.ordinals(key, t) for t in templates))):
            if 0 <= i - ordinals.start < self.rollout.pod_set.counts.rollout:
                names = ((f"{t.name}-{key.name}-{i}", t) for t in templates)
                yield i, [volumes.claim(key.namespace, n, t, now.get(i, "")) for n, t in names]

    def _pinned(self) -> dict[int, Demand]:
        alike, found = {self.new.constraints: self.new}, {}
        for ordinal, claims in self.own_claims.items():
            constraints = self.mounting(self._without_own_claims, claims)
            found[ordinal] = alike.setdefault(
                constraints, replace(self.new, constraints=constraints)
            )
        return {ordinal: demand for ordinal, demand in found.items() if demand is not self.new}

    @property
    def is_mounted_apart(self) -> bool:
        """Pods that share a volume from several nodes show that its driver allows that."""
        nodes = {node for pods in self.rollout.live if pods.claims for node in pods.nodes}
        return len(nodes - {UNBOUND}) > 1

    def every_claim(self) -> Iterator[Claim]:
        yield from self.claims
        yield from (claim for claims in self.own_claims.values() for claim in claims)

    @cached_property
    def _old(self) -> Demand:
        rollout = self.rollout
        pod = (
            rollout.old.pod
            if rollout.old and not rollout.by_template
            else _labelled(rollout, "current")
        )
        need = need_of(rollout.old) if rollout.old else self.new.need
        if self.new.daemon:
            return replace(self.new, need=need, is_old=True)
        constraints = quiet_constraints(pod, rollout.key.namespace)
        if not rollout.live or any(pods.claims for pods in rollout.live):
            kept = {name for pods in rollout.live for name in pods.claims}
            claims = [claim for claim in self.claims if claim.name in kept or not kept]
            constraints = self.mounting(constraints, claims)
        return replace(self.new, need=need, labels=pod.labels, constraints=constraints, is_old=True)

    @property
    def keeps_constraints(self) -> bool:
        """Whether the old pods have the new ones' rules toward other pods."""
        rules = attrgetter("ports", "anti_affinities", "spreads", "sole_claims")
        return not self.rollout.old or rules(self._old.constraints) == rules(self.new.constraints)

    def steady(self, count: int) -> Iterator[Demand]:
        """Yield `count` pods as they are while no rollout is under way."""
        if not count or self.refused:
            return
        if self.new.daemon:
            yield replace(self.new, count=1)
            return
        barred = self._on_barred_nodes()
        if kept := min(sum(barred.values()), count):
            constraints = replace(self.new.constraints, spreads=())
            yield replace(self.new, count=kept, nodes=barred, constraints=constraints, is_old=True)
        left = count - kept
        for demand, pods in self._pinned_pods(count, barred).items():
            if pods := min(pods, left):
                left -= pods
                yield replace(demand, count=pods)
        if left:
            yield replace(self.new, count=left)

    def _on_barred_nodes(self) -> dict[str, int]:
        """Count the pods that stay on nodes which would not take them again, as when cordoned."""
        index = self._cluster.nodes
        if self.rollout.change != "unchanged" or index is None:
            return {}
        eligible, position = index.eligible(self._without_own_claims), index.position
        now = self.rollout.nodes.items()
        return {n: pods for n, pods in now if n in position and not eligible >> position[n] & 1}

    def _pinned_pods(self, count: int, barred: Mapping[str, int]) -> Counter[Demand]:
        ordinals = self.rollout.workload.workload.scale.ordinals
        if not (ordinals and self.by_ordinal):
            return Counter()
        live = self.rollout.live_by_ordinal
        staying = {i for i, pods in live.items() if pods.nodes.keys() <= barred.keys()}
        wanted = (i for i in self.by_ordinal if i < ordinals.start + count and i not in staying)
        return Counter(self.by_ordinal[i] for i in wanted)

    def rolling(self, pods: int, old: int, surge: int, *, at_start: bool) -> Iterator[Demand]:
        """Yield the old and new pods as a rollout from `old` to `pods` starts, or nears its end."""
        rollout, constraints = self.rollout, self.new.constraints
        alike = not (
            rollout.old or constraints.anti_affinities or constraints.spreads or self.new.daemon
        )
        if self.refused or not (pods and surge) or alike:
            yield from self.steady(pods + surge)
            return
        new = min(pods, pods + surge - old) if at_start else pods
        old = old if at_start else min(surge, old)
        if self.new.daemon:
            # Each node in its turn holds both.
            old = new = 1
        if old:
            yield replace(self._old, count=old)
        yield replace(self.new, count=new, nodes={} if at_start else rollout.nodes)

    def shrinks(self, resources: Sequence[str]) -> bool:
        """Whether the old pods are no smaller, by the first resource in which they differ."""
        old = self.rollout.old or self.rollout.pod_set.admission
        sizes = [[need.get(r, 0) for r in resources] for need in (old.requests, self.new.need)]
        return sizes[0] >= sizes[1]

    def unmodelled(self) -> Iterator[str]:
        constraints, labels = self.new.constraints, self.new.labels
        yield from constraints.unmodelled
        for claim in () if self.rollout.nodes else self.every_claim():
            if claim.basis == "unknown":
                yield f"the PersistentVolumeClaim {claim.name}, whose volume was not given"
        selectors = [term.selector for term in constraints.anti_affinities]
        selectors += (rule.selector for rule in constraints.spreads if rule.selector)
        if "." in self.rollout.key.group and not all(matches(each, labels) for each in selectors):
            yield "a pod selector that may match labels that its operator adds"


def _labelled(rollout: PodSetRollout, revision: str) -> Pod:
    """Return the pod with the labels that its controller adds."""
    pod, key = rollout.pod_set.admission.pod, rollout.key
    if revision == "current" and rollout.old:
        pod = rollout.old.pod
    pods = rollout.kind.pods
    added = dict.fromkeys(pods.name_labels, key.name)
    hashed = {pods.hash_label: revision} if pods.hash_label else {}
    return replace(pod, labels={**added, **pod.labels, **hashed}) if added or hashed else pod


def moments(planned: Sequence[PodSetDemand], scenario: Scenario) -> list[list[Demand]]:
    """Return the sets of pods that exist at once in a scenario. Each must have a placement."""
    if scenario != "rollout":
        return [[d for w in planned for d in w.steady(w.rollout.pod_set.counts.of(scenario))]]
    # Which end of its rollout is a workload's heavier one can differ by resource.
    choices = (tuple(w.shrinks(order) for w in planned) for order in ((CPU, MEMORY), (MEMORY, CPU)))
    return [
        [d for w, at_start in zip(planned, choice, strict=True) for d in _surging(w, at_start)]
        for choice in dict.fromkeys(choices)
    ]


def _surging(planned: PodSetDemand, at_start: bool) -> Iterator[Demand]:
    counts, old = planned.rollout.pod_set.counts, planned.rollout.most_old_pods(bound=True)
    return planned.rolling(counts.max, old, counts.rollout - counts.max, at_start=at_start)
