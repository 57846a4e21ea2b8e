"""Running workloads with their arguments and environment, which a snapshot never holds."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from podsize._clients.kubernetes.api import Api, ForbiddenError, Resource
from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._clients.kubernetes.listing import BUILT_IN, custom_resources
from podsize._model.objects.document import Json, dig
from podsize._model.values.keys import Key

_CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
_REFERENCES = ("configMap", "configMapRef", "configMapKeyRef")


class FullSpecs(NamedTuple):
    specs: dict[Key, Json]
    """Each object's `spec` and its labels, to lay over the trimmed one."""
    config_maps: list[Json]
    """The ConfigMaps that those objects name."""
    is_complete: bool


def read_whole(connection: Connection, keys: Sequence[Key]) -> FullSpecs:
    kinds, wanted = {key[:2] for key in keys}, set(keys)
    built_in = {each.group_kind: each for each in BUILT_IN}
    found: dict[Key, Json] = {}
    config_maps, is_complete = [], True

    def keep(place: tuple[str, str, str], item: Json) -> None:
        key = Key(*place, str(dig(item, ("metadata", "name"))))
        if key in wanted:
            found[key] = {"spec": item.get("spec"), "labels": dig(item, ("metadata", "labels"))}

    with closing(Api(connection)) as api:
        custom = kinds - built_in.keys()
        served = custom_resources(api, custom, connection) if custom else ()
        resources = built_in | {each.group_kind: each for each in served}
        for place in sorted({key[:3] for key in keys if key[:2] in resources}):
            api.items(resources[place[:2]].path(place[2]), partial(keep, place))
        names = {(key.namespace, name) for key in found for name in _named(found[key]["spec"])}
        for namespace, name in sorted(names):
            try:
                config_map = api.get(f"{_CONFIG_MAPS.path(namespace)}/{quote(name, safe='')}")
            except ForbiddenError:
                config_map, is_complete = None, False
            config_maps += [config_map] if config_map else []
    return FullSpecs(found, config_maps, is_complete and len(found) == len(wanted))


def _named(value: object) -> Iterator[str]:
    """Name the ConfigMaps that a spec refers to, wherever its kind keeps its pods."""
    if isinstance(value, dict):
        names = (dig(value, (reference, "name")) for reference in _REFERENCES)
        yield from (name for name in names if isinstance(name, str) and name.strip("."))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _named(item)
