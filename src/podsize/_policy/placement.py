"""A class's placement, merged with the pod's own and with that of its other classes."""

from collections.abc import Callable, Mapping
from typing import Any

from podsize._model.document import Json
from podsize._model.findings import Sizing
from podsize._policy.worksheet import Worksheet


class _ConflictError(Exception):
    pass


def place(sheet: Worksheet) -> None:
    classes = {row.compute_class.name: row.compute_class for row in sheet.rows if row.compute_class}
    pod_set, setters = sheet.pod_set, dict[str, str]()
    for name, compute_class in sorted(classes.items()):
        for field, value in compute_class.placement.items():
            path = pod_set.field_path(field)
            present = sheet.placement.get(field) or pod_set.pod.spec.get(field)
            try:
                merged = _MERGERS.get(field, _same)(present, value) if present else value
            except _ConflictError as conflict:
                other = f"class {setters[field]}" if field in setters else "the pod"
                text = f"class {name} and {other} disagree on {field}: {conflict}. Change one."
                sheet.note(Sizing.PLACEMENT_CONFLICT, path or pod_set.path, text)
                continue
            if merged == present:
                continue
            if path is None:
                text = f"class {name} sets {field}, which these pods have no field for."
                sheet.note(Sizing.PLACEMENT_CONFLICT, pod_set.path, text, "warning")
            else:
                sheet.placement[field], setters[field] = merged, name


def _same(present: object, wanted: object) -> object:
    if present != wanted:
        raise _ConflictError(f"{wanted} against {present}")
    return present


def _merge_selectors(present: Json, wanted: Json) -> Json:
    for key, value in wanted.items():
        if present.get(key, value) != value:
            raise _ConflictError(f"{key}={value} against {key}={present[key]}")
    return {**present, **wanted}


def _append_missing(present: list[Any], wanted: list[Any]) -> list[Any]:
    known = [_as_stored(item) for item in present]
    return [*present, *(item for item in wanted if _as_stored(item) not in known)]


def _as_stored(item: Any) -> Any:
    """The API server drops empty text."""
    return {k: v for k, v in item.items() if v != ""} if isinstance(item, dict) else item


def _merge_affinity(present: Json, wanted: Json) -> Json:
    """Lists of terms all apply, so they join. Required node terms are alternatives and cannot."""
    merged = dict(present)
    for kind, rules in wanted.items():
        own = merged[kind] = dict(present.get(kind) or {})
        for name, rule in rules.items():
            if isinstance(rule, list):
                own[name] = _append_missing(own.get(name) or [], rule)
            elif (own.get(name) or rule) != rule:
                raise _ConflictError("each requires other nodes")
            else:
                own[name] = rule
    return merged


_MERGERS: Mapping[str, Callable[[Any, Any], Any]] = {
    "nodeSelector": _merge_selectors,
    "tolerations": _append_missing,
    "affinity": _merge_affinity,
}
