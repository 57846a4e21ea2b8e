"""The largest heap that a container's settings give a JVM."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from podsize._model.amounts import WHOLE
from podsize._model.document import dig

_HEAP = re.compile(r"(?<![\w-])(?:-Xmx|-XX:MaxHeapSize=)([0-9]{1,18})([kmgtKMGT]?)\b")
_SHIFTS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}


def max_heap(container: Mapping[str, Any], config_maps: Mapping[str, object]) -> int:
    """0 if there is none. `config_maps` holds the `data` of those in its namespace."""
    texts = (text for text in _settings(container, config_maps) if isinstance(text, str))
    found = (match for text in texts for match in _HEAP.findall(text))
    return WHOLE * max((int(size) << _SHIFTS[unit.lower()] for size, unit in found), default=0)


def _settings(container: Mapping[str, Any], config_maps: Mapping[str, object]) -> Iterator[object]:
    def listed(key: str) -> list[object]:
        value = container.get(key)
        return value if isinstance(value, list) else []

    yield from listed("command") + listed("args")
    for variable in listed("env"):
        yield dig(variable, ("value",))
        source = dig(variable, ("valueFrom", "configMapKeyRef"))
        yield dig(config_maps.get(str(dig(source, ("name",)))), (str(dig(source, ("key",))),))
    for source in listed("envFrom"):
        data = config_maps.get(str(dig(source, ("configMapRef", "name"))))
        yield from data.values() if isinstance(data, dict) else ()
