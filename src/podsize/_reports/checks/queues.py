"""What each queue admits, and its use by flavor."""

from collections.abc import Callable, Iterator
from typing import NotRequired, TypedDict

from podsize._model.results.fit import QueueOutcome
from podsize._model.results.queues import QueueCheck, QueuedWorkload, QueueUse
from podsize._model.values.amounts import format_amount, format_amounts, rounded_amount
from podsize._reports import markdown
from podsize._reports.checks.view import CheckView
from podsize._reports.json_parts import (
    InEnvironmentJson,
    NamedJson,
    NamespacedJson,
    Quantities,
)
from podsize._reports.text import Row, table

_WORKLOADS = ("Queued workload", "Queue", "Outcome", "Pods", "Flavors")
USE_HEADER = (
    "Queue",
    "Flavor",
    "Resource",
    "Quota",
    "At most",
    "Others",
    "Admitted",
    "Not admitted",
)


class QueuedJson(NamespacedJson, InEnvironmentJson):
    """A workload in a queue."""

    queue: str
    """Its LocalQueue, or its Queue in Volcano."""
    outcome: QueueOutcome
    clusterQueue: str | None
    """Its ClusterQueue in Kueue."""
    reason: NotRequired[str]
    """Why it is not admitted. An admitted one has `count`, `flavors` and `usage` instead."""
    count: NotRequired[int]
    """The number of admitted pods."""
    flavors: NotRequired[dict[str, str]]
    """The flavor of each resource, in the first pod set that uses that resource."""
    podSetFlavors: NotRequired[dict[str, dict[str, str]]]
    """The flavors of each pod set, if there are several."""
    usage: NotRequired[Quantities]
    """What it takes of the queue's quota."""


class QueuePlaceJson(NamedJson, InEnvironmentJson):
    flavor: str | None
    """The flavor, or null in Volcano."""
    resource: str


class QueueFiguresJson(TypedDict):
    """The use of one resource in a queue."""

    quota: str
    """Kueue's nominal quota, or the most that Volcano allows."""
    most: str
    """The quota with all that the queue may borrow."""
    others: str
    """What the pods outside the input use."""
    admitted: str
    """What the admitted workloads use."""
    notAdmitted: str
    """What the other workloads ask for."""


class QueueUseJson(QueuePlaceJson, QueueFiguresJson):
    """One resource of one flavor in one queue."""


def _figures(use: QueueUse) -> tuple[int, ...]:
    return use.quota, use.most, use.others, use.admitted, use.waiting


def place_json(use: QueueUse, environment: str | None) -> QueuePlaceJson:
    key = use.queue
    return {
        "kind": key.kind,
        "name": key.name,
        "flavor": use.flavor,
        "resource": use.resource,
        "environment": environment,
    }


def figures_json(use: QueueUse) -> QueueFiguresJson:
    quota, most, others, admitted, waiting = (format_amount(use.resource, n) for n in _figures(use))
    return {
        "quota": quota,
        "most": most,
        "others": others,
        "admitted": admitted,
        "notAdmitted": waiting,
    }


def _json(check: QueueCheck, environment: str | None) -> dict[str, object]:
    uses = [{**place_json(use, environment), **figures_json(use)} for use in check.uses]
    return {
        "queues": [_queued_json(each, environment) for each in check.workloads],
        "queueUsage": uses,
    }


def _queued_json(each: QueuedWorkload, environment: str | None) -> QueuedJson:
    key = each.workload
    result: QueuedJson = {
        "kind": key.kind,
        "namespace": key.namespace,
        "name": key.name,
        "queue": each.queue,
        "outcome": each.outcome,
        "clusterQueue": each.cluster_queue,
        "environment": environment,
    }
    if each.outcome != "admitted":
        return {**result, "reason": each.reason}
    result["count"], result["flavors"] = each.count, each.first_flavors
    if len(each.flavors) > 1:
        result["podSetFlavors"] = {name: dict(flavors) for name, flavors in each.flavors.items()}
    return {**result, "usage": format_amounts(each.usage)}


def queued_cells(queued: QueuedWorkload) -> list[str]:
    """Return the workload, its queue, the outcome, and the pods and flavors that it gets."""
    flavors = dict.fromkeys(name for each in queued.flavors.values() for name in each.values())
    queue = " → ".join(filter(None, (queued.queue, queued.cluster_queue)))
    pods = f"{queued.count:,}" if queued.outcome == "admitted" else "-"
    return [str(queued.workload), queue, queued.outcome, pods, ", ".join(flavors) or "-"]


def use_cells(use: QueueUse, spelt: Callable[[str, int], str] = rounded_amount) -> list[str]:
    amounts = (spelt(use.resource, amount) for amount in _figures(use))
    return [use.queue.name, use.flavor or "-", use.resource, *amounts]


def _lines(check: QueueCheck, width: int, explain: bool) -> Iterator[str]:
    for header, rows, numbers in (
        (_WORKLOADS, [*map(queued_cells, check.workloads)], [3]),
        (USE_HEADER, [*map(use_cells, check.uses)], [3, 4, 5, 6, 7]),
    ):
        if rows:
            yield from (*table([h.upper() for h in header], map(Row, rows), width, numbers), "")


def _markdown(check: QueueCheck) -> list[str]:
    workloads = markdown.table(_WORKLOADS, map(queued_cells, check.workloads), [3])
    uses = markdown.table(USE_HEADER, map(use_cells, check.uses), range(3, 8))
    return markdown.titled("Queues", [*uses, *[""] * bool(uses and workloads), *workloads])


VIEW = CheckView(_lines, _json, _markdown, "queues.html")
