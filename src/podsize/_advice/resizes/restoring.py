"""The sizes that undo the resizes which hurt, and the policy's rules that keep them undone."""

from collections.abc import Sequence
from typing import NamedTuple

from podsize._advice.autoscaling.balancing import nearest_target
from podsize._advice.autoscaling.targets import UtilizationTarget
from podsize._advice.resizes.signals import is_cut, room_of
from podsize._model.objects.document import Json
from podsize._model.objects.pod import Resources, ResourceSlot
from podsize._model.policy.recommend_rules import RecommendSettings, Sizes
from podsize._model.results.analysis import Analysis
from podsize._model.results.verification import JudgedResize
from podsize._model.values.amounts import CPU, MEMORY, format_amounts
from podsize._policy.overrides.flags import Resize


class Restoration(NamedTuple):
    resizes: dict[str, Resize]
    floors: Resources
    """The requests and limits below which advice is not to go."""


def restoration_of(resizes: Sequence[JudgedResize], written: Resources) -> Restoration:
    """`written` is the size in the files. A value that was already changed there is left alone."""
    values: dict[ResourceSlot, int] = {}
    least: dict[str, dict[str, int]] = {"requests": {}, "limits": {}}
    # After two cuts that both hurt, the size from before the first one is the one that was good.
    for resize in reversed(resizes):
        for slot, running in resize.in_force.items():
            side, resource = slot
            good, now = resize.before.side(side).get(resource, 0), room_of(written, slot)
            was_cut = is_cut(resize.before, resize.after, slot)
            if (now <= running if was_cut else now >= running) and (good or side == "limits"):
                values[slot] = good
            if was_cut and good:
                least[side][resource] = good if slot in values else int(min(good, now))
    floors = Resources(**least)
    changed = {resource for _, resource in values}
    return Restoration({r: _resize(r, values, written, resizes) for r in sorted(changed)}, floors)


def _resize(
    resource: str,
    values: dict[ResourceSlot, int],
    written: Resources,
    resizes: Sequence[JudgedResize],
) -> Resize:
    request, limit = written.requests.get(resource, 0), written.limits.get(resource, 0)
    new_request, new_limit = values.get(("requests", resource)), values.get(("limits", resource))
    befores = [each.before for each in resizes if any(r == resource for _, r in each.in_force)]
    old_request, old_limit = (
        side.get(resource) for side in (befores[0].requests, befores[0].limits)
    )
    # A request that equalled its limit goes back with it, so that the pod keeps its QoS class.
    if request == limit and old_limit and old_request in (None, old_limit):
        new_request = new_limit = new_request or new_limit
    new_request = new_request or request
    if new_limit is None and 0 < limit < new_request:
        new_limit = old_limit or 0
    if new_limit is None:
        return Resize(new_request, keep_limit=True)
    return Resize(min(new_request, new_limit or new_request), limit=new_limit)


def move_back(target: UtilizationTarget, before: Analysis, after: Analysis, most: int) -> None:
    """Move a target with the restored requests, so that its HPA adds pods at today's usage.

    The usage does not record targets. But advice moves them to keep that point, so this undoes it.
    """
    old, new = target.requests_in(before), target.requests_in(after)
    if all(old) and all(new):
        percent = nearest_target(sum(old), target.percent, sum(new), most)
        target.moved_to = percent if percent != target.percent else None


def floor_keys(floors: Resources, settings: RecommendSettings) -> Json:
    """Return the keys of a rule that adds these floors to the settings, or none if they hold.

    A key replaces the whole of an earlier rule's, so it repeats what that one gives.
    """

    def amounts(sizes: Sizes) -> dict[str, int]:
        return {r: sizes.of(r) for r in (CPU, MEMORY) if sizes.of(r)}

    wanted = {
        "min": (amounts(settings.min), floors.requests),
        "minLimit": (amounts(settings.min_limit), floors.limits),
        "max": (
            most := amounts(settings.max),
            {r: n for r, n in floors.requests.items() if r in most},
        ),
    }
    return {
        key: format_amounts(old | higher)
        for key, (old, new) in wanted.items()
        if (higher := {r: amount for r, amount in new.items() if amount > old.get(r, 0)})
    }
