"""A pod as Kueue charges and checks it, which is not quite as Kubernetes does."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._admission.limit_ranges import Bounds
from podsize._admission.rules import Rules
from podsize._kinds.queueing import Queueing
from podsize._model.objects.pod import SIDES, Pod, Resources, pod_total
from podsize._model.results.analysis import PlannedPodSet
from podsize._model.values.amounts import Amounts, human_amount


def charged_pod(pod_set: PlannedPodSet, queueing: Queueing, rules: Rules) -> Pod:
    """In a template, a LimitRange's default request beats the container's own limit."""
    if queueing.by_pod:
        return pod_set.admission.pod
    template, containers = pod_set.source.pod, []
    for container in pod_set.containers:
        declared, written = container.declared, container.decided()
        is_added = declared.operator and declared.name in queueing.unseen
        if not (declared.is_injected or is_added):
            limits = {**rules.defaults.limits, **written.limits}
            requests = {**limits, **rules.defaults.requests, **written.requests}
            containers.append(declared.sized(requests, limits))
    own = template.pod_level
    return replace(
        template,
        containers=tuple(containers),
        spec={**template.spec, **pod_set.placement},
        pod_level=own and Resources({**own.limits, **own.requests}, own.limits),
        overhead=pod_set.admission.pod.overhead,
    )


def refusals(pod: Pod, entries: Sequence[Bounds]) -> Iterator[str]:
    """Say why Kueue finds the pod invalid."""
    holders = [(str(container), container) for container in pod.containers]
    for name, values in (*holders, *([("the pod", pod.pod_level)] if pod.pod_level else ())):
        for resource, limit in values.limits.items():
            if (request := values.requests.get(resource, 0)) > limit:
                asked, most = (human_amount(resource, amount) for amount in (request, limit))
                yield f"{name} has a {resource} request of {asked} above its limit of {most}"
    for bounds in entries:
        if bounds.scope == "pod":
            yield from _out_of_bounds("the pod", "request", pod_total(pod, "requests"), bounds)
            continue
        for name, container in holders:
            for side in SIDES:
                yield from _out_of_bounds(name, side[:-1], container.side(side), bounds)


def _out_of_bounds(name: str, what: str, amounts: Amounts, bounds: Bounds) -> Iterator[str]:
    for resource, amount in amounts.items():
        has = f"{name} has a {resource} {what} of {human_amount(resource, amount)}"
        if amount > bounds.max.get(resource, amount):
            yield f"{has}, above {bounds.bound('max', resource, bounds.max[resource]).name}"
        if amount < bounds.min.get(resource, amount):
            yield f"{has}, below {bounds.bound('min', resource, bounds.min[resource]).name}"
