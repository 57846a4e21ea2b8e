"""The fields that a description's paths and conditions point to."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from podsize._kinds.shapes import SCALAR, Shape, each, under
from podsize._model.objects.fields import Field
from podsize._model.policy.custom_kinds import Conditional, CustomRole, FieldCondition, parse_path

_ROOT = "$"


class PathOrigin(Struct, frozen=True):
    """Where one role's paths start. A path that starts with `$` starts at the object."""

    root: Field
    holder: Field
    workload: str
    role: str = ""

    def __getitem__(self, path: str) -> Field:
        """A path that is not given reads as an absent field."""
        if not path:
            return Field(None, self.holder.path, self.holder.reporter)
        steps = parse_path(path)
        return self.root.at(steps[1:]) if steps[:1] == (_ROOT,) else self.holder.at(steps)

    def named(self, pattern: str) -> str:
        return pattern.replace("{name}", self.workload).replace("{role}", self.role)

    def allows(self, rule: Conditional) -> bool:
        return all(map(self.holds, rule.when)) and not any(map(self.holds, rule.unless))

    def holds(self, condition: FieldCondition) -> bool:
        if not condition.each:
            return _matches(self[condition.path], condition.equals)
        fields = (item.at(parse_path(condition.path)) for item in self[condition.each].items())
        return any(_matches(field, condition.equals) for field in fields)


def _matches(field: Field, value: bool | str | None) -> bool:
    if value is None or not field:
        return bool(field)
    return value == (field.flag() if isinstance(value, bool) else field.text())


def shape_at(role: CustomRole | None, path: str, shape: Shape = SCALAR) -> Shape:
    """Return what a snapshot keeps for one of a role's paths, or for one of the kind's own."""
    if not path:
        return SCALAR
    steps = parse_path(path)
    if steps[:1] == (_ROOT,):
        return under(steps[1:], shape)
    shape = under(steps, shape)
    if role and role.at:
        shape = under(parse_path(role.at), shape)
    return under(parse_path(role.each), each(shape)) if role and role.each else shape


def condition_shapes(
    role: CustomRole | None, conditions: Iterable[FieldCondition]
) -> Iterator[Shape]:
    for condition in conditions:
        if condition.each:
            yield shape_at(role, condition.each, under(parse_path(condition.path), SCALAR))
        else:
            yield shape_at(role, condition.path)
