"""A new request, with the limit kept in proportion and both kept inside every bound."""

from msgspec.structs import replace

from podsize._admission.limit_ranges import ratio_exceeded
from podsize._model.findings.codes import Sizing
from podsize._model.results.decisions import Bound, Decision
from podsize._model.values.amounts import CPU, MEMORY, MI, WHOLE, format_amount, is_bytes, step_of
from podsize._policy.overrides.flags import Resize
from podsize._policy.sizing.clamping import (
    ClampedValue,
    RequestAndLimit,
    clamped_request,
    container_bounds,
    request_floors,
    settle,
)
from podsize._policy.sizing.memory import next_value, size_bounds
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing
from podsize._policy.sizing.proportion import (
    largest_amount,
    request_at_least,
    request_at_most,
    scaled_limit,
)
from podsize._policy.sizing.rounding import is_round, multiples_around

_CPU_STEP = 10
_ROUNDED_CPU = 100
"""Below this many millicores, a step would change the limit's ratio too much."""


def resize(sizing: PodSizing, resource: str) -> None:
    jobs = [
        _Resizing(sizing, entry, resource, entry.asks.resizes[resource])
        for entry in sizing.editable
        if resource in entry.asks.resizes
    ]
    clamped_values = [job.clamped() for job in jobs]
    settle(sizing, clamped_values)
    for job, clamped in zip(jobs, clamped_values, strict=True):
        job.record(clamped)


class _Resizing:
    def __init__(
        self, sizing: PodSizing, entry: ContainerSizing, resource: str, ask: Resize
    ) -> None:
        self.sizing, self.entry, self.resource, self.ask = sizing, entry, resource, ask
        defaults, bounds = sizing.rules.defaults, sizing.rules.bounds
        request = entry.request(resource)
        self.drops_limit = resource in entry.limits and 0 in (entry.limits[resource], ask.limit)
        if self.drops_limit:
            entry.put("limits", resource, None)
        self.request = defaults.requests.get(resource) if request is None else request
        self.limit = entry.limits.get(resource) or defaults.limits.get(resource) or 0
        # A limit below its request has no ratio worth keeping.
        self.basis = min(max(self.request or 0, 0), self.limit)
        self.least_limit = ask.limit or ask.least_limit
        if ask.limit:  # As a limit that equals its request, and is then raised.
            self.basis = self.limit = ask.request
        self.ratios = container_bounds(bounds, resource, "ratio")
        self.floors = container_bounds(bounds, resource, "min")
        if resource == MEMORY:
            self.size_floors, self.size_ceilings, self.sizes = size_bounds(sizing, entry)
        else:
            self.size_floors, self.sizes = [], []
            self.size_ceilings = container_bounds(bounds, resource, "max")

    @property
    def scales_limit(self) -> bool:
        return self.limit > 0 and not self.ask.keep_limit and self.ask.limit != 0

    @property
    def _is_apart(self) -> bool:
        """Whether the ask gives a limit of its own above the request."""
        return (self.ask.limit or 0) > self.ask.request

    def clamped(self) -> ClampedValue:
        entry, resource, wanted = self.entry, self.resource, self.ask.request
        floors, ceilings = self.size_floors, self.size_ceilings
        if self.scales_limit:
            old = resource, self.basis, self.limit
            floors = [b._replace(amount=request_at_least(*old, b.amount)) for b in floors]
            ceilings = [b._replace(amount=request_at_most(*old, b.amount)) for b in ceilings]
            if self._is_apart:  # A floor on the size then lifts only the limit.
                self.least_limit = max([self.least_limit, *(b.amount for b in self.size_floors)])
                floors = []
            elif self.sizes:  # Rounding must not put a single value out of its own reach.
                floors = [
                    Bound(min(bound.amount, ceilings[0].amount), bound.name) for bound in floors
                ]
        elif self.limit > 0 and resource in entry.limits:
            return clamped_request(self.sizing, entry, resource, wanted)
        elif self.limit > 0:
            ceilings = [*ceilings, Bound(self.limit, "the LimitRange's default limit")]
            floors = [*floors, *request_floors(self.sizing.rules.bounds, resource, self.limit)]
        floors = [*floors, *self.floors]
        return ClampedValue(
            entry, resource, "request", wanted, self._values, floors, ceilings, self._round_limits
        )

    def _values(self, request: int) -> RequestAndLimit:
        if not self.scales_limit:
            return next_value(self.sizes, request), None
        old = self.resource, self.basis, self.limit
        limit = scaled_limit(*old, request)
        if self.least_limit > limit:
            limit = min([self.least_limit, *(bound.amount for bound in self.size_ceilings)])
        if self.sizes and limit not in self.sizes:
            limit = next_value(self.sizes, limit)
            most = request if self._is_apart else request_at_most(*old, limit)
            stays = most == limit or is_round(self.resource, most)
            request = max(request, most if stays else most - most % MI)
        return request, max(self._within_ratio(request, limit), request)

    def _round_limits(self, values: RequestAndLimit) -> list[int]:
        request, limit = values
        if limit is None or limit in (request, largest_amount(self.resource)):
            return []
        if limit in (self.limit, self.least_limit, *self.sizes):  # Someone chose this one.
            return [limit]
        floors = [bound.amount for bound in self.size_floors]
        if is_bytes(self.resource):
            options = multiples_around(limit, MI, upward=limit - limit % MI not in floors)
        elif self.resource == CPU and limit * self.basis != self.limit * request:
            options = multiples_around(limit, _CPU_STEP, upward=True)[: limit >= _ROUNDED_CPU]
        else:
            return []
        most = min([largest_amount(self.resource), *(b.amount for b in self.size_ceilings)])
        return [option for option in options if max(floors, default=0) <= option <= most]

    def _within_ratio(self, request: int, limit: int) -> int:
        step = step_of(self.resource)
        for ratio, _, _ in self.ratios:
            if request and ratio_exceeded(request, limit, ratio):
                limit = request * ratio // (WHOLE * step) * step
                limit -= step * ratio_exceeded(request, limit, ratio)
        return limit

    def record(self, clamped: ClampedValue) -> None:
        entry, resource = self.entry, self.resource
        request = entry.requests.get(resource, clamped.current)
        basis = f"resized to {self._spell(self.ask.request)}"
        decision = Decision(request, "resize", basis, "user", clamped.held_by)
        if request != clamped.current:
            decision = replace(decision, raised_to="next-value")
            self._warn(f"request is {self._spell(request)}", "the values of its class")
        entry.decide("requests", resource, decision)
        if self.scales_limit:
            limit = entry.limits.get(resource, self.limit)
            entry.decide("limits", resource, self._limit_decision(request, limit))
        elif self.drops_limit:
            basis = "removed" if self.ask.limit == 0 else "0 counts as no limit"
            entry.decide("limits", resource, Decision(None, "resize", basis, "user"))
        elif earlier := entry.decisions.get(("limits", resource)):
            # Once the request is declared, no later run would derive this limit again.
            entry.decide("limits", resource, replace(earlier, owner="user"))

    def _limit_decision(self, request: int, limit: int) -> Decision:
        scaled = scaled_limit(self.resource, self.basis, self.limit, request)
        basis = "equal to the request"
        if 0 < self.basis < self.limit:
            basis = (
                f"{self._spell(self.limit)} × {self._spell(request)} ÷ {self._spell(self.basis)}"
            )
        if scaled == largest_amount(self.resource):
            container = self.entry.container
            text = f"the scaled {self.resource} limit of {container} is capped at 2⁶³ − 1."
            self.sizing.note(Sizing.OVERFLOW, container.path, text + " Check the request.")
        if limit < scaled and self._within_ratio(request, scaled) < scaled:
            self._warn(f"limit is {self._spell(limit)}", min(self.ratios).name)
            return Decision(limit, "resize", basis, "user", held_by=min(self.ratios))
        if scaled < self.least_limit:
            return Decision(limit, "resize", basis, "user", raised_to="known-need")
        return Decision(limit, "resize", basis + ", rounded" * (limit != scaled), "user")

    def _warn(self, outcome: str, bound: str) -> None:
        container = self.entry.container
        text = f"the {self.resource} {outcome} for {container}, because of {bound}."
        self.sizing.note(Sizing.CLAMPED, container.path_of("requests", self.resource), text)

    def _spell(self, amount: int) -> str:
        return format_amount(self.resource, amount)
