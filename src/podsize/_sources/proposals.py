"""From an analysis to the file edits that carry it out. Nothing is written here."""

from collections.abc import Iterable

from msgspec import Struct

from podsize._engine.rendering import Change, changes_of
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import position_of
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._policy.ignoring import without_ignored
from podsize._sources.helm.writing import ChartWriter
from podsize._sources.inputs import Inputs, collecting
from podsize._sources.kustomize.writing import overlay_edits, stale_patch_notes
from podsize._sources.replacing import FileEdit
from podsize._yaml.rewriting import ObjectRewrite, splices_for
from podsize._yaml.source import Place, TextFile


class Proposal(Struct):
    edits: list[FileEdit] = []
    findings: list[Finding] = []
    advice: list[str] = []
    """What the user has to do for the edits to take effect."""


def propose(inputs: Inputs, analysis: Analysis, policy: PolicySpec | None) -> Proposal:
    """Raise with every change that cannot be made."""
    changes = {id(change.manifest.document): change for change in changes_of(analysis)}
    proposal, ignored = Proposal(), (policy or PolicySpec()).ignore
    problems: list[str] = []
    for source, revisions in _by_file(changes.values()).items():
        with collecting(problems):
            proposal.edits.append(FileEdit(source, splices_for(revisions)))
    for overlay in inputs.overlays:
        with collecting(problems):
            proposal.edits += overlay_edits(overlay, [changes[id(d)] for d in overlay.documents])
            proposal.advice += stale_patch_notes(overlay)
    for chart in inputs.charts:
        own = [changes[id(document)] for document in chart.documents]
        writer = ChartWriter(chart, own, analysis.workloads, policy)
        with collecting(problems):
            proposal.edits += writer.edits()
        found = without_ignored(writer.findings, ignored, (c.manifest for c in own))
        proposal.findings += (finding for finding in found if finding in writer.findings)
        proposal.advice += writer.advice
    if problems:
        raise PodsizeError(*problems, "No file was changed.")
    return proposal


def _by_file(changes: Iterable[Change]) -> dict[TextFile, list[ObjectRewrite]]:
    files: dict[TextFile, list[ObjectRewrite]] = {}
    for change in changes:
        place = position_of(change.manifest.document)
        if isinstance(place, Place) and change.is_real:
            revision = ObjectRewrite(place, change.data, change.added, change.declared)
            files.setdefault(place.excerpt.source, []).append(revision)
    return files
