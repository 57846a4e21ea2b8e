"""The two ways in which Argo CD lays one value over another."""

from typing import Any

from podsize._model.objects.document import Json


def merge_patched(value: Any, patch: Any) -> Any:
    """A JSON merge patch: mappings are merged, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(value) if isinstance(value, dict) else {}
    for key, each in patch.items():
        if each is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patched(merged.get(key), each)
    return merged


def filled_from(first: Json, second: Json, *, empty_is_absent: bool = False) -> Json:
    """What `first` lacks, at any depth, comes from `second`."""
    merged = dict(second)
    for key, value in first.items():
        if isinstance(value, dict) and isinstance(other := second.get(key), dict):
            merged[key] = filled_from(value, other, empty_is_absent=empty_is_absent)
        elif value or not empty_is_absent or key not in second:
            merged[key] = value
    return merged
