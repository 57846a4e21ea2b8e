"""The rehearsal's outcome, which leads every report."""

from collections.abc import Iterator
from typing import TypedDict

from podsize._model.results.fit import RehearsalCheck, RehearsalOutcome
from podsize._model.values.keys import Key
from podsize._reports import markdown
from podsize._reports.checks.view import CheckView
from podsize._reports.phrases import rehearsal_details, rehearsal_summary
from podsize._reports.text import heading, wrapped


class _WorkloadKeyJson(TypedDict):
    kind: str
    namespace: str
    name: str


class StuckJson(_WorkloadKeyJson):
    cause: str
    runs: int


class EvictedJson(_WorkloadKeyJson):
    pods: int
    runs: int


class RehearsalJson(TypedDict):
    outcome: RehearsalOutcome
    runs: int
    completed: int
    evicted: list[EvictedJson]
    stuck: list[StuckJson]
    fix: str | None
    notes: list[str]


def rehearsal_json(check: RehearsalCheck) -> RehearsalJson:
    return {
        "outcome": check.outcome,
        "runs": check.runs,
        "completed": check.completed,
        "evicted": [{**_named(e.workload), "pods": e.pods, "runs": e.runs} for e in check.evicted],
        "stuck": [{**_named(s.workload), "cause": s.cause, "runs": s.runs} for s in check.stuck],
        "fix": check.fix,
        "notes": list(check.notes),
    }


def _named(key: Key) -> _WorkloadKeyJson:
    return {"kind": key.kind, "namespace": key.namespace, "name": key.name}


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
    json=lambda _: {}, html="rehearsal.html", lead_lines=_lead, lead_markdown=_markdown
)
