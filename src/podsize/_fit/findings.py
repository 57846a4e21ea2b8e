"""Words the checks' evidence in the light of the rehearsal, so that each cause is told once."""

from msgspec.structs import replace

from podsize._cluster.group_kinds import POD
from podsize._fit.rehearsal.check import Rehearsed
from podsize._fit.release import PodSetRollout
from podsize._fit.result import (
    ALL_NODES,
    CheckReport,
    CheckResult,
    Evidence,
    Shortfall,
    Stall,
    Undecided,
)
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding


def worded(result: CheckResult, rehearsed: Rehearsed | None = None) -> CheckReport:
    findings = (_finding(evidence, rehearsed) for evidence in result.evidence)
    return CheckReport(result.check, list(filter(None, findings)), result.unlisted, result.gangs)


def _finding(evidence: Evidence, rehearsed: Rehearsed | None) -> Finding | None:
    """Return None where the rehearsal's own finding says it better."""
    match evidence:
        case Shortfall():
            return _shortfall(evidence, rehearsed)
        case Stall():
            return _stall(evidence, rehearsed)
        case Undecided(room, describe):
            stalls = rehearsed and rehearsed.check.outcome == "stalls"
            return None if rehearsed and stalls and room in rehearsed.full_rooms else describe()
    return evidence


def _shortfall(shortfall: Shortfall, rehearsed: Rehearsed | None) -> Finding | None:
    if rehearsed and shortfall.scenario == "rollout" and shortfall.room in rehearsed.full_rooms:
        return None
    finding = shortfall.describe()
    completes = rehearsed and rehearsed.played.completed and finding.key not in rehearsed.refused
    if shortfall.bars_declared_pods and completes:
        remark = "This release gets through all the same: it does not make all these pods at once."
        return replace(finding, severity="warning", text=f"{finding.text} {remark}")
    return finding


def _stall(stall: Stall, rehearsed: Rehearsed | None) -> Finding | None:
    """A check shows that some rollout would stall. The rehearsal shows whether this one does."""
    room, rollout, cause = stall
    if rehearsed and rollout.replaces_pods and rollout.key in rehearsed.stuck_keys:
        return None
    under = "" if room == ALL_NODES else f" under {room.kind} {room.name}"
    text = f"a rollout can never finish{under}: {cause()}"
    if rehearsed and (reason := _why_spared(rollout, rehearsed)):
        text += f" {reason}, so only a later one is at risk."
        return rollout.finding(Fitting.ROLLOUT_STALLS, text, "rollout", "warning")
    return rollout.finding(Fitting.ROLLOUT_STALLS, text, "rollout")


def _why_spared(rollout: PodSetRollout, rehearsed: Rehearsed) -> str:
    """Say why this release does not run into the stall. The text is empty if it may."""
    key, cluster = rollout.key, rehearsed.release.cluster
    if rollout.replaces_pods:
        gets_through = rehearsed.played.gets_through(key) and key not in rehearsed.refused
        return "This rollout gets through in the rehearsal" if gets_through else ""
    if rollout.change == "unchanged":
        is_idle = rehearsed.release.changes_nothing
        return "No rollout is under way" if is_idle else "This release leaves its pods alone"
    may_exist = all(cluster.listing.missing(kind, key.namespace) for kind in (POD, key[:2]))
    return "This release installs it" if cluster.existing and not may_exist else ""
