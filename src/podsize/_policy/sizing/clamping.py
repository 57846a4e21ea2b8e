"""Moving derived values the least that makes admission accept them.

A clamped value is one number, such as a memory size, from which a container's request and
limit follow. Each is first clamped to its own bounds. If the pod as a whole is then out of
bounds, the values at fault move in proportion, with admission itself as the judge. Last, what
was derived is rounded, if admission accepts that too.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from podsize._admission.admit import admit
from podsize._admission.limit_ranges import Bounds, ratio_exceeded
from podsize._model.findings.codes import Sizing
from podsize._model.objects.pod import SIDES, Side
from podsize._model.results.analysis import Violation
from podsize._model.results.decisions import Bound
from podsize._model.values.amounts import MI, WHOLE, ceil_div, format_amount, step_of
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing
from podsize._policy.sizing.proportion import largest_amount
from podsize._policy.sizing.rounding import is_round, multiples_around

RequestAndLimit = tuple[int, int | None]
"""A request and a limit. None leaves the limit as it is."""


class ClampedValue:
    def __init__(
        self,
        entry: ContainerSizing,
        resource: str,
        what: str,
        wanted: int,
        values: Callable[[int], RequestAndLimit],
        floors: Sequence[Bound] = (),
        ceilings: Sequence[Bound] = (),
        round_limits: Callable[[RequestAndLimit], Sequence[int]] = lambda _: (),
    ) -> None:
        self.entry = entry
        self.resource = resource
        self.what = what
        self.wanted = self.current = wanted
        self.values = values
        self.round_limits = round_limits
        """The limits to try in place of a derived one, the best first."""
        self.floor = max(floors, default=None)
        self.ceiling = min(ceilings, default=None)
        self.held_by: Bound | None = None
        """The bound that moved it from where it wanted to be."""

    def move_to(self, current: int) -> None:
        step = step_of(self.resource)
        if self.ceiling and current > self.ceiling.amount:
            current = self.ceiling.amount - self.ceiling.amount % step
        if self.floor and current < self.floor.amount:
            current = ceil_div(self.floor.amount, step) * step
        self.put(current, self.values(current))

    def put(self, current: int, values: RequestAndLimit) -> None:
        self.current = current
        request, limit = values
        self.entry.put("requests", self.resource, request)
        if limit is not None:
            self.entry.put("limits", self.resource, limit)

    def roundings(self) -> Iterator[tuple[int, RequestAndLimit]]:
        """Yield the values to try, the roundest first. The last are the unrounded ones."""
        exact, options = self.current, []
        if exact != self.wanted and not is_round(self.resource, exact):
            low, high = self.floor, self.ceiling
            options = [
                amount
                for amount in multiples_around(exact, MI, upward=exact > self.wanted)
                if not (low and amount < low.amount) and not (high and amount > high.amount)
            ]
        # A limit that has reached its bound stays there, though its request is rounded away.
        first = self.round_limits(self.values(exact))
        for current in (*options, exact):
            request, _ = values = self.values(current)
            for limit in (*first, *self.round_limits(values)):
                if limit > request:
                    yield current, (request, limit)
            yield current, values


def container_bounds(entries: Iterable[Bounds], resource: str, rule: str) -> list[Bound]:
    """The LimitRanges' `min`, `max` or `ratio` for any one container."""
    found = []
    for entry in entries:
        values = {"min": entry.min, "max": entry.max, "ratio": entry.max_ratio}[rule]
        if entry.scope == "container" and resource in values:
            found.append(entry.bound(rule, resource, values[resource]))
    return found


def request_floors(entries: Sequence[Bounds], resource: str, limit: int | None) -> list[Bound]:
    """How low a request may go under a fixed limit."""
    floors, step = container_bounds(entries, resource, "min"), step_of(resource)
    for ratio, name, _ in container_bounds(entries, resource, "ratio") if limit else ():
        least = ceil_div((limit or 0) * WHOLE, ratio * step) * step
        floors.append(Bound(least + step * ratio_exceeded(least, limit or 0, ratio), name))
    return floors


def clamped_request(
    sizing: PodSizing, entry: ContainerSizing, resource: str, wanted: int
) -> ClampedValue:
    """A request that moves under a limit that does not."""
    rules = sizing.rules
    limit = entry.limits.get(resource, rules.defaults.limits.get(resource))
    ceilings = container_bounds(rules.bounds, resource, "max")
    if limit is not None:
        whose = "its limit" if resource in entry.limits else "the LimitRange's default limit"
        ceilings.append(Bound(limit, f"{whose} of {format_amount(resource, limit)}"))
    floors = request_floors(rules.bounds, resource, limit)
    return ClampedValue(entry, resource, "request", wanted, lambda x: (x, None), floors, ceilings)


def settle(
    sizing: PodSizing, clamped_values: Sequence[ClampedValue], sides: Sequence[Side] = SIDES
) -> None:
    """Set values of one resource, heeding pod-wide bounds on the given sides."""
    for clamped in clamped_values:
        clamped.move_to(clamped.wanted)
        floor, ceiling = clamped.floor, clamped.ceiling
        if floor and ceiling and clamped.current > ceiling.amount:
            sizing.note(
                Sizing.CANNOT_SIZE,
                clamped.entry.container.path_of("requests", clamped.resource),
                f"no {clamped.resource} {clamped.what} for {clamped.entry.container} satisfies "
                f"both {floor.name} and {ceiling.name}. Change one of them.",
            )
        elif clamped.current != clamped.wanted:
            clamped.held_by = floor if clamped.current > clamped.wanted else ceiling
    pod_wide = any(entry.scope == "pod" for entry in sizing.rules.bounds)
    if clamped_values and (pod_wide or sizing.pod_set.pod.pod_level):
        _settle_pod(sizing, clamped_values, sides)
    for clamped in clamped_values:
        _round(sizing, clamped, sides)
        if clamped.held_by:
            _warn(sizing, clamped, clamped.held_by)


def _round(sizing: PodSizing, clamped: ClampedValue, sides: Sequence[Side]) -> None:
    """Take the first rounding that gives admission nothing new to refuse."""

    def refusals() -> set[object]:
        found = admit(sizing.pod(), sizing.rules).violations if sizing.is_bounded else ()
        return {each.identity for each in found if sides == SIDES or each.side in sides}

    options = list(clamped.roundings())
    if options[0] == options[-1]:
        return
    known = refusals()
    for option in options:
        clamped.put(*option)
        if refusals() <= known:
            return


def _warn(sizing: PodSizing, clamped: ClampedValue, bound: Bound) -> None:
    resource = clamped.resource
    sizing.note(
        Sizing.CLAMPED,
        clamped.entry.container.path_of("requests", resource),
        f"the {resource} {clamped.what} of {clamped.entry.container} is "
        f"{format_amount(resource, clamped.current)} instead of "
        f"{format_amount(resource, clamped.wanted)}, because of {bound.name}.",
    )


def _settle_pod(
    sizing: PodSizing, clamped_values: Sequence[ClampedValue], sides: Sequence[Side]
) -> None:
    def violations() -> list[Violation]:
        found = admit(sizing.pod(), sizing.rules).violations
        return [
            v
            for v in found
            if v.remedy and v.resource == clamped_values[0].resource and v.side in sides
        ]

    for first in violations():

        def cured(identity: object = first.identity) -> bool:
            return all(violation.identity != identity for violation in violations())

        before = [clamped.current for clamped in clamped_values]
        directions = {"lower": [False], "raise": [True]}.get(first.remedy or "", [True, False])
        if not cured() and any(_cure(clamped_values, cured, upward) for upward in directions):
            for clamped, current in zip(clamped_values, before, strict=True):
                if clamped.current != current:
                    clamped.held_by = first.bound


def _cure(clamped_values: Sequence[ClampedValue], cured: Callable[[], bool], upward: bool) -> bool:
    """Move all values together, then give back to those that the bound does not hold."""
    start = {clamped: clamped.current for clamped in clamped_values}
    if not _scale_until(clamped_values, cured, upward):
        return False
    # Rounding frees up to a step for each value, and that is no real room.
    nudge = (len(clamped_values) + 1) * step_of(clamped_values[0].resource) * (-1 if upward else 1)
    while True:
        free = [
            clamped
            for clamped in clamped_values
            if _has_room(clamped, start[clamped], nudge, cured)
        ]
        if len(free) in (0, len(clamped_values)):
            return True
        for clamped in free:
            clamped.move_to(start[clamped])
        if cured() or not _scale_until(free, cured, upward):
            return True
        clamped_values = free


def _has_room(clamped: ClampedValue, start: int, nudge: int, cured: Callable[[], bool]) -> bool:
    current = clamped.current
    clamped.move_to(start if abs(start - current) < abs(nudge) else current + nudge)
    has_room = clamped.current != current and cured()
    clamped.move_to(current)
    return has_room


def _scale_until(
    clamped_values: Sequence[ClampedValue], cured: Callable[[], bool], upward: bool
) -> bool:
    """Find the nearest common factor that cures the pod, or put the values back."""
    step = step_of(clamped_values[0].resource)
    start = [clamped.current for clamped in clamped_values]
    units = [max(current // step, 1) for current in start]
    reference = max(units)

    def cured_at(scale: int) -> bool:
        for clamped, unit in zip(clamped_values, units, strict=True):
            scaled = ceil_div(unit * scale, reference) if upward else unit * scale // reference
            clamped.move_to(max(scaled, 1) * step)
        return cured()

    bad, good = (
        reference,
        largest_amount(clamped_values[0].resource) // step // WHOLE if upward else 1,
    )
    if not cured_at(good):
        for clamped, current in zip(clamped_values, start, strict=True):
            clamped.move_to(current)
        return False
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if cured_at(middle) else (good, middle)
    return cured_at(good)
