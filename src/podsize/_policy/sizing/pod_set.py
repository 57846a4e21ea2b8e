"""A pod set after admission, with the sizes that podsize decided for it, if any."""

from collections.abc import Sequence

from msgspec import Struct

from podsize._admission.admit import admit
from podsize._admission.rules import Rules
from podsize._model.objects.edits import Edit
from podsize._model.objects.workload import PodSet
from podsize._model.results.analysis import Admission, PlannedContainer
from podsize._policy.catalog import Catalog
from podsize._policy.overrides.containers import NOTHING, ContainerOverrides


class Sized(Struct, frozen=True, gc=False):
    admission: Admission
    containers: tuple[PlannedContainer, ...]
    placement: dict[str, object] = {}
    edits: tuple[Edit, ...] = ()


def unsized(pod_set: PodSet, rules: Rules, class_names: list[str | None] | None = None) -> Sized:
    """Predict what admission makes of a pod set, and change none of its sizes."""
    admission, declared = admit(pod_set.pod, rules), pod_set.pod.containers
    names = class_names or [None] * len(declared)
    containers = zip(declared, admission.pod.containers, names, strict=True)
    return Sized(admission, tuple(PlannedContainer(*entry, {}) for entry in containers))


def needs_deciding(asks: Sequence[ContainerOverrides], catalog: Catalog) -> bool:
    return bool(catalog.has_policy or catalog.default or any(ask is not NOTHING for ask in asks))
