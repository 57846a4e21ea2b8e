"""The API server's validation of requests and limits."""

import re
from collections.abc import Iterator
from functools import lru_cache

from podsize._model.errors import InvalidValueError, closest
from podsize._model.findings.codes import Refusal
from podsize._model.objects.document import dig
from podsize._model.objects.pod import (
    SIDES,
    Container,
    Pod,
    Resources,
    Side,
    allowed_at_pod_level,
    containers_total,
)
from podsize._model.results.analysis import Remedy, Violation
from podsize._model.results.decisions import Bound
from podsize._model.values.amounts import (
    CPU,
    HUGEPAGES,
    MEMORY,
    STORAGE,
    WHOLE,
    ceil_div,
    format_amount,
    is_extended,
    parse_amount,
)
from podsize._model.values.names import QUALIFIED_NAME

_PLAIN = frozenset((CPU, MEMORY, STORAGE))

_Complaint = tuple[str, str, Side, str]  # rule, resource, side, text


def validate(pod: Pod, defaults: Resources) -> Iterator[Violation]:
    """Check a pod after defaulting. `defaults` only serves to explain a surprising limit."""
    for container in pod.containers:
        if _is_ordinary(container):
            continue
        for rule, resource, side, text in _complaints(container, defaults):
            message = f"{container} {text}"
            yield Violation(
                Refusal.INVALID_RESOURCES, rule, message, container.name, resource, side
            )
    if pod.overhead:
        for rule, resource, _, text in _complaints(Resources({}, pod.overhead)):
            message = f"the pod's overhead {text}"
            yield Violation(
                Refusal.INVALID_RESOURCES, rule, message, None, resource, field="overhead"
            )
    if pod.pod_level:
        yield from _validate_pod_level(pod, pod.pod_level)


def _is_ordinary(container: Container) -> bool:
    """A quick test that nearly all containers pass. Every limit has its request by now."""
    limits = container.limits
    for resource, request in container.requests.items():
        if resource not in _PLAIN or not 0 <= request <= limits.get(resource, request):
            return False
    return True


def _complaints(values: Resources, defaults: Resources | None = None) -> Iterator[_Complaint]:
    requests, limits = values.requests, values.limits
    unusual = False
    for side in SIDES:
        for resource, amount in values.side(side).items():
            unusual = unusual or resource not in _PLAIN
            if amount < 0:
                yield "negative", resource, side, f"has a negative {resource} {side[:-1]}."
    for resource, request in requests.items():
        if request > limits.get(resource, request):
            limit = limits[resource]
            defaulted = defaults and defaults.limits.get(resource) == limit
            note = " (the LimitRange's default)" if defaulted else ""
            yield (
                "above-limit",
                resource,
                "requests",
                f"requests {format_amount(resource, request)} of {resource}, above its limit of "
                f"{format_amount(resource, limit)}{note}"
                ". Lower the request or set a higher limit.",
            )
    if unusual:
        yield from _unusual_complaints(values)


def _unusual_complaints(values: Resources) -> Iterator[_Complaint]:
    names = {*values.requests, *values.limits}
    for resource in sorted(names - _PLAIN):
        side: Side = "limits" if resource in values.limits else "requests"
        request, limit = values.requests.get(resource), values.limits.get(resource)
        amounts = [amount for amount in (request, limit) if amount is not None]
        hugepages = resource.startswith(HUGEPAGES)
        if complaint := name_complaint(resource):
            yield "name", resource, side, complaint
            continue
        unequal = request is not None and (limit is None or request < limit)
        if unequal and (hugepages or is_extended(resource)):
            text = f"needs a limit equal to its request for {resource}. Set only the limit."
            yield "overcommit", resource, "requests", text
        if is_extended(resource) and any(amount % WHOLE for amount in amounts):
            yield "whole", resource, side, f"asks for part of a {resource}. Use a whole number."
        if hugepages and not all(_whole_pages(resource, amount) for amount in amounts):
            yield "pages", resource, side, f"asks for {resource} that is not whole pages. Round it."
        if hugepages and not names & {CPU, MEMORY}:
            yield "lone-pages", resource, side, f"has {resource} without cpu or memory. Add one."


@lru_cache(maxsize=256)
def name_complaint(resource: str) -> str | None:
    if resource in _PLAIN:
        return None
    valid = len(resource.rpartition("/")[0]) <= 244 and re.fullmatch(QUALIFIED_NAME, resource)
    if valid and (resource.startswith(HUGEPAGES) or "/" in resource):
        reserved = is_extended(resource) and resource.startswith("requests.")
        if not reserved:
            return None
    meant = closest(resource, _PLAIN)
    fix = f"Write {meant}." if meant else "Others than cpu and memory look like nvidia.com/gpu."
    return f"names {resource}, which is not a resource. {fix}"


def _whole_pages(resource: str, amount: int) -> bool:
    try:
        page = parse_amount(resource.removeprefix(HUGEPAGES))
    except InvalidValueError:
        return False
    return page > 0 and page % WHOLE == 0 and ceil_div(amount, WHOLE) % (page // WHOLE) == 0


def _validate_pod_level(pod: Pod, level: Resources) -> Iterator[Violation]:
    def violation(
        rule: str, resource: str, side: Side, text: str, bound: Bound | None = None
    ) -> Violation:
        code, message = Refusal.INVALID_RESOURCES, f"the pod {text}"
        remedy: Remedy | None = "lower" if bound else None
        return Violation(code, rule, message, None, resource, side, remedy, bound, "resources")

    if dig(pod.spec, ("os", "name")) == "windows":
        yield violation(
            "windows", CPU, "limits", "runs on Windows, which has no pod-level resources."
        )
    for side in SIDES:
        for resource in level.side(side):
            if not allowed_at_pod_level(resource):
                text = f"sets {resource} at pod level, which takes only cpu, memory and hugepages."
                yield violation("pod-level-name", resource, side, text)
    for rule, resource, side, text in _complaints(level):
        # A request that was filled in from the containers moves with them.
        follows = rule == "above-limit" and _total(pod, side, resource) == level.requests[resource]
        bound = _pod_bound(level, "limits", resource) if follows else None
        yield violation(rule, resource, side, text, bound)
    for side in SIDES:
        for resource, amount in level.side(side).items():
            total = _total(pod, side, resource)
            if (
                total is not None
                and total > amount
                and (side == "requests" or HUGEPAGES in resource)
            ):
                bound = _pod_bound(level, side, resource)
                text = (
                    f"has containers whose {resource} {side} add up to "
                    f"{format_amount(resource, total)}, above {bound.name}. Set a higher one."
                )
                yield violation("containers-above-pod", resource, side, text, bound)
    for container in pod.containers:
        for resource in _limits_above_pod(container, level):
            bound = _pod_bound(level, "limits", resource)
            text = f"has a {container} whose {resource} limit is above {bound.name}. Lower it."
            yield violation(f"limit-above-pod {container.name}", resource, "limits", text, bound)


def _limits_above_pod(container: Container, level: Resources) -> list[str]:
    limits = container.limits if container.role == "app" else {}
    return [r for r, limit in limits.items() if limit > level.limits.get(r, limit)]


def _total(pod: Pod, side: Side, resource: str) -> int | None:
    return containers_total(pod.containers, side).get(resource)


def _pod_bound(level: Resources, side: Side, resource: str) -> Bound:
    amount = level.side(side)[resource]
    return Bound(amount, f"the pod-level {side[:-1]} of {format_amount(resource, amount)}")
