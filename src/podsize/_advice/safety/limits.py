"""The limit that goes with a new request. It stays, and rises only as far as it must."""

from podsize._advice.rounding import rounded, rounded_text, tidy
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Code
from podsize._model.objects.pod import Resources
from podsize._model.results.recommendation import Held
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, human_amount
from podsize._policy.overrides.flags import Resize
from podsize._policy.sizing.proportion import scaled_limit

_MARGIN = {CPU: 125, MEMORY: 110}
"""A margin in percent. A CPU sample is an average, which hides shorter bursts."""
_RATE_NOISE = 105
"""A container that runs at its CPU limit can be measured this many percent above it."""


def resize_of(subject: Subject, need: ResourceNeed, resource: str, request: int) -> Resize:
    least, current = need.least_limits.get(resource, 0), subject.limit(resource)
    if subject.settings.requests_only:
        return Resize(request, keep_limit=True)
    if (limit := need.limits.get(resource)) is not None:
        return Resize(request, limit=limit and max(limit, least))
    if current and subject.keeps_limit(resource):
        limit = max(least, request)
        return Resize(request, limit=limit) if limit > current else Resize(request, keep_limit=True)
    if request != subject.request(resource) < current:
        scaled = _in_proportion(subject, resource, request)
        least = max(least, tidy(resource, scaled)) if scaled > least else least
    return Resize(request, least_limit=least)


def limit_for(subject: Subject, need: ResourceNeed, resource: str, request: int) -> int:
    """Return the limit to advise, before admission changes it. 0 means no limit."""
    resize, limit = resize_of(subject, need, resource, request), subject.limit(resource)
    if resize.limit is not None:
        return resize.limit and max(resize.limit, request)
    if resize.keep_limit or not limit:
        return limit
    return max(_in_proportion(subject, resource, request), resize.least_limit)


def _in_proportion(subject: Subject, resource: str, request: int) -> int:
    limit = subject.limit(resource)
    return scaled_limit(resource, min(subject.request(resource), limit), limit, request)


def limit_must_change(subject: Subject, need: ResourceNeed, resource: str) -> bool:
    """Whether the limit must change even if the request stays as it is."""
    limit = subject.limit(resource)
    if resource in need.limits and not subject.settings.requests_only:
        return limit != limit_for(subject, need, resource, subject.request(resource))
    return 0 < limit < need.least_limits.get(resource, 0)


def keep_limit_above(
    subject: Subject,
    need: ResourceNeed,
    least: int,
    held: Held,
    code: Code | None = None,
    fix: str = "",
) -> None:
    """`held` is recorded only if the limit would have been lower."""
    resource = held.resource
    if resource in need.requests:
        planned = limit_for(subject, need, resource, need.requests[resource])
        if planned:
            need.raise_limit(resource, least)
        if 0 < planned < least and not subject.settings.requests_only:
            need.hold(held, code, fix)


def lower_nothing(subject: Subject, need: ResourceNeed, resource: str, cause: str) -> None:
    """Hold a resource's request and limit where they are, unless they are to rise."""
    if resource not in need.requests:
        return
    if subject.request(resource) > need.requests[resource]:
        need.requests[resource] = subject.request(resource)
        need.hold(Held(resource, "request", f"{cause}, so {NAMES[resource]} is not lowered."))
    if subject.limit(resource):
        need.raise_limit(resource, subject.limit(resource))
    else:  # A first limit is lower than none.
        need.limits.pop(resource, None)


def start_limit(subject: Subject, need: ResourceNeed, resource: str) -> None:
    """Apply the policy's `cpuLimit` or `memoryLimit`."""
    limit, settings = subject.limit(resource), subject.settings
    if not limit or not subject.keeps_limit(resource):
        return
    is_removed = resource == CPU and settings.cpu_limit == "none"
    if is_removed and not (subject.stays_guaranteed or settings.requests_only):
        need.limits[CPU] = 0
    else:
        need.raise_limit(resource, limit)


def is_hit(resource: str, limit: int, peak: int) -> bool:
    return limit > 0 and (peak * 100 > limit * _RATE_NOISE if resource == CPU else peak >= limit)


def with_margin(resource: str, amount: int) -> int:
    return rounded(resource, ceil_div(amount * _MARGIN[resource], 100))


def keep_limit_above_peak(subject: Subject, need: ResourceNeed, resource: str) -> None:
    """A limit that has sufficed so far is not raised merely for more room."""
    peak, limit = need.peaks.get(resource, 0), subject.limit(resource)
    least = with_margin(resource, peak)
    if limit and not is_hit(resource, limit, peak):
        least = min(least, limit)
    planned = limit_for(subject, need, resource, need.requests[resource])
    reason = (
        f"The {NAMES[resource]} limit is at least {human_amount(resource, least)}, because it has "
        f"used {rounded_text(resource, peak)}."
    )
    if is_hit(resource, planned, peak):
        fate = "throttled" if resource == CPU else "killed"
        reason += f" At {human_amount(resource, planned)} it would have been {fate}."
        fix = "Find out whether that peak will come again."
        keep_limit_above(
            subject, need, least, Held(resource, "limit", reason), Usage.LIMIT_RAISED, fix
        )
    else:
        keep_limit_above(subject, need, least, Held(resource, "limit", reason))


def keep_equal(subject: Subject, need: ResourceNeed, resource: str) -> None:
    """The request follows a limit that cannot fall, if it was equal to it."""
    least = need.least_limits.get(resource, 0)
    if not subject.is_equal(resource) or subject.settings.requests_only:
        return
    need.equal.add(resource)
    if need.requests[resource] < least:
        need.requests[resource] = least
        reason = f"The {NAMES[resource]} request stays equal to its limit."
        need.hold(Held(resource, "request", reason))


def fit_node(subject: Subject, need: ResourceNeed, resource: str) -> None:
    """Give up the part of a margin that no node has. Usage above that is left to the fit checks."""
    most = need.most_limits.get(resource, 0)
    if not most:
        return
    if need.limits.get(resource, 0) > most:
        need.limits[resource] = most
        need.at_node_size.add(resource)
    if need.peaks[resource] <= most < need.requests[resource]:
        need.requests[resource] = most
        need.at_node_size.add(resource)
    if resource in need.at_node_size:
        size = human_amount(resource, most)
        reason = f"No node holds more than {size} of {NAMES[resource]}, so it rises no further."
        need.hold(Held(resource, "limit" if subject.limit(resource) else "request", reason))


def unadmitted_size(subject: Subject, need: ResourceNeed, requests: dict[str, int]) -> Resources:
    """Return the size that new requests give a container that has no manifest to plan."""
    current = subject.current or Resources({}, {})
    limits = dict(current.limits)
    for resource, request in requests.items():
        limits[resource] = limit_for(subject, need, resource, request)
    within = {r: min(request, limits[r] or request) for r, request in requests.items()}
    return Resources({**current.requests, **within}, {r: n for r, n in limits.items() if n})
