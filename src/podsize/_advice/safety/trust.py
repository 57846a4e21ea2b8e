"""Usage that shows too little to cut by: that of a container that restarts, or that is stale."""

from collections import Counter

import numpy as np

from podsize._advice.safety.limits import lower_nothing
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._advice.usage.history import DAY, date_of, joined, span
from podsize._model.findings.codes import Usage
from podsize._model.wording import counted

_RECURRING = 3
"""From this many restarts on, they have a rhythm and are urgent."""


def allow_for_restarts(subject: Subject, need: ResourceNeed) -> None:
    """A program that runs out of heap or fails its probe dies young, and so looks small."""
    restarts = [each for history in subject.histories for each in history.restarts]
    if not restarts:
        return
    causes = Counter[str]()
    for each in restarts:
        causes[each.reason] += each.times
    count, cause = causes.total(), next((c for c, _ in causes.most_common() if c), "")
    first, last = min(each.time for each in restarts), max(each.time for each in restarts)
    reason = f"It restarted {counted(count, 'time')}{f' ({cause})' if cause else ''}"
    reason += f", last on {date_of(last)}."
    usual_pause = (last - first) / (count - 1) if count >= _RECURRING else 0
    _, end = span(subject.histories) or (0, last)
    if end - last > max(DAY, 2 * usual_pause):
        need.reasons.append(reason)
        return
    need.is_crashing = count >= _RECURRING
    if cause == "OOMKilled" and any(history.kills for history in subject.histories):
        need.reasons.append(reason)  # The kill has its own finding.
    else:
        fix = "Nothing is lowered while that goes on. Look at kubectl logs --previous."
        need.remark(Usage.RESTARTING, reason, fix)
    for resource in NAMES:
        lower_nothing(subject, need, resource, "It still restarts")


def allow_for_staleness(subject: Subject, need: ResourceNeed) -> None:
    """A pause is no sign of staleness if it paused that long before, as a weekly job does."""
    for resource in need.requests:
        times = np.unique(joined(history.series[resource] for history in subject.histories).times)
        pauses = np.sort(np.diff(times))
        # A service's one long gap was an outage, and only a second one makes it a habit.
        usual = pauses[-1 if subject.is_job else -2 :][:1].max(initial=0)
        if len(times) and subject.until - times[-1] > max(DAY, 1.5 * usual):
            need.stale_since = float(times[-1])
            lower_nothing(subject, need, resource, f"Its usage ends on {date_of(times[-1])}")
