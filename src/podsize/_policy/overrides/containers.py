"""What flags, annotations and recommendations together ask of each container."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import EMPTY, Container
from podsize._model.objects.workload import PodSet
from podsize._model.values.keys import Key, Path
from podsize._policy.annotations import CLASS, MEMORY_SIZE, keys_for
from podsize._policy.overrides.flags import Flag, Overrides, Resize, memory_size

T = TypeVar("T")


class Choice(Struct, Generic[T], frozen=True, gc=False):
    value: T
    origin: Literal["flag", "annotation"]
    names_container: bool
    source: str
    """The flag or annotation, for people."""
    path: Path


class ContainerOverrides(Struct, frozen=True, gc=False):
    """All that is asked of one container."""

    class_name: Choice[str] | None = None
    memory: Choice[int] | None = None
    resizes: Mapping[str, Resize] = {}


NOTHING = ContainerOverrides()


def container_overrides(
    workload: Key, pod_set: PodSet, root: Field, overrides: Overrides
) -> list[ContainerOverrides]:
    """Return what is asked of each of the pod's containers, in their order."""
    annotations = dig(root.value, pod_set.annotations_path) or EMPTY
    if not overrides and not any(str(key).startswith((CLASS, MEMORY_SIZE)) for key in annotations):
        return [NOTHING] * len(pod_set.pod.containers)
    holder, overrides = root.at(pod_set.annotations_path), overrides.for_workload(workload.name)
    return [
        _asks(workload, pod_set, container, holder, overrides)
        if container.is_resizable
        else NOTHING
        for container in pod_set.pod.containers
    ]


def _asks(
    workload: Key, pod_set: PodSet, container: Container, holder: Field, overrides: Overrides
) -> ContainerOverrides:
    names = workload.name, pod_set.name, container.name

    # A size for the whole pod is meant for the containers that its author wrote.
    def applies(flag: Flag[Any], *, is_size: bool) -> bool:
        too_wide = is_size and container.is_injected and len(flag.target) < 2
        return not too_wide and flag.matches(*names)

    def choose(flags: Sequence[Flag[T]], name: str, read: Callable[[str], T]) -> Choice[T] | None:
        for flag in reversed(flags):
            if applies(flag, is_size=name == MEMORY_SIZE):
                return Choice(flag.value, "flag", len(flag.target) > 1, flag.option, container.path)
        for key in keys_for(name, pod_set, container.name):
            if (field := holder[key]) and not (container.is_injected and key == MEMORY_SIZE):
                try:
                    return Choice(read(field.text()), "annotation", key != name, key, field.path)
                except InvalidValueError as error:
                    field.report(Sizing.INVALID_ANNOTATION, f"{key}: {error}")
                    break
        return None

    resizes = dict(overrides.resizes.get((workload, pod_set.name, container.name), EMPTY))
    for flag in overrides.requests:
        if applies(flag, is_size=True):
            resizes.update((resource, Resize(amount)) for resource, amount in flag.value.items())
    return ContainerOverrides(
        choose(overrides.classes, CLASS, str.strip),
        choose(overrides.memory, MEMORY_SIZE, memory_size),
        resizes,
    )
