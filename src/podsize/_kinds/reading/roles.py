"""What the kinds with several roles have in common."""

from collections.abc import Iterable

from podsize._kinds.reading.counts import is_suspended
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import PodSet, Scale


def in_name_order(pod_sets: Iterable[PodSet], root: Field) -> tuple[PodSet, ...]:
    """The order in which roles are written never changes a result."""
    unique: dict[str, PodSet] = {}
    for pod_set in pod_sets:
        if unique.setdefault(pod_set.name, pod_set) is not pod_set:
            text = f"two roles are named {pod_set.name}. Rename one."
            root.reporter.report(Reading.INVALID_FIELD, pod_set.path, text)
    return tuple(unique[name] for name in sorted(unique))


def is_leader(role: str) -> bool:
    """Among roles of equal priority, a gang takes these first."""
    return role.lower() in ("chief", "controller", "head", "launcher", "leader", "master")


def is_role(field: Field) -> bool:
    """Report a role that is null or no mapping, and leave it out."""
    field.required().mapping()
    return isinstance(field.value, dict)


def roles_in(field: Field, *, required: bool = True) -> list[Field]:
    if required and field.value in (None, []):
        field.invalid("is missing or empty. Add a role.")
    return [item for item in field.items() if is_role(item)]


def once_unless_suspended(suspend: Field) -> Scale:
    return Scale(0 if is_suspended(suspend) else 1)
