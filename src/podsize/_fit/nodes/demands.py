"""The pods that each scenario has to place."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._cluster.constraints import Constraints, quiet_constraints, read_constraints
from podsize._cluster.running import RunningPods
from podsize._fit.nodes.capacity import demand_of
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
    """None for a running workload whose pods were not listed."""
    need: Amounts
    labels: Mapping[str, str]
    constraints: Constraints
    priority: int
    count: int = 0
    """For a DaemonSet, on each node."""
    daemon: bool = False
    nodes: Mapping[str, int] = {}
    """Where such pods are now."""
    is_old: bool = False


def unlisted_demand(pods: RunningPods) -> Demand:
    admission = pods.admission
    constraints = quiet_constraints(admission.pod, pods.namespace)
    need, labels = demand_of(admission), admission.pod.labels
    return Demand(pods.owners[0], None, need, labels, constraints, admission.priority, pods.count)


class PodSetDemand:
    """One planned pod set."""

    def __init__(self, rollout: PodSetRollout) -> None:
        self.rollout = rollout
        workload, admission = rollout.workload.workload, rollout.pod_set.admission
        pod, source = _labelled(rollout, "next"), rollout.pod_set.source
        spec = Field(dict(pod.spec), source.spec_path or source.path, workload.manifest.reporter())
        daemon = workload.scale.per_node
        constraints = read_constraints(spec, pod, rollout.key.namespace, daemon=daemon)
        self.findings = tuple(spec.reporter.findings)
        self.refused = bool(spec.reporter.errors) or not rollout.pod_set.admitted
        need, priority = demand_of(admission), admission.priority
        self.new = Demand(
            rollout.key, rollout, need, pod.labels, constraints, priority, 0, daemon, rollout.nodes
        )

    def _old(self) -> Demand:
        rollout = self.rollout
        pod = (
            rollout.old.pod
            if rollout.old and not rollout.by_template
            else _labelled(rollout, "current")
        )
        need = demand_of(rollout.old) if rollout.old else self.new.need
        if self.new.daemon:
            return replace(self.new, need=need, is_old=True)
        constraints = quiet_constraints(pod, rollout.key.namespace)
        return replace(self.new, need=need, labels=pod.labels, constraints=constraints, is_old=True)

    def steady(self, count: int) -> Iterator[Demand]:
        if count and not self.refused:
            yield replace(self.new, count=1 if self.new.daemon else count)

    def rolling(self, pods: int, old: int, surge: int, *, at_start: bool) -> Iterator[Demand]:
        """The old and new pods when a rollout from `old` to `pods` starts, or is about to end."""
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
            yield replace(self._old(), count=old)
        yield replace(self.new, count=new, nodes={} if at_start else rollout.nodes)

    def shrinks(self, resources: Sequence[str]) -> bool:
        """Whether the old pods are no smaller, by the first resource in which they differ."""
        old = self.rollout.old or self.rollout.pod_set.admission
        sizes = [[need.get(r, 0) for r in resources] for need in (old.requests, self.new.need)]
        return sizes[0] >= sizes[1]

    def unmodelled(self) -> Iterator[str]:
        constraints, labels = self.new.constraints, self.new.labels
        yield from constraints.unmodelled
        selectors = [term.selector for term in constraints.anti_affinities]
        selectors += (rule.selector for rule in constraints.spreads if rule.selector)
        if "." in self.rollout.key.group and not all(matches(each, labels) for each in selectors):
            yield "a pod selector that may match labels that its operator adds"


def _labelled(rollout: PodSetRollout, revision: str) -> Pod:
    """With the labels that its controller adds."""
    pod, key = rollout.pod_set.admission.pod, rollout.key
    if revision == "current" and rollout.old:
        pod = rollout.old.pod
    pods = rollout.kind.pods
    added = dict.fromkeys(pods.name_labels, key.name)
    hashed = {pods.hash_label: revision} if pods.hash_label else {}
    return replace(pod, labels={**added, **pod.labels, **hashed}) if added or hashed else pod


def moments(planned: Sequence[PodSetDemand], scenario: Scenario) -> list[list[Demand]]:
    """The sets of pods that must each have a placement."""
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
