"""Mistakes within one pod: volumes that its limits cannot hold, and a container with no image."""

from podsize._admission.remarks import about
from podsize._model.findings.codes import Mistake
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field, Reporter
from podsize._model.objects.pod import Container, Pod
from podsize._model.results.analysis import PlannedPodSet
from podsize._model.values.amounts import MEMORY, STORAGE, human_amount


def check_memory_volumes(pod_set: PlannedPodSet, reporter: Reporter) -> None:
    """What is written to such a volume counts as the writer's memory."""
    source, volumes = pod_set.source, pod_set.source.pod.spec.get("volumes")
    for index, volume in enumerate(volumes if isinstance(volumes, list) else ()):
        if dig(volume, ("emptyDir", "medium")) != "Memory":
            continue
        path = (*(source.spec_path or source.path), "volumes", index, "emptyDir", "sizeLimit")
        size = Field(volume["emptyDir"].get("sizeLimit"), path, reporter).amount() or 0
        limit, whose = _writers_limit(pod_set.admission.pod, volume.get("name"))
        if 0 < limit < size:
            text = (
                f"volume {volume.get('name')} may hold {human_amount(MEMORY, size)} in memory, "
                f"above the limit of {human_amount(MEMORY, limit)} of {whose}, so filling it ends "
                "in an OOM kill. Lower its sizeLimit, or raise the limit."
            )
            reporter.report(Mistake.VOLUME_OVER_LIMIT, path, about(source, text))


def _writers_limit(pod: Pod, volume: object) -> tuple[int, str]:
    """Add up the memory limits of the containers that can write to a volume. 0 is no limit."""
    writers = [container for container in pod.containers if _writes(container, volume)]
    bounds = []
    if writers and all(container.limits.get(MEMORY) for container in writers):
        total = sum(container.limits[MEMORY] for container in writers)
        bounds.append((total, " and ".join(map(str, writers))))
    if writers and pod.pod_level and pod.pod_level.limits.get(MEMORY):
        bounds.append((pod.pod_level.limits[MEMORY], "the pod"))
    return min(bounds, default=(0, ""))


def _writes(container: Container, volume: object) -> bool:
    mounts = container.fields.get("volumeMounts")
    return isinstance(mounts, list) and any(
        dig(mount, ("name",)) == volume and not dig(mount, ("readOnly",)) for mount in mounts
    )


def check_storage_limits(pod_set: PlannedPodSet, reporter: Reporter) -> None:
    """The kubelet holds the whole pod to the sum of whatever limits its containers have."""
    limit, containers = pod_set.admission.limits.get(STORAGE), pod_set.admission.pod.containers
    if not limit:
        return
    unlimited = [c for c in containers if c.role != "init" and STORAGE not in c.limits]
    # An operator's own init container is no choice of the user's.
    limited = [
        c for c in containers if STORAGE in c.limits and (c.resources_path or c.role != "init")
    ]
    if unlimited and limited:
        text = (
            f"{limited[0]} has an ephemeral-storage limit and {unlimited[0]} has none, so the "
            "whole pod, with its logs and emptyDir volumes, is evicted at "
            f"{human_amount(STORAGE, limit)}. Give every container such a limit, or none."
        )
        path = limited[0].path_of("limits", STORAGE)
        reporter.report(Mistake.PARTIAL_STORAGE_LIMIT, path, about(pod_set.source, text))


def check_images(pod_set: PlannedPodSet, reporter: Reporter) -> None:
    """A pod with no image at all is a patch or a fragment, and is not judged."""
    containers = pod_set.source.pod.containers
    for container in containers:
        if not container.fields or container.fields.get("image"):
            continue
        if others := ", ".join(c.name for c in containers if c.fields.get("image")):
            text = (
                f"{container} has no image, which the API server refuses. A patch that names no "
                f"existing container adds one: correct its name ({others}), or give it an image."
            )
            reporter.report(Mistake.NO_IMAGE, container.path, about(pod_set.source, text))
