"""Keeping the annotations in step with flags, so that the next run decides the same."""

from collections.abc import Sequence

from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.workload import PodSet
from podsize._model.values.amounts import MEMORY, format_amount
from podsize._model.values.keys import Path
from podsize._policy.annotations import CLASS, MEMORY_SIZE, keys_for
from podsize._policy.overrides.containers import Choice, ContainerOverrides

_FlaggedContainer = tuple[PodSet, str, ContainerOverrides]


def annotation_edits(
    data: Json, asked: Sequence[tuple[PodSet, list[ContainerOverrides]]]
) -> list[Edit]:
    holders: dict[Path, list[_FlaggedContainer]] = {}
    for pod_set, asks in asked:
        for container, ask in zip(pod_set.pod.containers, asks, strict=True):
            if container.is_resizable:
                member = pod_set, container.name, ask
                holders.setdefault(pod_set.annotations_path, []).append(member)
    edits = []
    for path, members in holders.items():
        present = dig(data, path) or {}
        for name in (CLASS, MEMORY_SIZE):
            changes = _changes(name, members, present)
            edits += [Edit((*path, k), v) for k, v in changes.items() if present.get(k) != v]
    return edits


def _changes(name: str, members: list[_FlaggedContainer], present: Json) -> dict[str, str | None]:
    """The annotations to set, or with None to remove."""
    changes: dict[str, str | None] = {}
    staying = []
    for pod_set, container, ask in members:
        choice = ask.class_name if name == CLASS else ask.memory
        exact, by_container, _ = keys_for(name, pod_set, container)
        if name == MEMORY_SIZE and MEMORY in ask.resizes:
            # The whole pod's size does not reach an injected container, and so may stay.
            is_injected = any(c.is_injected for c in pod_set.pod.containers if c.name == container)
            changes.update(dict.fromkeys((exact, by_container, *[name] * (not is_injected))))
        elif choice:
            # Kinds without templates share one set of annotations between their pod sets.
            twins = {member[0].path for member in members if member[1] == container}
            staying.append((choice, exact if len(twins) > 1 else by_container))
            if choice.origin == "flag":
                changes.update(dict.fromkeys((exact, by_container)))
    removed = set(changes)
    for choice, own_key in staying:
        # A container whose annotation goes because of another gets one of its own.
        if choice.origin == "flag" or choice.source in removed:
            is_own = choice.names_container or name in removed
            changes[own_key if is_own else name] = _spelling(choice, present)
    return changes


def _spelling(choice: Choice[str] | Choice[int], present: Json) -> str:
    if choice.origin == "annotation":
        return str(present[choice.source])
    return choice.value if isinstance(choice.value, str) else format_amount(MEMORY, choice.value)
