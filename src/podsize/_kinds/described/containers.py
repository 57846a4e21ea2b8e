"""The containers that an operator makes, merged with those that the user lists."""

from collections.abc import Sequence

from msgspec.structs import replace

from podsize._kinds.described.places import PathOrigin
from podsize._kinds.reading.computed import binary_size
from podsize._kinds.reading.defaults import (
    NO_SIZES,
    Defaulted,
    defaults_from,
    overlaid,
    slots,
    with_defaults,
)
from podsize._kinds.reading.pods import container_from, read_containers, read_init_containers
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import EMPTY, Container, OperatorSizes, Resources
from podsize._model.objects.resources import read_resources
from podsize._model.policy.custom_kinds import OperatorContainer
from podsize._model.values.amounts import MEMORY, format_amount

_OTHERS = "*"


def operator_containers(
    rules: Sequence[OperatorContainer], place: PathOrigin, apps: Field, inits: Field
) -> list[Container]:
    """The first rule that is not for an init container describes the main container."""
    rules = [rule for rule in rules if place.allows(rule)]
    main = next((rule for rule in rules if not rule.init), None)
    found: list[Container] = []
    if main and main.first and (entries := apps.items()):
        named = {**entries[0].mapping(), "name": place.named(main.name)}
        apps = Field([named, *apps.value[1:]], apps.path, apps.reporter)
    for init, listed in ((True, read_init_containers(inits)), (False, read_containers(apps))):
        own = {place.named(rule.name): rule for rule in rules if rule.init == init}
        others = own.pop(_OTHERS, None)
        for name, rule in own.items():
            entry = next((each for each in listed if each.name == name), None)
            home = apps if rule is main and apps.path else None
            found.append(_container(name, rule, place, entry, home))
        for entry in (each for each in listed if each.name not in own):
            found.append(_container(entry.name, others, place, entry, None) if others else entry)
    leaders = {container.name: container for container in found}
    return [container.following(leaders) for container in found]


def _container(
    name: str,
    rule: OperatorContainer,
    place: PathOrigin,
    entry: Container | None,
    home: Field | None,
) -> Container:
    """`home` is the list in which podsize may write an entry for the container."""
    block = place[rule.resources]
    own = container_from(block, name, entry.role if entry else "init" if rule.init else "app")
    listed = entry if entry and rule.entry != "ignored" else NO_SIZES
    fields = entry.fields if entry else EMPTY
    if heap := place[rule.heap].text():
        fields = {**fields, "args": [f"-Xmx{heap}"]}
    if rule.same_as and not (slots(own) or slots(listed)):
        follower = OperatorSizes(follows=place.named(rule.same_as))
        path = entry.path if entry else place.holder.path
        return replace(own, path=path, resources_path=None, operator=follower)
    on_top = bool(rule.resources) and rule.entry == "over"
    below = own if on_top else overlaid(listed, own)
    made = replace(own, requests=below.requests, limits=below.limits, fields=fields)
    if rule.defaults and place.allows(rule.defaults):
        defaults = rule.defaults
        if source := place[defaults.copied_from]:
            defaults = defaults_from(read_resources(source), defaults.fill)
        made = with_defaults(made, defaults, block if rule.resources else _block(place, entry))
    operator = made.operator if isinstance(made.operator, Defaulted) else Defaulted()
    operator = replace(
        operator, floors=Resources(_floor(rule, place, made), operator.floors.limits)
    )
    if on_top and slots(listed):
        merged = overlaid(made, listed)
        made = made.sized(merged.requests, merged.limits)
        operator = replace(operator, defaulted=operator.defaulted - slots(listed), fill="value")
    if rule.resources and (not slots(listed) if on_top else slots(own) or rule.entry == "ignored"):
        path, operator = block.path, replace(operator, only=rule.only)
    elif entry and rule.entry != "ignored":
        path = (*entry.path, "resources")
    elif home is not None:
        others = tuple(home.sequence())
        path = (*home.path, len(others), "resources")
        operator = replace(operator, new_entry=name, earlier_entries=others)
    else:
        return replace(made, path=place.holder.path, resources_path=None, operator=operator)
    return replace(made, path=path[:-1], resources_path=path, operator=replace(operator, path=path))


def _block(place: PathOrigin, entry: Container | None) -> Field:
    return place.root.at((*entry.path, "resources")) if entry else place[""]


def _floor(rule: OperatorContainer, place: PathOrigin, container: Container) -> dict[str, int]:
    field = place[rule.least_memory]
    least = binary_size(field.text(), bare=0)
    if not least:
        return {}
    if 0 < (request := container.requests.get(MEMORY, 0)) < least:
        field.invalid(
            f"is above the memory request of {format_amount(MEMORY, request)}, which the operator "
            "refuses. Lower one or raise the other.",
            Reading.OPERATOR_REFUSES,
        )
    return {MEMORY: least}
