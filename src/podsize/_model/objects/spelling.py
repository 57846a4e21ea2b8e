"""One spelling for whole cores, which a file may hold as `1` or as `"1"`."""

from typing import Any

from podsize._model.objects.pod import SIDES
from podsize._model.values.amounts import CPU


def with_cores_as_text(value: Any, key: str | None = None) -> Any:
    """A copy of the value of `key`, in which each request or limit of whole cores is text."""
    if isinstance(value, list):
        return [with_cores_as_text(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in SIDES and type(value.get(CPU)) is int:
        return {**value, CPU: str(value[CPU])}
    return {name: with_cores_as_text(child, name) for name, child in value.items()}
