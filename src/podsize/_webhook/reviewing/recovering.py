"""A pod as its author declared it, recovered from the one that reaches a webhook.

By then the API server has copied limits to requests, filled in pod-level requests, and applied
LimitRanges and the default PriorityClass. On a second call our own patch is in it too.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.limit_ranges import Bounds
from podsize._admission.rules import Rules
from podsize._injection.recognising import recognised
from podsize._model.objects.document import Json, dig
from podsize._model.objects.pod import SIDES, Container, Pod, Resources, Side, containers_total
from podsize._model.policy.injectors import Injector
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.keys import Path
from podsize._policy.annotations import ON_WORKLOAD, PATCHED
from podsize._webhook.reviewing.mark import POD_LEVEL, Mark, read_mark

LIMIT_RANGER = "kubernetes.io/limit-ranger"

_CLAUSE = re.compile(r"(.+) (request|limit) for (?:init )?container (\S+)")
_FILLED_IN = ("priority", "preemptionPolicy")


class RecoveredPod(Struct, frozen=True):
    declared: Pod
    rules: Rules
    """These are the namespace's rules, with the defaults that this pod was seen to get."""
    defaults: Resources
    marked: bool


def recover(
    data: Json, pod: Pod, rules: Rules, injectors: Sequence[Injector], *, knows_cluster: bool
) -> RecoveredPod:
    annotations = dig(data, ON_WORKLOAD) or {}
    sent = _ClientFields(data)
    mark = read_mark(annotations[PATCHED]) if annotations.get(PATCHED) else None
    # A mark that the client sent was copied from another pod, with values that are now declared.
    own_mark = None if sent.has(("f:metadata", "f:annotations", f"f:{PATCHED}")) else mark
    undoing = _Undoing(annotations.get(LIMIT_RANGER), own_mark, sent, rules, knows_cluster)
    containers = tuple(undoing.container(container) for container in pod.containers)
    level = pod.pod_level if rules.version.keeps_pod_level else None
    if level and not rules.version.fills_pod_level_last:
        level = undoing.pod_level(level, containers)
    spec = {key: value for key, value in pod.spec.items() if key not in _FILLED_IN}
    by_default = spec.get("priorityClassName") == rules.default_priority_class
    if by_default and not sent.has(("f:spec", "f:priorityClassName")):
        del spec["priorityClassName"]
    overhead = None if spec.get("runtimeClassName") in rules.runtime_classes else pod.overhead
    seen = Resources(*undoing.defaults.values())
    declared = Pod(containers, spec, pod.labels, level, overhead)
    if added := sent.added_by_webhooks(pod):
        declared = recognised(declared, added, injectors)
    return RecoveredPod(declared, _with_defaults(rules, seen), seen, mark is not None)


def _with_defaults(rules: Rules, seen: Resources) -> Rules:
    defaults = Resources(*({**rules.defaults.side(side), **seen.side(side)} for side in SIDES))
    if defaults == rules.defaults:
        return rules
    bounds = rules.bounds or [Bounds("", "container", {}, {}, {}, defaults)]
    return replace(rules, bounds=bounds, defaults=defaults)


def _entry(container: Container) -> str:
    return f'k:{{"name":"{container.name}"}}'


class _ClientFields:
    """The fields that the client sent. The API server notes them before admission starts."""

    def __init__(self, data: Json) -> None:
        entries = dig(data, ("metadata", "managedFields"))
        self._sets = [dig(e, ("fieldsV1",)) for e in entries] if isinstance(entries, list) else []

    def added_by_webhooks(self, pod: Pod) -> set[str]:
        """Without managedFields, any container may have been added, unless it is the only one."""
        if not self._sets:
            return {c.name for c in pod.containers} if len(pod.containers) > 1 else set()
        lists = ("f:containers", "f:initContainers")
        return {
            container.name
            for container in pod.containers
            if not any(self.has(("f:spec", each, _entry(container))) for each in lists)
        }

    def has(self, path: Path) -> bool:
        return any(dig(fields, path) is not None for fields in self._sets)


class _Undoing:
    """This takes the LimitRanges' defaults and our own earlier patch out of a pod's sizes."""

    def __init__(
        self,
        note: str | None,
        mark: Mark | None,
        sent: _ClientFields,
        rules: Rules,
        knows_cluster: bool,
    ) -> None:
        self._noted = set(_noted_defaults(note)) if note else set()
        self._marked = mark.values if mark else {}
        self._sent, self._rules, self._knows_cluster = sent, rules, knows_cluster
        self.defaults: dict[Side, dict[str, int]] = {
            side: dict(mark.defaults.side(side)) if mark else {} for side in SIDES
        }

    def container(self, container: Container) -> Container:
        if not (self._noted or self._marked):
            return container
        values = self._unmarked(container.name, container)
        for side in reversed(SIDES):
            for resource, amount in list(values[side].items()):
                marked = (side, resource) in self._marked.get(container.name, ())
                # A limit that another webhook added must not become the request.
                under_limit = side == "requests" and resource in values["limits"]
                if marked or under_limit:
                    continue
                if self._is_default(container, side, resource, amount):
                    self.defaults[side][resource] = values[side].pop(resource)
        return container.sized(values["requests"], values["limits"])

    def pod_level(self, level: Resources, containers: tuple[Container, ...]) -> Resources:
        """A request that is the containers' total was filled in, and moves with them."""
        values = self._unmarked(POD_LEVEL, level)
        copied = [c.sized({**c.limits, **c.requests}, c.limits) for c in containers]
        totals = containers_total(copied, "requests") if level.limits else {}
        for resource in (CPU, MEMORY):
            request = values["requests"].get(resource, -1)
            # One that equals the limit is far more likely to have been declared.
            if request == totals.get(resource) and request != level.limits.get(resource):
                del values["requests"][resource]
        return Resources(values["requests"], values["limits"])

    def _unmarked(self, name: str, block: Resources) -> dict[Side, dict[str, int]]:
        values = {side: dict(block.side(side)) for side in SIDES}
        for (side, resource), (ours, declared) in self._marked.get(name, {}).items():
            if values[side].get(resource) == ours:
                values[side].pop(resource, None)
                if declared is not None:
                    values[side][resource] = declared
        return values

    def _is_default(self, container: Container, side: Side, resource: str, amount: int) -> bool:
        listed = "f:containers" if container.role == "app" else "f:initContainers"
        entry = ("f:spec", listed, _entry(container))
        # The note is stale in a pod that was copied from another.
        if not self._noted or self._sent.has((*entry, "f:resources", f"f:{side}", f"f:{resource}")):
            return False
        known = any(b.defaults.side(side).get(resource) == amount for b in self._rules.bounds)
        if (container.name, side, resource) in self._noted:
            return (
                known
                if self._knows_cluster
                else self.defaults[side].get(resource, amount) == amount
            )
        # Each LimitRange overwrites the note of the one before.
        return known and self._sent.has(entry)


def _noted_defaults(note: str) -> Iterator[tuple[str, Side, str]]:
    """Read `LimitRanger plugin set: cpu, memory request for container app; cpu limit for ...`."""
    for clause in note.partition(": ")[2].split("; "):
        if match := _CLAUSE.fullmatch(clause):
            side: Side = "requests" if match[2] == "request" else "limits"
            yield from ((match[3], side, resource) for resource in match[1].split(", "))
