"""An operator's default sizes, and writing beside them without losing any."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from podsize._model.findings.codes import Reading
from podsize._model.objects.edits import Author, Edit, apply_edits, most_lasting
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import EMPTY, SIDES, Container, OperatorSizes, Resources, Role, Side
from podsize._model.policy.custom_kinds import Defaults, DefaultsFor
from podsize._model.policy.sections import Size
from podsize._model.values.amounts import Amounts, format_amount, parse_amount
from podsize._model.values.keys import Path

NO_SIZES = Resources(EMPTY, EMPTY)


class Defaulted(OperatorSizes, frozen=True):
    """An ordinary `resources` block, which the operator completes."""

    path: Path = ()
    fill: DefaultsFor = "value"
    floors: Resources = NO_SIZES
    only: tuple[str, ...] = ()
    new_entry: str = ""
    """The container's name, if the entry that `path` leads through is still to be written."""
    earlier_entries: tuple[object, ...] = ()

    def attainable(self, old: Resources, wanted: Resources) -> Resources:
        def side(name: Side) -> Amounts:
            floors, before = self.floors.side(name), old.side(name)
            return {
                resource: max(amount, floors.get(resource, amount))
                for resource, amount in wanted.side(name).items()
                if not self.only or resource in self.only or resource in before
            }

        requests, limits = side("requests"), side("limits")
        raised = self.floors.requests.keys() & requests.keys() & limits.keys()
        return Resources(requests, {**limits, **{r: max(limits[r], requests[r]) for r in raised}})

    def edits(self, old: Resources, wanted: Resources, plain: Sequence[Edit]) -> Sequence[Edit]:
        edits = {edit.path: edit for edit in plain}
        for side, resource in sorted(self.defaulted) if self.fill != "value" else ():
            causes = [e for e in plain if self.fill != "resource" or e.path[-1] == resource]
            path = (*self.path, side, resource)
            if causes and resource in wanted.side(side):
                value = format_amount(resource, wanted.side(side)[resource])
                edit = edits.get(path, Edit(path, value))
                # Undoing a part would leave a block that drops the rest of the defaults.
                edits[path] = replace(edit, owner=lasting_owner(causes))
        ordered = sorted(edits.values(), key=lambda edit: edit.path[-2] == "limits")
        if not (self.new_entry and ordered):
            return ordered
        if self.earlier_entries:
            # The bare entry stays for good. To undo it, a receipt would have to hold the others.
            entries = [*self.earlier_entries, {"name": self.new_entry}]
            return [Edit(self.path[:-2], entries), *ordered]
        inner = (replace(edit, path=edit.path[-3:]) for edit in ordered)
        entry = apply_edits({"name": self.new_entry}, inner)
        return [Edit(self.path[:-2], [entry], lasting_owner(plain))]


def lasting_owner(edits: Sequence[Edit]) -> Author:
    """Return the author of a field that several edits share."""
    return most_lasting(edit.owner for edit in edits)


def sizes(**quantities: str) -> dict[str, Size]:
    return {resource: Size(parse_amount(text)) for resource, text in quantities.items()}


def defaults_from(values: Resources, fill: DefaultsFor = "value") -> Defaults:
    """Take the sizes that are written somewhere else as a container's defaults."""
    requests, limits = ({r: Size(n) for r, n in values.side(side).items()} for side in SIDES)
    return Defaults(requests, limits, fill)


def slots(values: Resources) -> frozenset[tuple[Side, str]]:
    return frozenset((side, resource) for side in SIDES for resource in values.side(side))


def overlaid(under: Resources, over: Resources) -> Resources:
    return Resources({**under.requests, **over.requests}, {**under.limits, **over.limits})


def assume(field: Field, what: str) -> None:
    """Name an installation's setting, once in a run."""
    field.reporter.report(Reading.SETTING_ASSUMED, (), f"podsize assumes {what}.", cause=what)


def with_defaults(container: Container, defaults: Defaults, block: Field) -> Container:
    """`block` is the field that holds the container's sizes."""
    written = Resources(container.requests, container.limits)
    if defaults.zero_is_missing:
        written = Resources(*({r: n for r, n in written.side(s).items() if n} for s in SIDES))
    taken = _applying(defaults, written, block)
    requests, limits = {**taken.requests, **written.requests}, {**taken.limits, **written.limits}
    if defaults.setting and slots(taken):
        assume(block, f"the default sizes in {defaults.setting}")
    for resource, limit in limits.items():
        request = requests.get(resource, 0)
        if defaults.least_limits is not None:
            limits[resource] = max(limit, request, defaults.least_limits.get(resource, 0))
        elif request > limit and defaults.setting:
            _reconcile(container, resource, requests, limits, taken, block)
    raised = (resource for resource, limit in written.limits.items() if limits[resource] > limit)
    operator = Defaulted(
        slots(taken) | {("limits", resource) for resource in raised},
        path=container.resources_path or (),
        fill=defaults.fill,
        floors=Resources(EMPTY, defaults.least_limits or EMPTY),
    )
    return replace(container, requests=requests, limits=limits, operator=operator)


def _applying(defaults: Defaults, written: Resources, block: Field) -> Resources:
    given = slots(written)
    if (defaults.fill == "absent" and block) or (defaults.fill == "empty" and given):
        return NO_SIZES

    def missing(side: Side, amounts: Mapping[str, int]) -> Amounts:
        sides = SIDES if defaults.fill == "resource" else (side,)
        return {r: int(n) for r, n in amounts.items() if all((s, r) not in given for s in sides)}

    return Resources(missing("requests", defaults.requests), missing("limits", defaults.limits))


def _reconcile(
    container: Container,
    resource: str,
    requests: dict[str, int],
    limits: dict[str, int],
    taken: Resources,
    block: Field,
) -> None:
    """A refusal that rests on an assumed setting is a warning, and the pod is still counted."""
    if resource not in taken.limits and resource not in taken.requests:
        return
    request, limit = (format_amount(resource, side[resource]) for side in (requests, limits))
    unset = "limit" if resource in taken.limits else "request"
    text = (
        f"by its operator's default {unset}, {container} requests {request} of {resource} with a "
        f"limit of {limit}, and its pods are refused. Set the {unset} too."
    )
    block.report(Reading.OPERATOR_REFUSES, text, "warning")
    if resource in taken.limits:
        limits[resource] = requests[resource]
    else:
        requests[resource] = limits[resource]


def added(
    name: str, field: Field, values: Resources, *, init: bool = False, assumed: bool = False
) -> Container:
    """Make a container whose sizes only the operator decides."""
    role: Role = "init" if init else "app"
    operator = OperatorSizes(slots(values), assumed=assumed)
    return Container(
        values.requests, values.limits, name, role, field.path, None, operator=operator
    )


def guaranteed(**quantities: str) -> Resources:
    return Resources(sizes(**quantities), sizes(**quantities))
