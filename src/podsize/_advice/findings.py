"""The findings of the advice for a plan."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._advice.drafts import DraftAdvice
from podsize._advice.outcomes import KEEP_QOS
from podsize._advice.usage.history import ContainerHistory
from podsize._model.findings.codes import Sizing, Usage
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import paired
from podsize._policy.ignoring import without_ignored


class AdvicePlans(NamedTuple):
    before: Analysis
    unbounded: Analysis
    """This plan asks for what the containers need, before any bound has lowered that."""
    after: Analysis
    applied: Analysis
    """This plan has only the advice that a write takes."""


def findings_of(
    drafts: Sequence[DraftAdvice],
    histories: Sequence[ContainerHistory],
    plans: AdvicePlans,
    general: Sequence[Finding],
    policy: PolicySpec,
) -> list[Finding]:
    """`general` holds the findings that are about no one container."""
    before, unbounded, after, applied = plans
    own = [*_remarks(drafts, before), *_lost_fits(before, after), *_unmatched(drafts, histories)]
    own += (*general, *_lost_fits(before, applied))
    return [
        *_consequences(before, unbounded, after),
        *without_ignored(own, policy.ignore, before.manifests),
        # The safe changes alone may lack the room that a cut for review would make.
        *(each for each in applied.findings if each.severity == "error"),
    ]


def _remarks(drafts: Sequence[DraftAdvice], plan: Analysis) -> Iterator[Finding]:
    for draft in drafts:
        reporter = draft.places[0].workload_in(plan).workload.manifest.reporter()
        for code, text, severity in draft.need.remarks:
            # An init container runs too briefly to be measured, so that is no news.
            if code is not Usage.TOO_LITTLE_HISTORY or draft.current.role != "init":
                message = f"{draft.current}: {text}"
                reporter.report(code, draft.current.path, message, severity, cause=text)
        yield from reporter.findings


def _unmatched(
    drafts: Sequence[DraftAdvice], histories: Sequence[ContainerHistory]
) -> Iterator[Finding]:
    if histories and not any(draft.subject.histories for draft in drafts):
        names = sorted(set(map(_name_of, histories)))
        text = (
            f"No usage belongs to a container of the input. It has {', '.join(names[:3])}"
            f"{' and more' if names[3:] else ''}. Check the names, and -n."
        )
        yield Finding(Usage.USAGE_UNMATCHED.slug, Usage.USAGE_UNMATCHED.severity, text)


def _name_of(history: ContainerHistory) -> str:
    workload = history.owners[-1].name if history.owners else history.pod
    return f"{history.namespace}/{workload}/{history.container}"


def _consequences(before: Analysis, unbounded: Analysis, after: Analysis) -> list[Finding]:
    """Return every error, and every other finding that the advice brings about."""
    known = {(f.code, f.severity, f.key) for f in before.findings}
    findings = [f for f in after.findings if f.severity == "error"]
    news = [f for f in after.findings if f.code != Sizing.CLAMPED.slug]
    of_bounds = Sizing.CLAMPED.slug, Sizing.CANNOT_SIZE.slug
    news += (f for f in unbounded.findings if f.code in of_bounds)
    return findings + [f for f in news if (f.code, f.severity, f.key) not in known]


def _lost_fits(before: Analysis, after: Analysis) -> Iterator[Finding]:
    lost: dict[str, list[str]] = {}
    for check, scope, scenario, old, new in paired(before.fit, after.fit):
        if check.room and old and new and (old.verdict, new.verdict) == ("fits", "does-not-fit"):
            owner = scope.workload or (scope.namespace and f"namespace {scope.namespace}")
            room = f"{check.room} of {owner}" if owner else check.room
            lost.setdefault(room, []).append(scenario)
    for what, scenarios in lost.items():
        text = (
            f"With this advice the workloads no longer fit {what}, in the "
            f"scenario{'s' * (len(scenarios) > 1)} {', '.join(scenarios)}. "
            "Make room first, or give the policy's recommend a max."
        )
        yield Finding(
            Usage.ADVICE_DOES_NOT_FIT.slug, "error" if "declared" in scenarios else "warning", text
        )


def report_qos(drafts: Sequence[DraftAdvice], before: Analysis, after: Analysis) -> None:
    """Report a changed QoS class once for each pod set, on the first container that changes."""
    told = set()
    for draft in drafts:
        place = draft.places[0]
        old, new = (place.pod_set_in(plan).admission.qos for plan in (before, after))
        if old == new or not draft.requests or (place.workload, place.pod_set) in told:
            continue
        told.add((place.workload, place.pod_set))
        reason = f"The pod's QoS class changes from {old} to {new}."
        if old == "Guaranteed":
            draft.need.remark(Usage.QOS_CHANGED, reason, KEEP_QOS)
        else:
            draft.need.reasons.append(reason)
