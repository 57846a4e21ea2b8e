"""Room for an HPA to act: its threshold lies above idle usage, and clear of the limit."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from podsize._advice.drafts import DraftAdvice
from podsize._advice.safety.subject import NAMES
from podsize._advice.scaling import UtilizationTarget
from podsize._advice.strategies.estimates import as_amount, rounded
from podsize._advice.usage.history import pooled
from podsize._advice.usage.presence import usual_pods
from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Usage
from podsize._model.objects.document import dig
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, human_amount
from podsize._model.values.quantity import Quantity

_TOLERANCE = Fraction(1, 10)
"""The controller does nothing while usage is this close to the threshold."""
_CLEAR, _TOO_CLOSE = Fraction(90, 100), Fraction(95, 100)
"""Shares of the limit. They differ so that a limit that was raised is not raised again."""
_IDLE_PERCENTILE = 5


def make_room(hpa_targets: Sequence[UtilizationTarget]) -> None:
    for hpa_target in filter(_is_advised, hpa_targets):
        _mend_idle(hpa_target)
        _clear_limit(hpa_target)


def _is_advised(hpa_target: UtilizationTarget) -> bool:
    return any(hpa_target.resource in draft.need.requests for draft in hpa_target.drafts)


def _tolerance(hpa_target: UtilizationTarget) -> Fraction:
    given = dig(hpa_target.autoscaler.behavior, ("scaleUp", "tolerance"))
    try:
        return _TOLERANCE if given is None else max(Quantity(given).value, Fraction(0))
    except InvalidValueError:
        return _TOLERANCE


def _usage(draft: DraftAdvice, resource: str, percentile: int) -> int:
    values = pooled(draft.subject.histories, resource).values
    return as_amount(float(np.percentile(values, percentile))) if len(values) else 0


def _largest(hpa_target: UtilizationTarget) -> DraftAdvice:
    """The container that is taken to grow under load."""
    advised = (draft for draft in hpa_target.drafts if hpa_target.resource in draft.need.requests)
    return max(advised, key=lambda draft: _usage(draft, hpa_target.resource, 50))


def _mend_idle(hpa_target: UtilizationTarget) -> None:
    resource, drafts = hpa_target.resource, hpa_target.drafts
    idle = sum(_usage(draft, resource, _IDLE_PERCENTILE) for draft in drafts)
    clear = math.ceil(idle * (1 + _TOLERANCE))
    # An HPA that works holds CPU near its threshold. More pods do not lower idle memory.
    if idle <= hpa_target.threshold * (1 + _tolerance(hpa_target) * (resource == CPU)):
        return
    largest = _largest(hpa_target)
    fault = (
        f"HPA {hpa_target.autoscaler.name} adds pods above "
        f"{human_amount(resource, rounded(resource, hpa_target.threshold))} of {NAMES[resource]}, "
        f"and even a quiet pod uses {human_amount(resource, rounded(resource, idle))}, so it runs "
        "to its maximum."
    )
    if hpa_target.obstacle or not _is_idle_known(hpa_target, largest):
        largest.need.remark(Usage.HPA_ALWAYS_SCALES, fault, "Raise its target, or use another.")
        return
    requests = [draft.request(resource) for draft in drafts]
    least = max(ceil_div(100 * clear, sum(requests)), hpa_target.percent)
    target = min(least, hpa_target.most)
    if (short := ceil_div(100 * clear, target) - sum(requests)) > 0:
        at = drafts.index(largest)
        requests[at] = rounded(resource, requests[at] + short)
    hpa_target.mended = requests, target
    threshold = human_amount(resource, rounded(resource, hpa_target.threshold))
    held = Held(resource, "target", f"{fault} That threshold rises to {threshold}.")
    largest.need.hold(held, Usage.HPA_ALWAYS_SCALES, "Check that it should scale on this.")


def _is_idle_known(hpa_target: UtilizationTarget, draft: DraftAdvice) -> bool:
    """More pods may yet share a CPU load, and a heap may only be as large as its limit allows."""
    if hpa_target.resource == MEMORY:
        return not draft.need.follows_limit
    return usual_pods(draft.subject.histories) * 10 >= hpa_target.autoscaler.max_replicas * 9


def _trigger(hpa_target: UtilizationTarget, draft: DraftAdvice) -> int:
    """What this container uses when the HPA first acts, if the others use what they usually do."""
    others = (other for other in hpa_target.drafts if other is not draft)
    usual = sum(_usage(other, hpa_target.resource, 50) for other in others)
    return math.ceil(hpa_target.threshold * (1 + _tolerance(hpa_target))) - usual


def _clear_limit(hpa_target: UtilizationTarget) -> None:
    resource, draft = hpa_target.resource, _largest(hpa_target)
    subject, need = draft.subject, draft.need
    limit = subject.limit(resource) or need.limits.get(resource, 0)
    is_fixed = subject.settings.requests_only or (resource == MEMORY and need.follows_limit)
    if not limit or need.limits.get(resource) == 0 or is_fixed:
        return
    trigger = _trigger(hpa_target, draft)
    least = rounded(resource, math.ceil(trigger / _CLEAR))
    if trigger <= limit * _TOO_CLOSE:
        least = min(least, limit)
    elif subject.limit(resource) and not hpa_target.mended:
        reason = f"{_too_late(hpa_target, trigger, limit)} So the limit rises."
        fix = "Or lower the target instead."
        need.hold(Held(resource, "limit", reason), Usage.HPA_CANNOT_SCALE, fix)
    need.raise_limit(resource, least)
    request = draft.request(resource)
    if resource in need.equal and request < least:
        request = least
        reason = (
            f"The {NAMES[resource]} limit is at least {human_amount(resource, least)}, to stay "
            f"clear of where HPA {hpa_target.autoscaler.name} adds pods."
        )
        need.hold(Held(resource, "limit", reason))
    draft.set(resource, request)


def _too_late(hpa_target: UtilizationTarget, trigger: int, limit: int) -> str:
    resource = hpa_target.resource
    return (
        f"With its tolerance, HPA {hpa_target.autoscaler.name} adds pods only at "
        f"{human_amount(resource, rounded(resource, trigger))} of {NAMES[resource]}, which a limit "
        f"of {human_amount(resource, limit)} leaves no room for."
    )


def check_room(hpa_targets: Sequence[UtilizationTarget], after: Analysis) -> None:
    """Report each HPA that the final limits still keep from acting."""
    for hpa_target in filter(_is_advised, hpa_targets):
        draft = _largest(hpa_target)
        admitted = draft.places[0].container_in(after).admitted
        limit, trigger = admitted.limits.get(hpa_target.resource, 0), _trigger(hpa_target, draft)
        if 0 < limit * _TOO_CLOSE < trigger:
            fix = "Lower its target, or raise the limit and what bounds it."
            draft.need.remark(Usage.HPA_CANNOT_SCALE, _too_late(hpa_target, trigger, limit), fix)
