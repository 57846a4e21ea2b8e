"""Kueue's Workload objects, which say who holds quota now and who waits for it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from podsize._cluster.queues.names import KUEUE_WORKLOAD
from podsize._cluster.running.owners import Owners
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.values.amounts import Amounts
from podsize._model.values.keys import Key


class PodSetAssignment(NamedTuple):
    """Some pods of one pod set, and their flavors."""

    pod_set: str
    pods: int
    flavors: tuple[tuple[str, str], ...]
    """Each resource with its flavor."""
    usage: tuple[tuple[str, int], ...]
    """These pods use this much together."""

    @classmethod
    def of(
        cls, pod_set: str, pods: int, flavors: Mapping[str, str], usage: Amounts
    ) -> "PodSetAssignment":
        return cls(pod_set, pods, tuple(sorted(flavors.items())), tuple(sorted(usage.items())))


class Reservation(NamedTuple):
    key: Key
    owners: tuple[Key, ...]
    """This lists the owners, and their owners in turn."""
    local_queue: str
    cluster_queue: str
    """It is empty while the Workload waits."""
    priority: int
    assignments: tuple[PodSetAssignment, ...]


def read_reservations(existing: Mapping[Key, Manifest], owners: Owners) -> Iterator[Reservation]:
    for key in sorted(key for key in existing if key[:2] == KUEUE_WORKLOAD):
        root = Field.quiet(existing[key].data)
        spec, status = root["spec"], root["status"]
        conditions = ((c["type"].value, c["status"].value) for c in status["conditions"].items())
        admission = status["admission"]
        if ("Finished", "True") in conditions or not (admission or spec["active"].flag(True)):
            continue
        direct = [
            Key(group_of(o["apiVersion"].text()), o["kind"].text(), key.namespace, o["name"].text())
            for o in root["metadata"]["ownerReferences"].items()
        ]
        above = (each for own in direct if own in existing for each in owners.above(existing[own]))
        yield Reservation(
            key,
            (*direct, *above),
            spec["queueName"].text(),
            admission["clusterQueue"].text(),
            spec["priority"].integer(0),
            tuple(map(_assignment, admission["podSetAssignments"].items())),
        )


def _assignment(field: Field) -> PodSetAssignment:
    flavors, usage = field["flavors"].texts(), field["resourceUsage"].amounts()
    return PodSetAssignment.of(field["name"].text("main"), field["count"].count(0), flavors, usage)
