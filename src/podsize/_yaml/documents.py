"""Top-level values to Kubernetes objects: Lists are opened, and anything else is named."""

from collections.abc import Iterator, Sequence
from typing import Any

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.objects.document import Document, Json, position_of
from podsize._model.values.keys import Path
from podsize._yaml.source import Excerpt, Place


def is_policy(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.get("kind") == "Policy"
        and str(value.get("apiVersion")).startswith("podsize.dev/")
    )


def looks_like_manifest(value: Any) -> bool:
    """Tell an object, even a faulty one, from other files such as Chart.yaml or values."""
    if isinstance(value, list):
        return any(isinstance(item, dict) and looks_like_manifest(item) for item in value)
    if not isinstance(value, dict) or is_policy(value):
        return False
    return sum(key in value for key in ("apiVersion", "kind", "metadata")) >= 2


def documents_in(excerpts: Sequence[Excerpt]) -> list[Document]:
    documents, problems = [], list[str]()
    for excerpt in excerpts:
        name, notes = excerpt.source.name, excerpt.notes
        if excerpt.refusals and not is_policy(excerpt.value):
            line_at = excerpt.source.line_at
            problems += (located(name, line_at(e.offset), str(e)) for e in excerpt.refusals)
        for path, value, problem in objects_in(excerpt.value):
            place = Place(excerpt, path)
            if problem:
                problems.append(located(name, place.line(()), problem))
            else:
                documents.append(Document(value, name, place, notes))
                notes = ()
    if problems:
        raise PodsizeError(*problems)
    return documents


def added_by_aliases(documents: Sequence[Document]) -> int:
    places = (place for place in map(position_of, documents) if isinstance(place, Place))
    return sum(excerpt.aliased for excerpt in {place.excerpt for place in places})


def objects_in(value: Any) -> Iterator[tuple[Path, Json, str | None]]:
    """Yield the path and content of each object in a value, or why it is none."""
    if is_policy(value):
        return
    problem = _problem(value)
    if problem or not _is_list(value):
        yield (), value, problem
        return
    # Items of a typed list, such as PodList, take their type from it.
    implied = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
    for index, item in enumerate(value["items"] or ()):
        if isinstance(item, dict) and implied["kind"] and not item.keys() & implied.keys():
            item = implied | item
        problem = _problem(item) or ("a List cannot hold a List." if _is_list(item) else None)
        if not is_policy(item):
            yield ("items", index), item, problem


def _is_list(value: Json) -> bool:
    if isinstance(value.get("items"), list):
        return True
    return bool(value["kind"].endswith("List") and value.get("items", ...) is None)


def _problem(value: Any) -> str | None:
    if isinstance(value, list):
        return "a bare list is not a manifest. Make it the items of a List, or separate documents."
    if not isinstance(value, dict):
        return f"{shown(value)} is not a Kubernetes object."
    missing = [key for key in ("apiVersion", "kind") if not _is_text(value.get(key))]
    if missing:
        return f"this is not a Kubernetes object: it has no {' and no '.join(missing)}."
    if value["kind"] == "List" and not isinstance(value.get("items"), list | None):
        return "the items of a List must be a list."
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != ""
