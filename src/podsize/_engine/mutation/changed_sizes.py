"""Sizes that a VPA, Autopilot or another webhook changes on a pod's way in.

The plan shows the sizes as written, since the changes cannot be foreseen exactly. The checks run
again with the larger sizes, and where that changes a verdict, `fits` becomes `unknown`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._cluster.group_kinds import POD
from podsize._cluster.state import ClusterState
from podsize._engine.mutation import autopilot
from podsize._engine.mutation.observing import Observations
from podsize._kinds.autoscalers import Horizontal, Vertical
from podsize._model.findings.codes import Injecting
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import AUTOPILOT_ADJUSTMENT
from podsize._model.objects.pod import Container, pod_total
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload
from podsize._model.results.fit import Fit, paired
from podsize._model.values.amounts import Amounts, human_amount, larger

_Checked = tuple[Fit, list[Finding]]
_AUTOPILOT = "Autopilot"


class SizeChange(NamedTuple):
    by: str
    container: str
    before: Amounts | None
    """The requests that were changed. None for an estimate, which is not reported."""
    requests: Amounts
    limits: Amounts = {}
    advice: str = ""


class ChangedSizes:
    def __init__(
        self,
        cluster: ClusterState,
        observations: Observations | None,
        autoscalers: Sequence[Horizontal | Vertical],
    ) -> None:
        self._cluster, self._observations = cluster, observations
        self._verticals = {a.target.place: a for a in autoscalers if isinstance(a, Vertical)}
        self._is_autopilot = any(
            key[:2] != POD and dig(manifest.data, AUTOPILOT_ADJUSTMENT)
            for key, manifest in cluster.existing.items()
        )

    def checked(
        self,
        workloads: Sequence[PlannedWorkload],
        check: Callable[[Sequence[PlannedWorkload]], _Checked],
    ) -> _Checked:
        notes: list[Finding] = []
        raised: dict[int, PlannedPodSet] = {}
        for workload in workloads:
            for pod_set in workload.pod_sets:
                if changes := list(self._changes(workload, pod_set)):
                    notes += _notes(workload, pod_set, changes)
                    if changed := _raised(pod_set, changes):
                        raised[id(pod_set)] = changed
        fit, findings = check(workloads)
        if raised:
            larger_only = {
                id(each): replace(each, admission=raised[id(each)].admission)
                for workload in workloads
                for each in workload.pod_sets
                if id(each) in raised
            }
            pairs = paired(fit, check([_with_pod_sets(w, larger_only) for w in workloads])[0])
            places = {p.scope.namespace for p in pairs if p.old != p.new}
            doubted = {
                id(each): replace(each, source=raised[id(each)].source)
                for workload in workloads
                for each in workload.pod_sets
                if id(each) in raised and places & {None, workload.key.namespace}
            }
            if doubted:
                fit, findings = check([_with_pod_sets(w, doubted) for w in workloads])
        return fit, [*notes, *findings]

    def _changes(self, workload: PlannedWorkload, pod_set: PlannedPodSet) -> Iterator[SizeChange]:
        if self._is_autopilot:
            yield from self._by_autopilot(workload, pod_set)
        if vertical := self._verticals.get(workload.key[1:]):
            yield from self._by_vertical(vertical, pod_set)
        if self._observations:
            for change in self._observed(self._observations, workload, pod_set):
                # A VPA explains a size above its new cap, and will not give it again.
                requests = change.requests
                if not vertical or vertical.capped(change.container, requests) == requests:
                    yield change

    def _by_autopilot(
        self, workload: PlannedWorkload, pod_set: PlannedPodSet
    ) -> Iterator[SizeChange]:
        pod, running = pod_set.admission.pod, self._cluster.existing.get(workload.key)
        requests = {each.name: each.requests for each in pod.containers if each.role == "app"}
        records = list(autopilot.recorded(running.data)) if running else []
        if requests == {name: before for name, before, _ in records}:
            yield from (SizeChange(_AUTOPILOT, *record) for record in records)
        else:
            sizes = autopilot.estimated(pod, is_daemon=workload.workload.scale.per_node)
            yield from (SizeChange(_AUTOPILOT, name, None, after) for name, after in sizes.items())

    def _by_vertical(self, vertical: Vertical, pod_set: PlannedPodSet) -> Iterator[SizeChange]:
        stored = self._cluster.existing.get(vertical.manifest.key, vertical.manifest)
        advice = Field.quiet(stored.data)["status"]["recommendation"]
        entries = advice["containerRecommendations"].items()
        targets = {entry["containerName"].text(): entry["target"].amounts() for entry in entries}
        for each in pod_set.admission.pod.containers:
            least = vertical.least(each.name)
            raised = {r: n for r, n in least.items() if n > each.requests.get(r, 0)}
            advised = {r: max(n, least.get(r, 0)) for r, n in targets.get(each.name, {}).items()}
            target = vertical.capped(each.name, larger(raised, advised))
            if requests := {r: n for r, n in target.items() if vertical.changes(each.name, r)}:
                limits = {
                    r: each.limits[r] * n // each.requests[r]
                    for r, n in requests.items()
                    if r in each.limits and each.requests[r]
                }
                by = f"VPA {vertical.manifest.key.name}"
                yield SizeChange(
                    by, each.name, each.requests, requests, limits, self._cap(requests)
                )

    def _cap(self, requests: Amounts) -> str:
        """Advise a `maxAllowed` if no node that there is, or that a pool adds, has that much."""
        nodes = self._cluster.nodes.nodes if self._cluster.nodes else ()
        bounds = (bound for pool in self._cluster.growing_pools for bound in pool.bounds)
        sizes = [*(node.allocatable for node in nodes), *(b.most_allocatable for b in bounds)]
        for resource, amount in sorted(requests.items()):
            most = max((size.get(resource, amount) for size in sizes), default=amount)
            if most < amount:
                return (
                    f"The largest node has {human_amount(resource, most)}, so no such pod starts. "
                    f"Give the VPA a maxAllowed for {resource} below that."
                )
        return ""

    def _observed(
        self, observations: Observations, workload: PlannedWorkload, pod_set: PlannedPodSet
    ) -> list[SizeChange]:
        """Return how running pods differ from the plan, unless a rollout explains it. It does if
        some pods are as planned, and no ReplicaSet shows that the others were changed.
        """
        planned = {each.name: each for each in pod_set.admission.pod.containers}
        rules, changes = self._cluster.rules.of(workload.key.namespace), list[SizeChange]()
        certain: list[SizeChange] = []
        all_differ = True
        for pods in observations.pods_of(workload.workload, pod_set.source):
            running = pods.admission.pod.containers
            odd = [c for c in running if c.name in planned and not _is_like(c, planned[c.name])]
            template = (
                next(observations.templates(pods, pod_set.source.name), None) if odd else None
            )
            if template is None:
                all_differ = False
                continue
            then = {each.name: each for each in admit(template.pod_set.pod, rules).pod.containers}
            odd = [
                each for each in odd if each.name in then and not _is_like(each, then[each.name])
            ]
            all_differ = all_differ and bool(odd)
            by = "a webhook or a resize"
            found = [
                SizeChange(by, c.name, then[c.name].requests, c.requests, c.limits) for c in odd
            ]
            changes += found
            if template.data.get("kind") == "ReplicaSet":
                certain += found
        return changes if all_differ else certain


def _is_like(first: Container, second: Container) -> bool:
    return (first.requests, first.limits) == (second.requests, second.limits)


def _notes(
    workload: PlannedWorkload, pod_set: PlannedPodSet, changes: Sequence[SizeChange]
) -> list[Finding]:
    reporter = workload.workload.manifest.reporter()
    for by, name, before, after, _, advice in changes:
        if moved := [r for r in sorted(after) if before is not None and before.get(r) != after[r]]:
            sizes = " and ".join(f"{human_amount(r, after[r])} of {r}" for r in moved)
            text = f"container {name} requests {sizes} in the cluster, as {by} changes its size. "
            text += advice or "The totals count what is written: write the real size to count that."
            path = () if pod_set.source.holder else pod_set.source.path
            reporter.report(Injecting.SIZE_CHANGED, path, text)
            break
    return list(reporter.findings)


def _raised(pod_set: PlannedPodSet, changes: Sequence[SizeChange]) -> PlannedPodSet | None:
    old = pod_set.admission
    containers = {each.name: each for each in old.pod.containers}
    for change in (change for change in changes if change.container in containers):
        each = containers[change.container]
        requests, limits = (
            larger(each.requests, change.requests),
            larger(each.limits, change.limits),
        )
        # Autopilot without bursting sets each limit to its request.
        floors = {r: n for r, n in requests.items() if r in limits or change.by == _AUTOPILOT}
        containers[each.name] = each.sized(requests, larger(limits, floors))
    pod = replace(old.pod, containers=tuple(containers.values()))
    if pod == old.pod:
        return None
    new = replace(
        old, pod=pod, requests=pod_total(pod, "requests"), limits=pod_total(pod, "limits")
    )
    doubts = (*pod_set.source.doubts, f"{changes[0].by} may raise the sizes past what fits")
    return replace(pod_set, admission=new, source=replace(pod_set.source, doubts=doubts))


def _with_pod_sets(workload: PlannedWorkload, new: Mapping[int, PlannedPodSet]) -> PlannedWorkload:
    return replace(workload, pod_sets=tuple(new.get(id(each), each) for each in workload.pod_sets))
