"""The names of podsize's annotations, and a check that each is known and in its place."""

from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import ANNOTATION_PREFIX
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.keys import Path

CLASS = f"{ANNOTATION_PREFIX}class"
MEMORY_SIZE = f"{ANNOTATION_PREFIX}memory"
MIN_REPLICAS = f"{ANNOTATION_PREFIX}min-replicas"
MAX_REPLICAS = f"{ANNOTATION_PREFIX}max-replicas"
SCALE_ON = f"{ANNOTATION_PREFIX}scale-on"
GANG = f"{ANNOTATION_PREFIX}gang"
RECEIPT = f"{ANNOTATION_PREFIX}written"
IGNORE = f"{ANNOTATION_PREFIX}ignore"
PATCHED = f"{ANNOTATION_PREFIX}patched"

ON_WORKLOAD: Path = ("metadata", "annotations")

_SIZING = (CLASS, MEMORY_SIZE)
_WORKLOAD_WIDE = (MIN_REPLICAS, MAX_REPLICAS, SCALE_ON, GANG, RECEIPT, IGNORE, PATCHED)


def keys_for(name: str, pod_set: PodSet, container: str) -> tuple[str, str, str]:
    """The annotations that can size a container, the most specific first."""
    return f"{name}.{pod_set.name}.{container}", f"{name}.{container}", name


def check_annotations(workload: Workload, root: Field) -> None:
    holders: dict[Path, list[PodSet]] = {ON_WORKLOAD: []}
    for pod_set in workload.pod_sets:
        holders.setdefault(pod_set.annotations_path, []).append(pod_set)
    for path, pod_sets in holders.items():
        for key in dig(root.value, path) or ():
            if isinstance(key, str) and key.startswith(ANNOTATION_PREFIX):
                _check(key, root.at(path)[key], pod_sets, on_workload=path == ON_WORKLOAD)


def _check(key: str, field: Field, pod_sets: list[PodSet], *, on_workload: bool) -> None:
    name = ANNOTATION_PREFIX + key.removeprefix(ANNOTATION_PREFIX).partition(".")[0]
    if key in _WORKLOAD_WIDE:
        if not on_workload:
            text = f"{key} has no effect on a pod template. Move it to the workload's metadata."
            field.report(Sizing.IGNORED_ANNOTATION, text)
    elif name not in _SIZING:
        hint = did_you_mean(key.removeprefix(ANNOTATION_PREFIX), _SHORT_NAMES)
        field.report(Sizing.IGNORED_ANNOTATION, f"{key} is not an annotation of podsize.{hint}")
    elif not pod_sets:
        text = f"{key} has no effect here. Move it to the pod template's metadata."
        field.report(Sizing.IGNORED_ANNOTATION, text)
    elif not any(key in keys_for(name, s, c.name) for s in pod_sets for c in s.pod.containers):
        names = {container.name for pod_set in pod_sets for container in pod_set.pod.containers}
        hint = did_you_mean(key.rpartition(".")[2], names)
        field.report(Sizing.INVALID_ANNOTATION, f"{key} names no container of the pod.{hint}")


_SHORT_NAMES = [key.removeprefix(ANNOTATION_PREFIX) for key in (*_SIZING, *_WORKLOAD_WIDE)]
