"""An injected container's values: defaults, then what annotations make of them."""

from collections.abc import Mapping
from typing import NamedTuple

from podsize._injection.selection import ShownPod
from podsize._model.errors import InvalidValueError, shown
from podsize._model.findings.codes import Injecting, Mistake
from podsize._model.objects.pod import SIDES, Resources, ResourceSlot
from podsize._model.objects.resources import unit_advice
from podsize._model.policy.injectors import InjectedSizes, Injector
from podsize._model.values.amounts import CPU, MEMORY, parse_amount

_USUAL: frozenset[ResourceSlot] = frozenset((side, r) for side in SIDES for r in (CPU, MEMORY))


class InjectedValue(NamedTuple):
    amount: int
    basis: str
    """This tells the user where the value comes from."""


SlotValues = dict[ResourceSlot, InjectedValue]


def slot_values(sizes: Resources | InjectedSizes | None, basis: str) -> SlotValues:
    sides = zip(SIDES, (sizes.requests, sizes.limits), strict=True) if sizes else ()
    return {
        (side, r): InjectedValue(int(n), basis) for side, values in sides for r, n in values.items()
    }


def size_keys(injector: Injector) -> dict[ResourceSlot, str]:
    keys = injector.size_annotations
    sides = zip(SIDES, (keys.requests, keys.limits), strict=True) if keys else ()
    return {(side, resource): key for side, named in sides for resource, key in named.items()}


class Annotated(NamedTuple):
    """What a pod's annotations do to an injector's defaults."""

    values: Mapping[ResourceSlot, InjectedValue]
    replaced: frozenset[ResourceSlot]
    """The defaults that no longer apply."""

    def over(self, defaults: SlotValues) -> SlotValues:
        return {**{s: v for s, v in defaults.items() if s not in self.replaced}, **self.values}

    @property
    def is_complete(self) -> bool:
        """Whether no installation's default for CPU or memory can show through."""
        return self.replaced >= _USUAL


def read_annotated(injector: Injector, candidate: ShownPod) -> Annotated:
    keys = size_keys(injector)
    written = candidate.annotations
    if injector.namespace_sizes:
        written = {**candidate.namespace.annotations, **written}
    amounts: dict[ResourceSlot, int | None] = {}
    readable = True
    for slot, key in keys.items():
        if key in written:
            try:
                amounts[slot] = _amount(injector, written[key])
            except InvalidValueError as error:
                readable = False
                _report_unreadable(injector, candidate, key, error)
            else:
                _check_unit(candidate, key, written[key], slot[1], amounts[slot])
    if not readable and injector.unreadable_size == "drop-all":
        return Annotated({}, frozenset(keys))
    bases = {slot: keys[slot] for slot in amounts}
    if injector.size_rule == "pair":
        for (side, resource), amount in list(amounts.items()):
            other: ResourceSlot = ("limits" if side == "requests" else "requests"), resource
            # Removing the limit alone keeps the default request.
            if other not in amounts and (amount is not None or side == "requests"):
                amounts[other], bases[other] = amount, f"equal to {keys[side, resource]}"
    values = {slot: InjectedValue(n, bases[slot]) for slot, n in amounts.items() if n is not None}
    return Annotated(
        values, frozenset(keys if amounts and injector.size_rule == "all" else amounts)
    )


def _amount(injector: Injector, text: str) -> int | None:
    if text == injector.unset:
        return None
    # Unlike a field of a pod, an annotation is parsed as it stands.
    if text != text.strip():
        raise InvalidValueError(f"{shown(text)} has spaces around it.")
    amount = parse_amount(text)
    if amount < 0 and injector.unreadable_size == "refuse":
        raise InvalidValueError(f"{shown(text)} is negative.")
    return None if amount == 0 and injector.unset == "0" else amount


def _report_unreadable(
    injector: Injector, candidate: ShownPod, key: str, error: InvalidValueError
) -> None:
    code, outcome = {
        "refuse": (Injecting.INJECTOR_REFUSES, "refuses the pod"),
        "drop-all": (Injecting.INJECTOR_IGNORES, "drops all of the sidecar's requests and limits"),
        "ignore": (Injecting.INJECTOR_IGNORES, "ignores it"),
    }[injector.unreadable_size or "ignore"]
    candidate.field(key).report(code, f"{key}: {error} As it is, {injector.name} {outcome}.")


def _check_unit(
    candidate: ShownPod, key: str, text: str, resource: str, amount: int | None
) -> None:
    if advice := unit_advice(resource, amount or 0):
        candidate.field(key).report(Mistake.SUSPICIOUS_UNIT, f"{key} is {text}: that is {advice}.")
