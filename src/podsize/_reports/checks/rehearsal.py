"""The rehearsal's outcome, which leads every report."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import RehearsalCheck, RehearsalOutcome, StuckWorkload
from podsize._reports import markdown
from podsize._reports.checks.view import CheckView
from podsize._reports.json_parts import (
    InEnvironmentJson,
    NamespacedJson,
    key_json,
)
from podsize._reports.text import heading, wrapped

_MOST_LISTED = 5
_OWN_CODES = {
    Fitting.ROLLOUT_STALLS.slug,
    Fitting.RELEASE_STALLS.slug,
    Fitting.RELEASE_MAY_STALL.slug,
    Fitting.REHEARSAL_UNKNOWN.slug,
    Fitting.PODS_EVICTED.slug,
}


class StuckJson(NamespacedJson, InEnvironmentJson):
    """A workload that does not come up."""

    cause: str
    """Why, in Kubernetes' words."""
    runs: int
    """The number of runs in which that happened."""


class EvictedJson(NamespacedJson, InEnvironmentJson):
    """A running workload that loses pods to the release."""

    pods: int
    """The most pods that it lost in any run."""
    runs: int
    """The number of runs in which that happened."""


class RehearsalJson(InEnvironmentJson):
    """The release, played several times. Of several environments, this is the worst one's, with the
    lists of all.
    """

    outcome: RehearsalOutcome
    """How the runs ended."""
    runs: int
    """The number of runs."""
    completed: int
    """The number of runs in which everything came up."""
    evicted: list[EvictedJson]
    """The workloads that lose pods."""
    stuck: list[StuckJson]
    """The workloads that do not come up."""
    fix: str | None
    """A change with which every run completes, if podsize found one."""
    notes: list[str]
    """What was assumed, and why the outcome is `unknown`. In a joined list, each note starts with
    its environment, as in `in production: `.
    """


def rehearsal_json(check: RehearsalCheck, environment: str | None) -> RehearsalJson:
    return {
        "outcome": check.outcome,
        "runs": check.runs,
        "completed": check.completed,
        "evicted": [
            {**key_json(e.workload), "pods": e.pods, "runs": e.runs, "environment": environment}
            for e in check.evicted
        ],
        "stuck": [
            {**key_json(s.workload), "cause": s.cause, "runs": s.runs, "environment": environment}
            for s in check.stuck
        ],
        "fix": check.fix,
        "notes": list(check.notes),
        "environment": environment,
    }


def _summary(check: RehearsalCheck) -> str:
    words = check.outcome.replace("-", " ")
    return f"{words} ({check.completed} of {check.runs} runs completed)" if check.runs else words


def rehearsal_details(check: RehearsalCheck) -> Iterator[str]:
    for stuck in check.stuck[:_MOST_LISTED]:
        often = f" in {stuck.runs} of {check.runs} runs" if stuck.runs < check.runs else ""
        yield f"{stuck.workload} gets stuck{often}: {stuck.cause}"
    if len(check.stuck) > _MOST_LISTED:
        yield f"{len(check.stuck) - _MOST_LISTED:,} more get stuck. The JSON has them all."
    if check.evicted:
        names = ", ".join(str(each.workload) for each in check.evicted[:_MOST_LISTED])
        more = len(check.evicted) - _MOST_LISTED
        yield f"It evicts pods of {names}{f', and {more:,} more' if more > 0 else ''}."
    if check.fix:
        yield f"A fix with which every run completes: {check.fix[0].lower()}{check.fix[1:]}"
    yield from (f"{note[0].upper()}{note[1:]}." for note in check.notes[:_MOST_LISTED])


def _untold(check: RehearsalCheck, findings: Sequence[Finding]) -> RehearsalCheck:
    """Leave out what the findings say. A policy may ignore those, and then it stays."""
    own = [each for each in findings if each.code in _OWN_CODES]
    said = "\n".join(each.message for each in own)

    def is_told(stuck: StuckWorkload) -> bool:
        # A finding counts all that always get stuck, even if it names only a few.
        is_counted = stuck.runs == check.runs or str(stuck.workload) in said
        return is_counted and stuck.cause in said

    return replace(
        check,
        stuck=tuple(each for each in check.stuck if not is_told(each)),
        evicted=() if any(f.code == Fitting.PODS_EVICTED.slug for f in own) else check.evicted,
        fix=check.fix if check.fix and check.fix not in said else None,
        notes=tuple(note for note in check.notes if note not in said),
    )


def _lead(check: RehearsalCheck, findings: Sequence[Finding], width: int) -> Iterator[str]:
    yield heading(f"Rehearsal: {_summary(check)}")
    for sentence in rehearsal_details(_untold(check, findings)):
        yield from wrapped(sentence, width, 2, 4)
    yield ""


def _markdown(check: RehearsalCheck, findings: Sequence[Finding]) -> list[str]:
    title = f"Rehearsal: {_summary(check)}"
    sentences = rehearsal_details(_untold(check, findings))
    items = (f"- {markdown.escape(sentence)}" for sentence in sentences)
    return markdown.titled(title, items) or [f"**{title}**"]


VIEW: CheckView[RehearsalCheck] = CheckView(
    json=lambda *_: {}, html="rehearsal.html", lead_lines=_lead, lead_markdown=_markdown
)
