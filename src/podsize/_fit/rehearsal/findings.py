"""What the rehearsal has to report."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice

from msgspec.structs import replace

from podsize._cluster.scheduling.nodes import HOSTNAME
from podsize._fit.nodes.check import NodeFit
from podsize._fit.nodes.demands import PodSetDemand
from podsize._fit.rehearsal.check import Rehearsed, Stuck
from podsize._fit.release import PodSetRollout, Release
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Code, Finding
from podsize._model.results.fit import RehearsalCheck
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of

_MOST_BLAMED = 5
"""More stuck workloads than this share one finding."""


def rehearsal_findings(rehearsed: Rehearsed) -> Iterator[Finding]:
    check, release, nodes = rehearsed.check, rehearsed.release, rehearsed.nodes
    shared = _shared_volumes(nodes, release) if nodes else {}
    untold = [
        stuck
        for rollout, stuck in rehearsed.stuck.items()
        if not rehearsed.is_told(stuck.stall)
        and not (stuck.stall.kind == "attachment" and rollout.key in shared)
    ]
    is_told = check.outcome == "stalls" and len(untold) < len(rehearsed.stuck)
    lost = {owner for pods in release.cluster.running.lost for owner in pods.owners}
    yield from _stalls(check, untold, is_told, lost)
    yield from _evictions(check)
    yield from _assumptions(release, nodes)
    yield from shared.values()
    if reasons := some_of(rehearsed.untold_doubts, "; "):
        what = "every pod starts" if release.changes_nothing else "the release comes up"
        text = f"whether {what} is unknown: {reasons}."
        yield _general(Fitting.REHEARSAL_UNKNOWN, text)


def _stalls(
    check: RehearsalCheck, stuck: Sequence[Stuck], is_told: bool, lost: Set[Key]
) -> Iterator[Finding]:
    """`is_told` means that a check's error already says that the release cannot come up."""
    fix = f" {check.fix}" if check.fix else ""
    rest = some_of(each.stall.rollout.title for each in stuck[1:])
    others = f" Others that get stuck: {rest}." if rest else ""
    always: dict[Key, Stuck] = {}
    for each in (each for each in stuck if each.runs == check.runs):
        always.setdefault(each.stall.rollout.key, each)
    are_many = len(always) > _MOST_BLAMED
    for each in islice(always.values(), 1 if are_many else None):
        rollout = each.stall.rollout
        code = Fitting.ROLLOUT_STALLS if rollout.replaces_pods else Fitting.RELEASE_STALLS
        what = (
            "its rollout never finishes" if rollout.replaces_pods else "its pods do not all start"
        )
        if rollout.key in lost and not rollout.replaces_pods:
            what = "what replaces its pods on nodes that are down stays Pending"
        text = f"{what}{_if_changed(rollout)}: {each.cause}{others if are_many else ''}{fix}"
        yield rollout.finding(code, text, "rollout" if rollout.replaces_pods else "declared")
    if stuck and not (always or is_told):
        stall, cause, runs = stuck[0]
        is_sure = check.outcome == "stalls"
        text = f"it gets stuck in {runs} of {check.runs} runs{_if_changed(stall.rollout)}"
        text += ", and no run completes" if is_sure else ""
        code = Fitting.RELEASE_STALLS if is_sure else Fitting.RELEASE_MAY_STALL
        yield stall.rollout.finding(code, f"{text}: {cause}{others}{fix}", "declared")


def _if_changed(rollout: PodSetRollout) -> str:
    return ", if its template has changed" if rollout.change == "assumed" else ""


def _general(code: Code, text: str, topic: str = "") -> Finding:
    return Finding(code.slug, code.severity, text, topic=(topic,) if topic else ())


def _evictions(check: RehearsalCheck) -> Iterator[Finding]:
    if check.evicted:
        victims = (
            ("" if each.workload.kind == "Pod" else f"{counted(each.pods, 'pod')} of ")
            + str(each.workload)
            + (f" (in {each.runs} of {check.runs} runs)" if each.runs < check.runs else "")
            for each in check.evicted
        )
        yield _general(
            Fitting.PODS_EVICTED,
            f"the release makes room by evicting pods of lower priority: {some_of(victims)}. "
            "Add nodes to keep them, or use a PriorityClass with preemptionPolicy: Never.",
        )


def _assumptions(release: Release, nodes: NodeFit | None) -> Iterator[Finding]:
    code = Fitting.REHEARSAL_ASSUMED
    if names := some_of(str(r.key) for r in release.rollouts if r.change == "assumed"):
        text = f"podsize cannot tell whether the pods of {names} change, so it assumes a rollout."
        yield _general(code, text, "rollout")
    planned = nodes.planned.items() if nodes else ()
    held = (r for r, each in planned if any(c.basis == "present-zone" for c in each.every_claim()))
    if names := some_of(rollout.title for rollout in held):
        text = f"the volumes of {names} were not given, so its pods stay in their present zones."
        yield _general(code, text, "volumes")


def _shared_volumes(nodes: NodeFit, release: Release) -> Mapping[Key, Finding]:
    """The scheduler ignores `ReadWriteOnce`, so only luck keeps such pods on one node."""
    found = {}
    for rollout, planned in nodes.planned.items():
        claims = [claim.name for claim in planned.claims if claim.access == "node"]
        rolling, pods = rollout.workload.workload.scale.rolling_update, rollout.pod_set.counts.max
        if not (claims and pods and _may_land_apart(planned, release)):
            continue
        if pods > 1:
            what, fix = "a pod hangs if it lands", "Use a StatefulSet, or a ReadWriteMany volume"
        elif rolling and rollout.may_remove == 0:
            what, fix = "a rollout hangs if the new pod lands", "Use the strategy Recreate"
        else:
            continue
        text = (
            f"claim {claims[0]} is ReadWriteOnce, so {what} on another node than the one that has "
            f"the volume. {fix}."
        )
        finding = rollout.finding(Fitting.VOLUME_ON_ONE_NODE, text, None)
        found[rollout.key] = replace(finding, topic=(*finding.topic, claims[0]))
    return found


def _may_land_apart(planned: PodSetDemand, release: Release) -> bool:
    index, demand = release.cluster.nodes, planned.new
    together = any(
        term.topology_key == HOSTNAME and term.selects(demand.key.namespace, demand.labels)
        for term in demand.constraints.affinities
    )
    has_choice = index is not None and index.eligible(demand.constraints).bit_count() > 1
    return has_choice and not (together or planned.is_mounted_apart)
