"""LimitRanges: their own defaulting, the defaults they give, and the bounds they enforce."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from podsize._admission.validation import name_complaint
from podsize._model.findings.codes import Refusal
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES, Container, Pod, Resources, Side, containers_total
from podsize._model.objects.resources import read_amounts
from podsize._model.results.analysis import Remedy, Violation
from podsize._model.results.decisions import Bound
from podsize._model.values.amounts import (
    CPU,
    HUGEPAGES,
    MEMORY,
    WHOLE,
    Amounts,
    format_amount,
    is_extended,
)
from podsize._model.values.quantity import INT64_MAX


class Bounds(Struct, frozen=True):
    """One entry of a LimitRange."""

    name: str
    scope: Literal["container", "pod"]
    min: Amounts
    max: Amounts
    max_ratio: Amounts
    defaults: Resources

    def bound(self, rule: str, resource: str, amount: int) -> Bound:
        size = f"{amount / WHOLE:g}" if rule == "ratio" else format_amount(resource, amount)
        what = "limit ÷ request ratio" if rule == "ratio" else rule
        name = f"the {what} of {size} per {self.scope} in LimitRange {self.name}"
        return Bound(amount, name, rule == "max")


def read_limit_range(name: str, root: Field) -> list[Bounds]:
    """A LimitRange that the API server refuses has no effect, so it gives no bounds."""
    entries, types = [], set()
    root["spec"].check_spelling(("limits",))
    for item in root["spec"]["limits"].items():
        kind = item["type"].required().text()
        if kind in types:
            item["type"].invalid(f"repeats {kind}. Merge the two entries.")
        types.add(kind)
        if kind in ("Container", "Pod"):
            entries.append(_read_entry(name, kind, item))
        elif kind and "/" not in kind:
            item["type"].choice("Container", "Pod", "PersistentVolumeClaim")
    return [] if root.reporter.errors else entries


def _read_entry(name: str, kind: str, item: Field) -> Bounds:
    item.check_spelling(("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"))
    least, most = read_amounts(item["min"]), read_amounts(item["max"])
    limits, requests = read_amounts(item["default"]), read_amounts(item["defaultRequest"])
    ratios = item["maxLimitRequestRatio"].amounts()
    if kind == "Container":
        limits = most | limits
        requests = least | limits | requests
    elif limits or requests:
        item.invalid("cannot give defaults for the type Pod. Use the type Container.")
    ladder = [("min", least), ("defaultRequest", requests), ("default", limits), ("max", most)]
    for resource in sorted({*least, *requests, *limits, *most}):
        if complaint := name_complaint(resource):
            item.invalid(complaint)
        exact = is_extended(resource) or resource.startswith(HUGEPAGES)
        if exact and resource in limits and requests[resource] < limits[resource]:
            item.invalid(f"must have the same default and defaultRequest for {resource}.")
        rungs = [(label, values[resource]) for label, values in ladder if resource in values]
        for (low_label, low), (high_label, high) in pairwise(rungs):
            if low > high:
                item.invalid(
                    f"has its {resource} {low_label} above its {high_label}. Reorder them."
                )
    for resource, ratio in ratios.items():
        if ratio < WHOLE:
            item["maxLimitRequestRatio"][resource].expected("at least 1")
        elif resource in most and least.get(resource, 0) * ratio > most[resource] * WHOLE:
            item["maxLimitRequestRatio"][resource].expected("at most max ÷ min")
    scope: Literal["container", "pod"] = "container" if kind == "Container" else "pod"
    return Bounds(name, scope, least, most, ratios, Resources(requests, limits))


def ratio_exceeded(request: int, limit: int, max_ratio: int) -> bool:
    """The API server divides in floating point, so it refuses some exact ratios. So must we."""
    if max(request, limit) > INT64_MAX or max_ratio > INT64_MAX:
        return limit * WHOLE > request * max_ratio
    return float(limit) / float(request) * WHOLE > float(max_ratio)


def check_bounds(pod: Pod, entries: Sequence[Bounds]) -> Iterator[Violation]:
    for bounds in entries:
        if bounds.scope == "container":
            for container in pod.containers:
                yield from _check(bounds, container, container)
        else:
            yield from _check(bounds, Resources(*(_bounded_total(pod, s) for s in SIDES)), None)


def _bounded_total(pod: Pod, side: Side) -> Amounts:
    """Unlike a quota, a LimitRange ignores overhead."""
    total = containers_total(pod.containers, side)
    if pod.pod_level:
        total.update((r, n) for r, n in pod.pod_level.side(side).items() if r in (CPU, MEMORY))
    return total


def _check(bounds: Bounds, values: Resources, container: Container | None) -> Iterator[Violation]:
    def violation(
        rule: str,
        enforced: Amounts,
        resource: str,
        side: Side,
        complaint: str,
        remedy: Remedy | None = None,
    ) -> Violation:
        bound = bounds.bound(rule, resource, enforced[resource])
        return Violation(
            Refusal.LIMIT_RANGE,
            f"{bounds.name} {rule} {remedy}",
            f"{container or 'the pod'} {complaint.replace('BOUND', bound.name)}",
            container.name if container else None,
            resource,
            side,
            None if container else remedy,
            bound,
        )

    def has(side: Side, resource: str) -> str:
        amount = format_amount(resource, values.side(side)[resource])
        return f"has a {resource} {side[:-1]} of {amount}"

    for resource, least in bounds.min.items():
        if resource not in values.requests:
            complaint = f"has no {resource} request, which BOUND needs. Set one."
            yield violation("min", bounds.min, resource, "requests", complaint)
        for side in SIDES:
            if values.side(side).get(resource, least) < least:
                complaint = f"{has(side, resource)}, below BOUND. Raise it."
                yield violation("min", bounds.min, resource, side, complaint, "raise")
    for resource, most in bounds.max.items():
        if resource not in values.limits:
            complaint = f"has no {resource} limit, which BOUND needs. Set one."
            yield violation("max", bounds.max, resource, "limits", complaint)
        for side in SIDES:
            if values.side(side).get(resource, most) > most:
                complaint = f"{has(side, resource)}, above BOUND. Lower it."
                yield violation("max", bounds.max, resource, side, complaint, "lower")
    for resource, ratio in bounds.max_ratio.items():
        unset = [side for side in SIDES if not values.side(side).get(resource)]
        if unset:
            complaint = f"has no {resource} {unset[0][:-1]} above 0, which BOUND needs. Set one."
            yield violation("ratio", bounds.max_ratio, resource, unset[0], complaint)
        elif ratio_exceeded(values.requests[resource], values.limits[resource], ratio):
            limit = format_amount(resource, values.limits[resource])
            complaint = (
                f"{has('requests', resource)} and a limit of {limit}, past BOUND. "
                "Raise the request or lower the limit."
            )
            yield violation("ratio", bounds.max_ratio, resource, "requests", complaint, "either")
