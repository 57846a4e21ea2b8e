"""An edit to a rendered object, and the edit to a value that carries it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from podsize._engine.changes.layers import is_amount
from podsize._engine.changes.rendering import Change
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Draft, Edit
from podsize._model.values.keys import Path
from podsize._sources.helm.probing.probes import RenderedField, put
from podsize._write.wanted import Outcome


class FieldEdit(NamedTuple):
    """This is one edit to a rendered object."""

    field: RenderedField
    edit: Edit
    is_derived: bool
    change: Change

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.change.manifest.document, self.edit.path, self.edit.value)

    @property
    def group(self) -> RenderedField:
        """A request and its limit are written together or not at all."""
        identity, path = self.field
        return RenderedField(identity, (*path[:-2], path[-1]) if is_amount(path) else path)


class ValueEdit(NamedTuple):
    """This value of a release has to change."""

    route: Path
    value: Any
    """None takes it away."""
    present: Any
    outcomes: Sequence[Outcome]
    old_list: Any
    new_list: Any
    """These two are the first list on the route, before and after all changes to it."""


def value_edit(
    computed: Json, changed: Mapping[Path, Any], route: Path, outcomes: Sequence[Outcome]
) -> ValueEdit:
    """`changed` are all the values that change together."""
    draft, head = Draft({}), list_on(route)
    for path in (path for path in changed if head and path[: len(head)] == head):
        put(draft, computed, path, changed[path])
    lists = (dig(computed, head), dig(draft.data, head)) if head else (None, None)
    return ValueEdit(route, changed[route], dig(computed, route), outcomes, *lists)


def list_on(route: Path) -> Path | None:
    """Return the path of the first list that a route goes through."""
    return next((route[:i] for i, step in enumerate(route) if isinstance(step, int)), None)
