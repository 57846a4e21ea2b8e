"""`write` and `recommend --write`: putting decisions into the sources."""

import os
from collections.abc import Sequence

from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Listener
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._sources.proposals import propose
from podsize._sources.replacing import FileEdit, replace_files
from podsize._sources.source import Proposal as Proposal
from podsize._sources.source import WriteRequest


def write(
    plans: Sequence[EnvironmentPlan], listener: Listener, *, dry_run: bool = False
) -> Proposal | None:
    """Change the files of all plans, or of none. None if an error finding stands in the way."""
    findings = [finding for plan in plans for finding in plan.analysis.findings]
    # How pods are counted has no bearing on what is written.
    listener.findings([each for each in findings if each.code != Reading.COUNT_ASSUMED.slug])
    if any(finding.severity == "error" for finding in findings):
        return None
    proposal = Proposal()
    asked = [(p.environment.contents.sources, WriteRequest(p.analysis, p.policy)) for p in plans]
    whole_run = [(source, request) for sources, request in asked for source in sources]
    for sources, request in asked:
        request.whole_run = whole_run
        proposal.add(propose(sources, request))
    proposal = _once(proposal) if len(plans) > 1 else proposal
    listener.findings(proposal.findings)
    if not dry_run:
        replace_files(proposal.edits)
    return proposal


def _once(proposal: Proposal) -> Proposal:
    """Environments may share a file, if they all want the same in it."""
    edits: dict[str, FileEdit] = {}
    for edit in proposal.edits:
        if edits.setdefault(os.path.realpath(edit.source.name), edit).content() != edit.content():
            cause = "two environments would change it differently. Choose one with --env."
            raise PodsizeError(f"{edit.source.name}: {cause}", "No file was changed.")
    findings, advice = dict.fromkeys(proposal.findings), dict.fromkeys(proposal.advice)
    return Proposal(list(edits.values()), list(findings), list(advice))
