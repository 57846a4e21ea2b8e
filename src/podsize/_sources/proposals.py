"""From an analysis to the file edits that carry it out. Nothing is written here."""

from collections.abc import Iterable

from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding, told_once
from podsize._policy.ignoring import without_ignored
from podsize._sources.generated import generated_file_warnings
from podsize._sources.source import Proposal, Source, WriteRequest, collecting


def propose(sources: Iterable[Source], request: WriteRequest) -> Proposal:
    """Raise with every change that cannot be made."""
    proposal = Proposal()
    problems: list[str] = []
    for source in sorted(sources, key=lambda source: source.write_order):
        with collecting(problems):
            proposal.add(source.propose(request))
    if problems:
        raise PodsizeError(*problems, "No file was changed.")
    proposal.findings += told_once(list(generated_file_warnings(proposal.edits)))
    proposal.findings = _heeded(proposal.findings, request)
    return proposal


def _heeded(findings: list[Finding], request: WriteRequest) -> list[Finding]:
    if not findings:
        return []
    rules = request.policy.ignore if request.policy else ()
    # The plan has already reported the faulty annotations that this also yields.
    kept = without_ignored(findings, rules, request.analysis.manifests)
    return [finding for finding in kept if finding in findings]
