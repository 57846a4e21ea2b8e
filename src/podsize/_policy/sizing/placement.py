"""A class's placement, merged with the pod's own and with that of its other classes."""

from collections.abc import Callable, Mapping
from typing import Any

from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import Json, dig
from podsize._model.objects.pod import REQUIRED
from podsize._policy.sizing.pod_sizing import PodSizing

_TERMS = "nodeSelectorTerms"


class _ConflictError(Exception):
    pass


def place(sizing: PodSizing) -> None:
    classes = {
        entry.compute_class.name: entry.compute_class
        for entry in sizing.containers
        if entry.compute_class
    }
    pod_set, setters = sizing.pod_set, dict[str, str]()
    for name, compute_class in sorted(classes.items()):
        for field, value in compute_class.placement.items():
            path = pod_set.field_path(field)
            present = sizing.placement.get(field) or pod_set.pod.spec.get(field)
            try:
                merged = _MERGERS.get(field, _same)(present, value) if present else value
            except _ConflictError as conflict:
                other = f"class {setters[field]}" if field in setters else "the pod"
                text = f"class {name} and {other} disagree on {field}: {conflict}. Change one."
                sizing.note(Sizing.PLACEMENT_CONFLICT, path or pod_set.path, text)
                continue
            if merged == present:
                continue
            if path is None:
                text = f"class {name} sets {field}, which these pods have no field for."
                sizing.note(Sizing.PLACEMENT_CONFLICT, pod_set.path, text, "warning")
            else:
                sizing.placement[field], setters[field] = merged, name
    own = pod_set.pod.spec
    if setters and _selects_nothing({**own, **sizing.placement}) and not _selects_nothing(own):
        names = " and ".join(sorted(set(setters.values())))
        text = f"with class {names}, no node meets both nodeSelector and affinity. Change one."
        sizing.note(Sizing.PLACEMENT_CONFLICT, pod_set.field_path("affinity") or pod_set.path, text)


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
    """Lists of terms all apply, so they join. Required node terms are alternatives."""
    merged = dict(present)
    for kind, rules in wanted.items():
        own = merged[kind] = dict(present.get(kind) or {})
        for name, rule in rules.items():
            if isinstance(rule, list):
                own[name] = _append_missing(own.get(name) or [], rule)
            elif terms := dig(own, (name, _TERMS)):
                own[name] = {_TERMS: _in_both(terms, rule[_TERMS])}
            else:
                own[name] = rule
    return merged


def _in_both(present: list[Json], wanted: list[Json]) -> list[Json]:
    """The terms that select the nodes which both lists select."""
    terms = []
    for own in present:
        pairs = [_joined(own, other) for other in wanted]
        terms += [own] if own in pairs else pairs
    return terms


def _joined(own: Json, other: Json) -> Json:
    lists = {
        key: _append_missing(own.get(key) or [], rules) for key, rules in other.items() if rules
    }
    return {**own, **lists}


def _selects_nothing(spec: Mapping[str, Any]) -> bool:
    """Whether the node selector and the required node affinity contradict each other."""
    terms = dig(spec.get("affinity"), ("nodeAffinity", REQUIRED, _TERMS)) or [{}]
    return all(_is_contradictory(term, spec.get("nodeSelector") or {}) for term in terms)


def _is_contradictory(term: Json, selector: Json) -> bool:
    allowed = {key: {value} for key, value in selector.items()}
    rules = dig(term, ("matchExpressions",)) or ()
    for rule in sorted(rules, key=lambda rule: rule.get("operator") != "In"):
        key, operator, values = rule.get("key"), rule.get("operator"), set(rule.get("values") or ())
        if operator == "In":
            allowed[key] = allowed.get(key, values) & values
        elif key in allowed and operator in ("NotIn", "DoesNotExist"):
            allowed[key] = allowed[key] - values if operator == "NotIn" else set()
    return not all(allowed.values())


_MERGERS: Mapping[str, Callable[[Any, Any], Any]] = {
    "nodeSelector": _merge_selectors,
    "tolerations": _append_missing,
    "affinity": _merge_affinity,
}
