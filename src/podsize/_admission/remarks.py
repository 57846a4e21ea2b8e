"""What to tell the user about an admitted or refused pod."""

from collections.abc import Iterable

from podsize._model.findings.codes import Mistake, Reading
from podsize._model.objects.fields import Reporter
from podsize._model.objects.pod import SIDES, Container, containers_total, qos_of
from podsize._model.objects.workload import PodSet
from podsize._model.results.analysis import Admission, PlannedContainer, Violation
from podsize._model.values.amounts import CPU, MEMORY, format_amount
from podsize._model.values.keys import Path


def report_admission(pod_set: PodSet, admission: Admission, reporter: Reporter) -> None:
    for violation in admission.violations:
        _report_violation(pod_set, violation, reporter)
    for doubt in admission.doubts:
        reporter.report(doubt.code, _path_of(pod_set, doubt), about(pod_set, doubt.message))
    if admission.pod.has_pod_level_values:
        return
    _check_requests(pod_set, admission, reporter)
    if admission.qos == "Burstable":
        _check_init_qos(pod_set, admission, reporter)


def report_sound_containers(pod_set: PodSet, admission: Admission, reporter: Reporter) -> None:
    """Report what else is refused in a faulty object, unless its faults may be the cause."""
    sound = {
        container.name
        for container in pod_set.pod.containers
        if all(fault[: len(container.path)] != container.path for fault in reporter.faults)
    }
    for violation in admission.violations:
        if violation.container in sound:
            _report_violation(pod_set, violation, reporter)


def _report_violation(pod_set: PodSet, violation: Violation, reporter: Reporter) -> None:
    path, text = _path_of(pod_set, violation), about(pod_set, violation.message)
    reporter.report(violation.code, path, text, "error", topic=(violation.rule,))


def report_unmet_demand(
    pod_set: PodSet, containers: Iterable[PlannedContainer], reporter: Reporter
) -> None:
    """The operator's webhook sees the fields as written, before any defaulting."""
    for container in containers:
        declared, values = container.declared, container.decided()
        unset = [side[:-1] for side in SIDES if not values.side(side).get(MEMORY)]
        if declared.name == pod_set.needs_memory and unset:
            text = (
                f"{declared} has no memory {' or '.join(unset)}, and the operator's webhook, "
                "where it is on, demands both. Set them."
            )
            path = declared.resources_path or declared.path
            reporter.report(Reading.OPERATOR_REFUSES, path, about(pod_set, text), "warning")


def about(pod_set: PodSet, text: str) -> str:
    """Name the role where a workload has several."""
    return text if pod_set.name == "main" else f"in {pod_set.name}, {text}"


def _path_of(pod_set: PodSet, violation: Violation) -> Path:
    for container in pod_set.pod.containers:
        if container.name == violation.container and violation.side and violation.resource:
            return container.path_of(violation.side, violation.resource)
    path = pod_set.spec_path or pod_set.path
    steps = (violation.field, violation.side, violation.resource) if violation.field else ()
    return (*path, *filter(None, steps))


def _check_requests(pod_set: PodSet, admission: Admission, reporter: Reporter) -> None:
    if admission.pod.pod_level is not None:
        text = "an empty pod-level resources field makes the pod BestEffort. Remove it."
        reporter.report(Mistake.NO_REQUESTS, (*(pod_set.spec_path or ()), "resources"), text)
    for container in admission.pod.containers:
        bare = CPU not in container.requests and MEMORY not in container.requests
        # An init container runs inside the room that the others reserve.
        if bare and container.role != "init" and container.resources_path:
            reporter.report(
                Mistake.NO_REQUESTS,
                container.resources_path,
                about(
                    pod_set,
                    f"{container} has no requests for CPU or memory, so none is reserved for it. "
                    "Set resources.requests, or give it a class.",
                ),
            )


def _check_init_qos(pod_set: PodSet, admission: Admission, reporter: Reporter) -> None:
    containers = admission.pod.containers
    if containers[0].role == "app":
        return
    lasting = [container for container in containers if container.role != "init"]
    if qos_of(lasting) != "Guaranteed":
        return
    room = containers_total([c for c in lasting if c.role == "app"], "requests")
    for container in containers:
        # Nobody can mend the sizes that an operator gives a container of its own.
        is_fixed = container.operator and container.requests and not container.resources_path
        if container.role == "init" and not is_fixed and qos_of([container]) != "Guaranteed":
            reporter.report(
                Mistake.INIT_BREAKS_QOS,
                container.resources_path or container.path,
                about(
                    pod_set,
                    f"{container} alone makes the pod Burstable instead of Guaranteed. "
                    + _qos_fix(container, room),
                ),
            )


def _qos_fix(container: Container, room: dict[str, int]) -> str:
    if container.is_injected:
        return "Its injector's settings size it."
    if container.resources_path is None:
        return "The operator adds it, so only a LimitRange's defaults can size it."
    own = {**container.requests, **container.limits}
    values = (f"{r}: {format_amount(r, own.get(r) or room.get(r, 0))}" for r in (CPU, MEMORY))
    return f"Give it equal requests and limits, such as {' and '.join(values)}."
