"""The sizes to which GKE Autopilot raises a pod's.

A container without requests gets 500m and 2Gi. A pod gets at least 250m and 512Mi, CPU in steps of
250m, and 1Gi to 6.5Gi for each core. These rules were only read, and never run against Autopilot.
"""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import AUTOPILOT_ADJUSTMENT
from podsize._model.objects.pod import Container, Pod, containers_total
from podsize._model.values.amounts import CPU, GI, MEMORY, MI, WHOLE, ceil_div

_DEFAULTS = {CPU: 500, MEMORY: 2 * GI}
_DAEMON_DEFAULTS = {CPU: 50, MEMORY: 100 * MI}
_CPU_STEP, _LEAST_MEMORY = 250, GI // 2


def recorded(running: Json) -> Iterator[tuple[str, dict[str, int], dict[str, int]]]:
    """Read each container's name, and its requests before and after, from the annotation."""
    text, record = dig(running, AUTOPILOT_ADJUSTMENT), None
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        record = msgspec.json.decode(text) if isinstance(text, str) else None
    root = Field.quiet({"record": record})["record"]
    before, after = (
        {
            each["name"].text(): each["requests"].amounts()
            for each in root[part]["containers"].items()
        }
        for part in ("input", "output")
    )
    return ((name, before.get(name, {}), requests) for name, requests in after.items())


def estimated(pod: Pod, *, is_daemon: bool) -> dict[str, dict[str, int]]:
    """Estimate each container's requests in the general-purpose class without bursting."""
    defaults = _DAEMON_DEFAULTS if is_daemon else _DEFAULTS
    containers: list[Container] = [
        each if each.role == "init" else each.sized({**defaults, **each.requests}, each.limits)
        for each in pod.containers
    ]
    requests = {each.name: dict(each.requests) for each in containers}
    first = next((each.name for each in containers if each.role == "app"), None)
    if first and not is_daemon:
        total = containers_total(containers, "requests")
        # There must be between 1Gi and 6.5Gi for each core.
        cpu = max(total[CPU], ceil_div(total[MEMORY] * WHOLE * 2, 13 * GI), 1)
        cpu = ceil_div(cpu, _CPU_STEP) * _CPU_STEP
        memory = max(total[MEMORY], _LEAST_MEMORY, cpu * GI // WHOLE)
        requests[first][CPU] += cpu - total[CPU]
        requests[first][MEMORY] += memory - total[MEMORY]
    return requests
