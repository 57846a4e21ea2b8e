"""What is left to say of the final sizes: what they risk, and what could not be checked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._advice.rounding import rounded_text
from podsize._advice.safety.limits import is_hit, with_margin
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._advice.usage.history import ContainerHistory, date_of
from podsize._advice.usage.presence import running_at_end
from podsize._model.findings.codes import Scaling, Usage
from podsize._model.findings.finding import Code, Finding, Severity
from podsize._model.objects.pod import Resources
from podsize._model.results.recommendation import Backtest, Urgency
from podsize._model.values.amounts import CPU, MEMORY, human_amount

KEEP_QOS = (
    "It may be evicted sooner, and gets no cores of its own. "
    "To keep the class, set keepQos in the policy's recommend."
)

_MUCH_CPU_ABOVE = 0.25
_URGENT = (
    Usage.OOM_KILLED,
    Usage.MEMORY_GROWING,
    Usage.HPA_ALWAYS_SCALES,
    Usage.HPA_CANNOT_SCALE,
    Scaling.UTILIZATION_NEEDS_REQUEST,
)


class FinalSize(NamedTuple):
    name: str
    """The container as a message names it."""
    subject: Subject
    need: ResourceNeed
    size: Resources

    def lowers_limit(self, resource: str) -> bool:
        """Whether the limit goes down. A container's first limit counts as lower than none."""
        old, new = self.subject.limit(resource), self.size.limits.get(resource, 0)
        return resource in self.need.requests and new > 0 and (new < old or not old)


def report_low_limits(final: FinalSize) -> None:
    """Limits were raised clear of the history. Report those that a bound took back down."""
    subject, need = final.subject, final.need
    for resource in need.requests:
        heap = subject.heap.size if subject.heap and resource == MEMORY else 0
        known, limit = max(need.peaks[resource], heap), final.size.limits.get(resource, 0)
        if is_hit(resource, limit, known):
            need.remark(
                Usage.LIMIT_TOO_LOW,
                f"Its {NAMES[resource]} limit would be {human_amount(resource, limit)}, and it is "
                f"known to need more than {rounded_text(resource, known)}.",
                "Raise the bound that holds it, or check the policy and the strategy.",
            )


def report_backtest(need: ResourceNeed, test: Backtest | None) -> None:
    if not test:
        return
    failures, score = [], test.recommended
    days, side = score.overrun_days, "request"
    if test.days_above_limit is not None:
        days, side = test.days_above_limit, "limit"
    elif days and test.needed[MEMORY] <= with_margin(MEMORY, score.requests[MEMORY]):
        days = 0  # With no limit, the node takes what little is above the request.
    if days:
        failures.append(f"passed its memory {side} on {days} of {test.days} days")
    if score.cpu_above and score.cpu_above > _MUCH_CPU_ABOVE:
        failures.append(f"had {score.cpu_above:.0%} of its CPU demand above its request")
    if failures:
        need.remark(
            Usage.BACKTEST_FAILED,
            f"Sized from the first half of its history, it would have {' and '.join(failures)}.",
            "The advice is from both halves, but its past is a poor guide: consider risk: low.",
        )


def urgency_of(final: FinalSize) -> Urgency:
    """Judge the risk of leaving the container as it is."""
    subject, need = final.subject, final.need
    codes = {remark.code for remark in need.remarks}
    is_near_limit = 0 < subject.limit(MEMORY) * 9 <= need.peaks.get(MEMORY, 0) * 10
    is_dying = need.is_crashing or (is_near_limit and not need.follows_limit)
    if is_dying or codes.intersection(_URGENT):
        return "high"
    is_short = subject.current and any(
        final.size.requests.get(resource, 0) > subject.request(resource)
        for resource in need.requests
    )
    return "medium" if is_short or codes & {Usage.CPU_THROTTLED, Usage.RESTARTING} else "low"


def unseen(finals: Sequence[FinalSize], *, knows_runtimes: bool) -> Iterator[Finding]:
    """Yield one finding for each thing that was not seen, however many containers it concerns."""
    if stale := [final for final in finals if final.need.stale_since]:
        last = date_of(max(final.need.stale_since or 0 for final in stale))
        yield _finding(
            Usage.STALE_USAGE,
            f"The usage of {_names(stale)} ends on {last}, and the time asked for on "
            f"{date_of(stale[0].subject.until)}, so nothing is lowered. Check that the pods run "
            "and are scraped, and --until.",
        )
    lowered = [final for final in finals if final.lowers_limit(MEMORY)]
    if blind := [f for f in lowered if not all(h.shows_kills for h in _latest(f.subject))]:
        for final in blind:
            final.need.reasons.append("Its OOM kills cannot be seen.")
        yield _finding(
            Usage.KILLS_NOT_SEEN,
            f"The usage cannot show OOM kills, and the advice lowers the memory limit of "
            f"{_names(blind)}. A spike that kills is often too brief to be sampled. Check the "
            "pods' restarts, or use a Prometheus that scrapes kube-state-metrics.",
        )
    limited = (f for f in finals if CPU in f.need.requests and f.subject.limit(CPU))
    if blind := [f for f in limited if not any(len(h.throttled) for h in f.subject.histories)]:
        yield _finding(
            Usage.THROTTLING_NOT_SEEN,
            f"The usage cannot show whether a CPU limit throttles {_names(blind)}. That takes "
            "container_cpu_cfs_throttled_periods_total from Prometheus.",
            "warning" if any(final.lowers_limit(CPU) for final in blind) else None,
        )
    if not knows_runtimes and any(MEMORY in final.need.requests for final in finals):
        risk = f", and the advice lowers the memory limit of {_names(lowered)}" if lowered else ""
        yield _finding(
            Usage.RUNTIMES_NOT_CHECKED,
            f"Settings such as -Xmx and GOMEMLIMIT were not checked{risk}. A snapshot does not "
            "hold them, and --cluster needs to get the ConfigMaps that pods use. Give a PATH.",
            None if lowered else "info",
        )


def _latest(subject: Subject) -> list[ContainerHistory]:
    return running_at_end(subject.histories, MEMORY)


def _names(finals: Sequence[FinalSize]) -> str:
    more = f" and {len(finals) - 3:,} more" if finals[3:] else ""
    return ", ".join(final.name for final in finals[:3]) + more


def _finding(code: Code, text: str, severity: Severity | None = None) -> Finding:
    return Finding(code.slug, severity or code.severity, text)
