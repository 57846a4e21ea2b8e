"""What advice asks of a plan's pod sets. This module needs no numpy, so `plan` can use it too."""

from msgspec import Struct

from podsize._model.objects.document import dig
from podsize._model.objects.selectors import Selector, matches
from podsize._model.results.analysis import (
    Analysis,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.values.keys import Key

JOB_KINDS = ("Job", "CronJob")


class ContainerIndex(Struct, frozen=True, order=True):
    """This locates a container in every plan of one input."""

    workload: int
    pod_set: int
    container: int

    def workload_in(self, plan: Analysis) -> PlannedWorkload:
        return plan.workloads[self.workload]

    def pod_set_in(self, plan: Analysis) -> PlannedPodSet:
        return self.workload_in(plan).pod_sets[self.pod_set]

    def container_in(self, plan: Analysis) -> PlannedContainer:
        return self.pod_set_in(plan).containers[self.container]

    def names_in(self, plan: Analysis) -> tuple[Key, str, str]:
        container = self.container_in(plan).declared.name
        return self.workload_in(plan).key, self.pod_set_in(plan).name, container


def is_job(workload: PlannedWorkload, pod_set: PlannedPodSet) -> bool:
    ends = pod_set.source.pod.spec.get("restartPolicy") in ("Never", "OnFailure")
    return ends or workload.key.kind in JOB_KINDS


def labels_of(workload: PlannedWorkload, pod_set: PlannedPodSet) -> dict[str, str]:
    """Return the pods' labels with the workload's own on top."""
    own = dig(workload.base, ("metadata", "labels"))
    return {**pod_set.source.pod.labels, **(own if isinstance(own, dict) else {})}


def is_selected(selector: Selector, workload: PlannedWorkload, pod_set: PlannedPodSet) -> bool:
    return matches(selector, labels_of(workload, pod_set))
