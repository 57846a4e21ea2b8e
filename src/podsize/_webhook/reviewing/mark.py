"""The mark on a patched pod, by which a second call tells our values from the others."""

import msgspec

from podsize._model.errors import InvalidValueError
from podsize._model.objects.pod import SIDES, Pod, Resources, ResourceSlot, Side
from podsize._model.values.amounts import format_amount, format_amounts, parse_amount

POD_LEVEL = ""
"""Stands in for a container's name, which is never empty."""


class _StoredMark(msgspec.Struct, omit_defaults=True):
    v: int
    values: dict[str, dict[Side, dict[str, tuple[str | None, str | None]]]] = {}
    defaults: dict[Side, dict[str, str]] = {}


class Mark(msgspec.Struct, frozen=True):
    values: dict[str, dict[ResourceSlot, tuple[int | None, int | None]]]
    """What each container was to get, and what it had declared, for each side and resource."""
    defaults: Resources
    """The LimitRange defaults that it arrived with. LimitRanger overwrites its own note."""


_DECODER = msgspec.json.Decoder(_StoredMark)
_VERSION = 1


def blocks_of(pod: Pod) -> dict[str, Resources]:
    blocks: dict[str, Resources] = {container.name: container for container in pod.containers}
    return {**blocks, POD_LEVEL: pod.pod_level} if pod.pod_level else blocks


def write_mark(declared: Pod, stored: Pod, defaults: Resources) -> str:
    mark = _StoredMark(_VERSION)
    blocks = blocks_of(declared)
    pairs = ((name, blocks[name], after) for name, after in blocks_of(stored).items())
    for name, before, after in pairs:
        for side in SIDES:
            old, new = before.side(side), after.side(side)
            if changes := {
                r: (_spell(r, new.get(r)), _spell(r, old.get(r)))
                for r in sorted({*old, *new})
                if old.get(r) != new.get(r)
            }:
                mark.values.setdefault(name, {})[side] = changes
    mark.defaults = {s: format_amounts(defaults.side(s)) for s in SIDES if defaults.side(s)}
    return msgspec.json.encode(mark).decode()


def read_mark(text: str) -> Mark | None:
    """Return None if this release did not write the mark."""
    try:
        stored = _DECODER.decode(text)
        values = {
            name: {
                (side, resource): (_amount(new), _amount(old))
                for side, changes in sides.items()
                for resource, (new, old) in changes.items()
            }
            for name, sides in stored.values.items()
        }
        requests, limits = (
            {r: parse_amount(spelt) for r, spelt in stored.defaults.get(side, {}).items()}
            for side in SIDES
        )
    except (msgspec.MsgspecError, InvalidValueError, RecursionError):
        return None
    return Mark(values, Resources(requests, limits)) if stored.v == _VERSION else None


def _spell(resource: str, amount: int | None) -> str | None:
    return None if amount is None else format_amount(resource, amount)


def _amount(text: str | None) -> int | None:
    return None if text is None else parse_amount(text)
