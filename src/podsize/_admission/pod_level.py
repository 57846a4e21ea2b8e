"""The gaps in pod-level resources that the API server fills, which depend on its version."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from podsize._admission.rules import Rules
from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import dig
from podsize._model.objects.pod import (
    SIDES,
    Container,
    Resources,
    allowed_at_pod_level,
    containers_total,
)
from podsize._model.values.amounts import CPU, HUGEPAGES, MEMORY, ceil_div
from podsize._model.values.quantity import Quantity, to_milli


def stored_pod_level(
    level: Resources, sent: Sequence[Container], defaulted: Sequence[Container], rules: Rules
) -> Resources | None:
    """`sent` and `defaulted` are the containers before and after the LimitRanges."""
    if not rules.version.keeps_pod_level:
        return None
    is_empty = not (level.requests or level.limits)
    if rules.version.fills_pod_level_last:
        return None if is_empty else _filled_last(level, defaulted)
    if is_empty:
        return level
    level = _filled(level, [container for container in sent if not container.is_injected])
    if any(container.injection for container in sent):
        # A webhook's patch is defaulted again, before LimitRanges reach what it added.
        pairs = zip(sent, defaulted, strict=True)
        level = _filled(level, [bare if bare.is_injected else full for bare, full in pairs])
    return level


def _filled(level: Resources, containers: Sequence[Container]) -> Resources:
    limits = _with_hugepages(level, containers)
    if not limits:
        return level
    # The server adds the values as written, and only then rounds. The sum can so fall short.
    exact = containers_total([_in_nanos(container) for container in containers], "requests")
    needed = {resource: ceil_div(nanos, 10**6) for resource, nanos in exact.items()}
    return Resources(_requests(level, limits, needed), limits)


def _filled_last(level: Resources, containers: Sequence[Container]) -> Resources:
    limits = _with_hugepages(level, containers)
    requests = _requests(level, limits, containers_total(containers, "requests"))
    for resource, total in containers_total(containers, "limits").items():
        is_bounded = all(resource in container.limits for container in containers)
        if is_bounded and resource in requests and allowed_at_pod_level(resource):
            limits.setdefault(resource, max(total, requests[resource]))
    return Resources(requests, limits)


def _with_hugepages(level: Resources, containers: Sequence[Container]) -> dict[str, int]:
    limits = dict(level.limits)
    for resource, amount in containers_total(containers, "limits").items():
        if resource.startswith(HUGEPAGES) and resource not in level.requests:
            limits.setdefault(resource, amount)
    return limits


def _requests(level: Resources, limits: dict[str, int], needed: dict[str, int]) -> dict[str, int]:
    from_limits = {r: amount for r, amount in limits.items() if allowed_at_pod_level(r)}
    from_containers = {r: needed[r] for r in (CPU, MEMORY) if r in needed}
    return {**from_limits, **from_containers, **level.requests}


def _in_nanos(container: Container) -> Container:
    requests = {resource: amount * 10**6 for resource, amount in container.requests.items()}
    for resource, side in product((CPU, MEMORY), reversed(SIDES)):
        with suppress(InvalidValueError):
            written = Quantity(dig(container.fields, ("resources", side, resource)))
            if to_milli(written) == container.requests.get(resource):
                requests[resource] = int(written.value * 10**9)
    return container.sized(requests, {})
