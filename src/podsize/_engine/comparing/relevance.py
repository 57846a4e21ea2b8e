"""Whether two versions of an object differ in anything that a plan depends on.

It errs on one side only: a field counts unless it is listed here. The list holds what a new image
usually changes. With a running cluster every field counts, as any change starts a rollout.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from podsize._admission.runtimes import may_set_heap
from podsize._kinds.builtin import BUILT_IN
from podsize._model.objects.document import Json
from podsize._model.objects.manifest import group_of
from podsize._model.objects.nested import children, leaves

_CONTAINERS = ("containers", "initContainers")
_LABELS = (("metadata", "labels"), ("metadata", "annotations"))
_VERSIONS = ("app.kubernetes.io/version", "helm.sh/chart")
_FREE_ANNOTATION = re.compile(r"[^/]*|checksum/.*")
"""Controllers and injectors read only annotations whose names start with their own domain."""
_PASSED_ON = ("values", "valuesObject", "parameters", "images", "generators", "postBuild")
_AMOUNT = re.compile(r"[\d.]+[a-zA-Z]{0,3}")


def plans_alike(old: Json, new: Json, *, is_expanded: bool) -> bool:
    """`is_expanded` says that the object deploys other sources, which are compared apart."""
    if old == new:
        return True
    if is_expanded:
        return bool(_without_passed_on(old) == _without_passed_on(new))
    kind = BUILT_IN.get(new["kind"])
    if kind and kind.group == group_of(new["apiVersion"]):
        return bool(_without_versions(old, _tags(old)) == _without_versions(new, _tags(new)))
    first, second = (each | {"metadata": _metadata(each.get("metadata"))} for each in (old, new))
    return first == second


def changed_labels(old: Json, new: Json) -> set[tuple[str, str]]:
    """Return the key and the value of each label and annotation that only one of them has."""
    if old == new:
        return set()
    first, second = ({(p, str(value)) for p, value in leaves(each)} for each in (old, new))
    return {(str(path[-1]), value) for path, value in first ^ second if path[-3:-1] in _LABELS}


def selected_values(data: Json) -> Iterator[str]:
    """Yield the values that its selectors name."""
    for path, value in leaves(data.get("spec") or data.get("webhooks")):
        if any(str(step).lower().endswith("selector") for step in path):
            yield str(value)


def _without_passed_on(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_passed_on, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _metadata(child) if key == "metadata" else _without_passed_on(child)
        for key, child in value.items()
        if key not in _PASSED_ON
    }


def _without_versions(value: Any, tags: Collection[str]) -> Any:
    if not isinstance(value, dict):
        return value
    kept = dict(value)
    for key, child in value.items():
        if key == "metadata":
            kept[key] = _metadata(child, tags)
        elif key in _CONTAINERS and isinstance(child, list):
            kept[key] = list(map(_container, child))
        else:
            kept[key] = _without_versions(child, tags)
    return kept


def _tags(value: Any) -> set[str]:
    """Return the tags of the images in a workload."""
    if isinstance(value, dict) and isinstance(image := value.get("image"), str):
        return {image.partition("@")[0].rpartition(":")[2]}
    return {tag for _, child in children(value) for tag in _tags(child)}


def _metadata(metadata: Any, tags: Collection[str] = ()) -> Any:
    """A label that a selector of the workload names still counts there."""

    def is_version(key: str, value: object) -> bool:
        return key in _VERSIONS or (value in tags and "/" not in key)

    if not isinstance(metadata, dict):
        return metadata
    kept = dict(metadata)
    if isinstance(labels := kept.get("labels"), dict):
        kept["labels"] = {k: _blank(v) if is_version(k, str(v)) else v for k, v in labels.items()}
    if isinstance(notes := kept.get("annotations"), dict):
        kept["annotations"] = {
            k: _blank(v) if _FREE_ANNOTATION.fullmatch(k) else v for k, v in notes.items()
        }
    return kept


def _container(container: Any) -> Any:
    if not isinstance(container, dict):
        return container
    kept = container | {"image": _blank(container.get("image"))}
    if isinstance(variables := kept.get("env"), list):
        kept["env"] = list(map(_variable, variables))
    return kept


def _variable(entry: Any) -> Any:
    """A heap may be set by a variable, or take its size from one."""
    value = entry.get("value") if isinstance(entry, dict) else None
    if not isinstance(value, str) or may_set_heap(str(entry)) or _AMOUNT.fullmatch(value):
        return entry
    return entry | {"value": _blank(value)}


def _blank(value: object) -> object:
    """An empty text and a wrong type are mistakes, so those still show."""
    return "text" if value and isinstance(value, str) else value
