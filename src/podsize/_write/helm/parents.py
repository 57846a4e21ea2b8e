"""Where a chart renders an Application or a HelmRelease: its values that are passed on.

A template usually passes a block of values on as it is, so the paths that end like the wanted one
come first. These are guesses, which the write loop judges.
"""

from collections.abc import Iterator
from typing import Any

from podsize._model.objects.document import Json, dig
from podsize._model.objects.nested import walk
from podsize._model.values.keys import Path
from podsize._policy.receipts import same_value
from podsize._write.helm.edits import ValueEdit, list_on, value_edit
from podsize._write.helm.layers import ValuesLayers, can_set

_MOST_TRIES = 12


class ParentPaths:
    def __init__(self, values: Json) -> None:
        """`values` are the parent's."""
        self._values, self._places = values, list(walk(values, ()))

    def changes_for(self, name: str, child: ValuesLayers, change: ValueEdit) -> Iterator[ValueEdit]:
        """Yield the parent's values that may pass this one to the object `name`, the best first."""
        route, value, head = change.route, change.value, list_on(change.route)
        if head and dig(child.inline, head) is None:
            # A list that is only a default of the child's chart has to be passed whole.
            route, value = head, change.new_list
        for path in self._candidates(name, route, child.inline):
            yield value_edit(self._values, {path: value}, path, change.outcomes)

    def _candidates(self, name: str, route: Path, passed: Json) -> list[Path]:
        entry, current = self._entry(name), dig(passed, route)
        inside = [(p, value) for p, value in self._places if p[: len(entry)] == entry]
        blocks = {entry: dig(self._values, entry)}
        blocks |= {path: value for path, value in inside if isinstance(value, dict)}
        # Its neighbours show where values go, if it has none yet.
        for path, value in self._places if entry else ():
            if isinstance(value, dict) and len(path) == len(entry) + 1 and path[:-2] == entry[:-1]:
                blocks.setdefault((*entry, path[-1]), value)
        scores: dict[Path, tuple[int, ...]] = {}
        for block, value in blocks.items():
            for cut in range(len(route)):
                if cut == 0 or block[-1:] == route[cut - 1 : cut] or block == entry:
                    path, there = (*block, *route[cut:]), dig(passed, route[:cut])
                    alike = len(value.keys() & there.keys()) if isinstance(there, dict) else 0
                    score = _common_end(path, route), cut > 0, alike, -len(path)
                    scores[path] = max(scores.get(path, score), score)
        equal = {p for p, value in inside if _is_same(route, value, current) and value is not None}
        # Each wrong guess costs a trial, and none is needed where its entry has the very value.
        if entry and (same := [path for path in equal if path[-len(route) :] == route]):
            return sorted(same, key=lambda path: (len(path), str(path)))[:_MOST_TRIES]
        for path in equal:
            scores.setdefault(path, (_common_end(path, route),))

        def rank(path: Path) -> tuple[int, ...]:
            return path in equal and scores[path][0] >= min(3, len(route)), *scores[path]

        usable = (path for path in scores if can_set(self._values, path))
        ranked = sorted(usable, key=rank, reverse=True)
        first = ranked[: _MOST_TRIES // 2]
        rest = sorted(ranked[len(first) :], key=lambda path: path not in equal)
        return [*first, *rest][:_MOST_TRIES]

    def _entry(self, name: str) -> Path:
        """Return the outermost mapping that is named like the object, or else all the values."""

        def names(path: Path, value: Any) -> str:
            own = dig(value, ("name",), path[-1]) if isinstance(value, dict) else None
            return own if isinstance(own, str) and f"-{own}-" in f"-{name}-" else ""

        found = [(len(own), -len(p), p) for p, value in self._places if (own := names(p, value))]
        return max(found, key=lambda each: each[:2])[2] if found else ()


def _is_same(path: Path, first: Any, second: Any) -> bool:
    return same_value(path, first, second) or str(first) == str(second)


def _common_end(first: Path, second: Path) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))
