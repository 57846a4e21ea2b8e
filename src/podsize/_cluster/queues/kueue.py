"""Kueue's queues, cohorts and flavors, in `v1beta1` and `v1beta2`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from podsize._cluster.queues.inventory import Inventory
from podsize._cluster.queues.names import CLUSTER_QUEUE, COHORT, FLAVOR, WORKLOAD_PRIORITY
from podsize._cluster.queues.quotas import (
    FlavorQuota,
    FlavorResource,
    FlavorUsage,
    ResourceGroup,
    object_name,
    queue_amount,
    read_groups,
)
from podsize._cluster.queues.trees import report_cycles
from podsize._cluster.scheduling.constraints import Taint, TolerationRule, read_toleration
from podsize._kinds.queueing import HELD, LOCAL_QUEUE
from podsize._model.findings.codes import Queues, Reading
from podsize._model.objects.document import Json, path_text
from podsize._model.objects.fields import Field
from podsize._model.objects.selectors import Selector, read_selector
from podsize._model.values.keys import Key

_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
_SPEC_FIELDS = (
    *("resourceGroups", "namespaceSelector", "queueingStrategy", "flavorFungibility"),
    *("preemption", "stopPolicy", "cohort", "cohortName"),
)


class Flavor(Struct, frozen=True):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    """These taints keep out a pod that does not tolerate them."""
    rules: tuple[TolerationRule, ...]
    tolerations: Sequence[Json]
    """These are the `rules` as they were written."""
    has_topology: bool
    valid: bool


class LocalQueue(NamedTuple):
    cluster_queue: str
    held: bool
    valid: bool


class Preemption(NamedTuple):
    within_queue: bool
    reclaim: str
    """`Never`, `LowerPriority` or `Any`."""
    before_next_flavor: bool
    """Whether it may preempt although another flavor has room."""


class QuotaHolder(Struct, frozen=True, eq=False):
    """A Cohort, or the part of a ClusterQueue that is like one."""

    key: Key
    cohort: str
    groups: tuple[ResourceGroup, ...] = ()
    quotas: Mapping[FlavorResource, FlavorQuota] = {}
    shares_fairly: bool = False
    valid: bool = True


class ClusterQueue(QuotaHolder, frozen=True, eq=False, kw_only=True):
    selector: Selector | None
    held: bool
    strict: bool
    avoids_borrowing: bool
    preemption: Preemption
    checks: Mapping[str, tuple[str, ...]]
    """Each admission check, with the flavors that it is limited to."""
    admits_concurrently: bool
    reserved: FlavorUsage | None
    """What its status says is taken, if it says."""
    pending: int

    @property
    def flavors(self) -> list[str]:
        return [flavor for group in self.groups for flavor in group.flavors]


class Kueue:
    def __init__(self, inventory: Inventory) -> None:
        roots = inventory.roots
        self.flavors = {key.name: _flavor(key, root) for key, root in roots(FLAVOR).items()}
        self.local_queues = {key[2:]: _local(root) for key, root in roots(LOCAL_QUEUE).items()}
        self.queues = {
            key.name: _cluster_queue(key, root, inventory.status(key))
            for key, root in roots(CLUSTER_QUEUE).items()
        }
        cohorts = roots(COHORT)
        self.cohorts = {key.name: _cohort(key, root) for key, root in cohorts.items()}
        self.cyclic = report_cycles({key.name: _parent(root) for key, root in cohorts.items()})
        """The cohorts in or below a cycle."""
        self.priorities = {
            key.name: root["value"].required().integer(0)
            for key, root in roots(WORKLOAD_PRIORITY).items()
        }


def _flavor(key: Key, root: Field) -> Flavor:
    spec = root["spec"]
    spec.check_spelling(("nodeLabels", "nodeTaints", "tolerations", "topologyName"))
    taints = [
        Taint(
            t["key"].required().text(), t["value"].text(), t["effect"].required().choice(*_EFFECTS)
        )
        for t in spec["nodeTaints"].items()
    ]
    labels, topology = spec["nodeLabels"].texts(), spec["topologyName"]
    if topology.text() and not labels:
        topology.invalid("needs at least one of nodeLabels. Add one.", Queues.INVALID_QUEUE)
    tolerations = spec["tolerations"].items()
    return Flavor(
        key.name,
        labels,
        tuple(taint for taint in taints if taint.is_hard),
        tuple(map(_toleration, tolerations)),
        [each.mapping() for each in tolerations],
        bool(topology.text()),
        not root.reporter.errors,
    )


def _toleration(field: Field) -> TolerationRule:
    rule = read_toleration(field)
    field["effect"].choice("", *_EFFECTS)
    if rule.value is None and field["value"].text():
        field["value"].invalid("must be empty with the operator Exists.", Queues.INVALID_QUEUE)
    if rule.value is not None and not field["key"]:
        field.invalid("has no key, so its operator must be Exists.", Queues.INVALID_QUEUE)
    return rule


def _is_held(spec: Field) -> bool:
    return spec["stopPolicy"].choice("None", *HELD) in HELD


def _local(root: Field) -> LocalQueue:
    spec = root["spec"]
    spec.check_spelling(("clusterQueue", "stopPolicy"))
    return LocalQueue(object_name(spec["clusterQueue"]), _is_held(spec), not root.reporter.errors)


def _parent(root: Field) -> Field:
    return root["spec"]["parent" if _version(root) == "v1alpha1" else "parentName"]


def _version(root: Field) -> str:
    return root["apiVersion"].text().rpartition("/")[2]


def _cohort(key: Key, root: Field) -> QuotaHolder:
    spec, parent = root["spec"], _parent(root)
    spec.check_spelling((str(parent.path[-1]), "resourceGroups"))
    groups, quotas = read_groups(spec, parent, is_cohort=True)
    name, is_fair = object_name(parent), _shares_fairly(spec)
    return QuotaHolder(key, name, groups, quotas, is_fair, not root.reporter.errors)


def _shares_fairly(spec: Field) -> bool:
    queue_amount(spec["fairSharing"]["weight"])
    return bool(spec["fairSharing"])


def _cluster_queue(key: Key, root: Field, status: Field) -> ClusterQueue:
    spec, is_old = root["spec"], _version(root) == "v1beta1"
    spec.check_spelling(_SPEC_FIELDS)
    own, other = ("cohort", "cohortName") if is_old else ("cohortName", "cohort")
    if spec[other]:
        complaint = f"is not a field in {_version(root)}. Write {own}."
        spec[other].invalid(complaint, Reading.MISSPELT_FIELD)
    cohort = spec[own] or spec[other] or spec[own]
    groups, quotas = read_groups(spec, cohort, is_cohort=False)
    fungibility = spec["flavorFungibility"]
    borrow = fungibility["whenCanBorrow"].choice(
        "MayStopSearch", "TryNextFlavor", *["Borrow"] * is_old
    )
    usage = status["flavorsReservation"] or status["flavorsUsage"]
    return ClusterQueue(
        key,
        object_name(cohort),
        groups,
        quotas,
        _shares_fairly(spec) or bool(status["fairSharing"]) or _admits_by_usage(spec),
        selector=read_selector(spec["namespaceSelector"]),
        held=_is_held(spec),
        strict=spec["queueingStrategy"].choice("BestEffortFIFO", "StrictFIFO") == "StrictFIFO",
        avoids_borrowing=borrow == "TryNextFlavor",
        preemption=_preemption(spec, borrow, is_old),
        checks=_checks(spec, {flavor for flavor, _ in quotas}),
        admits_concurrently=bool(spec["concurrentAdmissionPolicy"]),
        reserved=_reserved(usage) if usage else None,
        pending=status["pendingWorkloads"].count(0),
        valid=not root.reporter.errors,
    )


def _admits_by_usage(spec: Field) -> bool:
    return spec["admissionScope"]["admissionMode"].text() == "UsageBasedAdmissionFairSharing"


def _preemption(spec: Field, borrow: str, is_old: bool) -> Preemption:
    settings, fungibility = spec["preemption"], spec["flavorFungibility"]
    within = settings["withinClusterQueue"]
    policy = within.choice("Never", "LowerPriority", "LowerOrNewerEqualPriority")
    reclaim = settings["reclaimWithinCohort"].choice("Never", "LowerPriority", "Any")
    borrowing = settings["borrowWithinCohort"]["policy"]
    if borrowing.choice("Never", "LowerPriority") != "Never" and reclaim == "Never":
        borrowing.invalid("needs a reclaimWithinCohort other than Never.", Queues.INVALID_QUEUE)
    choices = "TryNextFlavor", "MayStopSearch", *["Preempt"] * is_old
    preempt, preference = fungibility["whenCanPreempt"].choice(*choices), fungibility["preference"]
    if preference and not borrow == preempt == "TryNextFlavor":
        complaint = "needs TryNextFlavor in both whenCanBorrow and whenCanPreempt."
        preference.invalid(complaint, Queues.INVALID_QUEUE)
    first = preference.choice("BorrowingOverPreemption", "PreemptionOverBorrowing")
    is_eager = preempt != "TryNextFlavor" or first == "PreemptionOverBorrowing"
    return Preemption(policy != "Never", reclaim, is_eager)


def _checks(spec: Field, flavors: set[str]) -> dict[str, tuple[str, ...]]:
    checks: dict[str, tuple[str, ...]] = {c.text(): () for c in spec["admissionChecks"].items()}
    for check in spec["admissionChecksStrategy"]["admissionChecks"].items():
        only = check["onFlavors"].items()
        checks[check["name"].required().text()] = tuple(each.text() for each in only)
        for each in (each for each in only if each.text() not in flavors):
            text = f"{path_text(each.path)} names no flavor of this queue"
            each.report(Queues.INVALID_QUEUE, f"{text}, which Kueue 0.19 refuses.", "warning")
    return checks


def _reserved(flavors: Field) -> FlavorUsage:
    return {
        (flavor["name"].text(), entry["name"].text()): entry["total"].amount() or 0
        for flavor in flavors.items()
        for entry in flavor["resources"].items()
    }
