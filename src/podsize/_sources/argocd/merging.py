"""The ways in which Argo CD lays one value over another."""

from typing import Any

from podsize._model.objects.document import Json
from podsize._sources.argocd.refusals import RefusedError

_OPAQUE = "valuesObject"
_DIRECTIVE = "$patch"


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


def strategically_patched(value: Any, patch: Any, *, is_opaque: bool = False) -> Any:
    """Apply a `templatePatch`. No list of an Application has a merge key, so lists are replaced."""
    if not isinstance(patch, dict):
        return patch
    if patch.get(_DIRECTIVE) == "delete":
        return {}
    merged = dict(value) if isinstance(value, dict) and _DIRECTIVE not in patch else {}
    for key, each in patch.items():
        if is_opaque and isinstance(each, dict | list) and isinstance(merged.get(key), type(each)):
            raise RefusedError(
                f"the template and templatePatch both hold {_OPAQUE}.{key}, which it cannot merge",
                f"Keep {key} in only one of them.",
            )
        if each is None:
            merged.pop(key, None)
        elif key != _DIRECTIVE:
            merged[key] = strategically_patched(merged.get(key), each, is_opaque=key == _OPAQUE)
    return merged


def template_over(own: Json, shared: Json) -> Json:
    """Lay a generator's template on the set's. Empty fields are absent, and values stay whole."""
    merged = dict(shared)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(shared.get(key), dict):
            merged[key] = value if key == _OPAQUE else template_over(value, shared[key])
        elif value or key not in shared:
            merged[key] = value
    return merged
