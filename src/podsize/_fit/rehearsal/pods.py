"""The pods that a run creates, binds and deletes. Alike ones are only counted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.constraints import AffinityTerm, quiet_constraints
from podsize._cluster.state import ClusterState
from podsize._fit.nodes.capacity import need_of
from podsize._fit.nodes.demands import Demand, PodSetDemand, running_demand
from podsize._fit.release import PodSetRollout
from podsize._fit.solver.problem import Domains, PodBatch, Spread
from podsize._model.objects.selectors import Requirement
from podsize._model.objects.workload import ExclusiveTopology
from podsize._model.results.analysis import Admission

_ANY_NUMBER = 2**62
_REVISION = "controller-revision-hash"


class DomainCounter(Struct, eq=False):
    """A count of certain pods in each domain."""

    domains: Domains
    staying: Counter[object] = field(default_factory=Counter)
    """This counts the pods that no run creates or deletes."""


class Scoring(Struct):
    nodes: list[tuple[int, int]] = []
    """Preferred node affinity, as weights and sets of nodes."""
    taints: list[int] = []
    """The nodes of each `PreferNoSchedule` taint that is not tolerated."""
    pods: list[tuple[int, DomainCounter]] = []
    spreads: list[tuple[int, DomainCounter]] = []
    """Each spread comes with its `maxSkew`."""
    needs_every_label: bool = True
    """It is False for the scheduler's default spreads."""


class AlikePods(Struct, eq=False):
    demand: Demand
    admission: Admission
    running: RunningPods | None = None
    """It is set for pods that exist before the release."""
    attached: Sequence[str] = ()
    """The pods mount these `ReadWriteOnce` claims."""
    batch: PodBatch = field(default_factory=lambda: PodBatch(0, (), 0, (), {}))
    """The batch's `spreads` are the spreads that count these pods."""
    preempts: bool = False
    obeys: list[Spread] = []
    affinities: list[DomainCounter] = []
    """For each term of required pod affinity, this counts the pods that match all terms."""
    counted_in: list[DomainCounter] = []
    scoring: Scoring = field(default_factory=Scoring)
    charges: list[tuple[int, int]] = []
    """The number of each quota limit that it counts toward, and the amount."""
    terminating: "AlikePods | None" = None
    """What it becomes between its deletion and its end, when no spread counts it."""
    successor: "AlikePods | None" = None
    """A healthy replacement, for running pods that are not ready or are terminating."""

    @property
    def namespace(self) -> str:
        return self.demand.key.namespace


class PodSetPods(Struct, frozen=True, eq=False):
    rollout: PodSetRollout
    target: int
    """How many pods it has once the release is through."""
    old: Sequence[AlikePods]
    new: AlikePods
    by_ordinal: Mapping[int, AlikePods]
    """A StatefulSet's new pods that differ from `new` by their volumes."""
    groups: Sequence[AlikePods]
    """With an exclusive topology, each group's pods stand here, and `new` is not used."""

    @property
    def replaces_pods(self) -> bool:
        return self.rollout.replaces_pods

    def fresh(self) -> Iterator[AlikePods]:
        yield from dict.fromkeys((self.new, *self.by_ordinal.values(), *self.groups))


def running_pods(pods: RunningPods) -> AlikePods:
    """Describe the running pods of a workload that is not in the release."""
    return AlikePods(running_demand(pods, pods.owners[-1], _ANY_NUMBER), pods.admission, pods)


def movable_pods(pods: RunningPods, cluster: ClusterState) -> Iterator[AlikePods]:
    """Describe running pods so that they can be scheduled again, and then their successor."""
    alike = running_pods(pods)
    is_daemon = pods.belong_to_their_nodes
    claims = [cluster.volumes.claim(pods.namespace, name) for name in pods.claims]
    terms = tuple(claim.terms for claim in claims if claim.terms is not None)
    constraints = replace(alike.demand.constraints, volume_terms=terms)
    alike.demand = replace(alike.demand, constraints=constraints, daemon=is_daemon)
    yield alike
    if (pods.state, pods.health) != ("live", "ready") and not is_daemon:
        healthy = replace(pods, state="live", health="ready", nodes={})
        alike.successor = AlikePods(replace(alike.demand), pods.admission, healthy)
        yield alike.successor


def pod_set_pods(planned: PodSetDemand) -> PodSetPods:
    rollout, admission = planned.rollout, planned.rollout.pod_set.admission
    claims = () if planned.is_mounted_apart or planned.new.daemon else planned.claims
    attached = [claim.name for claim in claims if claim.access == "node"]

    def alike(demand: Demand) -> AlikePods:
        return AlikePods(_revised(demand, rollout), admission, None, attached)

    pinned = {demand: alike(demand) for demand in dict.fromkeys(planned.by_ordinal.values())}
    new, exclusive = alike(planned.new), rollout.pod_set.source.exclusive
    return PodSetPods(
        rollout,
        _target(rollout),
        [_old(planned, pods, attached) for pods in rollout.live],
        new,
        {ordinal: pinned[demand] for ordinal, demand in planned.by_ordinal.items()},
        [
            AlikePods(_in_group(new.demand, exclusive, number), admission)
            for number in range(group_count(rollout))
            if exclusive
        ],
    )


def group_count(rollout: PodSetRollout) -> int:
    exclusive = rollout.pod_set.source.exclusive
    return rollout.pod_set.counts.rollout // exclusive.pods if exclusive and exclusive.pods else 0


def _target(rollout: PodSetRollout) -> int:
    """Applying a workload without `replicas` leaves the count that its autoscaler chose."""
    counts, now = rollout.pod_set.counts, sum(rollout.nodes.values())
    if now and rollout.workload.workload.scale.path is None and counts.min < counts.max:
        return max(counts.min, min(now, counts.max))
    return counts.declared


def _revised(demand: Demand, rollout: PodSetRollout) -> Demand:
    """Add the revision's label. If the template is unchanged, the running pods share it."""
    scale, labels = rollout.workload.workload.scale, demand.labels
    label = _REVISION if scale.ordinals or scale.per_node else rollout.kind.pods.hash_label
    now = rollout.live[0].admission.pod.labels if rollout.change == "unchanged" else {}
    constraints = demand.constraints
    if label and labels.get(label) != (revision := now.get(label, "next")):
        labels = {**labels, label: revision}
        pod = replace(rollout.pod_set.admission.pod, labels=labels)
        read = quiet_constraints(pod, rollout.key.namespace)
        constraints = replace(
            constraints,
            affinities=read.affinities,
            anti_affinities=read.anti_affinities,
            spreads=read.spreads,
        )
    return replace(demand, labels=labels, constraints=constraints, count=_ANY_NUMBER, nodes={})


def _old(planned: PodSetDemand, pods: RunningPods, attached: Sequence[str]) -> AlikePods:
    rollout, admission = planned.rollout, pods.admission
    labels = admission.pod.labels
    if pods.pod_set and (label := rollout.kind.pods.hash_label):
        labels = {**labels, label: "next" if rollout.change == "unchanged" else "current"}
    pod = replace(admission.pod, labels=labels)
    constraints = quiet_constraints(pod, pods.namespace, daemon=planned.new.daemon)
    demand = replace(
        planned.new,
        need=need_of(admission),
        labels=labels,
        constraints=planned.mounting(constraints, planned.claims_named(pods.claims)),
        priority=admission.priority,
        count=_ANY_NUMBER,
        nodes={},
    )
    return AlikePods(demand, admission, pods, [name for name in attached if name in pods.claims])


def _in_group(demand: Demand, exclusive: ExclusiveTopology, number: int) -> Demand:
    """Add the affinity that the operator's webhook gives the pods of one group."""
    key, label, constraints = exclusive.topology_key, exclusive.label, demand.constraints
    group = (f"{demand.key}/{exclusive.group}/{number}",)
    places = None if exclusive.across_namespaces else frozenset((demand.key.namespace,))
    own = AffinityTerm(key, (Requirement(label, "In", group),), places, True)
    others = Requirement(label, "Exists"), Requirement(label, "NotIn", group)
    constraints = replace(
        constraints,
        affinities=(*constraints.affinities, own),
        anti_affinities=(*constraints.anti_affinities, AffinityTerm(key, others, places, True)),
    )
    return replace(demand, labels={**demand.labels, label: group[0]}, constraints=constraints)
