"""Moving derived values the least that makes admission accept them.

A dial is one number, such as a memory size or a request, from which a container's request and
limit follow. Each is first clamped to its own bounds. If the pod as a whole is then out of
bounds, the dials at fault move in proportion, with admission itself as the judge.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from podsize._admission.admit import admit
from podsize._admission.limit_ranges import Bounds, ratio_exceeded
from podsize._model.findings.codes import Sizing
from podsize._model.objects.pod import SIDES, Side
from podsize._model.results.analysis import Violation
from podsize._model.values.amounts import WHOLE, ceil_div, format_amount, step_of
from podsize._policy.sizing.pod_sizing import Row, Worksheet
from podsize._policy.sizing.proportion import largest_amount


class Bound(NamedTuple):
    amount: int
    name: str


Values = tuple[int, int | None]
"""A request and a limit. None leaves the limit as it is."""


class Dial:
    def __init__(
        self,
        row: Row,
        resource: str,
        what: str,
        wanted: int,
        values: Callable[[int], Values],
        floors: Sequence[Bound] = (),
        ceilings: Sequence[Bound] = (),
    ) -> None:
        self.row = row
        self.resource = resource
        self.what = what
        self.wanted = self.position = wanted
        self.values = values
        self.floor = max(floors, default=None)
        self.ceiling = min(ceilings, default=None)
        self.held_by = ""
        """The bound that moved it from where it wanted to be."""

    def turn(self, position: int) -> None:
        step = step_of(self.resource)
        if self.ceiling and position > self.ceiling.amount:
            position = self.ceiling.amount - self.ceiling.amount % step
        if self.floor and position < self.floor.amount:
            position = ceil_div(self.floor.amount, step) * step
        self.position = position
        request, limit = self.values(position)
        self.row.put("requests", self.resource, request)
        if limit is not None:
            self.row.put("limits", self.resource, limit)

    @property
    def remark(self) -> str:
        """What to add to the reason for its value."""
        return f", then held to {self.held_by}" if self.held_by else ""


def container_bounds(entries: Iterable[Bounds], resource: str, rule: str) -> list[Bound]:
    """The LimitRanges' `min`, `max` or `ratio` for any one container."""
    found = []
    for entry in entries:
        values = {"min": entry.min, "max": entry.max, "ratio": entry.max_ratio}[rule]
        if entry.scope == "container" and resource in values:
            found.append(Bound(values[resource], entry.describe(rule, resource, values[resource])))
    return found


def request_floors(entries: Sequence[Bounds], resource: str, limit: int | None) -> list[Bound]:
    """How low a request may go under a fixed limit."""
    floors, step = container_bounds(entries, resource, "min"), step_of(resource)
    for ratio, name in container_bounds(entries, resource, "ratio") if limit else ():
        least = ceil_div((limit or 0) * WHOLE, ratio * step) * step
        floors.append(Bound(least + step * ratio_exceeded(least, limit or 0, ratio), name))
    return floors


def request_dial(sheet: Worksheet, row: Row, resource: str, wanted: int) -> Dial:
    """A request that moves under a limit that does not."""
    rules = sheet.rules
    limit = row.limits.get(resource, rules.defaults.limits.get(resource))
    ceilings = container_bounds(rules.bounds, resource, "max")
    if limit is not None:
        whose = "its limit" if resource in row.limits else "the LimitRange's default limit"
        ceilings.append(Bound(limit, f"{whose} of {format_amount(resource, limit)}"))
    floors = request_floors(rules.bounds, resource, limit)
    return Dial(row, resource, "request", wanted, lambda x: (x, None), floors, ceilings)


def settle(sheet: Worksheet, dials: Sequence[Dial], sides: Sequence[Side] = SIDES) -> None:
    """Set dials of one resource, heeding pod-wide bounds on the given sides."""
    for dial in dials:
        dial.turn(dial.wanted)
        floor, ceiling = dial.floor, dial.ceiling
        if floor and ceiling and dial.position > ceiling.amount:
            sheet.note(
                Sizing.CANNOT_SIZE,
                dial.row.container.path_of("requests", dial.resource),
                f"no {dial.resource} {dial.what} for {dial.row.container} satisfies both "
                f"{floor.name} and {ceiling.name}. Change one of them.",
            )
        elif dial.position != dial.wanted:
            holder = floor if dial.position > dial.wanted else ceiling
            dial.held_by = holder.name if holder else ""
    pod_wide = any(entry.scope == "pod" for entry in sheet.rules.bounds)
    if dials and (pod_wide or sheet.pod_set.pod.pod_level):
        _settle_pod(sheet, dials, sides)
    for dial in dials:
        if dial.held_by:
            _warn(sheet, dial)


def _warn(sheet: Worksheet, dial: Dial) -> None:
    resource = dial.resource
    sheet.note(
        Sizing.CLAMPED,
        dial.row.container.path_of("requests", resource),
        f"the {resource} {dial.what} of {dial.row.container} is "
        f"{format_amount(resource, dial.position)} instead of "
        f"{format_amount(resource, dial.wanted)}, because of {dial.held_by}.",
    )


def _settle_pod(sheet: Worksheet, dials: Sequence[Dial], sides: Sequence[Side]) -> None:
    def violations() -> list[Violation]:
        found = admit(sheet.pod(), sheet.rules).violations
        return [
            v for v in found if v.remedy and v.resource == dials[0].resource and v.side in sides
        ]

    for first in violations():

        def cured(identity: object = first.identity) -> bool:
            return all(violation.identity != identity for violation in violations())

        before = [dial.position for dial in dials]
        directions = {"lower": [False], "raise": [True]}.get(first.remedy or "", [True, False])
        if not cured() and any(_cure(dials, cured, upward) for upward in directions):
            for dial, position in zip(dials, before, strict=True):
                if dial.position != position:
                    dial.held_by = first.bound


def _cure(dials: Sequence[Dial], cured: Callable[[], bool], upward: bool) -> bool:
    """Move all dials together, then give back to those that the bound does not hold."""
    start = {dial: dial.position for dial in dials}
    if not _scale_until(dials, cured, upward):
        return False
    # Rounding frees up to a step for each dial, and that is no real room.
    nudge = (len(dials) + 1) * step_of(dials[0].resource) * (-1 if upward else 1)
    while True:
        free = [dial for dial in dials if _has_room(dial, start[dial], nudge, cured)]
        if len(free) in (0, len(dials)):
            return True
        for dial in free:
            dial.turn(start[dial])
        if cured() or not _scale_until(free, cured, upward):
            return True
        dials = free


def _has_room(dial: Dial, start: int, nudge: int, cured: Callable[[], bool]) -> bool:
    position = dial.position
    dial.turn(start if abs(start - position) < abs(nudge) else position + nudge)
    has_room = dial.position != position and cured()
    dial.turn(position)
    return has_room


def _scale_until(dials: Sequence[Dial], cured: Callable[[], bool], upward: bool) -> bool:
    """Find the nearest common factor that cures the pod, or put the dials back."""
    step = step_of(dials[0].resource)
    start = [dial.position for dial in dials]
    units = [max(position // step, 1) for position in start]
    reference = max(units)

    def cured_at(scale: int) -> bool:
        for dial, unit in zip(dials, units, strict=True):
            scaled = ceil_div(unit * scale, reference) if upward else unit * scale // reference
            dial.turn(max(scaled, 1) * step)
        return cured()

    bad, good = reference, largest_amount(dials[0].resource) // step // WHOLE if upward else 1
    if not cured_at(good):
        for dial, position in zip(dials, start, strict=True):
            dial.turn(position)
        return False
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if cured_at(middle) else (good, middle)
    return cured_at(good)
