"""What a running pod holds while it is resized in place.

A size has three states: the spec asks for it, the kubelet allocates it, and the runtime enacts it.
The pod holds the highest of them. The spec does not count once the kubelet has turned it down.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.rules import Rules
from podsize._model.objects.document import Json, dig, mappings_at
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES, Pod, Resources, pod_total
from podsize._model.results.analysis import Admission
from podsize._model.values.amounts import Amounts, larger
from podsize._model.values.versions import KubeVersion

_ENACTED, _ALLOCATED = "resources", "allocatedResources"
_AS_STORED = Rules()


def resize_status(pod: Json) -> Json:
    """Return the sizes in a pod's status, without the containers that have what they ask for."""
    status, spec = pod.get("status"), pod.get("spec")
    kept = _sizes_in(status)
    entries = _entries(status, "containerStatuses", "initContainerStatuses")
    if sized := [(str(each.get("name")), sizes) for each in entries if (sizes := _sizes_in(each))]:
        containers = _entries(spec, "containers", "initContainers")
        asked = {str(each.get("name")): each.get("resources") for each in containers}
        if lagging := [{"name": n} | sizes for n, sizes in sized if _lags(sizes, asked.get(n))]:
            kept["containerStatuses"] = lagging
    if kept and _is_infeasible(status):
        kept["resize"] = "Infeasible"
    return kept


def _entries(holder: Any, *names: str) -> list[Json]:
    return [entry for name in names for entry in mappings_at(holder, name)]


def _sizes_in(status: Any) -> Json:
    if not isinstance(status, dict):
        return {}
    found = ((name, status.get(name)) for name in (_ENACTED, _ALLOCATED))
    return {name: sizes for name, sizes in found if sizes and isinstance(sizes, dict)}


def _lags(sizes: Json, asked: Any) -> bool:
    requests = dig(asked, ("requests",))
    return bool(sizes.get(_ENACTED, asked) != asked or sizes.get(_ALLOCATED, requests) != requests)


def _is_infeasible(status: Any) -> bool:
    """Before 1.33 `status.resize` says so, and since then a condition."""
    return status.get("resize") == "Infeasible" or any(
        each.get("type") == "PodResizePending" and each.get("reason") == "Infeasible"
        for each in _entries(status, "conditions")
    )


def admit_running(pod: Pod, resize: Json, version: KubeVersion) -> Admission:
    """Total a pod that the server has stored. `resize` is its `resize_status`."""
    if not resize:
        return admit(pod, _AS_STORED)
    status, is_infeasible = Field.quiet(resize), "resize" in resize
    by_name = {each["name"].text(): each for each in status["containerStatuses"].items()}
    states = []
    for container in pod.containers:
        own = by_name.get(container.name)
        is_enacted = own and own[_ENACTED] and container.role != "init"
        is_read = is_enacted or version.totals_each_state
        states.append(_states(container, own if is_read else None, is_infeasible))
    level = pod.pod_level
    if level and pod.has_pod_level_values and status[_ENACTED]:
        held = _highest(_states(level, status, is_infeasible))
        level = Resources(*({r: held.side(s).get(r, 0) for r in level.side(s)} for s in SIDES))
    pod = replace(pod, pod_level=level)
    admission = admit(_sized(pod, map(_highest, states)), _AS_STORED)
    if not (version.totals_each_state and states):
        return admission
    pods = [_sized(admission.pod, state) for state in zip(*states, strict=True)]
    if status[_ENACTED]["requests"] and status[_ALLOCATED]:
        # The pod's own status has the totals, which then stand for its containers'.
        asked = Resources(*(pod_total(replace(pod, overhead=None), side) for side in SIDES))
        totals = _states(asked, status, is_infeasible)
        first = pod.containers[0]
        pods = [_sized(replace(admission.pod, containers=(first,)), [each]) for each in totals]
    requests, limits = (_most(pod_total(each, side) for each in pods) for side in SIDES)
    return replace(admission, requests=requests, limits=limits)


def _states(asked: Resources, status: Field | None, is_infeasible: bool) -> Sequence[Resources]:
    """Return the enacted, the allocated and, unless it is infeasible, the asked size."""
    enacted = allocated = asked
    if status is not None:
        if status[_ENACTED]:
            enacted = Resources(*(status[_ENACTED][side].amounts() for side in SIDES))
        requests = status[_ALLOCATED].amounts() or enacted.requests
        allocated = Resources(requests, enacted.limits)
        if not status[_ENACTED]:
            enacted = allocated
    return (enacted, allocated) if is_infeasible else (enacted, allocated, asked)


def _sized(pod: Pod, sizes: Iterable[Resources]) -> Pod:
    pairs = zip(pod.containers, sizes, strict=True)
    return replace(pod, containers=tuple(c.sized(s.requests, s.limits) for c, s in pairs))


def _highest(states: Sequence[Resources]) -> Resources:
    return Resources(*(_most(state.side(side) for state in states) for side in SIDES))


def _most(parts: Iterable[Amounts]) -> dict[str, int]:
    return reduce(larger, parts, {})
