"""The values that carry a release's changes, once probing has found their routes."""

from collections.abc import Iterator
from typing import Any

from podsize._engine.changes.layers import differences, is_amount
from podsize._engine.changes.whole_cores import as_number
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.edits import Draft, Edit, apply_edits
from podsize._model.objects.spelling import with_cores_as_text
from podsize._model.values.keys import Path
from podsize._policy.receipts import same_value
from podsize._sources.helm.probing.probes import RenderedField, put
from podsize._system.programs import BuildError, UnavailableError
from podsize._write.helm.changes import ReleaseChanges
from podsize._write.helm.edits import FieldEdit, ValueEdit, value_edit
from podsize._write.helm.followers import leader_of
from podsize._write.helm.routing import Router
from podsize._write.wanted import Outcome


def values_for(router: Router, wants: list[FieldEdit], beside: list[FieldEdit]) -> Json:
    """Return the values that carry `wants`. `beside` are all the edits that hold by then."""
    _refuse_shared(router, wants, beside)
    computed, draft = router.sandbox.values, Draft({})
    seen: dict[Path, FieldEdit] = {}
    numbers: list[Edit] = []
    for want in wants:
        route, path, edit = router.route_of(want), router.path_of(want), want.edit
        if seen.setdefault(path, want).edit.value != edit.value:
            raise _shared(router.changes, path, seen[path].field, want.field)
        declared = router.changes.declared[want.field.identity]
        block, now = route[:-2], dig(declared, edit.path[:-2])
        is_empty = not (dig(computed, block) or dig(draft.data, block))
        if is_amount(route) and is_empty and now:
            # Filling an empty block switches off the chart's own defaults for it.
            put(draft, computed, block, now)
        if edit.value is None and dig(draft.data, path) is not None:
            draft.remove(path)
        elif not same_value(edit.path, dig(draft.data, path, draft), edit.value):
            put(draft, computed, path, edit.value)
            if is_amount(path) and (number := as_number(edit, declared)) is not edit:
                numbers.append(Edit(path, number.value))
    plain = apply_edits(draft.data, numbers)
    return plain if numbers and _takes_numbers(router, plain, draft.data, beside) else draft.data


def _takes_numbers(router: Router, plain: Json, quoted: Json, wants: list[FieldEdit]) -> bool:
    """Whether whole cores may lose their quotes. A schema or a template may need text."""
    changes = router.changes

    def workloads_with(values: Json) -> object:
        return with_cores_as_text([*map(router.sandbox.render(values).get, changes.workloads)])

    planned = with_cores_as_text([changes.expected(each, wants) for each in changes.workloads])
    try:
        rendered = workloads_with(plain)
        # If other fields follow the value, a second render shows whether the quotes matter there.
        return rendered == planned or rendered == workloads_with(quoted)
    except (BuildError, UnavailableError):
        return False


def _refuse_shared(router: Router, wants: list[FieldEdit], beside: list[FieldEdit]) -> None:
    """No layer can help where probing saw one value reach two containers that must differ."""
    changes, planned = router.changes, {each.field: each.edit.value for each in beside}
    for want in wants:
        route, value = router.route_of(want), want.edit.value
        for other in sorted(router.fed.get(route, ()), key=str):
            if other.identity in changes.workloads and router.routes.get(other, route) == route:
                stays = planned.get(other, dig(changes.declared[other.identity], other.path))
                is_alike = same_value(other.path, stays, value)
                if not (is_alike or leader_of(changes, other, value, beside)):
                    raise _shared(changes, route, want.field, other)


def _shared(
    changes: ReleaseChanges, route: Path, first: RenderedField, second: RenderedField
) -> PodsizeError:
    return PodsizeError(
        f"{changes.label}: the value {path_text(route)} sets both {changes.named(first)} "
        f"and {changes.named(second)}, which must differ. {changes.advice('size them alike')}"
    )


def value_edits(router: Router, values: Json, wants: list[FieldEdit]) -> Iterator[ValueEdit]:
    """Split the `values` that `values_for` gave for `wants` into single edits."""
    computed, outcomes = router.sandbox.values, dict[Path, list[Outcome]]()
    changed = dict(_leaves(computed, values, ()))
    for want in wants:
        path = router.path_of(want)
        related = [each for each in changed if each[: len(path)] == path[: len(each)]]
        if not related:
            changed[path] = want.edit.value
        for each in related or [path]:
            outcomes.setdefault(each, []).append(want.outcome)
    blocks = {router.route_of(want)[:-2]: want for want in wants}
    for route in changed:
        if route not in outcomes and (beside := blocks.get(route[:-2])):  # It is a preset.
            path = (*beside.edit.path[:-2], *route[-2:])
            outcomes[route] = [Outcome(beside.outcome.document, path, changed[route])]
        yield value_edit(computed, changed, route, outcomes.get(route, ()))


def _leaves(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """Yield what `new` sets, but not the list items that it only copies from `old`."""
    if isinstance(new, dict) and new:
        for key, value in new.items():
            yield from _leaves(dig(old, (key,)), value, (*path, key))
    elif isinstance(new, list) and isinstance(old, list):
        yield from ((edit.path, edit.value) for edit in differences(old, new, path))
    else:
        yield path, new
