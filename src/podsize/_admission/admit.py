"""One pod's way through the API server, in the server's own order."""

from typing import Any

from msgspec.structs import replace

from podsize._admission.limit_ranges import check_bounds
from podsize._admission.pod_level import stored_pod_level
from podsize._admission.rules import Rules, RuntimeClass
from podsize._admission.validation import validate
from podsize._model.findings.codes import Refusal
from podsize._model.objects.pod import (
    Container,
    Pod,
    Resources,
    pod_qos,
    pod_total,
)
from podsize._model.results.analysis import Admission, Violation
from podsize._model.values.amounts import Amounts, format_amounts


def admit(pod: Pod, rules: Rules) -> Admission:
    violations: list[Violation] = []
    doubts: list[Violation] = []
    sent = containers = [_copy_limits(container) for container in pod.containers]
    if rules.bounds:
        containers = [_fill_defaults(container, rules.defaults) for container in containers]
    pod_level = pod.pod_level and stored_pod_level(pod.pod_level, sent, containers, rules)
    pod = Pod(tuple(containers), pod.spec, pod.labels, pod_level, pod.overhead)
    pod, priority = _resolve_priority(pod, rules, violations, doubts)
    if pod.overhead or "runtimeClassName" in pod.spec:
        pod = _resolve_runtime(pod, rules, violations, doubts)
    violations += validate(pod, rules.defaults)
    if rules.bounds:
        violations += check_bounds(pod, rules.bounds)
    requests, limits = pod_total(pod, "requests"), pod_total(pod, "limits")
    return Admission(
        pod, requests, limits, pod_qos(pod), priority, tuple(violations), tuple(doubts)
    )


def _copy_limits(container: Container) -> Container:
    if container.limits.keys() <= container.requests.keys():
        return container
    return container.sized({**container.limits, **container.requests}, container.limits)


def _fill_defaults(container: Container, defaults: Resources) -> Container:
    return container.sized(
        {**defaults.requests, **container.requests}, {**defaults.limits, **container.limits}
    )


def _class_name(pod: Pod, field: str) -> str:
    name = pod.spec.get(field)
    return name if isinstance(name, str) else ""


def _missing(
    kind: str, name: str, rules: Rules, violations: list[Violation], doubts: list[Violation]
) -> None:
    runtime = kind == "RuntimeClass"
    code = Refusal.MISSING_RUNTIME_CLASS if runtime else Refusal.MISSING_PRIORITY_CLASS
    field = "runtimeClassName" if runtime else "priorityClassName"
    if kind in rules.fully_known:
        message = f"{kind} {name} does not exist in the cluster. Create it, or name another."
        violations.append(Violation(code, kind, message, field=field))
    else:
        message = (
            f"{kind} {name} is not among the objects given, and the pod is refused unless the "
            f"cluster has it. Add it to the input{' to count its overhead' if runtime else ''}."
        )
        doubts.append(Violation(code, kind, message, field=field))


def _resolve_priority(
    pod: Pod, rules: Rules, violations: list[Violation], doubts: list[Violation]
) -> tuple[Pod, int]:
    name = _class_name(pod, "priorityClassName")
    if not name and rules.default_priority_class:
        name = rules.default_priority_class
        pod = replace(pod, spec={**pod.spec, "priorityClassName": name})
    if name and name not in rules.priorities:
        _missing("PriorityClass", name, rules, violations, doubts)
        return pod, 0
    priority = rules.priorities.get(name, 0)
    if pod.spec.get("priority") not in (None, priority):
        message = f"spec.priority must be that of its PriorityClass, {priority}. Remove it."
        violations.append(Violation(Refusal.CLASS_MISMATCH, "priority", message, field="priority"))
    return pod, priority


def _resolve_runtime(
    pod: Pod, rules: Rules, violations: list[Violation], doubts: list[Violation]
) -> Pod:
    name = _class_name(pod, "runtimeClassName")
    if name and name not in rules.runtime_classes:
        _missing("RuntimeClass", name, rules, violations, doubts)
        return pod
    runtime = rules.runtime_classes.get(name)
    expected = runtime.overhead if runtime else None
    if pod.overhead and not (runtime and runtime.copyable and pod.overhead == expected):
        violations.append(_overhead_mismatch(name, expected))
    if runtime is None:
        return pod
    spec = _merge_scheduling(pod, name, runtime, violations)
    return replace(pod, spec=spec, overhead=pod.overhead or expected)


def _overhead_mismatch(name: str, expected: Amounts | None) -> Violation:
    if expected:
        values = ", ".join(f"{r}={text}" for r, text in format_amounts(expected).items())
        cause = f"differs from that of RuntimeClass {name} ({values})"
    else:
        cause = "is set without a RuntimeClass that defines the same overhead"
    message = f"the pod's overhead {cause}. Remove it: the API server fills it in."
    return Violation(Refusal.OVERHEAD_MISMATCH, "overhead", message, field="overhead")


def _merge_scheduling(
    pod: Pod, name: str, runtime: RuntimeClass, violations: list[Violation]
) -> dict[str, Any]:
    spec = dict(pod.spec)
    selector, tolerations = spec.get("nodeSelector"), spec.get("tolerations")
    selector = selector if isinstance(selector, dict) else {}
    for key, value in runtime.node_selector.items():
        if selector.get(key, value) != value:
            message = f"nodeSelector {key} contradicts RuntimeClass {name}, which needs {value}."
            violations.append(Violation(Refusal.CLASS_MISMATCH, key, message, field="nodeSelector"))
    if runtime.node_selector:
        spec["nodeSelector"] = {**runtime.node_selector, **selector}
    if runtime.tolerations:
        own = tolerations if isinstance(tolerations, list) else []
        spec["tolerations"] = [*own, *runtime.tolerations]
    return spec
