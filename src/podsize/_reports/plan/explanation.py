"""Where each value comes from, and its arithmetic. `--explain` and the HTML show this."""

import json
from collections.abc import Iterator, Sequence
from typing import cast

from podsize._model.errors import located
from podsize._model.objects.document import Document, ValueOrigin, dig, origin_of, path_text
from podsize._model.objects.pod import SIDES, Container, Side, containers_total
from podsize._model.policy.injectors import OBSERVED
from podsize._model.results.analysis import PlannedContainer, PlannedPodSet, PlannedWorkload
from podsize._model.values.amounts import format_amount
from podsize._model.wording import counted
from podsize._reports import phrases
from podsize._reports.text import heading, wrapped

_PREDICTED = {
    "declared": "as written",
    "limit": "copied from the limit by the API server",
    "limit-range": "the LimitRange's default",
    "operator": "its operator's default, or computed by it",
}


def explanation_lines(workloads: Sequence[PlannedWorkload], width: int) -> Iterator[str]:
    for workload in workloads:
        document = workload.workload.manifest.document
        for pod_set in workload.pod_sets:
            yield heading(
                located(document.file, document.line, phrases.pod_set_title(workload, pod_set))
            )
            yield from _container_lines(document, pod_set, width)
            for sentence in pod_sentences(workload, pod_set):
                yield from wrapped(sentence, width, 2, 2)
        for sentence in workload_sentences(workload):
            yield from wrapped(sentence, width, 2, 2)
        yield ""


def _container_lines(document: Document, pod_set: PlannedPodSet, width: int) -> Iterator[str]:
    for container in pod_set.containers:
        remark = f", class {container.class_name}" if container.class_name else ""
        if injection := container.declared.injection:
            remark += f", from {injection.by}" if injection.by != OBSERVED else ", as seen running"
        elif container.declared.resources_path is None:
            remark = ", added by the operator"
        values = list(explain_values(container))
        yield from wrapped(
            f"{container.declared}{remark}{'' if values else ': nothing set'}", width, 2
        )
        longest = max((len(name) for name, *_ in values), default=0)
        for name, amount, origin, how in values:
            if origin == "declared":
                how = _where(document, container.declared, name, how)
            start = f"{name:<{max(longest, 16)}} {amount:>7}  "
            yield from wrapped(f"{start}{origin}: {how}", width, 4, min(len(start), 26))


def explain_values(container: PlannedContainer) -> Iterator[tuple[str, str, str, str]]:
    """Yield each value's name, amount, origin, and how it came about."""
    admitted, declared = container.admitted, container.declared
    names = {*admitted.requests, *admitted.limits, *declared.limits}
    for resource in sorted(names, key=phrases.resource_order):
        for side in SIDES:
            decided = (side, resource) in container.decisions
            if resource in admitted.side(side):
                origin: str = container.origin(side, resource)
                amount = format_amount(resource, admitted.side(side)[resource])
                yield f"{side}.{resource}", amount, origin, _how(container, side, resource, origin)
            elif decided:
                yield f"{side}.{resource}", "-", "resize", _how(container, side, resource, "")


def _how(container: PlannedContainer, side: Side, resource: str, origin: str) -> str:
    decision = container.decisions.get((side, resource))
    if decision is None:
        injection = container.declared.injection
        return (
            injection.bases[side, resource]
            if injection and origin == "injector"
            else _PREDICTED[origin]
        )
    old = container.declared.side(side).get(resource)
    if old is not None and old != decision.amount:
        whose = "injected" if container.declared.is_injected else "declared"
        whose = "operator's" if container.declared.is_operators(side, resource) else whose
        return f"{decision.reason}; overrides the {whose} {format_amount(resource, old)}"
    if (beaten := decision.overrides) is None:
        return decision.reason
    amount = format_amount(resource, beaten.amount or 0)
    if beaten.origin == "limit-range":
        return f"{decision.reason}; overrides {beaten.basis} of {amount}"
    return f"{decision.reason}; overrides {amount} ({beaten.reason})"


def _where(document: Document, container: Container, name: str, how: str) -> str:
    side, _, resource = name.partition(".")
    path = container.path_of(cast(Side, side), resource)
    found = origin_of(document, path, dig(document.data, path))
    if found is None:
        return how
    return _origin_phrase(found, how) + f", through ${{{found.variable}}}" * bool(found.variable)


def _origin_phrase(origin: ValueOrigin, how: str) -> str:
    place = f"{origin.file}:{origin.line}" if origin.line else origin.file
    if origin.kind == "written":
        return f"{how} in {place}"
    if origin.kind == "flag":
        return f"set by {place}"
    text = "the chart's default" if origin.kind == "default" else "set by the chart's template"
    text += f" in {place}" * bool(place)
    text += f"; {path_text(origin.key)} overrides it" * bool(origin.key)
    last = origin.key[-1] if origin.key else ""
    return text + f", and `{last}: null` removes it" * origin.null_removes


def pod_sentences(workload: PlannedWorkload, pod_set: PlannedPodSet) -> Iterator[str]:
    for resource in sorted(pod_set.requests, key=phrases.resource_order):
        if (sum_ := _arithmetic(pod_set, resource)) and not sum_.isalnum():
            total = format_amount(resource, pod_set.requests[resource])
            yield f"pod requests.{resource} {total} = {sum_}"
    for field, value in pod_set.placement.items():
        yield f"{field} from its class: {json.dumps(value, ensure_ascii=False)}"
    counts, surge = pod_set.counts, pod_set.counts.rollout - pod_set.counts.max
    if len(set(counts)) > 1:
        yield (
            f"pods: {counts.min} at least, {counts.declared} as declared, {counts.max} at most"
            + (f", {counts.max} + {surge} surging in a rollout" if surge else "")
        )
    for autoscaler in workload.autoscalers:
        if autoscaler.pod_set == pod_set.name:
            yield phrases.describe_autoscaler(autoscaler)


def workload_sentences(workload: PlannedWorkload) -> Iterator[str]:
    if gang := workload.gang:
        members = " + ".join(f"{counted(n, 'pod')} of {name}" for name, n in gang.pods.items() if n)
        yield f"{phrases.describe_gang(gang)}: {members}"
    for generated in workload.generated:
        yield f"generates {generated['kind']} {generated['metadata']['name']}"


def _arithmetic(pod_set: PlannedPodSet, resource: str) -> str:
    pod = pod_set.admission.pod
    asking = [c for c in pod.containers if resource in c.requests]
    lasting = [c for c in asking if c.role != "init"]
    total = containers_total(asking, "requests").get(resource, 0)
    text = " + ".join(format_amount(resource, c.requests[resource]) for c in lasting)
    if pod.pod_level and resource in pod.pod_level.requests:
        text = f"{format_amount(resource, pod.pod_level.requests[resource])} at pod level"
    elif total > sum(c.requests[resource] for c in lasting):
        text = f"{format_amount(resource, total)} while init containers run"
        text += f", more than {' + '.join(c.name for c in lasting)} afterwards" if lasting else ""
    if pod.overhead and resource in pod.overhead:
        text = f"{text or 0} + {format_amount(resource, pod.overhead[resource])} overhead"
    return text
