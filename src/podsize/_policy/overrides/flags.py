"""What flags and recommendations ask for, and which containers they address."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.errors import InvalidValueError, PodsizeError, did_you_mean, shown
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.policy.targets import GlobIndex, is_target, target_matches
from podsize._model.values.amounts import (
    CPU,
    HUGEPAGES,
    MEMORY,
    STORAGE,
    WHOLE,
    parse_amount,
    step_of,
)
from podsize._model.values.keys import Key

T = TypeVar("T")
ContainerKey = tuple[Key, str, str]
"""Workload, pod set and container."""


class Resize(Struct, frozen=True):
    """A new request for one resource of one container."""

    request: int
    keep_limit: bool = False
    """Leave the limit as it is and stay under it, instead of scaling it."""
    least_limit: int = 0
    """A scaled limit goes no lower than this."""
    limit: int | None = None
    """The limit to give, whatever it was, instead of scaling it. 0 removes it."""


class Flag(Struct, Generic[T], frozen=True):
    option: str
    target: tuple[str, ...]
    """The globs for the workload, [pod set] and [container]. Without any, the flag is for all."""
    value: T

    def matches(self, workload: str, pod_set: str, container: str) -> bool:
        return target_matches(self.target, workload, pod_set, container)


class Overrides(Struct, frozen=True, dict=True):
    """Flags in rising precedence, and resizes addressed to single containers."""

    classes: Sequence[Flag[str]] = ()
    memory: Sequence[Flag[int]] = ()
    requests: Sequence[Flag[Mapping[str, int]]] = ()
    resizes: Mapping[ContainerKey, Mapping[str, Resize]] = {}
    edits: Mapping[Key, Sequence[Edit]] = {}
    """These edits are made before planning, as if by hand. One may change an HPA's target."""
    may_miss: bool = False
    """Whether a flag's target may be in another environment."""
    replicas: Mapping[Key, int] = {}
    """These replace the declared replicas, within the range of the workload's autoscaler."""
    only: frozenset[Key] | None = None
    """The objects that a targeted write decides on. All others are planned as they stand."""

    @property
    def flags(self) -> list[Flag[Any]]:
        return [*self.classes, *self.memory, *self.requests]

    def for_workload(self, name: str) -> "Overrides":
        """Leave out the flags that name another workload."""
        classes, memory, requests = (index.candidates(name) for index in self._indexes)
        return replace(self, classes=classes, memory=memory, requests=requests)

    @cached_property
    def _indexes(self) -> list[GlobIndex[Flag[Any]]]:
        kinds: list[Sequence[Flag[Any]]] = [self.classes, self.memory, self.requests]
        return [GlobIndex(each, lambda flag: (*flag.target, "*")[0]) for each in kinds]

    def spares(self, key: Key) -> bool:
        return self.only is not None and key not in self.only

    def edited(self, manifest: Manifest) -> Manifest:
        edits = self.edits.get(manifest.key)
        return replace(manifest, data=apply_edits(manifest.data, edits)) if edits else manifest

    def __bool__(self) -> bool:
        return bool(self.classes or self.memory or self.requests or self.resizes)


def parse_flags(
    classes: Iterable[str] = (), memory: Iterable[str] = (), requests: Iterable[str] = ()
) -> Overrides:
    problems: list[str] = []

    def parse(option: str, texts: Iterable[str], read: Callable[[str], T]) -> list[Flag[T]]:
        flags = []
        for text in texts:
            target, colon, value = text.rpartition(":")
            globs = tuple(target.split("/")) if colon else ()
            try:
                if not (is_target(globs) and value):
                    raise InvalidValueError("write [WORKLOAD[/PODSET][/CONTAINER]:]VALUE.")
                if "=" in value and read is not _requests:
                    raise InvalidValueError(f"write {value.replace('=', ':', 1)}, with a colon.")
                flags.append(Flag(f"{option} {text}", globs, read(value)))
            except InvalidValueError as error:
                problems.append(f"{option} {text}: {error}")
        return sorted(flags, key=lambda flag: len(flag.target))

    overrides = Overrides(
        parse("--class", classes, str),
        parse("--memory", memory, memory_size),
        parse("--request", requests, _requests),
    )
    if problems:
        raise PodsizeError(*problems)
    return overrides


def _whole_amount(resource: str, text: str) -> int:
    amount = parse_amount(text)
    if amount < 0:
        raise InvalidValueError(f"{shown(text)} is negative.")
    if amount % step_of(resource):
        if resource != MEMORY:
            raise InvalidValueError(f"{shown(text)} is not a whole amount of {resource}.")
        if amount < 2**20 * WHOLE:
            meant = text.strip().rstrip("m") + "Mi" if text[-1] == "m" else "a unit, such as Mi"
            raise InvalidValueError(f"{shown(text)} is not whole bytes. Write {meant}.")
    return amount + -amount % step_of(resource)


def memory_size(text: str) -> int:
    size = _whole_amount(MEMORY, text)
    if size and text.strip().endswith("m") and size < 2**20 * WHOLE:
        raise InvalidValueError(f"{shown(text)} is {size // WHOLE} bytes. Write {text[:-1]}Mi.")
    return size


def _requests(text: str) -> Mapping[str, int]:
    requests = {}
    for pair in text.split(","):
        resource, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InvalidValueError("write RESOURCE=QUANTITY, such as cpu=300m,memory=1Gi.")
        known = (CPU, MEMORY, STORAGE)
        if resource not in known and "/" not in resource and not resource.startswith(HUGEPAGES):
            raise InvalidValueError(
                f"{shown(resource)} is not a resource.{did_you_mean(resource, known)}"
            )
        requests[resource] = (
            memory_size(value) if resource == MEMORY else _whole_amount(resource, value)
        )
        if not requests[resource]:
            raise InvalidValueError(f"a new {resource} request must be above 0.")
    return requests


def check_targets(overrides: Overrides, workloads: Sequence[Workload], uncounted: int = 0) -> None:
    flags = [flag for flag in overrides.flags if flag.target]
    if not flags or overrides.may_miss:
        return
    names = [
        (workload.key.name, pod_set.name, container.name)
        for workload in workloads
        for pod_set in workload.pod_sets
        for container in pod_set.pod.containers
        if container.is_resizable
    ]
    matched = {
        flag.option
        for name in names
        for flag in overrides.for_workload(name[0]).flags
        if flag.matches(*name)
    }
    problems = []
    for flag in flags:
        if flag.option not in matched:
            size = len(flag.target)
            known = {"/".join(name[::2] if size == 2 else name[:size]) for name in names}
            hint = did_you_mean("/".join(flag.target), known)
            problems.append(f"{flag.option}: the target matches no container.{hint}")
    if problems and uncounted:
        problems.append(f"It may be in what is not counted ({uncounted:,}): podsize plan says why.")
    if problems:
        raise PodsizeError(*problems)


def is_addressed(holder: Key, pod_set: PodSet, overrides: Overrides) -> bool:
    """Whether a flag or a resize asks something of a pod set that is written in `holder`."""
    flags = overrides.for_workload(holder.name).flags
    for container in (each for each in pod_set.pod.containers if each.is_resizable):
        names = holder.name, pod_set.name, container.name
        is_resized = (holder, *names[1:]) in overrides.resizes
        if is_resized or any(flag.matches(*names) for flag in flags):
            return True
    return False
