"""`write` and `recommend --write`: putting decisions into the sources."""

from collections.abc import Sequence

from podsize._app.neighbours import Neighbours
from podsize._app.planning import EnvironmentPlan, only_targets
from podsize._app.run import Listener
from podsize._model.findings.codes import Reading
from podsize._system.atomic_write import replace_files
from podsize._write.plan import Asked, propose
from podsize._write.request import Proposal as Proposal
from podsize._write.request import WriteRequest


def write(
    plans: Sequence[EnvironmentPlan], listener: Listener, *, dry_run: bool = False
) -> Proposal | None:
    """Change the files of all plans, or of none. None if an error finding stands in the way."""
    plans = [only_targets(plan) if plan.overrides else plan for plan in plans]
    findings = [finding for plan in plans for finding in plan.analysis.findings]
    # How pods are counted has no bearing on what is written.
    listener.findings([each for each in findings if each.code != Reading.COUNT_ASSUMED.slug])
    if any(finding.severity == "error" for finding in findings):
        return None
    asked = [Asked(plan.environment.contents, _request(plan)) for plan in plans]
    proposal = propose(asked, Neighbours([plan.environment for plan in plans]))
    listener.findings(proposal.findings)
    if not dry_run:
        replace_files(proposal.edits)
    return proposal


def _request(plan: EnvironmentPlan) -> WriteRequest:
    contents, is_targeted = plan.environment.contents, plan.overrides.only is not None
    return WriteRequest(contents, plan.analysis, plan.policy, is_targeted=is_targeted)
