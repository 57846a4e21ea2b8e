"""A pod as far as sizing goes, and the one formula for its total."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal

from msgspec import Struct, field

from podsize._model.objects.edits import Edit
from podsize._model.values.amounts import CPU, HUGEPAGES, MEMORY, Amounts
from podsize._model.values.keys import Path

Role = Literal["app", "init", "sidecar"]
Side = Literal["requests", "limits"]
Qos = Literal["Guaranteed", "Burstable", "BestEffort"]

ResourceSlot = tuple[Side, str]

SIDES: tuple[Side, Side] = ("requests", "limits")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
"""The key of an affinity's hard rules."""
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
EMPTY: Mapping[str, Any] = MappingProxyType({})
_ROLE_NOUNS = {"app": "container", "init": "init container", "sidecar": "sidecar"}


class Resources(Struct, frozen=True, gc=False):
    requests: Amounts
    limits: Amounts

    def side(self, side: Side) -> Amounts:
        return self.requests if side == "requests" else self.limits


class SizeAnnotations(Struct, frozen=True, gc=False):
    """The annotations by which an injector sizes a container. They are at its `path`."""

    keys: Mapping[ResourceSlot, str]
    rule: Literal["each", "all", "pair"]
    """What one of them replaces: its own default, all of them, or its resource's two."""
    unset: str | None


class Injection(Struct, frozen=True, gc=False):
    """How a container comes into a pod whose template lacks it."""

    by: str
    bases: Mapping[ResourceSlot, str] = {}
    """This says where each value that the injector gives comes from."""
    assumed: bool = False
    """Whether it has defaults that the installation may have changed."""
    annotations: SizeAnnotations | None = None
    follows: str | None = None
    """The container whose annotations size this one too."""
    merged: bool = False
    """Whether the template has the container after all, and the injector only completes it."""


class OperatorSizes(Struct, frozen=True):
    """An operator's part in a container's sizes. Subclasses know how its fields are written."""

    defaulted: frozenset[ResourceSlot] = frozenset()
    """The values that are the operator's own, or that it computes."""
    follows: str = ""
    """The container of the same pod that it takes its sizes from."""
    assumed: bool = False
    """Whether the operator adds it with sizes that only its installation can tell."""
    request_is_limit: bool = False
    """Whether the memory request is all that the program gets, as with a virtual machine."""

    def followed(self, leader: Resources) -> Resources:
        return leader

    def attainable(self, old: Resources, wanted: Resources) -> Resources:
        """The sizes that the container gets if `wanted` is written."""
        return wanted

    def edits(self, old: Resources, wanted: Resources, plain: Sequence[Edit]) -> Sequence[Edit]:
        """`plain` is what an ordinary `resources` block would need."""
        return plain


class Container(Resources, frozen=True, gc=False):
    name: str
    role: Role
    """A `sidecar` is a native one: an init container that keeps running."""
    path: Path
    resources_path: Path | None
    """The path that edits go to. It is None for an added container that has no such field."""
    fields: Mapping[str, Any] = field(default_factory=lambda: EMPTY)
    """The container as written."""
    injection: Injection | None = None
    operator: OperatorSizes | None = None

    @property
    def is_injected(self) -> bool:
        return self.injection is not None and not self.injection.merged

    @property
    def is_assumed(self) -> bool:
        return self.injection is not None and self.injection.assumed

    @property
    def is_resizable(self) -> bool:
        """Whether it has fields or annotations of its own to take a size."""
        if self.injection is None:
            return bool(self.resources_path)
        has_place = self.resources_path or self.injection.annotations
        return bool(has_place) and not self.injection.follows

    def annotation_for(self, side: Side, resource: str) -> str | None:
        annotations = self.injection.annotations if self.injection else None
        return annotations.keys.get((side, resource)) if annotations else None

    def path_of(self, side: Side, resource: str) -> Path:
        if self.injection and (key := self.annotation_for(side, resource)):
            return (*self.path, key)
        return (*self.resources_path, side, resource) if self.resources_path else self.path

    def sized(self, requests: Amounts, limits: Amounts) -> "Container":
        return Container(
            requests,
            limits,
            self.name,
            self.role,
            self.path,
            self.resources_path,
            self.fields,
            self.injection,
            self.operator,
        )

    def following(self, others: Mapping[str, Resources]) -> "Container":
        """Return this container with the sizes that its operator copies from another one."""
        if not self.operator or self.operator.follows not in others:
            return self
        values = self.operator.followed(others[self.operator.follows])
        return self.sized(values.requests, values.limits)

    def is_operators(self, side: Side, resource: str) -> bool:
        """Whether a value is the operator's doing."""
        operator = self.operator
        return bool(operator and (operator.follows or (side, resource) in operator.defaulted))

    def __str__(self) -> str:
        return f"{'injected ' * self.is_injected}{_ROLE_NOUNS[self.role]} {self.name}"


class Pod(Struct, frozen=True, gc=False):
    containers: tuple[Container, ...]
    """Init containers and sidecars in their order, then the others."""
    spec: Mapping[str, Any]
    """The pod spec's other fields, such as `nodeSelector`, in Kubernetes' form."""
    labels: Mapping[str, str]
    pod_level: Resources | None = None
    overhead: Amounts | None = None

    @property
    def has_pod_level_values(self) -> bool:
        return bool(self.pod_level and (self.pod_level.requests or self.pod_level.limits))


def allowed_at_pod_level(resource: str) -> bool:
    return resource in (CPU, MEMORY) or resource.startswith(HUGEPAGES)


def containers_total(containers: Sequence[Container], side: Side) -> dict[str, int]:
    """The most that the containers need at any moment, from the first init container on."""
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in containers:
        amounts = container.requests if side == "requests" else container.limits
        if container.role == "init":
            for resource, amount in amounts.items():
                peak[resource] = max(peak.get(resource, 0), amount + running.get(resource, 0))
        else:
            for resource, amount in amounts.items():
                running[resource] = running.get(resource, 0) + amount
    for resource, amount in peak.items():
        running[resource] = max(running.get(resource, 0), amount)
    return running


def pod_total(pod: Pod, side: Side) -> dict[str, int]:
    """What quotas, the scheduler and gangs charge for one pod."""
    total = containers_total(pod.containers, side)
    if pod.pod_level:
        total.update(
            (r, amount) for r, amount in pod.pod_level.side(side).items() if allowed_at_pod_level(r)
        )
    for resource, amount in pod.overhead.items() if pod.overhead else ():
        if side == "requests" or total.get(resource):
            total[resource] = total.get(resource, 0) + amount
    return total


def is_unlimited(pod: Pod, resource: str) -> bool:
    """Whether a container that keeps running may use any amount."""
    if pod.pod_level and pod.pod_level.limits.get(resource):
        return False
    return any(c.role != "init" and not c.limits.get(resource) for c in pod.containers)


def qos_of(holders: Sequence[Resources]) -> Qos:
    is_guaranteed, has_value = True, False
    for holder in holders:
        for resource in (CPU, MEMORY):
            request, limit = holder.requests.get(resource, 0), holder.limits.get(resource, 0)
            has_value = has_value or request > 0 or limit > 0
            is_guaranteed = is_guaranteed and request == limit > 0
            if has_value and not is_guaranteed:
                return "Burstable"
    return "Guaranteed" if has_value else "BestEffort"


def pod_qos(pod: Pod) -> Qos:
    # Even an empty `spec.resources` hides the containers' values.
    return qos_of(pod.containers if pod.pod_level is None else [pod.pod_level])
