"""Containers that share a value with a resized one, and may follow it."""

from collections.abc import Callable, Sequence
from typing import Any

from podsize._engine.changes.layers import by_identity, differences, is_amount, is_placement
from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Writing
from podsize._model.objects.document import Document, dig, path_text
from podsize._model.values.quantity import Quantity
from podsize._policy.receipts import same_value
from podsize._sources.helm.probing.probes import RenderedField
from podsize._write.helm.changes import ReleaseChanges
from podsize._write.helm.edits import FieldEdit
from podsize._write.helm.routing import Router
from podsize._write.wanted import Outcome


def follower_test(router: Router, wants: list[FieldEdit]) -> Callable[[Outcome], bool]:
    """Return the loop's test for other sizes that may change. It warns of each follower."""
    changes = router.changes
    identities = {each.manifest.document: key for key, each in changes.by_identity.items()}

    def may_follow(move: Outcome) -> bool:
        if (identity := identities.get(move.document)) is None:
            return False
        # It may have been in the file of derived values, and be there no longer.
        if same_value(move.path, dig(changes.expected(identity, wants), move.path), move.value):
            return True
        field = RenderedField(identity, move.path)
        if leader := leader_of(changes, field, move.value, wants):
            route = router.route_of(leader)
            value = path_text(route[:-2] if is_amount(route) else route)
            name = f"{_container(changes, field)} in {identity.key}"
            text = f"the value {value} also sizes {name}, which will follow the change."
            changes.warn(Writing.VALUE_SHARED, leader.change, text)
        return leader is not None

    return may_follow


def is_as_planned(
    changes: ReleaseChanges, documents: Sequence[Document], wants: list[FieldEdit]
) -> bool:
    """Whether the objects have the planned sizes and placement as they are."""
    actual = by_identity(each.data for each in documents)
    for identity in changes.workloads:
        expected = changes.expected(identity, wants)
        for edit in differences(expected, actual.get(identity, expected)):
            path, value = edit.path, edit.value
            is_off = not same_value(path, dig(expected, path), value)
            is_off &= is_amount(path) or is_placement(path)
            if is_off and not leader_of(changes, RenderedField(identity, path), value, wants):
                return False
    return True


def leader_of(
    changes: ReleaseChanges, field: RenderedField, value: Any, wants: list[FieldEdit]
) -> FieldEdit | None:
    """Return the edit that a container may follow, because it only runs to completion.

    That is an init container of the same workload, or a job that loses no memory by it.
    """
    path, declared = field.path, changes.declared[field.identity]
    if not is_amount(path) or any(want.field == field for want in wants):
        return None
    is_job = field.identity.key.kind in ("Job", "CronJob")
    is_safe = path[-2:] != ("limits", "memory") or _is_no_less(value, dig(declared, path))
    is_init = "initContainers" in path and dig(declared, (*path[:-3], "restartPolicy")) is None
    for want in wants:
        is_alike = want.field.path[-2:] == path[-2:] and same_value(path, want.edit.value, value)
        is_own = want.field.identity == field.identity
        if is_alike and (is_init if is_own else is_job and is_safe):
            return want
    return None


def _container(changes: ReleaseChanges, field: RenderedField) -> str:
    role = "init container" if "initContainers" in field.path else "container"
    return f"{role} {dig(changes.declared[field.identity], (*field.path[:-3], 'name'))}"


def _is_no_less(limit: Any, old: Any) -> bool:
    try:
        return limit is None or (old is not None and Quantity(limit) >= Quantity(old))
    except InvalidValueError:
        return False
