"""The one command that a reader of a plan should run next."""

import shlex
from collections.abc import Sequence
from glob import escape

from podsize._model.results.analysis import Analysis
from podsize._reports.environments import by_cause
from podsize._reports.plan import overview

_COUNTING_FLAGS = {
    "--fetch": "to download and count what is remote",
    "--helmfile": "to count the helmfile, if you trust it",
}


def next_step(
    analyses: Sequence[Analysis], paths: Sequence[str] | None, *, knows_cluster: bool
) -> str:
    """`paths` is None if the command had options too. They may hold secrets, so none is echoed."""

    def plan(purpose: str, *flags: str) -> str:
        if paths is None:
            return f"Next, {purpose}: run it with {shlex.join(flags)}"
        return f"Next, {purpose}: {shlex.join(['podsize', 'plan', *paths, *flags])}"

    def errors_in(analysis: Analysis) -> bool:
        return any(finding.severity == "error" for finding in analysis.findings)

    ranked = overview.by_interest(analyses)
    failing = next(filter(errors_in, ranked), None)
    if failing and len(analyses) == 1:
        return "Next: mend the first error, and plan again."
    if failing:
        return plan("to see its errors and sizes", "--env", escape(failing.environment or ""))
    causes = by_cause(entry for each in analyses for entry in each.uncounted)
    for first, *_ in causes[: overview.MOST_CAUSES]:
        for flag, purpose in _COUNTING_FLAGS.items():
            if flag in first.way_out:
                return plan(purpose, flag)
    counted = next((each for each in ranked if each.workloads), None)
    if counted is None:
        is_partial = any(each.uncounted for each in analyses)
        return "Next: mend what is not counted, and plan again." if is_partial else ""
    if len(analyses) > 1:
        return plan("to see one environment", "--env", escape(counted.environment or ""))
    if not knows_cluster:
        return plan("to check it against your cluster", "--cluster")
    return "Next, to size it by real usage: run podsize recommend with --prometheus URL"
