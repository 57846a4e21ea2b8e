"""The description of a workload kind by field paths, in the policy or packaged with podsize."""

import re
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta

from podsize._model.errors import InvalidValueError, did_you_mean, shown
from podsize._model.policy.sections import NonEmptyText, Section, Size

Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
DefaultsFor = Literal["value", "resource", "empty", "absent"]

AFFINITIES = ("nodeAffinity", "podAffinity", "podAntiAffinity")
POD_FIELDS = (
    "affinity",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "tolerations",
    "topologySpreadConstraints",
)
_STEP = r'[^.\[\]]+(?:\[(?:[0-9]{1,6}|"[^"]+")\])*'


@lru_cache(maxsize=1024)
def parse_path(text: str) -> tuple[str | int, ...]:
    """Split `spec.groups[0].labels["a.b/c"]`. A lone dot is the place itself."""
    if text == ".":
        return ()
    if not re.fullmatch(rf"\.?{_STEP}(?:\.{_STEP})*", text):
        raise InvalidValueError(f"{shown(text)} is not a field path like spec.workers[0].template.")
    steps = re.findall(r'\["([^"]+)"\]|\[(\d+)\]|([^.\[\]]+)', text)
    return tuple(quoted or key or int(index) for quoted, index, key in steps)


def _check_paths(*paths: object) -> None:
    for path in paths:
        if path and isinstance(path, str):
            parse_path(path)


class FieldCondition(Section, frozen=True):
    """A condition holds if the field is there, or if it has the value in `equals`."""

    path: NonEmptyText
    equals: bool | str | None = None
    each: str = ""
    """A list. `path` then starts at its entries, and one of them is enough."""

    def __post_init__(self) -> None:
        _check_paths(self.path, self.each)


class Conditional(Section, frozen=True, kw_only=True):
    when: tuple[FieldCondition, ...] = ()
    """All of these conditions must hold."""
    unless: tuple[FieldCondition, ...] = ()
    """None may hold."""


class Defaults(Conditional, frozen=True):
    requests: dict[str, Size] = {}
    limits: dict[str, Size] = {}
    fill: DefaultsFor = "value"
    """Defaults fill a missing `value`, an unset `resource`, or an `empty` or `absent` block."""
    setting: str = ""
    """The installation's setting that holds them, if they are not fixed."""
    zero_is_missing: bool = False
    least_limits: dict[str, Size] | None = None
    """The operator raises a limit to this, and to its request."""
    copied_from: str = ""
    """The path of a `resources` block that holds the defaults. It is only read."""

    def __post_init__(self) -> None:
        _check_paths(self.copied_from)


class OperatorContainer(Conditional, frozen=True):
    name: NonEmptyText
    """The name `*` stands for the containers that the user adds."""
    init: bool = False
    resources: str = ""
    entry: Literal["over", "under", "ignored"] = "over"
    """How the sizes of a listed container of this name are merged with `resources`."""
    first: bool = False
    """Whether the first listed container is this one, whatever its name."""
    defaults: Defaults | None = None
    same_as: str = ""
    """The container whose sizes it gets if it has none."""
    only: tuple[NonEmptyText, ...] = ()
    """The resources that `resources` takes, if not all."""
    heap: str = ""
    least_memory: str = ""
    """The path of a size such as 256MB, below which the operator refuses a memory request."""

    def __post_init__(self) -> None:
        _check_paths(self.resources, self.heap, self.least_memory)


class Apart(Conditional, frozen=True):
    """Required anti-affinity between a role's pods, which `labels` select."""

    topology_key: str = ""

    def __post_init__(self) -> None:
        _check_paths(self.topology_key)


class PodFields(Section, frozen=True):
    """The pod spec fields that the operator copies."""

    at: str = "."
    names: tuple[NonEmptyText, ...] = ()
    moved: dict[str, NonEmptyText] = {}
    """The paths of pod fields that stand elsewhere. The three parts of `affinity` are only read."""

    def __post_init__(self) -> None:
        _check_paths(self.at, *self.moved.values())
        known = (*POD_FIELDS, *AFFINITIES, "hostNetwork")
        for name in (name for name in (*self.names, *self.moved) if name not in known):
            raise InvalidValueError(f"{shown(name)} is no pod field.{did_you_mean(name, known)}")


class Rollout(Conditional, frozen=True):
    settings: str = ""
    """The path of the mapping with `maxSurge` and `maxUnavailable`."""
    max_surge: Count | str = "25%"
    max_unavailable: Count | str = "25%"

    def __post_init__(self) -> None:
        _check_paths(self.settings)
        for share in (self.max_surge, self.max_unavailable):
            if not re.fullmatch("[0-9]{1,9}%?", str(share)):
                raise InvalidValueError(f"{shown(share)} is not a number or a percentage.")


class OperatorHpa(Section, frozen=True):
    """The HPA that the operator makes once `maxReplicas` is set."""

    cpu: str = ""
    memory: str = ""
    metrics: str = ""
    default_cpu: Annotated[int, Meta(ge=1, le=2**31 - 1)] = 80

    def __post_init__(self) -> None:
        _check_paths(self.cpu, self.memory, self.metrics)


class CustomRole(Conditional, frozen=True):
    name: str = ""
    each: str = ""
    """A list or mapping with one role in each entry. The other paths then start at the entry."""
    name_from: str = ""
    template: str = ""
    pod_spec: str = ""
    containers: str = ""
    resources: str = ""
    container: NonEmptyText = "main"
    replicas: Count | str = 1
    min_replicas: str = ""
    max_replicas: str = ""
    default_replicas: Count = 1
    leader: bool = False
    optional: bool = False
    at: str = ""
    """The other paths start at this field. An object that lacks it has no such role."""
    default_name: str = ""
    """This names an entry of `each` that has no name. `{number}` is its index, in two digits."""
    operator_containers: tuple[OperatorContainer, ...] = ()
    init_containers: str = ""
    pod_fields: PodFields = PodFields()
    metadata: str = ""
    labels: dict[str, str] = {}
    labels_from: tuple[NonEmptyText, ...] = ()
    annotations_from: tuple[NonEmptyText, ...] = ()
    """Mappings that the operator copies to its pods. A later one wins, and `metadata` over all."""
    apart: Apart | None = None
    node_label: str = ""
    """The path of a label's name. The operator keeps the pods to nodes that have that label."""
    default_max_replicas: Count | None = None
    shards: str = ""
    job: str = ""
    """The path of a Job's spec, if each replica is such a Job."""
    per_node: bool = False
    only_in_rollout: bool = False
    rollout: Rollout | None = None
    hpa: OperatorHpa | None = None

    def __post_init__(self) -> None:
        shapes = (self.template, self.pod_spec, self.containers, self.resources)
        if self.operator_containers:
            if self.resources or sum(map(bool, shapes)) > 1:
                raise InvalidValueError(
                    "with operatorContainers, give at most one of template, podSpec, containers."
                )
        elif sum(map(bool, shapes)) != 1:
            raise InvalidValueError("give exactly one of template, podSpec, containers, resources.")
        elif self.init_containers or self.metadata or self.labels or self.pod_fields != PodFields():
            raise InvalidValueError(
                "initContainers, podFields, metadata and labels need operatorContainers."
            )
        if self.apart and not self.labels:
            raise InvalidValueError("apart needs labels, to select the pods by.")
        names = {container.name for container in self.operator_containers}
        for other in {container.same_as for container in self.operator_containers} - names - {""}:
            raise InvalidValueError(f"sameAs names {shown(other)}, which is no operator container.")
        _check_paths(self.each, self.at, self.name_from, *shapes, self.init_containers)
        _check_paths(self.replicas, self.min_replicas, self.max_replicas, self.shards, self.job)
        _check_paths(self.metadata, self.node_label, *self.labels_from, *self.annotations_from)


class Owned(Section, frozen=True):
    """An object that the operator makes, and that is a pod or makes pods."""

    kind: NonEmptyText
    name: NonEmptyText = "{name}"
    """`{name}` is the workload's. `{role}`, `{number}` and `{random}` may follow it."""
    group: str = ""
    """Only a kind that is not Kubernetes' own needs a group."""
    role: str = ""
    name_label: str = ""
    unowned: bool = False
    """Whether it lacks an owner reference."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[-a-z0-9]*\{name\}([-a-z0-9]|\{(role|number|random)\})*", self.name):
            raise InvalidValueError(f"{shown(self.name)} is not a name like db-{{name}}-{{role}}.")
        if self.name.count("{role}") > 1:
            raise InvalidValueError("a name can hold {role} only once.")


class OwnDefaults(Section, frozen=True):
    """An installation's defaults override those of a packaged kind's container. 0 removes one."""

    requests: dict[str, Size] = {}
    limits: dict[str, Size] = {}


class CustomKind(Section, frozen=True):
    group: NonEmptyText
    kind: NonEmptyText
    roles: Annotated[tuple[CustomRole, ...], Meta(min_length=1)] = ()
    defaults: dict[str, OwnDefaults] = {}
    """An installation's defaults for each container. A policy gives them in place of `roles`."""
    scalable: bool = False
    """Whether an HPA can drive the first role's `replicas`."""
    suspend: str = ""
    min_member: str = ""
    count_unknown: bool = False
    """Whether it may have more pods than its roles say."""
    stopped: tuple[FieldCondition, ...] = ()
    """An object has no pods if any of these conditions holds."""
    gang: bool = True
    """Whether several roles are of use only together."""
    owns: tuple[Owned, ...] = ()

    def __post_init__(self) -> None:
        if not self.roles and not self.defaults:
            raise InvalidValueError("give roles, or defaults for a kind that podsize knows.")
        others = (self.roles, self.scalable, self.suspend, self.min_member, self.stopped, self.owns)
        if self.defaults and (any(others) or self.count_unknown or not self.gang):
            raise InvalidValueError("with defaults, give only group and kind.")
        _check_paths(self.suspend, self.min_member)
        if self.scalable and self.roles[0].each:
            raise InvalidValueError("the first role of a scalable kind cannot use each.")
        if any(r.per_node and (r.each or r.name != self.roles[0].name) for r in self.roles):
            raise InvalidValueError("only the first role can be perNode, and not with each.")

    def __hash__(self) -> int:
        return hash((self.group, self.kind))
