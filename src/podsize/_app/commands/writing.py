"""`write` and `recommend --write`: putting decisions into the sources."""

from collections.abc import Sequence
from contextlib import ExitStack

from podsize._app.planning import EnvironmentPlan, only_targets
from podsize._app.run import Listener, Run
from podsize._app.trials import CheckoutTrials
from podsize._model.findings.codes import Reading
from podsize._system.atomic_write import FileEdit as FileEdit
from podsize._system.atomic_write import replace_files, undo_interrupted
from podsize._write.plan import propose
from podsize._write.request import Proposal as Proposal
from podsize._write.request import WriteRequest


def write(
    plans: Sequence[EnvironmentPlan],
    listener: Listener,
    *,
    dry_run: bool = False,
    also: Sequence[FileEdit] = (),
) -> Proposal | None:
    """Change the files of all plans, or of none. None if an error finding stands in the way.

    `also` are edits of other files, which are made in the same step.
    """
    plans = [only_targets(plan) if plan.overrides else plan for plan in plans]
    findings = [finding for plan in plans for finding in plan.analysis.findings]
    # How pods are counted has no bearing on what is written.
    listener.findings([each for each in findings if each.code != Reading.COUNT_ASSUMED.slug])
    if any(finding.severity == "error" for finding in findings):
        return None
    environments = [plan.environment for plan in plans]
    with ExitStack() as trials_last:
        trials = CheckoutTrials(environments, listener, trials_last)
        proposal = propose(list(map(_request, plans)), trials)
    proposal.edits += also
    listener.findings(proposal.findings)
    if not dry_run:
        replace_files(proposal.edits, trials.checkout)
    return proposal


def undo_interrupted_write(run: Run, *, dry_run: bool) -> None:
    """This comes before anything is read, as half a write would be taken for the user's values."""
    for note in undo_interrupted(run.spec.paths, run.checkout, dry_run=dry_run):
        run.listener.note(f"note: {note}")


def _request(plan: EnvironmentPlan) -> WriteRequest:
    contents, is_targeted = plan.environment.contents, plan.overrides.only is not None
    return WriteRequest(contents, plan.analysis, plan.policy, is_targeted=is_targeted)
