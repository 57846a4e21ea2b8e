"""`write` and `recommend --write`: putting decisions into the sources."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain

from podsize._app.planning import EnvironmentPlan, only_targets, plan_environment
from podsize._app.run import Listener, Run
from podsize._app.trials import CheckoutTrials
from podsize._model.findings.codes import Reading, Sizing, Writing
from podsize._model.findings.finding import Finding
from podsize._policy.overrides.flags import Overrides
from podsize._system.atomic_write import FileEdit as FileEdit
from podsize._system.atomic_write import replace_files, undo_interrupted
from podsize._write.plan import propose
from podsize._write.request import Proposal as Proposal
from podsize._write.request import WriteRequest

_GAPS = {
    code.slug
    for code in (Reading.NOT_COUNTED, Reading.UNKNOWN_KIND, *Sizing.codes(), *Writing.codes())
}
"""These say that a size is not read or not decided as the user may expect."""
_OF_DECISIONS = {code.slug for code in Sizing.codes() if code is not Sizing.IGNORED_ANNOTATION}
"""A plan that decides nothing has none of these, so it takes no such plan to tell them new."""


def write(
    plans: Sequence[EnvironmentPlan],
    listener: Listener,
    *,
    dry_run: bool = False,
    also: Sequence[FileEdit] = (),
    is_whole: bool = False,
) -> Proposal | None:
    """Change the files of all plans, or of none. Return None if an error stands in the way.

    `also` are edits of other files, which are made in the same step. With `is_whole`, the
    listener also gets the findings that have no bearing on the write.
    """
    plans = [only_targets(plan) if plan.overrides else plan for plan in plans]
    findings = [finding for plan in plans for finding in plan.analysis.findings]
    if errors := [finding for finding in findings if finding.severity == "error"]:
        listener.findings(findings if is_whole else errors)
        return None
    environments, requests = [plan.environment for plan in plans], list(map(_request, plans))
    with ExitStack() as trials_last:
        trials = CheckoutTrials(environments, listener, trials_last)
        proposal = propose(requests, trials)
    proposal.edits += also
    shown = findings if is_whole else chain.from_iterable(map(_bearing, plans, requests))
    listener.findings([*proposal.findings, *shown])
    if not dry_run:
        replace_files(proposal.edits, trials.checkout)
    return proposal


def _bearing(plan: EnvironmentPlan, request: WriteRequest) -> list[Finding]:
    """Choose the findings that bear on the write. `podsize plan` shows the others.

    They are those that the change brings about, the warnings on an object that changes, and,
    unless the write has targets, the warnings that it may have missed something.
    """
    # How pods are counted has no bearing on what is written.
    findings = [f for f in plan.analysis.findings if f.code != Reading.COUNT_ASSUMED.slug]
    changed = request.changed_keys()
    is_whole = plan.overrides.only is None or not changed

    def is_relevant(finding: Finding) -> bool:
        if finding.code in _OF_DECISIONS:
            return True
        is_gap = is_whole and (finding.key is None or finding.code in _GAPS)
        return finding.severity != "info" and (finding.key in changed or is_gap)

    if all(map(is_relevant, findings)):
        return findings
    untouched = Overrides(only=frozenset())
    before = plan_environment(plan.environment, plan.policy, untouched, plan.node_count)
    old = set(map(_identity, before.analysis.findings))
    return [each for each in findings if is_relevant(each) or _identity(each) not in old]


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.cause or (finding.key, finding.text)


def undo_interrupted_write(run: Run, *, dry_run: bool) -> None:
    """This comes before anything is read, as half a write would be taken for the user's values."""
    for note in undo_interrupted(run.spec.paths, run.checkout, dry_run=dry_run):
        run.listener.note(f"note: {note}")


def _request(plan: EnvironmentPlan) -> WriteRequest:
    contents, is_targeted = plan.environment.contents, plan.overrides.only is not None
    return WriteRequest(
        contents, plan.analysis, plan.policy, plan.environment.reader, is_targeted=is_targeted
    )
