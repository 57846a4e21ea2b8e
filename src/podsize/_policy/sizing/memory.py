"""A container's memory size: where it comes from, its bounds, and its request."""

from fractions import Fraction

from msgspec import Struct

from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import dig
from podsize._model.objects.edits import Author
from podsize._model.objects.pod import Side
from podsize._model.results.decisions import Bound, Decision, SizeOrigin
from podsize._model.values.amounts import MEMORY, MI, WHOLE, format_amount
from podsize._policy.sizing.clamping import ClampedValue, clamped_request, container_bounds, settle
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing
from podsize._policy.sizing.rounding import is_round


class _MemorySize(Struct, frozen=True, gc=False):
    """A container's memory size M, where it comes from, and its request ÷ limit."""

    entry: ContainerSizing
    amount: int
    origin: SizeOrigin
    source: str
    ratio: Fraction
    ratio_source: str

    @property
    def is_default(self) -> bool:
        return self.origin in ("class", "policy")

    def request(self, limit: int) -> int:
        """The request under `limit`, rounded down to whole Mi unless someone wrote that value."""
        exact = limit * self.ratio.numerator // (self.ratio.denominator * WHOLE) * WHOLE
        if exact in (limit, self.entry.container.requests.get(MEMORY)) or is_round(MEMORY, exact):
            return exact
        return exact - exact % MI or exact


_SAME = Fraction(1)


def size_memory(sizing: PodSizing) -> None:
    sizes = [size for entry in sizing.editable if (size := _wanted_size(sizing, entry))]
    if not sizing.is_bounded:
        for size in sizes:
            _record(sizing, size, size.request(size.amount), size.amount)
        return
    limits = [_clamped_limit(sizing, size) for size in sizes]
    settle(sizing, limits, sides=["limits"])
    requests = [
        clamped_request(sizing, size.entry, MEMORY, size.request(size.entry.limits[MEMORY]))
        for size in sizes
    ]
    settle(sizing, requests)
    for size, limit, request in zip(sizes, limits, requests, strict=True):
        amount = size.entry.limits[MEMORY]
        _record(sizing, size, request.current, amount, request.held_by, limit.held_by)


def _wanted_size(sizing: PodSizing, entry: ContainerSizing) -> _MemorySize | None:
    compute_class, policy, override = entry.compute_class, sizing.catalog.policy, entry.asks.memory
    origin: SizeOrigin
    if override:
        amount, origin, source = override.value, override.origin, override.source
    elif entry.request(MEMORY) is not None or sizing.pod_set.pod.has_pod_level_values:
        return None
    elif compute_class and compute_class.memory.default is not None:
        amount, origin = compute_class.memory.default, "class"
        source = f"the default of class {compute_class.name}"
    elif policy.memory.default is not None:
        amount, origin, source = policy.memory.default, "policy", "the policy's default"
    else:
        return None
    if amount == 0:
        amount = (compute_class and compute_class.memory.largest) or policy.memory.max or 0
        source += ", where 0 means the max"
    if amount == 0:
        return None
    size = _MemorySize(entry, amount, origin, source, *_request_ratio(entry))
    return size if _within_bounds(sizing, entry, amount, source) else None


def _request_ratio(entry: ContainerSizing) -> tuple[Fraction, str]:
    if entry.compute_class and entry.compute_class.memory.request_ratio:
        return (
            entry.compute_class.memory.request_ratio,
            f"the ratio of class {entry.compute_class.name}",
        )
    request, limit = entry.requests.get(MEMORY), entry.limits.get(MEMORY)
    if request is not None and limit and 0 <= request < limit:
        return Fraction(request, limit), "the declared request ÷ limit"
    return _SAME, ""


def _within_bounds(sizing: PodSizing, entry: ContainerSizing, size: int, source: str) -> bool:
    compute_class = entry.compute_class
    if compute_class and (complaint := compute_class.memory.objection(size)):
        complaint, whose = f"{complaint} in class {compute_class.name}", "class"
    elif complaint := sizing.catalog.policy.memory.objection(size):
        complaint, whose = f"{complaint} in the policy", "policy"
    else:
        return True
    override = entry.asks.memory
    side: Side = "limits" if MEMORY in entry.container.limits else "requests"
    sizing.note(
        Sizing.MEMORY_OUT_OF_BOUNDS,
        override.path if override else entry.container.path_of(side, MEMORY),
        f"{entry.container} has {format_amount(MEMORY, size)} of memory ({source}), {complaint}. "
        f"Change the size or the {whose}.",
    )
    return False


def size_bounds(
    sizing: PodSizing, entry: ContainerSizing
) -> tuple[list[Bound], list[Bound], list[int]]:
    """The floors and ceilings on a container's memory size, and the values left between them."""
    floors = container_bounds(sizing.rules.bounds, MEMORY, "min")
    ceilings = container_bounds(sizing.rules.bounds, MEMORY, "max")
    if entry.container.is_injected and not entry.asks.memory and MEMORY in entry.asks.resizes:
        return floors, ceilings, []  # The policy's bounds are made for the applications.
    if most := sizing.catalog.policy.memory.max:
        ceilings.append(Bound(most, f"the policy's max of {format_amount(MEMORY, most)}", True))
    if not entry.compute_class:
        return floors, ceilings, []
    memory, name = entry.compute_class.memory, entry.compute_class.name
    allowed: list[int] = sorted(
        value
        for value in memory.values
        if all(b.amount <= value for b in floors) and all(value <= b.amount for b in ceilings)
    )
    if allowed:
        # The bound that rules out the other values is the one worth naming.
        values = Bound(0, f"the values of class {name}")
        low = max(floors) if allowed[0] > min(memory.values) else values
        high = min(ceilings) if allowed[-1] < max(memory.values) else values
        return [low._replace(amount=allowed[0])], [high._replace(amount=allowed[-1])], allowed
    if memory.values:
        return [Bound(1, f"the values of class {name}")], [Bound(0, "the LimitRange")], []
    if memory.min:
        floors.append(
            Bound(memory.min, f"the min of {format_amount(MEMORY, memory.min)} in class {name}")
        )
    if memory.max:
        ceilings.append(
            Bound(
                memory.max, f"the max of {format_amount(MEMORY, memory.max)} in class {name}", True
            )
        )
    return floors, ceilings, []


def next_value(values: list[int], size: int) -> int:
    return next((value for value in values if value >= size), values[-1] if values else size)


def _clamped_limit(sizing: PodSizing, size: _MemorySize) -> ClampedValue:
    floors, ceilings, values = (
        size_bounds(sizing, size.entry) if sizing.rules.bounds else ([], [], [])
    )
    if not size.is_default:
        fixed = Bound(size.amount, f"the {format_amount(MEMORY, size.amount)} of {size.source}")
        floors, ceilings = [*floors, fixed], [*ceilings, fixed]

    def request_and_limit(current: int) -> tuple[int, int]:
        limit = next_value(values, current)
        return size.request(limit), limit

    return ClampedValue(
        size.entry, MEMORY, "limit", size.amount, request_and_limit, floors, ceilings
    )


def _record(
    sizing: PodSizing,
    size: _MemorySize,
    request: int,
    amount: int,
    request_held_by: Bound | None = None,
    limit_held_by: Bound | None = None,
) -> None:
    entry = size.entry
    owner: Author = "policy" if entry.compute_class or size.is_default else "annotation"
    reason, origin = "equal to the limit", size.origin
    numerator, denominator = size.ratio.as_integer_ratio()
    if numerator != denominator:
        reason = (
            f"{format_amount(MEMORY, amount)} × {numerator / denominator:.4g}, {size.ratio_source}"
        )
        if entry.compute_class and entry.compute_class.memory.request_ratio is not None:
            origin = "class"
    entry.decide("requests", MEMORY, Decision(request, origin, reason, owner, request_held_by))
    entry.decide("limits", MEMORY, Decision(amount, size.origin, size.source, owner, limit_held_by))
    if size.is_default and not _is_limited(sizing, entry):
        sizing.note(
            Sizing.LIMIT_ADDED,
            entry.container.path,
            f"{entry.container} had no memory limit and gets {format_amount(MEMORY, amount)} from "
            f"{size.source}. It is killed if it uses more.",
        )


def _is_limited(sizing: PodSizing, entry: ContainerSizing) -> bool:
    written = dig(sizing.written, entry.container.path_of("limits", MEMORY))
    return written is not None or MEMORY in sizing.rules.defaults.limits


def check_declared_memory(sizing: PodSizing) -> None:
    for entry in sizing.editable:
        if ("requests", MEMORY) in entry.decisions or entry.container.is_injected:
            continue
        size = entry.limits.get(MEMORY) or entry.request(MEMORY)
        if size is not None and not (entry.asks.memory and entry.asks.memory.value):
            _within_bounds(sizing, entry, size, "declared")
