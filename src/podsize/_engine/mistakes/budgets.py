"""PodDisruptionBudgets under which a pod cannot be evicted, even if every pod is ready."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.budgets import Budget, EvictionRefusal, Selected, has_scale, read_budget
from podsize._cluster.group_kinds import BUDGET, DAEMON_SET, POD
from podsize._cluster.state import ClusterState
from podsize._model.findings.codes import Mistake
from podsize._model.findings.finding import Finding
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.uncounted import Uncounted, reach_of
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of

_HANGS = "Drains, node upgrades and scale-downs hang there."


class SelectedPods(NamedTuple):
    owner: Key
    least: int
    """How many run when an autoscaler is at its minimum, and at least one."""
    most: int
    is_lasting: bool
    """Whether they run until they are evicted, and a drain has to evict them."""


def budget_findings(
    workloads: Sequence[PlannedWorkload], cluster: ClusterState, uncounted: Sequence[Uncounted]
) -> Iterator[Finding]:
    for manifest in (each for each in cluster.given if each.key[:2] == BUDGET):
        read_budget(manifest, root := manifest.root())
        yield from root.reporter.findings
    selected: dict[Key, list[SelectedPods]] = {}
    overlaps: dict[tuple[Key, ...], list[Key]] = {}
    for pods, budgets in _selected(workloads, cluster):
        for budget in budgets:
            selected.setdefault(budget.key, []).append(pods)
        if budgets[1:] and pods.is_lasting:
            overlaps.setdefault(tuple(budget.key for budget in budgets), []).append(pods.owner)
    by_key = {budget.key: budget for budget in cluster.budgets.all}
    for keys, owners in overlaps.items():
        if not cluster.given_keys.isdisjoint((*keys, *owners)):
            first, *others = sorted(keys, key=lambda key: key not in cluster.given_keys)
            text = (
                f"the pods of {_names(owners)} are also under {_names(others)}, and the API "
                f"server evicts no pod that has two budgets. {_HANGS} Narrow a selector."
            )
            yield from _warning(by_key[first], "selector", text)
    may_hide_pods = reach_of(entry for entry in uncounted if entry.is_deployed)
    for key, members in selected.items():
        lasting = [pods.owner for pods in members if pods.is_lasting]
        if not lasting or cluster.given_keys.isdisjoint((key, *lasting)):
            continue
        budget = by_key[key]
        if why := _why(budget, members, may_have_more=may_hide_pods(key.namespace)):
            text = f"no pod of {_names(lasting)} can be evicted: {why[0]}. {_HANGS} {why[1]}."
            field = "maxUnavailable" if budget.max_unavailable else "minAvailable"
            yield from _warning(budget, field, text)


def _selected(
    workloads: Sequence[PlannedWorkload], cluster: ClusterState
) -> Iterator[tuple[SelectedPods, list[Budget]]]:
    """Yield the planned pods, and the running ones that stay, that some budget selects."""
    for planned in (each for each in workloads if not each.phases):
        key = planned.key
        for each in (each for each in planned.pod_sets if each.counts.max):
            if budgets := cluster.budgets.selecting(key.namespace, each.admission.pod.labels):
                # A guess of one node says nothing of how many pods a DaemonSet has.
                counts = (2**31,) * 2 if planned.has_guessed_count else each.counts[::2]
                yield SelectedPods(key, max(counts[0], 1), counts[1], _is_lasting(key)), budgets
    planned_keys = {each.key for each in workloads}
    for pods in cluster.running.pods if cluster.existing else ():
        is_staying = pods.state == "live" and planned_keys.isdisjoint(pods.owners)
        labels, owner = pods.admission.pod.labels, pods.owners[-1]
        if is_staying and (budgets := cluster.budgets.selecting(pods.namespace, labels)):
            yield SelectedPods(owner, pods.count, pods.count, _is_lasting(owner)), budgets


def _is_lasting(owner: Key) -> bool:
    """A job ends by itself, and a drain leaves a DaemonSet's pods alone."""
    return not (owner.kind.endswith("Job") or owner[:2] == DAEMON_SET)


def _why(
    budget: Budget, members: Sequence[SelectedPods], *, may_have_more: bool
) -> tuple[str, str] | None:
    """Return the cause and the fix, or None if a pod can be evicted."""
    steady = [pods for pods in members if pods.is_lasting or pods.owner[:2] == DAEMON_SET]
    least, most = (sum(counts) for counts in zip(*(p[1:3] for p in steady), strict=True))
    bare = sum(pods.least for pods in steady if pods.owner[:2] == POD)
    unscaled = [p.owner for p in members if p.owner[:2] != POD and has_scale(p.owner[:2]) is False]

    def refusal(pods: int) -> EvictionRefusal | None:
        return budget.refusal(Selected(pods, pods, None if unscaled else pods - bare))

    match refusal(least):
        case "no-scale":
            cause = f"{budget.bound} needs the replicas of {_names(unscaled)}, which has none"
            if not any(owner[:2] == DAEMON_SET for owner in unscaled):
                cause += ". That holds while a pod of it exists, even a finished one"
            return cause, "Narrow the selector, or give those pods other labels"
        case "expects-no-pods" if budget.needs_scale:
            cause = f"{budget.bound} needs a controller's replicas, and there is no controller"
            return cause, "Give minAvailable a whole number"
        case "expects-no-pods":
            return f"it sets {budget.bound}", "Set maxUnavailable: 1"
        case None:
            return None
    if (enough := budget.fewest_replicas()) is None:
        return f"{budget.bound} needs every pod to stay", "Set maxUnavailable: 1"
    # An empty selector also counts the pods that podsize could not.
    if may_have_more and not budget.selector:
        return None
    when = "" if refusal(most) else " at the autoscaler's minimum"
    covered = counted(least, "pod")
    cause = f"{budget.bound} needs every pod to stay, as the budget covers only {covered}{when}"
    return cause, f"Set maxUnavailable: 1, or run at least {enough} pods"


def _names(keys: Sequence[Key]) -> str:
    return some_of(f"{key.kind} {key.name}" for key in keys)


def _warning(budget: Budget, field: str, text: str) -> Iterator[Finding]:
    root = budget.manifest.root()
    root["spec"][field].report(Mistake.BUDGET_BLOCKS_EVICTION, text)
    yield from root.reporter.findings
