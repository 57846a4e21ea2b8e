"""PodDisruptionBudgets, as the disruption controller counts them and the eviction API applies them.

The controller counts the pods that a budget selects, and works out a `BudgetStatus`.
The eviction API then looks at the pod's health and at that status. `refusal` is its answer.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._kinds.reading.counts import read_share
from podsize._kinds.subresources import HAS_SCALE
from podsize._model.objects.document import Json, dig, mappings_at
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import Selector, SelectorIndex, read_selector
from podsize._model.objects.workload import Share
from podsize._model.values.amounts import ceil_div
from podsize._model.values.keys import GroupKind, Key

Health = Literal["ready", "unready", "pending"]
"""An `unready` pod runs and is not Ready. A `pending` one is in the phase Pending."""

EvictionRefusal = Literal["several-budgets", "no-scale", "expects-no-pods", "too-few-healthy"]
"""Why the eviction API refuses.

`several-budgets`: more than one budget selects the pod, which the API does not support.
`no-scale`: the budget needs the replicas of a controller that has none, such as a Job.
`expects-no-pods`: it sets neither bound, or it needs replicas and no pod has a controller.
`too-few-healthy`: it needs every healthy pod that it has.
"""


class Selected(NamedTuple):
    """The pods that one budget selects."""

    pods: int
    """All of them, also those that are pending, terminating or finished."""
    healthy: int
    """Those that are Ready and not terminating."""
    replicas: int | None
    """The sum of their controllers' replicas, to which a pod with no controller adds nothing.
    It is None if a controller has no scale."""

    @classmethod
    def all_ready(cls, replicas: int) -> "Selected":
        return cls(replicas, replicas, replicas)


class BudgetStatus(NamedTuple):
    expected: int
    desired: int
    healthy: int

    @property
    def allowed(self) -> int:
        """How many healthy pods may be evicted now."""
        return max(self.healthy - self.desired, 0) if self.expected > 0 else 0


class Budget(Struct, frozen=True, gc=False):
    manifest: Manifest
    selector: Selector | None
    """None selects no pod, and an empty one selects every pod of the namespace."""
    min_available: Share | None
    max_unavailable: Share | None
    always_evicts_unhealthy: bool

    @property
    def key(self) -> Key:
        return self.manifest.key

    @property
    def needs_scale(self) -> bool:
        """Only a whole number in `minAvailable` does without the controllers' replicas."""
        least = self.min_available
        return self.max_unavailable is not None or (least is not None and least.percent)

    @property
    def bound(self) -> str:
        """The bound as it is written, such as `minAvailable: 50%`."""
        if (share := self.max_unavailable or self.min_available) is None:
            return "neither minAvailable nor maxUnavailable"
        name = "maxUnavailable" if self.max_unavailable else "minAvailable"
        return f"{name}: {share.value}{'%' * share.percent}"

    def status(self, selected: Selected) -> BudgetStatus | None:
        """Return what the controller writes. None if it fails for want of a scale."""
        least, most, replicas = self.min_available, self.max_unavailable, selected.replicas
        if not self.needs_scale:
            expected, desired = (selected.pods, least.value) if least else (0, 0)
            return BudgetStatus(expected, desired, selected.healthy)
        if replicas is None:
            return None
        desired = replicas - _of(most, replicas) if most else _of(least or Share(0), replicas)
        return BudgetStatus(replicas, max(desired, 0), selected.healthy)

    def refusal(self, selected: Selected, health: Health = "ready") -> EvictionRefusal | None:
        """Say why a pod that only this budget selects cannot be evicted. None if it can."""
        if health == "pending" or (health == "unready" and self.always_evicts_unhealthy):
            return None
        if (status := self.status(selected)) is None:
            return "no-scale"
        if status.allowed or (health == "unready" and status.healthy >= status.desired > 0):
            return None
        return "too-few-healthy" if status.expected > 0 else "expects-no-pods"

    def fewest_replicas(self) -> int | None:
        """The fewest replicas of which one can be evicted. None if no number is enough."""
        least = self.min_available
        # Under a percentage below 100, one pod in a hundred is always spare.
        counts = [least.value + 1] if least and not self.needs_scale else range(1, 101)
        return next((n for n in counts if not self.refusal(Selected.all_ready(n))), None)


def _of(share: Share, replicas: int) -> int:
    """Both bounds round up."""
    return ceil_div(share.value * replicas, 100) if share.percent else share.value


def refusal(
    budgets: Sequence[Budget], selected: Callable[[Budget], Selected], health: Health = "ready"
) -> EvictionRefusal | None:
    """Say why the eviction API refuses a pod that these budgets select. None if it evicts it."""
    if not budgets or health == "pending":
        return None
    if len(budgets) > 1:
        return "several-budgets"
    return budgets[0].refusal(selected(budgets[0]), health)


def has_scale(kind: GroupKind) -> bool | None:
    """Whether a budget can read the replicas of this kind. None if that depends on its CRD."""
    return HAS_SCALE.get(kind)


def health_of(pod: Json) -> Health:
    """A pod with no conditions counts as ready, as snapshots keep only a `Ready` that is not."""
    if dig(pod, ("status", "phase")) == "Pending":
        return "pending"
    is_unready = any(map(says_not_ready, mappings_at(pod, "status", "conditions")))
    return "unready" if is_unready else "ready"


def says_not_ready(condition: object) -> bool:
    return dig(condition, ("type",)) == "Ready" and str(dig(condition, ("status",))) != "True"


def read_budget(manifest: Manifest, root: Field) -> Budget:
    spec = root["spec"]
    least, most = (_read_bound(spec[name]) for name in ("minAvailable", "maxUnavailable"))
    if least and most:
        spec["maxUnavailable"].invalid("cannot be set together with minAvailable. Remove one.")
    selector = read_selector(spec["selector"])
    if not selector and manifest.api_version == "policy/v1beta1":
        selector = None
    policy = spec["unhealthyPodEvictionPolicy"].choice("IfHealthyBudget", "AlwaysAllow")
    return Budget(manifest, selector, least, most, policy == "AlwaysAllow")


def _read_bound(field: Field) -> Share | None:
    share = read_share(field, Share(0)) if field else None
    if share and share.percent and share.value > 100:
        field.expected("at most 100%")
    return share


class Budgets:
    """Every budget that will exist once the input is applied."""

    def __init__(self, budgets: Iterable[Budget]) -> None:
        self.all = sorted(budgets, key=lambda budget: budget.key)
        self._index = SelectorIndex(
            (each.key.namespace, each.selector, each)
            for each in self.all
            if each.selector is not None
        )

    def selecting(self, namespace: str, labels: Mapping[str, str]) -> list[Budget]:
        return self._index.find(namespace, labels)
