"""Any workload kind, translated into named pod sets. No later step asks for the kind."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.objects.document import Json
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.values.amounts import Amounts, ceil_div
from podsize._model.values.keys import Key, Path
from podsize._model.values.scenarios import ONE, Counts


class Share(NamedTuple):
    """A number of replicas, or a percentage of them."""

    value: int
    percent: bool = False


class RollingUpdate(Struct, frozen=True, gc=False):
    max_surge: Share
    max_unavailable: Share

    def surge(self, replicas: int) -> int:
        value, percent = self.max_surge
        return min(ceil_div(replicas * value, 100) if percent else value, replicas)

    def unavailable(self, replicas: int) -> int:
        value, percent = self.max_unavailable
        allowed = min(replicas * value // 100 if percent else value, replicas)
        return allowed or (0 if self.surge(replicas) else min(1, replicas))


class ClaimTemplate(NamedTuple):
    name: str
    storage_class: str


class Ordinals(Struct, frozen=True, gc=False):
    """How a StatefulSet numbers its pods, each of which keeps its own claims."""

    start: int
    partition: int
    """How many of the first pods keep the old template."""
    claim_templates: tuple[ClaimTemplate, ...]


class ExclusiveTopology(Struct, frozen=True, gc=False):
    """Each group of pods takes one domain, and keeps every other group out of it."""

    topology_key: str
    label: str
    """The pods' label that tells their group."""
    pods: int
    """The number of this pod set's pods in one group."""
    group: str = ""
    """Pod sets with the same value here form their groups together."""
    across_namespaces: bool = False


class Scale(Struct, frozen=True, gc=False):
    """How many replicas a workload has, and what changes that number."""

    replicas: int = 1
    path: Path | None = None
    """The field that holds `replicas`, if it is written."""
    autoscalable: bool = False
    """Whether the kind has a scale subresource."""
    per_node: bool = False
    one_by_one: bool = False
    """Whether each pod is only created once the one before it is ready."""
    ceiling: int | None = None
    """The most replicas that the operator allows, and that it is prepared to grow to."""
    rolling_update: RollingUpdate | None = None
    """This is None if old pods go before new ones come, or if there are no rollouts."""
    keeps_pods: bool = False
    """Whether a new template leaves the running pods alone, as with `OnDelete`."""
    ordinals: Ordinals | None = None
    only_in_rollout: bool = False
    """Whether another workload keeps it at zero at all other times."""
    ceiling_field: str = ""
    """The field that raises `ceiling`."""
    is_guess: bool = False
    """Whether `replicas` stands in for a number of nodes that nobody gave."""


class Autoscaler(Struct, frozen=True):
    source: Literal["hpa", "keda", "operator", "generated"]
    name: str
    min_replicas: int
    max_replicas: int
    metrics: tuple[Json, ...]
    """The metrics, in the form of autoscaling/v2."""
    behavior: Json | None = None
    manifest: Manifest | None = None
    """The HPA or ScaledObject, if it is among the objects given."""
    target_paths: tuple[Path | None, ...] = ()
    """For each metric, the field of `manifest` that holds its utilization target, if any."""


class OperatorScaling(Struct, frozen=True):
    """An HPA that the operator makes for one pod set."""

    autoscaler: Autoscaler
    limit_relative_to: str | None = None
    """The container whose limit ÷ request multiplies the targets."""


class PodSet(Struct, frozen=True, gc=False):
    name: str
    pod: Pod
    path: Path
    """The template, or whatever stands for it."""
    spec_path: Path | None
    """The mapping that takes pod spec fields such as `nodeSelector`."""
    metadata_path: Path | None
    """The mapping that takes the pods' `labels` and `annotations`."""
    counts: Counts = ONE
    """The pods for each of the workload's replicas, or in all if the pod set is not `scaled`."""
    scaled: bool = True
    spec_fields: frozenset[str] | None = None
    """The fields that `spec_path` takes. None for a real pod template, which takes all."""
    operator_scaling: OperatorScaling | None = None
    needs_memory: str | None = None
    """The container for which the operator demands a memory request and limit."""
    holder: Key | None = None
    """The object that all these paths are in, if not the workload. It is sized there, once."""
    doubts: tuple[str, ...] = ()
    """Why its pods may be larger than `pod` says."""
    exclusive: ExclusiveTopology | None = None
    field_paths: Mapping[str, Path] | None = None
    """The paths of the pod spec's fields that do not stand under `spec_path`."""
    unbounded: bool = False
    """Whether nothing limits its growth, so that `counts` has no real maximum."""
    copied_annotations: tuple[Path, ...] = ()
    """Mappings that the operator copies into the pods' annotations, under `metadata_path`'s."""
    deploys: bool = False
    """Whether this pod carries out each deploy, so that no other starts without it."""
    foreign_annotations: Mapping[str, str] = {}
    """Annotations that its pods get from another object, under all of its own."""

    @property
    def pod_annotation_paths(self) -> tuple[Path, ...]:
        """Return the paths of the pods' annotations. A later one wins, and edits go to the last."""
        if self.metadata_path is None:
            return self.copied_annotations
        return (*self.copied_annotations, (*self.metadata_path, "annotations"))

    @property
    def annotations_path(self) -> Path:
        """Return the path of the annotations that size these containers."""
        if self.spec_fields is None and self.metadata_path is not None:
            return (*self.metadata_path, "annotations")
        return ("metadata", "annotations")

    def field_path(self, name: str) -> Path | None:
        if self.field_paths and name in self.field_paths:
            return self.field_paths[name]
        if self.spec_path is None or not (self.spec_fields is None or name in self.spec_fields):
            return None
        return (*self.spec_path, name)


class GangRole(Struct, frozen=True):
    pod_set: str
    pods: int
    """The number of this role's pods in one group."""
    leader: bool = False
    minimum: int = 0
    """Members that are taken from this role before any spare ones."""
    member: bool = True
    """False for pods that count toward `minResources` but not `minMember`."""


class GangRule(Struct, frozen=True):
    """A kind's own idea of its gang."""

    roles: tuple[GangRole, ...]
    """With roles, each of the workload's replicas is a group. Without, all its pods are one."""
    min_member: int | None = None
    min_member_path: Path | None = None
    """The operator's field for it, written or not."""
    min_resources: Amounts | None = None
    min_resources_path: Path | None = None
    queue_path: Path | None = None
    timeout_path: Path | None = None
    made_by_operator: bool = False
    operator_sum: Literal["exact", "requests-or-limits", "containers"] = "exact"
    """How the operator totals a pod: as Kubernetes does; its containers' requests, or limits
    where there is no request at all; or its containers' requests, with limits filling gaps."""


class Workload(Struct, frozen=True, gc=False):
    manifest: Manifest
    pod_sets: tuple[PodSet, ...]
    scale: Scale = Scale()
    gang: GangRule | None = None
    complete: bool = True
    """False if it runs pods that are described in an object that was not given."""
    valid: bool = True
    """False if the API server or the operator refuses the object as a whole."""
    pod_prefixes: tuple[str, ...] = ()
    """What its pods' names start with, where its kind and name do not tell."""
    scales_down: Key | None = None
    """The workload whose pods it takes the place of."""

    @property
    def key(self) -> Key:
        return self.manifest.key
