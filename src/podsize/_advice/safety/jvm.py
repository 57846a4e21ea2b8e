"""The largest heap that a container's settings give a JVM."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from podsize._model.objects.document import dig
from podsize._model.values.amounts import WHOLE

_HEAP = re.compile(r"(?<![\w-])(?:-Xmx|-XX:MaxHeapSize=)([0-9]{1,18})([kmgtKMGT]?)\b")
_VARIABLE = re.compile(r"\$[({]?(\w+)[)}]?")
"""As Kubernetes or a shell would expand it."""
_SHIFTS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}


def max_heap(container: Mapping[str, Any], config_maps: Mapping[str, object]) -> int:
    """0 if there is none. `config_maps` holds the `data` of those in its namespace."""
    variables = dict(_environment(container, config_maps))
    texts = [*_listed(container, "command"), *_listed(container, "args"), *variables.values()]

    def value_of(reference: re.Match[str]) -> str:
        return str(variables.get(reference[1], reference[0]))

    expanded = (_VARIABLE.sub(value_of, text) for text in texts if isinstance(text, str))
    found = (match for text in expanded for match in _HEAP.findall(text))
    return WHOLE * max((int(size) << _SHIFTS[unit.lower()] for size, unit in found), default=0)


def _listed(container: Mapping[str, Any], key: str) -> list[object]:
    value = container.get(key)
    return value if isinstance(value, list) else []


def _environment(
    container: Mapping[str, Any], config_maps: Mapping[str, object]
) -> Iterator[tuple[str, object]]:
    """Names and values. A later one replaces an earlier."""
    for source in _listed(container, "envFrom"):
        data = config_maps.get(str(dig(source, ("configMapRef", "name"))))
        prefix = dig(source, ("prefix",)) or ""
        if isinstance(data, dict):
            yield from ((f"{prefix}{name}", value) for name, value in data.items())
    for variable in _listed(container, "env"):
        source = dig(variable, ("valueFrom", "configMapKeyRef"))
        data = config_maps.get(str(dig(source, ("name",))))
        value = dig(variable, ("value",)) or dig(data, (str(dig(source, ("key",))),))
        yield str(dig(variable, ("name",))), value
