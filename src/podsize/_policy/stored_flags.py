"""Keeping the annotations in step with flags, so that the next run decides the same."""

from collections.abc import Iterator, Sequence

from podsize._model.amounts import MEMORY, format_amount
from podsize._model.document import Json, Path, dig
from podsize._model.edits import Edit
from podsize._model.workload import PodSet
from podsize._policy.annotations import CLASS, MEMORY_SIZE, keys_for
from podsize._policy.overrides import Asks, Choice

_Member = tuple[PodSet, str, Asks]


def annotation_edits(data: Json, asked: Sequence[tuple[PodSet, list[Asks]]]) -> list[Edit]:
    holders: dict[Path, list[_Member]] = {}
    for pod_set, asks in asked:
        for container, ask in zip(pod_set.pod.containers, asks, strict=True):
            if container.resources_path:
                member = pod_set, container.name, ask
                holders.setdefault(pod_set.annotations_path, []).append(member)
    edits = []
    for path, members in holders.items():
        present = dig(data, path) or {}
        for name in (CLASS, MEMORY_SIZE):
            changes = dict(_changes(name, members, present))
            edits += [Edit((*path, k), v) for k, v in changes.items() if present.get(k) != v]
    return edits


def _changes(name: str, members: list[_Member], present: Json) -> Iterator[tuple[str, str | None]]:
    """Yield annotations to set, or with None to remove. A later pair overrides an earlier one."""
    resized = [m for m in members if name == MEMORY_SIZE and MEMORY in m[2].resizes]
    general: str | None = present.get(name)
    for pod_set, container, ask in members:
        choice = ask.class_name if name == CLASS else ask.memory
        exact, by_container, _ = keys_for(name, pod_set, container)
        # Kinds without templates share one set of annotations between their pod sets.
        twins = {m[0].spec_path for m in members if m[1] == container}
        own_key = exact if len(twins) > 1 else by_container
        is_resized = (pod_set, container, ask) in resized
        if is_resized or (choice and choice.origin == "flag"):
            yield from ((exact, None), (by_container, None))
        elif choice and choice.names_container:
            own_key = choice.source if len(twins) == 1 else own_key
        if is_resized or choice is None:
            continue
        value = _spelling(choice, present)
        if choice.names_container or resized:
            if choice.origin == "flag" or resized:
                yield own_key, value
        elif choice.origin == "flag":
            general = value
    yield name, None if resized else general


def _spelling(choice: Choice[str] | Choice[int], present: Json) -> str:
    if choice.origin == "annotation":
        return str(present[choice.source])
    return choice.value if isinstance(choice.value, str) else format_amount(MEMORY, choice.value)
