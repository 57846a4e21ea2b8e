"""The rehearsal's outcome, which leads every report."""

from collections.abc import Iterator

from podsize._model.results.fit import RehearsalCheck, RehearsalOutcome
from podsize._reports import markdown
from podsize._reports.checks.view import CheckView
from podsize._reports.json_parts import (
    InEnvironmentJson,
    NamespacedJson,
    key_json,
)
from podsize._reports.phrases import rehearsal_details, rehearsal_summary
from podsize._reports.text import heading, wrapped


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
    """What was assumed, and why the outcome is `unknown`."""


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


def _lead(check: RehearsalCheck, width: int) -> Iterator[str]:
    yield heading(f"Rehearsal: {rehearsal_summary(check)}")
    for sentence in rehearsal_details(check):
        yield from wrapped(sentence, width, 2, 4)
    yield ""


def _markdown(check: RehearsalCheck) -> list[str]:
    title = f"Rehearsal: {rehearsal_summary(check)}"
    items = (f"- {markdown.escape(sentence)}" for sentence in rehearsal_details(check))
    return markdown.titled(title, items) or [f"**{title}**"]


VIEW: CheckView[RehearsalCheck] = CheckView(
    json=lambda *_: {}, html="rehearsal.html", lead_lines=_lead, lead_markdown=_markdown
)
