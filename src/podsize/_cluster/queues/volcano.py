"""Volcano's Queues, checked as its webhook checks them."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from podsize._cluster.queues.inventory import Inventory
from podsize._cluster.queues.names import VOLCANO_QUEUE
from podsize._cluster.queues.quotas import queue_amount
from podsize._cluster.queues.trees import report_cycles
from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Queues
from podsize._model.findings.finding import Severity
from podsize._model.objects.document import path_text
from podsize._model.objects.fields import Field
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import (
    CPU,
    MEMORY,
    WHOLE,
    Amounts,
    format_amount,
    is_extended,
    weighted_sum,
)
from podsize._model.values.keys import Key, Path

ROOT = "root"
_GUARANTEE: Path = ("guarantee", "resource")


class VolcanoQueue(Struct, frozen=True):
    key: Key
    parent: str
    """It is empty for the root queue."""
    capability: Amounts
    """A resource that is unlimited has no entry."""
    guarantee: Amounts
    deserved: Amounts
    state: str
    allocated: Amounts
    valid: bool = True


class Volcano:
    def __init__(self, inventory: Inventory) -> None:
        roots = inventory.roots(VOLCANO_QUEUE)
        self._specs = {key.name: root["spec"] for key, root in roots.items()}
        self.queues = {k.name: _queue(k, r["spec"], inventory.status(k)) for k, r in roots.items()}
        parents = {name: spec["parent"] for name, spec in self._specs.items() if name != ROOT}
        cyclic = report_cycles(parents)
        self.children: dict[str, list[VolcanoQueue]] = {}
        for name, queue in self.queues.items():
            if name not in cyclic:
                self.children.setdefault(queue.parent, []).append(queue)
        for name in sorted(self.queues.keys() - cyclic - {ROOT}):
            self._check_family(self.queues[name], inventory.is_listed(VOLCANO_QUEUE))
        for name, spec in self._specs.items():
            if name in cyclic or spec.reporter.errors:
                self.queues[name] = replace(self.queues[name], valid=False)

    def lineage(self, queue: VolcanoQueue) -> Iterator[VolcanoQueue]:
        """Yield the queue and its given ancestors. The queue must not be in a cycle."""
        yield queue
        while queue.parent in self.queues:
            queue = self.queues[queue.parent]
            yield queue

    def _check_family(self, queue: VolcanoQueue, is_listed: bool) -> None:
        spec = self._specs[queue.key.name]
        if is_listed and queue.parent not in (ROOT, *self.queues):
            hint = did_you_mean(queue.parent, self.queues.keys() - {queue.key.name})
            spec["parent"].invalid(f"names no Queue.{hint}", Queues.INVALID_QUEUE)
        ancestors = [each for each in self.lineage(queue) if each.key.name != ROOT][1:]
        for resource, amount in queue.capability.items():
            nearest = next((each for each in ancestors if resource in each.capability), None)
            if nearest and amount > nearest.capability[resource]:
                most = format_amount(resource, nearest.capability[resource])
                _refuse(spec["capability"][resource], f"is above the {most} of {nearest.key}.")
        children = self.children.get(queue.key.name, ())
        for path, own, parts in (
            (_GUARANTEE, queue.guarantee, (child.guarantee for child in children)),
            (("deserved",), queue.deserved, (child.deserved for child in children)),
        ):
            for resource, total in weighted_sum((part, 1) for part in parts).items():
                _check_floor(spec.at(path), own, resource, total, "its children's sum")


def _queue(key: Key, spec: Field, status: Field) -> VolcanoQueue:
    spec.check_spelling(("capability", "deserved", "guarantee", "parent", "weight"))
    spec["guarantee"].check_spelling(("resource",))
    spec["weight"].integer(1, 0, 65535)
    capability, guarantee, deserved = (
        dict(_amounts(spec.at(path))) for path in (("capability",), _GUARANTEE, ("deserved",))
    )
    for resource, amount in guarantee.items():
        _check_floor(spec["deserved"], deserved, resource, amount, "the guarantee")
    for resource in (r for r, n in deserved.items() if n > capability.get(r, n)):
        _refuse(spec["deserved"][resource], "is above the capability. Lower it.")
    return VolcanoQueue(
        key,
        "" if key.name == ROOT else spec["parent"].text(ROOT),
        {r: n for r, n in capability.items() if n or r not in (CPU, MEMORY)},
        guarantee,
        deserved,
        status["state"].text("Open"),
        status["allocated"].amounts(),
    )


def _amounts(amounts: Field) -> Iterator[tuple[str, int]]:
    for resource, field in amounts.entries():
        if (amount := queue_amount(field)) is not None:
            if amount % WHOLE and (resource == PODS or is_extended(resource)):
                _refuse(field, "must be a whole number.")
            yield resource, amount


def _check_floor(
    field: Field, amounts: Mapping[str, int], resource: str, floor: int, what: str
) -> None:
    spelt = f"{what}, {format_amount(resource, floor)}"
    if resource in amounts and amounts[resource] < floor:
        _refuse(field[resource], f"is below {spelt}. Raise it.")
    elif floor and resource not in field.mapping():
        text = f"is not set, which recent versions of Volcano refuse. Set it to at least {spelt}."
        _refuse(field[resource], text, "warning")


def _refuse(field: Field, complaint: str, severity: Severity = "error") -> None:
    field.report(Queues.INVALID_QUEUE, f"{path_text(field.path)} {complaint}", severity)
