"""The queues' result, and the release as they let it in."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from podsize._fit.queues.apply_flavors import as_admitted
from podsize._fit.queues.decisions import WORST_FIRST, QueueDecision
from podsize._fit.queues.kueue.deciding import decide_kueue
from podsize._fit.queues.uncounted import UncountedObjects
from podsize._fit.queues.volcano.deciding import decide_volcano
from podsize._fit.release import Release
from podsize._fit.result import CheckReport
from podsize._model.objects.manifest import KUEUE, VOLCANO
from podsize._model.results.fit import worst
from podsize._model.results.queues import VERDICTS, QueueCheck


class QueueReport(CheckReport, frozen=True, kw_only=True):
    release: Release
    """Each queued workload in it has the flavors and pods that its queue would grant."""
    decisions: Mapping[int, QueueDecision]
    """The key is the `id` of a workload in `release`."""


def admit_queues(release: Release) -> QueueReport | None:
    cluster = release.cluster
    uncounted = UncountedObjects(release)
    parts = decide_kueue(release, uncounted), decide_volcano(release, uncounted)
    by_manifest: dict[int, list[QueueDecision]] = {}
    for each in (each for part in parts for each in part.each):
        by_manifest.setdefault(id(each.manifest), []).append(each)
    if not (by_manifest or any(m.key.group in (KUEUE, VOLCANO) for m in cluster.given)):
        return None
    places = {id(manifest): place for place, manifest in enumerate(cluster.given)}
    ordered = [_joined(by_manifest[m]) for m in sorted(by_manifest, key=lambda m: places.get(m, 0))]
    changed = {id(d.planned): as_admitted(d.planned, d.granted) for d in ordered if d.planned}
    admitted = release.with_workloads([changed.get(id(w), w) for w in release.in_input_order])
    decisions = {id(changed[id(each.planned)]): each for each in ordered if each.planned}
    entries = tuple(each.entry for each in ordered)
    verdict = worst(VERDICTS[entry.outcome] for entry in entries)
    uses = tuple(use for part in parts for use in part.uses)
    refused = {each.workload for each in entries if each.outcome == "never"}
    of_queues = *cluster.queue_objects.findings, *parts[0].findings
    return QueueReport(
        QueueCheck({"declared": verdict} if entries else {}, entries, uses),
        [*of_queues, *(finding for each in ordered for finding in each.findings)],
        parts[0].unlisted | parts[1].unlisted,
        {gang: "does-not-fit" for gang in admitted.gangs if gang.key in refused},
        release=admitted,
        decisions=decisions,
    )


def _joined(decisions: Sequence[QueueDecision]) -> QueueDecision:
    """A workload may pass through both systems, or have pod sets in several queues."""
    # Volcano's usual answer without its Queues must not hide Kueue's.
    shown = min(decisions, key=lambda d: (d.is_counted, WORST_FIRST.index(d.entry.outcome)))
    return replace(
        shown,
        findings=[finding for each in decisions for finding in each.findings],
        granted={name: grant for each in decisions for name, grant in each.granted.items()},
    )
