"""What planning found out. The reports, `render` and the public `Plan` all read this."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.findings.finding import Code, Finding
from podsize._model.objects.document import Json
from podsize._model.objects.edits import Edit, Receipt
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import (
    SIDES,
    Container,
    Pod,
    Qos,
    Resources,
    ResourceSlot,
    Side,
)
from podsize._model.objects.workload import Autoscaler, PodSet, Workload
from podsize._model.results.decisions import Bound, Decision, SizeOrigin
from podsize._model.results.fit import Fit
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.amounts import STORAGE, Amounts
from podsize._model.values.keys import Key
from podsize._model.values.phases import NO_PHASES, Phase
from podsize._model.values.scenarios import Counts

Remedy = Literal["lower", "raise", "either"]

_QUOTA_COUNTS_LIMITS_OF = ("cpu", "memory", STORAGE)


class Violation(Struct, frozen=True):
    """One reason why the API server refuses a pod."""

    code: Code
    rule: str
    message: str
    container: str | None = None
    resource: str | None = None
    side: Side | None = None
    remedy: Remedy | None = None
    """If the bound is on the whole pod, this says which way the containers' values must move."""
    bound: Bound | None = None
    field: str | None = None
    """The pod spec field at fault, where no container is."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.rule, self.container, self.resource, self.side


class Admission(Struct, frozen=True, gc=False):
    """A pod as the API server would store it."""

    pod: Pod
    requests: Amounts
    limits: Amounts
    qos: Qos
    priority: int
    violations: tuple[Violation, ...]
    doubts: tuple[Violation, ...] = ()
    """What would be refused unless the cluster holds objects that were not given."""


class PlannedContainer(Struct, frozen=True, gc=False):
    declared: Container
    admitted: Container
    class_name: str | None
    decisions: Mapping[ResourceSlot, Decision]

    def decided(self) -> Resources:
        """What its fields hold once the decisions are written."""
        values = {side: dict(self.declared.side(side)) for side in SIDES}
        for (side, resource), decision in self.decisions.items():
            if decision.amount is None:
                del values[side][resource]
            else:
                values[side][resource] = decision.amount
        return Resources(values["requests"], values["limits"])

    def origin(self, side: Side, resource: str) -> SizeOrigin:
        decision = self.decisions.get((side, resource))
        if decision is None:
            declared = self.declared
            if resource in (declared.requests if side == "requests" else declared.limits):
                if declared.injection and (side, resource) in declared.injection.bases:
                    return "injector"
                is_operators = declared.operator and declared.is_operators(side, resource)
                return "operator" if is_operators else "declared"
        elif decision.amount is not None:
            return decision.origin
        copied = side == "requests" and self.origin("limits", resource) != "limit-range"
        return "limit" if copied else "limit-range"


class Threshold(NamedTuple):
    """The usage of one pod, or one container, at which an HPA adds replicas."""

    resource: str
    container: str | None
    percent: int
    amount: int | None
    """This is None if a request is missing."""
    before: int | None
    """This is what `amount` would be without podsize's decisions."""


class PlannedAutoscaler(Struct, frozen=True):
    autoscaler: Autoscaler
    pod_set: str
    """The pod set that it measures."""
    thresholds: tuple[Threshold, ...]


class PlannedPodSet(Struct, frozen=True, gc=False):
    source: PodSet
    admission: Admission
    containers: tuple[PlannedContainer, ...]
    admitted: bool
    counts: Counts
    placement: Mapping[str, object]
    """The pod spec fields that classes set."""

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def requests(self) -> dict[str, int]:
        """Return one pod's requests, as a quota counts them."""
        return quota_amounts(self.admission.requests, "requests")

    @property
    def limits(self) -> dict[str, int]:
        return quota_amounts(self.admission.limits, "limits")

    def likeness(self, running: Admission) -> tuple[bool, ...]:
        """Rank how well a running pod matches this pod set, where nothing names its role."""
        planned, pod = self.admission, running.pod
        return (
            all(pod.labels.get(key) == value for key, value in planned.pod.labels.items()),
            {c.name for c in pod.containers} >= {c.name for c in planned.pod.containers},
            planned.requests == running.requests,
        )


class Gang(Struct, frozen=True):
    min_member: int
    min_resources: Amounts
    groups: int
    pods: Mapping[str, int]
    """The pods of each pod set that one group needs in order to start."""
    pod_group: str | None = None
    """The name of the PodGroup that podsize generates, if it does."""


class Holder(Struct, frozen=True):
    """An object that is no workload, but holds a template that one runs."""

    manifest: Manifest
    base: Json
    kept_receipt: Receipt | None


class Blocker(Struct, frozen=True):
    """Why a workload's pods do not all start, however much room there is."""

    cause: str
    fix: str
    is_certain: bool
    """It is False if the cluster may have what is missing."""
    is_by_scheduler: bool = False
    """Whether the pods are created, and the scheduler gives them no node."""
    is_reported: bool = False
    """Whether a finding of its own tells the user."""

    def doubt(self, key: Key) -> str:
        return f"{key} may be stuck, as {self.cause}"


class PlannedWorkload(Struct, frozen=True, gc=False):
    workload: Workload
    pod_sets: tuple[PlannedPodSet, ...]
    replicas: Counts
    base: Json
    """The object without what podsize wrote earlier. `edits` apply to this."""
    edits: tuple[Edit, ...] = ()
    autoscalers: tuple[PlannedAutoscaler, ...] = ()
    gang: Gang | None = None
    generated: tuple[Json, ...] = ()
    superseded: tuple[Manifest, ...] = ()
    """Objects that podsize generated earlier, which `generated` updates or removes."""
    kept_receipt: Receipt | None = None
    """What a policy wrote earlier and a run with no policy leaves alone."""
    holders: tuple[Holder, ...] = ()
    """The other objects that `edits` may name."""
    phases: frozenset[Phase] = NO_PHASES
    """The phases in which a hook runs. This is empty for a workload that runs all the time."""
    has_guessed_count: bool = False
    """Whether it runs on each node, and nobody said how many there are."""
    blocker: Blocker | None = None
    sized_by_vpa: Mapping[tuple[str, str], str] = {}
    """The name of the active VPA for each container and resource that one sets."""

    @property
    def key(self) -> Key:
        return self.workload.key


class Analysis(Struct, frozen=True):
    manifests: tuple[Manifest, ...]
    """The whole input in its order, duplicates included."""
    workloads: tuple[PlannedWorkload, ...]
    fit: Fit
    findings: tuple[Finding, ...]
    uncounted: tuple[Uncounted, ...] = ()
    environment: str | None = None
    kube_version: str | None = None
    """The user gave this version. It beats the policy's and the cluster's own."""


def quota_amounts(amounts: Amounts, side: Side) -> dict[str, int]:
    """A quota has no use for zeros, and counts only three kinds of limit."""
    names = amounts if side == "requests" else _QUOTA_COUNTS_LIMITS_OF
    return {resource: amounts[resource] for resource in names if amounts.get(resource)}


def by_namespace(workloads: Iterable[PlannedWorkload]) -> dict[str, list[PlannedWorkload]]:
    groups: dict[str, list[PlannedWorkload]] = {}
    for workload in workloads:
        groups.setdefault(workload.key.namespace, []).append(workload)
    return dict(sorted(groups.items()))
