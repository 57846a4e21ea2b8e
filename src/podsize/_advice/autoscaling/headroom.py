"""Room for an HPA to act: its threshold lies above idle usage, and clear of the limit."""

import math
from collections.abc import Sequence
from fractions import Fraction

from podsize._advice.autoscaling.thresholds import DraftFixed, DraftTarget, DraftUtilization
from podsize._advice.drafts import DraftAdvice
from podsize._advice.rounding import as_amount, rounded, rounded_text
from podsize._advice.safety.limits import limit_for
from podsize._advice.safety.subject import NAMES
from podsize._advice.usage.history import percentile, pooled
from podsize._advice.usage.presence import usual_pods
from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Scaling, Usage
from podsize._model.objects.document import dig
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, human_amount
from podsize._model.values.quantity import Quantity

_TOLERANCE = Fraction(1, 10)
"""The controller does nothing while usage is this close to the threshold."""
_CLEAR, _TOO_CLOSE = Fraction(90, 100), Fraction(95, 100)
"""A limit rises if the HPA acts above 95% of it, and rises until that point is 90% of it."""
_IDLE_PERCENTILE = 5


def make_room(hpa_targets: Sequence[DraftTarget]) -> None:
    for hpa_target in filter(_is_advised, hpa_targets):
        if isinstance(hpa_target, DraftUtilization) and not all(hpa_target.current):
            _handle_missing_request(hpa_target)
        _keep_threshold_above_idle(hpa_target)
        _keep_limit_above_threshold(hpa_target)


def _is_advised(hpa_target: DraftTarget) -> bool:
    return any(hpa_target.resource in draft.need.requests for draft in hpa_target.drafts)


def _tolerance(hpa_target: DraftTarget) -> Fraction:
    given = dig(hpa_target.autoscaler.behavior, ("scaleUp", "tolerance"))
    try:
        return _TOLERANCE if given is None else max(Quantity(given).value, Fraction(0))
    except InvalidValueError:
        return _TOLERANCE


def _usage(draft: DraftAdvice, resource: str, percent: int) -> int:
    values = pooled(draft.subject.histories, resource).values
    return as_amount(percentile(values, percent)) if len(values) else 0


def _largest(hpa_target: DraftTarget) -> DraftAdvice:
    """Return the container that uses most, which is taken to be the one that grows under load."""
    advised = (draft for draft in hpa_target.drafts if hpa_target.resource in draft.need.requests)
    return max(advised, key=lambda draft: _usage(draft, hpa_target.resource, 50))


def _handle_missing_request(hpa_target: DraftUtilization) -> None:
    """An HPA does nothing while a request is missing, and acts at once when it is given."""
    resource, drafts, largest = hpa_target.resource, hpa_target.drafts, _largest(hpa_target)
    reason = (
        f"HPA {hpa_target.autoscaler.name} cannot scale on {NAMES[resource]} while a container "
        "has no request for it."
    )
    fix, code = "Give each container a request.", Scaling.UTILIZATION_NEEDS_REQUEST
    if hpa_target.obstacle:
        largest.need.remark(code, reason, fix)
        return
    # With no request on the main container there is no threshold to keep.
    if not largest.subject.request(resource):
        _raise_threshold(hpa_target, sum(d.need.requests.get(resource, 0) for d in drafts))
    if all(draft.request(resource) for draft in drafts):
        threshold = rounded_text(resource, hpa_target.threshold)
        reason += f" With this advice it starts to, above {threshold}."
        fix = "Check that it should."
    largest.need.remark(code, reason, fix)


def _raise_threshold(hpa_target: DraftUtilization, threshold: int) -> None:
    """Raise the HPA's target as far as it may go, and then the largest container's request."""
    resource, drafts = hpa_target.resource, hpa_target.drafts
    requests = [draft.request(resource) for draft in drafts]
    least = max(ceil_div(100 * threshold, sum(requests)), hpa_target.percent)
    target = min(least, hpa_target.most)
    if (short := ceil_div(100 * threshold, target) - sum(requests)) > 0:
        at = drafts.index(_largest(hpa_target))
        requests[at] = rounded(resource, requests[at] + short)
    hpa_target.mended = requests, target


def _keep_threshold_above_idle(hpa_target: DraftTarget) -> None:
    resource, drafts = hpa_target.resource, hpa_target.drafts
    idle = sum(_usage(draft, resource, _IDLE_PERCENTILE) for draft in drafts)
    # An HPA that works holds CPU near its threshold. More pods do not lower idle memory.
    most = hpa_target.threshold * (1 + _tolerance(hpa_target) * (resource == CPU))
    if not 0 < most < idle:
        return
    largest = _largest(hpa_target)
    fault = (
        f"HPA {hpa_target.autoscaler.name} adds pods above "
        f"{rounded_text(resource, hpa_target.threshold)} of {NAMES[resource]}, "
        f"and even a quiet pod uses {rounded_text(resource, idle)}, so it runs "
        "to its maximum."
    )
    if (
        isinstance(hpa_target, DraftFixed)
        or hpa_target.obstacle
        or not _is_idle_known(hpa_target, largest)
    ):
        largest.need.remark(Usage.HPA_ALWAYS_SCALES, fault, "Raise its target, or use another.")
        return
    _raise_threshold(hpa_target, math.ceil(idle * (1 + _TOLERANCE)))
    threshold = rounded_text(resource, hpa_target.threshold)
    held = Held(resource, "target", f"{fault} That threshold rises to {threshold}.")
    largest.need.hold(held, Usage.HPA_ALWAYS_SCALES, "Check that it should scale on this.")


def _is_idle_known(hpa_target: DraftUtilization, draft: DraftAdvice) -> bool:
    """More pods may yet share a CPU load, and a heap may only be as large as its limit allows."""
    if hpa_target.resource == MEMORY:
        return not draft.need.follows_limit
    return usual_pods(draft.subject.histories) * 10 >= hpa_target.autoscaler.max_replicas * 9


def _trigger(hpa_target: DraftTarget, draft: DraftAdvice) -> int:
    """What this container uses when the HPA first acts, if the others use what they usually do."""
    others = (other for other in hpa_target.drafts if other is not draft)
    usual = sum(_usage(other, hpa_target.resource, 50) for other in others)
    return math.ceil(hpa_target.threshold * (1 + _tolerance(hpa_target))) - usual


def _keep_limit_above_threshold(hpa_target: DraftTarget) -> None:
    resource, draft = hpa_target.resource, _largest(hpa_target)
    subject, need = draft.subject, draft.need
    limit = subject.limit(resource) or need.limits.get(resource, 0)
    is_fixed = subject.settings.requests_only or (resource == MEMORY and need.follows_limit)
    if not limit or need.limits.get(resource) == 0 or is_fixed:
        return
    trigger, is_fixed_target = _trigger(hpa_target, draft), isinstance(hpa_target, DraftFixed)
    planned = limit_for(subject, need, resource, draft.request(resource))
    least = rounded(resource, math.ceil(trigger / _CLEAR))
    if trigger <= limit * _TOO_CLOSE:
        least = min(least, limit)
    elif subject.limit(resource) and (isinstance(hpa_target, DraftFixed) or not hpa_target.mended):
        reason = f"{_too_late(hpa_target, trigger, limit)} So the limit rises."
        fix = "Or lower the target instead."
        need.hold(Held(resource, "limit", reason), Usage.HPA_CANNOT_SCALE, fix)
    need.raise_limit(resource, least)
    request = draft.request(resource)
    follows = resource in need.equal and request < least
    if follows or (is_fixed_target and planned < least):
        reason = (
            f"The {NAMES[resource]} limit is at least {human_amount(resource, least)}, to stay "
            f"clear of where HPA {hpa_target.autoscaler.name} adds pods."
        )
        need.hold(Held(resource, "limit", reason))
    draft.set(resource, least if follows else request)
    if is_fixed_target and not draft.is_worth_changing(resource):
        draft.hold(resource)


def _too_late(hpa_target: DraftTarget, trigger: int, limit: int) -> str:
    resource = hpa_target.resource
    return (
        f"With its tolerance, HPA {hpa_target.autoscaler.name} adds pods only at "
        f"{rounded_text(resource, trigger)} of {NAMES[resource]}, which a limit "
        f"of {human_amount(resource, limit)} leaves no room for."
    )


def check_room(hpa_targets: Sequence[DraftTarget], after: Analysis) -> None:
    """Report each HPA that the final limits still keep from acting."""
    for hpa_target in filter(_is_advised, hpa_targets):
        draft = _largest(hpa_target)
        admitted = draft.places[0].container_in(after).admitted
        limit, trigger = admitted.limits.get(hpa_target.resource, 0), _trigger(hpa_target, draft)
        if 0 < limit * _TOO_CLOSE < trigger:
            fix = "Lower its target, or raise the limit and what bounds it."
            draft.need.remark(Usage.HPA_CANNOT_SCALE, _too_late(hpa_target, trigger, limit), fix)
